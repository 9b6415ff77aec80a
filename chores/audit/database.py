"""Reads the files that `agent-vault osv load` makes: a header, then NAME, tab, record."""

import gzip
import json
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from chores.audit.records import Record
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.versions import parse_time

MAX_AGE = timedelta(days=7)
# How old the newest record may be in an ecosystem whose advisories are rare.
MAX_QUIET = timedelta(days=365)
LOAD_HINT = "run `agent-vault osv load`"


class Unusable(Exception):
    """Says why nothing of an ecosystem can be checked."""


@dataclass
class Database:
    # When its latest record was modified, if it says.
    newest: datetime | None
    # It was made of single records, and not of a copy of the whole ecosystem.
    is_partial: bool = False
    # Where advisories are rare, when it was loaded.
    loaded: datetime | None = None
    # Both by normalized name.
    records: dict[str, list[Record]] = field(default_factory=dict)
    malformed: set[str] = field(default_factory=set)

    def shortcoming(self, now: datetime) -> str:
        """Completes "The npm database ...", if it may lack advisories."""
        if self.is_partial:
            return f"has only single records. For the rest, {LOAD_HINT}"
        if self.newest is None:
            why = "does not say how old it is"
        elif (age := now - self.newest) > (MAX_QUIET if self.loaded else MAX_AGE):
            why = f"is stale: its newest record is {age.days} days old"
        elif self.loaded and (age := now - self.loaded) > MAX_AGE:
            why = f"is stale: it was loaded {age.days} days ago"
        else:
            return ""
        return f"{why}. For later advisories, {LOAD_HINT}"


def load(directory: Path, ecosystem: Ecosystem, packages: set[str]) -> Database:
    """Keeps only the records of `packages`, which are normalized names."""
    osv_name = ecosystem.osv_name
    path = directory / f"osv-{osv_name}.gz"
    if not path.exists():
        raise Unusable(f"no {osv_name} database is loaded")
    is_empty = True
    try:
        with gzip.open(path) as lines:
            header = json.loads(lines.readline())
            time = parse_time(header.get("newest"))
            # Year 1 and 1970 are how programs write "unknown".
            newest = time if time and time.year > 1970 else None
            database = Database(newest, header.get("partial") is True)
            if ecosystem.has_rare_advisories:
                database.loaded = parse_time(header.get("loaded"))
            for line in lines:
                is_empty = False
                name, record = line.split(b"\t", 1)
                package = ecosystem.normalize(name.decode(errors="replace"))
                if package in packages:
                    _add(database, record, ecosystem, package)
    except (OSError, EOFError, ValueError, AttributeError, zlib.error) as error:
        raise Unusable(f"the {osv_name} database is damaged ({error})") from error
    if is_empty:
        raise Unusable(f"the {osv_name} database is empty")
    return database


def _add(database: Database, line: bytes, ecosystem: Ecosystem, package: str) -> None:
    try:
        data = json.loads(line.decode(errors="replace"))
        if not data.get("withdrawn"):
            record = Record(data, ecosystem, package)
            database.records.setdefault(package, []).append(record)
    except (ValueError, KeyError, TypeError, AttributeError):
        database.malformed.add(package)
