"""Updates a project with npm."""

import json
import os
import posixpath
import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path

from sandbox import ToolError, only
from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, ForeignSource, Unsupported
from sandbox.ecosystems.mirror import Mirror, program
from sandbox.ecosystems.npm.locations import from_registry
from sandbox.ecosystems.npm.package_json import SECTIONS
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.managers import NPM, Choice
from sandbox.ecosystems.npm.setup.packages import at, strings
from sandbox.ecosystems.npm.update import toolchain
from sandbox.ecosystems.npm.update.locks import Edge
from sandbox.ecosystems.npm.update.npm_lock import NpmLock
from sandbox.ecosystems.npm.update.overlay import overlaid
from sandbox.ecosystems.npm.update.project import Change, NodeProject
from sandbox.ecosystems.npm.update.workspace import Specs
from sandbox.ecosystems.process import trial_folder
from sandbox.ecosystems.updates import IndexView, Move, Moves, Resolved
from sandbox.wording import one_line

# What decides the lock file. Scripts and settings are not among it.
_RESOLVED = (
    *SECTIONS,
    *("name", "version", "workspaces", "overrides", "peerDependenciesMeta"),
    *("bundleDependencies", "bundledDependencies"),
)


def environment(mirror: Mirror, cache: Path | None = None) -> dict[str, str]:
    """Outranks any .npmrc, and sends each address in a lock file to the mirror."""
    options = {
        "registry": mirror.url + "/",
        "replace_registry_host": "always",
        "cache": str(cache or trial_folder() / "npm-cache"),
        "fetch_retries": "0",
        "logs_max": "0",
        **dict.fromkeys(("audit", "fund", "update_notifier", "progress"), "false"),
    }
    return {f"npm_config_{name}": value for name, value in options.items()}


def _error_message(output: str, mirror: Mirror) -> str:
    output = output.replace(mirror.url, "")
    message = re.sub(r"(?m)^npm (ERR!|error) ?|^npm (WARN|warn).*", "", output)
    peer = re.search(r"Could not resolve dependency:\s*(.*)", message)
    return one_line(f"npm cannot satisfy {peer[1]}" if peer else f"npm: {message}")


