"""What the updates of npm, pnpm and Yarn have in common."""

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, ForeignSource, NotFound
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import ECOSYSTEM, semver
from sandbox.ecosystems.npm.package_json import SECTIONS, Declaration
from sandbox.ecosystems.npm.registry import Registry, View
from sandbox.ecosystems.npm.setup.managers import PNPM, Choice
from sandbox.ecosystems.npm.setup.packages import Package, table
from sandbox.ecosystems.npm.update import loading, offers, toolchain
from sandbox.ecosystems.npm.update.locks import Edge, Lock
from sandbox.ecosystems.npm.update.notes import release_notes, repository
from sandbox.ecosystems.npm.update.workspace import Constraint, Specs, Workspace
from sandbox.ecosystems.updates import (
    Candidates,
    Move,
    Moves,
    Notes,
    Project,
    Resolved,
)
from sandbox.ecosystems.upstream import in_parallel
from sandbox.ecosystems.versions import parse_version
from sandbox.ecosystems.workflows import in_each
from sandbox.tools.files.common import walk
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import listed

AnyLock = TypeVar("AnyLock", bound=Lock)
Uses = list[tuple[str, Constraint]]


@dataclass(frozen=True)
class Change:
    # What the manifests will say.
    specs: Specs
    # The version that each of them must get, which a range alone would not ensure.
    targets: Mapping[Constraint, Version]
    # Releases that the manager must not see.
    hidden: Set[tuple[str, str]] = frozenset()

    @property
    def exact(self) -> Specs:
        return self.specs | {
            x: x.wanted.pinned_to(to) for x, to in self.targets.items()
        }


