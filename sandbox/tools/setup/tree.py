"""The files of a commit, as a builder's `find` sees them."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.editable import unix_lines
from sandbox.text import decode
from sandbox.tools.setup import workflows

_LEFT_OUT = re.compile(
    r"[._].*|vendor(ed)?|third[-_]?party|3rd[-_]?party|extern(al)?s?|deps|subprojects"
    r"|node_modules|site-packages|venv|(.+[-_])?(example|sample|demo|fixture|template)s?"
    r"|docs?|documentation|docs[-_]site|website|test[-_]?(data|cases|files|projects)"
    r"|(integration[-_])?tests?|e2e|bench(es|marks?)?|fuzz(ers?|ing)?|.*\{\{.*",
    re.IGNORECASE,
)


def is_left_out(folder: str) -> bool:
    """Whether a manifest there is unlikely to be one of the repository's own projects."""
    return folder != "." and any(map(_LEFT_OUT.fullmatch, folder.split("/")))


class FileTree:
    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes]) -> None:
        self._known, self._read = frozenset(paths), read
        self.paths: Sequence[str] = sorted(self._known)
        self._commands: list[tuple[str, str, str]] | None = None
        self._folders: dict[str, list[str]] = {}
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            self._folders.setdefault(name, []).append(folder or ".")
        # The manifests that `folders_with` has left out.
        self.left_out: set[str] = set()

    @classmethod
    def of(cls, files: Mapping[str, str | bytes]) -> "FileTree":
        """A tree in memory."""
        data = {k: v.encode() if isinstance(v, str) else v for k, v in files.items()}
        return cls(data, data.__getitem__)

    def text(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        if path not in self._known:
            return None
        try:
            return unix_lines(decode(self._read(path)).content)
        except ValueError as error:
            raise SetupError(f"{path} cannot be read: {error}.") from None

    def folders_with(self, name: str) -> list[str]:
        found = set()
        for match in fnmatch.filter(self._folders, name):
            for folder in self._folders[match]:
                if is_left_out(folder):
                    self.left_out.add(f"{folder}/{match}")
                else:
                    found.add(folder)
        return sorted(found, key=lambda x: (x != ".", x.count("/"), x))

    def ci_commands(self) -> list[tuple[str, str, str]]:
        if self._commands is None:
            self._commands = list(workflows.commands(self))
        return self._commands
