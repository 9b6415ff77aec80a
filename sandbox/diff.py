"""Reads a unified diff, as Git, `diff -u` or a mail of patches gives it."""

import email
import re

from sandbox import ToolError
from sandbox.change import FileChange, Side, squash
from sandbox.text import BOM, decode

MAX_LINES = 500_000
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git ("(?:\\.|[^"\\])*"|.+?) ("?b/.*|\S+)$')
_INDEX = re.compile(r"index (\w+)\.\.(\w+)")
_MODE = re.compile(r"(index|old|new|deleted) (?:\S+|file mode) (\d{6})\s*$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BINARY = re.compile(r"Binary files (.*) and (.*) differ")
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{40,64}\b")
_ENCODED = re.compile(r"(?im)^content-transfer-encoding: *(?:quoted-printable|base64)")
# Where an editor has made spaces of the tab before `diff -u`'s date.
_DATE = re.compile(r" +(\d{4}-\d\d-\d\d \d\d:[\d:. +-]*)$")
_NO_FILE = "/dev/null"
_CUT = "the diff is cut short or miscounted here"


def _decode(data: bytes) -> str:
    try:
        return decode(data, "surrogateescape").content
    except UnicodeDecodeError as error:
        raise ToolError(f"the diff is not valid UTF-16: {error.reason}") from error


def raw(text: str) -> bytes:
    """The bytes of a diff's line or path, which need not be UTF-8."""
    return text.encode(errors="surrogateescape")


def _undo_mail_encoding(text: str) -> str:
    """A patch that has been through a mail server may be quoted-printable or base64."""
    if not re.match(r"From |[\w-]+: ", text):
        return text
    mails = re.split(r"(?m)^(?=From \S+ +\w{3} \w{3} )", text)
    for index, mail in enumerate(mails):
        if _ENCODED.search(re.split(r"\r?\n\r?\n", mail, maxsplit=1)[0]):
            body = email.message_from_bytes(raw(mail)).get_payload(decode=True)
            if isinstance(body, bytes):
                mails[index] = f"From {'0' * 40}\n{_decode(body)}\n"
    return "".join(mails)


def _unquote(name: str) -> str:
    """Undoes Git's C-style quoting, or drops the date that `diff -u` adds."""
    quoted = re.match(r'"((?:\\.|[^"\\])*)"', name)
    if not quoted:
        return name.split("\t")[0].rstrip(" ")
    escaped = raw(quoted[1]).decode("unicode_escape", errors="replace")
    return escaped.encode("latin-1", errors="replace").decode(errors="surrogateescape")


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


def _git_names(line: str) -> tuple[str, str] | None:
    """The two names of a "diff --git" line. Either may hold " b/"."""
    if not line.startswith("diff --git "):
        return None
    names = line.removeprefix("diff --git ").rstrip(" ")
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    if old[2:] == new[2:] and names == f"{old} {new}":
        return old, new
    # They differ, so it is a rename, whose own lines will name both sides.
    found = _GIT_HEADER.match(line)
    return (found[1], found[2]) if found else (names, names)


def _without_bom(number: int, line: str) -> str:
    return line.removeprefix(BOM) if number == 1 else line


class _Parser:
    def __init__(self, text: str) -> None:
        # A commit's message could hold a coloured line, in a diff that has no colour.
        if "\x1b[" in text and not re.search(r"(?m)^@@ -\d|^diff --git ", text):
            text = _COLOUR.sub("", text)
        # Not splitlines(), which also splits at form feeds and the like.
        end = "\n" if "\n" in text else "\r"
        if text.count(end) > MAX_LINES:
            raise ToolError(
                f"the diff has more than {MAX_LINES} lines; review it in parts"
            )
        self._lines = [line.rstrip("\r") for line in text.removesuffix(end).split(end)]
        self._ends_in_line = not text.endswith(end)
        self._at = 0
        self._changes: list[FileChange] = []
        # The last change came from a "diff --git" line, and has no "+++" yet.
        self._in_git_header = False
        self._in_commit_message = False
        # The last change's header promises a hunk, which has not come yet.
        self._awaits_hunk = False

    def parse(self) -> list[FileChange]:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            self._at += 1
            hunk = _HUNK.match(line)
            if hunk and self._changes and not self._in_commit_message:
                self._read_hunk(hunk, self._changes[-1])
            else:
                self._read_header(line)
        self._end_change()
        if self._changes and self._ends_too_soon(self._changes[-1]):
            self._changes[-1].unread = _CUT
        return self._changes

    def _ends_too_soon(self, last: FileChange) -> bool:
        line = self._lines[-1]
        if self._in_git_header and self._has_empty_header(last):
            return True
        if not self._ends_in_line or not line:
            return False
        if not line.startswith("+"):
            in_header = line.startswith(("@", "diff ", "--- a/")) or "diff".startswith(
                line
            )
            return in_header and not self._in_commit_message
        # A shell drops the last line end, so only a new file's id can tell that from a cut.
        lines = [raw(text) for _, text in last.added]
        return bool(last.new.blob and not last.old.exists) and not any(
            last.new.is_blob(bom + end.join([*lines, b""]))
            for bom in (b"", BOM.encode())
            for end in (b"\n", b"\r\n")
        )

    @staticmethod
    def _has_empty_header(change: FileChange) -> bool:
        """The header stops before it names any difference."""
        old, new = change.old, change.new
        if new.blob or change.is_binary or change.unread:
            return False
        return old.path == new.path and not (old.mode and new.mode)

    def _end_change(self) -> None:
        if self._awaits_hunk and not self._changes[-1].is_binary:
            self._changes[-1].unread = self._changes[-1].unread or _CUT
        self._awaits_hunk = False

    def _peek(self) -> str:
        return self._lines[self._at] if self._at < len(self._lines) else ""

    def _begin(self, path: str, unread: str = "") -> FileChange:
        self._end_change()
        self._in_commit_message = False
        self._changes.append(FileChange(Side(path), Side(path), unread))
        return self._changes[-1]

    def _read_header(self, line: str) -> None:
        # Such lines would be taken for prose, and the changes in them would be lost.
        if "\0" in line:
            raise ToolError(
                "the diff has NUL bytes outside its hunks; save it as UTF-8, or as "
                "UTF-16 with a byte-order mark"
            )
        if names := _git_names(line):
            self._begin(_path(*names))
            self._in_git_header = True
        elif line.startswith(("diff --cc ", "diff --combined ")):
            self._begin(_unquote(line.split(" ", 2)[2]), "the diff is of a merge")
            self._in_git_header = True
        elif line.startswith("--- ") and self._peek().startswith("+++ "):
            self._name(line[4:], self._peek()[4:])
            self._at += 1
            self._awaits_hunk = True
        elif _COMMIT.match(line):
            self._in_commit_message, self._in_git_header = True, False
        elif self._in_commit_message:
            return
        elif self._in_git_header and _BINARY.match(line):
            # Git has named it already, and " and " may be part of a name.
            self._changes[-1].is_binary, self._in_git_header = True, False
        elif binary := _BINARY.match(line):
            self._name(binary[1], binary[2]).is_binary = True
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
            self._awaits_hunk = any(
                side.blob.strip("0") and not side.is_blob(b"")
                for side in (change.old, change.new)
            )
        if mode := _MODE.match(line):
            if mode[1] != "new":
                change.old.mode = mode[2]
            if mode[1] in ("new", "index"):
                change.new.mode = mode[2]
        change.old.exists &= not line.startswith("new file mode")
        change.new.exists &= not line.startswith("deleted file mode")
        if line == "GIT binary patch":
            change.is_binary = True

    def _name(self, old: str, new: str) -> FileChange:
        change = self._changes[-1] if self._in_git_header else self._begin("")
        if not self._in_git_header:
            old, new = _DATE.sub(r"\t\1", old), _DATE.sub(r"\t\1", new)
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
        self._awaits_hunk = False
        old_at, old_left = int(hunk[1]), int(hunk[2] or 1)
        new_at, new_left = int(hunk[3]), int(hunk[4] or 1)
        while (old_left > 0 or new_left > 0) and self._at < len(self._lines):
            line = self._lines[self._at]
            # An editor may have trimmed the space of an empty line of context.
            mark = line[:1] or " "
            if mark not in " +-\\":
                break
            self._at += 1
            text = line[1:]
            if mark in " -":
                change.old.lines[old_at] = _without_bom(old_at, text)
                if mark == "-":
                    change.old.changed.add(old_at)
                old_at, old_left = old_at + 1, old_left - 1
            if mark in " +":
                if new_at in change.new.lines or new_at == 0:
                    change.unread = "its hunks overlap"
                change.new.lines[new_at] = _without_bom(new_at, text)
                if mark == "+":
                    change.new.changed.add(new_at)
                new_at, new_left = new_at + 1, new_left - 1
        if old_left or new_left:
            change.unread = _CUT


def parse(data: bytes) -> list[FileChange]:
    if not data.strip():
        raise ToolError(
            "the task's context is empty; give a diff with --context, or a "
            "repository with --repo, --base and --head"
        )
    changes = _Parser(_undo_mail_encoding(_decode(data))).parse()
    if not changes:
        raise ToolError("the task's context holds no unified diff")
    if not (changes := squash(changes)):
        raise ToolError("the diff is empty: its commits undo each other")
    return changes
