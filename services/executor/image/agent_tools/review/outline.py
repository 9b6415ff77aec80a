"""Tells code from comments and strings, and says where in a file a line runs.

It goes by brackets and indentation, so that it works on a hunk as on a whole file.
"""

import functools
import itertools
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from . import kinds

_QUOTED = r""""(?:\\[\s\S]|[^"\\\n])*+"?|'(?:\\[\s\S]|[^'\\\n])*+'?"""
_SLASHES = r"(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))"
_JS_REGEX = r"(?<=[=(,:!&|?;{\[])[ \t]*+/(?![*/])(?:\\.|\[(?:\\.|[^]\\\n]){0,200}+\]|[^/\\\n]){1,300}+/"
_HASH = rf"(?P<comment>(?<!\S)#.*)|\\.|{_QUOTED}"
_LEXERS = {
    "python": r"(?P<comment>#.*)|(?P<mark>\"{3}|'{3})(?s:\\.|.)*?(?:(?P=mark)|\Z)|"
    + _QUOTED,
    "js": rf"{_SLASHES}|{_JS_REGEX}|`(?:\\[\s\S]|[^`\\])*+`?|{_QUOTED}",
    "go": rf"{_SLASHES}|`[^`]*+`?|{_QUOTED}",
    "c": rf"""{_SLASHES}|\bR"(?P<mark>\w*)\((?s:.*?)(?:\)(?P=mark)"|\Z)"""
    rf"|(?<=[0-9a-fA-F])'(?=[0-9a-fA-F])|{_QUOTED}",
    "bash": _HASH,
    kinds.RECIPE: _HASH,
}
# No more of a statement than this is read as the heading of a block.
_MAX_HEADING = 400
_JUMP = re.compile(r"(?:return|throw|raise|break|continue|goto|panic|(?:\w+\.)?exit)\b")
_CONDITION = re.compile(r"(?:else\s+)?(?:if|elif|while)\b\s*")
_BRANCH = re.compile(
    r"else\b|elif\b|except\b|catch\b|case\b|for\b.*(?:\[\]|\(\)|\(0\))\W*$"
)
_ANONYMOUS = re.compile(r"\b(?:function|func|lambda)\b|=>")
_ROUTE = re.compile(r"""([\w.$]{1,80})\(\s*["'`]([^"'`]*)["'`]\s*,""")
_ROUTE_DECORATOR = re.compile(
    r"@[\w.]*\b(?:route|get|post|put|patch|delete|websocket|api_view)\b"
)
_NAMED = re.compile(
    r"\b(?:def|class|function\*?|func(?:\s*\([^()]*\))?)\s+([\w$]+)\s*[(\[<:{\s]"
    r"|(?<![\w$])([\w$]+)\s*(?::[^=(]*)?(?::?=|:)\s*(?:async\s+)?"
    r"(?:function\b|func\b|\([^;]*\)[^()]*=>|[\w$]+\s*=>)"
)
_METHOD = re.compile(
    r"(?!(?:if|else|for|while|switch|catch|return|with)\b)[^(=]*?([\w$]+)\s*\(.*\)[^()]*$",
    re.DOTALL,
)


def essence(code: str) -> str:
    """What is left of code that no formatter would change."""
    return re.sub(r"""[\s,;()'"`\\]""", "", code)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def blank(kind: str, text: str, strings: bool) -> str:
    """With spaces for its comments, and for what its strings hold if `strings`."""

    def replace(token: re.Match[str]) -> str:
        if token["comment"]:
            return _blank(token[0])
        # It must not end a Python statement, so a string loses its line ends.
        return (
            '"'.ljust(len(token[0]) - 1) + '"' * (len(token[0]) > 1)
            if strings
            else token[0]
        )

    return re.sub(_LEXERS.get(kinds.family(kind), _LEXERS["c"]), replace, text)


@dataclass(frozen=True)
class Scope:
    """A function, a class or a route's handler."""

    name: str
    # The essence of its code.
    body: str
    # The file calls it, exports it or gives it a route.
    is_used: bool


@dataclass(frozen=True)
class Place:
    scopes: tuple[Scope, ...] = ()
    # What must hold for it to run.
    conditions: frozenset[str] = frozenset()


@dataclass(eq=False)
class _Block:
    parent: "_Block | None"
    heading: slice
    # The heading of the block before it, which an `else` refers to.
    previous: slice
    stop: int
    # Where a `return` or the like leaves the rest of it unreachable.
    dead_from: int
    # What the walk needs while it is inside.
    last_heading: slice
    depth: int = 0
    statement: int = 0
    # For a block that began before the hunk did, what tells it from the others.
    level: int = 0


