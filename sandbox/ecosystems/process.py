"""Runs programs within the step's time, and tells a failure from a lack of resources."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox import settings
from sandbox.ecosystems.errors import OutOfResources, OutOfTime
from sandbox.landlock import restriction

_KEPT_OUTPUT = 1 << 20
_READ_OUTPUT = 64 << 20
_POLL_SECONDS = 0.05
_CGROUP = Path("/sys/fs/cgroup")
# For cgroup v2 and v1: what ran out, the file, and its counter.
_COUNTERS = (
    ("memory", "memory.events", "oom_kill"),
    ("memory", "memory/memory.oom_control", "oom_kill"),
    ("processes", "pids.events", "max"),
    ("processes", "pids/pids.events", "max"),
)
_OUT_OF_RESOURCE_MESSAGES = {
    "memory": re.compile(r"heap out of memory|\bMemoryError$", re.MULTILINE),
    "disk": re.compile(r"No space left on device|\bENOSPC\b"),
}
# With these, an ordinary client leaves ~/.netrc and ~/.npmrc alone. An attempt to read
# one then stands out.
NO_OWN_CREDENTIALS = {"NETRC": os.devnull, "npm_config_userconfig": os.devnull}
TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


def work_folder() -> Path:
    """Holds the mirror and the plan, which untrusted code must not change."""
    return Path.home() / "bump"


def trial_folder() -> Path:
    """The part of `work_folder` that untrusted code may change. Each trial gets a new one."""
    return work_folder() / "trial"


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


class Deadline:
    """Comes early enough before the step's timeout for the step to report."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds or settings.step_seconds()
        self._end = time.monotonic() + self.seconds - min(30, 3 + self.seconds / 12)

    def left(self) -> float:
        """In seconds. Raises OutOfTime if there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.exceeded()
        return left

    def reserve(self, seconds: float) -> None:
        """For work that must still be done after the deadline."""
        self._end -= seconds

    def exceeded(self) -> OutOfTime:
        return OutOfTime(f"the step's {self.seconds:g} s were not enough")


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    # "time", "memory", "processes" or "disk", if it failed for lack of that.
    exhausted: str


def counters() -> list[str]:
    values = []
    for _, name, counter in _COUNTERS:
        found = None
        with suppress(OSError):
            found = re.search(rf"(?m)^{counter} (\d+)", (_CGROUP / name).read_text())
        values.append(found[1] if found else "")
    return values


def exhausted(code: int, output: str, before: list[str]) -> str:
    """What a program failed for lack of, given the `counters` from before it ran."""
    if code == 0:
        return ""
    for (what, _, _), old, new in zip(_COUNTERS, before, counters(), strict=True):
        if old != new:
            return what
    if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "memory"
    for what, words in _OUT_OF_RESOURCE_MESSAGES.items():
        if words.search(output):
            return what
    return ""


def _with_own_home(env: Mapping[str, str]) -> dict[str, str]:
    own = trial_folder() / "home"
    path = env["PATH"].replace(f"{Path.home()}/.local/bin", f"{own}/.local/bin")
    return {**env, "HOME": str(own), "PATH": path}


def run(
    command: Sequence[str | Path],
    directory: Path,
    env: Mapping[str, str],
    deadline: Deadline,
    limit: float | None = None,
    untrusted: bool = False,
    poll: Callable[[], None] = lambda: None,
    read: Callable[[bytes], None] | None = None,
) -> Finished:
    """Raises OutOfTime if the step's time ends before the program or `limit` does.

    An `untrusted` program runs as the same user. Its own Landlock domain keeps it from the
    tool's files, and from the tool's memory and output in /proc. The caller must end what it
    leaves running. `read` gets the output in pieces, from its start.
    """
    seconds, before = min(deadline.left(), limit or float("inf")), counters()
    end = time.monotonic() + seconds
    with ExitStack() as stack:
        restrict, log_folder = None, Path.home()
        if untrusted:
            env, log_folder = _with_own_home(env), trial_folder()
            writable = trial_folder(), Path("/tmp"), Path("/dev")
            restrict = stack.enter_context(restriction(writable))
        # Not a pipe, which a stray child could hold open, nor /tmp, which counts as memory.
        log = stack.enter_context(tempfile.TemporaryFile(dir=log_folder))
        child = subprocess.Popen(
            command,
            cwd=directory,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=restrict,
        )
        while child.poll() is None and time.monotonic() < end:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            poll()
            if untrusted:
                reap(but=child.pid)
        timed_out = child.poll() is None
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        code = child.wait()
        log.seek(0)
        while read and log.tell() < _READ_OUTPUT and (piece := log.read(1 << 16)):
            read(piece)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        output = TERMINAL_CODE.sub("", log.read().decode(errors="replace"))
    if timed_out and seconds != limit:
        raise deadline.exceeded()
    return Finished(
        code, output, "time" if timed_out else exhausted(code, output, before)
    )


def run_tool(
    command: Sequence[str | Path],
    directory: Path,
    env: Mapping[str, str],
    deadline: Deadline,
    untrusted: bool = False,
) -> Finished:
    """For a package manager, whose running out of resources says nothing about the packages."""
    done = run(command, directory, env, deadline, untrusted=untrusted)
    if done.exhausted:
        raise OutOfResources(f"{Path(command[0]).name} ran out of {done.exhausted}")
    return done
