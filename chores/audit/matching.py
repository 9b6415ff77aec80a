"""Finds the advisories of one version of a package, and the version to move to."""

from dataclasses import dataclass, field

from chores.audit import severity
from chores.audit.records import Record
from sandbox.ecosystems.versions import Ordering


@dataclass
class Advisory:
    """One flaw: the records that are aliases of each other."""

    id: str
    other_ids: list[str]
    summary: str
    rating: severity.Rating
    is_malware: bool
    is_notice: bool
    # The lowest fixed version above the one in use, or "".
    fixed: str
    # The ids of its records that name no such version.
    unfixed_records: list[str]
    last_affected: str


@dataclass
class Verdict:
    advisories: list[Advisory] = field(default_factory=list)
    # The ids of advisories that may or may not apply.
    undecided: list[str] = field(default_factory=list)
    # The lowest version that has every known fix and the fewest other advisories, or "".
    target: str = ""
    # The advisories that still apply to the target, and those that only it has.
    remaining: list[str] = field(default_factory=list)
    introduced: list[str] = field(default_factory=list)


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
    return [
        text for text, count in zip(candidates, left, strict=True) if count == fewest
    ]


def _rate(group: list[Record]) -> severity.Rating:
    if any(record.is_malware for record in group):
        return severity.Rating("critical")
    if all(record.is_notice for record in group):
        return severity.Rating("info")
    return severity.rate(
        [record.label for record in group],
        [vector for record in group for vector in record.vectors],
    )


def _advisory(
    group: list[Record], hits: list[Record], version: str, key: Ordering
) -> Advisory:
    fixed = next(iter(_best_fixes(hits, _fixes(group, version, key))), "")
    ids = {name for record in group for name in (record.id, *record.aliases)}
    ids |= {name for record in group for name in record.upstream if name[:4] == "CVE-"}
    last = [(key(text), text) for hit in hits for text in hit.ends("last_affected")]
    last = [row for row in last if key(version) is not None and row[0] >= key(version)]
    return Advisory(
        id=hits[0].id,
        other_ids=sorted(ids - {hits[0].id}),
        summary=next((row.summary for row in hits + group if row.summary), ""),
        rating=_rate(group),
        is_malware=any(hit.is_malware for hit in hits),
        is_notice=all(record.is_notice for record in group),
        fixed=fixed,
        unfixed_records=[hit.id for hit in hits if not fixed or hit.affects(fixed)],
        last_affected=max(last)[1] if last else "",
    )


def match(groups: list[list[Record]], version: str, key: Ordering) -> Verdict:
    """`groups` are all of the package's records, from merge_aliases()."""
    verdict = Verdict()
    found: list[list[Record]] = []
    others: list[list[Record]] = []
    for group in groups:
        answers = [record.affects(version) for record in group]
        hits = [record for record, hit in zip(group, answers, strict=True) if hit]
        if hits:
            verdict.advisories.append(_advisory(group, hits, version, key))
            found.append(hits)
            continue
        others.append(group)
        if None in answers:
            verdict.undecided.append(group[answers.index(None)].id)
    verdict.undecided.sort()
    verdict.advisories.sort(
        key=lambda row: (severity.LEVELS.index(row.rating.level), row.id)
    )
    if not any(advisory.fixed for advisory in verdict.advisories):
        return verdict

    def applying(among: list[list[Record]], text: str) -> list[str]:
        return sorted(
            group[0].id for group in among if any(row.affects(text) for row in group)
        )

    everything = [record for group in groups for record in group]
    candidates = _best_fixes(
        [hit for hits in found for hit in hits], _fixes(everything, version, key)
    )
    verdict.target = min(candidates, key=lambda text: len(applying(groups, text)))
    verdict.remaining = applying(found, verdict.target)
    verdict.introduced = applying(others, verdict.target)
    return verdict
