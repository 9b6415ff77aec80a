"""Decides whether a guard that a function lost is gone, weaker, moved or replaced."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from chores.review.weakening import needless, survival, vocabulary
from chores.review.weakening.edits import Edit, File, guards_in, is_hollow
from chores.review.weakening.guard import Form, Guard, Kind, Loss
from chores.review.weakening.scopes import STRING, Scope
from chores.review.weakening.strength import is_same, is_weaker
from chores.review.weakening.wording import quote

# A guard may move this many calls away.
_MAX_CALLS = 3
# A function with more tokens does more than guard.
_MAX_HELPER = 120
_CHECKS = re.compile(
    r"\b(?:check|verify|ensure|assert|require|valid|safe|parse|is|has)"
)


def _is_near(edit: Edit, old: Guard, new: Guard) -> bool:
    near = edit.replacement(old.line)
    return near.start - 1 <= new.line <= near.stop


def _guards_other_code(edit: Edit, old: Guard, new: Guard) -> bool:
    """The same guard is now on another route or value, and the old one is still there."""
    assert edit.new
    if old.route and new.route and old.route != new.route:
        return old.route in edit.new.tokens
    is_left = bool(old.variables) and old.variables <= edit.new.names
    return old.wraps and is_left and not old.names & edit.sources(new)


def _is_arrival(edit: Edit, old: Guard, new: Guard) -> bool:
    """A guard that another function gained may be the one that this one lost."""
    assert edit.new
    if old.kind is new.kind is Kind.PERMISSION and new.scope.file is edit.new.file:
        # It became middleware, of this route or of all.
        row, first = new.scope.by_line[new.line], min(edit.new.lines, default=0)
        if not new.scope.name and (0 <= first - new.line <= 3 or "use" in row):
            return not is_weaker(old, new)
    signs = is_same(old, new), new.kind is old.kind, bool(old.names & new.names)
    return sum(signs) > 1 and not is_weaker(old, new)


def _loosening(old: Guard, new: Guard) -> str:
    if quote(old) == quote(new):
        return f"lets the code go on after {quote(old)}, which disarms"
    return f"turns {quote(old)} into {quote(new)}, which loosens"


class Judge:
    def __init__(self, files: list[File], edits: list[Edit]) -> None:
        self._edits = edits
        self._defined: dict[str, list[Scope]] = defaultdict(list)
        for scope in (scope for file in files for scope in file.scopes if scope.name):
            self._defined[scope.name].append(scope)
        self._were_defined = {s.name: s for file in files for s in file.old_scopes}
        self._guards_in = functools.cache(guards_in)
        self._reached = functools.cache(self._reach)
        self._is_hollow = functools.cache(self._check_hollow)

    def _reach(self, names: frozenset[str]) -> set[Scope]:
        """The functions of the changed files that these names lead to."""
        found: set[Scope] = set()
        for _ in range(_MAX_CALLS):
            new = {s for name in names for s in self._defined.get(name, ())} - found
            found |= new
            names = frozenset().union(*(scope.names for scope in new))
        return found

    def _check_hollow(self, name: str) -> bool:
        """Whatever the function is called, its body shows that it guards nothing."""
        bodies = self._defined.get(name, [])
        return bool(bodies) and all(map(is_hollow, bodies))

    def _identify(self, call: Guard) -> Guard:
        """A small function that holds a guard is one, whatever it is called."""
        body = self._were_defined.get(call.name) if call.form is Form.CALL else None
        if call.kind or not body or len(body.tokens) > _MAX_HELPER:
            return call
        kinds = {each.kind for each in self._guards_in(body) if not each.is_plain}
        for kind in (Kind.ESCAPE, Kind.VALIDATION, Kind.PERMISSION):
            if kind in kinds:
                return replace(
                    call, kind=kind, wraps=kind is Kind.ESCAPE, is_plain=True
                )
        return call

    def _denies_less(self, edit: Edit, old: Guard, new: Guard) -> bool:
        """Both name values that attackers send, and the function now lacks one of them."""
        assert edit.new
        if not (after := vocabulary.hostile(new.subject)):
            return False
        helpers = filter(None, map(self._were_defined.get, old.names))
        before = vocabulary.hostile(old.subject).union(
            *(vocabulary.hostile(each.tokens) for each in helpers)
        )
        scopes = (edit.new, *self._reached(new.names))
        return after < before and bool(before.difference(*(s.tokens for s in scopes)))

    def _replaces(self, edit: Edit, old: Guard, new: Guard) -> bool:
        """Something new in the same function may do the lost guard's work."""
        shares, is_near = bool(old.names & edit.sources(new)), _is_near(edit, old, new)
        if new.form is Form.TEST:
            if old.wraps:
                return shares and new.kind is Kind.VALIDATION
            if old.is_plain or (new.kind is old.kind and new.kind is not Kind.NULL):
                return shares or is_near
            return is_near and shares and (new.exits or not old.exits)
        if self._is_hollow(new.name):
            return False
        # With a string to look for, JavaScript replaces only the first match.
        if (
            (new.scope.language, new.name) == ("js", "replace")
            and old.name != new.name
            and "".join(new.key[2:3]).startswith(STRING)
        ):
            return False
        if new.kind:
            return shares or is_near or (new.kind is old.kind and not new.variables)
        if vocabulary.PASSES_ON.fullmatch(new.name):
            return False
        if _CHECKS.search(vocabulary.spaced(new.name)):
            return shares or is_near
        # A call whose result is ignored could be anything, such as a log's.
        return (
            is_near
            and (old.wraps or not new.is_statement)
            and (shares or not old.variables)
        )

    def _are_related(self, one: Scope, other: Scope) -> bool:
        """One calls the other, or a hunk does not show what they are."""
        if not (one.name and other.name):
            return True
        return one in self._reached(other.names) or other in self._reached(one.names)

    def _has_moved(self, edit: Edit, old: Guard) -> bool:
        assert edit.new
        for other in (each for each in self._edits if each is not edit):
            assert other.new
            is_there = any(_is_arrival(edit, old, new) for new in other.gained)
            if is_there and self._are_related(edit.new, other.new):
                return True
        # The function may now call one that had the guard all along.
        return any(
            new.kind is old.kind and is_same(old, new)
            for scope in self._reached(frozenset(each.name for each in edit.gained))
            if scope is not edit.new
            for new in self._guards_in(scope)
        )

    def _fresh(self, edit: Edit) -> list[Guard]:
        """Leaves out the calls and tests that the function had before in another form."""
        called = {each.name for each in edit.lost}
        found = []
        for new in edit.gained:
            new.scope.file.check_time()
            if new.form is Form.TEST:
                is_fresh = not any(is_same(old, new) for old in edit.lost)
            else:
                is_fresh = new.name not in called or new.name in vocabulary.REPLACES
            if is_fresh:
                found.append(new)
        return found

    def _loss(self, edit: Edit, old: Guard, fresh: list[Guard]) -> Loss | None:
        assert old.kind
        for new in (each for each in edit.gained if _is_near(edit, old, each)):
            # A bound may have been split into two.
            rest = (
                each.names for each in edit.gained if each.terms and each is not new
            )
            is_split = old.kind is Kind.BOUNDS and any(
                (old.names - new.names) & each for each in rest
            )
            if self._denies_less(edit, old, new) or (
                is_weaker(old, new, edit.lost) and not is_split
            ):
                return Loss(old.kind, new.line, _loosening(old, new))
        for new in edit.gained:
            if is_same(old, new) and not (
                _guards_other_code(edit, old, new) or self._is_hollow(new.name)
            ):
                return None
        if any(self._replaces(edit, old, new) for new in fresh):
            return None
        line = survival.protected_line(edit, old)
        if (
            not line
            or needless.is_needless(edit, old, line)
            or self._has_moved(edit, old)
        ):
            return None
        action = f"removes {quote(old)},"
        return Loss(old.kind, edit.place(old.line), action, edit.successor(line))

    def losses(self, edit: Edit) -> Iterator[Loss]:
        guards = [each for each in map(self._identify, edit.lost) if each.kind]
        fresh = self._fresh(edit) if guards else []
        for old in guards:
            old.scope.file.check_time()
            if not old.scope.is_minified(old.line) and (
                loss := self._loss(edit, old, fresh)
            ):
                yield loss
