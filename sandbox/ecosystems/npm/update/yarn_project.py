"""Updates a project with Yarn 1, or with a later Yarn."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Set
from pathlib import Path

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.errors import Conflict, Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import semver
from sandbox.ecosystems.npm.package_json import Declaration
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.fetching import with_registry
from sandbox.ecosystems.npm.setup.inputs import berry_settings, without_archive_urls
from sandbox.ecosystems.npm.setup.managers import BERRY, YARN
from sandbox.ecosystems.npm.update import overlay
from sandbox.ecosystems.npm.update.conda_project import CondaProject
from sandbox.ecosystems.npm.update.locks import Edge
from sandbox.ecosystems.npm.update.outline import value
from sandbox.ecosystems.npm.update.project import Change
from sandbox.ecosystems.npm.update.workspace import Specs
from sandbox.ecosystems.npm.update.yarn_file import YarnLock
from sandbox.ecosystems.process import trial_folder
from sandbox.ecosystems.updates import Move, Moves, Resolved
from sandbox.ecosystems.versions import semver as precedence
from sandbox.incomplete import Gap, Reason
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import listed, one_line

_LOCK, _SETTINGS = "yarn.lock", ".yarnrc.yml"
_Versions = Set[tuple[str, str]]


class _YarnProject(CondaProject[YarnLock]):
    @abstractmethod
    def _yarn(
        self, specs: Specs, lock: str, mirror: Mirror, hidden: _Versions = frozenset()
    ) -> YarnLock: ...

    def _read_lock(self, text: str | None) -> YarnLock:
        if text == "":
            raise ToolError(f"{self._lock_path} will not parse: it is empty")
        return YarnLock(self._lock_path, text or "")

    def _lock_base(self, mirror: Mirror) -> YarnLock:
        lock = self._yarn({}, self._lock.text, mirror)
        self._check_current(lock, set(dict(lock.versions)))
        return lock

    def _steer(
        self,
        lock: YarnLock,
        change: Change,
        wanted: Iterable[tuple[Declaration, str, Version]],
        mirror: Mirror,
    ) -> YarnLock:
        """Yarn gives a range that is not locked the newest release that it sees."""
        descriptors, hidden, targets = set(), set(change.hidden), set()
        for each, name, new in wanted:
            descriptors.add(lock.descriptor(each.key, each.spec))
            targets.add((name, str(new)))
            hidden |= {
                (name, version)
                for _, version in Registry.of(mirror).versions_of([name])
                if (order := precedence(version))
                and order > precedence(str(new))
                and semver.satisfies(version, each.range)
            }
        return self._yarn(
            change.specs, lock.without(descriptors), mirror, hidden - targets
        )

    def _lock_change(self, change: Change, mirror: Mirror) -> YarnLock:
        wanted = (
            (Declaration("", x.wanted.key, change.specs[x]), x.wanted.name, new)
            for x, new in change.targets.items()
        )
        return self._steer(self._relocked, change, wanted, mirror)

    def _lock_edges(
        self,
        lock: YarnLock,
        change: Change,
        edges: Mapping[Move, list[Edge]],
        mirror: Mirror,
    ) -> YarnLock:
        wanted = (
            (Declaration("", edge.key, edge.spec), move.name, move.new)
            for move, own in edges.items()
            for edge in own
        )
        return self._steer(lock, change, wanted, mirror)

    def _merged(self, lock: YarnLock, moves: Moves, mirror: Mirror) -> str:
        return self._lock.updated(self._relocked, lock)

    def _lock_to_install(self, resolved: Resolved, folder: Path) -> str:
        return overlay.text(folder / _LOCK) if self._file else resolved.temporary_lock


class ClassicProject(_YarnProject):
    def _error(self, output: str) -> str:
        return one_line(
            " ".join(re.findall(r"(?m)^error (.*)", output)) or output[-1000:]
        )

    def _yarn(
        self, specs: Specs, lock: str, mirror: Mirror, hidden: _Versions = frozenset()
    ) -> YarnLock:
        # It cannot lock without downloading. Plug'n'Play at least spares it the copying.
        variables = {
            "YARN_CACHE_FOLDER": str(Registry.of(mirror).folder / "yarn-cache"),
            "YARN_PLUGNPLAY_OVERRIDE": "1",
        }
        lock = self._lock.without_foreign(lock)
        arguments = [*YARN.unfrozen, "--ignore-platform"]
        return self._run(arguments, specs, lock, mirror, {}, hidden, variables)

    def _install(self, resolved: Resolved, folder: Path, mirror: Mirror) -> None:
        lock = with_registry(self._lock_to_install(resolved, folder), mirror.url)
        # Its settings may name a token that is not set, or ask to stay offline.
        with overlay.overlaid(folder, {_LOCK: lock}):
            cache = f"--cache-folder={trial_folder() / 'yarn-cache'}"
            self._run_install([*YARN.frozen, "--no-default-rc", cache], folder, mirror)


class BerryProject(_YarnProject):
    def _error(self, output: str) -> str:
        # The other codes are those of progress and of warnings.
        lines = re.findall(
            r"YN(?!00(?:00|02|13|32|60|61|7[36]|8[568]))\d{4}: \W*(.*)", output
        )
        return one_line(" ".join(lines) or output[-1000:])

    def _yarn(
        self, specs: Specs, lock: str, mirror: Mirror, hidden: _Versions = frozenset()
    ) -> YarnLock:
        variables = {
            "YARN_CACHE_FOLDER": str(Registry.of(mirror).folder / "berry-cache"),
            "YARN_ENABLE_GLOBAL_CACHE": "false",
            "YARN_ENABLE_MIRROR": "false",
            "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
        }
        if self._file:
            # Checksums depend on it, and .yarnrc.yml is not seen here.
            level = value(self._lock.tree, "__metadata", "cacheKey").partition("c")[2]
            variables["YARN_COMPRESSION_LEVEL"] = level or "mixed"
        arguments = "install", "--mode=update-lockfile"
        return self._run(arguments, specs, lock, mirror, {}, hidden, variables)

    def _lock_base(self, mirror: Mirror) -> YarnLock:
        manifests = self._workspace.manifests.values()
        wanted = (each for manifest in manifests for each in manifest.wanted)
        if names := {x.key for x in wanted if x.spec.startswith("catalog:")}:
            why = f"a fetch step cannot change the catalogs of {self.path(_SETTINGS)}"
            if self.path(_SETTINGS) not in self._planned:
                raise Unsupported(why)
            self.gaps.append(
                Gap(Reason.UNSUPPORTED, f"Not checked, as {why}: {listed(names)}")
            )
        lock = super()._lock_base(mirror)
        keys = {value(x.tree, "__metadata", "cacheKey") for x in (self._lock, lock)}
        if len(keys - {""}) > 1:
            raise Unsupported(
                f"conda-forge has no Yarn that writes the checksums of {self._lock_path}"
            )
        return lock

    def _patched(self) -> dict[tuple[str, str], str]:
        """Why each cannot move. Yarn's own patches have another hash in some releases."""
        ours, found = set(self._relocked.patches()), {}
        for name, version, source in self._lock.patches():
            if "builtin<" not in source:
                found[name, version] = "patched by the project"
            elif (name, version, source) not in ours:
                found[name, version] = (
                    "patched by Yarn, in a way that only its release knows"
                )
        return found

    def _objection(self, name: str, version: Version) -> str:
        for entry in self._lock.entries:
            has_address = "__archiveUrl" in value(entry.block, "resolution")
            if has_address and entry.identity == (name, str(version)):
                return "locked with an address of its own"
        if (name, str(version)) not in self._lock.versions:
            return "replaced by `resolutions`"
        return self._patched().get((name, str(version)), "")

    def _merged(self, lock: YarnLock, moves: Moves, mirror: Mirror) -> str:
        patched = {name for name, _ in self._patched()}
        changed = set(lock.patches()) ^ set(self._relocked.patches())
        if names := patched & {name for name, *_ in changed}:
            raise Conflict(f"it would move {listed(names)}, whose patch cannot follow")
        return super()._merged(lock, moves, mirror)

    def _install(self, resolved: Resolved, folder: Path, mirror: Mirror) -> None:
        """The files stay changed, since `yarn run` checks them against the install."""
        lock = without_archive_urls(self._lock_to_install(resolved, folder))
        tree = FileTree.of({_SETTINGS: overlay.text(folder / _SETTINGS)})
        settings = berry_settings(tree, _SETTINGS)
        overlay.replace(folder / _LOCK, lock.encode())
        overlay.replace(folder / _SETTINGS, settings.encode())
        formats = {
            value(x.tree, "__metadata", "version") for x in (self._lock, self._relocked)
        }
        # `--immutable` refuses what another release of Yarn writes differently.
        is_ours = len(formats) == 1 and not any(
            "Yarn" in why for why in self._patched().values()
        )
        immutable = (*BERRY.unfrozen[:-1], "--immutable")
        self._run_install(immutable if is_ours else BERRY.unfrozen, folder, mirror)
