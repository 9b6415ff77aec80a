"""Tells which advisories an update fixes, from the databases that the audit reads."""

from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from chores.audit import database
from chores.audit.dependencies import NPM, PYPI, normalise
from chores.audit.matching import merge_aliases
from chores.audit.records import Record

_IN_OSV = {"Python": PYPI, "npm": NPM}


class Advisories:
    """A database is read only if a question needs it."""

    def __init__(self, directory: Path, packages: Iterable[tuple[str, str]]) -> None:
        self._directory, self._packages = directory, set(packages)
        self._records: dict[str, dict[str, list[Record]]] = {}
        # Why a database that was needed gave no answer.
        self.problems: list[str] = []

    def _of(self, ecosystem: str, name: str) -> list[Record]:
        theirs = _IN_OSV[ecosystem]
        if ecosystem not in self._records:
            names = {
                normalise(theirs, x) for its, x in self._packages if its == ecosystem
            }
            try:
                records = database.load(self._directory, theirs, names).records
            except database.Unusable as error:
                records = {}
                self.problems.append(str(error))
            self._records[ecosystem] = records
        return self._records[ecosystem].get(normalise(theirs, name), [])

    def fixed(self, ecosystem: str, name: str, old: Version, new: Version) -> set[str]:
        """Their ids. A release that is malware fixes nothing."""
        records = self._of(ecosystem, name)
        if any(record.is_malware and record.affects(str(new)) for record in records):
            return set()
        return {
            group[0].id
            for group in merge_aliases(records)
            if any(record.affects(str(old)) for record in group)
            and not any(record.affects(str(new)) for record in group)
            and any(record.affects(str(new)) is False for record in group)
        }
