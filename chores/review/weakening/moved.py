"""Pairs a function that the diff deletes in one place with the one it adds in another."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from chores.review.syntax.tokens import Tokens
from chores.review.weakening.edits import Edit
from chores.review.weakening.scopes import Scope, names
from sandbox.change import FileChange

# Comparing longer functions line by line takes too long.
_MAX_LINES = 1000


def _telling_lines(scope: Scope) -> set[Tokens]:
    return {code for code in scope.by_line.values() if len(names(code)) > 1}


def _join(gone: Edit, come: Edit) -> Edit:
    """Makes the edit that the diff would show had the function stayed in place."""
    assert gone.old and come.new
    (old, old_rows), (new, new_rows) = (
        (numbers, [scope.by_line.get(number, ()) for number in numbers])
        for scope in (gone.old, come.new)
        for numbers in [range(scope.lines[0], scope.lines[-1] + 1)]
    )
    removed, added, numbering = set[int](), set[int](), dict[int, int]()
    matcher = difflib.SequenceMatcher(None, old_rows, new_rows, autojunk=False)
    for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
        if tag == "equal":
            numbering.update(zip(old[start:stop], new[new_start:new_stop], strict=True))
        else:
            removed.update(old[start:stop])
            added.update(new[new_start:new_stop])
            numbering |= dict.fromkeys(old[start:stop], new.start + new_stop)
    change = FileChange(
        replace(gone.change.old, changed=removed),
        replace(come.change.new, changed=added),
    )
    return Edit(change, gone.old, come.new, numbering.__getitem__)


def _fits(scope: Scope | None) -> bool:
    if not scope or not scope.name or not scope.tokens or not scope.is_shown_whole:
        return False
    return scope.lines[-1] - scope.lines[0] < _MAX_LINES


def rejoined(edits: list[Edit]) -> Iterator[Edit]:
    """A function moved if a new one has most of its lines, or its name and some of them."""
    homes = defaultdict(list)
    for edit in edits:
        if edit.new and not edit.old and _fits(edit.new):
            for code in _telling_lines(edit.new):
                homes[code].append(edit)
    for gone in edits:
        if not gone.old or gone.new or not _fits(gone.old):
            continue
        gone.old.file.check_time()
        lines = _telling_lines(gone.old)
        votes = Counter(edit for code in lines for edit in homes.get(code, ()))
        for come, count in votes.most_common():
            assert come.new
            is_copy = count >= 3 and 2 * count > max(
                len(lines), len(_telling_lines(come.new))
            )
            if is_copy or come.new.name == gone.old.name:
                yield _join(gone, come)
                break
