"""Sees which installed packages the tests load, by asking the kernel what they open."""

import ctypes
import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")


class OpenWatch:
    def __init__(self, files: Iterable[Path]) -> None:
        self.opened: set[Path] = set()
        self._folders: dict[int, list[Path]] = {}
        self._events = _LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # If not, a file may have been opened that is not in `opened`.
        self.is_complete = self._events >= 0
        for folder in filter(os.path.isdir, {file.parent for file in files}):
            watch = _LIBC.inotify_add_watch(self._events, os.fsencode(folder), _IN_OPEN)
            self._folders.setdefault(watch, []).append(folder)
            self.is_complete &= watch >= 0

    def poll(self) -> None:
        """Call it often, since the kernel's queue is short."""
        with suppress(OSError):
            events, at = os.read(self._events, 1 << 20), 0
            while at < len(events):
                watch, _, _, size = _EVENT.unpack_from(events, at)
                at += _EVENT.size + size
                # The queue overflowed.
                self.is_complete &= watch >= 0
                name = os.fsdecode(events[at - size : at].rstrip(b"\0"))
                self.opened.update(x / name for x in self._folders.get(watch, ()))

    def close(self) -> None:
        if self._events >= 0:
            self.poll()
            os.close(self._events)
