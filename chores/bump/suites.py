"""Judges a set of bumps by the repository's tests."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from chores.bump.bisection import Outcome, Verdict
from chores.bump.fetch import resolve
from chores.bump.named_tests import TestRun, run_tests
from chores.bump.trials import NotInstalled, Suite, Trial, Trials
from chores.bump.usage import NO_TESTS, Installed, Usage
from sandbox import plural
from sandbox.ecosystems.errors import OutOfResources, OutOfTime
from sandbox.ecosystems.process import Finished
from sandbox.ecosystems.updates import Bump, Moves, Project
from sandbox.incomplete import Gap, Reason
from sandbox.tools.checks.report import FAILED, PASSED

# A run is taken to hang after this many times the base's duration, and this long more.
_HANG_FACTOR = 3
_HANG_SLACK = 60

THE_TESTS = "the tests"
# More failures than this are not chance.
_MAX_FLAKY = 3

# The moves of each of a suite's projects.
_Key = tuple[Moves, ...]


@dataclass
class Runs:
    """What one suite has shown so far."""

    # Set once the untouched base has been tried.
    base: Verdict | None = None
    seconds: float = 0
    tests: TestRun | None = None
    # The suite's other checks that pass on the base.
    checks: list[str] = field(default_factory=list)
    # The tests that failed once and then passed. Only the first failure is tried again.
    flaky: tuple[str, ...] | None = None
    verdicts: dict[_Key, Verdict] = field(default_factory=dict)
    # For the same trials: why one shows nothing of a package.
    unexercised: dict[_Key, dict[Installed, str]] = field(default_factory=dict)
    # And how many fewer tests pass than on the base, though the command succeeds.
    fewer: dict[_Key, int] = field(default_factory=dict)

    @property
    def can_judge(self) -> bool:
        return self.base is not None and self.base.works


class Tester:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.mirror = trials, trials.mirror
        self._projects = trials.plan.found.projects
        self.runs = {
            suite: Runs() for suite in trials.suites if suite.command or suite.checks
        }

    def _suite_of(self, project: Project) -> Suite | None:
        return next((each for each in self.runs if project in each.projects), None)

    def _obstacle(self, project: Project, bumps: list[Bump]) -> Gap | None:
        """What kept the project's tests from judging these bumps, if anything did."""
        missing = project.resolved(bumps, self.mirror).missing
        if why := self.trials.unusable.get(project.label) or missing:
            return Gap(Reason.UNSUPPORTED, why)
        suite = self._suite_of(project)
        if suite and (runs := self.runs[suite]).base and not runs.can_judge:
            return Gap(runs.base.gap or Reason.STEP_FAILED, runs.base.reason)
        return None

    def why_untested(self, bump: Bump, bumps: list[Bump]) -> str:
        """Empty if a passing trial of `bumps` shows something about this one."""

        def why(project: Project) -> str:
            if obstacle := self._obstacle(project, bumps):
                return obstacle.detail
            if not (suite := self._suite_of(project)):
                return NO_TESTS
            if suite.moves(bumps) not in self.runs[suite].verdicts:
                return "another project's packages were not fetched"
            installed = project.resolved(bumps, self.mirror).packages
            if (bump.name, str(bump.new)) not in installed:
                return "it is not installed for the tests"
            unexercised = self.runs[suite].unexercised[suite.moves(bumps)]
            return unexercised[project.label, bump.name, bump.new]

        reasons = [why(project) for project in self._projects if project.moves([bump])]
        return reasons[0] if all(reasons) else ""

    def caveat(self, some: list[Bump], bumps: list[Bump]) -> str:
        """A clause to follow "passed", if the trial of `bumps` lost tests where `some` are."""
        fewer = sum(
            runs.fewer.get(suite.moves(bumps), 0)
            for suite, runs in self.runs.items()
            if any(suite.moves(some))
        )
        lost = f", but {plural(fewer, 'test')} that the base passes did not run"
        return lost * bool(fewer)

    def gaps(self, bumps: list[Bump]) -> list[Gap]:
        """For the projects of these bumps whose tests could not judge them."""
        return [
            Gap(obstacle.reason, f"{project.label} was not tested: {obstacle.detail}")
            for project in self._projects
            if project.moves(bumps) and (obstacle := self._obstacle(project, bumps))
        ]

    def _can_judge(self, suite: Suite, bumps: list[Bump]) -> bool:
        """Tries the base first, if that has not been done."""
        if not any(suite.moves(bumps)):
            return False
        if (runs := self.runs[suite]).base is None:
            started = time.monotonic()
            runs.base = self._run(suite, [])
            runs.seconds = time.monotonic() - started
        lacking = any(x.resolved(bumps, self.mirror).missing for x in suite.projects)
        # The base may have shown that a project does not install.
        return runs.can_judge and not lacking and any(suite.moves(bumps))

    def trial(self, bumps: list[Bump]) -> Verdict:
        """Bumps that no suite can judge pass; `why_untested` tells them apart."""
        verdict = resolve(self._projects, bumps, self.mirror)
        for suite, runs in self.runs.items():
            if verdict.works and self._can_judge(suite, bumps):
                if (key := suite.moves(bumps)) not in runs.verdicts:
                    first = self._run(suite, bumps)
                    runs.verdicts[key] = self._confirmed(suite, bumps, first)
                verdict = runs.verdicts[key]
        return verdict

    def judge(self, bumps: list[Bump], source: Path) -> Verdict:
        """Tries them on an edited tree. They work only if tests have run and say so."""
        verdict, was_tested = resolve(self._projects, bumps, self.mirror), False
        for suite, runs in self.runs.items():
            if not verdict.works or not any(suite.moves(bumps)):
                continue
            if not self._can_judge(suite, bumps):
                why = runs.base and runs.base.reason
                return Verdict(Outcome.UNKNOWN, why or "its packages were not fetched")
            verdict = self._run(suite, bumps, source)
            was_tested |= bool(suite.command)
        is_known = was_tested or not verdict.works
        return verdict if is_known else Verdict(Outcome.UNKNOWN, NO_TESTS)

    def _confirmed(self, suite: Suite, bumps: list[Bump], verdict: Verdict) -> Verdict:
        """A flaky failure of the whole set would send the bisection after an innocent."""
        runs = self.runs[suite]
        if runs.flaky is not None or not 0 < len(verdict.failing) <= _MAX_FLAKY:
            return verdict
        again = self._run(suite, bumps)
        runs.flaky = verdict.failing if again.works else ()
        return again if again.works else verdict

    def _run(
        self, suite: Suite, bumps: list[Bump], source: Path | None = None
    ) -> Verdict:
        deadline = self.mirror.deadline
        try:
            if deadline.left() < self.runs[suite].seconds:
                raise deadline.exceeded()
            with self.trials.installed(suite, bumps, source) as trial:
                if not bumps:
                    return self._measure_base(trial)
                return self._judge(trial, bumps, is_edited=source is not None)
        except OutOfTime as error:
            return Verdict(Outcome.OUT_OF_TIME, str(error), gap=Reason.LIMIT)
        except NotInstalled as error:
            is_limit = isinstance(error.__cause__, OutOfResources)
            return Verdict(
                Outcome.UNKNOWN,
                f"{'it' if bumps else 'the base'} does not install: {error}",
                gap=Reason.LIMIT if is_limit else Reason.STEP_FAILED,
            )

    def _measure_base(self, trial: Trial) -> Verdict:
        runs = self.runs[trial.suite]
        if (done := trial.run(trial.setup)).code != 0:
            return _failure(
                trial, done, "the base fails the set-up command", "the base"
            )
        runs.tests = tests = run_tests(trial, None, lambda: None)
        if tests.done.exhausted or not tests.can_judge:
            failing = tests.named(FAILED)
            return _failure(
                trial, tests.done, "the base fails the tests", "the base", failing
            )
        checks = trial.suite.checks
        runs.checks = [name for name in checks if trial.run(checks[name]).code == 0]
        return Verdict(Outcome.WORKS)

    def _judge(self, trial: Trial, bumps: list[Bump], is_edited: bool) -> Verdict:
        suite, runs = trial.suite, self.runs[trial.suite]
        assert runs.tests
        limit = _HANG_FACTOR * runs.seconds + _HANG_SLACK
        if (done := trial.run(trial.setup, ".", limit)).code != 0:
            return _failure(trial, done, "the set-up command")
        usage = Usage(trial, bumps, limit)
        with usage.watching_tests() as poll:
            tests = run_tests(trial, limit, poll)
        if tests.done.exhausted or not tests.is_as_good_as(runs.tests):
            failing = tests.newly_failing(runs.tests)
            return _failure(trial, tests.done, THE_TESTS, failing=failing)
        fewer = max(0, len(runs.tests.named(PASSED)) - len(tests.named(PASSED)))
        if fewer and is_edited:
            return _failure(trial, tests.done, "fewer tests pass than on the base")
        if fewer and not tests.named(PASSED):
            output = (
                f"{tests.done.output}\nNo test passes, and the base passes {fewer}."
            )
            return _failure(trial, replace(tests.done, output=output), THE_TESTS)
        usage.require_passed_test(tests)
        for name in runs.checks:
            with usage.watching_check(name) as poll:
                done = trial.run(suite.checks[name], ".", limit, poll)
            if done.code != 0:
                return _failure(trial, done, f"the check `{name}`")
        runs.unexercised[suite.moves(bumps)] = usage.unexercised
        runs.fewer[suite.moves(bumps)] = fewer
        return Verdict(Outcome.WORKS)


def _failure(
    trial: Trial,
    done: Finished,
    reason: str,
    subject: str = THE_TESTS,
    failing: Sequence[str] = (),
) -> Verdict:
    if done.exhausted:
        why = f"{subject} ran out of {done.exhausted}"
        return Verdict(Outcome.UNKNOWN, why, gap=Reason.LIMIT)
    output = done.output.replace(f"{trial.tree}/", "")
    return Verdict(Outcome.BREAKS, reason, output, failing=tuple(failing))
