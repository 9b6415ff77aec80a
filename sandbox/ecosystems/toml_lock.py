"""Reads a lock file that is a TOML list of [[package]] tables."""

import re
from collections.abc import Iterator
from typing import Any

_HEADER = re.compile(r"\s*\[\[\s*package\s*\]\]")
_NAME = re.compile(r"\s*name\s*=")


def _name_lines(text: str) -> Iterator[int]:
    """tomllib keeps no positions, so the lines are found separately."""
    after_header = False
    for number, line in enumerate(text.split("\n"), 1):
        if _HEADER.match(line):
            after_header = True
        elif after_header and _NAME.match(line):
            after_header = False
            yield number


def packages(lock: dict[str, Any], text: str) -> Iterator[tuple[dict[str, Any], int]]:
    """Each table of `lock`, which was parsed from `text`, with the line of its name."""
    if not lock.keys() & {"package", "metadata", "version"}:
        raise ValueError("it has no list of packages")
    lines = _name_lines(text)
    for package in lock.get("package", ()):
        yield package, next(lines, 1)