class NpmProject(NodeProject[NpmLock]):
    def __init__(
        self, directory: str, files: Mapping[str, bytes], choice: Choice
    ) -> None:
        super().__init__(directory, files, choice)
        self._check_sources()
        self._flags: list[str] = []

    def _check_sources(self) -> None:
        """Refuses any other source than the registry and the project's own folders."""
        root, manifests = self._workspace.root, self._workspace.manifests
        for spec in strings(root.data.get("overrides")):
            if not from_registry(spec) and not spec.startswith("$"):
                raise Unsupported(f"{root.path} has an override from Git or a URL")
        for folder, manifest in manifests.items():
            for wanted in manifest.wanted:
                linked = at(folder, wanted.spec.removeprefix("file:"))
                is_own = linked in manifests and not linked.startswith("..")
                if not from_registry(wanted.spec) and not is_own:
                    raise ForeignSource(manifest.path, wanted.key)

    def _read_lock(self, text: str | None) -> NpmLock:
        return NpmLock(
            self._lock_path, '{"lockfileVersion": 3}' if text is None else text
        )

    def _install_toolchain(self, mirror: Mirror) -> None:
        # The image's npm will do.
        with suppress(Unsupported, SetupError):
            super()._install_toolchain(mirror)

    def _npm(self) -> list[str | Path]:
        """That of an old Node.js cannot be sent to the mirror."""
        own = toolchain.node_version(self._prefix) if self._prefix else "0"
        if self.programs and int(own.partition(".")[0]) >= NPM.oldest_node:
            return [self.programs / "node", self.programs / "npm"]
        return [program("node"), os.path.realpath(program("npm"))]

    def _run(
        self,
        specs: Specs,
        lock: NpmLock,
        mirror: Mirror,
        update: Sequence[str] = (),
        hidden: Set[tuple[str, str]] = frozenset(),
    ) -> NpmLock:
        name = posixpath.basename(self.path()).strip(".") or "repo"
        edited = self.originals | self._workspace.edited(specs)
        files = {}
        for folder, manifest in self._workspace.manifests.items():
            data = json.loads(EditableFile(manifest.path, edited[manifest.path]).plain)
            files[f"{name}/{folder}/package.json"] = json.dumps(only(data, *_RESOLVED))
        if self._file or lock.packages:
            files[f"{name}/package-lock.json"] = lock.text
        verb = "update" if update else "install"
        command = [*self._npm(), verb, "--package-lock-only", "--ignore-scripts"]
        command += ["--git=false", "--script-shell=false", "--install-links=false"]
        command += [*self._flags, f"--lockfile-version={lock.tree['lockfileVersion']}"]
        command += ["--", *update]
        with mirror.scratch(files) as scratch:
            env = environment(mirror, Registry.of(mirror).folder / "cache")
            done = mirror.run(command, scratch / name, env, self._view(hidden))
            if done.code != 0:
                raise Registry.of(mirror).failure(_error_message(done.output, mirror))
            return self._read_lock((scratch / name / "package-lock.json").read_text())

    def _lock_base(self, mirror: Mirror) -> NpmLock:
        """Finds out whether the project's .npmrc, unseen here, has legacy-peer-deps."""
        problem = Conflict()
        for self._flags in ([], ["--legacy-peer-deps"]):
            try:
                lock = self._run({}, self._lock, mirror)
                entries = lock.entries.values()
                needed = {x.name for x in entries if not x.fields.get("optional")}
                self._check_current(lock, needed)
                return lock
            except Conflict as conflict:
                problem = conflict
        raise problem

    def _lock_change(self, change: Change, mirror: Mirror) -> NpmLock:
        lock = self._lock
        if self._workspace.members[1:] and self._workspace.root.data.get("overrides"):
            # npm then replaces none of them, and puts the new version in the workspace.
            keys = {each.wanted.key for each in change.targets}
            lock = self._read_lock(lock.without_hoisted(keys))
        lock = self._run(change.exact, lock, mirror, (), change.hidden)
        if "dependencies" in lock.tree and len(self._workspace.manifests) > 1:
            # The older formats repeat a workspace's ranges in a second place.
            return self._run(change.specs, lock, mirror)
        for folder, manifest in self._workspace.manifests.items():
            own = lock.tree.get("packages", {}).get("" if folder == "." else folder, {})
            for each, spec in change.specs.items():
                section, key = each.wanted.section, each.wanted.key
                if each.path == manifest.path and key in own.get(section, ()):
                    own[section][key] = spec
        return self._read_lock(json.dumps(lock.tree))

    def _lock_edges(
        self,
        lock: NpmLock,
        change: Change,
        edges: Mapping[Move, list[Edge]],
        mirror: Mirror,
    ) -> NpmLock:
        """`npm update` takes the newest that it sees, for every copy of the package."""
        shown = lock.versions | {(move.name, str(move.new)) for move in edges}
        known = Registry.of(mirror).versions_of(move.name for move in edges)
        keys = sorted({edge.key for own in edges.values() for edge in own})
        return self._run(
            change.specs, lock, mirror, keys, known - shown | change.hidden
        )

    def _merged(self, lock: NpmLock, moves: Moves, mirror: Mirror) -> str:
        return self._lock.updated(self._relocked, lock)

    def _install(self, resolved: Resolved, folder: Path, mirror: Mirror) -> None:
        command = [
            *self._npm(),
            "ci",
            "--ignore-scripts",
            "--include=dev",
            *self._flags,
        ]
        lock = {} if self._file else {"package-lock.json": resolved.temporary_lock}
        with overlaid(folder, lock):
            env = environment(mirror)
            done = mirror.run(command, folder, env, IndexView(), untrusted=True)
        if done.code != 0:
            raise ToolError(_error_message(done.output, mirror))
