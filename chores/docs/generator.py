"""Runs the repository's own generator, and keeps only what it wrote."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from sandbox import ToolError
from sandbox.git import listing, restore

_TAIL_BYTES = 2000
# Time to clean up and report before the step itself is killed.
_SPARE_SECONDS = 5


def _run(what: str, command: str, repo: Path, deadline: float) -> None:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=repo,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = process.wait(deadline - time.monotonic())
            failure = (
                f"exited with {code}" if code >= 0 else f"was killed by signal {-code}"
            )
        except subprocess.TimeoutExpired:
            code, failure = 1, "ran out of time; give the repository a larger profile"
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if code:
            output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
            tail = output.read().decode(errors="replace").strip()
            raise ToolError(f"{what} {failure}\n{tail}".strip())


def _changed(repo: Path) -> dict[str, int]:
    """Maps each path that differs from the commit to the time of its last change."""
    paths = listing("diff", "-z", "--name-only", "--no-renames", "HEAD", repo=repo)
    paths += listing("ls-files", "-z", "--others", "--exclude-standard", repo=repo)
    return {
        path: (repo / path).lstat().st_ctime_ns if os.path.lexists(repo / path) else 0
        for path in sorted(paths)
    }


def _restore(repo: Path, paths: set[str]) -> None:
    tracked = paths.intersection(
        listing("ls-tree", "-rz", "--name-only", "HEAD", repo=repo)
    )
    for path in paths - tracked:
        # A name that ends in a slash is another repository, cloned into this one.
        if path.endswith("/"):
            shutil.rmtree(repo / path)
        else:
            (repo / path).unlink(missing_ok=True)
    restore(repo, tracked)


def run(repo: Path, setup: str, command: str, seconds: float) -> list[str]:
    """Returns the paths that the command changed."""
    deadline = time.monotonic() + max(seconds - _SPARE_SECONDS, seconds / 2)
    # In an added repository, an earlier step has run it.
    if setup and "AGENT_VAULT_PREPARED" not in os.environ:
        _run("the set-up command", setup, repo, deadline)
    by_setup = _changed(repo)
    _run("docs.command", command, repo, deadline)
    _restore(repo, {path for path, _ in by_setup.items() & _changed(repo).items()})
    return list(_changed(repo))
