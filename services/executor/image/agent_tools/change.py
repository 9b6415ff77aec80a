"""What a diff tells of one file, and how the commits of a series add up."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Side:
    """The file before the change, or after it."""

    path: str
    exists: bool = True
    # The lines that the diff shows, by number.
    lines: dict[int, str] = field(default_factory=dict)
    # Those of them that the other side lacks.
    changed: set[int] = field(default_factory=set)
    # Git's abbreviated id of the content, if the diff gives it.
    blob: str = ""


@dataclass
class FileChange:
    old: Side
    new: Side
    # Why its content could not be read, if it could not.
    unread: str = ""
    is_copy: bool = False

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def added(self) -> list[tuple[int, str]]:
        return [(number, self.new.lines[number]) for number in sorted(self.new.changed)]


def renumbering(source: Side, target: Side) -> Callable[[int], int]:
    """Gives an unchanged line of `source` its number in `target`."""
    gone = sorted(source.changed)
    come = [number - before for before, number in enumerate(sorted(target.changed))]

    def renumber(number: int) -> int:
        rank = number - bisect_left(gone, number)
        return rank + bisect_right(come, rank)

    return renumber


def _carry(known: Side, source: Side, target: Side) -> Side:
    """`target`, with what `known` adds about `source` carried across their change."""
    renumber = renumbering(source, target)
    kept = {n: renumber(n) for n in known.lines if n not in source.changed}
    lines = {kept[n]: known.lines[n] for n in kept} | target.lines
    changed = {kept[n] for n in known.changed if n in kept} | target.changed
    return Side(target.path, target.exists, lines, changed, target.blob)


def _follows(first: FileChange, second: FileChange) -> bool:
    after, before = first.new, second.old
    if after.exists != before.exists or after.path != before.path or second.is_copy:
        return False
    if not (after.blob.startswith(before.blob) or before.blob.startswith(after.blob)):
        return False
    return all(after.lines.get(n, line) == line for n, line in before.lines.items())


def _compose(first: FileChange, second: FileChange) -> FileChange:
    return FileChange(
        _carry(second.old, first.new, first.old),
        _carry(first.new, second.old, second.new),
        second.unread or (first.unread if first.new.exists else ""),
        first.is_copy,
    )


def squash(changes: list[FileChange]) -> list[FileChange]:
    """One change for each file, as if a series of commits were one.

    Two changes to a file that do not follow from each other both stay.
    """
    squashed: list[FileChange] = []
    place: dict[str, int] = {}
    for change in changes:
        at = place.get(change.old.path)
        if at is not None and _follows(squashed[at], change):
            squashed[at] = _compose(squashed[at], change)
        elif at is not None and change.new.blob and _follows(change, squashed[at]):
            # `git log -p` has the newest first.
            squashed[at] = _compose(change, squashed[at])
        else:
            at = len(squashed)
            squashed.append(change)
        place[change.path] = at
    return [change for change in squashed if change.old.exists or change.new.exists]
