"""The runners of C and C++ projects."""

import re

from ..report import FAILED, PASSED, SKIPPED
from .base import Parser


class Listing(Parser):
    """A runner with one line for each test, between a first line and a last. It may
    list a test again, after a retry or in a summary."""

    TEST: re.Pattern[str]
    END: re.Pattern[str]
    # Any other word is a failure.
    STATES: dict[str, str]

    def __init__(self) -> None:
        super().__init__()
        self.tests: dict[str, str] = {}

    def feed(self, line: str) -> bool:
        if test := self.TEST.match(line):
            self.tests[test["name"]] = self.STATES.get(test["word"], FAILED)
        elif self.END.match(line):
            self.add_all(self.tests)
            return False
        return True

    def end(self) -> None:
        self.add_all(self.tests)


class CTest(Listing):
    runner = "ctest"
    start = r"Test project /"
    TEST = re.compile(
        r" *(?:\d+/\d+ )?Test +#\d+: (?P<name>.+?) \.*(?:   |\*\*\*)"
        r"(?P<word>[A-Z].*?) +\d+\.\d+ sec$"
    )
    END = re.compile(r"\d+% tests passed|No tests were found")
    STATES = {"Passed": PASSED, "Skipped": SKIPPED, "Not Run (Disabled)": SKIPPED}


class Meson(Listing):
    runner = "meson"
    WORDS = "OK|FAIL|SKIP|TIMEOUT|ERROR|INTERRUPT|EXPECTEDFAIL|UNEXPECTEDPASS|IGNORED"
    start = rf" *\d+/\d+ \S.* (?:(?:{WORDS}) +\d+\.\d+ ?s\b|RUNNING$)"
    TEST = re.compile(rf" *\d+/\d+ (?P<name>.*?\S) +(?P<word>{WORDS}) +\d+\.\d+ ?s\b")
    END = re.compile(r"Ok: +\d+$")
    STATES = {"OK": PASSED} | dict.fromkeys(
        ("SKIP", "EXPECTEDFAIL", "IGNORED"), SKIPPED
    )


class GoogleTest(Listing):
    runner = "googletest"
    start = r"\[==========\] Running \d+ tests? from "
    # A test that has only started has ended the program.
    TEST = re.compile(
        r".*?\[ +(?P<word>RUN|OK|FAILED|SKIPPED) +\] (?P<name>[\w/]+\.[\w/]+)(?:$|[ ,])"
    )
    END = re.compile(r"\[==========\] \d+ tests? from .* ran\.")
    STATES = {"OK": PASSED, "SKIPPED": SKIPPED}


class Automake(Parser):
    """Any program might print such lines, so they count only if the total agrees."""

    runner = "automake"
    start = r"(?:X?PASS|X?FAIL|SKIP|ERROR): \S|# TOTAL: \d+$"
    STATES = {"PASS": PASSED, "SKIP": SKIPPED, "XFAIL": SKIPPED}

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, str]] = []
        self.seen: set[str] = set()

    def feed(self, line: str) -> bool:
        word, _, name = line.partition(": ")
        if word != "# TOTAL":
            self.lines.append((name, self.STATES.get(word, FAILED)))
            return False
        total = int(name[:9])
        # With VERBOSE set, the failures and the total come a second time.
        if 0 < total <= len(self.lines) and self.lines[-1][0] not in self.seen:
            for test, state in self.lines[-total:]:
                self.seen.add(test)
                # A TAP test has its number after its script's name.
                self.add(re.sub(r"^(\S+) \d+ (?:- )?([^#]+).*", r"\1::\2", test), state)
        self.lines = []
        return False


class Unity(Parser):
    runner = "unity"
    start = r"\S+\.c(?:pp)?:\d+:\w+:(?:PASS|FAIL|IGNORE)\b"

    def feed(self, line: str) -> bool:
        file, _, name, rest = line.split(":", 3)
        states = {"P": PASSED, "F": FAILED, "I": SKIPPED}
        self.add(f"{file}::{name}", states[rest[0]])
        return False
