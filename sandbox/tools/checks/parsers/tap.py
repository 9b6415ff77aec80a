"""The Test Anything Protocol, as node:test, tape, node-tap and Bats write it."""

import re

from ..report import FAILED, PASSED, SKIPPED, group, overall
from .base import Parser

POINT = re.compile(
    r"( *)(ok|not ok) (\d{1,9})\b(?: -)? ?(.*?)(?:(?<!\\)# *(?i:(skip|todo)|time=).*)?$"
)
SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?$")


def script_or_test(name: str, state: str) -> str:
    """node:test names a file only if it fails outside its tests, or has none."""
    is_script = state == FAILED and SCRIPT.match(name)
    return group("", f"{name} failed") if is_script else name


class Tap(Parser):
    """Without a version line, results count only if a plan agrees with them."""

    runner = "tap"
    start = r"TAP version \d+$|1\.\.\d+$|(?:not )?ok \d"

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self) -> None:
        self.has_version = False
        self.plan: int | None = None
        self.count = 0
        # Each has its indentation, since subtests come before their parent.
        self.points: list[tuple[int, str, str]] = []
        # tape has a comment for each test, and a point for each assertion.
        self.comment = ""
        self.commented: dict[str, list[str]] = {}
        self.has_subtests = False
        self.in_yaml = ""

    def feed(self, line: str) -> bool:
        if self.in_yaml and (not line or line.startswith(self.in_yaml[:-3])):
            self.in_yaml = "" if line == self.in_yaml else self.in_yaml
            return True
        self.in_yaml = ""
        if line.startswith("TAP version "):
            self.end()
            self.has_version = True
        elif plan := re.match(r"1\.\.(\d{1,9})\b", line):
            self.plan = int(plan[1])
        elif point := POINT.match(line):
            self.read_point(point)
        elif line.startswith(" ") and line.lstrip() == "---":
            self.in_yaml = line.replace("-", ".")
        elif line.startswith("# "):
            self.has_subtests |= line.startswith("# Subtest")
            self.comment = line[2:]
        if self.plan == self.count:
            self.conclude()
        return self.has_version

    def read_point(self, point: re.Match[str]) -> None:
        indent, word, number, name, directive = point.groups()
        name = name.rstrip()
        state = SKIPPED if directive else PASSED if word == "ok" else FAILED
        if not indent:
            if int(number) == 1 and self.count > 0 and not self.has_version:
                self.reset()
            if int(number) != self.count + 1:
                return
            self.count += 1
            self.commented.setdefault(self.comment, []).append(state)
        children = []
        while self.points and self.points[-1][0] > len(indent):
            children.append(self.points.pop())
        for _, child, child_state in children:
            self.points.append((len(indent), f"{name} > {child}", child_state))
        if not children:
            name = script_or_test(name or "(unnamed)", state)
            self.points.append((len(indent), name, state))
        elif state == FAILED and all(child[2] != FAILED for child in children):
            self.points.append((len(indent), group(f"{name} > ", "failed"), state))

    def conclude(self) -> None:
        if self.has_version and not self.has_subtests and "" not in self.commented:
            for name, states in self.commented.items():
                self.add(name, overall(states))
        else:
            for _, name, state in self.points:
                self.add(name, state)
        self.reset()

    def end(self) -> None:
        if self.has_version or (self.plan and self.count):
            self.add(group("", "did not finish"), FAILED)
            self.conclude()
        self.reset()


class Prove(Parser):
    runner = "prove"
    start = r"\S+\.(?:t|sh|bats|test) \.{2,}(?: ok\b.*| skipped: .*)?$"

    def __init__(self) -> None:
        super().__init__()
        self.tests: dict[str, str] = {}
        self.script = ""

    def feed(self, line: str) -> bool:
        if re.match(self.start, line):
            self.script, _, word, *_ = (*line.split(), "")
            states = {"ok": PASSED, "skipped:": SKIPPED}
            self.tests[self.script] = states.get(word, FAILED)
        elif line == "ok":
            self.tests[self.script] = PASSED
        elif line.startswith("Result: "):
            self.add_all(self.tests)
        return bool(self.tests)
