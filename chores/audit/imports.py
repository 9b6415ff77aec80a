"""Finds where the repository's own code imports each module."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sandbox.ecosystems.dependencies import is_test_data
from sandbox.ecosystems.imports import Imports
from sandbox.ecosystems.scan import Scan

MAX_SOURCE_BYTES = 1 << 20
_VENDORED = re.compile(
    r"(^|/)(node_modules|_?vendor(ed)?|third[-_]?party|site-packages|\.yarn|renv)/|\.min\.js$"
)
_TEST = re.compile(
    r"(^|/)(_*tests?_*|spec|examples?|docs?)/|[._-](test|spec)\.|(^|/)test_"
)


class Place(NamedTuple):
    # First, so that the program's own code sorts before its tests.
    is_aside: bool
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass
class Index:
    # By the module, in lower case. A file counts once for each.
    places: dict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))
    read: list[str] = field(default_factory=list)
    # The files that were too large or came too late.
    unread: list[str] = field(default_factory=list)


def index(scan: Scan, imports: Imports, deadline: float) -> Index:
    found, repository = Index(), scan.repository
    paths = (x for x in repository.paths if x.lower().endswith(imports.suffixes))
    for path in paths:
        if _VENDORED.search(path) or is_test_data(path) or path in repository.links:
            continue
        if time.monotonic() > deadline or repository.size(path) > MAX_SOURCE_BYTES:
            found.unread.append(path)
            continue
        try:
            text = scan.text(path)
        except ValueError:
            found.unread.append(path)
            continue
        found.read.append(path)
        offsets: dict[str, int] = {}
        for module, offset in imports.find(text):
            offsets.setdefault(module.lower(), offset)
        line, counted, is_aside = 1, 0, bool(_TEST.search(path))
        for module, offset in sorted(offsets.items(), key=lambda row: row[1]):
            line, counted = line + text.count("\n", counted, offset), offset
            found.places[module].append(Place(is_aside, path, line))
    return found
