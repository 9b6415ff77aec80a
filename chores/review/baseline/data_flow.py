"""Describes the data that reaches a flaw, whatever the local variables are called.

Two flaws with one description are the same expression, fed by the same assignments
on the same conditions.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chores.review.baseline.control_flow import Context, ControlFlow
from chores.review.syntax import tokens
from chores.review.syntax.outline import Block
from chores.review.syntax.tokens import Tokens

LANGUAGES = ("python", "js", "go", "c")
# Past one of these, any edit to the function counts as a change of the data.
_MAX_WRITES = 50
_MAX_LENGTH = 4000

_ASSIGN = ("=", ":=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=")
_DECLARE = ("const", "let", "var")
_KEYWORDS = (*_DECLARE, "if", "else", "for", "char", "int", "auto", "static", "_")
_MEMBER = (".", "?.", "->")
_SELF = ("self", "this", "cls")
_HEADER = re.compile(r"(?:if|else|for|while|switch|function|func|class)\b")
_CONSTANT = re.compile(r'["\d]|(?:[Tt]rue|[Ff]alse)$')
# Methods that write to their object, and functions that write to an argument.
_MUTATOR = re.compile(
    r"(?i)append\w*|extend|insert|push\w*|unshift|splice|update|add|set\w*|write\w*"
)
_WRITES_ARGUMENT = re.compile(
    r"v?(?:as|sn?)printf|Fprint\w*|str[nl]?c(?:py|at)|mem(?:cpy|move)|assign|copy"
    r"|f?gets|getline|f?read|recv|[fs]?scanf|Unmarshal|Decode"
)


class _Write(NamedTuple):
    """A statement that may change a variable."""

    block: Block
    start: int
    code: Tokens


def _variables(code: Tokens) -> Iterator[tuple[int, str]]:
    """The positions and names of its words, other than members and keyword arguments."""
    outermost = set(tokens.outermost(code))
    for at, token in enumerate(code):
        before, after = "".join(code[at - 1 : at]), code[at + 1 : at + 3]
        if not tokens.is_word(token) or before in _MEMBER or token in _KEYWORDS:
            continue
        if at not in outermost and before in ("(", ",") and after[:1] == ("=",):
            continue
        yield at, "".join((token, *after)) if token in _SELF else token


def _names(code: Tokens) -> list[str]:
    return [name for _, name in _variables(code)]


def _in_templates(code: Tokens) -> list[str]:
    values = " ".join(token.partition("{")[2] for token in code if token[0] == "`")
    return re.findall(r"(?:(?:self|this|cls)\.)?\w+", values)


def _uses(code: Tokens) -> list[str]:
    return _names(code) + _in_templates(code)


def _written(code: Tokens) -> set[str]:
    found = set(_names(sum(tokens.split(code, _ASSIGN)[:-1], ())))
    if "for" in code[:2]:
        found.update(_names(tokens.split(code, ("in", "of", ";", ":"))[0]))
    for at, name in _variables(code):
        after = code[at + (3 if code[at] in _SELF else 1) :][:3]
        is_mutated = after[::2] == (".", "(") and _MUTATOR.fullmatch(after[1])
        if is_mutated or code[at - 1 : at] == ("as",) or "".join(after[:1]) in _ASSIGN:
            found.add(name)
    if code[1:2] == ("(",) or code[1:4:2] == (".", "("):
        call = code.index("(")
        if _WRITES_ARGUMENT.fullmatch(code[call - 1]):
            found.update(_names(code[call:])[: 2 if code[0] in ("read", "recv") else 1])
    return found


def _before_body(code: Tokens) -> Tokens:
    """Cuts the code at the body of its first function."""
    for at in range(1, len(code)):
        if code[at] == "{" and code[at - 1] in (")", "=>"):
            return code[:at]
    return code


def _defines(write: _Write, name: str) -> bool:
    """The write gives the name a value that does not depend on an earlier one."""
    target, *value = tokens.split(write.code, ("=", ":="))
    is_plain = all(tokens.is_word(each) or each in ("*", ",", ":") for each in target)
    return (
        bool(value)
        and is_plain
        and target[:1] not in (("if",), ("else",), ("for",), ("while",))
        and name in target
        and _uses(write.code).count(name) == 1
    )


class DataFlow:
    def __init__(self, control_flow: ControlFlow) -> None:
        self._control_flow = control_flow
        self._outline = control_flow.outline
        self._context = functools.cache(control_flow.at)
        self._writes = functools.cache(self._find_writes)

    def _tokens(self, span: slice) -> Tokens:
        text = self._outline.text[span]
        if len(text) > _MAX_LENGTH:
            return (*tokens.tokenize(text[:_MAX_LENGTH]), f"#{hash(text)}")
        code = tokens.tokenize(text)
        if code and code[0] in _DECLARE:
            code = code[1:]
        for at in tokens.outermost(code):
            if code[at] in _ASSIGN:
                code = (*code[: at + 1], *tokens.unwrap(code[at + 1 :]))
                break
        return tokens.as_concatenation(self._outline.language, tokens.unwrap(code))

    @functools.cached_property
    def _blocks(self) -> dict[Block, list[Block]]:
        """Each function's blocks."""
        found = defaultdict(list)
        for block, function in self._control_flow.functions.items():
            found[function].append(block)
        return found

    def _statements(self, block: Block) -> Iterator[slice]:
        """Yields statements without their nested blocks. `{a} = b` is one statement."""
        outline, start = self._outline, None
        for statement in block.statements:
            if start is not None and outline.masked[statement.start] == "=":
                statement = slice(start, statement.stop)
            start = statement.start
            if _HEADER.match(outline.masked, start) and outline.language != "python":
                statement = slice(start, outline.find("{", start, statement.stop))
            if not outline.masked.startswith(("def ", "async def "), start):
                yield statement

    def _find_writes(self, function: Block) -> dict[str, list[_Write]]:
        writes = [
            _Write(block, span.start, self._tokens(span))
            for block in self._blocks[function]
            for span in self._statements(block)
        ]
        # What only a callback writes to is taken to be the callback's own.
        found: dict[str, list[_Write]] = {
            name: [] for write in writes for name in _written(_before_body(write.code))
        }
        for write in sorted(writes, key=lambda each: each.start):
            for name in _written(write.code) & found.keys():
                found[name].append(write)
        return found

    def _reaching_writes(self, name: str, offset: int) -> list[_Write]:
        """The writes to a name that may count at `offset`, in the nearest function with any."""
        block: Block | None
        block, before = self._outline.locate(offset)
        stop = before.start
        # A later write counts only on a loop's next turn.
        end = max(stop, self._control_flow.loop_end(block))
        while block:
            function = self._control_flow.functions[block]
            writes = self._writes(function).get(name, [])
            if found := [w for w in writes if w.start < end and w.start != stop]:
                return found
            block, end = function.parent, len(self._outline.text)
            stop = self._outline.trim(function.header).start
        return []

    def _whole_strings(self, start: int, stop: int) -> slice:
        """Widens a match to all of the string in which it begins or ends."""
        text, masked = self._outline.text, self._outline.masked
        limit = min(len(text), stop + _MAX_LENGTH)
        if masked[start : start + 1] in ('"', text[start : start + 1]):
            if masked.count('"', start, stop) % 2:
                stop = max(stop, masked.find('"', stop, limit) + 1)
            return slice(start, stop)
        opening = masked.rfind('"', max(0, start - _MAX_LENGTH), start)
        # In a hunk, a string that spans lines may really be the code between two strings.
        if opening < 0 or "\n" in text[opening:start]:
            return slice(start, stop)
        opening -= masked[opening - 1 : opening] == "f"
        return slice(opening, max(stop, self._outline.find(",;\n", opening, limit)))

    def _flags(self, context: Context, offset: int) -> Iterator[Tokens]:
        """Yields the writes of each name that a condition tests and a constant sets."""
        for name in {name for each in context.conditions for name in _names(each)}:
            codes = [w.code for w in self._reaching_writes(name, offset)[:_MAX_WRITES]]
            ends = (code[-2:] for code in codes if code[1:])
            if any(sign in _ASSIGN and _CONSTANT.match(value) for sign, value in ends):
                yield ("#set", *(token for code in codes for token in (*code, ";")))

    def describe(self, start: int, stop: int) -> tuple[Tokens, Context]:
        """Returns the expression with what feeds it, and its context. Locals are numbered."""
        context = self._context(start)
        expression = self._tokens(self._whole_strings(start, stop))
        # A name inside a template string is not renumbered there, so not anywhere.
        pinned = set(_in_templates(expression))
        names = list(dict.fromkeys(_uses(expression)))
        feeds: list[tuple[str, _Write]] = []
        local: dict[str, str] = {}
        for name in names:
            writes = self._reaching_writes(name, start)
            if len(feeds) + len(writes) > _MAX_WRITES:
                function = self._control_flow.functions[self._outline.locate(start)[0]]
                return (*expression, *self._control_flow.digest(function)), context
            for first in writes[:1]:
                if first.start < start < first.block.stop and _defines(first, name):
                    local[name] = f"#local {len(local)}"
            for write in writes:
                feeds.append((name, write))
                pinned.update(_in_templates(write.code))
                names += [n for n in dict.fromkeys(_uses(write.code)) if n not in names]

        def numbered(code: Tokens) -> Tokens:
            found = {at: local.get(n) for at, n in _variables(code) if n not in pinned}
            return tuple(found.get(at) or token for at, token in enumerate(code))

        description = list(numbered(expression))
        conditions = set(map(numbered, context.conditions))
        conditions.update(map(numbered, self._flags(context, start)))
        for number, (name, write) in enumerate(feeds):
            there = self._context(write.start).conditions
            description += ("#fed by", *numbered(write.code))
            for condition in sorted(map(numbered, there - context.conditions)):
                description += ("#if", *condition)
            # A test of a variable is worth less once it comes before the write.
            later = (each for each in context.conditions - there if name in each)
            conditions.update((f"#after {number}", *numbered(each)) for each in later)
        return tuple(description), Context(context.scopes, frozenset(conditions))
