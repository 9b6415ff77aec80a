"""Raises exact pins in requirements files. A lock file's hashes cannot be made offline."""

import posixpath
import re
from dataclasses import dataclass, field

from packaging.version import Version

from chores.audit.check import Affected
from chores.audit.dependencies import is_test_data
from chores.audit.inventory import Inventory
from chores.audit.readers.requirements import Line, RequirementsFile
from chores.audit.repository import Repository
from chores.audit.wording import some
from sandbox.decisions import Decisions

_OLD_PYTHON = re.compile(r'python(_full)?_version (<=?|==) "[23]')
_DECLINED = "the update was rejected before, or is in an open pull request"
_WAITING = (
    "the update was rejected along with others, and waits to be offered by itself"
)


@dataclass(eq=False)
class Update:
    affected: Affected
    # The path and the line of each pin that changes.
    pins: list[tuple[str, Line]]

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


def _against_target(affected: Affected, decisions: Decisions) -> str:
    place, verdict = affected.places[0], affected.verdict
    old, new = Version(place.version), Version(verdict.target)
    if decisions.rule_out(place.package, new, is_fix=True):
        return _DECLINED
    if any(advisory.is_malware for advisory in verdict.advisories):
        return "it is malware, which needs more than an update"
    if verdict.brought:
        return f"the fixed version has other advisories ({some(verdict.brought, 3)})"
    if new.is_prerelease and not old.is_prerelease:
        return "the lowest fixed version is a pre-release"
    return "the pin names a local build" if old.local else ""


def _against_pin(file: RequirementsFile, line: Line) -> str:
    if is_test_data(file.listing.path):
        return "the file is test data"
    if file.is_source:
        return "another file is compiled from it, so change it and compile again"
    if file.is_guessed:
        return "the file's name does not say that it holds requirements"
    if file.has_hashes:
        return "the file has hashes, which cannot be made offline"
    if file.is_generated:
        return "the file is generated, so update it with its generator"
    if len(line.specifier) != 1 or line.pin_at is None:
        return "the requirement is more than a plain pin"
    return "the pin is for an older Python" if _OLD_PYTHON.search(line.marker) else ""


def _against_neighbours(inventory: Inventory, update: Update) -> str:
    """Files that are used together must still agree after the patch."""
    changed = {id(line) for _, line in update.pins}
    target = update.affected.verdict.target
    for path, pin in update.pins:
        for lock in update.affected.places:
            beside = posixpath.dirname(lock.path) == posixpath.dirname(path)
            if beside and lock.path not in inventory.requirements:
                return f"{lock.path} has that version too, and must change first"
        for file in inventory.neighbours[path].values():
            if file.has_hashes:
                return f"it is installed with {file.listing.path}, which has hashes"
            for other in file.lines:
                if (
                    id(other) not in changed
                    and other.package == pin.package
                    and other.specifier.contains(pin.pin, prereleases=True)
                    and not other.specifier.contains(target, prereleases=True)
                ):
                    return f"{file.listing.path}:{other.number} rules out the fix"
    return ""


def plan(inventory: Inventory, found: list[Affected], decisions: Decisions) -> Plan:
    result = Plan()
    for affected in found:
        first = affected.places[0]
        pins = [
            (place.path, line)
            for place in affected.places
            if place.path in inventory.requirements
            for line in inventory.requirements[place.path].lines
            if line.pin == first.version and line.package == first.package
        ]
        if not pins or not affected.verdict.target:
            continue
        reasons = [_against_pin(inventory.requirements[path], x) for path, x in pins]
        update = Update(
            affected, [pin for pin, why in zip(pins, reasons, strict=True) if not why]
        )
        if update.pins:
            why = _against_target(affected, decisions) or _against_neighbours(
                inventory, update
            )
            if why:
                reasons.append(why)
            else:
                result.updates.append(update)
        for why in filter(None, reasons):
            result.leave(affected, why)
    _take_turns(result, decisions)
    return result


def _take_turns(result: Plan, decisions: Decisions) -> None:
    """A fix that was rejected along with others comes back alone, after any new ones."""
    again = [
        update
        for update in result.updates
        if decisions.declined(update.package, Version(update.affected.verdict.target))
    ]
    fresh = [update for update in result.updates if update not in again]
    result.updates = fresh or [x for x in again if x.key == again[0].key]
    for update in again:
        if update not in result.updates:
            result.leave(update.affected, _WAITING)


def apply(repository: Repository, updates: list[Update]) -> None:
    """Changes the versions' characters and no other byte."""
    edits: dict[str, list[tuple[Line, str]]] = {}
    for update in updates:
        for path, line in update.pins:
            edits.setdefault(path, []).append((line, update.affected.verdict.target))
    for path, pins in edits.items():
        saved = repository.saved(path)
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", saved.text)
        for line, target in pins:
            assert line.pin_at is not None
            old, end = lines[line.number - 1], line.pin_at + len(line.pin)
            lines[line.number - 1] = old[: line.pin_at] + target + old[end:]
        saved.text = "".join(lines)
        (repository.root / path).write_bytes(saved.encode())
