"""Pairs each function that a change touches with what became of it."""

import functools
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from chores.review import languages, versions
from chores.review.repository import Repository
from chores.review.syntax import source, tokens
from chores.review.syntax.tokens import Tokens
from chores.review.versions import Content, Versions
from chores.review.weakening import calls, conditions, vocabulary
from chores.review.weakening.guard import Guard
from chores.review.weakening.scopes import Scope, Scopes, names
from sandbox.change import FileChange, renumbering

LANGUAGES = ("python", "js", "ts", "go", "c", "cpp")
# No more of the lines that replace a line are compared with it.
_MAX_REPLACEMENT = 200
_ALIKE = 0.5


def guards_in(scope: Scope | None) -> list[Guard]:
    return [*conditions.find(scope), *calls.find(scope)] if scope else []


def is_hollow(scope: Scope) -> bool:
    """All of the function is shown, and it neither tests nor calls anything of note."""
    return (
        scope.is_shown_whole
        and not {"for", "switch", "raise", "throw", "?"} & set(scope.tokens)
        and all(
            vocabulary.PASSES_ON.fullmatch(each.name) and not each.kind
            for each in guards_in(scope)
        )
    )


def _likeness(old: Tokens, new: Tokens) -> float:
    """The share of the two lines' names and literals that they have in common."""
    before, after = (
        {each for each in code if len(each) > 1 or each.isalnum()}
        for code in (old, new)
    )
    share = len(before & after) / max(1, len(before | after))
    # A line that only lost something is the same line, however much that was.
    return max(share, _ALIKE) if len(after) > 2 and after <= before else share


@dataclass(eq=False)
class Edit:
    """A function before and after. One side is None if it is new or gone."""

    change: FileChange
    old: Scope | None
    new: Scope | None
    # Gives an old line its new number, or that of the next line that is left.
    renumber: Callable[[int], int]
    # The guards, and the other tests and calls, that only one side has.
    lost: list[Guard] = field(init=False)
    gained: list[Guard] = field(init=False)
    kept: list[Guard] = field(init=False)
    before: list[Guard] = field(init=False)

    def __post_init__(self) -> None:
        self.successor = functools.cache(self._find_successor)
        before, after = guards_in(self.old), guards_in(self.new)
        self.before = before
        self.lost = _surplus(before, after, self.change.old.changed)
        self.gained = _surplus(after, before, self.change.new.changed)
        gained = set(self.gained)
        self.kept = [each for each in after if each not in gained]

    def replacement(self, line: int) -> range:
        """The added lines that stand where an old line was. The next one follows it."""
        stop = start = self.renumber(line)
        if line not in self.change.old.changed:
            return range(start, start + 1)
        while start - 1 in self.change.new.changed and stop - start < _MAX_REPLACEMENT:
            start -= 1
        return range(start, stop)

    @functools.cached_property
    def rows(self) -> dict[int, Tokens]:
        """The new function's lines, with the old names of the variables that were renamed."""
        assert self.old and self.new
        gone, come = self.old.names - self.new.names, self.new.names - self.old.names
        rows = self.new.by_line
        old_names: dict[str, str] = {}
        for line, code in self.old.by_line.items():
            self.old.file.check_time()
            for other in self.replacement(line) if gone.intersection(code) else ():
                if len(row := rows.get(other, ())) != len(code):
                    continue
                pairs = [(a, b) for a, b in zip(code, row, strict=True) if a != b]
                if all(a in gone and b in come for a, b in pairs):
                    old_names |= {b: a for a, b in pairs if b not in old_names}
        return {
            line: tuple(old_names.get(token, token) for token in code)
            for line, code in rows.items()
        }

    def sources(self, guard: Guard) -> frozenset[str]:
        """A new guard's names, and those that added lines before it compute them from."""
        found = guard.names
        for line in range(guard.line, guard.line - 10, -1):
            if line in self.change.new.changed:
                target, *value = tokens.split(
                    guard.scope.by_line.get(line, ()), ("=", ":=")
                )
                if value and found.intersection(target):
                    found |= names(value[-1])
        return found

    def _find_successor(self, line: int) -> int | None:
        """The new line that has an old line's code, or most of it."""
        if not self.old or not self.new:
            return None
        code, rows = self.old.by_line.get(line, ()), self.rows
        near = [each for each in self.replacement(line) if each in rows]
        best = max(near, key=lambda each: _likeness(code, rows[each]), default=None)
        if best is not None and _likeness(code, rows[best]) >= _ALIKE:
            return best
        return self._added.get(code) if names(code) else None

    @functools.cached_property
    def _added(self) -> dict[Tokens, int]:
        added = self.change.new.changed
        return {code: line for line, code in self.rows.items() if line in added}

    def place(self, line: int) -> int:
        """The new line, among those that the diff shows, nearest to where an old one was."""
        near = self.replacement(line)
        wanted = (self.successor(line) if near else None) or near.start
        shown = self.change.new.lines
        if wanted in shown:
            return wanted
        return min(
            shown, key=lambda each: abs(each - wanted), default=max(1, wanted - 1)
        )


