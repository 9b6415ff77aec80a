"""Tells which advisories any release of a package has."""

from collections.abc import Iterable
from pathlib import Path

from chores.audit import database
from chores.audit.matching import merge_aliases
from chores.audit.records import Record
from sandbox.ecosystems import Ecosystem


class Flaws:
    """For one ecosystem. An advisory and its aliases go by one id."""

    def __init__(self, directory: Path, ecosystem: Ecosystem) -> None:
        self._directory, self._ecosystem = directory, ecosystem
        self._groups: dict[str, list[list[Record]]] = {}

    def load(self, names: Iterable[str]) -> None:
        """Reads the database once for all of these."""
        packages = set(map(self._ecosystem.normalize, names)) - set(self._groups)
        if packages:
            records = database.load(self._directory, self._ecosystem, packages).records
            for package in packages:
                self._groups[package] = [
                    group
                    for group in merge_aliases(records.get(package, []))
                    # No release cures the loss of a package's maintainers.
                    if not all(record.is_notice for record in group)
                ]

    def _of(self, name: str) -> list[list[Record]]:
        self.load([name])
        return self._groups[self._ecosystem.normalize(name)]

    def of(self, name: str, version: object) -> set[str]:
        return {
            group[0].id
            for group in self._of(name)
            if any(record.affects(str(version)) for record in group)
        }

    def cleared(self, name: str, old: object, new: object) -> set[str]:
        """Not those of which it cannot be told whether `new` has them."""
        ruled_out = {
            group[0].id
            for group in self._of(name)
            if any(record.affects(str(new)) is False for record in group)
        }
        return ruled_out & self.of(name, old) - self.of(name, new)
