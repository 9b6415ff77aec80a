"""Turns one requirements file, or one list of a pyproject.toml, into a resolution."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace

from packaging.version import Version

from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.updates import IndexView, Move, Moves


@dataclass
class RequirementSet:
    """Requirements that are installed together."""

    label: str
    python: str
    wanted: list[Declared]
    limits: list[Declared] = field(default_factory=list)
    file: RequirementsFile | None = None
    # Pins that move only when the package that needs them does.
    indirect: set[str] = field(default_factory=set)
    base: uv.Resolution | None = None

    @staticmethod
    def of(
        file: RequirementsFile, every: Mapping[str, RequirementsFile], python: str
    ) -> "RequirementSet":
        source = RequirementSet(file.path, file.python or python, [], file=file)
        waiting = [(file.path, file.is_constraints)]
        for path, constrains in waiting:
            if path not in every:
                continue
            for entry in every[path].entries:
                (source.limits if constrains else source.wanted).append(entry.declared)
                if every[path].is_indirect(entry):
                    source.indirect.add(entry.declared.name)
            found = ((each, constrains or only) for each, only in every[path].includes)
            waiting += [each for each in found if each not in waiting]
        return source

    def applicable(self, every: list[Declared], python: str = "") -> list[Declared]:
        return [
            each for each in every if ranges.applies(each.marker, python or self.python)
        ]

    @property
    def pins(self) -> dict[str, Version]:
        every = self.applicable(self.limits + self.wanted)
        return {each.name: each.pin for each in every if each.pin}

    def find_indirect(self, mirror: Mirror) -> None:
        """In the output of `pip freeze`, only metadata tells that a pin cannot move alone."""
        assert self.base
        if not self.file or self.file.has_via:
            return
        for name, version in self.base.versions.items():
            for needed in SimpleIndex.of(mirror).requirements(name, version):
                each = Declared.of(needed)
                if each.pin and ranges.applies(each.marker, self.python):
                    self.indirect.add(each.name)

    def lines(
        self,
        moves: Moves,
        pin_moves: Moves,
        python: str = "",
        loose: Set[str] = frozenset(),
    ) -> tuple[list[str], list[str]]:
        """Requirements and constraints for a resolver."""

        def each_line(every: list[Declared], range_moves: Moves) -> Iterator[str]:
            for each in self.applicable(every, python):
                if each.pin and each.name in loose:
                    yield each.bare
                else:
                    yield each.line(pin_moves if each.pin else range_moves)

        limits = list(each_line(self.limits, frozenset()))
        limits += [
            f"{move.name}=={move.new}"
            for move in moves
            for each in self.applicable(self.wanted, python)
            if each.name == move.name and ranges.admits(each.range, move.old)
        ]
        return list(each_line(self.wanted, moves)), limits

    def resolve(
        self, moves: Moves, pin_moves: Moves, view: IndexView, mirror: Mirror
    ) -> tuple[uv.Resolution, Moves]:
        """Also returns the moves that its indirect pins have to make."""
        if self.base and self.lines(moves, pin_moves) == self.lines(Moves(), Moves()):
            return self.base, Moves()
        moved = {
            move.name for move in pin_moves if self.pins.get(move.name) == move.old
        }
        loose = self.indirect - moved if self.base else set()
        wanted, limits = self.lines(moves, pin_moves, loose=loose)
        preferred = self.base.versions if self.base else {}
        view = replace(
            view, pins_new_packages=bool(self.file and self.file.is_exhaustive)
        )
        found = uv.resolve(wanted, view, mirror, limits, preferred, self.python)
        return found, frozenset(
            Move(name, pin, found.versions[name])
            for name, pin in self.pins.items()
            if name in loose and found.versions.get(name, pin) != pin
        )

    def new_packages(
        self, found: uv.Resolution
    ) -> dict[str, tuple[Version, list[str]]]:
        """What a file that lists every package now lacks."""
        if not self.base or not self.file or not self.file.is_exhaustive:
            return {}
        known = {each.name for each in self.wanted} | set(self.base.versions)
        return {
            name: (version, found.via[name])
            for name, version in found.versions.items()
            if name not in known
        }

    def needs_changed(
        self, found: uv.Resolution
    ) -> dict[str, tuple[set[str], set[str]]]:
        """For each package: those that no longer need it, and those that now do."""
        before = self.base.via if self.base else {}
        pairs = (
            (name, set(before[name]), set(found.via.get(name, ()))) for name in before
        )
        return {name: (old - new, new - old) for name, old, new in pairs}