class NodeProject(Project, Generic[AnyLock]):
    """A package.json, with its workspaces and its lock file."""

    ecosystem = ECOSYSTEM
    takes_planned_tests = True

    def __init__(
        self, directory: str, files: Mapping[str, bytes], choice: Choice
    ) -> None:
        super().__init__(directory)
        self._choice, self._manager = choice, choice.manager
        self._workspace = Workspace(directory, files, choice.manager is PNPM)
        self.originals |= self._workspace.originals
        self._lock_path = choice.lock_file or self.path(choice.manager.lock_files[-1])
        self._file: EditableFile | None = None
        if choice.lock_file:
            self.originals[choice.lock_file] = files[choice.lock_file]
            self._file = EditableFile(choice.lock_file, files[choice.lock_file])
        # With no lock file, it is empty.
        self._lock = self._read_lock(self._file.plain if self._file else None)
        # The same, as the manager here writes it.
        self._relocked = self._lock
        root = Package(directory, self._workspace.root.data)
        self._toolchains = list(toolchain.choices(FileTree.of(files), root, choice))
        self._planned = toolchain.planned_files(
            *map(self.path, (".npmrc", ".yarnrc.yml"))
        )
        self._prefix: Path | None = None

    @abstractmethod
    def _read_lock(self, text: str | None) -> AnyLock: ...

    @abstractmethod
    def _lock_base(self, mirror: Mirror) -> AnyLock:
        """Has the manager lock the project as it is."""

    @abstractmethod
    def _lock_change(self, change: Change, mirror: Mirror) -> AnyLock:
        """Has the manager lock the changed manifests."""

    @abstractmethod
    def _lock_edges(
        self,
        lock: AnyLock,
        change: Change,
        edges: Mapping[Move, list[Edge]],
        mirror: Mirror,
    ) -> AnyLock:
        """Has the manager give these dependents the new versions, which they admit."""

    @abstractmethod
    def _merged(self, lock: AnyLock, moves: Moves, mirror: Mirror) -> str:
        """The committed lock file, with what differs between `_relocked` and `lock`."""

    def _objection(self, name: str, version: Version) -> str:
        """Why this version must stay, if it must."""
        return ""

    def _install_toolchain(self, mirror: Mirror) -> None:
        self._prefix = toolchain.install(self._toolchains, mirror)

    def _locked_version(self, lock: Lock, folder: str, wanted: Declaration) -> str:
        override = self._workspace.override_of(wanted.key)
        return lock.version_of(folder, wanted) or (
            lock.version_of(folder, override.wanted) if override else ""
        )

    def _dependencies(self) -> Iterator[tuple[str, Constraint, Version | None]]:
        """Each with its folder and its version: the locked one, or else the range's lowest."""
        for folder, each in self._workspace.declarations():
            text = self._locked_version(self._lock, folder, each.wanted)
            if text or each.wanted.key not in self._workspace.local_names:
                text = text or semver.lowest(each.wanted.range)
                is_release = "-" not in text and semver.is_range(each.wanted.range)
                yield folder, each, parse_version(text) if is_release else None

    def _uses(self) -> dict[tuple[str, Version], Uses]:
        found: dict[tuple[str, Version], Uses] = defaultdict(list)
        for folder, each, current in self._dependencies():
            if current:
                found[each.wanted.name, current].append((folder, each))
        return found

    def _view(self, hidden: Set[tuple[str, str]] = frozenset()) -> View:
        in_use: dict[str, set[Version]] = defaultdict(set)
        for name, text in self._lock.versions:
            if version := parse_version(text.partition("-")[0]):
                in_use[name].add(version)
        known = self._lock.versions | {(x, str(version)) for x, version in self._uses()}
        return View(
            in_use, pins_new_packages=bool(self._file), known=known, hidden=hidden
        )

    def candidates(self, mirror: Mirror) -> list[Candidates]:
        self.skipped += [
            f"{each.path}: {each.wanted.key} follows a tag or a pre-release"
            for _, each, current in self._dependencies()
            if not current
        ]

        def follows_newest(wanted: Declaration) -> bool:
            return not wanted.range or wanted.range.lstrip().startswith((">", "*"))

        uses = {
            key: own
            for key, own in self._uses().items()
            if self._file or not all(follows_newest(x.wanted) for _, x in own)
        }
        found = in_parallel(lambda key: self._offer(*key, uses[key], mirror), uses)
        missing = {x for (x, _), it in zip(uses, found, strict=True) if not it}
        if unknown := set(filter(Registry.of(mirror).is_listed, missing)):
            self.add_unknown(self._workspace.root.path, Registry.setting, unknown)
        if missing - unknown:
            self.gaps.append(offers.too_large(missing - unknown))
        return [offer for offer in found if offer]

    def indirect_candidates(
        self, name: str, version: Version, mirror: Mirror
    ) -> Candidates | None:
        """A dependent's range is no objection, since the dependent may move too."""
        is_locked = (name, str(version)) in self._lock.versions
        if not is_locked or (name, version) in self._uses():
            return None
        return self._offer(name, version, [], mirror)

    def _offer(
        self, name: str, current: Version, uses: Uses, mirror: Mirror
    ) -> Candidates | None:
        lock = self._lock if self._file else None
        node = toolchain.node_version(self._prefix) if self._prefix else ""
        offer = offers.Offer(name, current, uses, self._workspace, lock)
        return offer.candidates(mirror, node, self._objection(name, current))

    def _manifest(self, name: str, version: str, mirror: Mirror) -> dict[str, object]:
        with suppress(NotFound):
            return table(Registry.of(mirror).packument(name)["versions"].get(version))
        return {}

    def _dependents(
        self, lock: Lock, move: Move, mirror: Mirror
    ) -> tuple[list[Edge], list[Edge]]:
        """Those of the old version that admit the new one, and the others."""
        free: list[Edge] = []
        held: list[Edge] = []
        for edge in set(lock.dependents(move.name, str(move.old))):
            spec = edge.spec
            if not spec:
                parent = self._manifest(edge.parent, edge.parent_version, mirror)
                specs = (table(parent.get(x)).get(edge.key) for x in SECTIONS[::-1])
                spec = str(next(filter(None, specs), "?"))
            edge = Edge(edge.parent, edge.parent_version, edge.key, spec)
            admits = semver.satisfies(str(move.new), Declaration("", "", spec).range)
            (free if admits else held).append(edge)
        return free, held

    def _move_least(self, moves: Moves, mirror: Mirror) -> tuple[Change, AnyLock]:
        """A dependent that moves too takes a package no further, unless it must."""
        uses, wanted = self._uses(), {(x.name, str(x.new)) for x in moves}
        beyond = {
            (name, text)
            for move in moves
            if len(moves) > 1 and (move.name, move.old) not in uses
            for name, text in Registry.of(mirror).versions_of([move.name])
            if (version := parse_version(text)) and version > move.new
        }
        if hidden := beyond - wanted - self._relocked.versions:
            with suppress(Conflict):
                return self._move(moves, hidden, mirror)
        return self._move(moves, set(), mirror)

    def _move(
        self, moves: Moves, hidden: Set[tuple[str, str]], mirror: Mirror
    ) -> tuple[Change, AnyLock]:
        uses = self._uses()
        specs: Specs = {}
        targets: dict[Constraint, Version] = {}
        for move in sorted(moves):
            own = uses.get((move.name, move.old), [])
            moved = self._workspace.moved(move.name, move.old, move.new, own)
            specs |= moved
            pinned = [x for _, x in own] + self._workspace.overrides
            targets |= {each: move.new for each in pinned if each in moved}
        change = Change(specs, targets, hidden)
        lock = self._lock_change(change, mirror) if specs else self._relocked
        # No copy of an old version stays for a dependent that can take the new one.
        tried: list[dict[Move, list[Edge]]] = []
        while self._file and len(tried) <= len(moves):
            free = {x: self._dependents(lock, x, mirror)[0] for x in sorted(moves)}
            edges = {move: own for move, own in free.items() if own}
            if not edges or edges in tried:
                break
            tried.append(edges)
            lock = self._lock_edges(lock, change, edges, mirror)
        for move in moves:
            self._check_moved(lock, move, change, uses, mirror)
        self._check_peers(lock, change, mirror)
        return change, lock

    def _version_after(
        self, lock: Lock, folder: str, each: Constraint, change: Change
    ) -> str:
        for source in filter(
            None, (each, self._workspace.override_of(each.wanted.key))
        ):
            spec = change.specs.get(source, source.wanted.spec)
            wanted = Declaration(each.wanted.section, each.wanted.key, spec)
            if version := lock.version_of(folder, wanted):
                return version
        return ""

    def _check_moved(
        self,
        lock: Lock,
        move: Move,
        change: Change,
        uses: Mapping[tuple[str, Version], Uses],
        mirror: Mirror,
    ) -> None:
        own = uses.get((move.name, move.old), [])
        stays = not own and (move.name, str(move.old)) in lock.versions
        if stays and (held := self._dependents(lock, move, mirror)[1]):
            needs = (f"{x.parent} {x.parent_version} needs {x.spec}" for x in held)
            raise Conflict(f"{move.name} {move.new} is ruled out: {listed(needs, 30)}")
        got = {self._version_after(lock, *each, change) for each in own}
        if stays or got - {str(move.new)}:
            raise Conflict(
                f"{self._manager.program} does not take {move.name} {move.new}"
            )

    def _unmet_peers(
        self, lock: Lock, change: Change, mirror: Mirror
    ) -> dict[tuple[str, str, str], str]:
        """Among each workspace's own dependencies."""
        installed = {
            (folder, each.wanted.key): (each.wanted.name, version)
            for folder, each in self._workspace.declarations()
            if (version := self._version_after(lock, folder, each, change))
        }
        manifests = {x: self._manifest(*x, mirror) for x in set(installed.values())}
        return {
            (folder, name, key): f"{name} {version} needs {key} {spec} as a peer"
            for (folder, _), (name, version) in installed.items()
            for key, spec in table(manifests[name, version].get(SECTIONS[-1])).items()
            if (peer := installed.get((folder, key)))
            and not self._workspace.override_of(key)
            and semver.is_range(str(spec))
            and not semver.satisfies(peer[1], str(spec))
        }

    def _check_peers(self, lock: Lock, change: Change, mirror: Mirror) -> None:
        """Only npm refuses to break a peer's range, and only by default."""
        if unmet := self._unmet_peers(lock, change, mirror):
            before = self._unmet_peers(self._relocked, Change({}, {}), mirror)
            if new := [why for key, why in unmet.items() if key not in before]:
                raise Conflict(listed(new, 3))

    def _check_current(self, lock: Lock, names: Set[str]) -> None:
        """`names` are those that must be locked already."""
        lacks = {name for name, _ in lock.versions - self._lock.versions} & names
        if self._file and lacks:
            raise Conflict(
                f"{self._lock_path} disagrees with package.json about {listed(lacks)}. "
                f"Run `{self._manager.program} install`, and commit it"
            )

    def resolve(self, moves: Moves, mirror: Mirror) -> Resolved:
        files: dict[str, bytes] = {}
        if moves:
            change, lock = self._move_least(moves, mirror)
            files = self._workspace.edited(change.specs)
        else:
            self._install_toolchain(mirror)
            lock = self._relocked = self._lock_base(mirror)
        locks = [lock, self._lock]
        if self._file and moves:
            text = self._merged(lock, moves, mirror)
            if mirror.url in text:
                raise ToolError(
                    f"{self._lock_path} would name the sandbox's own registry"
                )
            files[self._lock_path] = self._file.rewritten(text)
            locks[1] = self._read_lock(text)
        packages = [each for one in locks for each in one.packages]
        Registry.of(mirror).allow_offline((x.name, x.version) for x in packages)
        return Resolved(
            files,
            {(x.name, x.version) for x in packages if x.is_needed},
            temporary_lock="" if self._file else lock.text,
        )

    def download(self, resolved: Resolved, mirror: Mirror) -> None:
        if self._lock.foreign:
            raise ForeignSource(self._lock_path, listed(self._lock.foreign), "a file")
        registry = Registry.of(mirror)
        in_parallel(lambda each: registry.tarball(*each), sorted(resolved.packages))

    def repository(self, name: str, version: Version, mirror: Mirror) -> str:
        return repository(self._manifest(name, str(version), mirror))

    def notes(self, name: str, version: Version, mirror: Mirror) -> Notes:
        return release_notes(Registry.of(mirror).tarball(name, str(version)))

    @abstractmethod
    def _install(self, resolved: Resolved, folder: Path, mirror: Mirror) -> None: ...

    def _patch_files(self, packages: Set[tuple[str, str]], tree: Path) -> list[str]:
        """patch-package applies these after an install. A fetch step cannot see them."""
        names = (f"{x.replace('/', '+')}+{version}.patch" for x, version in packages)
        paths = (self.path("patches", name) for name in sorted(names))
        return [path for path in paths if os.path.exists(tree / path)]

    def left_behind(self, moves: Moves, tree: Path) -> list[str]:
        paths = self._patch_files({(x.name, str(x.old)) for x in moves}, tree)
        return [f"{path} is for the old version" for path in paths]

    def install(self, resolved: Resolved, tree: Path, mirror: Mirror) -> None:
        if paths := self._patch_files(self.base.packages - resolved.packages, tree):
            raise ToolError(f"{listed(paths)} is for the old version")
        self._install(resolved, tree / self.directory, mirror)

    def variables(self) -> dict[str, str]:
        """For the project's tests, besides the PATH."""
        return dict(self._manager.variables)

    @property
    def programs(self) -> Path | None:
        """The folder of its own Node.js and manager, if it has them."""
        return self._prefix / "bin" if self._prefix else None

    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        return {
            file
            for package in loading.copies(tree / self.directory, [name])
            if package.data.get("version") == str(version)
            for file in walk(Path(package.folder), "node_modules")
            if file.name != "package.json"
        }

    def install_scripts(
        self, resolved: Resolved, tree: Path
    ) -> dict[tuple[str, str], str]:
        found = {}
        for package in loading.copies(tree / self.directory, dict(resolved.packages)):
            name = package.name
            if name not in dict(resolved.packages):
                name = loading.key_of(package)
            if scripts := loading.scripts(package):
                text = "; ".join(f"{event}: {x}" for event, x in scripts.items())
                found[name, str(package.data.get("version"))] = text
        return found

    def load_commands(self, names: Set[str], tree: Path) -> dict[str, str]:
        folder, found = tree / self.directory, defaultdict(list)
        for package in loading.copies(folder, names):
            for name in names & {package.name, loading.key_of(package)}:
                found[name].append(package)
        return {name: loading.load_command(own, folder) for name, own in found.items()}

    def default_test(self, tree: Path) -> str:
        def has_tests(folder: str) -> bool:
            manifest = self._workspace.manifests[folder]
            test = table(manifest.data.get("scripts")).get("test")
            return bool(test) and "no test specified" not in str(test)

        tested = list(filter(has_tests, self._workspace.members))
        command = f"{self._manager.program} test"
        return in_each(["."] if "." in tested else tested, command) if tested else ""
