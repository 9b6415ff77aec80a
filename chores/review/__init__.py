"""The review chore's tools, which work on the diff in the task's context.

`changed_files` turns the diff into snippets of code. `pattern_scan`, `semgrep_scan`
and `credential_scan` search them, `baseline` drops the flaws that were there before,
and `coverage` records whatever could not be examined. `weakening` finds the guards
that the change removes.
"""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from chores.review import (
    changed_files,
    credential_scan,
    findings,
    pattern_scan,
    semgrep,
    semgrep_scan,
    taint,
    weakening,
)
from chores.review.coverage import LIMIT, UNREADABLE, Coverage, printable
from chores.review.findings import Finding
from chores.review.repository import Repository
from chores.review.snippet import Snippet
from sandbox import diff, plural, settings
from sandbox.change import LINK, SUBMODULE, FileChange

CONTEXT = Path("/input/context")
MAX_FINDINGS = 500
# 36 s by default. On half a core every busy moment counts as throttled, and 45 s
# of that is recorded as a block.
_SHARE_OF_STEP = 0.6


def _totals(changes: list[FileChange]) -> str:
    added = sum(len(change.new.changed) for change in changes)
    removed = sum(len(change.old.changed) for change in changes)
    return f"{plural(len(changes), 'file')} (+{added} -{removed})"


def _note(change: FileChange) -> str:
    if not change.new.exists:
        return "deleted"
    if change.is_binary:
        return "binary"
    special = {LINK: "symbolic link", SUBMODULE: "submodule"}
    return change.unread or special.get(change.new.mode, "")


def parse_diff() -> str:
    changes = diff.parse(CONTEXT.read_bytes())
    rows = [f"The diff changes {_totals(changes)}."]
    for change in changes:
        note = _note(change)
        if change.old.path != change.path:
            note = f"from {change.old.path}  {note}"
        counts = f"+{len(change.new.changed)} -{len(change.old.changed)}"
        rows.append(printable(f"{change.path}  {counts}  {note}".rstrip()))
    return "\n".join(rows)


def _check_flow_outside_hunk(
    hunk: Snippet, found: list[Finding], coverage: Coverage
) -> None:
    """A hunk's data may come from, or go to, lines that the diff does not show."""
    if taint.adds_source(hunk):
        what = "the change reads outside input, which may reach"
    elif any(
        finding.severity not in ("high", "critical")
        and finding.rule in semgrep.severe_when_tainted(hunk.new.code_language)
        for finding in findings.deduplicate(found)
    ):
        what = "a new finding is more severe if outside input reaches it from"
    else:
        return
    cause = f"{what} lines that the diff does not show; give the repository with --repo"
    coverage.gap(hunk.path, UNREADABLE, cause)


def _scan(
    changes: list[FileChange], repo: Repository, seconds: float, coverage: Coverage
) -> list[Finding]:
    start = time.monotonic()
    # The stages before semgrep are quick, and must not use up its time.
    halfway = start + seconds / 2
    files = changed_files.load(changes, repo, halfway, coverage)
    snippets = [snippet for file in files for snippet in file.snippets]
    by_pattern = {each: pattern_scan.scan(each, halfway, coverage) for each in snippets}
    found: list[Finding] = []
    for file in sorted(files, key=lambda each: sum(len(row[1]) for row in each.added)):
        found += credential_scan.scan(file, halfway, coverage)
    loaded = {file.path for file in files}
    readable = [change for change in changes if change.path in loaded]
    weakened = weakening.scan(readable, repo, halfway, coverage)
    scans = semgrep_scan.scan_all(snippets, start + seconds, coverage)
    partly_shown = {file.path for file in files if file.is_partly_shown}
    for snippet, matches in by_pattern.items():
        if scan := scans.get(snippet):
            matches = scan.new_matches() + [m for m in matches if not scan.overrules(m)]
        new = list(map(snippet.finding, matches))
        if (
            snippet.path in partly_shown
            and snippet.path not in coverage.paths_with_gaps
        ):
            _check_flow_outside_hunk(snippet, new, coverage)
        found += new
    return findings.deduplicate(found + weakening.unreported(weakened, found))


def _summary(
    changes: list[FileChange], found: list[Finding], coverage: Coverage
) -> str:
    counts = Counter(finding.severity for finding in found)
    listed = plural(len(found), "finding")
    if found:
        listed += f" ({', '.join(f'{count} {name}' for name, count in counts.items())})"
    if not coverage.paths_with_gaps:
        return f"Checked {_totals(changes)}: {listed}."
    warning = (
        f"The review is incomplete: {len(coverage.paths_with_gaps)} of "
        f"{_totals(changes)} could not be examined in full."
    )
    return f"{warning} What was examined has {listed}." if found else warning


def report(data: bytes, repo: Path, seconds: float = 30) -> dict[str, Any]:
    start = time.monotonic()
    changes = diff.parse(data)
    coverage = Coverage()
    for change in changes:
        coverage.examine(
            change.path, "Read the diff of {}, to tell code from prose and data."
        )
    seconds -= time.monotonic() - start
    found = findings.by_priority(_scan(changes, Repository(repo), seconds, coverage))
    for finding in found[MAX_FINDINGS:]:
        cause = f"findings past the first {MAX_FINDINGS} are not listed"
        coverage.gap(finding.path, LIMIT, cause)
    fields = ("line", "severity", "message", "rule")
    return {
        "summary": _summary(changes, found, coverage),
        "findings": [
            {"path": printable(finding.path)}
            | {name: getattr(finding, name) for name in fields}
            for finding in findings.by_severity(found[:MAX_FINDINGS])
        ],
        **coverage.report_fields(),
    }


def scan_diff() -> str:
    seconds = settings.step_seconds() * _SHARE_OF_STEP
    return json.dumps(
        report(CONTEXT.read_bytes(), Path.cwd(), seconds), ensure_ascii=False
    )
