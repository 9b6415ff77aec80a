"""Tells when a rename, a move or a new mode may make old code start to run."""

import functools
import posixpath
import re

from chores.review import languages, production
from chores.review.classify import FileType
from chores.review.languages import family
from chores.review.repository import Repository
from sandbox.change import EXECUTABLE, LINK, FileChange

_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|testdata|e2e)/")


def why_all_new(change: FileChange, file_type: FileType) -> str:
    """Returns why none of the file's flaws counts as old, or "" if they may."""
    old, new = change.old, change.new
    named = languages.by_name(new.path)
    if not old.exists or change.is_binary:
        return ""
    if change.is_copy:
        return "the file is a copy"
    if old.mode == LINK:
        return "the file was a symbolic link"
    if new.mode == EXECUTABLE != old.mode and not languages.is_code(named):
        return "the file became executable"
    if not file_type.is_code:
        return ""
    if family(named) != family(languages.by_name(old.path)):
        return "the file was renamed to be code"
    if not set(map(family, file_type.after)) <= set(map(family, file_type.before)):
        return "the file became code"
    if production.is_entered(old.path, new.path):
        return "the file moved into production code"
    return ""


class Moves:
    """Judges moves between folders, for which the whole diff matters."""

    def __init__(self, changes: list[FileChange], repo: Repository) -> None:
        self._repo = repo
        self._removed = {
            each.old.path
            for each in changes
            if not each.is_copy and (not each.new.exists or each.old.path != each.path)
        }
        self._added = {
            each.path
            for each in changes
            if not each.old.exists or each.old.path != each.path
        }
        self._moved_whole = functools.cache(self._check_moved_whole)

    def may_activate(self, old: str, new: str) -> bool:
        if posixpath.dirname(old) == posixpath.dirname(new):
            return False
        if production.is_entered(old, new):
            return True
        parent = "".join(posixpath.commonprefix([old, new]).rpartition("/")[:2])
        if _TESTS.search(parent):
            return False
        # If its whole folder went into a `src` that was empty, nothing there loads it.
        below = old.removeprefix(parent)
        if not self._repo.is_given or "/" not in below or new != f"{parent}src/{below}":
            return True
        return not self._moved_whole(parent + below.partition("/")[0], f"{parent}src")

    def _check_moved_whole(self, folder: str, src: str) -> bool:
        """This holds for a repository at the change's head, and for one at its base."""
        return (
            not folder.startswith("/")
            and ".." not in folder.split("/")
            and self._removed.issuperset(self._repo.walk(folder))
            and self._added.issuperset(self._repo.walk(src))
        )
