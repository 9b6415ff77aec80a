"""Finds the code that a lost guard protected, if the change left it in place."""

from chores.review.syntax import tokens
from chores.review.weakening import vocabulary
from chores.review.weakening.edits import Edit, is_hollow
from chores.review.weakening.guard import Form, Guard, Kind
from chores.review.weakening.scopes import names, variables

# So many of the lines that use a guard's variables decide whether the code is left.
_USES = 6
# Lines with more new names than this are other code.
_NEW_NAMES = 2


def _lines_of(guard: Guard) -> set[int]:
    return set(guard.scope.lines[guard.extent.start : guard.extent.stop])


def _inputs(edit: Edit, guard: Guard) -> frozenset[str]:
    """The guard's variables, and those that removed lines computed them from."""
    found = guard.variables
    for line, code in reversed(guard.scope.by_line.items()):
        if guard.line - 30 < line <= guard.line and line in edit.change.old.changed:
            target, *value = tokens.split(code, ("=", ":="))
            if value and found & set(target):
                found |= variables(value[-1])
    return found


def _unwrapped(edit: Edit, guard: Guard) -> int | None:
    """The value that a call made safe is still used, without it."""
    wanted = _inputs(edit, guard)
    rows = edit.rows
    used = {
        name for line in edit.replacement(guard.line) for name in rows.get(line, ())
    }
    old = guard.scope.by_line[guard.line]
    if wanted & used and edit.successor(guard.line):
        return guard.line
    # The call may have been most of its line, or have had several.
    if wanted & used and len(names(tuple(used)) - guard.scope.names) <= _NEW_NAMES:
        return guard.line
    target, *value = tokens.split(old, ("=", ":="))
    if not value and old[:1] != (".",):
        return None
    # As in `name = escape(name)`, or a link of a chain.
    result = variables(target) if value else frozenset()
    if not result or result & wanted:
        return _later_use(edit, guard, result) if result else _neighbour(edit, guard)
    for line, code in guard.scope.by_line.items():
        if (
            line > guard.line
            and result & set(code)
            and (new := edit.successor(line))
            and (wanted & set(rows[new])) - set(code)
        ):
            return line
    return None


def _neighbour(edit: Edit, guard: Guard) -> int | None:
    """The next line of code, or else the one before, if it is left."""
    own = _lines_of(guard)
    rows = guard.scope.by_line
    removed = edit.change.old.changed
    code = [line for line in rows if line not in own and names(rows[line])]
    after = [line for line in code if line > guard.line][:_USES]
    before = [line for line in code if line < guard.line][-1:]
    near = after or before
    left = [line for line in near if line not in removed or edit.successor(line)]
    return left[0] if 2 * len(left) >= len(near) > 0 else None


def _later_use(edit: Edit, guard: Guard, wanted: frozenset[str]) -> int | None:
    others = {line for each in edit.lost if each.kind for line in _lines_of(each)}
    others = (others - set(filter(edit.successor, others))) | _lines_of(guard)
    rows = guard.scope.by_line
    uses = [
        line
        for line, code in rows.items()
        if line > guard.line and line not in others and wanted.intersection(code)
    ][:_USES]
    left = [
        line
        for line in uses
        if (new := edit.successor(line)) and wanted.intersection(edit.rows[new])
    ]
    if uses:
        return left[0] if 2 * len(left) >= len(uses) else None
    return _neighbour(edit, guard)


def protected_line(edit: Edit, guard: Guard) -> int | None:
    """Returns an old line that the guard protected and that is still there."""
    assert edit.new
    scope = guard.scope
    if guard.wraps:
        return _unwrapped(edit, guard)
    if guard.kind is Kind.NULL:
        reads = scope.dereferences(guard.subject[:-1], guard.span.start)
        return next(filter(edit.successor, (scope.lines[at] for at in reads)), None)
    # A check that was emptied still has its callers.
    if vocabulary.kind_of_name(edit.new.name) and is_hollow(edit.new):
        return guard.line
    # A test that enclosed its code lost a part, or all of it.
    body = scope.lines[guard.body.start : guard.body.stop][:1]
    if not guard.exits and body and body[0] not in edit.change.old.changed:
        return body[0]
    if not guard.exits and edit.successor(guard.line):
        return guard.line
    if guard.form is Form.MENTION or guard.kind is Kind.PERMISSION:
        return _neighbour(edit, guard)
    inputs = _inputs(edit, guard)
    is_used = any(inputs.intersection(code) for code in edit.rows.values())
    if is_used or not scope.file.source.is_whole:
        return _later_use(edit, guard, inputs)
    # A limit's counter serves nothing else, and so goes with it.
    is_limit = guard.kind is Kind.BOUNDS and scope.language in ("python", "js")
    return _neighbour(edit, guard) if is_limit else None
