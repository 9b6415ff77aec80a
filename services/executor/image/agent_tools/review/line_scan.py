"""Matches the lines that a change adds against the patterns."""

import time
from collections import Counter

from .. import plural
from ..change import FileChange
from .findings import Finding, Results, essence, uncommented
from .patterns import ANY, RULES, Rule

# Longer lines are generated code or data, and would make the patterns slow.
MAX_LINE = 2000


def has_rules(path: str) -> bool:
    return any(path.lower().endswith(r.endings) for r in RULES if r.endings != ANY)


def _is_comment(line: str) -> bool:
    # To Python and JavaScript, a lone carriage return ends the comment.
    return line.lstrip().startswith(("# ", "//", "/*", "* ")) and "\r" not in line


def _matches(rules: list[Rule], line: str) -> list[tuple[Rule, str]]:
    """Each rule that matches, with the line as far as that rule cares."""
    if len(line) > MAX_LINE:
        return []
    is_comment = _is_comment(line)
    return [
        (rule, essence(line if rule.in_comments else uncommented(line)))
        for rule in rules
        if (rule.in_comments or not is_comment) and rule.pattern.search(line)
    ]


def scan(change: FileChange, deadline: float, results: Results) -> list[Finding]:
    rules = [rule for rule in RULES if change.path.lower().endswith(rule.endings)]
    # What was only moved or formatted anew is among these, and is not new.
    before: Counter[tuple[Rule, str]] | None = None
    findings = []
    for number, line in change.added:
        if time.monotonic() > deadline:
            results.skip(change.path, "time ran out before every line was matched")
            break
        for key in _matches(rules, line):
            if before is None:
                removed = (change.old.lines[at] for at in change.old.changed)
                before = Counter(
                    each for old in removed for each in _matches(rules, old)
                )
            before[key] -= 1
            if before[key] < 0:
                rule, span = key[0], range(number, number + 1)
                findings.append(
                    Finding(
                        change.path,
                        number,
                        rule.severity,
                        rule.message,
                        rule.name,
                        span,
                    )
                )
    if long_lines := sum(len(line) > MAX_LINE for _, line in change.added):
        results.skip(
            change.path, f"{plural(long_lines, 'line')} past {MAX_LINE} characters"
        )
    return findings
