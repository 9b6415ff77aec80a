"""Tells when the rest of a change leaves a lost guard with nothing to do."""

import re
from bisect import bisect_left

from chores.review.syntax import tokens
from chores.review.weakening import swaps
from chores.review.weakening.edits import Edit
from chores.review.weakening.guard import Guard, Kind

# A test is redundant if the same one is at most this many lines above it.
_REPEATED_WITHIN = 15
# A function's parameters are at most this many lines above its body.
_SIGNATURE_LINES = 8


def _is_redundant(edit: Edit, old: Guard) -> bool:
    stop = edit.replacement(old.line).stop
    return any(
        each.exits
        and each.terms <= old.terms
        and 0 < stop - each.line < _REPEATED_WITHIN
        for each in edit.kept
    )


def _is_redeclared(edit: Edit, old: Guard) -> bool:
    """The variable can no longer be negative or null, or comes from somewhere else."""
    assert edit.new
    if len(old.variables) != 1 or not edit.new.tokens:
        return False
    name = re.escape(*old.variables)
    if old.kind is Kind.NULL:
        declaration = rf"\w& ?{name}\b|\w &{name}\b|\b{name} *:?= *[\w.:]+\("
    elif old.key[1:] == ("<", "0", ","):
        declaration = (
            rf"\b(?:unsigned(?: \w+)?|size_t|u_?int\w*) {name}\b|\b{name} uint"
        )
    else:
        return False
    first, stop = edit.new.lines[0] - _SIGNATURE_LINES, edit.replacement(old.line).stop
    outline, numbers = edit.new.file.outline, edit.new.file.source.numbers
    return any(
        re.search(
            declaration, outline.masked[outline.starts[at] : outline.starts[at + 1]]
        )
        for at in range(bisect_left(numbers, first), bisect_left(numbers, stop))
        if numbers[at] in edit.change.new.changed
    )


def _uses_guarded_copy(edit: Edit, old: Guard) -> bool:
    """The value is escaped once, into a variable, and no longer at each use."""
    assert edit.new
    used = {
        name for line in edit.replacement(old.line) for name in edit.rows.get(line, ())
    }
    for new in (*edit.kept, *edit.gained):
        if new.kind is old.kind and new.variables & old.variables:
            target, *value = tokens.split(edit.new.by_line[new.line], ("=", ":="))
            if value and used.intersection(target[-1:]) - set(
                old.scope.by_line[old.line]
            ):
                return True
    return False


def _is_caught(edit: Edit) -> bool:
    """The function now handles the error, and no longer tests for it first."""
    assert edit.old and edit.new
    return any(
        edit.new.tokens.count(t) > edit.old.tokens.count(t) for t in ("except", "catch")
    )


def is_needless(edit: Edit, old: Guard, protected: int) -> bool:
    if _is_redundant(edit, old):
        return True
    return old.kind is not Kind.PERMISSION and (
        swaps.made_safe(edit, protected)
        or _is_redeclared(edit, old)
        or (old.wraps and _uses_guarded_copy(edit, old))
        or (old.is_plain and old.exits and _is_caught(edit))
    )
