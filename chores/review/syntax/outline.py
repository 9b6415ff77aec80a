"""Tells code from comments and strings, and finds its blocks and statements.

It goes by brackets and indentation, so that it works on a hunk as on a whole file.
"""

import functools
import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from chores.review import languages

_QUOTED = r""""(?:\\[\s\S]|[^"\\\n])*+"?|'(?:\\[\s\S]|[^'\\\n])*+'?"""
_C_COMMENTS = r"(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))"
_JS_REGEX = r"(?<=[=(,:!&|?;{\[])[ \t]*+/(?![*/])(?:\\.|\[(?:\\.|[^]\\\n]){0,200}+\]|[^/\\\n]){1,300}+/"
_HASH_COMMENTS = rf"(?P<comment>(?<!\S)#.*)|\\.|{_QUOTED}"
_LEXERS = {
    "python": r"(?P<comment>#.*)|(?P<mark>\"{3}|'{3})(?s:\\.|.)*?(?:(?P=mark)|\Z)|"
    + _QUOTED,
    "js": rf"{_C_COMMENTS}|{_JS_REGEX}|`(?:\\[\s\S]|[^`\\])*+`?|{_QUOTED}",
    "go": rf"{_C_COMMENTS}|`[^`]*+`?|{_QUOTED}",
    "c": rf"""{_C_COMMENTS}|\bR"(?P<mark>\w*)\((?s:.*?)(?:\)(?P=mark)"|\Z)"""
    rf"|(?<=[0-9a-fA-F])'(?=[0-9a-fA-F])|{_QUOTED}",
    "bash": _HASH_COMMENTS,
    languages.BUILD_FILE: _HASH_COMMENTS,
}
# No more of a statement than this is read as the header of a block.
MAX_HEADER = 400
CONDITION = re.compile(r"(?:else\s+)?(?:if|elif|while)\b\s*")
_NON_SPACE = re.compile(r"\S")
_DELIMITER = re.compile(r"[][(){};,\n]|:(?!=)")


def unformatted(code: str) -> str:
    """Drops the characters that a formatter could add or change."""
    return re.sub(r"""[\s,;()'"`\\]""", "", code)


def _spaces(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def mask(language: str, text: str, strings: bool) -> str:
    """Overwrites comments with spaces, and the content of strings too if `strings`."""

    def replace(token: re.Match[str]) -> str:
        if token["comment"]:
            return _spaces(token[0])
        # It must not end a Python statement, so a string loses its line ends.
        return (
            '"'.ljust(len(token[0]) - 1) + '"' * (len(token[0]) > 1)
            if strings
            else token[0]
        )

    return re.sub(_LEXERS.get(languages.family(language), _LEXERS["c"]), replace, text)


@dataclass(eq=False)
class Block:
    parent: "Block | None"
    header: slice
    stop: int
    # Its own statements. One that has braces includes what is between them.
    statements: list[slice] = field(default_factory=list)
    # The parser's state: open brackets (or the indentation), and the statement's start.
    depth: int = 0
    statement: int = 0
    # Tells apart the blocks that began before the hunk did.
    level: int = 0


class Outline:
    def __init__(self, language: str, lines: list[str]) -> None:
        self.language = languages.family(language)
        self.source = "\n".join(lines) + "\n"
        self.lines = lines

    @functools.cached_property
    def text(self) -> str:
        """The source with its comments masked."""
        return mask(self.language, self.source, strings=False)

    @functools.cached_property
    def masked(self) -> str:
        """The source with its comments and strings masked."""
        return mask(self.language, self.source, strings=True)

    @functools.cached_property
    def starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, column: int) -> int:
        """`line` counts from 1, and `column` from 0."""
        if line < 1 or line > len(self.lines):
            return 0 if line < 1 else len(self.source)
        return self.starts[line - 1] + column

    def _block(self, parent: Block | None, header: slice) -> Block:
        return Block(parent, header, len(self.source), statement=header.stop + 1)

    def _outermost(self, start: int, level: int) -> Block:
        block = self._block(None, slice(0, start - 1))
        block.level = level
        return block

    def _end_statement(self, block: Block, at: int) -> None:
        if first := _NON_SPACE.search(self.masked, block.statement, at):
            block.statements.append(slice(first.start(), at))
        block.statement = at + 1

    def _parse_indentation(self) -> Iterator[tuple[int, Block, int]]:
        block, depth, start = self._outermost(0, len(self.source)), 0, 0
        decorated = None
        yield 0, block, 0
        for token in re.finditer(r"[][(){}]|(?<!\\)\n", self.masked):
            if token[0] != "\n":
                depth = max(0, depth + (1 if token[0] in "([{" else -1))
            if token[0] != "\n" or depth:
                continue
            begin, start = start, token.end()
            line = self.masked[begin : token.start()]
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
                header = slice(begin if decorated is None else decorated, token.start())
                block = self._block(block, header)
                block.depth = indent
            decorated = None

    def _ends_at_line_end(self, block: Block, at: int) -> bool:
        words = self.masked[max(block.statement, at - MAX_HEADER) : at].strip()
        if not words or words.startswith("#"):
            return True
        if self.language == "c" or words[-1] in "=+-*/,.&|?:<>" or words == "else":
            return False
        if self.language == "js" and CONDITION.match(words) and "(" in words:
            # The body of `if (a)` may be on the next line.
            test = self.masked.rindex(words, 0, at) + words.index("(") + 1
            if self.masked[self.find("", test, at) : at].strip() == ")":
                return False
        return self.masked[at : at + 200].lstrip()[:1] not in tuple("{.?:&|")

    def _parse_braces(self) -> Iterator[tuple[int, Block, int]]:
        block = self._outermost(0, 0)
        yield 0, block, 0
        for token in re.finditer(r"[][(){};\n]", self.masked):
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
                self.language != "go"
                if mark == ";"
                else self._ends_at_line_end(block, at)
            ):
                self._end_statement(block, at)
            yield at + 1, block, block.statement

    @functools.cached_property
    def _statements(self) -> list[tuple[int, Block, int]]:
        """Rows of an offset, the block from there on, and its statement's start."""
        return list(
            self._parse_indentation()
            if self.language == "python"
            else self._parse_braces()
        )

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """Each block comes after its parent."""
        return list(dict.fromkeys(block for _, block, _ in self._statements))

    def locate(self, offset: int) -> tuple[Block, slice]:
        """Returns the block at `offset`, and the statement there up to `offset`."""
        at = bisect_right(self._statements, offset, key=lambda each: each[0])
        _, block, statement = self._statements[at - 1]
        return block, self.trim(slice(statement, offset))

    def trim(self, span: slice) -> slice:
        """Drops leading white space."""
        first = _NON_SPACE.search(self.masked, span.start, span.stop)
        return slice(first.start() if first else span.stop, span.stop)

    def find(self, delimiters: str, start: int, stop: int) -> int:
        """Finds the first delimiter outside brackets, or else a bracket that closes."""
        depth = 0
        for mark in _DELIMITER.finditer(self.masked, start, stop):
            if not depth and mark[0] in delimiters + ")]}":
                return mark.start()
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
        return stop
