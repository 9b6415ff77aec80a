"""Describes the data that a flawed part is given, whatever its locals are called.

Two flawed parts with one description are the same expression, fed by the same
assignments on the same conditions.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from chores.review import tokens
from chores.review.outline import Block
from chores.review.places import Place, Places
from chores.review.tokens import Tokens

KINDS = ("python", "js", "go", "c")
# Past one of these, any edit to the function counts as a change of the data.
_MAX_WRITES = 50
_MAX_LENGTH = 4000

_ASSIGN = ("=", ":=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=")
_DECLARE = ("const", "let", "var")
_KEYWORDS = (*_DECLARE, "if", "else", "for", "char", "int", "auto", "static", "_")
_MEMBER = (".", "?.", "->")
_SELF = ("self", "this", "cls")
_HEADING = re.compile(r"(?:if|else|for|while|switch|function|func|class)\b")
_CONSTANT = re.compile(r'["\d]|(?:[Tt]rue|[Ff]alse)$')
# Methods that write to their object, and functions that write to an argument.
_MUTATOR = re.compile(
    r"(?i)append\w*|extend|insert|push\w*|unshift|splice|update|add|set\w*|write\w*"
)
_FILLER = re.compile(
    r"v?(?:as|sn?)printf|Fprint\w*|str[nl]?c(?:py|at)|mem(?:cpy|move)|assign|copy"
    r"|f?gets|getline|f?read|recv|[fs]?scanf|Unmarshal|Decode"
)


@dataclass(frozen=True)
class _Write:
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
    templates = (token for token in code if token[0] == "`")
    return [
        name
        for template in templates
        for name in re.findall(
            r"(?:(?:self|this|cls)\.)?\w+", template.partition("{")[2]
        )
    ]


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
        if _FILLER.fullmatch(code[call - 1]):
            found.update(_names(code[call:])[: 2 if code[0] in ("read", "recv") else 1])
    return found


def _before_body(code: Tokens) -> Tokens:
    """Up to the body of the first function in it."""
    for at in range(1, len(code)):
        if code[at] == "{" and code[at - 1] in (")", "=>"):
            return code[:at]
    return code


def _defines(write: _Write, name: str) -> bool:
    """It gives the name a value that owes nothing to an earlier one."""
    target, *value = tokens.split(write.code, ("=", ":="))
    is_plain = all(tokens.is_word(each) or each in ("*", ",", ":") for each in target)
    uses = _names(write.code) + _in_templates(write.code)
    return (
        bool(value)
        and is_plain
        and target[:1] not in (("if",), ("else",), ("for",), ("while",))
        and name in target
        and uses.count(name) == 1
    )


class Values:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._outline = places.outline
        self._place = functools.cache(places.at)
        self._writes = functools.cache(self._find_writes)

    def _read(self, part: slice) -> Tokens:
        text = self._outline.text[part]
        if len(text) > _MAX_LENGTH:
            return (*tokens.read(text[:_MAX_LENGTH]), f"#{hash(text)}")
        code = tokens.read(text)
        if code and code[0] in _DECLARE:
            code = code[1:]
        for at in tokens.outermost(code):
            if code[at] in _ASSIGN:
                code = (*code[: at + 1], *tokens.unwrap(code[at + 1 :]))
                break
        return tokens.as_sums(self._outline.kind, tokens.unwrap(code))

    @functools.cached_property
    def _blocks(self) -> dict[Block, list[Block]]:
        """Those of each function."""
        found = defaultdict(list)
        for block, function in self._places.functions.items():
            found[function].append(block)
        return found

    def _statements(self, block: Block) -> Iterator[slice]:
        """Without the blocks that they head. `{a} = b` is one statement."""
        outline, start = self._outline, None
        for statement in block.statements:
            if start is not None and outline.bare[statement.start] == "=":
                statement = slice(start, statement.stop)
            start = statement.start
            if _HEADING.match(outline.bare, start) and outline.kind != "python":
                statement = slice(start, outline.until("{", start, statement.stop))
            if not outline.bare.startswith(("def ", "async def "), start):
                yield statement

    def _find_writes(self, function: Block) -> dict[str, list[_Write]]:
        writes = [
            _Write(block, part.start, self._read(part))
            for block in self._blocks[function]
            for part in self._statements(block)
        ]
        # What only a callback writes to is taken to be the callback's own.
        found: dict[str, list[_Write]] = {
            name: [] for write in writes for name in _written(_before_body(write.code))
        }
        for write in sorted(writes, key=lambda each: each.start):
            for name in _written(write.code) & found.keys():
                found[name].append(write)
        return found

    def _reaching(self, name: str, offset: int) -> list[_Write]:
        """The writes to a name that may count at `offset`, in the nearest function with any."""
        block: Block | None
        block, before = self._outline.locate(offset)
        stop = before.start
        # A later write counts only on a loop's next turn.
        end = max(stop, self._places.loop_end(block))
        while block:
            function = self._places.functions[block]
            writes = self._writes(function).get(name, [])
            if found := [w for w in writes if w.start < end and w.start != stop]:
                return found
            block, end = function.parent, len(self._outline.text)
            stop = self._outline.trim(function.heading).start
        return []

    def _span(self, start: int, stop: int) -> slice:
        """With all of the string in which a match begins or ends."""
        text, bare = self._outline.text, self._outline.bare
        limit = min(len(text), stop + _MAX_LENGTH)
        if bare[start : start + 1] in ('"', text[start : start + 1]):
            is_cut = bare.count('"', start, stop) % 2
            return slice(
                start, max(stop, bare.find('"', stop, limit) + 1) if is_cut else stop
            )
        opening = bare.rfind('"', max(0, start - _MAX_LENGTH), start)
        # In a hunk, a string that spans lines may really be the code between two strings.
        if opening < 0 or "\n" in text[opening:start]:
            return slice(start, stop)
        opening -= bare[opening - 1 : opening] == "f"
        return slice(opening, max(stop, self._outline.until(",;\n", opening, limit)))

    def _flags(self, place: Place, offset: int) -> Iterator[Tokens]:
        """For each name that is tested on the way and set to a constant, its writes."""
        for name in {name for each in place.conditions for name in _names(each)}:
            codes = [write.code for write in self._reaching(name, offset)[:_MAX_WRITES]]
            if any(
                code[-2] in _ASSIGN and _CONSTANT.match(code[-1])
                for code in codes
                if code[1:]
            ):
                yield ("#set", *(token for code in codes for token in (*code, ";")))

    def describe(self, start: int, stop: int) -> tuple[Tokens, Place]:
        """The flawed part with what feeds it, and its place. Locals are numbered in both."""
        place = self._place(start)
        flawed = self._read(self._span(start, stop))
        pinned = set(_in_templates(flawed))
        names = list(dict.fromkeys(_names(flawed) + _in_templates(flawed)))
        feeds: list[tuple[str, _Write]] = []
        local: dict[str, str] = {}
        for name in names:
            writes = self._reaching(name, start)
            if len(feeds) + len(writes) > _MAX_WRITES:
                function = self._places.functions[self._outline.locate(start)[0]]
                return (*flawed, *self._places.digest(function)), place
            first = writes[0] if writes else None
            if (
                first
                and first.start < start < first.block.stop
                and _defines(first, name)
            ):
                local[name] = f"#local {len(local)}"
            for write in writes:
                feeds.append((name, write))
                pinned.update(_in_templates(write.code))
                used = dict.fromkeys(_names(write.code) + _in_templates(write.code))
                names += [each for each in used if each not in names]

        def numbered(code: Tokens) -> Tokens:
            found = {
                at: local.get(name)
                for at, name in _variables(code)
                if name not in pinned
            }
            return tuple(found.get(at) or token for at, token in enumerate(code))

        description = list(numbered(flawed))
        conditions = set(map(numbered, (*place.conditions, *self._flags(place, start))))
        for number, (name, write) in enumerate(feeds):
            there = self._place(write.start).conditions
            description += ("#fed by", *numbered(write.code))
            for condition in sorted(map(numbered, there - place.conditions)):
                description += ("#if", *condition)
            # A test of a variable is worth less once it comes before the write.
            conditions.update(
                (f"#after {number}", *numbered(each))
                for each in place.conditions - there
                if name in each
            )
        return tuple(description), Place(place.scopes, frozenset(conditions))
