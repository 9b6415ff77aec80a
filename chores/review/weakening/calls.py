"""Finds the guards that are calls, decorators, middleware, flags or entries of a list."""

from collections.abc import Iterator

from chores.review.syntax import tokens
from chores.review.syntax.tokens import Tokens
from chores.review.weakening import vocabulary
from chores.review.weakening.guard import Form, Guard, Kind
from chores.review.weakening.scopes import KEYWORDS, Scope, is_literal

_MAX_ARGUMENTS = 200
_DECLARES = {"def", "function", "func", "class", "define", "new"}
_BEFORE_CALL = {"return", "await", "else", "not", "and", "or", "in", "if", "elif"}
_BEFORE_CALL |= {"yield", "assert", "defer", "go", "with", "while", "throw", "raise"}
_ROUTES = {"use", "get", "post", "put", "patch", "delete", "all", "route", "group"}
_ROUTES |= {
    "handle",
    "handlefunc",
    "with",
    "depends",
    "any",
    "map",
    "combo",
    "filter",
    "every",
}
_SMALLER = {"min", "Min", "MIN", "FFMIN", "min_t"}


def _start(scope: Scope, at: int) -> int:
    """Goes back from `c` to the start of `a.b.c`."""
    while scope.at(at - 1) == "." and tokens.is_word(scope.at(at - 2)):
        at -= 2
    return at


def _receiver(scope: Scope, at: int) -> Tokens:
    """What comes before a method on its line, back to an assignment or a comma."""
    start = at
    while at - start < 40 and scope.at(start - 1) not in ("", "=", ":=", ",", ";", "{"):
        if scope.starts_line(start) and scope.at(start) != ".":
            break
        start -= 1
    return scope.tokens[start:at]


def _is_declaration(scope: Scope, at: int) -> bool:
    before, end = scope.at(at - 1), scope.closer(at + 1)
    if before in _DECLARES:
        return True
    if scope.language == "go":
        return before == ")" and not scope.starts_line(at)
    if scope.language == "python":
        return False
    has_type = tokens.is_word(before) and before not in _BEFORE_CALL
    return scope.at(end + 1) == "{" or (has_type and not scope.starts_line(at))


def _kind_of_call(scope: Scope, name: str, arguments: Tokens) -> Kind | None:
    if name in vocabulary.REPLACES:
        first = [each[1:] for each in arguments[:3] if is_literal(each)][:1]
        is_special = any(
            vocabulary.SPECIAL.search(each) and len(each) < 60 for each in first
        )
        # The reverse of an escape turns `&lt;` into `<`.
        undoes = any(each[:1] == "&" and each[-1:] == ";" for each in first)
        return Kind.ESCAPE if is_special and not undoes else None
    if name in _SMALLER and scope.language in ("c", "go"):
        return (
            Kind.BOUNDS if vocabulary.SIZE.search(vocabulary.words(arguments)) else None
        )
    return vocabulary.kind_of_name(name)


def _call(scope: Scope, at: int) -> Guard:
    name, start, end = scope.tokens[at], _start(scope, at), scope.closer(at + 1)
    arguments = scope.tokens[at + 2 : min(end, at + _MAX_ARGUMENTS)]
    kind = _kind_of_call(scope, name, arguments)
    before = scope.at(start - 1)
    if name == "stringify" and before == "+" == scope.at(end + 1):
        kind = Kind.ESCAPE
    is_statement = before in ("", ";", "{", "}", ")", ":", "@", "await", "else") or (
        scope.starts_line(start) and before not in ("(", ",", "=", "+", ".", "[")
    )
    subject = arguments
    if scope.at(at - 1) == "." and (name in vocabulary.REPLACES or not arguments):
        subject = (*_receiver(scope, at), name, "(", *arguments)
    span = range(start - (before == "@"), end + 1)
    wraps = name in _SMALLER or (kind is Kind.ESCAPE and not is_statement)
    key = (name, "(", *arguments)
    return Guard(scope, Form.CALL, kind, key, span, span, subject, name, wraps=wraps)


def _mention(scope: Scope, at: int, kind: Kind) -> Guard:
    token = scope.tokens[at]
    start = _start(scope, at)
    span = range(start - (scope.at(start - 1) == "@"), at + 1)
    return Guard(scope, Form.MENTION, kind, (token,), span, span, (), token)


def _is_applied(scope: Scope, at: int, callers: list[str]) -> bool:
    """The function is a decorator, or is handed to a router or put in a list."""
    before, after = scope.at(_start(scope, at) - 1), scope.at(at + 1)
    if before == "@":
        return after != "."
    if before not in ("(", ",", "[") or after not in (",", ")", "]") or not callers:
        return False
    is_function = vocabulary.spaced(scope.tokens[at]).split()[0] not in (
        "is",
        "has",
        "can",
    )
    return callers[-1].lower() in _ROUTES or (
        is_function
        and (callers[-1] in ("[", "class") or "middleware" in scope.at(at - 2))
    )


def find(scope: Scope) -> Iterator[Guard]:
    # For each open bracket, what it calls.
    callers: list[str] = []
    for at, token in enumerate(scope.tokens):
        scope.file.check_time()
        if token in ("(", "[", "{"):
            is_class = scope.at(at - 2) == "class"
            called = "class" if is_class else scope.at(at - 1)
            callers.append(called if token == "(" else token)
        elif token in (")", "]", "}"):
            del callers[-1:]
        elif vocabulary.is_protection(token):
            yield _mention(scope, at, Kind.SETTING)
        elif is_literal(token):
            is_listed = callers[-1:] in (["["], ["{"]) or scope.at(at - 1) == "case"
            if (
                is_listed
                and len(token) < 20
                and vocabulary.HOSTILE.search(token[1:])
                and ".." not in token
            ):
                yield _mention(scope, at, Kind.VALIDATION)
        elif not tokens.is_word(token) or token in KEYWORDS:
            continue
        elif scope.at(at + 1) == "(" and scope.at(at - 1) != "class":
            if not _is_declaration(scope, at):
                yield _call(scope, at)
        elif (kind := vocabulary.kind_of_middleware(token)) and _is_applied(
            scope, at, callers
        ):
            yield _mention(scope, at, kind)
