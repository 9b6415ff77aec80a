"""Keeps the repository as it was before any test ran, and puts that back afterwards.

It asks Git nothing, since a test can change Git's index, settings, excludes and hooks.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chores.bump.confinement import adopt_orphans, end_children, home, trial_folder
from chores.bump.npm import semver
from chores.bump.process import Clock, run
from chores.bump.text import one_line
from sandbox import ToolError

# Makes the folder $2 hold what $1 does. Tests may have left folders that cannot be written.
_REFILL = """
mkdir -p "$2"
chmod -R u+rwX "$2" 2>/dev/null || true
find "$2" -mindepth 1 -maxdepth 1 -exec rm -rf {} +
[ -z "$1" ] || find "$1" -mindepth 1 -maxdepth 1 -exec cp -a -t "$2" {} +
"""


def _refill(folder: Path, source: Path | None, clock: Clock) -> None:
    command = ["sh", "-ec", _REFILL, "refill", str(source or ""), str(folder)]
    done = run(command, home(), os.environ, clock)
    if done.code != 0:
        why = one_line(done.output)
        raise ToolError(f"the repository could not be copied to {folder}: {why}")


def _seal() -> str:
    """Changes with any of the chore's own files."""
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(home()):
        if folder == str(home()):
            folders.remove(trial_folder().name)
            names = [name for name in names if not name.startswith("seal-")]
        folders.sort()
        for name in [*folders, *sorted(names)]:
            facts = os.lstat(path := os.path.join(folder, name))
            row = path, facts.st_mode, facts.st_size, facts.st_ctime_ns
            digest.update(ascii(row).encode())
    return f"seal-{digest.hexdigest()}"


def _break_seal() -> None:
    """Landlock does not stop chmod, nor truncate before Linux 6.2."""
    # Not glob, which finds nothing in a folder that has been made unreadable.
    for seal in [each for each in home().iterdir() if each.name.startswith("seal-")]:
        if seal.name != _seal():
            raise ToolError(
                "the tests altered the chore's own files, so nothing is proposed"
            )
        seal.unlink()


class Checkout:
    def __init__(self, repo: Path, clock: Clock) -> None:
        self.repo, self._clock = repo, clock
        self._saved = home() / "original"
        # Where a trial's tests run.
        self.copy = trial_folder() / "copy"
        # An earlier run may have been cut off in a trial.
        _break_seal()
        self.restore()

    @property
    def original(self) -> Path:
        """Where to read the repository's files."""
        return self._saved if self._saved.exists() else self.repo

    def renew_copy(self) -> None:
        """With nothing left of the trial before, not even a cache."""
        if not self._saved.exists():
            started = time.monotonic()
            _refill(home() / "unfinished", self.repo, self._clock)
            (home() / "unfinished").rename(self._saved)
            self._clock.reserve(2 * (time.monotonic() - started))
        _refill(trial_folder(), None, self._clock)
        _refill(self.copy, self._saved, self._clock)
        (trial_folder() / "home").mkdir()

    @contextmanager
    def untrusted(self) -> Iterator[None]:
        """Around all that runs the repository's or a package's code."""
        semver.stop()
        adopt_orphans()
        (home() / _seal()).touch()
        try:
            yield
        finally:
            end_children()
            _break_seal()

    def restore(self) -> None:
        """Tests run in a copy, but one may know the way back by an absolute path."""
        if self._saved.exists():
            # With a new clock, since this must be done even when time has run out.
            _refill(self.repo, self._saved, Clock())
