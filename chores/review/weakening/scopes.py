"""Splits a file or a hunk into its functions, each as a list of tokens."""

import functools
import re
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from chores.review.baseline.header import Header
from chores.review.syntax import hunks, tokens
from chores.review.syntax.outline import Block, Outline
from chores.review.syntax.source import Source
from chores.review.syntax.tokens import Tokens

# A literal's token is one of these, and then its content.
STRING, REGEX = '"', "`"
_TOKEN = re.compile(
    r'(?:\b[bfruBFRU]{1,2})?" *"?|[\w$]+|[=!]==?|<<=?|>>=?|[-+*/%|&^<>:]='
    r"|&&|\|\||\?[.?]|[-=]>|<-(?=[a-z])|\+\+|--|::|[^\s\\]"
)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_NEVER_RUNS = re.compile(r"(?:if|while)[\s(]*(?:0|[Ff]alse|None)[\s)]*:?\s*$")
_IF_ZERO = re.compile(r"(?ms)^[ \t]*# *if +0\b.*?(?:^[ \t]*# *(?:endif|el)|\Z)")
_MAX_LINE_TOKENS = 400
_MEMBER = {"->": ".", "?.": ".", "::": "."}
_KEYWORDS = """if elif else while for in is not and or return raise throw new def func
    function var let const await async self this cls null nil None NULL nullptr undefined
    true false True False sizeof typeof instanceof int char void unsigned
    size_t struct err error goto break continue assert"""
KEYWORDS = frozenset(_KEYWORDS.split())


def is_literal(token: str) -> bool:
    return token[:1] in (STRING, REGEX)


def names(code: Tokens) -> frozenset[str]:
    """`len(a)` and `a.length` name only `a`, though C has variables called so."""
    rows = zip(("", *code), code, (*code[1:], ""), strict=False)
    return frozenset(
        token
        for before, token, after in rows
        if tokens.is_word(token)
        and token not in KEYWORDS
        and (token, after) != ("len", "(")
        and (before, token) != (".", "length")
    )


def variables(code: Tokens) -> frozenset[str]:
    """Leaves out functions, constants, and the objects whose members are read."""
    padded = (*code, "", "", "")
    found = names(code) & frozenset(
        (
            token
            for at, token in enumerate(code)
            if padded[at + 1] != "("
            and (
                padded[at + 1] != "."
                or padded[at + 3] == "("
                or padded[at + 2] == "length"
            )
        )
    )
    return frozenset(each for each in found if not each.isupper()) or found


def _literal(text: str, language: str) -> list[str]:
    """Returns a literal's token, and those of the code that it embeds."""
    text = text.strip()
    if text.startswith("/"):
        return [REGEX + text[1:-1]]
    body = text.lstrip("bfruBFRU")
    quote = 3 if language == "python" and body[:3] in ('"""', "'''") else 1
    found = [STRING + body[quote:-quote]]
    if "f" in text.removesuffix(body).lower() or (language, body[:1]) == ("js", "`"):
        for code in _PLACEHOLDER.findall(body):
            found += ["+", *tokens.tokenize(code)]
    return found


