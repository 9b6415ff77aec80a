"""Reads files as they were committed, so a second run ignores the first one's patch."""

import os
import subprocess
from pathlib import Path

from sandbox import ToolError

MAX_FILE_BYTES = 16 << 20


class TooLarge(ValueError):
    pass


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        git = ["git", "-C", str(self.root)]
        tree = subprocess.run(
            [*git, "ls-tree", "-r", "-l", "-z", "HEAD"], capture_output=True
        )
        if tree.returncode != 0:
            raise ToolError("there is no repository to audit; name one with --repo")
        self._blobs: dict[str, tuple[bytes, int]] = {}
        self.submodules: list[str] = []
        # The symbolic links among `paths`.
        self.links: set[str] = set()
        for row in tree.stdout.split(b"\0")[:-1]:
            facts, _, path = row.partition(b"\t")
            mode, kind, blob, size = facts.split()
            if mode == b"120000":
                self.links.add(os.fsdecode(path))
            if kind == b"blob":
                self._blobs[os.fsdecode(path)] = (blob, int(size))
            else:
                self.submodules.append(os.fsdecode(path))
        self._git = subprocess.Popen(
            [*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def close(self) -> None:
        self._git.communicate()

    @property
    def paths(self) -> list[str]:
        return list(self._blobs)

    def resolve(self, path: str) -> str:
        """Follows `..` and symbolic links to a committed file."""
        real = os.path.relpath(os.path.realpath(self.root / path), self.root)
        if real not in self._blobs:
            raise ValueError("it is not a file in the repository")
        return real

    def size(self, path: str) -> int:
        return self._blobs[path][1]

    def read(self, path: str) -> bytes:
        blob, size = self._blobs[path]
        if size > MAX_FILE_BYTES:
            raise TooLarge(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(blob + b"\n")
        self._git.stdin.flush()
        if self._git.stdout.readline().split()[1:2] != [b"blob"]:
            raise ValueError("Git cannot read it")
        return self._git.stdout.read(size + 1)[:-1]
