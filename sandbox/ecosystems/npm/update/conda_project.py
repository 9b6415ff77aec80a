"""Runs a manager that the image lacks, with no code of the repository or of a package."""

import os
import posixpath
from abc import abstractmethod
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup import fetching
from sandbox.ecosystems.npm.setup.inputs import Inputs
from sandbox.ecosystems.npm.setup.managers import Choice
from sandbox.ecosystems.npm.setup.packages import Package
from sandbox.ecosystems.npm.update.project import AnyLock, NodeProject
from sandbox.ecosystems.npm.update.workspace import Specs
from sandbox.ecosystems.process import Finished
from sandbox.ecosystems.updates import IndexView
from sandbox.tools.setup.tree import FileTree

_PATCH = """diff --git a/{0} b/{0}
new file mode 100644
--- /dev/null
+++ b/{0}
@@ -0,0 +1 @@
+{1}
"""


class _WithPatches(FileTree):
    """A patch is source code, which a fetch step may not see. Each gets a stand-in."""

    def text(self, path: str) -> str | None:
        if path.endswith((".patch", ".diff")) and not path.startswith(("..", "/")):
            return _PATCH.format("stand-in", path)
        return super().text(path)


class CondaProject(NodeProject[AnyLock]):
    @abstractmethod
    def _error(self, output: str) -> str:
        """The part of a failed run's output that says why."""

    def _variables(self, mirror: Mirror) -> dict[str, str]:
        fetch = self._manager.fetch_variables.items()
        own = {name: value.format(url=mirror.url) for name, value in fetch}
        return {"CI": "true", **self._manager.variables, **own}

    def _command(self, arguments: Sequence[str], mirror: Mirror) -> list[str | Path]:
        assert self.programs
        own = (each.replace("{url}", mirror.url) for each in arguments)
        return [self.programs / self._manager.program, *own]

    def _inputs(self, files: Mapping[str, bytes], url: str) -> dict[str, str]:
        """Cut down as for an environment's fetch, by paths from the repository's root."""
        tree = _WithPatches.of(files)
        folders = map(self.path, self._workspace.manifests)
        packages = [Package.read(tree, folder) for folder in folders]
        lock = self._lock_path if self._lock_path in files else ""
        inputs = Inputs(tree, Choice(self._manager, lock), packages).files
        return inputs | {x: fetching.with_registry(inputs[x], url) for x in [lock] if x}

    def _run(
        self,
        arguments: Sequence[str],
        specs: Specs,
        lock: str,
        mirror: Mirror,
        more: Mapping[str, bytes] = {},
        hidden: Set[tuple[str, str]] = frozenset(),
        variables: Mapping[str, str] = {},
    ) -> AnyLock:
        """`more` has files that add to the project's own, or replace them."""
        assert self._prefix
        files = self._planned | self._workspace.originals
        files |= self._workspace.edited(specs) | dict(more)
        files |= {self._lock_path: lock.encode()} if lock else {}
        inputs = self._inputs(files, mirror.url)
        with mirror.scratch({f"repo/{x}": inputs[x] for x in inputs}) as scratch:
            env = self._variables(mirror) | dict(variables)
            env |= fetching.confinement(self._manager, self._prefix, scratch, mirror)
            folder = scratch / "repo" / self.directory
            command = self._command(arguments, mirror)
            done = mirror.run(command, folder, env, self._view(hidden))
            if done.code != 0:
                raise Registry.of(mirror).failure(self._message(done, mirror))
            written = folder / posixpath.basename(self._lock_path)
            return self._read_lock(written.read_text() if written.exists() else None)

    def _message(self, done: Finished, mirror: Mirror) -> str:
        return f"{self._manager.program}: {self._error(done.output.replace(mirror.url, ''))}"

    def _run_install(
        self, arguments: Sequence[str], folder: Path, mirror: Mirror
    ) -> None:
        env = self._variables(mirror) | {
            "PATH": f"{self.programs}:{os.environ['PATH']}"
        }
        # The environment's own are there, and the manager would trust them.
        stale = [f"./{each}/node_modules" for each in self._workspace.members]
        for command in (["rm", "-rf", *stale], self._command(arguments, mirror)):
            done = mirror.run(command, folder, env, IndexView(), untrusted=True)
            if done.code != 0:
                raise ToolError(self._message(done, mirror))
