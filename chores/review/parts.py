"""A file or a hunk, before and after, and which of the matches in it are new."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from chores.review import kinds, reading, values
from chores.review.findings import Finding, Match
from chores.review.outline import Outline, essence
from chores.review.places import Place, Places, Scope
from chores.review.reading import Code
from chores.review.tokens import Tokens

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


class _Version:
    """A part as it was, or as it is."""

    def __init__(self, code: Code, outline: Outline) -> None:
        self._code, self._outline = code, outline
        self.places = Places(outline)
        self._values = values.Values(self.places)

    def identify(self, match: Match) -> tuple[Tokens, Place]:
        outline = self._outline
        start, stop = outline.offset(*match.start), outline.offset(*match.stop)
        if self._code.kind == kinds.HTML and match.rule == match.flaw:
            text = self._code.lines[match.start[0] - 1][match.start[1] : match.stop[1]]
        elif outline.kind in values.KINDS:
            description, place = self._values.describe(start, stop)
            return (match.rule, *description), place
        else:
            text = outline.text[start:stop]
        return (match.rule, essence(text)), self.places.at(start)

    def lacks(self, places: Iterable[Place]) -> set[Scope]:
        """Those of the other version's scopes whose names it does not have."""
        scopes = {scope for place in places for scope in place.scopes}
        return {scope for scope in scopes if not self.places.has_scope(scope.name)}


def _is_edit_of(before: Scope, after: Scope) -> bool:
    """It has the same decorators and parameters, and half of the lines or more."""
    shared = len(before.lines & after.lines)
    longer = max(len(before.lines), len(after.lines))
    return before.heading == after.heading and 2 * shared >= longer


def _renamed(gone: set[Scope], come: set[Scope]) -> set[tuple[str, str]]:
    """The old and new names of functions that were renamed, and lost no word that lets off."""
    by_body = {scope.body: scope for scope in gone}
    pairs = [(by_body[scope.body], scope) for scope in come if scope.body in by_body]
    if len(gone) <= _MAX_COMPARED:
        pairs += [pair for pair in itertools.product(gone, come) if _is_edit_of(*pair)]
    return {
        (before.name, after.name)
        for before, after in pairs
        if kinds.let_off_words(before.name) <= kinds.let_off_words(after.name)
    }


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

    @functools.cached_property
    def _versions(self) -> tuple[_Version, _Version]:
        return _Version(self.old, self.old_outline), _Version(
            self.new, self.new_outline
        )

    def _changed_line(self, match: Match) -> int | None:
        numbers = map(self.new.number, (*match.lines, *match.trail))
        return next((number for number in numbers if number in self.changed), None)

    def brought(self, old: list[Match], new: list[Match]) -> list[Match]:
        """Those of `new` that did not run before, with the same flawed part in the same place."""
        if not old or not new:
            return new
        was, now = self._versions
        before: dict[Tokens, Counter[Place]] = defaultdict(Counter)
        for match in old:
            key, place = was.identify(match)
            before[key][place] += 1
        # Of equal matches, those that the change did not touch are the old ones.
        after = [
            (match, *now.identify(match))
            for match in sorted(new, key=lambda each: bool(self._changed_line(each)))
        ]
        renamed = _renamed(
            now.lacks(place for places in before.values() for place in places),
            was.lacks(place for _, _, place in after),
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
