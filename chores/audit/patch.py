"""Raises the pins that can be raised offline, and notes why the others stay."""

import re

from packaging.version import Version

from chores.audit.fixing.recheck import Flawed
from chores.audit.fixing.wording import Patch
from chores.audit.matching import Verdict
from sandbox.decisions import Decisions
from sandbox.ecosystems.dependencies import is_test_data
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan
from sandbox.wording import first_few

DECLINED = "the update was rejected before, or is in an open pull request"
WAITING = "the update was rejected along with others, and waits to be offered by itself"
MALWARE = "it is malware, which needs more than an update"


def _objection(verdict: Verdict, decisions: Decisions) -> str:
    first, target = verdict.first, Version(verdict.target)
    if decisions.excludes(first.ecosystem, first.name, target, is_fix=True):
        return DECLINED
    if verdict.introduced:
        ids = first_few(verdict.introduced, 3)
        return f"the fixed version has other advisories ({ids})"
    return ""


def _why_files_stay(verdict: Verdict, scan: Scan) -> list[str]:
    listings = (scan.listings[place.path] for place in verdict.places)
    return [
        "the file is test data" if is_test_data(x.path) else why
        for x in listings
        if (why := x.why_it_stays.get(verdict.first.package, x.why_not_patched))
    ]


def _edited(repository: Repository, updates: list[Verdict]) -> dict[str, bytes]:
    """Changes the versions' characters and no other byte."""
    by_path: dict[str, list[tuple[int, int, Verdict]]] = {}
    for update in updates:
        for path, line, column in update.positions:
            by_path.setdefault(path, []).append((line, column, update))
    files = {}
    for path, pins in by_path.items():
        file = EditableFile(path, repository.read(path))
        line_starts = [0, *(x.end() for x in re.finditer(r"\r\n?|\n", file.content))]
        edits = []
        for line, column, verdict in pins:
            start = line_starts[line - 1] + column
            end = start + len(verdict.first.version)
            edits.append((start, end, verdict.target))
        files[path] = file.edited(edits)
    return files


def raise_pins(scan: Scan, found: dict[Verdict, Flawed], decisions: Decisions) -> Patch:
    """Adds to each `Flawed` why it stays, if it does."""
    updates, again = [], []
    for verdict, row in found.items():
        if any(advisory.is_malware for advisory in verdict.advisories):
            row.reasons.append(MALWARE)
        elif verdict.target:
            ecosystem, name = verdict.first.ecosystem, verdict.first.name
            edits = ecosystem.pin_edits(verdict.places, verdict.target, scan)
            verdict.positions = edits.positions
            row.reasons += edits.refusals + _why_files_stay(verdict, scan)
            if not edits.positions:
                continue
            if why := _objection(verdict, decisions) or edits.objection:
                row.reasons.append(why)
            elif decisions.declined(ecosystem, name, Version(verdict.target)):
                again.append(verdict)
            else:
                updates.append(verdict)
    # A fix that was rejected along with others comes back alone, after any new ones.
    updates = updates or [each for each in again if each.key == again[0].key]
    for verdict in (each for each in again if each not in updates):
        found[verdict].reasons.append(WAITING)
    patch = Patch(_edited(scan.repository, updates), {each.key for each in updates})
    for verdict in updates:
        first = verdict.first
        is_major = Version(verdict.target).major != Version(first.version).major
        patch.remarks[first.package, first.version] = "A major step." * is_major
    patch.held_back = [
        f"{row.name} {verdict.target}: {why}"
        for verdict, row in found.items()
        for why in row.reasons
        if why in (DECLINED, WAITING)
    ]
    return patch
