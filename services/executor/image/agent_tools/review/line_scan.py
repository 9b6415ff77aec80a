"""Matches the lines that a change adds against the patterns."""

import time
from collections import Counter

from .. import plural
from ..change import FileChange
from .findings import Finding, Results, essence
from .patterns import ANY, RULES

# Longer lines are generated code or data, and would make the patterns slow.
MAX_LINE = 2000


def has_rules(path: str) -> bool:
    return any(path.lower().endswith(r.endings) for r in RULES if r.endings != ANY)


def _is_comment(line: str) -> bool:
    # To Python and JavaScript, a lone carriage return ends the comment.
    return line.lstrip().startswith(("# ", "//", "/*", "* ")) and "\r" not in line


def scan(change: FileChange, deadline: float, results: Results) -> list[Finding]:
    rules = [rule for rule in RULES if change.path.lower().endswith(rule.endings)]
    removed = Counter(essence(change.old.lines[line]) for line in change.old.changed)
    findings = []
    long_lines = 0
    for number, line in change.added:
        if time.monotonic() > deadline:
            results.skip(change.path, "time ran out before every line was matched")
            break
        if len(line) > MAX_LINE:
            long_lines += 1
            continue
        is_comment = _is_comment(line)
        matched = [
            rule
            for rule in rules
            if (rule.in_comments or not is_comment) and rule.pattern.search(line)
        ]
        if matched and removed[essence(line)] > 0:
            # It was only moved or formatted anew.
            removed[essence(line)] -= 1
            continue
        span = range(number, number + 1)
        findings += [
            Finding(change.path, number, rule.severity, rule.message, rule.name, span)
            for rule in matched
        ]
    if long_lines:
        results.skip(
            change.path, f"{plural(long_lines, 'line')} past {MAX_LINE} characters"
        )
    return findings
