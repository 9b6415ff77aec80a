"""The audit_dependencies tool."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from chores.audit import summary, usage
from chores.audit.check import Outcome, check
from chores.audit.fixing.handover import conclude
from chores.audit.fixing.plan import FixPlan
from chores.audit.manifest_pins import add_manifests
from chores.audit.matching import Advisory, Verdict
from chores.audit.severity import LEVELS
from sandbox import ToolError, ecosystems, settings
from sandbox.decisions import Decisions
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import Dependency, is_test_data
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan
from sandbox.incomplete import Gap, Reason, report_fields
from sandbox.wording import first_few, one_line

MAX_FINDINGS = 1000
MAX_SKIPPED = 100
# The share of the step's time in which files are read.
READING_SHARE = 0.4
# The share after which the search for imports stops.
MATCHING_SHARE = 0.8
# A summary this long may have been cut, at the end of a character.
CUT_BYTES = 197


def _sentence(summary: str) -> str:
    """A record with no summary has the first 200 bytes of its details instead."""
    text = one_line(summary)
    if not text or text.endswith((".", "…")):
        return text
    if len(summary.encode(errors="replace")) < CUT_BYTES:
        return text + "."
    return text.rpartition(" ")[0].rstrip(",.;:") + "…"


def _remedy(advisory: Advisory, ecosystem: Ecosystem) -> str:
    if advisory.is_malware:
        return "This is malware: remove it, and replace any secret that it could reach."
    if advisory.fixed:
        text = f"Fixed in {ecosystem.format_version(advisory.fixed)}"
        if advisory.unfixed_records:
            text += (
                f", though not according to {first_few(advisory.unfixed_records, 3)}"
            )
        return text + "."
    if advisory.last_affected:
        last = ecosystem.format_version(advisory.last_affected)
        return f"No fixed version is named; the last affected one is {last}."
    return "" if advisory.is_notice else "No fixed version is known."


def _finding(
    verdict: Verdict, place: Dependency, advisory: Advisory, scan: Scan
) -> dict[str, Any]:
    aliases = f" ({first_few(advisory.other_ids, 5)})" if advisory.other_ids else ""
    sentences = [
        f"{place.name} {place.version}: {advisory.id}{aliases}.",
        _remedy(advisory, place.ecosystem),
        _sentence(advisory.summary),
        scan.listings[place.path].doubts.get(place.package, ""),
        *verdict.usages[place.path].sentences(advisory.parts),
        "" if advisory.rating else "The advisory gives no severity.",
    ]
    return {
        "path": place.path.encode(errors="replace").decode(),
        "line": place.line,
        "severity": advisory.level,
        "message": one_line(" ".join(sentences), 1000),
        "rule": one_line(advisory.id, 100),
    }


def _findings(found: list[Verdict], scan: Scan) -> tuple[list[dict[str, Any]], int]:
    """Those that fit, and how many do not. Repeats in further files go first."""
    rows = [
        (is_test_data(place.path), index > 0, advisory.rank, verdict, place, advisory)
        for verdict in found
        for advisory in verdict.advisories
        for index, place in enumerate(verdict.places)
    ]
    rows.sort(key=lambda row: row[:3])
    findings = [_finding(*row[3:], scan) for row in rows[:MAX_FINDINGS]]
    findings.sort(key=lambda x: (LEVELS.index(x["severity"]), x["path"], x["line"]))
    return findings, len(rows) - len(findings)


def _urgency(row: Verdict) -> tuple[bool, int, bool, str, str]:
    worst, first = row.advisories[0].rank, row.first
    return (
        row.is_test_data,
        worst,
        row.development_only,
        first.package,
        first.version,
    )


def _require_something_checked(outcome: Outcome, scan: Scan) -> None:
    if outcome.checked or (scan.listings and not outcome.gaps):
        return
    causes = [one_line(gap.detail, 350) for gap in outcome.gaps[:4]]
    if len(outcome.gaps) > len(causes):
        causes.append(f"and {len(outcome.gaps) - len(causes)} more")
    if not any(listing.pinned for listing in scan.listings.values()):
        names = (name for each in ecosystems.every() for name in each.lock_files)
        causes.append(
            "No exact versions were found. Pin versions in a manifest, or commit a "
            f"readable lock file: {', '.join(names)}"
        )
    raise ToolError("Nothing could be checked. " + ". ".join(causes) + ".")


def run(
    root: Path,
    databases: Path,
    decisions: Decisions,
    now: datetime,
    seconds: float,
    plan: FixPlan | None = None,
) -> dict[str, Any]:
    """Audits the commit that is checked out in `root`, and edits the files there."""
    with closing(Repository(root)) as repository:
        start = time.monotonic()
        scan = Scan(repository, start + seconds * READING_SHARE)
        unlocked = add_manifests(scan)
        outcome = check(
            scan, databases, now, seconds * (MATCHING_SHARE - READING_SHARE)
        )
        outcome.gaps += unlocked
        _require_something_checked(outcome, scan)
        usage.add(scan, outcome.affected, start + seconds * MATCHING_SHARE)
        outcome.affected.sort(key=_urgency)
        paragraphs, about_patch = conclude(
            plan or FixPlan(), scan, outcome, decisions, databases
        )

    findings, unlisted = _findings(outcome.affected, scan)
    if unlisted:
        outcome.gaps.insert(
            0, Gap(Reason.LIMIT, f"{unlisted} more findings are not listed")
        )
    fields = report_fields(
        (Gap(gap.reason, one_line(gap.detail, 1500)) for gap in outcome.gaps),
        (one_line(each, 1500) for each in scan.skipped),
        MAX_SKIPPED + bool(unlisted),
    )
    return (
        fields
        | about_patch
        | {
            "summary": "\n\n".join([summary.headline(outcome), *paragraphs]),
            "findings": findings,
            "examined": summary.examined(outcome, scan),
        }
    )


def audit_dependencies() -> str:
    decisions, now = Decisions(settings.read()), datetime.now(UTC)
    databases, seconds = settings.FILE.parent, settings.step_seconds()
    report = run(Path.cwd(), databases, decisions, now, seconds, FixPlan.load())
    return json.dumps(report, ensure_ascii=False)
