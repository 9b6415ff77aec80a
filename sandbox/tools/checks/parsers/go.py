"""`go test`, which GOFLAGS has made verbose."""

import json
import re
from collections import defaultdict

from ..report import FAILED, PASSED, SKIPPED, group
from .base import Parser


class GoTest(Parser):
    runner = "go test"
    PACKAGE = r"(ok  |FAIL)\t(\S+)(?:\t(?:\d+\.\d+s|\(cached\))| \[\w+ failed\])"
    start = rf"=== RUN   \S|{PACKAGE}"
    # A test's own output may lack its last newline.
    TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d+s\)$")

    def __init__(self) -> None:
        super().__init__()
        # A test that has only started has no state.
        self.tests: dict[str, str] = {}
        self.verdict = ""

    def feed(self, line: str) -> bool:
        if line.startswith("=== RUN   "):
            self.tests.setdefault(line[10:], "")
        elif line in ("PASS", "FAIL"):
            self.verdict = line
        elif test := self.TEST.search(line):
            if self.tests.get(test[2], FAILED) != FAILED:
                states = {"PASS": PASSED, "FAIL": FAILED, "SKIP": SKIPPED}
                self.tests[test[2]] = states[test[1]]
        elif package := re.match(self.PACKAGE, line):
            self.conclude(f"{package[2]}::", has_failed=package[1] == "FAIL")
            return False
        return True

    def conclude(self, prefix: str, has_failed: bool) -> None:
        for name, state in self.tests.items():
            # If the program's last word is PASS, a failure was a test's own output.
            if self.verdict != "PASS" or state in (PASSED, SKIPPED):
                self.add(prefix + name, state or FAILED)
        if has_failed and not {FAILED, ""} & set(self.tests.values()):
            self.add(group(prefix, "did not build or finish"), FAILED)
        self.tests, self.verdict = {}, ""

    def end(self) -> None:
        self.conclude("", has_failed=False)


class GoJson(Parser):
    """With -json, the packages' lines are mixed."""

    runner = "go test"
    start = r'\{"Time":"[^"]*","Action":"output","Package":"'

    def __init__(self) -> None:
        super().__init__()
        self.packages: dict[str, GoTest] = defaultdict(GoTest)

    def feed(self, line: str) -> bool:
        try:
            event = json.loads(line)
            self.packages[event["Package"]].feed(str(event["Output"]).rstrip())
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        return False

    def end(self) -> None:
        for package in self.packages.values():
            package.end()
            self.results += package.results
