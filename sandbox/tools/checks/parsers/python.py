"""pytest and unittest, for a Python that did not load the hooks."""

import re

from ..report import FAILED, PASSED, SKIPPED
from .base import Parser

WORDS = {
    **{"PASSED": PASSED, "XPASS": PASSED, "FAILED": FAILED, "ERROR": FAILED},
    **{"SKIPPED": SKIPPED, "XFAIL": SKIPPED},
}


class Pytest(Parser):
    runner = "pytest"
    TOTALS = r"=* ?(?:\d+ [a-z ]+, )*\d+ [a-z ]+ in \d+\.\d+(?:s| seconds)\b"
    start = rf"=+ (?:test session starts|FAILURES|ERRORS) =+$|{TOTALS}"
    END = re.compile(rf"{TOTALS}|=* ?no tests ran in ")
    TEST = re.compile(rf"(\S+::.+?) ({'|'.join(WORDS)})(?: \(.*\))?(?: +\[ *\d+%\])?$")

    def __init__(self) -> None:
        super().__init__()
        self.tests: dict[str, str] = {}
        self.depth = 0
        self.shows_failures = False

    def feed(self, line: str) -> bool:
        if line.startswith("=") and " test session starts " in line:
            self.depth += 1
        elif re.match(r"=+ (FAILURES|ERRORS) =+$", line):
            self.depth = self.depth or 1
            self.shows_failures = True
        elif self.END.match(line):
            self.depth = max(0, self.depth - 1)
            if self.depth == 0:
                self.conclude(line)
        elif (
            self.depth == 1
            and not self.shows_failures
            and (test := self.TEST.match(line))
        ):
            self.tests[test[1]] = WORDS[test[2]]
        return self.depth > 0

    def conclude(self, totals: str) -> None:
        has_failed = re.search(r"\d (failed|error)", totals)
        if not self.tests and (has_failed or " passed" in totals):
            self.add("pytest (all tests)", FAILED if has_failed else PASSED)
        self.add_all(self.tests)
        self.shows_failures = False


class Unittest(Parser):
    runner = "unittest"
    start = r"Ran [1-9]\d* tests? in \d+\.\d+s$"

    def feed(self, line: str) -> bool:
        if verdict := re.fullmatch(r"(OK|FAILED)( \(.*\))?", line):
            self.add("unittest (all tests)", PASSED if verdict[1] == "OK" else FAILED)
        return not line or line.startswith("Ran ")