def _surplus(
    guards: list[Guard], others: list[Guard], changed: set[int]
) -> list[Guard]:
    """Of equal guards, those on unchanged lines are the ones that both sides have."""
    count = Counter((each.key, each.terms, each.route) for each in others)
    found = []
    for guard in sorted(guards, key=lambda each: each.line in changed):
        count[guard.key, guard.terms, guard.route] -= 1
        if count[guard.key, guard.terms, guard.route] < 0:
            found.append(guard)
    return sorted(found, key=lambda each: each.span.start)


def _code(scope: Scope) -> str:
    return "".join(scope.file.outline.text[span] for span in scope.spans)


def _untouched_removed(ours: Scopes, theirs: Scopes) -> list[Scope]:
    count = Counter((each.name, _code(each)) for each in theirs.all)
    found = []
    for scope in ours.all:
        count[key := (scope.name, _code(scope))] -= 1
        if count[key] < 0:
            found.append(scope)
    return found


def _pair(
    change: FileChange, renumber: Callable[[int], int], old: Scopes, new: Scopes
) -> Iterator[Edit]:
    """A function lives on in the one that has most of its lines, whatever its name."""
    left = _untouched_removed(new, old)
    owners = {line: scope for scope in left for line in scope.by_line}
    unpaired = dict.fromkeys(left)
    for scope in _untouched_removed(old, new):
        old.check_time()
        votes = Counter(
            owners[renumber(line)]
            for line, code in scope.by_line.items()
            if line not in change.old.changed
            and names(code)
            and renumber(line) in owners
        )
        named = [each for each in (*votes, *unpaired) if each.name == scope.name]
        # With no line left in place, it was rewritten or moved. `moved` finds the latter.
        if not votes and scope.name:
            place = renumber(scope.lines[0]) if scope.tokens else 0
            named = [
                s for s in named if s.tokens and s.lines[0] <= place <= s.lines[-1] + 2
            ]
        choices = [*named, *(each for each, _ in votes.most_common())]
        partner = next((each for each in choices if each in unpaired), None)
        if partner:
            del unpaired[partner]
        yield Edit(change, scope, partner, renumber)
    yield from (Edit(change, None, scope, renumber) for scope in unpaired)


@dataclass
class File:
    edits: list[Edit] = field(default_factory=list)
    # All of each version's functions, touched or not.
    scopes: list[Scope] = field(default_factory=list)
    old_scopes: list[Scope] = field(default_factory=list)


def _deleted(change: FileChange) -> Content:
    lines = [line for _, line in sorted(change.old.lines.items())]
    return Content([Versions(lines, [])])


def load(change: FileChange, repo: Repository, deadline: float) -> File:
    """Raises TimeoutError at the deadline, as does whatever works on the result."""
    file = File()
    if not (change.old.changed or change.new.changed):
        return file
    if languages.by_name(change.old.path) == languages.DATA:
        return file
    if time.monotonic() > deadline:
        raise TimeoutError
    content = versions.load(change, repo) if change.new.exists else _deleted(change)
    found = languages.detect(change.old.path, content.first_lines)
    renumber = renumbering(change.old, change.new)
    for language in (each for each in found if each in LANGUAGES):
        read = functools.partial(source.read, language, content.is_whole)
        for piece in content.pieces:
            if versions.is_too_large(piece.old) or versions.is_too_large(piece.new):
                continue
            old = Scopes(read(piece.old or [""], piece.old_start, ""), deadline)
            new = Scopes(read(piece.new or [""], piece.new_start, ""), deadline)
            file.edits += _pair(change, renumber, old, new)
            file.scopes += new.all
            file.old_scopes += old.all
    return file
