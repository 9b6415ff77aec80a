"""The review chore's standard steps, on the diff in the task's context."""

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

from chores.review import (
    credential_scan,
    findings,
    inputs,
    kinds,
    line_scan,
    semgrep,
    subjects,
    syntax_scan,
)
from chores.review.coverage import LIMIT, UNREADABLE, Coverage, shown
from chores.review.findings import Finding, Match
from chores.review.parts import Part
from sandbox import diff, plural
from sandbox.change import LINK, SUBMODULE, FileChange

CONTEXT = Path("/input/context")
MAX_FINDINGS = 500
# 36 s by default. On half a core every busy moment counts as throttled, and 45 s
# of that is signed as a block.
_SHARE_OF_STEP = 0.6


def _totals(changes: list[FileChange]) -> str:
    added = sum(len(change.new.changed) for change in changes)
    removed = sum(len(change.old.changed) for change in changes)
    return f"{plural(len(changes), 'file')} (+{added} -{removed})"


def _remark(change: FileChange) -> str:
    if not change.new.exists:
        return "deleted"
    if change.is_binary:
        return "Git calls it binary"
    not_files = {LINK: "it is a symbolic link", SUBMODULE: "it is a submodule"}
    return change.unread or not_files.get(change.new.mode, "")


def parse_diff() -> str:
    changes = diff.parse(CONTEXT.read_bytes())
    rows = [f"The diff changes {_totals(changes)}."]
    for change in changes:
        note = _remark(change)
        if change.old.path != change.path:
            note = f"from {change.old.path}  {note}"
        counts = f"+{len(change.new.changed)} -{len(change.old.changed)}"
        rows.append(shown(f"{change.path}  {counts}  {note}".rstrip()))
    return "\n".join(rows)


def _by_pattern(part: Part, deadline: float, coverage: Coverage) -> list[Match]:
    if part.is_guess:
        return []
    try:
        matches = line_scan.scan(part, deadline)
    except TimeoutError:
        coverage.gap(part.path, LIMIT, "time ran out before every line was matched")
        return []
    coverage.examine(part.path, "Matched the code of {} against risky patterns.")
    return matches


def _note_unseen_flow(part: Part, found: list[Finding], coverage: Coverage) -> None:
    """For a hunk, whose data may come from or go to lines that the diff does not show."""
    language = "ts" if part.new.kind == kinds.HTML else part.new.kind
    if inputs.is_newly_read(part):
        what = "the change reads outside input, which may reach"
    elif any(
        finding.severity not in ("high", "critical")
        and finding.rule in semgrep.flaws_raised_by_input(language)
        for finding in found
    ):
        what = "a new finding is graver if outside input reaches it from"
    else:
        return
    cause = f"{what} lines that the diff does not show; give the repository with --repo"
    coverage.gap(part.path, UNREADABLE, cause)


def _find(
    changes: list[FileChange], repo: Path, seconds: float, coverage: Coverage
) -> list[Finding]:
    start = time.monotonic()
    # What comes before semgrep is quick, and may not use up its time.
    halfway = start + seconds / 2
    files = subjects.read(changes, repo, halfway, coverage)
    parts = [part for subject in files for part in subject.parts]
    by_pattern = {part: _by_pattern(part, halfway, coverage) for part in parts}
    found: list[Finding] = []
    for subject in sorted(
        files, key=lambda each: sum(len(row[1]) for row in each.added)
    ):
        found += credential_scan.scan(subject, halfway, coverage)
    scans = syntax_scan.scan_all(parts, start + seconds, coverage)
    partly_seen = {subject.path for subject in files if subject.is_partly_seen}
    for part, matches in by_pattern.items():
        if scan := scans.get(part):
            matches = scan.brought() + [
                each for each in matches if not scan.overrules(each)
            ]
        brought = list(map(part.finding, matches))
        if part.path in partly_seen and part.path not in coverage.lacking:
            _note_unseen_flow(part, findings.distinct(brought), coverage)
        found += brought
    return findings.distinct(found)


def _summary(
    changes: list[FileChange], found: list[Finding], coverage: Coverage
) -> str:
    counts = Counter(finding.severity for finding in findings.in_order(found))
    listed = plural(len(found), "finding")
    if found:
        listed += f" ({', '.join(f'{count} {name}' for name, count in counts.items())})"
    if not coverage.lacking:
        return f"Checked {_totals(changes)}: {listed}."
    lack = (
        f"The review is incomplete: {len(coverage.lacking)} of {_totals(changes)} "
        "could not be examined in full."
    )
    return f"{lack} What was examined has {listed}." if found else lack


def report(data: bytes, repo: Path, seconds: float = 30) -> dict[str, Any]:
    start = time.monotonic()
    changes = diff.parse(data)
    coverage = Coverage()
    for change in changes:
        coverage.examine(
            change.path, "Read the diff of {}, to tell code from prose and data."
        )
    seconds -= time.monotonic() - start
    found = findings.by_priority(_find(changes, repo.resolve(), seconds, coverage))
    for finding in found[MAX_FINDINGS:]:
        cause = f"it has findings past the first {MAX_FINDINGS}, which are not listed"
        coverage.gap(finding.path, LIMIT, cause)
    fields = ("line", "severity", "message", "rule")
    return {
        "summary": _summary(changes, found, coverage),
        "findings": [
            {"path": shown(finding.path)}
            | {name: getattr(finding, name) for name in fields}
            for finding in findings.in_order(found[:MAX_FINDINGS])
        ],
        "examined": coverage.examined(),
        "incomplete": coverage.incomplete(),
        "skipped": coverage.skipped(),
    }


def scan_diff() -> str:
    seconds = float(os.environ.get("AGENT_VAULT_STEP_SECONDS", 60)) * _SHARE_OF_STEP
    return json.dumps(
        report(CONTEXT.read_bytes(), Path.cwd(), seconds), ensure_ascii=False
    )
