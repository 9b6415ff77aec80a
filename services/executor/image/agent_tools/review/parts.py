"""A file or a hunk, before and after, and which of the matches in it are new."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass

from . import kinds, reading
from .findings import Finding, Match
from .outline import Outline, Place, essence
from .reading import Code

# Past this many old places for one flawed text, a match must be in one of them exactly.
_MAX_COMPARED = 50


def _outline(code: Code, is_whole: bool) -> Outline:
    if code.kind == kinds.HTML:
        return Outline("js", reading.scripts(code.lines, is_whole))
    return Outline(code.kind, code.lines)


def _still_applies(old: Place, new: Place, renamed: set[tuple[str, str]]) -> bool:
    """Whatever kept the code from running at `old` still does at `new`."""
    if len(old.scopes) != len(new.scopes) or not old.conditions <= new.conditions:
        return False
    for before, after in zip(old.scopes, new.scopes, strict=True):
        if after.is_used and not before.is_used:
            return False
        if before.name != after.name and (before.name, after.name) not in renamed:
            return False
    return True


@dataclass(eq=False)
class Part:
    path: str
    # It has no lines if nothing in `new` counts as old.
    old: Code
    new: Code
    # The numbers of the file's added lines.
    changed: set[int]
    is_whole: bool
    # Its name says prose or data, so it is code only if it parses.
    is_guess: bool = False

    @functools.cached_property
    def old_outline(self) -> Outline:
        return _outline(self.old, self.is_whole)

    @functools.cached_property
    def new_outline(self) -> Outline:
        return _outline(self.new, self.is_whole)

    def _changed_line(self, match: Match) -> int | None:
        numbers = map(self.new.number, (*match.lines, *match.trail))
        return next((number for number in numbers if number in self.changed), None)

    def _identify(
        self, match: Match, code: Code, outline: Outline
    ) -> tuple[tuple[str, str], Place]:
        start, stop = outline.offset(*match.start), outline.offset(*match.stop)
        text = outline.text[start:stop]
        if code.kind == kinds.HTML and match.rule == match.flaw:
            text = code.lines[match.start[0] - 1][match.start[1] : match.stop[1]]
        return (match.rule, essence(text)), outline.place(start)

    def _renamed(self, old: set[Place], new: set[Place]) -> set[tuple[str, str]]:
        """The functions of which only the name changed."""
        before = {scope for place in old for scope in place.scopes}
        after = {scope for place in new for scope in place.scopes}
        names = {scope.name for scope in after}
        gone = {
            scope.body: scope.name
            for scope in before
            if scope.name not in names and not self.new_outline.has_scope(scope.name)
        }
        return {
            (gone[scope.body], scope.name)
            for scope in after
            if scope.body in gone
            and not self.old_outline.has_scope(scope.name)
            and kinds.sounds_let_off(gone[scope.body])
            <= kinds.sounds_let_off(scope.name)
        }

    def brought(self, old: list[Match], new: list[Match]) -> list[Match]:
        """Those of `new` that did not run before, with the same flawed part in the same place."""
        if not old or not new:
            return new
        before: dict[tuple[str, str], Counter[Place]] = defaultdict(Counter)
        for match in old:
            key, place = self._identify(match, self.old, self.old_outline)
            before[key][place] += 1
        # Of equal matches, those that the change did not touch are the old ones.
        after = [
            (match, *self._identify(match, self.new, self.new_outline))
            for match in sorted(new, key=lambda each: bool(self._changed_line(each)))
        ]
        renamed = self._renamed(
            {place for places in before.values() for place in places},
            {place for _, _, place in after},
        )
        brought = []
        for match, key, place in after:
            places = before[key]
            candidates = (
                [place] if places[place] or len(places) > _MAX_COMPARED else places
            )
            for candidate in candidates:
                if places[candidate] and _still_applies(candidate, place, renamed):
                    places[candidate] -= 1
                    break
            else:
                brought.append(match)
        return brought

    def finding(self, match: Match) -> Finding:
        number = self.new.number
        span = range(number(match.lines[0]), number(match.lines[-1]) + 1)
        line, message = self._changed_line(match) or span[0], match.message
        if line not in span:
            message = f"This value reaches line {span[0]}. {message}"
        trail = tuple(map(number, match.trail))
        return Finding(
            self.path, line, match.severity, message, match.flaw, span, trail
        )

    @functools.cached_property
    def touched(self) -> set[int]:
        """The lines of `new` that are added, are next to a deletion, or were not code."""

        def rows(outline: Outline, code: Code) -> list[str]:
            starts = outline.starts
            return [
                outline.bare[starts[at] : starts[at + 1]].strip()
                for at in range(len(code.lines))
            ]

        before, after = (
            rows(self.old_outline, self.old),
            rows(self.new_outline, self.new),
        )
        pairs = set(zip(["", *before], before, strict=False))
        return {
            line
            for line, pair in enumerate(zip(["", *after], after, strict=False), 1)
            if pair not in pairs or self.new.number(line) in self.changed
        }
