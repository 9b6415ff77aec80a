"""Tells which advisories an update fixes, from the databases that the audit reads."""

from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from chores.audit import database
from chores.audit.matching import merge_aliases
from chores.audit.records import Record
from sandbox.ecosystems import Ecosystem


class Advisories:
    """A database is read only if a question needs it."""

    def __init__(
        self, directory: Path, packages: Iterable[tuple[Ecosystem, str]]
    ) -> None:
        self._directory, self._packages = directory, set(packages)
        self._records: dict[Ecosystem, dict[str, list[Record]]] = {}
        # Why a database that was needed gave no answer.
        self.problems: list[str] = []

    def _of(self, ecosystem: Ecosystem, name: str) -> list[Record]:
        if ecosystem not in self._records:
            names = {
                ecosystem.normalize(x) for its, x in self._packages if its == ecosystem
            }
            try:
                records = database.load(self._directory, ecosystem, names).records
            except database.Unusable as error:
                records = {}
                self.problems.append(str(error))
            self._records[ecosystem] = records
        return self._records[ecosystem].get(ecosystem.normalize(name), [])

    def fixed(
        self, ecosystem: Ecosystem, name: str, old: Version, new: Version
    ) -> set[str]:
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
