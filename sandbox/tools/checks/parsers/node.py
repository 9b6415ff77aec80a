"""Node's runners that have no hook and do not write TAP."""

import re

from ..report import FAILED, PASSED, SKIPPED
from .base import Parser
from .tap import script_or_test


class NodeSpec(Parser):
    """node:test's default from Node 23. Its lines count only once its totals come."""

    runner = "node:test"
    start = r" *[▶✔✖﹣⚠] \S|ℹ tests \d+$"
    TEST = re.compile(r"( *)([▶✔✖﹣⚠]) (.*?)( \(\d[\d.]*ms\))?( # .*)?$")

    def __init__(self) -> None:
        super().__init__()
        self.tests: list[tuple[str, str]] = []
        self.suites: list[str] = []
        self.repeats = 0

    def feed(self, line: str) -> bool:
        test = self.TEST.match(line)
        if test is None:
            for name, state in self.tests:
                self.add(name, state)
            self.repeats = sum(state == FAILED for _, state in self.tests)
            self.tests, self.suites = [], []
            return False
        indent, mark, name, duration, directive = test.groups()
        depth = len(indent) // 2
        if not duration:
            if mark == "▶":
                self.suites[depth:] = [name]
        elif self.suites[depth : depth + 1] == [name]:
            del self.suites[depth:]
        elif mark == "✖" and self.repeats > 0:
            # The failures are listed again after the totals.
            self.repeats -= 1
        else:
            state = (
                SKIPPED if directive else {"✔": PASSED, "✖": FAILED}.get(mark, SKIPPED)
            )
            path = [*self.suites[:depth], script_or_test(name, state)]
            self.tests.append((" > ".join(path), state))
        return False


class Uvu(Parser):
    """It names only files and suites."""

    runner = "uvu"
    start = r"[\w./-]+\.[cm]?[jt]sx?$|.*[•✘] +\(\d+ / \d+\)$"

    def __init__(self) -> None:
        super().__init__()
        self.file = ""

    def feed(self, line: str) -> bool:
        if not line.endswith(")"):
            self.file = line
            return False
        suite = re.split("[•✘]", line)[0].strip() or "(all tests)"
        self.add(f"{self.file}::{suite}", FAILED if "✘" in line else PASSED)
        return False
