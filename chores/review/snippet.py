"""A file or a hunk, before and after the change, as the scanners get it."""

import functools
from dataclasses import dataclass

from chores.review.baseline import Baseline
from chores.review.findings import Finding, Match
from chores.review.syntax.source import Source


def _masked_lines(source: Source) -> list[str]:
    outline = source.outline
    return [
        outline.masked[outline.starts[at] : outline.starts[at + 1]].strip()
        for at in range(len(source.lines))
    ]


@dataclass(eq=False)
class Snippet:
    path: str
    # It has no lines if nothing in `new` counts as old.
    old: Source
    new: Source
    # The numbers of the file's added lines.
    changed: set[int]
    # The file is not named as this language, so it counts only if it parses.
    is_guess: bool = False

    @property
    def is_whole(self) -> bool:
        return self.new.is_whole

    @functools.cached_property
    def _baseline(self) -> Baseline:
        return Baseline(self.old, self.new)

    def _changed_line(self, match: Match) -> int | None:
        numbers = map(self.new.number, (*match.lines, *match.trace))
        return next((number for number in numbers if number in self.changed), None)

    def new_matches(self, old: list[Match], new: list[Match]) -> list[Match]:
        if not old or not new:
            return new
        # Of equal matches, those that the change did not touch are the old ones.
        untouched_first = sorted(new, key=lambda each: bool(self._changed_line(each)))
        return self._baseline.subtract(old, untouched_first)

    def finding(self, match: Match) -> Finding:
        number = self.new.number
        span = range(number(match.lines[0]), number(match.lines[-1]) + 1)
        line, message = self._changed_line(match) or span[0], match.message
        if line not in span:
            message = f"This value reaches line {span[0]}. {message}"
        trace = tuple(map(number, match.trace))
        return Finding(
            self.path, line, match.severity, message, match.flaw, span, trace
        )

    @functools.cached_property
    def touched(self) -> set[int]:
        """The lines of `new` that are added, are next to a deletion, or were not code."""
        before, after = _masked_lines(self.old), _masked_lines(self.new)
        pairs = set(zip(["", *before], before, strict=False))
        return {
            line
            for line, pair in enumerate(zip(["", *after], after, strict=False), 1)
            if pair not in pairs or self.new.number(line) in self.changed
        }
