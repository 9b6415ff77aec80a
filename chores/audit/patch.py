"""Raises the pins that can be raised offline, and notes why the others stay."""

import re
from dataclasses import dataclass, field

from packaging.version import Version

from chores.audit.check import Affected
from sandbox.decisions import Decisions
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan
from sandbox.wording import first_few

_DECLINED = "the update was rejected before, or is in an open pull request"
_WAITING = (
    "the update was rejected along with others, and waits to be offered by itself"
)


@dataclass(eq=False)
class Update:
    affected: Affected
    # The path, line and column of each pin that changes.
    positions: list[tuple[str, int, int]]

    @property
    def package(self) -> str:
        return self.affected.places[0].package

    @property
    def key(self) -> str:
        return f"{self.package}@{self.affected.verdict.target}".lower()


@dataclass
class Plan:
    updates: list[Update] = field(default_factory=list)
    # Pins that have a fix and stay as they are, as "name version", by the reason.
    left: dict[str, list[str]] = field(default_factory=dict)
    # Sentences on the fixes that an earlier decision keeps out.
    held_back: list[str] = field(default_factory=list)

    def leave(self, affected: Affected, why: str) -> None:
        first = affected.places[0]
        self.left.setdefault(why, []).append(f"{first.name} {first.version}")
        if why in (_DECLINED, _WAITING):
            self.held_back.append(f"{first.name} {affected.verdict.target}: {why}")


def _objection(affected: Affected, decisions: Decisions) -> str:
    first, verdict = affected.places[0], affected.verdict
    target = Version(verdict.target)
    if decisions.excludes(first.ecosystem, first.name, target, is_fix=True):
        return _DECLINED
    if any(advisory.is_malware for advisory in verdict.advisories):
        return "it is malware, which needs more than an update"
    if verdict.introduced:
        ids = first_few(verdict.introduced, 3)
        return f"the fixed version has other advisories ({ids})"
    return ""


def plan(scan: Scan, found: list[Affected], decisions: Decisions) -> Plan:
    result = Plan()
    for affected in (each for each in found if each.verdict.target):
        ecosystem = affected.places[0].ecosystem
        edits = ecosystem.pin_edits(affected.places, affected.verdict.target, scan)
        if edits.positions:
            if why := _objection(affected, decisions) or edits.objection:
                edits.refusals.append(why)
            else:
                result.updates.append(Update(affected, edits.positions))
        for why in edits.refusals:
            result.leave(affected, why)
    _defer_rejected(result, decisions)
    return result


def _defer_rejected(result: Plan, decisions: Decisions) -> None:
    """A fix that was rejected along with others comes back alone, after any new ones."""

    def was_declined(update: Update) -> bool:
        first, target = update.affected.places[0], update.affected.verdict.target
        return decisions.declined(first.ecosystem, first.name, Version(target))

    again = list(filter(was_declined, result.updates))
    fresh = [update for update in result.updates if update not in again]
    result.updates = fresh or [x for x in again if x.key == again[0].key]
    for update in again:
        if update not in result.updates:
            result.leave(update.affected, _WAITING)


def apply(repository: Repository, updates: list[Update]) -> None:
    """Changes the versions' characters and no other byte."""
    by_path: dict[str, list[tuple[int, int, Affected]]] = {}
    for update in updates:
        for path, line, column in update.positions:
            by_path.setdefault(path, []).append((line, column, update.affected))
    for path, pins in by_path.items():
        file = EditableFile(path, repository.read(path))
        line_starts = [0, *(x.end() for x in re.finditer(r"\r\n?|\n", file.content))]
        edits = []
        for line, column, affected in pins:
            start = line_starts[line - 1] + column
            end = start + len(affected.places[0].version)
            edits.append((start, end, affected.verdict.target))
        (repository.root / path).write_bytes(file.edited(edits))
