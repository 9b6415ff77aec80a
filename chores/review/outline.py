"""Tells code from comments and strings, and finds its blocks and statements.

It goes by brackets and indentation, so that it works on a hunk as on a whole file.
"""

import functools
import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from chores.review import kinds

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
MAX_HEADING = 400
CONDITION = re.compile(r"(?:else\s+)?(?:if|elif|while)\b\s*")
_FIRST = re.compile(r"\S")
_MARK = re.compile(r"[][(){};,\n]|:(?!=)")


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


@dataclass(eq=False)
class Block:
    parent: "Block | None"
    heading: slice
    stop: int
    # Those that are directly in it. One with braces includes what is between them.
    statements: list[slice] = field(default_factory=list)
    # What the walk needs while it is inside.
    depth: int = 0
    statement: int = 0
    # For a block that began before the hunk did, what tells it from the others.
    level: int = 0


class Outline:
    def __init__(self, kind: str, lines: list[str]) -> None:
        self.kind = kinds.family(kind)
        self.source = "\n".join(lines) + "\n"
        self.lines = lines

    @functools.cached_property
    def text(self) -> str:
        """With no comments."""
        return blank(self.kind, self.source, strings=False)

    @functools.cached_property
    def bare(self) -> str:
        """With no comments, and with empty strings."""
        return blank(self.kind, self.source, strings=True)

    @functools.cached_property
    def starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, column: int) -> int:
        """`line` counts from 1, and `column` from 0."""
        if line < 1 or line > len(self.lines):
            return 0 if line < 1 else len(self.source)
        return self.starts[line - 1] + column

    def _block(self, parent: Block | None, heading: slice) -> Block:
        return Block(parent, heading, len(self.source), statement=heading.stop + 1)

    def _outermost(self, start: int, level: int) -> Block:
        block = self._block(None, slice(0, start - 1))
        block.level = level
        return block

    def _end_statement(self, block: Block, at: int) -> None:
        if first := _FIRST.search(self.bare, block.statement, at):
            block.statements.append(slice(first.start(), at))
        block.statement = at + 1

    def _indented(self) -> Iterator[tuple[int, Block, int]]:
        block, depth, start = self._outermost(0, len(self.source)), 0, 0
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

    def _ends_at_line_end(self, block: Block, at: int) -> bool:
        words = self.bare[max(block.statement, at - MAX_HEADING) : at].strip()
        if not words or words.startswith("#"):
            return True
        if self.kind == "c" or words[-1] in "=+-*/,.&|?:<>" or words == "else":
            return False
        if (
            self.kind == "js"
            and CONDITION.match(words)
            and self._is_only_heading(words)
        ):
            return False
        return self.bare[at : at + 200].lstrip()[:1] not in tuple("{.?:&|")

    @staticmethod
    def _is_only_heading(words: str) -> bool:
        return _closing(words, words.find("(")) == len(words) - 1

    def _braced(self) -> Iterator[tuple[int, Block, int]]:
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
                self._end_statement(block, at)
                block.stop, block = at, block.parent
                if not block.depth:
                    self._end_statement(block, at)
            elif mark == "}":
                self._end_statement(block, at)
                block = self._outermost(at + 1, block.level + 1)
            elif block.depth:
                continue
            elif (
                self.kind != "go" if mark == ";" else self._ends_at_line_end(block, at)
            ):
                self._end_statement(block, at)
            yield at + 1, block, block.statement

    @functools.cached_property
    def _statements(self) -> list[tuple[int, Block, int]]:
        """From each offset on: the block, and where the statement began."""
        return list(self._indented() if self.kind == "python" else self._braced())

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """Each comes after its parent."""
        return list(dict.fromkeys(block for _, block, _ in self._statements))

    def locate(self, offset: int) -> tuple[Block, slice]:
        """The block there, and the part of the statement that comes before `offset`."""
        at = bisect_right(self._statements, offset, key=lambda each: each[0])
        _, block, statement = self._statements[at - 1]
        return block, self.trim(slice(statement, offset))

    def trim(self, part: slice) -> slice:
        """Without the space that it begins with."""
        first = _FIRST.search(self.bare, part.start, part.stop)
        return slice(first.start() if first else part.stop, part.stop)

    def until(self, marks: str, start: int, stop: int) -> int:
        """The first of `marks` outside brackets, or where the brackets around close."""
        depth = 0
        for mark in _MARK.finditer(self.bare, start, stop):
            if not depth and mark[0] in marks + ")]}":
                return mark.start()
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
        return stop


def _closing(text: str, opening: int) -> int:
    """The offset of the parenthesis that closes that one, or -1."""
    depth = 0
    for mark in re.finditer(r"[()]", text[max(opening, 0) :]):
        depth += 1 if mark[0] == "(" else -1
        if not depth:
            return opening + mark.start()
    return -1
