"""Reads a manifest however it was saved, and writes it back the same way."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NEWLINE = re.compile(r"\r\n|\r|\n")

# Where a piece of text starts and ends, and what takes its place.
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Text:
    content: str
    encoding: str
    mark: bytes

    @staticmethod
    def read(data: bytes) -> "Text":
        mark, encoding = next(
            (pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8")
        )
        if not mark and 0 in data[:2]:
            encoding = "utf-16-le" if data[0] else "utf-16-be"
        # A comment in an older 8-bit encoding comes back byte for byte.
        return Text(
            data[len(mark) :].decode(encoding, "surrogateescape"), encoding, mark
        )

    @property
    def newline(self) -> str:
        found = _NEWLINE.search(self.content)
        return found[0] if found else "\n"

    @property
    def plain(self) -> str:
        """With Unix line ends."""
        return _NEWLINE.sub("\n", self.content)

    def edited(self, edits: Iterable[Edit]) -> bytes:
        content = self.content
        for start, end, new in sorted(edits, reverse=True):
            content = content[:start] + new + content[end:]
        return self.mark + content.encode(self.encoding, "surrogateescape")

    def rewritten(self, plain: str) -> bytes:
        """Other content, with this file's encoding, line ends and ending."""
        body = plain.rstrip("\n").replace("\n", self.newline)
        return self.edited([(0, len(self.content.rstrip()), body)])


def lines(content: str) -> list[re.Match[str]]:
    return list(_LINE.finditer(content))


def one_line(text: str, limit: int = 300) -> str:
    words = " ".join(text.encode(errors="replace").decode().split())
    return words if len(words) <= limit else words[: limit - 1] + "…"


def listed(names: Iterable[str], limit: int = 12) -> str:
    every = sorted(set(names))
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more
