"""Edits a manifest or a lock file, and keeps its encoding and all its other bytes."""

import re
from collections.abc import Iterable

from sandbox import ToolError
from sandbox.text import decode

NOT_TEXT = "it is neither UTF-8 nor UTF-16 with a byte-order mark"
_NEWLINE = re.compile(r"\r\n?|\n")

# Where a piece of the content starts and ends, and what takes its place.
Edit = tuple[int, int, str]


def unix_lines(content: str) -> str:
    return re.sub(r"\r\n?", "\n", content)


class EditableFile:
    def __init__(self, path: str, data: bytes) -> None:
        try:
            # A comment in an older 8-bit encoding comes back byte for byte.
            self._text = decode(data, "surrogateescape")
        except UnicodeDecodeError:
            raise ToolError(f"{path} could not be read: {NOT_TEXT}") from None
        if self._text.is_binary:
            raise ToolError(f"{path} could not be read: {NOT_TEXT}")
        self.content = self._text.content

    @property
    def newline(self) -> str:
        found = _NEWLINE.search(self.content)
        return found[0] if found else "\n"

    @property
    def plain(self) -> str:
        """The content with Unix line ends."""
        return unix_lines(self.content)

    def edited(self, edits: Iterable[Edit]) -> bytes:
        content = self.content
        for start, end, new in sorted(edits, reverse=True):
            content = content[:start] + new + content[end:]
        return self._text.encode(content)

    def rewritten(self, plain: str) -> bytes:
        """Other content, with this file's encoding, line ends and trailing space."""
        body = plain.rstrip("\n").replace("\n", self.newline)
        return self.edited([(0, len(self.content.rstrip()), body)])
