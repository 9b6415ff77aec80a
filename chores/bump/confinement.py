"""Keeps the code of the repository and of its packages away from the chore.

They run as the same user in the same sandbox. A Landlock domain of their own is what stops
them from writing to the chore's files, and from reaching its memory or its output by /proc.
"""

import ctypes
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER = 36


def home() -> Path:
    """The chore's own files."""
    return Path.home() / "bump"


def trial_folder() -> Path:
    """The part of `home` that untrusted code may change. Each trial gets a new one."""
    return home() / "trial"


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
