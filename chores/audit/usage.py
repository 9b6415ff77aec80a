"""Says what a project does with a flawed package: who needs it, and what imports it.

None of this shows that a flaw is out of reach, and no sentence here says so.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from chores.audit import imports
from chores.audit.imports import Index, Place
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import Dependency, Listing
from sandbox.ecosystems.graph import Graph, Reach
from sandbox.ecosystems.scan import MALFORMED, Scan
from sandbox.wording import first_few

if TYPE_CHECKING:
    from chores.audit.matching import Verdict

_INDIRECT = "It is indirect, and which dependency brings it is unknown."


@dataclass(frozen=True)
class Usage:
    """Of one version of a package, in the project of one dependency file."""

    reach: Reach = Reach()
    # The first import of each of its modules.
    imported: dict[str, Place] = field(default_factory=dict)
    # The same for all modules, as an advisory may name those that have its flaw.
    first_import: Callable[[str], Place | None] = lambda module: None
    # Whether all of the project's code was searched.
    was_searched: bool = False
    # Whether its modules are known, or else the name that was tried.
    has_known_modules: bool = False
    guess: str = ""

    @property
    def place(self) -> Place | None:
        """None also if the code gets another version of the package."""
        if self.reach.is_second_copy:
            return None
        return min(self.imported.values(), default=None)

    @property
    def is_not_imported(self) -> bool:
        is_certain = self.was_searched and self.has_known_modules
        return self.reach.is_second_copy or (is_certain and not self.imported)

    def flawed_import(self, parts: list[str]) -> tuple[Place, str] | None:
        found = ((self.first_import(part.lower()), part) for part in parts)
        return min(((place, part) for place, part in found if place), default=None)

    def _imports(self, parts: list[str]) -> str:
        if hit := self.flawed_import(parts):
            return f"The flaw is in {hit[1]}, which {hit[0]} imports."
        if parts and self.was_searched:
            text = f"No import of {first_few(parts, 3)}, where the flaw is, was found"
            return text + (
                f", but {self.place} imports another part." if self.place else "."
            )
        if self.place:
            return f"{self.place} imports it."
        if self.reach.is_second_copy:
            return "The project's own code gets another version."
        if self.is_not_imported:
            return "No import of it was found."
        if self.was_searched and self.guess:
            return (
                f"Whether it is imported is unknown: no import of `{self.guess}` was "
                "found, but its modules may have other names."
            )
        return "Whether it is imported is unknown."

    def sentences(self, parts: list[str]) -> list[str]:
        """`parts` are the modules that the advisory names, if it names any."""
        way = ""
        if self.reach.is_direct is False:
            through = first_few(self.reach.through, 3)
            way = f"It comes through {through}." if through else _INDIRECT
        purpose = {
            True: "Only development needs it.",
            False: "",
            None: "Whether only development needs it is unknown.",
        }
        return [self._imports(parts), way, purpose[self.reach.development_only]]


def _graph(listing: Listing, scan: Scan) -> Graph:
    try:
        return listing.ecosystem.graph(listing, scan)
    except (ValueError, *MALFORMED):
        return Graph(listing.ecosystem.normalize)


def _below(folders: Iterable[PurePosixPath]) -> tuple[str, ...]:
    """For `startswith`."""
    return tuple(f"{folder}/" if folder.name else "" for folder in folders)


class _Project:
    """The code that one dependency file is for."""

    def __init__(self, listing: Listing, scan: Scan, index: Index) -> None:
        self._listing, self._index = listing, index
        self._graph = _graph(listing, scan)
        # A folder with no code, such as requirements/, is for the code above it.
        folders = [listing.project, *listing.project.parents]
        has_code = (
            x for x in folders if any(p.startswith(_below([x])) for p in index.read)
        )
        self._folder = _below([next(has_code, listing.project)])
        self._nested = [
            other
            for other in scan.listings.values()
            if other.ecosystem is listing.ecosystem
            and listing.project in other.project.parents
        ]
        self._modules = {
            x.package: self._modules_of(x) for x in listing.pinned.values()
        }
        self._imported = self._imported_by_package()

    def _modules_of(self, pin: Dependency) -> list[str]:
        syntax = pin.ecosystem.imports
        usual = syntax.modules(pin.name) if syntax else ()
        return [*usual, *self._graph.modules[pin.package]]

    def _imported_by_package(self) -> dict[str, list[str]]:
        """The longest name that a module starts with says whose it is."""
        owners, found = defaultdict(set), defaultdict(list)
        for package, modules in self._modules.items():
            for module in modules:
                owners[module.lower()].add(package)
        syntax = self._listing.ecosystem.imports
        for module in self._index.places:
            start = module[:300]
            while syntax and start and start not in owners:
                start = start.rpartition(syntax.separator)[0]
            for package in owners.get(start, ()):
                found[package].append(module)
        return found

    def usage(self, pin: Dependency) -> Usage:
        # A project further down that has the package too gets its own version.
        others = _below(x.project for x in self._nested if pin.package in x.packages)

        def is_ours(path: str) -> bool:
            return path.startswith(self._folder) and not path.startswith(others)

        def first_import(module: str) -> Place | None:
            places = self._index.places.get(module, ())
            return min((x for x in places if is_ours(x.path)), default=None)

        reach = self._graph.reach(pin.name, pin.version)
        if pin.development_only:
            reach = replace(reach, development_only=True)
        firsts = {x: first_import(x) for x in self._imported.get(pin.package, ())}
        if reach.development_only is None and any(
            x and not x.is_aside for x in firsts.values()
        ):
            reach = replace(reach, development_only=False)
        syntax, modules = pin.ecosystem.imports, self._modules[pin.package]
        return Usage(
            reach,
            {module: place for module, place in firsts.items() if place},
            first_import,
            was_searched=bool(syntax) and not any(map(is_ours, self._index.unread)),
            has_known_modules=bool(syntax and modules and not syntax.are_guessed),
            guess=modules[0] if modules else "",
        )


def add(scan: Scan, found: list["Verdict"], deadline: float) -> None:
    """Fills in `usages`. What is not reached by `deadline` stays unknown."""
    by_path: dict[str, list[tuple[Verdict, Dependency]]] = defaultdict(list)
    for verdict in found:
        for place in verdict.places:
            by_path[place.path].append((verdict, place))
    indexes: dict[Ecosystem, Index] = {}
    for path, rows in by_path.items():
        if time.monotonic() > deadline:
            return
        ecosystem = scan.listings[path].ecosystem
        if ecosystem not in indexes:
            syntax = ecosystem.imports
            indexes[ecosystem] = (
                imports.index(scan, syntax, deadline) if syntax else Index()
            )
        project = _Project(scan.listings[path], scan, indexes[ecosystem])
        for verdict, place in rows:
            verdict.usages[path] = project.usage(place)
