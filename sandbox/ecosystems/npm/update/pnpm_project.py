"""Updates a project with pnpm."""

import json
import re
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from packaging.version import Version

from sandbox import ToolError, yaml_text
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import semver
from sandbox.ecosystems.npm.locations import from_registry, split_name
from sandbox.ecosystems.npm.package_json import BUMPED, Declaration
from sandbox.ecosystems.npm.setup.fetching import with_registry
from sandbox.ecosystems.npm.setup.managers import PNPM
from sandbox.ecosystems.npm.setup.packages import table
from sandbox.ecosystems.npm.update import overlay
from sandbox.ecosystems.npm.update.conda_project import CondaProject
from sandbox.ecosystems.npm.update.locks import Edge
from sandbox.ecosystems.npm.update.outline import children, value
from sandbox.ecosystems.npm.update.pnpm_file import PnpmLock
from sandbox.ecosystems.npm.update.project import Change
from sandbox.ecosystems.npm.update.workspace import PNPM_SETTINGS, Specs
from sandbox.ecosystems.updates import Move, Moves, Resolved
from sandbox.wording import one_line

_LOCK = "pnpm-lock.yaml"


class PnpmProject(CondaProject[PnpmLock]):
    # The base, once pnpm has resolved it again.
    _settled: PnpmLock | None = None

    def _read_lock(self, text: str | None) -> PnpmLock:
        return PnpmLock(self._lock_path, "lockfileVersion: 9" if text is None else text)

    def _error(self, output: str) -> str:
        found = re.search(r"ERR_PNPM_\w+.*|ERROR.*", output)
        return one_line(found[0] if found else output[-1000:])

    def _objection(self, name: str, version: Version) -> str:
        patches = table(self._workspace.settings.get("patchedDependencies"))
        for key, path in patches.items():
            patched, versions = split_name(str(key))
            if patched == name and semver.satisfies(str(version), versions):
                return f"patched by {one_line(str(path), 100)}"
        return ""

    def _settings(self) -> Iterator[str]:
        """Those of the project's .npmrc, unseen here, that its lock file gives away."""
        lock = self._lock
        for key, each in children(lock.tree, "settings"):
            if re.fullmatch(r"\w+", setting := value(each)) and key in (
                *("autoInstallPeers", "excludeLinksFromLockfile"),
                *("peersSuffixMaxLength", "injectWorkspacePackages"),
            ):
                yield re.sub("([A-Z])", r"-\1", key).lower() + f"={setting}"
        if lock.format == "6":
            yield "resolution-mode=highest"
        if any(
            value(each, "version").startswith("link:")
            and from_registry(value(each, "specifier"))
            for importer in lock.importers().values()
            for section in BUMPED
            for _, each in children(importer, section)
        ):
            yield "link-workspace-packages=true"

    def _pnpm(
        self,
        specs: Specs,
        lock: PnpmLock,
        mirror: Mirror,
        more: Mapping[str, bytes] = {},
        hidden: Set[tuple[str, str]] = frozenset(),
    ) -> PnpmLock:
        arguments = [*PNPM.unfrozen, "--lockfile-only"]
        arguments += [f"--config.{each}" for each in self._settings()]
        text = lock.text if self._file or lock.packages else ""
        return self._run(arguments, specs, text, mirror, more, hidden)

    def _lock_base(self, mirror: Mirror) -> PnpmLock:
        lock = self._pnpm({}, self._lock, mirror)
        if self._file and lock.format != self._lock.format:
            raise Unsupported(
                f"conda-forge has no pnpm that writes the format of {self._lock_path}"
            )
        self._check_current(lock, {name for name, _ in self._uses()})
        return lock

    def _lock_change(self, change: Change, mirror: Mirror) -> PnpmLock:
        lock = self._pnpm(change.exact, self._relocked, mirror, {}, change.hidden)
        is_final = change.exact == change.specs
        return lock if is_final else self._pnpm(change.specs, lock, mirror)

    def _lock_edges(
        self,
        lock: PnpmLock,
        change: Change,
        edges: Mapping[Move, list[Edge]],
        mirror: Mirror,
    ) -> PnpmLock:
        """With overrides for one run. pnpm keeps what they chose once they are gone."""
        forced = {
            f"{x.parent}@{x.parent_version}>{x.key}": Declaration(
                "", x.key, x.spec
            ).pinned_to(move.new)
            for move, own in edges.items()
            for x in own
        }
        lock = self._with_overrides(forced, change, lock, mirror)
        return self._pnpm(change.specs, lock, mirror)

    def _with_overrides(
        self, forced: dict[str, str], change: Change, lock: PnpmLock, mirror: Mirror
    ) -> PnpmLock:
        files = self._workspace.originals | self._workspace.edited(change.specs)
        root, path = self._workspace.root.path, self.path(PNPM_SETTINGS)
        manifest = json.loads(EditableFile(root, files[root]).plain)
        settings = table(yaml_text.load(EditableFile(path, files.get(path, b"")).plain))
        if settings.get("overrides"):
            data = holder = settings
        else:
            path, data, holder = root, manifest, manifest.setdefault("pnpm", {})
        holder["overrides"] = table(holder.get("overrides")) | forced
        more = {path: json.dumps(data).encode()}
        return self._pnpm(change.specs, lock, mirror, more, change.hidden)

    def _merged(self, lock: PnpmLock, moves: Moves, mirror: Mirror) -> str:
        """Whenever pnpm resolves, it also merges copies and rewrites peers. What it does
        so to the unchanged project is left out, unless the moves need it."""
        if not self._settled:
            # It resolves only if a setting has changed.
            unused = {"no-such-parent>no-such-package": "1"}
            self._settled = self._with_overrides(
                unused, Change({}, {}), self._relocked, mirror
            )
            self._settled.take_overrides(self._relocked)
        least = self._read_lock(text := self._lock.updated(self._settled, lock))
        if all(
            set(least.dependents(x.name, str(x.old)))
            <= set(lock.dependents(x.name, str(x.old)))
            for x in moves
        ):
            return text
        return self._lock.updated(self._relocked, lock)

    def _install(self, resolved: Resolved, folder: Path, mirror: Mirror) -> None:
        lock = overlay.text(folder / _LOCK) if self._file else resolved.temporary_lock
        scopes = re.findall(
            r"(?m)^\s*(@[\w.~-]+):registry", overlay.text(folder / ".npmrc")
        )
        more = [f"--config.{scope}:registry={{url}}" for scope in scopes]
        # The lock file has the checksum of the hooks, which may run here.
        frozen = [x for x in PNPM.frozen if x != "--ignore-pnpmfile"]
        with overlay.overlaid(folder, {_LOCK: with_registry(lock, mirror.url)}):
            try:
                self._run_install([*frozen, *more], folder, mirror)
            except ToolError as error:
                # Each major release of pnpm hashes patches and settings in its own way.
                if not re.search(
                    r"MISMATCH.*(Checksum|patchedDependencies)", str(error)
                ):
                    raise
                self._run_install([*PNPM.unfrozen, *more], folder, mirror)
