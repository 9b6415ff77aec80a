"""Finds the places that still ask for a version that a patch moves away from."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from sandbox.ecosystems.python import ranges
from sandbox.ecosystems.python.requirements import blank_comments
from sandbox.ecosystems.repository import MAX_FILE_BYTES
from sandbox.ecosystems.updates import Moves
from sandbox.ecosystems.versions import parse_version
from sandbox.text import decode

_GLOBS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "hatch.toml"),
    *(
        "noxfile.py",
        "Dockerfile",
        ".pre-commit-config.yaml",
        ".github/workflows/*.y*ml",
    ),
)
# A hook of pre-commit, whose repository is named after the package that it runs.
_HOOK = re.compile(
    r"""repo: *\S*/(?:mirrors-)?([\w.-]+?)(?:-pre-commit|-mirror)*(?:\.git)?["']?"""
    r"""\s+rev: *["']?v?([\w.]+)"""
)


def _stale(text: str, moves: Moves) -> Iterator[tuple[str, str]]:
    """The name and the range of each."""
    for move in sorted(moves):
        for name, stated in ranges.REQUIREMENT.findall(text):
            if (
                canonicalize_name(name) == move.name
                and ranges.admits(stated, move.old)
                and not ranges.admits(stated, move.new)
            ):
                yield move.name, " ".join(stated.split())
        for name, tag in _HOOK.findall(text):
            if canonicalize_name(name) == move.name and parse_version(tag) == move.old:
                yield move.name, f"=={move.old}"


def left_behind(
    directory: str, moves: Moves, tree: Path, edited: Mapping[str, bytes]
) -> Iterator[str]:
    for file in (x for glob in _GLOBS for x in sorted((tree / directory).glob(glob))):
        if file.is_symlink() or not file.is_file():
            continue
        path = file.relative_to(tree).as_posix()
        with file.open("rb") as content:
            data = edited.get(path) or content.read(MAX_FILE_BYTES)
        stale = _stale(blank_comments(decode(data).content), moves)
        if names := [f"{name}{stated}" for name, stated in dict.fromkeys(stale)]:
            yield f"{path} still asks for {', '.join(names)}"
