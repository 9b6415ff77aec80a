"""Finds the advisories of one version of a package, and the version to move to."""

from itertools import chain, compress

from chores.audit import severity
from chores.audit.records import Record
from chores.audit.usage import Usage
from sandbox.ecosystems.dependencies import Dependency, is_test_data
from sandbox.ecosystems.graph import Reach
from sandbox.ecosystems.versions import Ordering


def merge_aliases(records: list[Record]) -> list[list[Record]]:
    groups: list[tuple[set[str], list[Record]]] = []
    for record in records:
        ids, members = {record.id, *record.aliases}, [record]
        for group in [group for group in groups if not ids.isdisjoint(group[0])]:
            groups.remove(group)
            ids |= group[0]
            members += group[1]
        groups.append((ids, members))
    # GitHub's records have the reviewed titles, so one of them speaks for the group.
    return [
        sorted(members, key=lambda record: (record.id[:5] != "GHSA-", record.id))
        for _, members in groups
    ]


def _fixes(records: list[Record], version: str, key: Ordering) -> list[str]:
    """The versions above `version` that these records call fixed, lowest first."""
    if key(version) is None:
        return []
    named = {text for record in records for text in record.ends("fixed")}
    rows = sorted((key(text), text) for text in named)
    return [text for found, text in rows if found > key(version)]


def _best_fixes(hits: list[Record], candidates: list[str]) -> list[str]:
    """The candidates that the fewest of `hits` affect, if that is not all of them."""
    left = [sum(bool(hit.affects(text)) for hit in hits) for text in candidates]
    fewest = min([*left, len(hits) - 1])
    return list(compress(candidates, (count == fewest for count in left)))


def _applying(groups: list[list[Record]], version: str) -> list[str]:
    return sorted(x[0].id for x in groups if any(row.affects(version) for row in x))


class Advisory:
    """One flaw: a `group` of records that are aliases, of which `hits` affect `version`."""

    def __init__(
        self, group: list[Record], hits: list[Record], version: str, key: Ordering
    ) -> None:
        self.id, self.hits = hits[0].id, hits
        ids = {name for record in group for name in (record.id, *record.aliases)}
        ids |= {x for record in group for x in record.upstream if x[:4] == "CVE-"}
        self.other_ids = sorted(ids - {self.id})
        self.summary = next((row.summary for row in hits + group if row.summary), "")
        self.is_malware = any(hit.is_malware for hit in hits)
        self.parts = sorted({part for hit in hits for part in hit.parts})
        self.is_notice = all(record.is_notice for record in group)
        if any(record.is_malware for record in group):
            self.rating = "critical"
        elif self.is_notice:
            self.rating = "info"
        else:
            vectors = [vector for record in group for vector in record.vectors]
            self.rating = severity.rate([record.label for record in group], vectors)
        # A finding must have a level, even if the advisory is unrated.
        self.level = self.rating or "medium"
        self.rank = severity.LEVELS.index(self.level)
        # The lowest fixed version above the one in use, or "".
        self.fixed = fixed = next(
            iter(_best_fixes(hits, _fixes(group, version, key))), ""
        )
        # The ids of its records that name no such version.
        self.unfixed_records = [x.id for x in hits if not fixed or x.affects(fixed)]
        last = [(key(text), text) for hit in hits for text in hit.ends("last_affected")]
        last = [x for x in last if key(version) is not None and x[0] >= key(version)]
        self.last_affected = max(last)[1] if last else ""


class Verdict:
    """One version of a package, the files that have it, and its advisories."""

    def __init__(self, places: list[Dependency], groups: list[list[Record]]) -> None:
        """`groups` are all of the package's records, from merge_aliases()."""
        self.places, self.first = places, places[0]
        self.is_test_data = all(is_test_data(place.path) for place in places)
        # By path. `usage.add` finds out more.
        self.usages = {
            place.path: Usage(Reach(development_only=place.development_only or None))
            for place in places
        }
        version, key = self.first.version, self.first.ecosystem.version_key
        self.advisories: list[Advisory] = []
        # The ids of advisories that may or may not apply.
        self.undecided: list[str] = []
        others = []
        for group in groups:
            answers = [record.affects(version) for record in group]
            if hits := list(compress(group, answers)):
                self.advisories.append(Advisory(group, hits, version, key))
                continue
            others.append(group)
            if None in answers:
                self.undecided.append(group[answers.index(None)].id)
        self.undecided.sort()
        self.advisories.sort(key=lambda advisory: (advisory.rank, advisory.id))

        found = [advisory.hits for advisory in self.advisories]
        # The lowest version that has every known fix and the fewest other advisories, or "".
        self.target = ""
        if any(advisory.fixed for advisory in self.advisories):
            fixes = _fixes(list(chain(*groups)), version, key)
            candidates = _best_fixes(list(chain(*found)), fixes)
            self.target = min(candidates, key=lambda text: len(_applying(groups, text)))
        # The advisories that still apply to the target, and those that only it has.
        self.remaining = _applying(found, self.target) if self.target else []
        self.introduced = _applying(others, self.target) if self.target else []
        # The path, line and column of each pin that the patch may raise.
        self.positions: list[tuple[str, int, int]] = []

    @property
    def development_only(self) -> bool:
        return all(usage.reach.development_only for usage in self.usages.values())

    @property
    def key(self) -> str:
        return f"{self.first.package}@{self.target}".lower()
