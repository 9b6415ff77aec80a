"""What a diff tells of one file, and how the commits of a series add up."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"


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
    # Git's mode, such as "100644", if the diff gives it.
    mode: str = ""

    def is_blob(self, content: bytes) -> bool:
        """Whether the diff's id for this side is that of `content`."""
        stored = b"blob %d\0%s" % (len(content), content)
        return bool(self.blob) and any(
            hashlib.new(name, stored).hexdigest().startswith(self.blob)
            for name in ("sha1", "sha256")
        )


@dataclass
class FileChange:
    old: Side
    new: Side
    # What is wrong with this part of the diff, if anything is.
    unread: str = ""
    is_copy: bool = False
    # Git called it binary, so the diff lacks its lines.
    is_binary: bool = False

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
    """`target`, plus the lines of `source` that `known` shows, renumbered for `target`."""
    renumber = renumbering(source, target)
    kept = {n: renumber(n) for n in known.lines if n not in source.changed}
    lines = {kept[n]: known.lines[n] for n in kept} | target.lines
    changed = {kept[n] for n in known.changed if n in kept} | target.changed
    blob, mode = target.blob or known.blob, target.mode or known.mode
    return replace(target, lines=lines, changed=changed, blob=blob, mode=mode)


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
        second.unread or first.unread,
        first.is_copy,
        first.is_binary or second.is_binary,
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
    return [
        each for each in squashed if each.old.exists or each.new.exists or each.unread
    ]
