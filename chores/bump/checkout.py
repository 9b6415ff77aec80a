"""Keeps the repository as it was before any test ran, and puts that back afterwards.

It asks Git nothing, since a test can change Git's index, settings, excludes and hooks.
"""

import ctypes
import hashlib
import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.process import Deadline, reap, run, trial_folder, work_folder
from sandbox.ecosystems.updates import stop_updaters
from sandbox.wording import one_line

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER = 36
# Makes the folder $2 hold what $1 does. Tests may have left folders that cannot be written.
_REFILL = """
mkdir -p "$2"
chmod -R u+rwX "$2" 2>/dev/null || true
find "$2" -mindepth 1 -maxdepth 1 -exec rm -rf {} +
[ -z "$1" ] || find "$1" -mindepth 1 -maxdepth 1 -exec cp -a -t "$2" {} +
"""


def _adopt_orphans() -> None:
    """Makes even a daemon of the tests our child, so that `_end_children` finds it."""
    if _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "prctl(PR_SET_CHILD_SUBREAPER) failed")


def _end_children() -> None:
    """Returns only when the kernel says that none is left."""
    while reap():
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError):
                stat = Path("/proc", pid, "stat").read_bytes()
                if int(stat.rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.005)


def _refill(folder: Path, source: Path | None, deadline: Deadline) -> None:
    command = ["sh", "-ec", _REFILL, "refill", str(source or ""), str(folder)]
    done = run(command, work_folder(), os.environ, deadline)
    if done.code != 0:
        why = one_line(done.output)
        raise ToolError(f"the repository could not be copied to {folder}: {why}")


def _fingerprint() -> str:
    """Changes with any of the chore's own files."""
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(work_folder()):
        if folder == str(work_folder()):
            folders.remove(trial_folder().name)
            names = [name for name in names if not name.startswith("fingerprint-")]
        folders.sort()
        for name in [*folders, *sorted(names)]:
            facts = os.lstat(path := os.path.join(folder, name))
            row = path, facts.st_mode, facts.st_size, facts.st_ctime_ns
            digest.update(ascii(row).encode())
    return f"fingerprint-{digest.hexdigest()}"


def _check_fingerprint() -> None:
    """Landlock does not stop chmod, nor truncate before Linux 6.2."""
    # Not glob, which finds nothing in a folder that has been made unreadable.
    for marker in [
        each for each in work_folder().iterdir() if each.name.startswith("fingerprint-")
    ]:
        if marker.name != _fingerprint():
            raise ToolError(
                "the tests altered the chore's own files, so nothing is proposed"
            )
        marker.unlink()


class Checkout:
    def __init__(self, repo: Path, deadline: Deadline) -> None:
        self.repo, self._deadline = repo, deadline
        self._original = work_folder() / "original"
        # The repository as this step found it, from the first trial until `restore`.
        self._found = work_folder() / "found"
        # Where a trial's tests run.
        self.copy = trial_folder() / "copy"
        # An earlier run may have been cut off in a trial.
        _check_fingerprint()
        self.restore()

    @property
    def original(self) -> Path:
        """Where to read the repository's files as they were before any patch."""
        kept = (each for each in (self._original, self._found) if each.exists())
        return next(kept, self.repo)

    def _save(self, folder: Path) -> None:
        if not folder.exists():
            started = time.monotonic()
            _refill(work_folder() / "unfinished", self.repo, self._deadline)
            (work_folder() / "unfinished").rename(folder)
            self._deadline.reserve(2 * (time.monotonic() - started))

    def keep_original(self) -> None:
        """Before the first patch is written, so that later steps can try the base."""
        self._deadline = Deadline(math.inf)
        self._save(self._original)

    def renew_copy(self, source: Path | None = None) -> None:
        """With nothing left of the trial before, not even a cache."""
        self._save(self._found)
        _refill(trial_folder(), None, self._deadline)
        source = self._found if source == self.repo else source or self.original
        _refill(self.copy, source, self._deadline)
        (trial_folder() / "home").mkdir()

    @contextmanager
    def untrusted(self) -> Iterator[None]:
        """Around all that runs the repository's or a package's code."""
        stop_updaters()
        _adopt_orphans()
        (work_folder() / _fingerprint()).touch()
        try:
            yield
        finally:
            _end_children()
            _check_fingerprint()

    def restore(self) -> None:
        """Tests run in a copy, but Landlock does not keep them from chmod here."""
        if not self._found.exists():
            return
        _check_fingerprint()
        # With no deadline, since this must be done even when time has run out.
        _refill(self.repo, self._found, Deadline(math.inf))
        if self._original.exists():
            # Renamed first, since half of it must never be put back.
            _refill(
                self._found.rename(work_folder() / "unfinished"),
                None,
                Deadline(math.inf),
            )
        else:
            self._found.rename(self._original)
