"""Finds a workspace's checks, following its CI where that runs Cargo plainly."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.ecosystems.building import Check
from sandbox.ecosystems.cargo.toolchain import Toolchain
from sandbox.ecosystems.cargo.workspace import Workspace, below

# Flags that leave out no test and need no other toolchain, and so can be dropped.
_HARMLESS = re.compile(
    r"-v+|-q|--(verbose|quiet|locked|frozen|offline|no-fail-fast|release|all-targets"
    r"|tests|bins|examples|benches|color=\w+)"
)
_NEEDS_NIGHTLY = re.compile(r"nightly|unstable|simd|bench|rustc-dep-of-std", re.I)
# A crate's `#![cfg_attr(CONDITION, feature(...))]`, where only Cargo's features decide.
_UNSTABLE_IF = re.compile(
    r'^#!\[cfg_attr\(((?:feature\s*=\s*"[^"]+"|any|all|test|[\s(),])+?)feature\(', re.M
)
_NIGHTLY_FORMAT = re.compile(
    r"^\s*(unstable_features|imports_\w+|group_imports|wrap_comments|format_\w+|ignore)\b",
    re.M,
)


@dataclass(frozen=True)
class Selection:
    """The packages and features that the tests are built with."""

    origin: str
    whole_workspace: bool = False
    excluded: tuple[str, ...] = ()
    all_features: bool = False
    features: tuple[str, ...] = ()

    def flags(self, workspace: Workspace) -> list[str]:
        table = workspace.manifests.get(workspace.root, {}).get("workspace", {})
        is_whole = self.whole_workspace or "default-members" not in table
        flags = ["--workspace"] * is_whole + [f"--exclude={x}" for x in self.excluded]
        if self.all_features:
            return [*flags, "--all-features"]
        return flags + [f"--features={','.join(self.features)}"] * bool(self.features)


def _ci_runs(workspace: Workspace, *subcommand: str) -> Iterator[tuple[str, list[str]]]:
    """Each workflow file that runs this subcommand, with its arguments."""
    start = ["cargo", *subcommand]
    for origin, folder, command in workspace.tree.ci_commands():
        if folder == workspace.root and re.fullmatch(r"[\w\s\"',./:=+-]+", command):
            try:
                words = [word for word in shlex.split(command) if word != "+stable"]
            except ValueError:
                continue
            if words[: len(start)] == start:
                yield origin, words[len(start) :]


def _read_selection(origin: str, arguments: list[str]) -> Selection | None:
    """None if the run is of a part of the tests, or for another platform."""
    whole = every_feature = False
    features: list[str] = []
    excluded: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, has_value, value = word.partition("=")
        if flag in ("--features", "-F", "--exclude"):
            values = (value if has_value else next(words, "")).replace(",", " ").split()
            (excluded if flag == "--exclude" else features).extend(values)
        elif word in ("--workspace", "--all"):
            whole = True
        elif word == "--all-features":
            every_feature = True
        elif word == "--":
            break
        elif not _HARMLESS.fullmatch(word):
            return None
    return Selection(origin, whole, tuple(excluded), every_feature, tuple(features))


def _nightly_features(workspace: Workspace) -> set[str]:
    """Those that are named as if they need it, or that turn on an unstable part of Rust."""
    nightly: set[str] = set()
    turns_on: dict[str, list[str]] = {}
    for folder in workspace.members:
        manifest = workspace.manifests[folder]
        for name, others in manifest.get("features", {}).items():
            turns_on.setdefault(name, []).extend(map(_own_name, others))
        library = manifest.get("lib", {}).get("path", "src/lib.rs")
        for path in (library, "src/main.rs"):
            source = workspace.tree.text(below(folder, path)) or ""
            for condition in _UNSTABLE_IF.findall(source):
                nightly.update(re.findall(r'"([^"]+)"', condition))
    nightly.update(filter(_NEEDS_NIGHTLY.search, turns_on))
    nightly -= {"default", *turns_on.get("default", [])}
    while more := {x for x in turns_on.keys() - nightly if nightly & set(turns_on[x])}:
        nightly |= more
    return nightly


def _own_name(feature: str) -> str:
    return feature.rpartition("/")[2]


def _powersets(workspace: Workspace, nightly: set[str]) -> Iterator[Selection]:
    """The largest set of features that `cargo hack` tests a single crate with."""
    declared = workspace.manifests.get(workspace.root, {}).get("features", {})
    for origin, arguments in _ci_runs(workspace, "hack", "test"):
        line = " ".join(word for word in arguments if not _HARMLESS.fullmatch(word))
        run = re.fullmatch(
            r"--feature-powerset( --(skip|exclude-features)[ =](\S+))?", line
        )
        if run and workspace.members == [workspace.root]:
            skipped = {"default", *(run[3] or "").split(","), *nightly}
            yield Selection(origin, features=tuple(sorted(declared.keys() - skipped)))


def features_left_off(workspace: Workspace, chosen: Selection) -> list[str]:
    """Of a single crate. In a workspace, members turn each other's features on."""
    if chosen.all_features or workspace.members != [workspace.root]:
        return []
    off = dict(workspace.manifests[workspace.root].get("features", {}))
    waiting = ["default", *chosen.features]
    while waiting:
        waiting += off.pop(waiting.pop(), [])
    return list(off)


def selection(workspace: Workspace, toolchain: Toolchain) -> Selection:
    """The widest that CI tests. It does not say which of its jobs have nightly Rust, so
    features that need it are avoided."""
    nightly = set() if toolchain.wants_nightly else _nightly_features(workspace)
    runs = [*_ci_runs(workspace, "test"), *_ci_runs(workspace, "nextest", "run")]
    usable = [
        each
        for each in (_read_selection(*run) for run in runs)
        if each is not None
        if not (each.all_features and nightly)
        if nightly.isdisjoint(map(_own_name, each.features))
    ]
    return max(
        [*usable, *_powersets(workspace, nightly)],
        key=lambda each: (each.all_features, len(each.features), each.whole_workspace),
        default=Selection(below(workspace.root, "Cargo.toml")),
    )


def test_command(flags: list[str]) -> str:
    return shlex.join(["cargo", "test", *flags, "--no-fail-fast"])


def linters(
    workspace: Workspace, toolchain: Toolchain
) -> tuple[list[Check], list[str]]:
    """Checks, and notes on those that are left out. A check that fails on the base keeps
    every patch from being proved, so only those that should agree with CI are taken."""
    checks, notes = [], []
    names = (below(workspace.root, x) for x in ("rustfmt.toml", ".rustfmt.toml"))
    style = "\n".join(workspace.tree.text(name) or "" for name in names)
    for origin, arguments in _ci_runs(workspace, "fmt"):
        if "--check" in arguments and not _NIGHTLY_FORMAT.search(style):
            checks.append(
                Check("format", shlex.join(["cargo", "fmt", *arguments]), origin)
            )
            break
    for origin, arguments in _ci_runs(workspace, "clippy"):
        if _read_selection(origin, arguments) is None:
            continue
        if toolchain.is_pinned:
            words = [word for word in arguments if word not in ("--locked", "--frozen")]
            checks.append(
                Check("lint", shlex.join(["cargo", "clippy", *words]), origin)
            )
        else:
            notes.append(
                "Clippy is not a check, since its lints change with each Rust release "
                "and the project pins none. The setting `checks` can add it."
            )
        break
    return checks, notes
