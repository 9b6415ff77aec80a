"""Words what the tests showed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from chores.bump.bisection import Outcome, Verdict
from chores.bump.suites import Tester
from sandbox import plural
from sandbox.ecosystems.updates import Bump
from sandbox.tools.checks.report import FAILED, PASSED
from sandbox.wording import fenced, listed, one_line

_MAX_OUTPUTS = 5
_MAX_NAMES = 20
_OUTPUT_LINES = 12


def _names(tests: Sequence[str]) -> list[str]:
    more = len(tests) - _MAX_NAMES
    return [*tests[:_MAX_NAMES], *[f"And {more} more."] * (more > 0)]


def quoted(heading: str, output: str, failing: Sequence[str] = ()) -> str:
    """The tests that fail, and the end of the output."""
    lines = [line for line in output.splitlines() if line.strip()][-_OUTPUT_LINES:]
    return fenced(heading, [*_names(failing), *[""] * bool(failing), *lines])


def testing_paragraphs(tester: Tester) -> Iterator[str]:
    for suite, runs in tester.runs.items():
        where = "" if suite.directory == "." else f" in {suite.directory}/"
        command = f"`{one_line(suite.command, 100)}`{where}"
        count = sum(
            x.outcome is not Outcome.OUT_OF_TIME for x in runs.verdicts.values()
        )
        sets = f"was run on {plural(count, 'set')} of updates"
        if not runs.can_judge or not runs.tests:
            if runs.base and runs.base.output:
                heading = f"From {command}, with no update:"
                yield quoted(heading, runs.base.output, runs.base.failing)
            continue
        if runs.tests.done.code != 0:
            others = plural(len(runs.tests.named(PASSED)), "test")
            heading = (
                f"{command} {sets}, which were judged by the {others} that the untouched "
                "base passes. These fail with no update:"
            )
            yield fenced(heading, _names(runs.tests.named(FAILED)))
        elif suite.command:
            yield f"{command} passed on the untouched base in {runs.seconds:.0f} s, and {sets}."
        if runs.checks:
            yield f"These checks had to pass too: {listed(runs.checks)}."
        if runs.flaky:
            yield fenced("These failed once, and passed when run again:", runs.flaky)


def failure_paragraphs(dropped: Mapping[Bump, Verdict]) -> Iterator[str]:
    names = defaultdict(list)
    for bump, verdict in dropped.items():
        if verdict.output:
            names[verdict].append(f"`{bump.name}` {bump.new}")
    for verdict in list(names)[:_MAX_OUTPUTS]:
        yield quoted(f"With {listed(names[verdict])}:", verdict.output, verdict.failing)
