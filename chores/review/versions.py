"""Rebuilds a changed file, before and after, from the diff and the repository."""

import functools
import itertools
import re
from dataclasses import dataclass

from chores.review.repository import MAX_FILE_BYTES, Repository
from sandbox import diff, text
from sandbox.change import FileChange, Side, renumbering

# Why a file cannot be read whole.
TOO_LARGE = f"the file is larger than {MAX_FILE_BYTES // 1000} KB"
ABSENT = "the file is not in the repository"
NO_REPOSITORY = "no repository was given"
MISMATCH = "the repository's version does not match the diff"

_ASCII_CODE = re.compile(rb"[a-z_.]{4}[ (][ -~]{4}")


class _Unavailable(Exception):
    """Its message is one of the four above."""


@dataclass(frozen=True)
class Versions:
    """A file's lines, or a hunk's, with the number of the first on each side."""

    old: list[str]
    new: list[str]
    old_start: int = 1
    new_start: int = 1


@dataclass(frozen=True)
class Content:
    """As much of a changed file as the diff and the repository show."""

    # The whole file, or else each of its hunks.
    pieces: list[Versions]
    why_partial: str = ""
    # The file's first bytes in the repository, if it is binary or not whole.
    data: bytes = b""

    @property
    def is_whole(self) -> bool:
        return not self.why_partial

    @property
    def top(self) -> Versions | None:
        """The piece that begins at line 1."""
        return next((each for each in self.pieces if each.new_start == 1), None)

    @functools.cached_property
    def first_lines(self) -> list[str]:
        if top := self.top:
            return top.new
        return decode_lines(self.data) if self.data else []

    @functools.cached_property
    def known_lines(self) -> list[str]:
        return [line for each in self.pieces for line in each.new] or self.first_lines


def git_lines(data: bytes) -> list[str]:
    """Splits a file into the lines that a diff of it has."""
    content = data.decode("utf-8-sig", "surrogateescape")
    return [line.rstrip("\r") for line in content.removesuffix("\n").split("\n")]


def decode_lines(data: bytes) -> list[str]:
    """Like `git_lines`, but it also reads UTF-16, which Git calls binary."""
    decoded = text.decode(data)
    # A shell ignores a false byte-order mark, which must not hide the code after it.
    if decoded.encoding != "utf-8" and not _ASCII_CODE.search(data):
        data = decoded.content.encode()
    return git_lines(data)


def is_too_large(lines: list[str]) -> bool:
    return sum(map(len, lines)) + len(lines) > MAX_FILE_BYTES


def _read(repo: Repository, path: str) -> bytes:
    if (data := repo.read(path)) is None:
        raise _Unavailable(ABSENT if repo.is_given else NO_REPOSITORY)
    if len(data) > MAX_FILE_BYTES:
        raise _Unavailable(TOO_LARGE)
    return data


def _ascii(line: str) -> bytes:
    """Mail and editors trim the ends of a diff's lines, and change its encoding."""
    return line.encode("ascii", "ignore").rstrip()


def _lines_matching(data: bytes, side: Side) -> list[str]:
    lines = git_lines(data)
    for number, line in side.lines.items():
        if not 0 < number <= len(lines) or _ascii(lines[number - 1]) != _ascii(line):
            raise _Unavailable(MISMATCH)
    return lines


def _apply(lines: list[str], source: Side, target: Side) -> list[str]:
    """Turns all the lines of `source` into those of `target`."""
    renumber = renumbering(source, target)
    kept = {
        renumber(number): line
        for number, line in enumerate(lines, 1)
        if number not in source.changed
    }
    return [line for _, line in sorted((target.lines | kept).items())]


def _from_head(change: FileChange, repo: Repository) -> Versions:
    old, new = change.old, change.new
    data = _read(repo, new.path)
    # The lines around a deletion can match the base as well.
    if (change.is_binary or old.is_blob(data)) and not new.is_blob(data):
        raise _Unavailable(MISMATCH)
    if change.is_binary:
        # Neither the diff nor the repository has the old version.
        return Versions([], decode_lines(data))
    if not new.lines and not old.lines:
        return Versions(lines := decode_lines(data), lines)
    lines = _lines_matching(data, new)
    return Versions(_apply(lines, new, old), lines)


def _whole(change: FileChange, repo: Repository) -> Versions:
    old, new = change.old, change.new
    if change.is_binary:
        return _from_head(change, repo)
    if not old.exists:
        lines = _apply([], old, new)
        if is_too_large(lines):
            raise _Unavailable(TOO_LARGE)
        if max(new.lines, default=0) != len(lines):
            raise _Unavailable(MISMATCH)
        return Versions([], lines)
    try:
        return _from_head(change, repo)
    except _Unavailable as at_head:
        try:
            lines = _lines_matching(_read(repo, old.path), old)
        except _Unavailable:
            raise at_head from None
        return Versions(lines, _apply(lines, old, new))


def _hunks(change: FileChange) -> list[Versions]:
    """Each run of new lines that the diff shows, with the old lines in its place."""
    old, new = change.old, change.new
    renumber = renumbering(new, old)
    found = []
    for _, run in itertools.groupby(
        enumerate(sorted(new.lines)), lambda at: at[1] - at[0]
    ):
        numbers = [number for _, number in run]
        start, stop = renumber(numbers[0] - 1) + 1, renumber(numbers[-1] + 1)
        before = [old.lines.get(number, "") for number in range(start, stop)]
        after = [new.lines[number] for number in numbers]
        found.append(Versions(before, after, start, numbers[0]))
    return found


def load(change: FileChange, repo: Repository) -> Content:
    """The repository may be at the change's head or at its base."""
    try:
        pieces, why_partial = [_whole(change, repo)], ""
    except _Unavailable as error:
        pieces, why_partial = _hunks(change), str(error)
    data = repo.read(change.path) if change.is_binary or why_partial else None
    return Content(pieces, why_partial, data or b"")


def diff_shows_every_line(change: FileChange) -> bool:
    """Git's ids of both versions prove it."""
    return all(
        any(
            side.is_blob(diff.raw(end.join(side.lines.values()) + last))
            for end, last in (("\n", "\n"), ("\n", ""), ("\r\n", "\r\n"))
        )
        for side in (change.old, change.new)
    )