class Outline:
    def __init__(self, kind: str, lines: list[str]) -> None:
        self._kind = kinds.family(kind)
        self._source = "\n".join(lines) + "\n"
        self.lines = lines
        self._places: dict[_Block, Place] = {}

    @functools.cached_property
    def text(self) -> str:
        """With no comments."""
        return blank(self._kind, self._source, strings=False)

    @functools.cached_property
    def bare(self) -> str:
        """With no comments, and with empty strings."""
        return blank(self._kind, self._source, strings=True)

    @functools.cached_property
    def starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, column: int) -> int:
        """`line` counts from 1, and `column` from 0."""
        if line < 1 or line > len(self.lines):
            return 0 if line < 1 else len(self._source)
        return self.starts[line - 1] + column

    def _block(self, parent: _Block | None, heading: slice) -> _Block:
        previous = slice(0, 0)
        if parent:
            previous, parent.last_heading = parent.last_heading, heading
        end = len(self._source)
        return _Block(
            parent, heading, previous, end, end, slice(0, 0), 0, heading.stop + 1
        )

    def _outermost(self, start: int, level: int) -> _Block:
        block = self._block(None, slice(0, start - 1))
        block.level = level
        return block

    def _end_statement(self, block: _Block, at: int) -> None:
        words = self.bare[block.statement : at].lstrip()
        if _JUMP.match(words):
            block.dead_from = min(block.dead_from, at)
        block.statement = at + 1

    def _indented(self) -> Iterator[tuple[int, _Block, int]]:
        block, depth, start = self._outermost(0, len(self._source)), 0, 0
        decorated = None
        yield 0, block, 0
        for token in re.finditer(r"[][(){}]|(?<!\\)\n", self.bare):
            if token[0] != "\n":
                depth = max(0, depth + (1 if token[0] in "([{" else -1))
            if token[0] != "\n" or depth:
                continue
            begin, start = start, token.end()
            line = self.bare[begin : token.start()]
            if not (words := line.strip()):
                continue
            indent = len(line[: line.index(words[0])].rpartition("\f")[2].expandtabs())
            while block.parent and indent <= block.depth:
                block.stop, block = begin, block.parent
            if not block.parent and indent < block.level:
                block = self._outermost(begin, indent)
            block.statement = begin
            yield begin, block, begin
            self._end_statement(block, token.start())
            if words.startswith("@"):
                decorated = begin if decorated is None else decorated
                continue
            if words.endswith(":"):
                heading = slice(
                    begin if decorated is None else decorated, token.start()
                )
                block = self._block(block, heading)
                block.depth = indent
            decorated = None

    def _ends_at_line_end(self, block: _Block, at: int) -> bool:
        words = self.bare[max(block.statement, at - _MAX_HEADING) : at].strip()
        if not words or words.startswith("#"):
            return True
        if self._kind == "c" or words[-1] in "=+-*/,.&|?:<>" or words == "else":
            return False
        if (
            self._kind == "js"
            and _CONDITION.match(words)
            and self._is_only_heading(words)
        ):
            return False
        return self.bare[at : at + 200].lstrip()[:1] not in tuple("{.?:&|")

    @staticmethod
    def _is_only_heading(words: str) -> bool:
        return _closing(words, words.find("(")) == len(words) - 1

    def _braced(self) -> Iterator[tuple[int, _Block, int]]:
        block = self._outermost(0, 0)
        yield 0, block, 0
        for token in re.finditer(r"[][(){};\n]", self.bare):
            mark, at = token[0], token.start()
            if mark in "([":
                block.depth += 1
            elif mark in ")]":
                block.depth = max(0, block.depth - 1)
            elif mark == "{":
                block = self._block(block, slice(block.statement, at))
            elif mark == "}" and block.parent:
                block.stop, block = at, block.parent
                if not block.depth:
                    self._end_statement(block, at)
            elif mark == "}":
                block = self._outermost(at + 1, block.level + 1)
            elif block.depth:
                continue
            elif (
                self._kind != "go" if mark == ";" else self._ends_at_line_end(block, at)
            ):
                self._end_statement(block, at)
            yield at + 1, block, block.statement

    @functools.cached_property
    def _statements(self) -> list[tuple[int, _Block, int]]:
        """From each offset on: the block, and where the statement began."""
        return list(self._indented() if self._kind == "python" else self._braced())

    def _words(self, part: slice) -> tuple[str, str]:
        """A heading with its strings, and without."""
        bare = self.bare[part]
        start = part.start + len(bare) - len(bare.lstrip())
        part = slice(start, min(part.stop, start + _MAX_HEADING))
        return self.text[part], self.bare[part]

    def _conditions(self, heading: slice, previous: slice) -> set[str]:
        text, bare = self._words(heading)
        found = set()
        if branch := _BRANCH.match(bare):
            found.add(essence(branch[0]))
            if branch[0] in ("else", "elif"):
                found.add("not " + essence(self._words(previous)[0]))
        if keyword := _CONDITION.match(bare):
            start, stop = keyword.end(), len(bare)
            if self._kind == "python":
                stop = bare.rfind(":")
            elif self._kind != "go":
                start, stop = start + 1, _closing(bare, start)
            test = text[start : max(start, stop)]
            is_all = not re.search(r"\|\||\bor\b|\?|\bif\b|(?:!|\bnot)\s*\(", test)
            found.update(
                map(essence, re.split(r"&&|\band\b", test) if is_all else [test])
            )
        found.update(
            re.findall(r"(?<![\w.!])([\w.!]+)\s*(?:&&|\band\b|\?(?![.?:]))", bare)
        )
        return found - {""}

    def _scope(self, block: _Block, text: str, bare: str) -> Scope | None:
        route = _ROUTE.search(text) if _ANONYMOUS.search(bare) else None
        named = _NAMED.search(bare + " ")
        if (
            not named
            and self._kind in ("js", "c", "bash")
            and not _ANONYMOUS.search(bare)
        ):
            named = _METHOD.match(bare) if bare.count("(") == bare.count(")") else None
        body = essence(self.text[block.heading.stop : block.stop])
        if route and self._kind != "python":
            return Scope(f"{route[1]} {route[2]}", body, True)
        if not named:
            return None
        name = named[named.lastindex or 0]
        is_used = bool(_ROUTE_DECORATOR.search(bare)) or bare.startswith("export")
        return Scope(name, body, is_used or self._names[name] > 1)

    @functools.cached_property
    def _names(self) -> Counter[str]:
        """How often each name occurs, other than as a member of some other object."""
        names = re.findall(r"(?<![\w$.])(?:self\.|this\.|cls\.)?([\w$]+)", self.bare)
        return Counter(names)

    def _place_of(self, block: _Block) -> Place:
        chain = []
        while block.parent and block not in self._places:
            chain.append(block)
            block = block.parent
        place = self._places.get(block, Place((), frozenset([f"level {block.level}"])))
        for inner in reversed(chain):
            text, bare = self._words(inner.heading)
            scope = self._scope(inner, text, bare)
            conditions = self._conditions(inner.heading, inner.previous)
            if not scope and _ANONYMOUS.search(bare):
                conditions.add("in a callback")
            if (
                not scope
                and inner.parent
                and inner.parent.dead_from < inner.heading.start
            ):
                conditions.add("unreachable")
            scopes = (*place.scopes, scope) if scope else place.scopes
            place = self._places[inner] = Place(scopes, place.conditions | conditions)
        return place

    @functools.cached_property
    def _directives(self) -> list[tuple[int, frozenset[str]]]:
        """From each offset on, the conditions of the build."""
        if self._kind == "go":
            tags = re.findall(r"(?m)^//(?:go:| \+)build (.*)", self._source)
            return [(0, frozenset(map(essence, tags)))]
        found: list[tuple[int, frozenset[str]]] = [(0, frozenset())]
        stack: list[str] = []
        pattern = r"(?m)^[ \t]*#[ \t]*(if|el|endif)(.*)"
        for line in re.finditer(pattern, self.bare if self._kind == "c" else ""):
            outer = stack.pop() if stack and line[1] != "if" else ""
            if line[1] != "endif":
                stack.append(outer[-_MAX_HEADING:] + essence(line[0]))
            found.append((line.end(), frozenset(stack[-20:])))
        return found

    @functools.cached_property
    def _scope_names(self) -> set[str]:
        blocks = {block for _, block, _ in self._statements}
        return {
            scope.name
            for block in blocks
            for scope in self._place_of(block).scopes[-1:]
        }

    def has_scope(self, name: str) -> bool:
        return name in self._scope_names

    def place(self, offset: int) -> Place:
        at = bisect_right(self._statements, offset, key=lambda each: each[0])
        built = bisect_right(self._directives, offset, key=lambda each: each[0])
        conditions = set(self._directives[built - 1][1])
        _, block, statement = self._statements[at - 1]
        # What precedes it in its statement, as in `if (a) f()`, is a block without braces.
        before = slice(statement, offset)
        conditions |= self._conditions(before, slice(0, 0))
        if self._kind == "python":
            rest = self.bare[offset : offset + _MAX_HEADING].partition("\n")[0]
            conditions.update(map(essence, re.findall(r" if (.*?)(?: else |$)", rest)))
        place = self._place_of(block)
        inline = _Block(block, before, before, offset, offset, before)
        text, bare = self._words(before)
        if _ANONYMOUS.search(bare) or bare.startswith("def "):
            if scope := self._scope(inline, text, bare):
                place = Place((*place.scopes, scope), place.conditions)
            else:
                conditions.add("in a callback")
        if block.dead_from < offset:
            conditions.add("unreachable")
        return Place(place.scopes, place.conditions | conditions)


def _closing(text: str, opening: int) -> int:
    """The offset of the parenthesis that closes that one, or -1."""
    depth = 0
    for mark in re.finditer(r"[()]", text[max(opening, 0) :]):
        depth += 1 if mark[0] == "(" else -1
        if not depth:
            return opening + mark.start()
    return -1
