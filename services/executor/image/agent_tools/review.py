"""The review chore's standard steps, on the diff in the task's context."""

import json
from collections.abc import Iterator
from pathlib import Path

from . import diff, plural
from .rules import ANY, RULES

CONTEXT = Path("/input/context")
# Longer lines are generated code or data, and would make the patterns slow.
MAX_LINE = 2000
MAX_FINDINGS = 500
MAX_SKIPPED = 500
_SEVERITIES = ("critical", "high", "medium", "low", "info")
_PROSE = (".md", ".rst", ".txt", ".adoc")


def _totals(changes: list[diff.FileChange]) -> str:
    added = sum(len(change.added) for change in changes)
    removed = sum(change.removed for change in changes)
    return f"{plural(len(changes), 'file')} (+{added} -{removed})"


def parse_diff() -> str:
    changes = diff.parse(CONTEXT.read_bytes())
    rows = [f"The diff changes {_totals(changes)}."]
    for change in changes:
        note = "deleted" if change.deleted else change.unread
        counts = f"+{len(change.added)} -{change.removed}"
        rows.append(f"{change.path}  {counts}  {note}".rstrip())
    return "\n".join(rows)


def _findings(change: diff.FileChange) -> Iterator[dict[str, str | int]]:
    rules = [rule for rule in RULES if change.path.lower().endswith(rule.endings)]
    for number, line in change.added:
        is_comment = line.lstrip().startswith(("# ", "//", "/*", "* "))
        for rule in rules:
            if len(line) > MAX_LINE or (is_comment and not rule.in_comments):
                continue
            if rule.pattern.search(line):
                yield {
                    "path": change.path,
                    "line": min(number, 2**31),
                    "severity": rule.severity,
                    "message": rule.message,
                    "rule": rule.name,
                }


def _gaps(change: diff.FileChange) -> Iterator[str]:
    name = change.path.lower()
    if change.unread:
        yield f"{change.path}: {change.unread}"
    if long_lines := sum(len(line) > MAX_LINE for _, line in change.added):
        yield f"{change.path}: {plural(long_lines, 'line')} past {MAX_LINE} characters"
    known = any(name.endswith(rule.endings) for rule in RULES if rule.endings != ANY)
    if change.added and not known and not name.endswith(_PROSE):
        yield f"{change.path}: no rules for its language; checked only for secrets"


def report(data: bytes) -> dict[str, object]:
    changes = diff.parse(data)
    findings = [finding for change in changes for finding in _findings(change)]
    findings.sort(key=lambda finding: _SEVERITIES.index(str(finding["severity"])))
    skipped = [gap for change in changes for gap in _gaps(change)]
    if len(skipped) > MAX_SKIPPED:
        skipped[MAX_SKIPPED:] = [f"and {len(skipped) - MAX_SKIPPED} more"]
    if len(findings) > MAX_FINDINGS:
        skipped.append(f"{len(findings) - MAX_FINDINGS} more findings are not listed")
    return {
        "summary": f"Matched the added lines of {_totals(changes)} against risky "
        f"patterns: {plural(len(findings), 'finding')}.",
        "findings": findings[:MAX_FINDINGS],
        "skipped": skipped,
    }


def scan_diff() -> str:
    return json.dumps(report(CONTEXT.read_bytes()), ensure_ascii=False)
