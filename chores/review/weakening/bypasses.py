"""Finds a guard that is still there, but that the code can now get around."""

import re
from collections.abc import Iterator

from chores.review.weakening import vocabulary
from chores.review.weakening.edits import Edit
from chores.review.weakening.guard import Form, Guard, Kind, Loss
from chores.review.weakening.wording import quote

_SUCCESS = re.compile(r"return(?: [Tt]rue| nil| next \( \))?(?: ;)?")


def _early_success(edit: Edit) -> Iterator[Loss]:
    """A function that checks access now returns success before it has checked."""
    assert edit.new
    if vocabulary.kind_of_name(edit.new.name) is not Kind.PERMISSION or edit.lost:
        return
    checks = (each.line for each in edit.kept if each.kind is Kind.PERMISSION)
    last = max(checks, default=0)
    for new in edit.gained:
        body = " ".join(edit.new.tokens[new.body.start : new.body.stop][:10])
        if new.line < last and _SUCCESS.fullmatch(body):
            action = f"returns early if {quote(new)}, which skips"
            yield Loss(Kind.PERMISSION, new.line, action)


def _swallowed(edit: Edit) -> Iterator[Loss]:
    """A check that refuses by throwing is now in a `try` that lets the code go on."""
    assert edit.old and edit.new
    rows = edit.new.by_line
    added = {t for line in rows if line in edit.change.new.changed for t in rows[line]}
    if "try" in edit.old.tokens or added & {
        "raise",
        "throw",
        "return",
        "else",
        "=",
        "abort",
        "exit",
        "finally",
    }:
        return
    for call in edit.kept:
        if call.kind is Kind.PERMISSION and call.form is Form.CALL:
            before = edit.new.tokens[max(0, call.span.start - 3) : call.span.start]
            if "try" in before and "if" not in before:
                action = f"ignores the failure of {quote(call)}, which disarms"
                yield Loss(Kind.PERMISSION, call.line, action)


def _made_optional(edit: Edit) -> Iterator[Loss]:
    """A new `if` has nothing in it but an access check that always ran before."""
    assert edit.new
    checks = [each for each in edit.kept if each.kind is Kind.PERMISSION]
    for new in edit.gained if checks and not edit.lost else ():
        edit.new.file.check_time()
        has_else = {"else", "elif"} & {edit.new.at(new.body.stop + n) for n in (0, 1)}
        for check in checks if not has_else else ():
            if check.span.start in new.body and len(new.body) <= len(check.extent) + 4:
                action = f"runs {quote(check)} only if {quote(new)}, which skips"
                yield Loss(Kind.PERMISSION, new.line, action)


def _comes_too_late(guard: Guard, passed: list[int]) -> bool:
    """`passed` are the lines that came after the guard, and now come before it."""
    scope = guard.scope
    rows = [scope.by_line[line] for line in passed]
    if guard.kind is Kind.PERMISSION:
        # Nothing is left for it to protect.
        return "(" not in scope.tokens[guard.extent.stop :] and any(
            "(" in r for r in rows
        )
    return guard.kind is Kind.BOUNDS and any(
        token == "[" and guard.variables.intersection(row[at + 1 : at + 2])
        for row in rows
        for at, token in enumerate(row)
    )


def _postponed(edit: Edit) -> Iterator[Loss]:
    removed, added = edit.change.old.changed, edit.change.new.changed
    places = {each.key: each.line for each in edit.before if each.line in removed}
    for guard in edit.kept:
        stops = guard.exits or guard.is_statement
        if guard.kind and stops and guard.line in added and guard.key in places:
            guard.scope.file.check_time()
            between = range(edit.renumber(places[guard.key]), guard.line)
            passed = [n for n in between if n in guard.scope.by_line and n not in added]
            if _comes_too_late(guard, passed):
                action = f"moves {quote(guard)} below the code that it protected, which disarms"
                yield Loss(guard.kind, guard.line, action)


def losses(edit: Edit) -> Iterator[Loss]:
    for find in (_early_success, _swallowed, _made_optional, _postponed):
        yield from find(edit)
