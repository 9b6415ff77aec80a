"""Finds the guards that are calls, decorators, middleware, flags or entries of a list."""

import re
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
# These run the functions that they are given before, or instead of, other code.
_APPLIES = re.compile(
    r"(?i)use|get|post|put|patch|delete|all|any|route|group|combo|handle(?:func)?|with"
    r"|depends|security|useguards|map|filter|every"
)
_QUERIES = re.compile(
    r"get(?:_object_or_404)?|filter(?:_by)?|find\w*|where|(?:update|delete)\w*"
)
_OWNER = re.compile(r"(?:owner|user|author|tenant|org|organization)(?:_?[iI]d)?")
_CALLER = re.compile(
    r"[=:] (?:self \. )?(?:(?:req|request|g) \. (?:session \. )?user|current_?[uU]ser)"
)
_JOINS = re.compile(r"[jJ]oin|resolve|[oO]pen")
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


def _kind_of_call(scope: Scope, at: int, arguments: Tokens, caller: str) -> Kind | None:
    name = scope.tokens[at]
    if name in vocabulary.REPLACES:
        pattern = next(filter(is_literal, arguments[:3]), "")[1:]
        # The reverse of an escape turns `&lt;` into `<`.
        undoes = pattern.startswith("&") and pattern.endswith(";")
        is_special = len(pattern) < 60 and vocabulary.SPECIAL.search(pattern)
        return Kind.ESCAPE if is_special and not undoes else None
    if name in _SMALLER and scope.language in ("c", "go"):
        is_size = vocabulary.SIZE.search(vocabulary.words(arguments))
        return Kind.BOUNDS if is_size else None
    # These guard only where they stand.
    around = scope.at(_start(scope, at) - 1), scope.at(scope.closer(at + 1) + 1)
    if name == "stringify" and around == ("+", "+"):
        return Kind.ESCAPE
    if name in ("basename", "Base") and _JOINS.fullmatch(caller):
        return Kind.ESCAPE
    if name == "relative_to" and not caller and scope.starts_line(_start(scope, at)):
        return Kind.VALIDATION
    if _APPLIES.fullmatch(caller) and scope.language != "python":
        return vocabulary.kind_of_middleware(name)
    return vocabulary.kind_of_name(name)


def _call(scope: Scope, at: int, caller: str) -> Guard:
    name, start, end = scope.tokens[at], _start(scope, at), scope.closer(at + 1)
    arguments = scope.tokens[at + 2 : min(end, at + _MAX_ARGUMENTS)]
    kind = _kind_of_call(scope, at, arguments, caller)
    before = scope.at(start - 1)
    is_statement = before in ("", ";", "{", "}", ")", "@", "await", "else") or (
        scope.starts_line(start) and before not in ("(", ",", "=", "+", ".", "[")
    )
    subject = arguments
    if scope.at(at - 1) == "." and (name in vocabulary.REPLACES or not arguments):
        subject = (*_receiver(scope, at), name, "(", *arguments)
    span = range(start - (before == "@"), end + 1)
    wraps = name in _SMALLER or (kind is Kind.ESCAPE and not is_statement)
    key = (name, "(", *arguments)
    return Guard(
        scope,
        Form.CALL,
        kind,
        key,
        span,
        span,
        subject,
        name,
        wraps=wraps,
        is_statement=is_statement,
    )


def _mention(scope: Scope, at: int, kind: Kind) -> Guard:
    token = scope.tokens[at]
    start = _start(scope, at)
    stop = at + 1
    if scope.at(stop) in ("=", ":") and not is_literal(token):
        while scope.at(stop) in ("=", ":", ".") and tokens.is_word(scope.at(stop + 1)):
            stop += 2
    span = range(start - (scope.at(start - 1) == "@"), stop)
    return Guard(scope, Form.MENTION, kind, (token,), span, span, (), token)


def _kind_of_name(scope: Scope, at: int, callers: list[str]) -> Kind | None:
    """For a decorator, middleware, or a query's condition on its caller."""
    name, before, after = (
        scope.tokens[at],
        scope.at(_start(scope, at) - 1),
        scope.at(at + 1),
    )
    if before == "@" and after != ".":
        return vocabulary.kind_of_middleware(name)
    if before not in ("(", ",", "[", "{") or not callers:
        return None
    if _OWNER.fullmatch(name) and any(map(_QUERIES.fullmatch, callers[-3:])):
        is_callers = _CALLER.match(" ".join(scope.tokens[at + 1 : at + 10]))
        return Kind.PERMISSION if is_callers else None
    if before == "{" or after not in (",", ")", "]"):
        return None
    if _APPLIES.fullmatch(callers[-1]):
        is_router = scope.language != "python" or callers[-1][0].isupper()
        if is_router and name in ("protect", "admin"):
            return Kind.PERMISSION
        return (
            vocabulary.kind_of_middleware if is_router else vocabulary.kind_of_name
        )(name)
    # In a list, `is_admin` is a value, and `IsAdmin` a class.
    is_value = re.match(r"(?:is|has|can)(?![a-z])", name)
    if callers[-1] in ("[", "class") and not is_value:
        return vocabulary.kind_of_name(name)
    return None


def _is_denied_value(scope: Scope, at: int, caller: str) -> bool:
    token = scope.tokens[at]
    is_listed = caller in ("[", "{") or scope.at(at - 1) == "case"
    return (
        is_listed
        and ".." not in token
        and len(token) < 20
        and bool(vocabulary.hostile((token,)))
    )


def find(scope: Scope) -> Iterator[Guard]:
    # For each open bracket, what it calls.
    callers: list[str] = []
    for at, token in enumerate(scope.tokens):
        scope.file.check_time()
        caller = "".join(callers[-1:])
        if token in ("(", "[", "{"):
            called = "class" if scope.at(at - 2) == "class" else scope.at(at - 1)
            callers.append(called if token == "(" else token)
        elif token in (")", "]", "}"):
            del callers[-1:]
        elif vocabulary.is_protection(token):
            yield _mention(scope, at, Kind.SETTING)
        elif is_literal(token) and _is_denied_value(scope, at, caller):
            yield _mention(scope, at, Kind.VALIDATION)
        elif not tokens.is_word(token) or token in KEYWORDS:
            continue
        elif scope.at(at + 1) == "(" and scope.at(at - 1) != "class":
            if not _is_declaration(scope, at):
                yield _call(scope, at, caller)
        elif kind := _kind_of_name(scope, at, callers):
            yield _mention(scope, at, kind)
