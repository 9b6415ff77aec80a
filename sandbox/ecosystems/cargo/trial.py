"""Sets Cargo up in a trial, and reads what it has unpacked there."""

import os
import platform
import re
import tomllib
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.cargo.lock_file import Crate, Lock
from sandbox.ecosystems.cargo.registry import Registry
from sandbox.ecosystems.cargo.resolver import config, error_message
from sandbox.ecosystems.cargo.workspace import Table, Workspace, below, own_sources
from sandbox.ecosystems.compiling import BuildCache, in_trial, tree_at
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import trial_folder


def _home() -> Path:
    """Above the copy, where its settings outrank those of the environment."""
    return trial_folder() / ".cargo"


def _target() -> Path:
    return trial_folder() / "cargo-target"


def environment(variables: dict[str, str]) -> dict[str, str]:
    return variables | {
        "PATH": f"{Path(variables['CARGO']).parent}:{os.environ['PATH']}",
        "CARGO_HOME": str(_home()),
        "CARGO_TARGET_DIR": str(_target()),
        "CARGO_NET_OFFLINE": "true",
        # Each build is used once, and these take much of its time and space.
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "CARGO_PROFILE_TEST_DEBUG": "0",
    }


def fetch(
    workspace: Workspace,
    lock: str,
    tree: Path,
    variables: dict[str, str],
    mirror: Mirror,
) -> None:
    """Unpacks the crates for this platform. `lock` is for a project that commits none."""
    settings = config(mirror, own_sources(workspace.tree, workspace.root))
    script = """
        mkdir -p "$CARGO_HOME" && cp "$0/config.toml" "$CARGO_HOME"
        [ ! -s "$0/Cargo.lock" ] || cp "$0/Cargo.lock" .
        exec cargo fetch --target "$1"
    """
    online = variables | {"CARGO_NET_OFFLINE": "false", "no_proxy": "127.0.0.1"}
    with mirror.scratch({"config.toml": settings, "Cargo.lock": lock}) as scratch:
        host = f"{platform.machine()}-unknown-linux-gnu"
        command = ["sh", "-ec", script, str(scratch), host]
        done = in_trial(command, tree / workspace.root, online, mirror.deadline)
    if done.code != 0:
        raise ToolError(error_message(done.output, mirror))


def start_build(
    workspace: Workspace,
    flags: list[str] | None,
    tree: Path,
    variables: dict[str, str],
    mirror: Mirror,
) -> None:
    """Only the base has `flags`, with which its dependencies are compiled for all trials."""
    root = tree / workspace.root

    def build() -> None:
        # With no code of the repository, whose crates are so compiled anew in each trial.
        files = workspace.stub_files()
        files[below(workspace.root, "Cargo.lock")] = (root / "Cargo.lock").read_text()
        with mirror.scratch(files) as scratch:
            stubs = scratch / workspace.root / "Cargo.toml"
            command = ["cargo", "test", "--no-run", f"--manifest-path={stubs}"]
            # If it fails, the tests compile the rest and show why.
            in_trial([*command, *(flags or ())], root, variables, mirror.deadline)

    builds: BuildCache = Registry.of(mirror).builds
    builds.restore(
        workspace.root, _target(), None if flags is None else build, mirror.deadline
    )


def _unpacked(name: str, version: str) -> tuple[Path, Table] | None:
    for path in _home().glob(f"registry/src/*/{name}-{version}/Cargo.toml"):
        try:
            return path.parent, tomllib.loads(path.read_text())
        except (OSError, ValueError):
            break
    return None


def build_time_code(name: str, version: str) -> str:
    """What a crate runs while the project compiles."""
    if not (found := _unpacked(name, version)):
        return ""
    folder, manifest = found
    library = manifest.get("lib", {})
    script = manifest.get("package", {}).get("build", (folder / "build.rs").exists())
    is_macro = library.get("proc-macro") or library.get("proc_macro")
    is_macro = is_macro or "proc-macro" in library.get("crate-type", ())
    parts = ["a build script"] * bool(script) + ["a procedural macro"] * bool(is_macro)
    return " and ".join(parts)


def sources_in_use(crate: Crate, aliases: set[str], root: Path) -> set[Path]:
    """The files that rustc opens if it compiles the crate for the tests.

    Cargo compiles a dependency even if no code uses it. Then there are none.
    """
    if not (found := _unpacked(crate[0], str(crate[1]))):
        return set()
    folder, manifest = found
    names = {*aliases, str(manifest.get("lib", {}).get("name", crate[0]))}
    mention = re.compile(
        rf"\b({'|'.join(re.escape(x.replace('-', '_')) for x in names)})\b"
    )
    tree = tree_at(root)
    is_used = bool(Lock("Cargo.lock", tree.text("Cargo.lock") or "").parents(crate))
    sources = (root / path for path in tree.paths if path.endswith(".rs"))
    if is_used or any(mention.search(x.read_text(errors="replace")) for x in sources):
        return set(folder.rglob("*.rs"))
    return set()
