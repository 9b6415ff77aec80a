"""Matches a part's lines against the patterns."""

import re
import time
from bisect import bisect_right
from collections.abc import Iterator

from chores.review import fragments, kinds
from chores.review.findings import Match
from chores.review.outline import Outline, blank
from chores.review.parts import Part
from chores.review.patterns import RULES, Rule
from chores.review.reading import Code

# A pattern sees this much of a line on each side of its word, so none can take long.
_REACH = 500


def _argument_end(kind: str, line: str, found: re.Match[str]) -> int:
    """Where the expression stops in which a pattern's match ends."""
    bare = blank(kind, line[found.start() :], strings=True)
    depth = 0
    for mark in re.finditer(r"[][(){},;]", bare[len(found[0]) :]):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (not depth and mark[0] in ",;"):
            return found.end() + mark.start()
    return len(line)


def _windows(rule: Rule, lowered: str) -> Iterator[tuple[int, int]]:
    """The stretches of lines that hold one of the rule's words."""
    for word in rule.words:
        at = lowered.find(word)
        while at >= 0:
            start, stop = max(0, at - _REACH), min(len(lowered), at + 2 * _REACH)
            start = lowered.rfind("\n", start, at) + 1 or start
            end = lowered.find("\n", at, stop)
            yield start, stop if end < 0 else end
            at = lowered.find(word, at + _REACH if end < 0 else end)


def _text(code: Code, outline: Outline, is_whole: bool) -> str:
    """Without comments, where it is certain what they are."""
    if code.kind == kinds.HTML:
        return "\n".join(code.lines)
    if is_whole:
        return outline.text
    # A hunk may begin inside a string, so each of its lines is taken by itself.
    in_comment = fragments.comment_lines(code.kind, code.lines)
    return "\n".join(
        " " * len(line) if at < in_comment else blank(code.kind, line, strings=False)
        for at, line in enumerate(code.lines)
    )


def _matches(
    code: Code, outline: Outline, is_whole: bool, deadline: float
) -> list[Match]:
    text = _text(code, outline, is_whole)
    # Not lower(), which changes the length of some letters.
    lowered = text.encode("ascii", "replace").lower().decode()
    starts = Outline(code.kind, code.lines).starts
    matches = {}
    for rule in (each for each in RULES if code.kind in each.kinds):
        for start, stop in _windows(rule, lowered):
            if time.monotonic() > deadline:
                raise TimeoutError
            window = text[start:stop]
            for found in rule.pattern.finditer(window):
                line = bisect_right(starts, start)
                column = start - starts[line - 1]
                matches[rule, start + found.start()] = Match(
                    rule.name,
                    rule.severity,
                    rule.message,
                    range(line, line + 1),
                    (line, column + found.start()),
                    (line, column + _argument_end(code.kind, window, found)),
                )
    return list(matches.values())


def scan(part: Part, deadline: float) -> list[Match]:
    """The new matches. Raises TimeoutError past `deadline`."""
    new = _matches(part.new, part.new_outline, part.is_whole, deadline)
    old = _matches(part.old, part.old_outline, part.is_whole, deadline) if new else []
    return part.brought(old, new)
