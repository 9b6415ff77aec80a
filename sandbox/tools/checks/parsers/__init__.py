"""Reads the names of tests from a check's output."""

import re

from ..report import Result
from .base import Parser
from .c import Automake, CTest, GoogleTest, Meson, Unity
from .go import GoJson, GoTest
from .node import NodeSpec, Uvu
from .python import Pytest, Unittest
from .rust import Libtest, Nextest
from .tap import Prove, Tap

PARSERS = (
    *(Pytest, Unittest, Libtest, Nextest, GoTest, GoJson, NodeSpec, Uvu, Tap, Prove),
    *(CTest, Meson, Automake, GoogleTest, Unity),
)
ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
MAX_LINE = 2000


class OutputReader:
    def __init__(self) -> None:
        self.parsers: dict[str, Parser] = {kind.__name__: kind() for kind in PARSERS}
        self.starts = re.compile(
            "|".join(f"(?P<{kind.__name__}>{kind.start})" for kind in PARSERS)
        )
        self.holder: Parser | None = None
        self.rest = b""

    def feed(self, chunk: bytes) -> None:
        lines, newline, rest = (self.rest + chunk).rpartition(b"\n")
        self.rest = rest[: 4 * MAX_LINE]
        if not newline:
            return
        for line in ESCAPE.sub("", lines.decode(errors="replace")).split("\n"):
            line = line.rstrip().rpartition("\r")[2][:MAX_LINE]
            parser = self.holder
            if parser is None and (found := self.starts.match(line)):
                parser = self.parsers[found.lastgroup or ""]
            if parser is not None:
                self.holder = parser if parser.feed(line) else None

    def finish(self) -> list[Result]:
        self.feed(b"\n")
        for parser in self.parsers.values():
            parser.end()
        return [result for parser in self.parsers.values() for result in parser.results]
