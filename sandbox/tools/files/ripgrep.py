"""Runs ripgrep over the files that search and list_files look at."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sandbox import ToolError, image_path
from sandbox.tools.files.common import locate, missing

# Past this, which keeps the command short enough, ignored files are looked at too.
_MAX_IGNORED_BYTES = 256 << 10


def _environment() -> dict[str, str]:
    """One in which no setting or program of the agent's or the project's counts."""
    return {"PATH": image_path(), "GIT_CONFIG_GLOBAL": os.devnull}


def _ignoring(folder: Path) -> list[str]:
    """Flags that pass over what .gitignore names.

    ripgrep's own reading would let a repository hide a committed file from its reviewer.
    """
    listed = subprocess.run(
        # Through env, so that an image with no Git is like a folder with no repository.
        ["env", "git", "-c", "core.fsmonitor=false", "ls-files", "-zoi", "--directory"]
        + ["--exclude-per-directory=.gitignore"],
        cwd=folder,
        env=_environment(),
        capture_output=True,
    )
    if listed.returncode != 0:
        others = [f"--no-ignore-{kind}" for kind in ("dot", "exclude", "global")]
        return ["--ignore", "--no-require-git", *others]
    names = listed.stdout[:_MAX_IGNORED_BYTES].decode(errors="replace").split("\0")[:-1]
    return [
        "--glob=!/" + re.sub(r"([\\*?\[\]{}])", r"\\\1", name)
        for name in names
        if name != "./" and name == name.rstrip()
    ]


class Scope:
    """A file, or those below a folder that match a glob. No link below it is followed."""

    def __init__(self, path: str, glob: str, include_ignored: bool) -> None:
        self.root = locate(path)
        if not self.root.exists():
            raise missing(self.root)
        self.is_folder = self.root.is_dir()
        if not self.is_folder and not self.root.is_file():
            raise ToolError(f"{path} is not a regular file")
        self._flags = ["--no-config", "--no-ignore", "--hidden", "--null"]
        if glob:
            self._flags.append(f"--glob={self._from_root(glob)}")
        if self.is_folder and not include_ignored:
            self._flags += _ignoring(self.root)
        # The last glob that matches decides.
        self._flags.append("--glob=!.git")
        self.errors = ""

    def _from_root(self, glob: str) -> str:
        """A glob may also start at /repo, or at /."""
        sign = "!" * glob.startswith("!")
        glob = glob.removeprefix(sign)
        absolute = self.root.absolute()
        for start in (absolute, os.path.relpath(absolute), "."):
            if glob.startswith(f"{start}/"):
                return sign + glob.removeprefix(str(start))
        return sign + glob

    def name(self, printed: bytes) -> str:
        """The path to give a tool, for one that ripgrep printed."""
        name = printed.decode(errors="replace")
        return str(self.root / name if self.is_folder else self.root)

    @contextmanager
    def run(self, *flags: str) -> Iterator[IO[bytes]]:
        """Gives its output, which need not all be read. Afterwards, `errors` is set."""
        with open(os.memfd_create("errors"), "w+b") as errors:
            target = "." if self.is_folder else f"./{self.root.name}"
            try:
                process = subprocess.Popen(
                    ["rg", *self._flags, *flags, target],
                    cwd=self.root if self.is_folder else self.root.parent,
                    env=_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                )
            except FileNotFoundError:
                raise ToolError("this sandbox's image lacks ripgrep (rg)") from None
            with process:
                assert process.stdout
                try:
                    yield process.stdout
                finally:
                    if process.stdout.read(1):
                        process.kill()
            errors.seek(0)
            self.errors = errors.read(2000).decode(errors="replace").strip()
        # Each complaint about one file starts with its path.
        if self.errors.removeprefix("rg: ").startswith("No files were searched"):
            self.errors = ""
        elif self.errors and not self.errors.removeprefix("rg: ").startswith("./"):
            raise ToolError(self.errors)

    def notes(self) -> list[str]:
        return [f"[Some files could not be read:\n{self.errors}]"] * bool(self.errors)
