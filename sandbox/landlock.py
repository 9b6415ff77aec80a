"""Limits where a child can write, and keeps it from reaching its parent through /proc."""

import ctypes
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
# The same on x86-64 and arm64.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
# Every right of Landlock's version 2, except executing, reading and listing.
_CHANGE = (1 << 14) - 1 - 0b1101
_TRUNCATE = 1 << 14
_SCOPE_SIGNALS = 1 << 1


def _call(number: int, *arguments: int | bytes | None) -> int:
    wide = (ctypes.c_long(x) if isinstance(x, int) else x for x in arguments)
    result: int = _LIBC.syscall(ctypes.c_long(number), *wide)
    if result < 0:
        raise OSError(
            ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}"
        )
    return result


def landlock_version() -> int:
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


@contextmanager
def restriction(writable: Iterable[Path]) -> Iterator[Callable[[], object]]:
    """A function for a child to call. It can then change only what is below those folders."""
    version = landlock_version()
    rights = _CHANGE | _TRUNCATE * (version >= 3)
    handled = struct.pack("=QQQ", rights, 0, _SCOPE_SIGNALS * (version >= 6))
    ruleset = _call(_CREATE_RULESET, handled, len(handled), 0)
    try:
        for folder in writable:
            opened = os.open(folder, os.O_PATH | os.O_NOFOLLOW)
            try:
                rule = struct.pack("=Qi", rights, opened)
                _call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            finally:
                os.close(opened)
        yield lambda: _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
