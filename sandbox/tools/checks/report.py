"""Makes a `TestReport`, whose names mean the same tests in every run."""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

PASSED, SKIPPED, FAILED = STATES = ("passed", "skipped", "failed")

# The executor keeps 8 MiB.
MAX_BYTES = 6 << 20
MAX_TESTS = 50_000
MAX_NAME = 400

# What differs from run to run: addresses, UUIDs, temporary paths and the present time.
UNSTABLE = re.compile(
    r"0x(?:[57][0-9a-f]{11}|[af]{4}[0-9a-f]{8}|c000[0-9a-f]{6})\b"
    r"|\b[0-9a-f]{8}-[0-9a-f]{4}-[147][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b"
    r"|(?<![\w.])/tmp/[^\s/\]'\")]+"
    rf"|{time.gmtime().tm_year}-\d\d-\d\d[T _]\d\d:\d\d:\d\d(?:\.\d+)?"
)
# Each is cut from all names, in turn, until the report is small enough: a test's
# parameters, then its subtests, then all but its file.
FOLDS = (r"\[.*", r"(?<=::)([^/]*)/.*", r"(?<=::).*", r".+")


class Result(NamedTuple):
    runner: str
    name: str
    state: str


def group(prefix: str, why: str) -> str:
    """The name of a failure that belongs to no one test. It stands for the tests whose
    names begin with `prefix`, so it is not missed once they run: see lib/task/checks.cc."""
    return f"{prefix}* ({why})"


def as_json(results: Iterable[Result], not_run: str = "") -> str:
    results = list(results)
    tests = numbered((stable(result.name), result.state) for result in results)
    for pattern in FOLDS:
        if len(tests) <= MAX_TESTS and len(json.dumps(list(tests))) <= MAX_BYTES:
            break
        tests = folded(tests, re.compile(pattern))
    report: dict[str, object] = {
        state: sorted(name for name in tests if tests[name] == state)
        for state in STATES
    }
    report["runners"] = sorted({result.runner for result in results})
    report["not_run"] = not_run.encode(errors="replace").decode()
    return json.dumps(report)


def stable(name: str) -> str:
    name = UNSTABLE.sub("…", name.replace("/repo/", ""))[:MAX_NAME]
    return " ".join(name.encode(errors="replace").decode().split())


def numbered(tests: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Tests of one name are numbered by state, since their order may vary."""
    seen: Counter[str] = Counter()
    unique = {}
    for name, state in sorted(tests, key=lambda test: STATES.index(test[1])):
        seen[name] += 1
        unique[name if seen[name] == 1 else f"{name} #{seen[name]}"] = state
    return unique


def folded(tests: dict[str, str], pattern: re.Pattern[str]) -> dict[str, str]:
    states = defaultdict(set)
    for name, state in tests.items():
        short = pattern.sub(lambda cut: "".join(cut.groups()) + "…", name, count=1)
        states[short].add(state)
    return {name: overall(found) for name, found in states.items()}


def overall(states: Iterable[str]) -> str:
    """The state of a test that has these parts."""
    found = set(states)
    return FAILED if FAILED in found else PASSED if PASSED in found else SKIPPED
