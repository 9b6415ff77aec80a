"""Tells a patch's tests from its fix. It reads only Git's objects, and runs no code."""

import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sandbox import plural
from sandbox.git import git, listing

from .inline import split_build_file, split_rust

PATTERNS = Path(__file__).parents[2] / "test_patterns.toml"
FILES = tomllib.loads(PATTERNS.read_text())["files"]
# A larger file, or one after this many, is not divided: all of it is the fix.
MAX_DIVIDED_BYTES = 1 << 20
MAX_DIVIDED_FILES = 200
ABSENT = "000000"


def is_of_kind(path: str, kind: str) -> bool:
    """`kind` is a key of the patterns' table of files, such as "tests"."""
    return any(re.search(pattern, f"/{path}") for pattern in FILES[kind])


class Change(NamedTuple):
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    path: str

    def is_in(self, kind: str) -> bool:
        return is_of_kind(self.path, kind)


class Split(NamedTuple):
    has_tests: bool
    has_fix: bool
    # The files that go back to the base's, and those that get a text of their own.
    undone: list[Change]
    divided: dict[Change, str]


def changes_since(base: str) -> list[Change]:
    fields = listing("diff-index", "--cached", "--no-renames", "-z", base, "--")
    return [
        Change._make([*header[1:].split()[:4], path])
        for header, path in zip(fields[::2], fields[1::2], strict=True)
    ]


def texts_of(change: Change) -> tuple[str, str] | None:
    """None unless it is a small regular file on both sides."""
    if not (change.old_mode.startswith("100") and change.new_mode.startswith("100")):
        return None
    ids = f"{change.old_id}\n{change.new_id}\n"
    sizes = git("cat-file", "--batch-check=%(objectsize)", text=ids).split()
    if max(map(int, sizes)) > MAX_DIVIDED_BYTES:
        return None
    old, new = (git("cat-file", "blob", blob) for blob in ids.split())
    return old, new


def split(base: str) -> Split:
    changes = changes_since(base)
    added = [change for change in changes if change.old_mode == ABSENT]
    tests = [PurePosixPath(new.path).stem for new in added if new.is_in("tests")]
    sources = [PurePosixPath(new.path).name for new in added if not new.is_in("tests")]
    has_tests = has_fix = False
    undone, divided = [], {}
    tried = 0
    for change in changes:
        if change.is_in("tests"):
            has_tests |= change.new_mode != ABSENT
            continue
        if change.is_in("dependencies"):
            continue
        is_rust = change.path.endswith(".rs")
        may_divide = is_rust or change.is_in("builds")
        tried += may_divide
        texts = texts_of(change) if may_divide and tried <= MAX_DIVIDED_FILES else None
        if texts is None:
            has_fix |= not change.is_in("docs")
            undone.append(change)
            continue
        text, is_fix = (
            split_rust(*texts) if is_rust else split_build_file(*texts, tests, sources)
        )
        has_tests |= text != texts[0]
        has_fix |= is_fix
        divided[change] = text
    return Split(has_tests, has_fix, undone, divided)


def has_tests_and_fix(base: str) -> bool:
    """Of the patch between `base` and the index of the current directory's repository."""
    parts = split(base)
    return parts.has_tests and parts.has_fix


def remove_fix(base: str) -> str:
    parts = split(base)
    # Removals come first, since a file may have taken a folder's place.
    undone = sorted(parts.undone, key=lambda change: change.old_mode != ABSENT)
    entries = [f"{old.old_mode} {old.old_id}\t{old.path}\0" for old in undone]
    for change, text in parts.divided.items():
        blob = git("hash-object", "-w", "--no-filters", "--stdin", text=text).strip()
        entries.append(f"{change.old_mode} {blob}\t{change.path}\0")
    git("update-index", "--replace", "-z", "--index-info", text="".join(entries))
    return f"Took the fix out of {plural(len(entries), 'file')}."
