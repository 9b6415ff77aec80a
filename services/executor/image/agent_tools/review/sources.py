"""Gets a changed file whole, before and after, from the repository and the diff."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from ..change import FileChange, Side, renumbering

MAX_BYTES = 400_000
TOO_LARGE = f"past {MAX_BYTES // 1000} KB"
ABSENT = "not in the repository"
MISMATCH = "the repository's version does not match the diff"


class Unavailable(Exception):
    """The whole file cannot be had. The message says why."""


@dataclass(frozen=True)
class Versions:
    old: list[str]
    new: list[str]


def _read(repo: Path, side: Side) -> list[str]:
    file = repo / side.path
    # A link, or a name with "..", could lead the scan to some other file.
    if "\0" in side.path or not file.is_relative_to(repo):
        raise Unavailable(ABSENT)
    if os.path.realpath(file) != str(file) or not os.path.isfile(file):
        raise Unavailable(ABSENT)
    if file.stat().st_size > MAX_BYTES:
        raise Unavailable(TOO_LARGE)
    text = file.read_bytes().decode("utf-8-sig", errors="replace")
    lines = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]
    # Mail and editors trim the ends of a diff's lines.
    for number, line in side.lines.items():
        if not 0 < number <= len(lines) or lines[number - 1].rstrip() != line.rstrip():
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
    return [line for _, line in sorted((kept | target.lines).items())]


def whole(change: FileChange, repo: Path) -> Versions:
    """The repository may be at the change's head or at its base."""
    old, new = change.old, change.new
    if not old.exists:
        lines = _across([], old, new)
        if sum(map(len, lines)) + len(lines) > MAX_BYTES:
            raise Unavailable(TOO_LARGE)
        if max(new.lines, default=0) != len(lines):
            raise Unavailable(MISMATCH)
        return Versions([], lines)
    try:
        lines = _read(repo, new)
        return Versions(_across(lines, new, old), lines)
    except Unavailable as at_head:
        try:
            lines = _read(repo, old)
        except Unavailable:
            raise at_head from None
        return Versions(lines, _across(lines, old, new))


def hunks(side: Side) -> list[tuple[int, list[str]]]:
    """Each run of shown lines that holds a change, with the number of its first line."""
    runs = itertools.groupby(enumerate(sorted(side.lines)), lambda at: at[1] - at[0])
    numbered = ([number for _, number in run] for _, run in runs)
    return [
        (numbers[0], [side.lines[number] for number in numbers])
        for numbers in numbered
        if not side.changed.isdisjoint(numbers)
    ]
