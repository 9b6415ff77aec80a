"""Runs Git. Its input and output are text that keeps every byte, as file names do."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from sandbox import ToolError


def git(*arguments: str, repo: Path | None = None, text: str = "") -> str:
    done = subprocess.run(
        ["git", *arguments],
        cwd=repo,
        env=os.environ | {"LC_ALL": "C"},
        input=os.fsencode(text),
        capture_output=True,
    )
    is_search = arguments[0] in ("grep", "check-ignore")
    found_none = is_search and done.returncode == 1 and not done.stderr
    if done.returncode and not found_none:
        said = done.stderr.decode(errors="replace").strip()
        raise ToolError(f"git {arguments[0]} failed: {said}")
    return os.fsdecode(done.stdout)


def listing(*arguments: str, repo: Path | None = None, text: str = "") -> list[str]:
    """The entries that a command prints with `-z`."""
    return git(*arguments, repo=repo, text=text).split("\0")[:-1]


def restore(repo: Path, paths: Iterable[str]) -> None:
    """Puts these tracked files back as they were committed."""
    if names := "\0".join(f":(literal){path}" for path in paths):
        places = ("--source=HEAD", "--staged", "--worktree")
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git("restore", *places, *from_input, repo=repo, text=names)
