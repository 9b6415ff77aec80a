"""Builds and tests Rust. The fetch vendors the crates, the install compiles them once,
and each workspace starts its target directory from that."""

import os
import shutil
from pathlib import Path
from typing import Any

import tomlkit

from sandbox import plural
from sandbox.ecosystems.building import (
    Builder,
    Check,
    Context,
    Needs,
    Project,
    SetupError,
    Tree,
)
from sandbox.ecosystems.cargo import checks, toolchain
from sandbox.ecosystems.cargo.workspace import (
    STUBS,
    Workspace,
    below,
    find_workspaces,
    is_vendored,
    own_sources,
    read_toml,
)
from sandbox.ecosystems.upstream import split_credentials
from sandbox.wording import listed, one_line

_VENDORED = "agent-vault"


def _cargo_home() -> Path:
    return Path.home() / ".cargo"


def _target() -> Path:
    return Path.home() / ".cache/cargo-target"


class CargoBuilder(Builder):
    source_suffixes = (".rs",)

    def find(self, tree: Tree) -> list[Project]:
        try:
            workspaces, left_out = find_workspaces(tree)
            if not workspaces:
                return []
            rust = toolchain.choose(workspaces)
            projects = [_project(each, rust) for each in workspaces]
        except (AttributeError, KeyError, TypeError) as error:
            raise SetupError(
                "One of Cargo's files lacks a key, or has a value of the wrong type "
                f"({one_line(str(error))}). `cargo metadata` shows which."
            ) from error
        if rust.note:
            projects[0].notes.append(rust.note)
        if left_out:
            projects[0].notes.append(
                f"These crates are outside the workspace, and are not set up: {listed(left_out)}."
            )
        return projects

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        return {
            "CARGO_HOME": str(_cargo_home()),
            "CARGO_TARGET_DIR": str(_target()),
            "CARGO_NET_OFFLINE": "true",
        } | ({"RUSTC_BOOTSTRAP": "1"} if needs.options["nightly"] else {})

    def fetch(self, needs: Needs, context: Context) -> None:
        if not needs.source:
            return
        _write_stubs(needs, context)
        index, authorization = split_credentials(context.source_url)
        variables = {
            "CARGO_NET_OFFLINE": "false",
            "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
            "CARGO_REGISTRIES_CONFIRMED_INDEX": f"sparse+{index.rstrip('/')}/",
        }
        if authorization:
            variables["CARGO_REGISTRIES_CONFIRMED_TOKEN"] = authorization
            variables["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"
        _add_sources({"crates-io": {"replace-with": "confirmed"}})
        context.run(
            *("cargo", "vendor", "--respect-source-config", "--versioned-dirs"),
            context.store / "crates",
            variables=variables,
            hint="To use another index, run `agent-vault repo add` with `--source cargo=URL`.",
        )
        shutil.copy(context.folder / "Cargo.lock", context.store)

    def install(self, needs: Needs, context: Context) -> None:
        if not needs.source:
            return
        _write_stubs(needs, context)
        shutil.copy(context.store / "Cargo.lock", context.folder)
        _link_crates(needs, context)
        # Built where it will be used, since build scripts record absolute paths.
        try:
            context.run("cargo", "test", "--no-run", *needs.options["flags"])
        except SetupError:
            # It may need the real crates, or the repository's own Cargo settings.
            context.log(
                "Not all dependencies built. Each workspace will build the rest."
            )
        if _target().exists():
            shutil.rmtree(_target() / "debug/incremental", ignore_errors=True)
            # Only the stubs' tests are programs without an extension.
            for path in _target().glob("debug/deps/*"):
                if path.is_file() and not path.suffix:
                    path.unlink()
            shutil.move(_target(), context.store / "target")

    def prepare(self, needs: Needs, context: Context) -> None:
        lock = context.folder / "Cargo.lock"
        if not needs.source:
            if not os.path.lexists(lock):
                # Made now, so that it stays out of the patch. Cargo fills it in.
                lock.touch()
            return
        _link_crates(needs, context)
        if not os.path.lexists(lock):
            shutil.copyfile(context.store / "Cargo.lock", lock)
        if (built := context.store / "target").exists():
            shutil.copytree(built, _target(), copy_function=_seed, dirs_exist_ok=True)


def _project(workspace: Workspace, rust: toolchain.Toolchain) -> Project:
    tree, root = workspace.tree, workspace.root
    lock_path = below(root, "Cargo.lock")
    lock = read_toml(tree, lock_path)
    locked = [each for each in (lock or {}).get("package", []) if "source" in each]
    outside = workspace.wanted - {x["name"] for x in workspace.packages().values()}
    sources = own_sources(tree, root)
    selection = checks.selection(workspace, rust)
    flags = selection.flags(workspace)
    linters, notes = checks.linters(workspace, rust)
    if off := checks.features_left_off(workspace, selection):
        notes.append(
            f"The tests are built without these features: {listed(off, 6)}. "
            "The setting `test` can turn them on."
        )

    files: dict[str, str] = {}
    if is_vendored(sources):
        summary = "vendored in the repository"
    elif workspace.unreachable:
        summary = "not fetched"
        notes.append(
            f"No crates are fetched for {below(root, 'Cargo.toml')}, so its tests cannot "
            f"build. It needs {listed(workspace.unreachable, 5)}, and a fetch reads only "
            "one registry. Commit the output of `cargo vendor` to mend that."
        )
    elif not outside and not locked:
        summary = "no dependencies"
    else:
        files = workspace.stub_manifests()
        summary = "resolved at the fetch, since there is no Cargo.lock"
        if lock is not None:
            files[lock_path] = workspace.stub_lock(lock)
            summary = f"{plural(len(locked), 'crate')}, from Cargo.lock"

    crates = outside | {each["name"] for each in locked}
    options: dict[str, Any] = {"nightly": rust.wants_nightly}
    if files:
        options |= {"flags": flags, "replaced": sorted({"crates-io", *sources})}
    manifests = [below(root, "Cargo.toml"), lock_path, rust.origin]
    test = checks.test_command(flags)
    return Project(
        Needs(
            root,
            "cargo",
            [rust.spec, *toolchain.packages_for(crates)],
            "cargo" if files else "",
            files,
            options,
        ),
        [path for path in manifests if path in tree.paths],
        summary,
        [Check("test", test, selection.origin, runs_tests=True), *linters],
        notes,
    )


def _write_stubs(needs: Needs, context: Context) -> None:
    for path in needs.files:
        folder = context.folder / os.path.relpath(Path(path).parent, needs.folder)
        for name, text in STUBS.items():
            (folder / name).write_text(text)


def _add_sources(new: dict[str, dict[str, str]]) -> None:
    """Other projects' entries are kept."""
    path = _cargo_home() / "config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    sources = (
        tomlkit.parse(path.read_text()).unwrap()["source"] if path.exists() else {}
    )
    path.write_text(tomlkit.dumps({"source": sources | new}))


def _link_crates(needs: Needs, context: Context) -> None:
    """A repository's workspaces share one Cargo home, and so one folder of crates."""
    crates = _cargo_home() / "vendor"
    crates.mkdir(parents=True, exist_ok=True)
    for crate in (context.store / "crates").glob("*"):
        if not os.path.lexists(crates / crate.name):
            (crates / crate.name).symlink_to(crate)
    replaced = {name: {"replace-with": _VENDORED} for name in needs.options["replaced"]}
    _add_sources(replaced | {_VENDORED: {"directory": str(crates)}})


def _seed(source: str, copy: str) -> None:
    """Links the large files, which rustc replaces and never edits. Copies keep their
    times, because Cargo compares those."""
    if os.path.lexists(copy):
        return
    path = Path(source)
    is_library = path.parent.name == "deps" and path.suffix in (
        ".rlib",
        ".rmeta",
        ".so",
    )
    if (
        is_library
        or path.name.startswith(("build_script_", "build-script-"))
        and not path.suffix
    ):
        os.symlink(source, copy)
    else:
        shutil.copy2(source, copy)


BUILDER = CargoBuilder()
