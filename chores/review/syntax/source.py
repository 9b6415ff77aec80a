"""Reads source as its compiler does, where that differs from what Git or semgrep sees."""

import codecs
import functools
import re
import tokenize
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from chores.review.languages import HTML
from chores.review.syntax.outline import Outline
from sandbox import diff

_NOT_NORMAL = re.compile(r"[\0\r]|\\(?:u|[ \t]*\n)")
_JS_ESCAPE = re.compile(r"\\\\|\\u(?:([0-9a-fA-F]{4})|\{0*([0-9a-fA-F]{1,4})\})")
# Semgrep cannot parse this "type", which makes no difference to what runs.
_TYPE_EXPORT = re.compile(r"(?<=\bexport )type(?= \*)")
_SCRIPT_TYPE = re.compile(r"(?i)\s*(?:module|.*(?:script|babel|jsx).*)?\s*")


@dataclass(frozen=True)
class Source:
    """A file or a hunk, in one version."""

    language: str
    is_whole: bool
    lines: list[str]
    # For each line, the number of Git's line in which it begins.
    numbers: Sequence[int]
    # It declares an encoding that cannot be used, and was read as UTF-8.
    has_bad_encoding: bool = False

    @property
    def code_language(self) -> str:
        """A page's scripts are parsed as TypeScript, which includes JavaScript."""
        return "ts" if self.language == HTML else self.language

    @functools.cached_property
    def outline(self) -> Outline:
        is_page = self.language == HTML
        lines = _scripts(self.lines, self.is_whole) if is_page else self.lines
        return Outline(self.code_language, lines)

    def number(self, line: int) -> int:
        """`line` counts from 1, and may be in what was wrapped around a hunk."""
        return self.numbers[min(max(line, 1), len(self.numbers)) - 1]


def declared_encoding(lines: list[str]) -> str:
    """Returns the encoding that a Python file's coding line names, or "" for UTF-8."""
    start = "\n".join(lines[:2]).encode("ascii", "replace").splitlines(keepends=True)
    try:
        encoding, _ = tokenize.detect_encoding(iter(start).__next__)
    except (SyntaxError, LookupError):
        return "unknown"
    return "" if codecs.lookup(encoding).name == "utf-8" else encoding


def _decode(lines: list[str], encoding: str) -> list[str]:
    """Returns each line with its line end, which some encodings can remove or add."""
    b"\n".decode(encoding)  # This refuses a codec that is not for text.
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return [decoder.decode(diff.raw(line) + b"\n") for line in lines]


def _python_name(name: re.Match[str]) -> str:
    normal = unicodedata.normalize("NFKC", name[0])
    return normal if f"_{normal}".isidentifier() else name[0]


def _js_letter(escape: re.Match[str]) -> str:
    letter = chr(int(escape[1] or escape[2] or "0", 16))
    return letter if f"_{letter}".isidentifier() or letter == "$" else escape[0]


def _normalize(language: str, text: str) -> str:
    """Gives each name one spelling, and each line the same end."""
    text = text.replace("\0", "" if language == "bash" else " ")
    if language not in ("go", "bash"):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if language == "python" and not text.isascii():
        text = re.sub(r"[^\x00-\x7f]", _python_name, text)
    if language in ("js", "ts", HTML) and "\\u" in text:
        text = _JS_ESCAPE.sub(_js_letter, text)
    return text


def read(
    language: str, is_whole: bool, lines: list[str], start: int, encoding: str
) -> Source:
    """`lines` are Git's, from number `start` on. `encoding` is for a Python hunk."""
    if language in ("ts", HTML):
        lines = [_TYPE_EXPORT.sub("    ", line) for line in lines]
    if language == "python" and start == 1:
        encoding = declared_encoding(lines)
    text = "\n".join(lines)
    if not encoding and text.isascii() and not _NOT_NORMAL.search(text):
        return Source(language, is_whole, lines, range(start, start + len(lines)))
    try:
        decoded, is_bad = _decode(lines, encoding or "utf-8"), False
    except (LookupError, ValueError):
        decoded, is_bad = _decode(lines, "utf-8"), True
    joined: list[list[str]] = []
    numbers: list[int] = []
    is_open = False
    for number, line in enumerate(decoded, start):
        for piece in re.findall(r"[^\n]*\n|[^\n]+", _normalize(language, line)):
            if not is_open:
                numbers.append(number)
                joined.append([])
            # In C and in shell, a backslash joins lines even inside a name.
            if language in ("c", "cpp", "bash") and _continues(language, piece):
                piece = piece.rstrip()[:-1]
            joined[-1].append(piece.removesuffix("\n"))
            is_open = not piece.endswith("\n")
    return Source(language, is_whole, list(map("".join, joined)), numbers, is_bad)


def _continues(language: str, line: str) -> bool:
    if language == "bash":
        return "#" not in line and bool(re.search(r"\w\\\n", line))
    return bool(re.search(r"(?:\S|^)\\[ \t]*\n", line))


class _ScriptParser(HTMLParser):
    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self.lines = [""] * len(lines)
        self._in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser takes the first.
        script_type = dict(reversed(attrs)).get("type") or ""
        self._in_script = tag == "script" and bool(_SCRIPT_TYPE.fullmatch(script_type))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if self._in_script:
            self.set_cdata_mode(tag)

    def handle_endtag(self, tag: str) -> None:
        self._in_script = False

    def handle_data(self, data: str) -> None:
        if not self._in_script:
            return
        first, column = self.getpos()
        for at, line in enumerate(data.split("\n"), first - 1):
            before = self.lines[at] + ";" * bool(self.lines[at])
            self.lines[at], column = before.ljust(column) + line, 0

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """To a browser, it is a comment that ends at the first ">"."""
        return self.parse_bogus_comment(i)


def _scripts(lines: list[str], is_whole: bool) -> list[str]:
    """Returns a page's lines with only the scripts left, each in its place."""
    text = "\n".join(lines)
    parser = _ScriptParser(lines)
    before_any = re.split(r"(?i)(?=</script)|(?<=<)script", text, maxsplit=1)[0]
    # A hunk with no tag at its start may begin inside a script.
    if not is_whole and not re.search(r"(?m)^[ \t]*<|<\Z", before_any):
        parser.handle_startendtag("script", [])
    parser.feed(text + "</script>")
    return parser.lines
