"""Has Cargo lock a workspace that holds no code, against the mirror."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from sandbox.ecosystems.cargo.lock_file import Crate, Lock
from sandbox.ecosystems.cargo.registry import Registry
from sandbox.ecosystems.cargo.requirements import is_compatible
from sandbox.ecosystems.cargo.workspace import Workspace, below
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import IndexView, Move
from sandbox.wording import listed, one_line

_SOURCE = "agent-vault-mirror"
_PROGRESS = re.compile(
    r"(?m)^\s*(Updating|Locking|Download\w+|Adding|Removing|warning:) .*"
)


def config(mirror: Mirror, replaced: Mapping[str, object]) -> str:
    """Under a replacement, a lock file still names the registry that it replaces."""
    sources = {name: {"replace-with": _SOURCE} for name in ("crates-io", *replaced)}
    sources[_SOURCE] = {"registry": f"sparse+{mirror.url}/{Registry.prefix}/"}
    return str(tomlkit.dumps({"source": sources, "net": {"retry": 0}}))


def error_message(output: str, mirror: Mirror) -> str:
    text = _PROGRESS.sub("", output.partition("error: ")[2] or output)
    text = re.sub(r" \(/[^)]*\)|(?m:^location searched: .*)", "", text)
    return one_line("cargo: " + text.replace(mirror.url, ""), 400)


class Resolver:
    def __init__(
        self, folder: Path, variables: dict[str, str], view: IndexView, mirror: Mirror
    ) -> None:
        self._folder, self._variables = folder, variables
        self._view, self._mirror = view, mirror

    def cargo(self, *arguments: str) -> str:
        command = [self._variables["CARGO"], *arguments]
        done = self._mirror.run(command, self._folder, self._variables, self._view)
        if done.code != 0:
            raise Conflict(error_message(done.output, self._mirror))
        return done.output

    @property
    def lock(self) -> Lock:
        return Lock("Cargo.lock", (self._folder / "Cargo.lock").read_text())

    def move_indirect(self, move: Move) -> None:
        """Another move may have taken the crate away, or far enough, already."""
        lock = self.lock
        for version in lock.versions.get(move.name, ()):
            if is_compatible(version, move.old) and version < move.new:
                try:
                    self.cargo(
                        "update", f"-p{move.name}@{version}", f"--precise={move.new}"
                    )
                except Conflict as conflict:
                    # Cargo names only the first of those that hold it back.
                    parents = listed(lock.parents((move.name, version)))
                    raise Conflict(f"{conflict} It is needed by {parents}") from None

    def built_here(self) -> set[tuple[str, str]]:
        """The names and versions that this platform compiles, with any feature."""
        output = self.cargo("tree", "--workspace", "--all-features", "--prefix=none")
        return set(re.findall(r"(?m)^(\S+) v(\S+)", output))


@contextmanager
def resolver(
    workspace: Workspace,
    lock: Lock | None,
    variables: dict[str, str],
    view: IndexView,
    mirror: Mirror,
) -> Iterator[Resolver]:
    """Has locked what the manifests ask for, and changed `lock` as little as it could.

    No `.cargo` folder of the repository is there, so none can name a program to run.
    """
    files = workspace.stub_files()
    if lock:
        files[below(workspace.root, "Cargo.lock")] = lock.text
    files = {f"repo/{path}": text for path, text in files.items()}
    # Above the workspace, it outranks any in the home directory.
    with mirror.scratch(files | {".cargo/config.toml": config(mirror, {})}) as scratch:
        own = variables | {"CARGO_HOME": str(scratch / ".cargo")}
        found = Resolver(scratch / "repo" / workspace.root, own, view, mirror)
        found.cargo("update", "--workspace")
        yield found


def as_packages(crates: set[Crate]) -> set[tuple[str, str]]:
    return {(name, str(version)) for name, version in crates}