class Scope:
    """A function without the named functions in it, or what is outside all of them."""

    def __init__(self, file: "Scopes", name: str) -> None:
        self.file, self.name, self.language = file, name, file.outline.language
        self.spans: list[slice] = []

    @functools.cached_property
    def _lexed(self) -> tuple[Tokens, list[int]]:
        outline = self.file.outline
        found: list[str] = []
        offsets: list[int] = []
        for span in self.spans:
            for token in _TOKEN.finditer(outline.masked, span.start, span.stop):
                if '"' in token[0]:
                    text = outline.source[token.start() : token.end()]
                    found += _literal(text, self.language)
                else:
                    found.append(_MEMBER.get(token[0], token[0]))
                offsets += [token.start()] * (len(found) - len(offsets))
        return tuple(found), offsets

    @functools.cached_property
    def tokens(self) -> Tokens:
        return self._lexed[0]

    @functools.cached_property
    def offsets(self) -> list[int]:
        return self._lexed[1]

    @functools.cached_property
    def lines(self) -> list[int]:
        """Git's number of each token's line."""
        return list(map(self.file.line_at, self.offsets))

    @functools.cached_property
    def by_line(self) -> dict[int, Tokens]:
        found = defaultdict(list)
        for line, token in zip(self.lines, self.tokens, strict=True):
            found[line].append(token)
        return {line: tuple(code) for line, code in found.items()}

    @functools.cached_property
    def names(self) -> frozenset[str]:
        return names(self.tokens)

    @functools.cached_property
    def _closers(self) -> dict[int, int]:
        found, opened = {}, []
        for at, token in enumerate(self.tokens):
            if token in ("(", "[", "{"):
                opened.append(at)
            elif token in (")", "]", "}") and opened:
                found[opened.pop()] = at
        return found

    @property
    def is_shown_whole(self) -> bool:
        end = len(self.file.outline.source)
        is_closed = all(span.stop < end for span in self.spans)
        return self.file.source.is_whole or (bool(self.name) and is_closed)

    def is_minified(self, line: int) -> bool:
        return len(self.by_line[line]) > _MAX_LINE_TOKENS

    def at(self, position: int) -> str:
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""

    def closer(self, opening: int) -> int:
        """The position of the matching bracket, or the end if the hunk lacks it."""
        return self._closers.get(opening, len(self.tokens))

    def walk(self, position: int) -> Iterator[int]:
        """Goes on to the bracket that closes, and steps over whatever is in others."""
        while position < len(self.tokens) and self.at(position) not in (")", "]", "}"):
            yield position
            if self.tokens[position] in ("(", "[", "{"):
                position = self.closer(position)
            position += 1

    def starts_line(self, position: int) -> bool:
        if not 0 < position < len(self.tokens):
            return True
        before, here = self.offsets[position - 1 : position + 1]
        return "\n" in self.file.outline.masked[before:here]

    def block_end(self, position: int) -> int:
        """The position after the block that holds a token."""
        block, _ = self.file.outline.locate(self.offsets[position])
        return bisect_left(self.offsets, block.stop)

    def dereferences(self, path: Tokens, start: int) -> Iterator[int]:
        """Where a pointer is read through, soon after `start` and before it is set."""
        for at in range(start, min(len(self.tokens), start + 200)):
            if self.tokens[at] != path[0] or self.at(at - 1) == ".":
                continue
            if self.tokens[at : at + len(path)] == path:
                after = self.at(at + len(path))
                if after == "=":
                    return
                if after == "." or (after == "[" and self.language == "c"):
                    yield at

    def text(self, span: range) -> str:
        """The code of some tokens, as it was written but with no comments."""
        outline = self.file.outline
        last = self.offsets[min(span.stop, len(self.offsets)) - 1]
        token = _TOKEN.match(outline.masked, last)
        return outline.text[self.offsets[span.start] : token.end() if token else last]


def _outline(source: Source) -> Outline:
    """A hunk may begin inside a comment or a docstring."""
    lines, language = source.outline.lines, source.code_language
    if source.is_whole or source.numbers[0] == 1:
        return source.outline
    prose = hunks.leading_comment_lines(language, lines)
    if language == "python":
        at = next((at for at, line in enumerate(lines) if '"""' in line), None)
        if at is not None and re.fullmatch(r'[^"=(]*"""\s*', lines[at]):
            opens = at and lines[at - 1].rstrip().endswith(":")
            prose = 0 if opens else at + 1
    return Outline(language, [""] * prose + lines[prose:])


class Scopes:
    """The scopes of a file or a hunk. Code under `if False` or `#if 0` is in none."""

    def __init__(self, source: Source, deadline: float) -> None:
        self.source, self.outline = source, _outline(source)
        self._deadline = deadline
        if self.outline.language == "c" and _IF_ZERO.search(self.outline.masked):
            lines = self.outline.text.split("\n")[:-1]
            for dead in _IF_ZERO.finditer(self.outline.masked):
                first, last = (
                    bisect_right(self.outline.starts, at) - 1
                    for at in (dead.start(), dead.end() - 1)
                )
                lines[first : last + 1] = [""] * (last + 1 - first)
            self.outline = Outline("c", lines)
        self.all = [Scope(self, "")]
        self._divide()

    def check_time(self) -> None:
        """Every loop over a file's code calls this, so that no file can hold up the rest."""
        if time.monotonic() > self._deadline:
            raise TimeoutError

    def line_at(self, offset: int) -> int:
        return self.source.number(bisect_right(self.outline.starts, offset))

    def _divide(self) -> None:
        top = self.all[0]
        owners: dict[Block | None, Scope | None] = {None: top}
        # From each of these offsets on, the code belongs to that scope.
        cuts: list[tuple[int, int, Scope | None]] = [
            (0, -len(self.outline.source), top)
        ]
        for order, block in enumerate(self.outline.blocks):
            self.check_time()
            owner = outer = owners[block.parent]
            start = block.header.stop + 1
            if block.parent and outer:
                header = Header(self.outline, block.header)
                if _NEVER_RUNS.match(header.masked):
                    owner = None
                elif header.opens_function() and (header.name() or outer is top):
                    self.all.append(owner := Scope(self, header.name()))
                    if self.outline.language == "python":
                        start = header.start
            owners[block] = owner
            if owner is not outer:
                cuts += [(start, order, owner), (block.stop, -order, outer)]
        cuts.sort(key=lambda cut: (cut[0], cut[1] >= 0, cut[1]))
        stops = [cut[0] for cut in cuts[1:]] + [len(self.outline.source)]
        for (start, _, owner), stop in zip(cuts, stops, strict=True):
            if owner and start < stop:
                owner.spans.append(slice(start, stop))
