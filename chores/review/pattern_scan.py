"""Matches a snippet's lines against patterns.yaml, and runs the checks that need no engine."""

import functools
import re
import time
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chores.review import languages, pollution, slow_regex
from chores.review.coverage import LIMIT, Coverage
from chores.review.findings import Match
from chores.review.snippet import Snippet
from chores.review.syntax import hunks
from chores.review.syntax.outline import Outline, mask
from chores.review.syntax.source import Source
from sandbox import yaml_text

# A pattern sees this much of a line on each side of its keyword, so none can take long.
_WINDOW = 500


@functools.cache
def patterns() -> list[dict[str, Any]]:
    listed = yaml_text.load(Path(__file__).with_name("patterns.yaml").read_text())
    return [p | {"regex": re.compile("".join(p["regex"]))} for p in listed["patterns"]]


def _argument_end(language: str, line: str, found: re.Match[str]) -> int:
    """Returns the end of the expression in which a pattern's match ends."""
    rest = line[found.start() :]
    end = Outline(language, [rest]).find(",;", len(found[0]), len(rest))
    return found.start() + end


def _windows(keywords: list[str], lowered: str) -> Iterator[tuple[int, int]]:
    """Yields the stretches of lines that hold one of the keywords."""
    for word in keywords:
        at = lowered.find(word)
        while at >= 0:
            start, stop = max(0, at - _WINDOW), min(len(lowered), at + 2 * _WINDOW)
            start = lowered.rfind("\n", start, at) + 1 or start
            end = lowered.find("\n", at, stop)
            yield start, stop if end < 0 else end
            at = lowered.find(word, at + _WINDOW if end < 0 else end)


def _without_comments(source: Source) -> str:
    """Removes only what is certain to be a comment."""
    if source.language == languages.HTML:
        return "\n".join(source.lines)
    if source.is_whole:
        return source.outline.text
    # A hunk may begin inside a string, so each of its lines is taken by itself.
    in_comment = hunks.leading_comment_lines(source.language, source.lines)
    return "\n".join(
        " " * len(line) if at < in_comment else mask(source.language, line, False)
        for at, line in enumerate(source.lines)
    )


def _matches(source: Source, deadline: float) -> list[Match]:
    text = _without_comments(source)
    # Not lower(), which changes the length of some letters.
    lowered = text.encode("ascii", "replace").lower().decode()
    starts = Outline(source.language, source.lines).starts
    family = languages.family(source.code_language)
    matches = {}
    for pattern in (each for each in patterns() if family in each["languages"]):
        for start, stop in _windows(pattern["keywords"], lowered):
            if time.monotonic() > deadline:
                raise TimeoutError
            window = text[start:stop]
            for found in pattern["regex"].finditer(window):
                line = bisect_right(starts, start)
                column = start - starts[line - 1]
                matches[pattern["regex"], start + found.start()] = Match(
                    pattern["flaw"],
                    pattern["severity"],
                    pattern["message"],
                    range(line, line + 1),
                    (line, column + found.start()),
                    (line, column + _argument_end(source.language, window, found)),
                )
    return [*matches.values(), *pollution.matches(source.outline, deadline)]


def scan(snippet: Snippet, deadline: float, coverage: Coverage) -> list[Match]:
    """Returns the matches that are new."""
    if snippet.is_guess:
        return []
    try:
        new = _matches(snippet.new, deadline)
        old = _matches(snippet.old, deadline) if new else []
        slow = slow_regex.new_matches(snippet, deadline)
    except TimeoutError:
        cause = "time ran out before every line was matched"
        coverage.gap(snippet.path, LIMIT, cause)
        return []
    coverage.examine(snippet.path, "Matched the code of {} against risky patterns.")
    return snippet.new_matches(old, new) + slow
