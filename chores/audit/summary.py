"""Writes the audit's summary, which becomes the body of its pull request."""

from collections import Counter

from packaging.version import Version

from chores.audit.check import Affected, Outcome
from chores.audit.patch import Plan, Update
from chores.audit.severity import LEVELS, UNRATED, Rating
from chores.audit.wording import advisories, code
from sandbox import plural
from sandbox.ecosystems.dependencies import is_test_data
from sandbox.ecosystems.scan import Scan
from sandbox.wording import first_few

MAX_ROWS = 50
MAX_REASONS = 20


def _level(rating: Rating) -> str:
    return "unrated" if rating == UNRATED else rating.level


def _headline(outcome: Outcome) -> str:
    scope = (
        f"{plural(outcome.checked, 'package version')} in "
        f"{plural(sum(map(len, outcome.files.values())), 'file')}"
    )
    found = {x.id: x for row in outcome.affected for x in row.verdict.advisories}
    if found:
        counts = Counter(_level(advisory.rating) for advisory in found.values())
        levels = ", ".join(
            f"{counts[x]} {x}" for x in (*LEVELS, "unrated") if counts[x]
        )
        text = (
            f"Checked {scope}, and found {advisories(len(found))} ({levels}) "
            f"for {len(outcome.affected)} of them."
        )
    elif outcome.gaps:
        return (
            "**The audit is incomplete**: see what was skipped. It covers only "
            f"{scope}, which match none of the advisories that are loaded."
        )
    elif outcome.checked:
        text = f"Checked {scope}, and found no advisory for those."
    else:
        text = "The files that were read list no dependencies."
    if outcome.gaps:
        text += " **The audit is incomplete**: see what was skipped."
    return text


def _row(affected: Affected) -> str:
    first, verdict = affected.places[0], affected.verdict
    fix = "none known"
    if verdict.target:
        fix = code(first.ecosystem.format_version(verdict.target))
        if verdict.remaining:
            fix += f"; {len(verdict.remaining)} with no fix"
    package = f"{code(first.name)} {code(first.version)}"
    if affected.is_test_data:
        package += " (test data)"
    elif all(place.development_only for place in affected.places):
        package += " (development)"
    files = first_few((code(place.path) for place in affected.places), 2)
    level = _level(verdict.advisories[0].rating)
    return f"| {package} | {len(verdict.advisories)} | {level} | {fix} | {files} |"


def _table(found: list[Affected]) -> str:
    rows = [
        "| Package | Advisories | Worst | Fixed in | Where |",
        "|---|---|---|---|---|",
    ]
    rows += map(_row, found[:MAX_ROWS])
    if len(found) > MAX_ROWS:
        rows.append(f"| and {len(found) - MAX_ROWS} more | | | | |")
    return "\n".join(rows)


def _update(update: Update) -> str:
    first, verdict = update.affected.places[0], update.affected.verdict
    text = f"- {code(first.name)} {first.version} → {verdict.target}"
    text += f" in {first_few((code(path) for path, *_ in update.positions), 3)}"
    if Version(verdict.target).major != Version(first.version).major:
        text += " (a new major version)"
    if verdict.remaining:
        text += f"; this does not fix {first_few(verdict.remaining, 3)}"
    return text


def _unpatched_files(outcome: Outcome, scan: Scan) -> list[str]:
    paths_by_reason: dict[str, list[str]] = {}
    for row in outcome.affected:
        for path in (place.path for place in row.places if row.verdict.target):
            if (why := scan.listings[path].why_not_patched) and not is_test_data(path):
                paths_by_reason.setdefault(why, []).append(path)
    return [
        f"- {first_few(map(code, paths), 5)}: {why}."
        for why, paths in list(paths_by_reason.items())[:MAX_REASONS]
    ]


def _patch(plan: Plan, outcome: Outcome, scan: Scan) -> list[str]:
    parts = []
    if plan.updates:
        parts.append(
            "The patch raises these pins. **It is untested**: nothing was installed or "
            "run, so the new versions may need a newer runtime or other updates."
        )
        parts.append("\n".join(map(_update, plan.updates[: 4 * MAX_ROWS])))
    left = [
        f"- {first_few(map(code, pins), 10)}: {first_few([why])}."
        for why, pins in list(plan.left.items())[:MAX_REASONS]
    ]
    left += _unpatched_files(outcome, scan)
    return [*parts, "Not patched:", "\n".join(left)] if left else parts


def _scope(outcome: Outcome, scan: Scan) -> str:
    dates = ", ".join(f"{name} {date}" for name, date in sorted(outcome.dates.items()))
    notes = [f"Newest OSV records: {dates}."] if dates else []
    if outcome.affected:
        notes.append("Versions are matched, not whether the flawed code is called.")
    notes += sorted({listing.caveat for listing in scan.listings.values()} - {""})
    return " ".join(notes)


def write(outcome: Outcome, plan: Plan, scan: Scan) -> str:
    parts = [_headline(outcome)]
    flawed, unmaintained = [], []
    for row in outcome.affected:
        if all(advisory.is_notice for advisory in row.verdict.advisories):
            unmaintained.append(code(row.places[0].name))
        else:
            flawed.append(row)
    if flawed:
        parts.append(_table(flawed))
    if unmaintained:
        parts.append(f"No longer maintained: {first_few(unmaintained, MAX_ROWS)}.")
    parts += _patch(plan, outcome, scan)
    return "\n\n".join(filter(None, [*parts, _scope(outcome, scan)]))


def examined(outcome: Outcome, scan: Scan) -> list[str]:
    if not outcome.checked:
        return [f"Read {first_few(scan.listings)}, and found no dependency to check."]
    return [
        f"Matched {plural(count, f'{ecosystem} package version')} in "
        f"{first_few(sorted(outcome.files[ecosystem]), 10)} against OSV's advisories "
        f"(newest record: {outcome.dates[ecosystem]})."
        for ecosystem, count in sorted(outcome.counts.items())
    ]


def title(updates: list[Update]) -> str:
    fixed = {
        advisory.id
        for update in updates
        for advisory in update.affected.verdict.advisories
        if advisory.id not in update.affected.verdict.remaining
    }
    names = sorted({update.affected.places[0].package for update in updates})
    if len(updates) == 1:
        what = f"{names[0]} to {updates[0].affected.verdict.target}"
    else:
        what = " and ".join(names) if len(names) < 3 else f"{len(names)} requirements"
    return (
        f"Update {what} to fix {advisories(len(fixed))}" if fixed else f"Update {what}"
    )
