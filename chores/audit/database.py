"""Reads the files that `agent-vault osv load` makes: a header, then NAME, tab, record."""

import gzip
import json
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from chores.audit.records import Record
from sandbox.ecosystems import Ecosystem

MAX_AGE = timedelta(days=7)
LOAD_HINT = "run `agent-vault osv load`"


class Unusable(Exception):
    """Says why nothing of an ecosystem can be checked."""


@dataclass
class Database:
    # When its latest record was modified, if it says.
    newest: datetime | None
    # It was made of single records, and not of a copy of the whole ecosystem.
    is_partial: bool = False
    # Both by normalized name.
    records: dict[str, list[Record]] = field(default_factory=dict)
    malformed: set[str] = field(default_factory=set)

    def staleness(self, now: datetime) -> str:
        if self.newest is None:
            return "does not say how old it is"
        age = now - self.newest
        return (
            f"is stale: its newest record is {age.days} days old"
            if age > MAX_AGE
            else ""
        )


def _newest(header: dict[str, Any]) -> datetime | None:
    try:
        time = datetime.fromisoformat(header.get("newest", ""))
    except (TypeError, ValueError):
        return None
    # Year 1 and 1970 are how programs write "unknown".
    return time.replace(tzinfo=time.tzinfo or UTC) if time.year > 1970 else None


def load(directory: Path, ecosystem: Ecosystem, packages: set[str]) -> Database:
    """Keeps only the records of `packages`, which are normalized names."""
    path = directory / f"osv-{ecosystem.osv_name}.gz"
    if not path.exists():
        raise Unusable(f"no {ecosystem.osv_name} database is loaded")
    is_empty = True
    try:
        with gzip.open(path) as lines:
            header = json.loads(lines.readline())
            database = Database(_newest(header), header.get("partial") is True)
            for line in lines:
                is_empty = False
                name, record = line.split(b"\t", 1)
                package = ecosystem.normalize(name.decode(errors="replace"))
                if package in packages:
                    _add(database, record, ecosystem, package)
    except (OSError, EOFError, ValueError, AttributeError, zlib.error) as error:
        raise Unusable(
            f"the {ecosystem.osv_name} database is damaged ({error})"
        ) from error
    if is_empty:
        raise Unusable(f"the {ecosystem.osv_name} database is empty")
    return database


def _add(database: Database, line: bytes, ecosystem: Ecosystem, package: str) -> None:
    try:
        data = json.loads(line.decode(errors="replace"))
        if not data.get("withdrawn"):
            record = Record(data, ecosystem, package)
            database.records.setdefault(package, []).append(record)
    except (ValueError, KeyError, TypeError, AttributeError):
        database.malformed.add(package)
