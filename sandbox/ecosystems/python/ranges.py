"""Version ranges as a manifest spells them, in PEP 440's way or Poetry's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from sandbox.ecosystems.editable import Edit
from sandbox.ecosystems.python.uv import PYTHON
from sandbox.ecosystems.updates import Moves
from sandbox.ecosystems.versions import parse_version

_CLAUSE = re.compile(
    r"(===|[=~!<>]=|[<>^~=]|)(\s*v?)(\d[\w.!+-]*?)(\.\*|)(?=[\s,)|]|$)"
)
_OPERATOR = r"(?:===|[=~!<>]=|[<>])\s*[\w.*!+-]+"
# Group 1 is the name, and group 2 the range.
REQUIREMENT = re.compile(
    rf"([A-Za-z0-9][\w.-]*+)\s*(?:\[[\w\s,.-]*\])?[\s(]*({_OPERATOR}(?:\s*,\s*{_OPERATOR})*)"
)
# A late patch release stands for each minor version of Python.
_PYTHONS = [f"3.{minor}.99" for minor in range(5, 20)]


def _specifiers(operator: str, number: str, star: str) -> SpecifierSet:
    if operator not in ("^", "~"):
        return SpecifierSet(
            f"{'==' if operator in ('', '=') else operator}{number}{star}"
        )
    release = Version(number).release
    place = min(1, len(release) - 1)
    if operator == "^":
        place = next((i for i, part in enumerate(release) if part), len(release) - 1)
    above = ".".join(map(str, (*release[:place], release[place] + 1)))
    return SpecifierSet(f">={number},<{above}")


def _holds(clause: re.Match[str], version: Version) -> bool:
    try:
        allowed = _specifiers(clause[1], clause[3], clause[4])
    except (InvalidSpecifier, InvalidVersion):
        return True
    return allowed.contains(version, prereleases=True)


def admits(text: str, version: Version) -> bool:
    return any(
        all(_holds(clause, version) for clause in _CLAUSE.finditer(choice))
        for choice in re.split(r"\|+", text)
    )


def is_capped(text: str, version: Version) -> bool:
    clauses = _CLAUSE.finditer(text)
    return any("<" in clause[1] and not _holds(clause, version) for clause in clauses)


def moved(text: str, new: Version) -> str | None:
    """Changes only the clauses that exclude `new`. None if the range cannot admit it."""

    def move(clause: re.Match[str]) -> str:
        operator, space, number, star = clause.groups()
        if _holds(clause, new) or operator in ("!=", ">", ">="):
            return clause[0]
        old = Version(number).release
        release = [*new.release, 0, 0, 0][: len(old)]
        if operator == "<":
            place = max((i for i, part in enumerate(old) if part), default=0)
            release[place:] = [release[place] + 1] + [0] * (len(old) - place - 1)
        elif not star and operator not in ("^", "~", "~="):
            return f"{operator}{space}{new}"
        return f"{operator}{space}{'.'.join(map(str, release))}{star}"

    result = text if "|" in text else _CLAUSE.sub(move, text)
    return result if admits(result, new) else None


def widened(text: str, new: Version) -> str | None:
    """As `moved`, but a range such as ^1.2 goes on admitting all that it did."""
    result, clause = moved(text, new), _CLAUSE.fullmatch(text)
    if (
        not result
        or result == text
        or not clause
        or not (after := _CLAUSE.fullmatch(result))
    ):
        return result
    operator, number = clause[1], after[3]
    if operator not in ("^", "~", "~=") and not clause[4]:
        return result
    if operator == "~=":
        number = number.rpartition(".")[0]
    if operator in ("^", "~"):
        cap = next(
            x.version for x in _specifiers(operator, number, "") if x.operator == "<"
        )
    else:
        *start, last = Version(number).release
        cap = ".".join(map(str, (*start, last + 1)))
    return f">={clause[3]},<{cap}"


def after_moves(name: str, text: str, moves: Moves, widens: bool = False) -> str:
    """The range once those moves are made."""
    for move in sorted(moves):
        if move.name == name and admits(text, move.old):
            return (widened if widens else moved)(text, move.new) or text
    return text


def version_edits(found: Iterable[re.Match[str]], moves: Moves) -> Iterator[Edit]:
    """For matches of REQUIREMENT. Only versions change, since a space may hide a `\\`."""
    for match in found:
        new = after_moves(canonicalize_name(match[1]), match[2], moves)
        old = _CLAUSE.finditer(match.string, *match.span(2))
        for before, after in zip(old, _CLAUSE.finditer(new), strict=True):
            if before[3] != after[3]:
                yield *before.span(3), after[3]


def applies(marker: Marker | None, python: str = PYTHON, extra: str = "") -> bool:
    env = {
        "python_full_version": python,
        "python_version": ".".join(python.split(".")[:2]),
        "extra": extra,
    }
    try:
        return not marker or marker.evaluate(env)
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
        return False


def pythons(text: str) -> list[str]:
    """One version for each minor version of Python that the range admits."""
    pinned = {
        clause[3] for clause in _CLAUSE.finditer(text) if clause[3].count(".") == 2
    }
    admitted = [each for each in _PYTHONS if admits(text, Version(each))]
    return admitted or sorted(each for each in pinned if admits(text, Version(each)))


@dataclass(frozen=True)
class Declared:
    """A dependency as a manifest states it."""

    name: str
    range: str
    marker: Marker | None = field(default=None, compare=False)
    extras: tuple[str, ...] = ()

    @staticmethod
    def of(requirement: Requirement) -> "Declared":
        return Declared(
            canonicalize_name(requirement.name),
            str(requirement.specifier),
            requirement.marker,
            tuple(sorted(requirement.extras)),
        )

    @property
    def pin(self) -> Version | None:
        clause = _CLAUSE.fullmatch(self.range)
        if not clause or clause[1] not in ("", "=", "==", "===") or clause[4]:
            return None
        return parse_version(clause[3])

    @property
    def bare(self) -> str:
        return self.name + f"[{','.join(self.extras)}]" * bool(self.extras)

    def line(self, moves: Moves) -> str:
        """For a resolver. The caller has evaluated the marker."""
        text = after_moves(self.name, self.range, moves)
        clauses = _CLAUSE.finditer(text.rpartition("|")[2])
        return self.bare + ",".join(str(_specifiers(c[1], c[3], c[4])) for c in clauses)
