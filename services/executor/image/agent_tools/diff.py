"""Reads a unified diff, as Git, `diff -u` or a mail of patches gives it."""

import codecs
import email
import re

from . import ToolError
from .change import FileChange, Side, squash

MAX_LINES = 500_000
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git ("(?:\\.|[^"\\])*"|.+?) ("?b/.*|\S+)$')
_INDEX = re.compile(r"index (\w+)\.\.(\w+)")
_MODE = re.compile(r"(?:index \S+|new mode|new file mode) (\d{6})$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BINARY = re.compile(r"Binary files (.*) and (.*) differ")
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{40,64}\b")
_ENCODED = re.compile(r"(?im)^content-transfer-encoding: *(?:quoted-printable|base64)")
_NO_FILE = "/dev/null"
_NOT_FILES = {"120000": "it is a symbolic link", "160000": "it is a submodule"}


def decode(data: bytes) -> str:
    for mark, encoding in (
        (codecs.BOM_UTF32_LE, "utf-32"),
        (codecs.BOM_UTF16_LE, "utf-16"),
        (codecs.BOM_UTF16_BE, "utf-16"),
    ):
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if data[1:8:2] == bytes(4):
        return data.decode("utf-16-le", errors="replace")
    if data[0:8:2] == bytes(4):
        return data.decode("utf-16-be", errors="replace")
    return data.decode("utf-8-sig", errors="replace")


def _undo_mail_encoding(text: str) -> str:
    """A patch that has been through a mail server may be quoted-printable or base64."""
    if not re.match(r"From |[\w-]+: ", text):
        return text
    mails = re.split(r"(?m)^(?=From \S+ +\w{3} \w{3} )", text)
    for index, mail in enumerate(mails):
        if _ENCODED.search(re.split(r"\r?\n\r?\n", mail, maxsplit=1)[0]):
            body = email.message_from_bytes(mail.encode()).get_payload(decode=True)
            if isinstance(body, bytes):
                mails[index] = f"From {'0' * 40}\n{decode(body)}\n"
    return "".join(mails)


def _unquote(name: str) -> str:
    """Undoes Git's C-style quoting, or drops the date that `diff -u` adds."""
    quoted = re.match(r'"((?:\\.|[^"\\])*)"', name)
    if not quoted:
        return re.split(r"\t| +\d{4}-\d\d-\d\d \d\d:", name)[0].rstrip()
    escaped = quoted[1].encode().decode("unicode_escape", errors="replace")
    return escaped.encode("latin-1", errors="replace").decode(errors="replace")


def _path(old: str, new: str) -> str:
    old, new = _unquote(old), _unquote(new)
    name = old if new == _NO_FILE else new
    # With --no-prefix, "b/" would be a real directory, and on both sides.
    if re.match(r"[abciow]/", name) and old[:2] != new[:2]:
        return name[2:]
    # `diff -ru before after` names two trees.
    before, after = old.split("/"), new.split("/")
    if old != new and len(before) == len(after) and before[-1] == after[-1]:
        while before != after:
            del before[0], after[0]
        return "/".join(after)
    return name.removeprefix("./")


class _Parser:
    def __init__(self, text: str) -> None:
        if text.startswith("\x1b[") or "\n\x1b[1mdiff " in text:
            text = _COLOUR.sub("", text)
        # Not splitlines(), which also splits at form feeds and the like.
        end = "\n" if "\n" in text else "\r"
        if text.count(end) > MAX_LINES:
            raise ToolError(
                f"the diff has more than {MAX_LINES} lines; review it in parts"
            )
        self._lines = [line.rstrip("\r") for line in text.removesuffix(end).split(end)]
        self._at = 0
        self._changes: list[FileChange] = []
        # The last change came from a "diff --git" line, and has no "+++" yet.
        self._in_git_header = False
        self._in_commit_message = False

    def parse(self) -> list[FileChange]:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            self._at += 1
            hunk = _HUNK.match(line)
            if hunk and self._changes and not self._in_commit_message:
                self._read_hunk(hunk, self._changes[-1])
            else:
                self._read_header(line)
        return self._changes

    def _peek(self) -> str:
        return self._lines[self._at] if self._at < len(self._lines) else ""

    def _begin(self, path: str, unread: str = "") -> FileChange:
        self._in_commit_message = False
        self._changes.append(FileChange(Side(path), Side(path), unread))
        return self._changes[-1]

    def _read_header(self, line: str) -> None:
        if names := _GIT_HEADER.match(line):
            self._begin(_path(names[1], names[2]))
            self._in_git_header = True
        elif line.startswith(("diff --cc ", "diff --combined ")):
            self._begin(_unquote(line.split(" ", 2)[2]), "it is a merge's diff")
            self._in_git_header = True
        elif line.startswith("--- ") and self._peek().startswith("+++ "):
            self._name(line[4:], self._peek()[4:])
            self._at += 1
        elif _COMMIT.match(line):
            self._in_commit_message, self._in_git_header = True, False
        elif self._in_commit_message:
            return
        elif binary := _BINARY.match(line):
            self._name(binary[1], binary[2]).unread = "it is binary"
        elif self._in_git_header:
            self._read_git_header(line, self._changes[-1])
        elif only := re.match(r"Only in (.*?): (.*)", line):
            self._begin(f"{only[1]}/{only[2]}", "the diff lacks its content")
        elif self._changes and re.match(r"\+(?!\+\+ )", line):
            change = self._changes[-1]
            change.unread = change.unread or "some added lines are in no hunk"

    def _read_git_header(self, line: str, change: FileChange) -> None:
        if moved := re.match(r"(rename|copy) (from|to) (.*)", line):
            side = change.old if moved[2] == "from" else change.new
            side.path = _unquote(moved[3])
            change.is_copy = moved[1] == "copy"
        if index := _INDEX.match(line):
            change.old.blob, change.new.blob = index.groups()
        if mode := _MODE.match(line):
            change.unread = _NOT_FILES.get(mode[1], "")
        change.old.exists &= not line.startswith("new file mode")
        change.new.exists &= not line.startswith("deleted file mode")
        if line == "GIT binary patch":
            change.unread = "it is binary"

    def _name(self, old: str, new: str) -> FileChange:
        change = self._changes[-1] if self._in_git_header else self._begin("")
        self._in_git_header = False
        # A rename's own lines have named both sides.
        if change.old.path == change.new.path:
            change.old.path = change.new.path = _path(old, new)
        # `diff -N` dates a file that is not there to the epoch.
        for side, name in ((change.old, old), (change.new, new)):
            epoch = re.search(r"\t(?:1970-01-01|1969-12-31) \d\d:[03]0:00", name)
            empty = ("-0,0 " if side is change.old else "+0,0 ") in self._next_hunk()
            side.exists = _unquote(name) != _NO_FILE and not (epoch and empty)
        return change

    def _next_hunk(self) -> str:
        return "".join(self._lines[self._at + 1 : self._at + 2])

    def _read_hunk(self, hunk: re.Match[str], change: FileChange) -> None:
        # The counts say where it ends, so no content can pass for a header.
        old_at, old_left = int(hunk[1]), int(hunk[2] or 1)
        new_at, new_left = int(hunk[3]), int(hunk[4] or 1)
        while (old_left > 0 or new_left > 0) and self._at < len(self._lines):
            line = self._lines[self._at]
            # An editor may have trimmed the space of an empty line of context.
            mark = line[:1] or " "
            if mark not in " +-\\":
                break
            self._at += 1
            text = line[1:].removeprefix("\ufeff")
            if mark in " -":
                change.old.lines[old_at] = text
                if mark == "-":
                    change.old.changed.add(old_at)
                old_at, old_left = old_at + 1, old_left - 1
            if mark in " +":
                if new_at in change.new.lines or new_at == 0:
                    change.unread = "its hunks overlap"
                change.new.lines[new_at] = text
                if mark == "+":
                    change.new.changed.add(new_at)
                new_at, new_left = new_at + 1, new_left - 1
        # If only context is missing, the same number is missing on both sides.
        if old_left != new_left or (old_left > 3 and new_left > 3):
            change.unread = "a hunk is cut short or miscounted"


def parse(data: bytes) -> list[FileChange]:
    if not data.strip():
        raise ToolError(
            "the task's context is empty; give a diff with --context, or a "
            "repository with --repo, --base and --head"
        )
    changes = _Parser(_undo_mail_encoding(decode(data))).parse()
    if not changes:
        raise ToolError("the task's context holds no unified diff")
    if not (changes := squash(changes)):
        raise ToolError("the diff is empty: its commits undo each other")
    return changes
