"""Finds the tests that code must pass: `if`, loops, `assert` and boolean results."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from chores.review.syntax import tokens
from chores.review.weakening import terms, vocabulary
from chores.review.weakening.scopes import Scope

# A longer condition is read as far as this.
MAX_TEST = 400
# A longer block is the guarded code itself, even if it ends with `return`.
_MAX_EXIT = 150
_THROWS = {"raise", "throw", "goto", "panic", "abort", "exit", "Fatal", "Fatalf"}
_LEAVES = {"return", "continue", "break"}
_NOTHING = {"false", "False", "NULL", "nullptr", "null", "None", "nil", "0", '"', "-"}
_NOTHING |= {"", ";", "}", "undefined"}


@dataclass
class Branch:
    test: range
    body: range
    # It leaves if the test is true. An `assert` leaves if it is false.
    exits: bool = False
    is_assertion: bool = False
    # The test is what the function returns, or its failure makes that false.
    decides: bool = False
    # As in `n < max ? n : max`.
    is_choice: bool = False
    # The words of its error, if it has one.
    refusal: str = ""


def _until(scope: Scope, start: int, *stops: str, in_line: bool = False) -> int:
    """Finds the first of `stops` that is in no further brackets."""
    end = start
    for at in itertools.islice(scope.walk(start), MAX_TEST):
        goes_on = {scope.at(at - 1), scope.at(at)} & {"&&", "||", ".", "?", ":"}
        if scope.at(at) in stops or (
            in_line and at > start and scope.starts_line(at) and not goes_on
        ):
            return at
        end = (scope.closer(at) if scope.at(at) in ("(", "[", "{") else at) + 1
    return min(end, len(scope.tokens))


def _statement_end(scope: Scope, start: int) -> int:
    return _until(scope, start, ";", in_line=scope.language != "c")


def _python_branch(scope: Scope, at: int) -> Branch:
    if not scope.starts_line(at):
        stop = _until(scope, at + 1, "else", "for", ",")
        return Branch(range(at + 1, stop), range(0))
    colon = _until(scope, at + 1, ":", "else")
    if scope.at(colon) != ":" or not scope.at(colon + 1):
        return Branch(range(at + 1, colon), range(0))
    has_block = scope.starts_line(colon + 1)
    end = scope.block_end(colon + 1) if has_block else _statement_end(scope, colon + 1)
    return Branch(range(at + 1, colon), range(colon + 1, end))


def _braced_branch(scope: Scope, at: int) -> Branch:
    if scope.language == "go":
        start, stop = at + 1, _until(scope, at + 1, "{")
        after = stop
    else:
        start, stop = at + 2, scope.closer(at + 1)
        after = stop + 1
    parts = itertools.takewhile(lambda each: each < stop, scope.walk(start))
    if cuts := [each for each in parts if scope.at(each) == ";"]:
        start, stop = cuts[0] + 1, [*cuts, stop][1]
    elif scope.at(at) == "for" and scope.language != "go":
        start = stop
    if scope.at(after) == "{":
        return Branch(range(start, stop), range(after + 1, scope.closer(after)))
    return Branch(range(start, stop), range(after, _statement_end(scope, after)))


def _read_exit(scope: Scope, branch: Branch) -> None:
    """Tells a block that refuses from one that does the guarded work."""
    if not 0 < len(branch.body) <= _MAX_EXIT or not scope.at(branch.body.start):
        return
    body = scope.tokens[branch.body.start : branch.body.stop]
    block = scope.block_end(branch.body.start)
    # Its own tokens, and not those of the blocks in it.
    own = [
        body[at]
        for at in tokens.outermost(body)
        if scope.language != "python"
        or scope.block_end(branch.body.start + at) == block
    ]
    said = vocabulary.words(body)
    said += "".join(f" , {vocabulary.spaced(t)}" for t in body if not tokens.is_word(t))
    throws = _THROWS.intersection(own) or any(
        vocabulary.spaced(each).split()[-1:] in (["fatal"], ["die"], ["throw"])
        or (each.isupper() and {"RETURN", "GOTO", "THROW"} & set(each.split("_")))
        for each in own
    )
    leave = next((at for at, each in enumerate(own) if each in _LEAVES), None)
    fails = vocabulary.FAILURE.search(said) or vocabulary.DENIAL.search(said)
    result = "" if leave is None else "".join(own[leave + 1 : leave + 2])
    # It answers with an error, and leaves the work to the other branch.
    has_else = "else" in (scope.at(branch.body.stop), scope.at(branch.body.stop + 1))
    answers = has_else and len(body) < 40 and vocabulary.REFUSING_STATUS.search(said)
    if throws or answers or (leave is not None and (fails or result == "-")):
        branch.exits, branch.refusal = True, said or "error"
    elif leave is not None and (
        own[leave] != "return" or result in _NOTHING or "redirect" in own
    ):
        branch.exits, branch.decides = True, result in ("false", "False")


def _opened_by(scope: Scope, at: int) -> Branch:
    read = _python_branch if scope.language == "python" else _braced_branch
    branch = read(scope, at)
    if scope.at(at) in ("if", "elif"):
        _read_exit(scope, branch)
    return branch


def _choice(scope: Scope, at: int) -> Iterator[Branch]:
    """Yields the test of a `?:` that picks the smaller or the larger of two values."""
    values = tokens.split(
        scope.tokens[at + 1 : _until(scope, at + 1, ",", ";")], (":",)
    )
    for start in (at - sum(map(len, values)) - n for n in (1, 3)):
        test = tokens.unwrap(scope.tokens[max(0, start) : at])
        if (
            sorted(tokens.split(test, ("<", "<=", ">", ">="))) == sorted(values)
            and values[1:]
        ):
            yield Branch(range(start, at), range(0), is_choice=True)


def find(scope: Scope) -> Iterator[Branch]:
    is_python = scope.language == "python"
    keywords = ("if", "elif", "while") if is_python else ("if", "while", "for")
    for at, token in enumerate(scope.tokens):
        scope.file.check_time()
        if token == "assert" and is_python:
            stop = _until(scope, at + 1, ",", in_line=True)
            yield Branch(range(at + 1, stop), range(0), is_assertion=True)
        elif token in ("return", "=", ":=", "=>"):
            if (
                scope.language != "c"
                and token == "return"
                and scope.starts_line(at + 1)
            ):
                continue
            stop = min(_statement_end(scope, at + 1), at + MAX_TEST)
            if terms.is_boolean(scope.tokens[at + 1 : stop]):
                yield Branch(range(at + 1, stop), range(0), decides=token == "return")
        elif token == "case" and scope.language == "go":
            colon = _until(scope, at + 1, ":")
            body = range(colon + 1, _until(scope, colon + 1, "case", "default"))
            _read_exit(scope, branch := Branch(range(at + 1, colon), body))
            if terms.is_boolean(test := scope.tokens[at + 1 : colon]) or {
                "<",
                ">",
                "!",
            } & set(test):
                yield branch
        elif token == "?" and scope.language == "c":
            yield from _choice(scope, at)
        elif token in keywords and scope.at(at - 1) not in ("#", "."):
            if scope.language in ("python", "go") or scope.at(at + 1) == "(":
                yield _opened_by(scope, at)
