"""Tells which of a function's tests are guards, and of what kind."""

import itertools
import re
from collections.abc import Iterator

from chores.review.syntax import tokens
from chores.review.syntax.tokens import Tokens
from chores.review.weakening import branches, terms, vocabulary
from chores.review.weakening.branches import Branch
from chores.review.weakening.guard import Form, Guard, Kind, Term
from chores.review.weakening.scopes import Scope, is_literal, variables

# A function's result is tested for failure.
_STATUS = re.compile(
    r"(?!len )[\w .]+ \( .*\) < 0|(?:ret|rc|r|rv|res|result|status|err) < 0"
)
_BEFORE_DEREFERENCE = ("(", "=", ";", "{", "&&", "!")
_NATIVE = ("c", "go")


def _clamps(scope: Scope, branch: Branch, code: Tokens) -> bool:
    """As in `if (n > max) n = max;`."""
    if len(branch.body) >= 30:
        return False
    body = scope.tokens[branch.body.start : branch.body.stop]
    target, *value = tokens.split(body, ("=",))
    return len(value) == 1 and bool(variables(target) & set(code))


def _touches_memory(scope: Scope, branch: Branch, tested: frozenset[str]) -> bool:
    """A tested variable is in or next to an index, a dereference or a copy."""
    stop = min(max(branch.test.stop, branch.body.stop), branch.test.start + 150)
    code = scope.tokens[branch.test.start : stop]
    for at, (before, token) in enumerate(itertools.pairwise(code), 1):
        is_read = token == "[" or (token == "*" and before in _BEFORE_DEREFERENCE)
        reach = 20 if token.startswith(("mem", "strn", "copy")) else 5 * is_read
        if reach and tested.intersection(code[at - 1 : at + reach]):
            return True
    return False


def _is_index(scope: Scope, branch: Branch, code: Tokens) -> bool:
    """As in `items[i]`, soon after a test of both."""
    after = scope.tokens[branch.body.stop : branch.body.stop + 50]
    tested = variables(code)
    return any(
        token == "[" and {*after[at - 1 : at], *after[at + 1 : at + 2]} == tested
        for at, token in enumerate(after)
    )


def _is_bounds_check(scope: Scope, branch: Branch, term: Term) -> bool:
    code, said = term.code, vocabulary.words(term.code)
    stops = branch.exits or branch.is_choice or _clamps(scope, branch, code)
    is_extreme = scope.language in _NATIVE and bool(vocabulary.EXTREME.search(said))
    if not terms.bound(term):
        return is_extreme and stops and "==" in code
    is_order = any(map(is_literal, code)) or {"cmp", "compare"} & set(said.split())
    if is_order or _STATUS.fullmatch(" ".join(code)):
        return False
    has_limit = bool(vocabulary.LIMIT.search(f"{said} , {branch.refusal}"))
    if scope.language not in _NATIVE:
        is_index = branch.exits and "len" in code and _is_index(scope, branch, code)
        return (has_limit and stops) or is_index
    if branch.exits and scope.language == "go":
        return has_limit or bool(branch.refusal or vocabulary.SIZE.search(said))
    return stops or is_extreme or _touches_memory(scope, branch, variables(code))


def _kind_of_term(scope: Scope, branch: Branch, term: Term) -> Kind | None:
    code = term.code
    if {"err", "ok"} & set(code) and len(code) < 4:
        return None
    if kind := vocabulary.kind_of_test(code, branch.refusal):
        # As in `if user.is_admin: return`, which spares some users a later check.
        spares = branch.exits and not (branch.refusal or branch.decides or term.holds)
        return None if spares and kind is Kind.PERMISSION else kind
    if _is_bounds_check(scope, branch, term):
        return Kind.BOUNDS
    if scope.language in _NATIVE and term.holds and code and terms.is_path(code):
        reads = scope.dereferences(code, branch.test.start)
        return None if next(reads, None) is None else Kind.NULL
    return None


def _kind_by_form(scope: Scope, branch: Branch, clause: list[Term]) -> Kind | None:
    """For a test whose words say nothing. It may still refuse some value."""
    code = tuple(token for term in clause for token in term.code)
    is_flag = len(code) <= len(clause)
    # It only passes on another function's failure.
    is_status = vocabulary.STATUS.search(vocabulary.words(code)) or (
        scope.language == "c"
        and "(" in code
        and not any(map(is_literal, tokens.unwrap(code)[:1] + code[-2:]))
        and not vocabulary.inspects_text(code)
    )
    said = f"{vocabulary.words(code)} , {branch.refusal}"
    if is_flag or is_status or vocabulary.UNSUPPORTED.search(said):
        return None
    if (
        branch.exits
        and "==" in code
        and vocabulary.ORIGIN.search(vocabulary.words(code))
    ):
        return Kind.PERMISSION if all(term.holds for term in clause) else None
    if branch.exits and {"hasOwn", "hasOwnProperty"} & set(code):
        # In a loop it only skips what is inherited.
        return (
            None
            if "continue" in scope.tokens[branch.body.start : branch.body.stop]
            else Kind.VALIDATION
        )
    if branch.refusal or (branch.exits and vocabulary.inspects_text(code)):
        return Kind.VALIDATION
    # Each test of a function that is itself a check is a part of that check.
    purpose = vocabulary.kind_of_name(scope.name) if branch.decides else None
    return Kind.VALIDATION if purpose is Kind.ESCAPE else purpose


def _guard(scope: Scope, branch: Branch, clause: terms.Clause) -> Guard:
    ordered = sorted(clause, key=lambda each: (each.code, each.holds))
    kinds = {_kind_of_term(scope, branch, each) for each in ordered}
    if len(clause) > 1:
        kinds.discard(Kind.NULL)
    kind = next((kind for kind in Kind if kind in kinds), None)
    code = tuple(token for each in ordered for token in (*each.code, ","))
    test = branch.test
    return Guard(
        scope,
        Form.TEST,
        kind or _kind_by_form(scope, branch, ordered),
        key=code,
        span=test,
        extent=range(test.start, branch.body.stop) if branch.exits else test,
        subject=code,
        terms=clause,
        exits=branch.exits or branch.is_assertion,
        body=branch.body,
        is_plain=not kind,
    )


def find(scope: Scope) -> Iterator[Guard]:
    for branch in branches.find(scope):
        test = branch.test[: branches.MAX_TEST]
        if code := scope.tokens[test.start : test.stop]:
            for clause in terms.clauses(code, holds=not branch.exits):
                yield _guard(scope, branch, clause)
