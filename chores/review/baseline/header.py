"""Reads the header of a block, such as `if a:` or `function f(a) {`."""

import re

from chores.review.syntax import tokens
from chores.review.syntax.outline import CONDITION, MAX_HEADER, Outline
from chores.review.syntax.tokens import Tokens

# Past this many characters in a test, any edit to the file counts as a change to it.
_MAX_TEST = 2000

_LOOP = re.compile(r"(?:async\s+)?(?:for|while|do|switch|select)\b")
_CONTROL = re.compile(r"(?:case\b[^:]*:\s*)?(?:if|elif|else|while|for|switch|with)\b")
_ANONYMOUS = re.compile(r"\b(?:function|func|lambda)\b|=>")
_ROUTE = re.compile(r"""([\w.$]{1,80})\(\s*["'`]([^"'`]*)["'`]\s*,""")
_DECORATOR = re.compile(r"(?m)^[ \t]*(?=@)")
_ROUTED = re.compile(
    r"@[\w.]*\b(?:route|get|post|put|patch|delete|websocket|api_view)\b"
)
_NAMED = re.compile(
    r"\b(?:def|class|function\*?|func(?:\s*\([^()]*\))?)\s+([\w$]+)\s*[(\[<:{\s]"
    r"|(?<![\w$])([\w$]+)\s*(?::[^=(]*)?(?::?=|:)\s*(?:async\s+)?"
    r"(?:function\b|func\b|\([^;]*\)[^()]*=>|[\w$]+\s*=>)"
)
_METHOD = re.compile(
    r"(?s)(?!(?:if|else|for|while|switch|catch|return|with)\b)[^(=]*?([\w$]+)\s*\(.*\)[^()]*$"
)


def tokens_of(outline: Outline, span: slice) -> Tokens:
    if span.stop - span.start > _MAX_TEST:
        return (f"#{hash(outline.text)}",)
    return tokens.tokenize(outline.text[span])


class Header:
    def __init__(self, outline: Outline, span: slice) -> None:
        self._outline, self._untrimmed = outline, span.start
        self.start, self.stop = outline.trim(span).start, span.stop
        shown = slice(self.start, min(self.stop, self.start + MAX_HEADER))
        self.text, self.masked = outline.text[shown], outline.masked[shown]
        self.is_loop = bool(_LOOP.match(self.masked))
        self.is_anonymous = bool(_ANONYMOUS.search(self.masked))
        self._is_balanced = self.masked.count("(") == self.masked.count(")")
        may_be_route = self.is_anonymous and outline.language != "python"
        self._route = _ROUTE.search(self.text) if may_be_route else None

    def name(self) -> str:
        """The name of the function, class or route that it starts, or ""."""
        if self._route:
            return f"{self._route[1]} {self._route[2]}"
        named = _NAMED.search(self.masked + " ")
        has_methods = self._outline.language in ("js", "c", "bash")
        if not named and has_methods and self._is_balanced and not self.is_anonymous:
            named = _METHOD.match(self.masked)
        return named[named.lastindex or 0] if named else ""

    def is_entry_point(self) -> bool:
        is_exported = self.masked.startswith("export")
        return bool(is_exported or self._route or _ROUTED.search(self.masked))

    def opens_function(self) -> bool:
        # A function in the test of an `if` has ended before the block begins.
        is_cut = self.stop - self.start > MAX_HEADER
        if _CONTROL.match(self.masked) and (is_cut or self._is_balanced):
            return False
        return self.is_anonymous or self.masked[:1] == "@" or bool(self.name())

    def test(self) -> slice | None:
        """Finds the test of an `if` or a `while`, if all of it is in the header."""
        outline = self._outline
        if not (keyword := CONDITION.match(outline.masked, self.start, self.stop)):
            return None
        closer = {"python": ":", "go": "{"}.get(outline.language, ")")
        if closer == ")" and not outline.masked.startswith("(", keyword.end()):
            return None
        start = keyword.end() + (closer == ")")
        stop = outline.find(closer, start, min(self.stop, start + _MAX_TEST) + 1)
        return slice(start, stop) if stop <= self.stop else None

    def decorators(self) -> set[Tokens]:
        """A function's decorators, or a route's middleware. Any of them may be a guard."""
        outline = self._outline
        if self._route:
            arguments = tokens.tokenize(self.text[self._route.end() :])
            return set(tokens.split(arguments, ",")[:-1])
        return {
            tokens_of(outline, slice(at, outline.find("\n", at, self.stop)))
            for mark in _DECORATOR.finditer(outline.masked, self._untrimmed, self.stop)
            if outline.language == "python"
            and not _ROUTED.match(outline.masked, at := mark.end())
        }
