"""Tells the moves between folders after which code runs only where it ran before."""

import posixpath
import re
from pathlib import Path

from chores.review import kinds, sources
from sandbox.change import FileChange

_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|testdata|e2e)/")


class Moves:
    def __init__(self, changes: list[FileChange], repo: Path) -> None:
        self._repo = repo
        self._has_repo = any(repo.glob("*"))
        self._left = {
            each.old.path
            for each in changes
            if not each.is_copy and (not each.new.exists or each.old.path != each.path)
        }
        self._come = {
            each.path
            for each in changes
            if not each.old.exists or each.old.path != each.path
        }
        self._is_wrapped: dict[tuple[str, str], bool] = {}

    def may_bring_to_life(self, old: str, new: str) -> bool:
        if posixpath.dirname(old) == posixpath.dirname(new):
            return False
        if not kinds.let_off_words(old) <= kinds.let_off_words(new):
            return True
        shared = posixpath.commonprefix([old, new]).rpartition("/")
        parent = shared[0] + shared[1]
        return not (_TESTS.search(parent) or self._is_under_new_src(parent, old, new))

    def _is_under_new_src(self, parent: str, old: str, new: str) -> bool:
        """Its whole folder went into a `src` that had nothing, so nothing there loads it."""
        below = old.removeprefix(parent)
        if not self._has_repo or "/" not in below or new != f"{parent}src/{below}":
            return False
        key = folder, src = parent + below.partition("/")[0], f"{parent}src"
        if folder.startswith("/") or ".." in folder.split("/"):
            return False
        if key not in self._is_wrapped:
            # Each holds for a repository at the change's head, and at its base.
            self._is_wrapped[key] = self._left.issuperset(
                sources.paths_below(self._repo, folder)
            ) and self._come.issuperset(sources.paths_below(self._repo, src))
        return self._is_wrapped[key]
