"""Reads the checked-out repository, without following a path out of it."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MAX_FILE_BYTES = 400_000


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # A task that has no repository runs in an empty folder.
        self.is_given = any(self.root.glob("*"))

    def read(self, path: str) -> bytes | None:
        """Returns at most MAX_FILE_BYTES + 1 bytes, or None if there is no such file."""
        file = self.root / path
        # A link, or a name with "..", could lead the scan to some other file.
        if "\0" in path or not file.is_relative_to(self.root):
            return None
        if os.path.realpath(file) != str(file) or not os.path.isfile(file):
            return None
        with file.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)

    def walk(self, folder: str = "") -> Iterator[str]:
        """Yields the paths of files and links. It follows no link."""
        for directory, folders, names in os.walk(self.root / folder):
            folders[:] = [name for name in folders if name != ".git"]
            links = [name for name in folders if os.path.islink(f"{directory}/{name}")]
            for name in names + links:
                yield os.path.join(directory, name)[len(str(self.root)) + 1 :]

    def resolve_link(self, path: str, text: str | None) -> str | None:
        """Returns the path that a link leads to, if that is in the repository.

        `text` is the link's content, if the diff shows it.
        """
        link = self.root / path
        if "\0" in path + (text or ""):
            return None
        target = Path(os.path.realpath(link if text is None else link.parent / text))
        if (
            target.is_relative_to(self.root)
            and target != link
            and os.path.exists(target)
        ):
            return str(target.relative_to(self.root))
        return None

    @functools.cached_property
    def _links(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.walk():
            if os.path.islink(link := f"{self.root}/{path}"):
                found[os.path.realpath(link)].append(path)
        return found

    def links_to(self, path: str) -> list[str]:
        return self._links.get(f"{self.root}/{path}", [])
