"""The review chore's standard steps, on the diff in the task's context."""

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

from .. import diff, plural
from ..change import FileChange
from . import line_scan, semgrep, syntax_scan
from .findings import Finding, Results

CONTEXT = Path("/input/context")
MAX_FINDINGS = 500
MAX_SKIPPED = 500
# 17 s by default. On half a core every busy moment counts as throttled, and 45 s
# of that is signed as a block.
_SHARE_OF_STEP = 0.28
# In these, semgrep sees all the code, and tells it from strings and constants.
# In C it does not see into macros, nor in shell into what is quoted.
_SEMGREP_DECIDES = ("python", "js", "ts", "go")


def _totals(changes: list[FileChange]) -> str:
    added = sum(len(change.new.changed) for change in changes)
    removed = sum(len(change.old.changed) for change in changes)
    return f"{plural(len(changes), 'file')} (+{added} -{removed})"


def parse_diff() -> str:
    changes = diff.parse(CONTEXT.read_bytes())
    rows = [f"The diff changes {_totals(changes)}."]
    for change in changes:
        note = change.unread if change.new.exists else "deleted"
        if change.old.path != change.path:
            note = f"from {change.old.path}  {note}"
        counts = f"+{len(change.new.changed)} -{len(change.old.changed)}"
        rows.append(f"{change.path}  {counts}  {note}".rstrip())
    return "\n".join(rows)


def _becomes_code(change: FileChange) -> bool:
    return line_scan.has_rules(change.path) and not line_scan.has_rules(change.old.path)


def _overruled(finding: Finding, scan: syntax_scan.FileScan | None) -> bool:
    return (
        scan is not None
        and scan.language in _SEMGREP_DECIDES
        and finding.rule in semgrep.flaws_known(scan.language)
        and scan.understood(finding.line)
        and "\r" not in scan.change.new.lines[finding.line]
    )


def _summary(changes: list[FileChange], scanned: int, findings: list[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    found = plural(len(findings), "finding")
    if findings:
        found += f" ({', '.join(f'{count} {name}' for name, count in counts.items())})"
    return (
        f"Checked {_totals(changes)} for risky patterns, and {scanned} of them "
        f"with semgrep: {found}."
    )


def report(data: bytes, repo: Path, seconds: float = 30) -> dict[str, Any]:
    start = time.monotonic()
    changes = diff.parse(data)
    results = Results()
    for change in changes:
        if change.new.exists and change.unread:
            results.skip(change.path, change.unread)
        elif change.new.exists and _becomes_code(change):
            results.skip(
                change.path, "renamed to be code; its unchanged lines are not reviewed"
            )
    edited = [c for c in changes if c.new.exists and (c.new.changed or c.old.changed)]
    by_pattern = [line_scan.scan(c, start + seconds / 2, results) for c in edited]
    readable = [change for change in edited if not change.unread]
    scans = syntax_scan.scan_all(readable, repo.resolve(), start + seconds, results)

    scan_of = {id(scan.change): scan for scan in scans}
    for change, found in zip(edited, by_pattern, strict=True):
        scan = scan_of.get(id(change))
        results.findings += [each for each in found if not _overruled(each, scan)]
        if scan or change.unread or not change.new.changed:
            continue
        if not line_scan.has_rules(change.path):
            results.skip(
                change.path, "no rules for this kind of file; checked only for secrets"
            )
        elif not semgrep.language_of(change.path, ""):
            results.skip(
                change.path,
                "no semgrep rules for this kind of file; checked only for patterns",
            )

    findings, skipped = results.ranked(), results.skipped()
    if len(skipped) > MAX_SKIPPED:
        skipped[MAX_SKIPPED:] = [f"and {len(skipped) - MAX_SKIPPED} more such lists"]
    if len(findings) > MAX_FINDINGS:
        skipped.append(f"{len(findings) - MAX_FINDINGS} more findings are not listed")
    scanned = sum(any(not each.failure for each in scan.targets) for scan in scans)
    fields = ("path", "line", "severity", "message", "rule")
    return {
        "summary": _summary(changes, scanned, findings),
        "findings": [
            {name: getattr(finding, name) for name in fields}
            for finding in findings[:MAX_FINDINGS]
        ],
        "skipped": skipped,
    }


def scan_diff() -> str:
    seconds = float(os.environ.get("AGENT_VAULT_STEP_SECONDS", 60)) * _SHARE_OF_STEP
    return json.dumps(
        report(CONTEXT.read_bytes(), Path.cwd(), seconds), ensure_ascii=False
    )
