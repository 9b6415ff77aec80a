"""Gets a changed file whole, before and after, from the repository and the diff."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sandbox import diff
from sandbox.change import FileChange, Side, renumbering

MAX_BYTES = 400_000
TOO_LARGE = f"it is past {MAX_BYTES // 1000} KB"
ABSENT = "it is not in the repository"
MISMATCH = "the repository's version does not match the diff"


class Unavailable(Exception):
    """The whole file cannot be had. The message says why."""


@dataclass(frozen=True)
class Versions:
    """A file's lines, or a hunk's, with the number of the first on each side."""

    old: list[str]
    new: list[str]
    old_start: int = 1
    new_start: int = 1


def start_of(repo: Path, path: str) -> bytes:
    """The file's bytes, or one more than MAX_BYTES of them."""
    file = repo / path
    # A link, or a name with "..", could lead the scan to some other file.
    if "\0" in path or not file.is_relative_to(repo):
        raise Unavailable(ABSENT)
    if os.path.realpath(file) != str(file) or not os.path.isfile(file):
        raise Unavailable(ABSENT)
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _content(repo: Path, path: str) -> bytes:
    if len(content := start_of(repo, path)) > MAX_BYTES:
        raise Unavailable(TOO_LARGE)
    return content


def lines_of(content: bytes) -> list[str]:
    """As Git counts them."""
    text = content.decode("utf-8-sig", "surrogateescape")
    return [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]


def wide_lines_of(content: bytes) -> list[str]:
    """The same, but a file in UTF-16 is decoded."""
    # A file that only begins like UTF-16 still has its code in ASCII.
    if re.search(rb"[a-z_.]{4}[ (][ -~]{4}", content):
        return lines_of(content)
    return lines_of(diff.raw(diff.decode(content, "surrogateescape")))


def _ascii(line: str) -> bytes:
    """Mail and editors trim the ends of a diff's lines, and change its encoding."""
    return line.encode("ascii", "ignore").rstrip()


def _matching(content: bytes, side: Side) -> list[str]:
    lines = lines_of(content)
    for number, line in side.lines.items():
        if not 0 < number <= len(lines) or _ascii(lines[number - 1]) != _ascii(line):
            raise Unavailable(MISMATCH)
    return lines


def _across(lines: list[str], source: Side, target: Side) -> list[str]:
    """Applies the change to `lines`, which are all of `source`."""
    renumber = renumbering(source, target)
    kept = {
        renumber(number): line
        for number, line in enumerate(lines, 1)
        if number not in source.changed
    }
    return [line for _, line in sorted((target.lines | kept).items())]


def _from_head(change: FileChange, repo: Path) -> Versions:
    old, new = change.old, change.new
    content = _content(repo, new.path)
    # The lines around a deletion can match the base as well.
    if old.is_blob(content) and not new.is_blob(content):
        raise Unavailable(MISMATCH)
    if not change.is_binary:
        if not new.lines and not old.lines:
            lines = wide_lines_of(content)
            return Versions(lines, lines)
        lines = _matching(content, new)
        return Versions(_across(lines, new, old), lines)
    if not new.is_blob(content):
        raise Unavailable(MISMATCH)
    # Neither the diff nor the repository has the old version.
    return Versions([], wide_lines_of(content))


def whole(change: FileChange, repo: Path) -> Versions:
    """The repository may be at the change's head or at its base."""
    old, new = change.old, change.new
    if change.is_binary:
        return _from_head(change, repo)
    if not old.exists:
        lines = _across([], old, new)
        if is_too_large(lines):
            raise Unavailable(TOO_LARGE)
        if max(new.lines, default=0) != len(lines):
            raise Unavailable(MISMATCH)
        return Versions([], lines)
    try:
        return _from_head(change, repo)
    except Unavailable as at_head:
        try:
            lines = _matching(_content(repo, old.path), old)
        except Unavailable:
            raise at_head from None
        return Versions(lines, _across(lines, old, new))


def is_all_shown(change: FileChange) -> bool:
    """The diff has every line of the file, as Git's ids of both versions prove."""
    return all(
        any(
            side.is_blob(diff.raw(end.join(side.lines.values()) + last))
            for end, last in (("\n", "\n"), ("\n", ""), ("\r\n", "\r\n"))
        )
        for side in (change.old, change.new)
    )


def is_too_large(lines: list[str]) -> bool:
    return sum(map(len, lines)) + len(lines) > MAX_BYTES


def hunks(change: FileChange) -> list[Versions]:
    """Each run of the new lines that the diff shows, with the old lines in its place."""
    old, new = change.old, change.new
    renumber = renumbering(new, old)
    found = []
    for _, run in itertools.groupby(
        enumerate(sorted(new.lines)), lambda at: at[1] - at[0]
    ):
        numbers = [number for _, number in run]
        start, stop = renumber(numbers[0] - 1) + 1, renumber(numbers[-1] + 1)
        before = [old.lines.get(number, "") for number in range(start, stop)]
        found.append(
            Versions(before, [new.lines[n] for n in numbers], start, numbers[0])
        )
    return found


def link_target(change: FileChange, repo: Path) -> str:
    """The path in the repository that a changed symbolic link leads to."""
    text = change.new.lines.get(1)
    link = repo / change.path
    if "\0" in change.path + (text or ""):
        raise Unavailable(ABSENT)
    target = Path(os.path.realpath(link if text is None else link.parent / text))
    if not target.is_relative_to(repo) or target == link or not os.path.exists(target):
        raise Unavailable(ABSENT)
    return str(target.relative_to(repo))


def paths_below(repo: Path, folder: str = "") -> Iterator[str]:
    """Of files and of links. No link is followed."""
    for directory, folders, names in os.walk(repo / folder):
        folders[:] = [name for name in folders if name != ".git"]
        links = [name for name in folders if os.path.islink(f"{directory}/{name}")]
        for name in names + links:
            yield os.path.join(directory, name)[len(str(repo)) + 1 :]
