"""Follows lists of requirements through files, groups, extras and local packages."""

import copy
import posixpath
import re
from collections.abc import Iterable, Mapping

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.python import ranges, requirements
from sandbox.ecosystems.python.manifests import MAIN
from sandbox.ecosystems.python.requirements import Kind, Statement
from sandbox.ecosystems.python.setup import locks
from sandbox.ecosystems.python.setup.package import Package, label, path_in
from sandbox.wording import one_line

MAX_LOCAL_PACKAGES = 64
_MAX_DEPTH = 64
_LOCAL = re.compile(
    r"(?:[\w.-]+ *@ *)?(?:file:(?://\$\{PROJECT_ROOT\}/)?)?([^:\[#]+)(?:\[(.*)\])?"
)


class Wanted:
    def __init__(self, tree: Tree, root: Package, minor: int) -> None:
        self._tree, self._root, self._python = tree, root, f"3.{minor}.99"
        # The repository's own packages, by folder.
        self.local: dict[str, Package] = {root.folder: root}
        self.requirements: set[str] = set()
        self.constraints: set[str] = set()
        # Those that a requirements file gives with hashes.
        self.pins: list[locks.Pin] = []
        self.files: list[str] = []
        # What comes from Git, a URL or outside the repository.
        self.foreign: set[str] = set()
        # Whether a line that cannot be followed is an error.
        self.is_strict = True
        self._seen: set[tuple[str, str]] = set()
        self._depth = 0

    @property
    def names(self) -> set[str]:
        return {canonicalize_name(Requirement(x).name) for x in self.requirements}

    def copy(self) -> "Wanted":
        """Adding to it leaves this one as it is."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, set | list | dict):
                setattr(other, name, value.copy())
        return other

    def package_at(self, folder: str) -> Package | None:
        if folder not in self.local:
            package = Package(self._tree, folder)
            if not package.name and package.build is None:
                return None
            if len(self.local) == MAX_LOCAL_PACKAGES:
                raise SetupError(
                    f"The Python project in {self._root.folder} has more than "
                    f"{MAX_LOCAL_PACKAGES} local packages, which is the limit."
                )
            self.local[folder] = package
        return self.local[folder]

    def add_list(self, package: Package, name: str) -> None:
        if package.lists.get(name) and (package.folder, name) not in self._seen:
            self._seen.add((package.folder, name))
            self.add_lines(package, package.lists[name])

    def add_lines(self, package: Package, lines: Iterable[str]) -> None:
        origin = package.files[0] if package.files else path_in(package.folder, "-")
        self._add_text(package, "\n".join(lines), origin, False)

    def add_file(self, package: Package, path: str, only_limits: bool = False) -> None:
        if (path, str(only_limits)) not in self._seen:
            self._seen.add((path, str(only_limits)))
            if (text := self._tree.text(path)) is None:
                self.foreign.add(path)
            else:
                self.files.append(path)
                self._add_text(package, text, path, only_limits)

    def _add_text(
        self, package: Package, text: str, path: str, only_limits: bool
    ) -> None:
        if self._depth > _MAX_DEPTH:
            raise SetupError(f"{path} is included through too many other files.")
        self._depth += 1
        for line in requirements.parse(text):
            if group := re.fullmatch(r"--group[ =](\S+)", line.text):
                self.add_list(package, label("group", group[1]))
            elif line.kind is Kind.INCLUDE:
                for name, is_limit in line.includes:
                    other = posixpath.normpath(requirements.included_path(path, name))
                    self.add_file(package, other, only_limits or is_limit)
            elif line.kind is Kind.PACKAGE and line.requirement:
                self._add_requirement(package, line, line.requirement, only_limits)
            elif line.kind is Kind.INVALID and self.is_strict:
                raise SetupError(
                    f"{path} has {one_line(line.text, 80)!r}, which is no requirement."
                )
            elif line.kind in (Kind.OWN_PROJECT, Kind.LOCATION) and not only_limits:
                target = line.target.partition(";")[0].strip("\"' ")
                found = _LOCAL.fullmatch(target)
                extras = re.findall(r"[\w.-]+", found[2] or "") if found else []
                if not (
                    found and self._add_local(path_in(package.folder, found[1]), extras)
                ):
                    self.foreign.add(
                        line.requirement.name if line.requirement else target
                    )
        self._depth -= 1

    def _add_local(self, folder: str, extras: Iterable[str]) -> bool:
        package = self.package_at(folder)
        for name in [MAIN, *(label("extra", x) for x in sorted(extras))]:
            if package:
                self.add_list(package, name)
        return bool(package)

    def _source_of(self, name: str, package: Package) -> tuple[str, Mapping[str, str]]:
        owner = package if name in package.sources else self._root
        return owner.folder, owner.sources.get(name, {})

    def _add_requirement(
        self, package: Package, line: Statement, wanted: Requirement, only_limits: bool
    ) -> None:
        name = canonicalize_name(wanted.name)
        hashes = re.findall(r"--hash[ =](\S+)", line.text)
        if hashes and (version := ranges.Declared.of(wanted).pin):
            self.pins.append(
                locks.pin(name, str(version), [str(wanted.marker or "")], hashes)
            )
        base, source = self._source_of(name, package)
        folder = next((x.folder for x in self.local.values() if x.name == name), "")
        if only_limits:
            wanted.extras = set()
            self.constraints.add(str(wanted))
        elif not (folder or source):
            self.requirements.add(str(wanted))
        elif ranges.applies(wanted.marker, self._python):
            folder = folder or path_in(base, str(source.get("path", "/")))
            if not self._add_local(folder, wanted.extras):
                self.foreign.add(name)
