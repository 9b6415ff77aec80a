"""One OSV record, and whether it covers a version of one package."""

import re
from functools import cached_property
from typing import Any

from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.versions import Key, Ordering, semver

# The order of events at one version: a range ends, the next begins, and that one ends.
_TIES = {"fixed": 0, "introduced": 1, "last_affected": 2}
_UNMAINTAINED = re.compile(
    r"unmaintained|(no longer|not) (actively )?maintained", re.IGNORECASE
)


def _in_range(
    events: list[tuple[str, str]], version: str, key: Ordering
) -> bool | None:
    """None if a version cannot be ordered, or the range has no start."""
    wanted = key(version)
    ends = [
        (kind, key(text))
        for kind, text in events
        if (kind, text) not in (("introduced", "0"), ("limit", "*"))
    ]
    if (
        wanted is None
        or any(end is None for _, end in ends)
        or not any(kind == "introduced" for kind, _ in events)
    ):
        return None
    limits = [end for kind, end in ends if kind == "limit"]
    if limits and ("limit", "*") not in events and all(wanted >= x for x in limits):
        return False
    affected = ("introduced", "0") in events
    for end, _, kind in sorted(
        (end, _TIES[kind], kind) for kind, end in ends if kind in _TIES
    ):
        if wanted > end or (wanted == end and kind != "last_affected"):
            affected = kind == "introduced"
    return affected


class Record:
    """Raises KeyError, TypeError or AttributeError if `data` is not OSV's format."""

    def __init__(
        self, data: dict[str, Any], ecosystem: Ecosystem, package: str
    ) -> None:
        self.id = str(data["id"])
        self.aliases = [str(name) for name in data.get("aliases") or ()]
        self.upstream = [str(name) for name in data.get("upstream") or ()]
        self.summary = str(data.get("summary") or data.get("details") or "")
        self.label = str((data.get("database_specific") or {}).get("severity") or "")
        self.entries = [
            entry
            for entry in data["affected"]
            if entry["package"]["ecosystem"] == ecosystem.osv_name
            and ecosystem.normalize(entry["package"]["name"]) == package
        ]
        self.vectors = [
            str(row["score"])
            for holder in (data, *self.entries)
            for row in holder.get("severity") or ()
        ]
        extras = [entry.get("database_specific") or {} for entry in self.entries]
        self._kinds = {str(x["informational"]) for x in extras if "informational" in x}
        # The modules of the package that have the flaw. Go's records name them.
        self.parts = [
            str(part["path"])
            for entry in self.entries
            for part in (entry.get("ecosystem_specific") or {}).get("imports") or ()
        ]
        self.is_malware = self.id.startswith("MAL-")
        self._key = ecosystem.version_key
        self._listed = {
            str(text) for entry in self.entries for text in entry.get("versions") or ()
        }
        self._ranges: list[tuple[str, list[tuple[str, str]]]] = []
        # Some entry says too little to show that any version is unaffected.
        self._incomplete = False
        for entry in self.entries:
            ranges = entry.get("ranges") or ()
            ordered = [row for row in ranges if row["type"] in ("SEMVER", "ECOSYSTEM")]
            self._incomplete |= not ordered and bool(
                ranges or not entry.get("versions")
            )
            for row in ordered:
                events = [
                    (kind, str(text))
                    for event in row["events"]
                    for kind, text in event.items()
                ]
                self._ranges.append((row["type"], events))

    @property
    def is_notice(self) -> bool:
        """RustSec also files a record when a crate loses its maintainers."""
        if self._kinds:
            return self._kinds == {"unmaintained"}
        # Without that field, the title must say so, and nothing may point to a flaw.
        return (
            self.id.startswith("RUSTSEC-")
            and not (self.vectors or self.aliases or self.ends("fixed"))
            and bool(_UNMAINTAINED.search(self.summary))
        )

    @cached_property
    def _listed_keys(self) -> set[Key]:
        return {self._key(text) for text in self._listed} - {None}

    @property
    def bounds(self) -> set[str]:
        """Every version that its ranges name."""
        return {text for _, events in self._ranges for _, text in events}

    def ends(self, kind: str) -> list[str]:
        """The versions of its events of that kind, where they can be ordered."""
        return [
            text
            for _, events in self._ranges
            for found, text in events
            if found == kind and self._key(text) is not None
        ]

    def affects(self, version: str) -> bool | None:
        """None if that cannot be told."""
        answers: list[bool | None] = [None] if self._incomplete else []
        for kind, events in self._ranges:
            answer = _in_range(events, version, semver) if kind == "SEMVER" else None
            if answer is None:
                answer = _in_range(events, version, self._key)
            if answer:
                return True
            answers.append(answer)
        if version in self._listed or self._key(version) in self._listed_keys:
            return True
        return None if None in answers else False
