"""Words a finding. What it quotes is the author's text, so it stays inert."""

import re
from bisect import bisect_left
from itertools import pairwise

from chores.review import credentials
from chores.review.syntax.tokens import Tokens
from chores.review.weakening.guard import Form, Guard, Kind
from chores.review.weakening.scopes import KEYWORDS, Scope, is_literal

_MAX_QUOTE = 110
# For each kind: its severity, what it is called, and what can happen without it.
KINDS = {
    Kind.PERMISSION: (
        "high",
        "an access check",
        "Callers whom it refused may now get through",
    ),
    Kind.ESCAPE: (
        "medium",
        "an escape",
        "Special characters in the value may now be interpreted",
    ),
    Kind.VALIDATION: (
        "medium",
        "an input check",
        "Input that it rejected may now be used",
    ),
    Kind.BOUNDS: (
        "medium",
        "a bounds check",
        "A size or an index may now be out of range",
    ),
    Kind.NULL: ("low", "a null check", "A null pointer may now be dereferenced"),
    Kind.SETTING: ("medium", "a protection", "What it prevented may now be possible"),
}


def code(text: str) -> str:
    """Returns one short line in backticks, with no credential and no hidden character."""
    text = text[: 20 * _MAX_QUOTE]
    for credential in credentials.find(text):
        text = text.replace(credential.secret, "…")
    text = re.sub(r"(?<=[(\[]) | (?=[)\]])", "", " ".join(text.split()))
    text = re.sub(r"[^ -~…]", "?", text).replace("`", "'")
    return f"`{text if len(text) <= _MAX_QUOTE else text[: _MAX_QUOTE - 1] + '…'}`"


def line(scope: Scope, number: int) -> str:
    first = bisect_left(scope.lines, number)
    return code(scope.text(range(first, first + len(scope.by_line[number]))))


def _operands(code: Tokens) -> set[str]:
    return {
        each for each in code if each[0].isalnum() or is_literal(each) or "_" in each
    } - KEYWORDS


def quote(guard: Guard) -> str:
    """Of a condition with several tests, it quotes only the guard's own."""
    scope, span = guard.scope, guard.span
    if guard.form is Form.TEST:
        cuts = [at for at in span if scope.at(at) in ("&&", "||", "and", "or")]
        wanted = [_operands(term.code) - {"0"} for term in guard.terms]
        parts = [
            range(start + 1, stop)
            for start, stop in pairwise([span.start - 1, *cuts, span.stop])
            if stop > start + 1
            and _operands(scope.tokens[start + 1 : stop]) - {"0"} in wanted
        ]
        own = scope.tokens[parts[0].start : parts[-1].stop] if parts else ("(",)
        if own.count("(") == own.count(")"):
            span = range(parts[0].start, parts[-1].stop)
    return code(scope.text(span))
