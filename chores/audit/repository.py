"""Reads files as they were committed, so a second run ignores the first one's patch."""

import codecs
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sandbox import ToolError

MAX_FILE_BYTES = 16 << 20
LFS = "version https://git-lfs"
# The UTF-32 mark starts with the UTF-16 one, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


class TooLarge(ValueError):
    pass


class Empty(ValueError):
    pass


@dataclass
class SavedText:
    """A file's text, with all that is needed to write the same bytes again."""

    text: str
    mark: bytes
    encoding: str

    @classmethod
    def of(cls, data: bytes) -> "SavedText":
        unmarked = {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(0), "utf-8")
        mark, encoding = next(
            (row for row in _MARKS if data.startswith(row[0])), (b"", unmarked)
        )
        return cls(
            data[len(mark) :].decode(encoding, "surrogateescape"), mark, encoding
        )

    def encode(self) -> bytes:
        return self.mark + self.text.encode(self.encoding, "surrogateescape")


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
        for row in tree.stdout.split(b"\0")[:-1]:
            facts, _, path = row.partition(b"\t")
            _, kind, blob, size = facts.split()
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

    def saved(self, path: str) -> SavedText:
        blob, size = self._blobs[path]
        if size > MAX_FILE_BYTES:
            raise TooLarge(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(blob + b"\n")
        self._git.stdin.flush()
        if self._git.stdout.readline().split()[1:2] != [b"blob"]:
            raise ValueError("Git cannot read it")
        return SavedText.of(self._git.stdout.read(size + 1)[:-1])

    def unchecked_text(self, path: str) -> str:
        return re.sub(r"\r\n?", "\n", self.saved(path).text)

    def text(self, path: str) -> str:
        """Valid Unicode with plain line ends, however the file was saved."""
        text = self.unchecked_text(path)
        if not text.strip():
            raise Empty("it is empty")
        if text.startswith(LFS):
            raise ValueError("it is stored in Git LFS")
        if re.search(r"^<{7} ", text, re.MULTILINE):
            raise ValueError("it has the markers of a merge conflict")
        return text.encode(errors="replace").decode()
