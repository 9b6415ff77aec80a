"""Reads source as its compiler does, where that differs from what Git or semgrep sees."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from chores.review import kinds
from sandbox import diff

_COOKIE = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_JS_ESCAPE = re.compile(r"\\\\|\\u(?:([0-9a-fA-F]{4})|\{0*([0-9a-fA-F]{1,4})\})")
# Semgrep cannot parse this "type", which makes no difference to what runs.
_TYPE_EXPORT = re.compile(r"(?<=\bexport )type(?= \*)")
_SCRIPT_TYPE = re.compile(r"(?i)\s*(?:module|.*(?:script|babel|jsx).*)?\s*")


class Undecodable(Exception):
    """The message names the encoding."""


@dataclass(frozen=True)
class Code:
    kind: str
    lines: list[str]
    # For each of them, the number of Git's line in which it begins.
    numbers: Sequence[int]

    def number(self, line: int) -> int:
        """`line` counts from 1, and may be in what was wrapped around a hunk."""
        return self.numbers[min(max(line, 1), len(self.numbers)) - 1]


def coding_of(lines: list[str]) -> str:
    """The encoding that a Python file's first lines declare, unless it is UTF-8."""
    for line in "\r".join(lines[:2]).split("\r", 2)[:2]:
        if cookie := _COOKIE.match(line):
            is_utf8 = re.fullmatch(r"(?i)utf[-_]?8(?:[-_].*)?", cookie[1])
            return "" if is_utf8 else cookie[1]
        if line.strip() and not line.lstrip().startswith("#"):
            break
    return ""


def _decoded(lines: list[str], coding: str) -> Iterator[str]:
    """Each with its line end, which some encodings can remove or add."""
    if not coding:
        yield from (diff.raw(line).decode(errors="replace") + "\n" for line in lines)
        return
    # Emacs adds the kind of line end.
    coding = re.sub(r"(?i)-(?:unix|dos|mac)$", "", coding)
    try:
        b"\n".decode(coding)  # This refuses a codec that is not for text.
        decoder = codecs.getincrementaldecoder(coding)("replace")
        yield from (decoder.decode(diff.raw(line) + b"\n") for line in lines)
    except (LookupError, ValueError):
        raise Undecodable(f"its encoding, {coding[:40]}, cannot be read") from None


def _python_name(name: re.Match[str]) -> str:
    normal = unicodedata.normalize("NFKC", name[0])
    return normal if f"_{normal}".isidentifier() else name[0]


def _js_letter(escape: re.Match[str]) -> str:
    letter = chr(int(escape[1] or escape[2] or "0", 16))
    return letter if f"_{letter}".isidentifier() or letter == "$" else escape[0]


def _plain(kind: str, text: str) -> str:
    """With one spelling for each name, and one for a line's end."""
    text = text.replace("\0", "" if kind == "bash" else " ")
    if kind not in ("go", "bash"):
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if kind == "python" and not text.isascii():
        text = re.sub(r"[^\x00-\x7f]", _python_name, text)
    if kind in ("js", "ts", kinds.HTML) and "\\u" in text:
        text = _JS_ESCAPE.sub(_js_letter, text)
    return text


def read(kind: str, lines: list[str], start: int = 1, coding: str = "") -> Code:
    """`lines` are Git's, from the one numbered `start`."""
    if kind in ("ts", kinds.HTML):
        lines = [_TYPE_EXPORT.sub("    ", line) for line in lines]
    text = "\n".join(lines)
    if (
        not coding
        and text.isascii()
        and not re.search(r"[\0\r]|\\(?:u|[ \t]*\n)", text)
    ):
        return Code(kind, lines, range(start, start + len(lines)))
    numbers: list[int] = []
    code = Code(kind, [], numbers)
    pending: list[str] = []
    for number, decoded in enumerate(_decoded(lines, coding), start):
        for piece in re.findall(r"[^\n]*\n|[^\n]+", _plain(kind, decoded)):
            if not pending:
                numbers.append(number)
            # In C and in shell, a backslash joins lines even inside a name.
            if kind in ("c", "cpp", "bash") and _splices(kind, piece):
                piece = piece.rstrip()[:-1]
            pending.append(piece)
            if piece.endswith("\n"):
                code.lines.append("".join(pending)[:-1])
                pending = []
    if pending:
        code.lines.append("".join(pending))
    return code


def _splices(kind: str, line: str) -> bool:
    if kind == "bash":
        return "#" not in line and bool(re.search(r"\w\\\n", line))
    return bool(re.search(r"(?:\S|^)\\[ \t]*\n", line))


class _Scripts(HTMLParser):
    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self.lines = [""] * len(lines)
        self._in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser takes the first.
        kind = dict(reversed(attrs)).get("type") or ""
        self._in_script = tag == "script" and bool(_SCRIPT_TYPE.fullmatch(kind))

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


def scripts(lines: list[str], is_whole: bool) -> list[str]:
    """A page's lines with only its scripts left, each in its place."""
    text = "\n".join(lines)
    parser = _Scripts(lines)
    before_any = re.split(r"(?i)(?=</script)|(?<=<)script", text, maxsplit=1)[0]
    # A hunk with no tag at its start may begin inside a script.
    if not is_whole and not re.search(r"(?m)^[ \t]*<|<\Z", before_any):
        parser.handle_startendtag("script", [])
    parser.feed(text + "</script>")
    return parser.lines
