"""Audits a patch's files again, so that what it clears is seen and not assumed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chores.audit.fixing.snapshot import audit_files
from chores.audit.matching import Verdict
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.versions import Ordering

# No file is begun after this long.
_READING_SECONDS = 20


@dataclass(eq=False)
class Flawed:
    """A version that has advisories. It is plain data, which a later step can load."""

    ecosystem: str
    name: str
    package: str
    version: str
    # Each advisory's id, with all its ids. Notices that it is unmaintained are not here.
    advisories: dict[str, set[str]]
    # The ids of those that name no fixed version.
    unfixed: set[str]
    # Each file that has it, with all versions of the package there.
    files: dict[str, set[str]]
    # Why the patch leaves it, or some of its advisories.
    reasons: list[str] = field(default_factory=list)
    # `recheck` sets these: the advisories that each file still has, and the new versions.
    left: dict[str, set[str]] = field(default_factory=dict)
    successors: set[str] = field(default_factory=set)

    @staticmethod
    def of(row: Verdict, scan: Scan) -> "Flawed":
        first, flaws = row.first, [x for x in row.advisories if not x.is_notice]
        return Flawed(
            first.ecosystem.osv_name,
            first.name,
            first.package,
            first.version,
            {flaw.id: {flaw.id, *flaw.other_ids} for flaw in flaws},
            {flaw.id for flaw in flaws if not flaw.fixed},
            {x.path: _versions(scan, x.path, first.package) for x in row.places},
        )

    @property
    def remaining(self) -> set[str]:
        """In any file."""
        return set().union(*self.left.values())

    @property
    def files_fixed(self) -> list[str]:
        return [x for x, left in self.left.items() if left != self.advisories.keys()]

    @property
    def cleared(self) -> set[str]:
        """From any file."""
        return {x for left in self.left.values() for x in self.advisories.keys() - left}


def _versions(scan: Scan, path: str, package: str) -> set[str]:
    return {version for name, version in scan.listings[path].pinned if name == package}


def _series(version: str) -> list[str]:
    """Up to its first number that is not 0."""
    return re.findall(r"^v?(?:0\.)*\d+", version)


def _successors(old: str, now: set[str], new: set[str], key: Ordering) -> set[str]:
    """The lowest above it, preferring its own series, and then one that the patch brings."""
    if old in now:
        return set()
    above = [x for x in now if None not in (key(x), key(old)) and key(x) > key(old)]
    above.sort(key=lambda x: (_series(x) != _series(old), x not in new, key(x)))
    # With none above, it was removed or has moved down.
    return set(above[:1]) or {x for x in new if _series(x) == _series(old)}


def _ids(rows: list[Flawed]) -> set[str]:
    return {x for row in rows for ids in row.advisories.values() for x in ids}


def recheck(
    before: list[Flawed], files: Mapping[str, bytes], databases: Path
) -> list[Flawed]:
    """Notes in `before` what is left. Returns the versions that bring new advisories."""
    for row in before:
        row.left = {path: set(row.advisories) for path in row.files}
    if not files:
        return []
    scan, outcome = audit_files(files, databases, _READING_SECONDS)
    after = [Flawed.of(row, scan) for row in outcome.affected]

    def like(row: Flawed, every: list[Flawed]) -> list[Flawed]:
        package = row.ecosystem, row.package
        return [each for each in every if (each.ecosystem, each.package) == package]

    for row in before:
        # What could not be read or matched again is not cleared.
        for path in row.files.keys() & outcome.files.get(row.ecosystem, set()):
            now = _versions(scan, path, row.package)
            new, key = now - row.files[path], scan.listings[path].ecosystem.version_key
            successors = _successors(row.version, now, new, key)
            versions = {row.version, *new, *successors}
            heirs = [x for x in like(row, after) if x.version in versions]
            still = _ids([heir for heir in heirs if path in heir.files])
            row.left[path] = {x for x, ids in row.advisories.items() if ids & still}
            row.successors |= successors
    for row in after:
        known = _ids(like(row, before))
        row.advisories = {x: y for x, y in row.advisories.items() if not y & known}
    return [row for row in after if row.advisories]
