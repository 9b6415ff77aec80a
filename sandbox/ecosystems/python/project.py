"""The Python manifests of one folder: requirements files, pyproject.toml and its locks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import (
    ECOSYSTEM,
    installed,
    notes,
    ranges,
    uv,
)
from sandbox.ecosystems.python.candidates import (
    foreign,
    newer_releases,
    newest_admitted,
)
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.left_behind import left_behind
from sandbox.ecosystems.python.lock_file import LockFile
from sandbox.ecosystems.python.manifests import MAIN
from sandbox.ecosystems.python.planned import Planned
from sandbox.ecosystems.python.poetry_lock import PoetryLock
from sandbox.ecosystems.python.pyproject import Pyproject
from sandbox.ecosystems.python.recompiling import recompiled
from sandbox.ecosystems.python.requirement_set import RequirementSet
from sandbox.ecosystems.python.requirements import blank_comments
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.python.testbed import Locked, Testbed
from sandbox.ecosystems.python.uv_lock import UvLock
from sandbox.ecosystems.updates import (
    Candidates,
    IndexView,
    Move,
    Moves,
    Notes,
    Project,
    Resolved,
)
from sandbox.ecosystems.upstream import in_parallel
from sandbox.incomplete import Gap, Reason
from sandbox.wording import listed

_FROM_SETUP = re.compile(r"\S+ \((\S*setup\.(?:py|cfg))\)")
_FOR_TESTS = re.compile(r"\b(test\w*|dev\w*|all|full)\b", re.IGNORECASE)


class PythonProject(Project):
    ecosystem = ECOSYSTEM
    has_flat_tree = True
    # A .pth file can import a package at every start.
    idle_command = "python -c ''"

    def __init__(
        self,
        directory: str,
        files: Mapping[str, bytes],
        own: list[RequirementsFile],
        every: Mapping[str, RequirementsFile],
        with_pyproject: bool,
    ) -> None:
        super().__init__(directory)
        self._files = own
        self.originals = {file.path: files[file.path] for file in own}
        self._members: dict[str, Pyproject] = {}
        self._locks: list[LockFile] = []
        if with_pyproject:
            self._read_pyproject(files)
        # A workspace's root may leave it to the members, and the lock file combines theirs.
        stated = [lock.data.get("requires-python") for lock in self._locks]
        stated += [member.python for member in self._members.values()]
        needs = next(filter(None, stated), "")
        self._planned = planned = Planned.of(directory)
        self.testbed = Testbed(planned, needs)
        self.takes_planned_tests = bool(planned.options)
        self._python = self.testbed.python
        if oldest := planned.options.get("oldest_python"):
            needs = needs or f">={oldest}"
        self._pythons = ranges.pythons(needs) if needs else []

        extras = {f"extra {name}" for file in own for name in file.own_extras}
        lists = {label for member in self._members.values() for label in member.lists}
        self._test_lists = {
            label
            for label in lists
            if label in (MAIN, *extras) or _FOR_TESTS.search(label)
        }
        for lock in self._locks:
            lock.test_lists, lock.test_python = self._test_lists, self._python
        self._sources = [
            *self._lists(),
            *(RequirementSet.of(file, every, self._python) for file in own),
        ]

    def _read_pyproject(self, files: Mapping[str, bytes]) -> None:
        folders = {"."}
        for name, kind in (("uv.lock", UvLock), ("poetry.lock", PoetryLock)):
            if (path := self.path(name)) in files:
                self._locks.append(lock := kind(path, files[path]))
                self.originals[path] = files[path]
                folders |= set(lock.local) if isinstance(lock, UvLock) else set()
        for folder in sorted(folders):
            if (path := self.path(folder, "pyproject.toml")) not in files:
                raise Unsupported(
                    f"{self._locks[0].path} needs {path}, which is not there"
                )
            self._members[folder] = member = Pyproject(path, files[path])
            self.originals[path] = files[path]
            is_dynamic = "dependencies" in member.project.get("dynamic", ())
            if is_dynamic and not (self._files or self._locks or MAIN in member.lists):
                detail = f"{path} has dynamic dependencies, which only a build can list"
                self.gaps.append(Gap(Reason.UNSUPPORTED, detail))
            if member.external:
                detail = (
                    f"{path}: from Git, a URL or a path, so neither updated nor installed: "
                    + listed(member.external)
                )
                self.gaps.append(Gap(Reason.UNSUPPORTED, detail))

    def _lists(self) -> Iterator[RequirementSet]:
        """A pyproject.toml with no lock file is resolved like a requirements file."""
        if self._members and not self._locks:
            root = self._members["."]
            for label, declared in root.lists.items():
                stated = declared + root.lists.get(MAIN, [])
                wanted = [x for x in stated if x.name != root.name]
                yield RequirementSet(label, self._python, wanted, root.limits)

    def _view(self) -> IndexView:
        in_use: dict[str, set[Version]] = defaultdict(set)
        for source in self._sources:
            for name, pin in source.pins.items():
                in_use[name].add(pin)
        for lock in self._locks:
            for name, versions in lock.versions.items():
                in_use[name] |= versions
        return IndexView(in_use)

    def _where(self, source: RequirementSet) -> str:
        if source.file:
            return source.label
        return f"{self._members['.'].path} ({source.label})"

    def _prepare(self, mirror: Mirror) -> None:
        """Resolves each source as it stands, and drops those that do not resolve."""
        names = {each.name for source in self._sources for each in source.wanted}
        index = SimpleIndex.of(mirror)
        in_parallel(index.files, names | set(self._view().in_use))
        problem = None
        for source in list(self._sources):
            unknown = {
                each.name
                for each in source.applicable(source.wanted)
                if not any(ranges.admits(each.range, v) for v in index.files(each.name))
            }
            if unknown:
                self.add_unknown(self._where(source), index.setting, unknown)
            source.wanted = [x for x in source.wanted if x.name not in unknown]
            try:
                source.base, _ = source.resolve(Moves(), Moves(), self._view(), mirror)
                source.find_indirect(mirror)
            except Conflict as conflict:
                problem = conflict
                detail = (
                    f"{self._where(source)} does not resolve as it stands: {conflict}"
                )
                self.gaps.append(Gap(Reason.UNREADABLE, detail))
                self._sources.remove(source)
        if problem and not self._sources and not self._locks:
            self.gaps.pop()
            raise problem

    def candidates(self, mirror: Mirror) -> list[Candidates]:
        index = SimpleIndex.of(mirror)
        stated = [each for member in self._members.values() for each in member.declared]
        current: dict[tuple[str, Version], list[str]] = {}
        for lock in self._locks:
            for name in {each.name for each in stated} & set(lock.versions):
                current[name, max(lock.versions[name])] = []
        loose: dict[str, list[str]] = defaultdict(list)
        for source in self._sources:
            mine = source.file.declared if source.file else source.wanted
            for each in source.applicable(mine):
                if each.pin and each.name not in source.indirect:
                    python = source.file and source.file.python
                    current[each.name, each.pin] = [python] if python else []
                elif not each.pin and each not in source.limits:
                    loose[each.name].append(each.range)
            inactive = [e for e in mine if not source.applicable([e])]
            if names := {each.name for each in inactive if each.pin}:
                self.skipped.append(
                    f"{self._where(source)}: pinned for another platform or Python, so left "
                    f"alone: {listed(names)}"
                )
        pinned = self._view().in_use
        for name in set(loose) - set(pinned):
            if version := newest_admitted(
                loose[name], index.releases(name), self._python
            ):
                current[name, version] = []
        found = (self._newer(*key, current[key], mirror) for key in sorted(current))
        return [each for each in found if each]

    def _newer(
        self, name: str, version: Version, pythons: list[str], mirror: Mirror
    ) -> Candidates | None:
        declared = [each for file in self._files for each in file.declared]
        limits = []
        for member in self._members.values():
            declared += member.declared
            limits += member.limits
        for source in self._sources:
            limits += [x for x in source.applicable(source.limits) if not x.pin]
        if version not in (releases := SimpleIndex.of(mirror).releases(name)):
            return None
        # What setup.py or tox.ini asks for holds, unless a file is compiled from it.
        vias = (x for file in self._files for each in file.entries for x in each.via)
        if not any(map(_FROM_SETUP.fullmatch, vias)):
            planned = self._planned.declared("required")
            planned = [x for x in planned if ranges.applies(x.marker, self._python)]
            planned, own = (
                [x for x in xs if x.name == name] for xs in (planned, declared)
            )
            limits += foreign(planned, own, releases)
        # A file that is compiled with one Python is often installed on all that CI tests.
        pythons = sorted({*pythons, *self._pythons}, key=Version) or [self._python]
        bounds = declared, limits, pythons, self._python
        return newer_releases(name, version, releases, *bounds)

    def indirect_candidates(
        self, name: str, version: Version, mirror: Mirror
    ) -> Candidates | None:
        name = ECOSYSTEM.normalize(name)
        if version not in self._view().in_use.get(name, ()):
            return None
        pinning = (x.file for x in self._sources if x.pins.get(name) == version)
        pythons = {file.python for file in pinning if file and file.python}
        return self._newer(name, version, list(pythons), mirror)

    def resolve(self, moves: Moves, mirror: Mirror) -> Resolved:
        if not moves:
            self._prepare(mirror)
        members = {
            folder: member.edited(moves) for folder, member in self._members.items()
        }
        files = {member.path: member.content for member in members.values()}
        pin_moves = moves
        locked = Locked()
        for lock in reversed(self._locks):
            files[lock.path], versions, locked.pins = lock.update(
                members, moves, self._view(), mirror
            )
            locked.versions = {name: max(each) for name, each in versions.items()}
            pin_moves |= {
                Move(name, max(old), max(versions[name]))
                for name, old in lock.versions.items()
                if name in versions and max(old) != max(versions[name])
            }
        # An indirect pin that moves in one file must move in every other too.
        resolutions: dict[str, uv.Resolution] = {}
        waiting = list(self._sources)
        while waiting:
            source = waiting.pop(0)
            resolutions[source.label], more = source.resolve(
                moves, pin_moves, self._view(), mirror
            )
            pin_moves |= more
            if more:
                waiting = [each for each in self._sources if each is not source]

        hashes = SimpleIndex.of(mirror).hash_options
        for file in self._files:
            edits = list(file.edits(moves, pin_moves, hashes, self._python))
            for source in (each for each in self._sources if each.file is file):
                found = resolutions[source.label]
                edits = recompiled(file, edits, source.needs_changed(found))
                edits += file.additions(source.new_packages(found), hashes)
            files[file.path] = file.text.edited(edits)
        changed = {x: files[x] for x in files if files[x] != self.originals[x]}
        resolved = Resolved(changed, set(), pin_moves - moves)
        bed, view = self.testbed, self._view()
        if moves and not self.base.missing:
            resolved.packages = bed.packages(moves, pin_moves, locked, view, mirror)
        elif not moves:
            try:
                resolved.missing = bed.set_up(mirror)
                if not resolved.missing:
                    lists = self._sources, self._test_lists
                    resolved.packages = bed.choose(*lists, locked, view, mirror)
            except Conflict as conflict:
                resolved.missing = f"the base cannot be installed here: {conflict}"
        return resolved

    def download(self, resolved: Resolved, mirror: Mirror) -> None:
        if not self.base.missing:
            contents = self.originals | resolved.files
            paths = (member.path for member in self._members.values())
            builds = [Pyproject(path, contents[path]).build for path in paths]
            self.testbed.download(resolved, builds, mirror)

    def install(self, resolved: Resolved, tree: Path, mirror: Mirror) -> None:
        folder = tree / self.directory
        own = {folder / each for each, member in self._members.items() if member.build}
        own |= {folder} if (folder / "setup.py").exists() else set()
        self.testbed.install(resolved, folder, own, mirror)

    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        found = installed.packages(tree / self.directory).get(name)
        return found.files if found else set()

    def pins_in(self, path: str, data: bytes) -> set[tuple[str, str]]:
        if not any(file.path == path for file in self._files):
            return super().pins_in(path, data)
        declared = RequirementsFile(path, data).declared
        return {(each.name, str(each.pin)) for each in declared if each.pin}

    def repository(self, name: str, version: Version, mirror: Mirror) -> str:
        return notes.repository(name, version, SimpleIndex.of(mirror))

    def notes(self, name: str, version: Version, mirror: Mirror) -> Notes:
        return notes.release_notes(name, version, SimpleIndex.of(mirror))

    def install_scripts(
        self, resolved: Resolved, tree: Path
    ) -> dict[tuple[str, str], str]:
        found = installed.packages(tree / self.directory)
        scripts = {
            (name, version): found[name].scripts(name in resolved.built)
            for name, version in resolved.packages
            if name in found
        }
        return {package: text for package, text in scripts.items() if text}

    def load_commands(self, names: Set[str], tree: Path) -> dict[str, str]:
        found = installed.packages(tree / self.directory)
        python = tree / self.directory / ".venv/bin/python"
        return {name: found[name].load_command(python) for name in found.keys() & names}

    def decoy_files(self, tree: Path) -> set[Path]:
        return {tree / self.directory / ".venv/bin/activate_this.py"}

    def default_test(self, tree: Path) -> str:
        folder = tree / self.directory
        if "pytest" not in dict(self.base.packages):
            return ""
        if any(any(folder.rglob(glob)) for glob in ("test_*.py", "*_test.py")):
            return "python -m pytest"
        # pytest does not look for the name that unittest's users favour.
        return "python -m pytest tests.py" if (folder / "tests.py").exists() else ""

    def left_behind(self, moves: Moves, tree: Path) -> list[str]:
        edited = {x.path: x.edited(moves).content for x in self._members.values()}
        edited |= self.source_edits(moves, tree)
        return list(left_behind(self.directory, moves, tree, edited))

    def source_edits(self, moves: Moves, tree: Path) -> dict[str, bytes]:
        """The sources of compiled files, such as requirements.in."""
        paths = set()
        for file in self._files:
            paths.add(file.path.removesuffix(".txt") + ".in")
            for via in {via for entry in file.entries for via in entry.via}:
                if found := re.fullmatch(rf"-r (\S+\.in)|{_FROM_SETUP.pattern}", via):
                    folders = (".", self.directory, posixpath.dirname(file.path))
                    paths |= {
                        posixpath.join(each, found[1] or found[2]) for each in folders
                    }
        changed = {}
        for path in sorted(map(posixpath.normpath, paths)):
            source = tree / path
            if (
                source.is_file()
                and source.resolve() == tree.resolve() / path
                and path[0] != "/"
            ):
                text = EditableFile(path, source.read_bytes())
                matches = ranges.REQUIREMENT.finditer(blank_comments(text.content))
                if edits := list(ranges.version_edits(matches, moves)):
                    changed[path] = text.edited(edits)
        return changed
