"""Brings a condition into a form in which equivalent ones are equal."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from chores.review.syntax import tokens
from chores.review.syntax.tokens import Tokens
from chores.review.weakening.guard import Term

# The guarded code runs only if some term of each clause is true.
Clause = frozenset[Term]
_MAX_CLAUSES = 32
_MAX_DEPTH = 12
_OR, _AND = ("or", "||"), ("and", "&&")
_ORDER = ("<", "<=", ">", ">=")
_EQUAL = {"==": True, "===": True, "is": True, "!=": False, "!==": False}
_EMPTY = {
    (each,)
    for each in [
        "NULL",
        "nullptr",
        "nil",
        "null",
        "None",
        "undefined",
        "false",
        "False",
        "0",
    ]
}
_HINTS = ("likely", "unlikely", "LIKELY", "UNLIKELY")
_CAST = re.compile(
    r"\( (?:(?:const|unsigned|struct|long) )*(?:\w+_t|u_?\w+|int|long|unsigned|\w+ \*) \) (?=[\w(&*])"
)


def is_path(code: Tokens) -> bool:
    """As `a` and `a.b` are."""
    return all(map(tokens.is_word, code[::2])) and set(code[1::2]) <= {"."}


def is_boolean(code: Tokens) -> bool:
    code = tokens.unwrap(code)
    own = {code[at] for at in tokens.outermost(code)}
    return bool(own & {*_OR, *_AND, "in", "==", "===", "!=", "!==", "<=", ">="})


def _term(code: Tokens, holds: bool) -> Term:
    for at in tokens.outermost(code):
        operator, left, right = code[at], code[:at], code[at + 1 :]
        if operator == "not" and right[:1] == ("in",):
            return Term((*left, *right), not holds)
        if operator == "is" and right[:1] == ("not",):
            operator, right = "!=", right[1:]
        left, right = tokens.unwrap(left), tokens.unwrap(right)
        if operator in _EQUAL:
            holds = holds == _EQUAL[operator]
            left, right = sorted((left, right), key=lambda it: (it in _EMPTY, it))
            if right in _EMPTY:
                return Term(left, not holds)
            return Term((*left, "==", *right), holds)
        if operator in _ORDER:
            if operator in (">", "<="):
                left, right = right, left
            return Term((*left, "<", *right), holds == (operator in ("<", ">")))
    return Term(code, holds)


def _clauses(code: Tokens, holds: bool, depth: int) -> list[Clause]:
    code = tokens.unwrap(code[1:] if code[:1] and code[0] in _HINTS else code)
    if depth > _MAX_DEPTH:
        return [frozenset({Term(code, holds)})]
    if len(parts := tokens.split(code, ("?",))) > 1:
        code = tokens.unwrap(parts[0])
    for separators, needs_all in ((_OR, not holds), (_AND, holds)):
        if len(parts := tokens.split(code, separators)) > 1:
            each = [_clauses(part, holds, depth + 1) for part in parts if part]
            if needs_all:
                return list(itertools.chain(*each))
            choices = itertools.islice(itertools.product(*each), _MAX_CLAUSES)
            return [frozenset().union(*choice) for choice in choices]
    if code[:1] == ("not",) or (
        code[:1] == ("!",) and not tokens.split(code, (*_EQUAL, *_ORDER))[1:]
    ):
        return _clauses(code[1:], not holds, depth + 1)
    order = [at for at in tokens.outermost(code) if code[at] in _ORDER]
    if len(order) == 2:  # Python's `a < b < c`.
        chain = (*code[: order[1]], "and", *code[order[0] + 1 :])
        return _clauses(chain, holds, depth + 1)
    return [frozenset({_term(code, holds)})]


def clauses(code: Tokens, holds: bool) -> list[Clause]:
    """What must be true for `code` to hold, or not to."""
    return [each for each in dict.fromkeys(_clauses(code, holds, 0)) if each]


@dataclass(frozen=True)
class Bound:
    """A sum of operands, each with its sign, is at most `most`."""

    operands: frozenset[tuple[str, int]]
    most: int


def _add(code: Tokens, sign: int, total: Counter[str]) -> None:
    """Adds a sum's operands to `total`, and its numbers under ""."""
    code = tokens.unwrap(code)
    cuts = [at for at in tokens.outermost(code) if code[at] in ("+", "-")]
    for start, stop in itertools.pairwise([-1, *cuts, len(code)]):
        factor = -sign if start >= 0 and code[start] == "-" else sign
        operand = " ".join(tokens.unwrap(code[start + 1 : stop]))
        operand = _CAST.sub("", operand)
        if number := re.fullmatch(r"(0x[\da-f]{1,16}|\d{1,20})[ul]*", operand.lower()):
            total[""] += factor * int(number[1], 16 if "x" in number[1] else 10)
        elif operand:
            total[operand] += factor


def bound(term: Term) -> Bound | None:
    """Reads `a < b` as "a - b is at most -1", so that its forms can be compared."""
    sides = tokens.split(term.code, ("<",))
    if len(sides) != 2 or not all(sides):
        return None
    total: Counter[str] = Counter()
    sign = 1 if term.holds else -1
    _add(sides[0], sign, total)
    _add(sides[1], -sign, total)
    number = total.pop("", 0)
    operands = frozenset((name, factor) for name, factor in total.items() if factor)
    return Bound(operands, -number - term.holds)
