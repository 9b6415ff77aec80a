"""Writes the audit's summary, which becomes the body of its pull request."""

import re
from collections import Counter

from chores.audit.check import Outcome
from chores.audit.matching import Verdict
from chores.audit.severity import LEVELS
from sandbox import plural
from sandbox.ecosystems.graph import only_development
from sandbox.ecosystems.scan import Scan
from sandbox.wording import first_few, one_line

MAX_ROWS = 50
_INCOMPLETE = "**The audit is incomplete**: see what was skipped."


def code(text: str) -> str:
    """A Markdown code span that is safe in a table."""
    return "`" + re.sub(r"[`|]", "?", one_line(text, 120)) + "`"


def headline(outcome: Outcome) -> str:
    scope = (
        f"{plural(outcome.checked, 'package version')} in "
        f"{plural(sum(map(len, outcome.files.values())), 'file')}"
    )
    found = {x.id: x for row in outcome.affected for x in row.advisories}
    if found:
        counts = Counter(advisory.rating or "unrated" for advisory in found.values())
        levels = ", ".join(
            f"{counts[x]} {x}" for x in (*LEVELS, "unrated") if counts[x]
        )
        text = (
            f"Checked {scope}, and found {plural(len(found), 'advisory')} ({levels}) "
            f"for {len(outcome.affected)} of them."
        )
    elif outcome.gaps:
        return (
            f"{_INCOMPLETE} It covers only "
            f"{scope}, which match none of the advisories that are loaded."
        )
    elif outcome.checked:
        text = f"Checked {scope}, and found no advisory for those."
    else:
        text = "The files that were read list no dependencies."
    return f"{text} {_INCOMPLETE}" if outcome.gaps else text


def _imported(verdict: Verdict) -> str:
    usages = verdict.usages.values()
    parts = [part for advisory in verdict.advisories for part in advisory.parts]
    places = [hit[0] for usage in usages if (hit := usage.flawed_import(parts))]
    if places := places or [usage.place for usage in usages if usage.place]:
        return code(str(min(places)))
    text = "not found" if all(x.is_not_imported for x in usages) else "unknown"
    if all(usage.reach.is_direct is False for usage in usages):
        through = (code(name) for usage in usages for name in usage.reach.through)
        names = first_few(through, 2)
        text += f"; comes through {names}" if names else "; indirect"
    return text


def _row(verdict: Verdict) -> str:
    first = verdict.first
    fix = "none known"
    if verdict.target:
        fix = code(first.ecosystem.format_version(verdict.target))
        if verdict.remaining:
            fix += f"; {len(verdict.remaining)} with no fix"
    package = f"{code(first.name)} {code(first.version)}"
    if verdict.is_test_data:
        package += " (test data)"
    answers = (usage.reach.development_only for usage in verdict.usages.values())
    purpose = {True: "yes", False: "no", None: "unknown"}[only_development(answers)]
    use = f"{purpose} | {_imported(verdict)}"
    files = first_few((code(place.path) for place in verdict.places), 2)
    level = verdict.advisories[0].rating or "unrated"
    return (
        f"| {package} | {len(verdict.advisories)} | {level} | {fix} | {use} | {files} |"
    )


def _table(found: list[Verdict]) -> str:
    rows = [
        "| Package | Advisories | Worst | Fixed in | Only for development | Imported | Where |",
        "|---|---|---|---|---|---|---|",
    ]
    rows += map(_row, found[:MAX_ROWS])
    if len(found) > MAX_ROWS:
        rows.append(f"| and {len(found) - MAX_ROWS} more | | | | | | |")
    return "\n".join(rows)


def _scope(outcome: Outcome, scan: Scan) -> str:
    dates = ", ".join(f"{name} {date}" for name, date in sorted(outcome.dates.items()))
    notes = [f"Newest OSV records: {dates}."] if dates else []
    if outcome.affected:
        notes.append(
            "Versions are matched, not whether the flawed code is called: a package "
            "that the code does not import can still run."
        )
    notes += sorted({listing.caveat for listing in scan.listings.values()} - {""})
    notes += sorted(
        {
            f"{code(place.name)}: {caveat}"
            for row in outcome.affected
            for place in row.places
            if (caveat := scan.listings[place.path].doubts.get(place.package))
        }
    )
    return " ".join(notes)


def details(outcome: Outcome, scan: Scan) -> list[str]:
    """The paragraphs that follow those on the patch."""
    parts = []
    flawed, unmaintained = [], []
    for row in outcome.affected:
        if all(advisory.is_notice for advisory in row.advisories):
            unmaintained.append(code(row.first.name))
        else:
            flawed.append(row)
    if flawed:
        parts.append(_table(flawed))
    if unmaintained:
        parts.append(f"No longer maintained: {first_few(unmaintained, MAX_ROWS)}.")
    return list(filter(None, [*parts, _scope(outcome, scan)]))


def examined(outcome: Outcome, scan: Scan) -> list[str]:
    if not outcome.checked:
        return [f"Read {first_few(scan.listings)}, and found no dependency to check."]
    return [
        f"Matched {plural(count, f'{ecosystem} package version')} in "
        f"{first_few(sorted(outcome.files[ecosystem]), 10)} against OSV's advisories "
        f"(newest record: {outcome.dates[ecosystem]})."
        for ecosystem, count in sorted(outcome.counts.items())
    ]
