"""Raises the pins that can be raised offline, and notes why the others stay."""

import re
from dataclasses import dataclass, field

from packaging.version import Version

from chores.audit.matching import Verdict
from sandbox.decisions import Decisions
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan
from sandbox.wording import first_few

_DECLINED = "the update was rejected before, or is in an open pull request"
_WAITING = (
    "the update was rejected along with others, and waits to be offered by itself"
)


@dataclass
class Plan:
    updates: list[Verdict] = field(default_factory=list)
    # Pins that have a fix and stay as they are, as "name version", by the reason.
    left: dict[str, list[str]] = field(default_factory=dict)
    # Sentences on the fixes that an earlier decision keeps out.
    held_back: list[str] = field(default_factory=list)

    def leave(self, verdict: Verdict, why: str) -> None:
        first = verdict.first
        self.left.setdefault(why, []).append(f"{first.name} {first.version}")
        if why in (_DECLINED, _WAITING):
            self.held_back.append(f"{first.name} {verdict.target}: {why}")


def _objection(verdict: Verdict, decisions: Decisions) -> str:
    first, target = verdict.first, Version(verdict.target)
    if decisions.excludes(first.ecosystem, first.name, target, is_fix=True):
        return _DECLINED
    if any(advisory.is_malware for advisory in verdict.advisories):
        return "it is malware, which needs more than an update"
    if verdict.introduced:
        ids = first_few(verdict.introduced, 3)
        return f"the fixed version has other advisories ({ids})"
    return ""


def plan(scan: Scan, found: list[Verdict], decisions: Decisions) -> Plan:
    result, again = Plan(), []
    for verdict in (each for each in found if each.target):
        ecosystem, name = verdict.first.ecosystem, verdict.first.name
        edits = ecosystem.pin_edits(verdict.places, verdict.target, scan)
        verdict.positions = edits.positions
        if edits.positions:
            if why := _objection(verdict, decisions) or edits.objection:
                edits.refusals.append(why)
            elif decisions.declined(ecosystem, name, Version(verdict.target)):
                again.append(verdict)
            else:
                result.updates.append(verdict)
        for why in edits.refusals:
            result.leave(verdict, why)
    # A fix that was rejected along with others comes back alone, after any new ones.
    result.updates = result.updates or [x for x in again if x.key == again[0].key]
    for verdict in again:
        if verdict not in result.updates:
            result.leave(verdict, _WAITING)
    return result


def apply(repository: Repository, updates: list[Verdict]) -> None:
    """Changes the versions' characters and no other byte."""
    by_path: dict[str, list[tuple[int, int, Verdict]]] = {}
    for update in updates:
        for path, line, column in update.positions:
            by_path.setdefault(path, []).append((line, column, update))
    for path, pins in by_path.items():
        file = EditableFile(path, repository.read(path))
        line_starts = [0, *(x.end() for x in re.finditer(r"\r\n?|\n", file.content))]
        edits = []
        for line, column, verdict in pins:
            start = line_starts[line - 1] + column
            end = start + len(verdict.first.version)
            edits.append((start, end, verdict.target))
        (repository.root / path).write_bytes(file.edited(edits))
