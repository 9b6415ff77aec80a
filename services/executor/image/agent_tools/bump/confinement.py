"""Keeps the code of the repository and of its packages away from the chore.

They run as the same user in the same sandbox. A Landlock domain of their own is what stops
them from writing to the chore's files, and from reaching its memory or its output by /proc.
"""

import ctypes
import os
import signal
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
# The same on x86-64 and arm64.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
# Every right of Landlock's version 2 but to execute, to read and to list.
_CHANGE = (1 << 14) - 1 - 0b1101
_TRUNCATE = 1 << 14
_SCOPE_SIGNALS = 1 << 1
_PR_SET_CHILD_SUBREAPER = 36


def home() -> Path:
    """The chore's own files."""
    return Path.home() / "bump"


def trial_folder() -> Path:
    """The part of `home` that untrusted code may change. Each trial gets a new one."""
    return home() / "trial"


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


def adopt_orphans() -> None:
    """Makes even a daemon of the tests our child, so that `end_children` finds it."""
    if _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "prctl(PR_SET_CHILD_SUBREAPER) failed")


def reap(but: int = 0) -> bool:
    """Collects the children that have ended. False if there is no child at all."""
    try:
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == but:
                break
            os.waitpid(ended.si_pid, 0)
    except ChildProcessError:
        return False
    return True


def end_children() -> None:
    """Returns only when the kernel says that none is left."""
    while reap():
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError):
                stat = Path("/proc", pid, "stat").read_bytes()
                if int(stat.rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.005)
