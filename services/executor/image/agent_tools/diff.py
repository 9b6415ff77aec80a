"""Reads a unified diff, as Git, `diff -u` or a mail of patches gives it."""

import codecs
import re
from dataclasses import dataclass, field

from . import ToolError

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_GIT_HEADER = re.compile(r'diff --git ("(?:\\.|[^"])*"|.+?) ("?b/.*|\S+)$')
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BINARY = re.compile(r"Binary files (.*) and (.*) differ")
_NO_FILE = "/dev/null"


@dataclass
class FileChange:
    path: str
    # By line number in the new file.
    added: list[tuple[int, str]] = field(default_factory=list)
    removed: int = 0
    deleted: bool = False
    # Why its content could not be read, if it could not.
    unread: str = ""


def decode(data: bytes) -> str:
    for mark, encoding in (
        (codecs.BOM_UTF32_LE, "utf-32"),
        (codecs.BOM_UTF16_LE, "utf-16"),
        (codecs.BOM_UTF16_BE, "utf-16"),
    ):
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    return data.decode("utf-8-sig", errors="replace")


def _unquote(name: str) -> str:
    """Undoes Git's C-style quoting, or drops the date that `diff -u` adds."""
    quoted = re.match(r'"((?:\\.|[^"])*)"', name)
    if not quoted:
        return name.split("\t")[0].rstrip()
    escaped = quoted[1].encode().decode("unicode_escape", errors="replace")
    return escaped.encode("latin-1", errors="replace").decode(errors="replace")


def _path(old: str, new: str) -> str:
    old, new = _unquote(old), _unquote(new)
    name = old if new == _NO_FILE else new
    # With --no-prefix, "b/" would be a real directory, and on both sides.
    prefixed = re.match(r"[abciow]/", name) and old[:2] != new[:2]
    return name[2:] if prefixed else name


class _Parser:
    def __init__(self, text: str) -> None:
        if text.startswith("\x1b[") or "\n\x1b[1mdiff " in text:
            text = _COLOUR.sub("", text)
        # Not splitlines(), which also splits at form feeds and the like.
        lines = text.removesuffix("\n").split("\n" if "\n" in text else "\r")
        self._lines = [line.rstrip("\r") for line in lines]
        self._at = 0
        self._changes: list[FileChange] = []
        # The last change came from a "diff --git" line, and has no "+++" yet.
        self._in_git_header = False

    def parse(self) -> list[FileChange]:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            self._at += 1
            if (hunk := _HUNK.match(line)) and self._changes:
                self._read_hunk(hunk, self._changes[-1])
            else:
                self._read_header(line)
        return self._changes

    def _peek(self) -> str:
        return self._lines[self._at] if self._at < len(self._lines) else ""

    def _read_header(self, line: str) -> None:
        if names := _GIT_HEADER.match(line):
            self._changes.append(FileChange(_path(names[1], names[2])))
            self._in_git_header = True
        elif line.startswith(("diff --cc ", "diff --combined ")):
            path = _unquote(line.split(" ", 2)[2])
            self._changes.append(FileChange(path, unread="it is a merge's diff"))
            self._in_git_header = True
        elif line.startswith("--- ") and self._peek().startswith("+++ "):
            change = self._name(line[4:], self._peek()[4:])
            change.deleted = _unquote(self._peek()[4:]) == _NO_FILE
            self._at += 1
        elif binary := _BINARY.match(line):
            self._name(binary[1], binary[2]).unread = "it is binary"
        elif self._in_git_header:
            change = self._changes[-1]
            if line.startswith(("rename to ", "copy to ")):
                change.path = _unquote(line.split(" ", 2)[2])
            change.deleted |= line.startswith("deleted file mode")
            if line == "GIT binary patch":
                change.unread = "it is binary"
        elif line.startswith("Only in "):
            self._changes.append(FileChange(line, unread="the diff lacks its content"))
        elif self._changes and re.match(r"\+(?!\+\+ )", line):
            self._changes[-1].unread = "some added lines are in no hunk"

    def _name(self, old: str, new: str) -> FileChange:
        if not self._in_git_header:
            self._changes.append(FileChange(""))
        self._in_git_header = False
        self._changes[-1].path = _path(old, new)
        return self._changes[-1]

    def _read_hunk(self, hunk: re.Match[str], change: FileChange) -> None:
        # The counts say where it ends, so no content can pass for a header.
        old_left, number, new_left = int(hunk[1] or 1), int(hunk[2]), int(hunk[3] or 1)
        while (old_left > 0 or new_left > 0) and self._at < len(self._lines):
            line = self._lines[self._at]
            # An editor may have trimmed the space of an empty line of context.
            mark = line[:1] or " "
            if mark not in " +-\\":
                break
            self._at += 1
            if mark == "+":
                change.added.append((number, line[1:]))
            change.removed += mark == "-"
            old_left -= mark in " -"
            new_left -= mark in " +"
            number += mark in " +"
        # If only context is missing, the same number is missing on both sides.
        if old_left != new_left or (old_left > 3 and new_left > 3):
            change.unread = "a hunk is cut short or miscounted"


def parse(data: bytes) -> list[FileChange]:
    if not data.strip():
        raise ToolError("the task's context is empty; submit a diff with --context")
    changes = _Parser(decode(data)).parse()
    if not changes:
        raise ToolError("the task's context holds no unified diff")
    return changes
