"""`cargo test` and cargo-nextest."""

import re

from ..report import FAILED, PASSED, SKIPPED, group
from .base import Parser


class Libtest(Parser):
    runner = "libtest"
    BINARY = re.compile(
        r"   Running (?:unittests )?(?:(\S+) \()?`?\S*/([\w-]+)-[0-9a-f]{16}\b"
        r"|   Doc-tests (\S+)$"
    )
    start = r" +Running \S| +Doc-tests \S+$|running \d+ tests?$"
    TEST = re.compile(
        r"test ([^\s/]+|\S+ - .*\(line \d+\))(?: - [a-z ]+)? \.\.\.(?: (.*))?$"
    )

    TOTALS = re.compile(
        r"test result: (ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored"
    )

    def __init__(self) -> None:
        super().__init__()
        self.prefix = ""
        self.tests: dict[str, str] = {}
        # How many tests each running program has. A test may run another, and kill it.
        self.running: list[int] = []
        self.failures: set[str] | None = None

    def feed(self, line: str) -> bool:
        # A program that has died may have left half a line.
        if binary := self.BINARY.search(line):
            self.end()
            source, name, documented = binary.groups()
            if documented:
                self.prefix = f"{documented} doc::"
            elif source and not source.startswith("src/"):
                self.prefix = f"{source}::"
            else:
                self.prefix = f"{name} {source}::" if source else f"{name}::"
        elif begun := re.fullmatch(r"running (\d{1,9}) tests?", line):
            self.running.append(int(begun[1]))
        elif self.running and (totals := self.TOTALS.match(line)):
            count = sum(map(int, totals.groups()[1:]))
            while self.running.pop() != count and count in self.running:
                pass
            if not self.running:
                self.conclude(totals[1] == "ok", int(totals[2]))
        elif self.running:
            self.read_test(line)
        return bool(self.running)

    def read_test(self, line: str) -> None:
        if line == "failures:" and len(self.running) == 1:
            self.failures = set()
        elif self.failures is not None:
            self.failures.add(line.strip())
        elif test := self.TEST.match(line):
            # What a test prints can come between its name and its verdict.
            word = (test[2] or "").partition(",")[0]
            states = {"ok": PASSED, "FAILED": FAILED, "ignored": SKIPPED}
            self.tests[test[1]] = states.get(word, "")

    def conclude(self, is_ok: bool, passed: int) -> None:
        if not self.tests and (passed or not is_ok):
            self.add("cargo test --quiet (all tests)", PASSED if is_ok else FAILED)
        for name, state in self.tests.items():
            if state != SKIPPED:
                has_failed = state == FAILED or name in (self.failures or ())
                self.tests[name] = FAILED if has_failed and not is_ok else PASSED
        self.flush()

    def end(self) -> None:
        if self.running:
            self.add(group(self.prefix, "did not finish"), FAILED)
        self.flush()

    def flush(self) -> None:
        for name, state in self.tests.items():
            name = re.sub(r"( -)? \(line \d+\)$", "", name)
            self.add(self.prefix + name, state or FAILED)
        self.tests, self.running, self.failures = {}, [], None


class Nextest(Parser):
    runner = "nextest"
    start = r" +Starting \d+ tests? across \d+ binar"
    TEST = re.compile(
        r" *(?:TRY \d+ )?(PASS|LEAK|SKIP|FAIL|TIMEOUT|TMT|ABORT|SIG[A-Z]+|LEAK-FAIL)"
        r" \[[ \d.s]*\] (?:\([^)]*\) )?(\S+) (\S+)$"
    )

    def __init__(self) -> None:
        super().__init__()
        self.tests: dict[str, str] = {}

    def feed(self, line: str) -> bool:
        if test := self.TEST.match(line):
            states = {"PASS": PASSED, "LEAK": PASSED, "SKIP": SKIPPED}
            self.tests[f"{test[2]}::{test[3]}"] = states.get(test[1], FAILED)
        elif re.match(r" +Summary \[", line):
            self.end()
            return False
        return True

    def end(self) -> None:
        self.add_all(self.tests)
