"""Judges a set of bumps by the repository's tests."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from chores.bump.bisection import Outcome, Verdict
from chores.bump.fetch import resolve
from chores.bump.open_watch import OpenWatch
from chores.bump.trials import NotInstalled, Suite, Trial, Trials
from sandbox.ecosystems.errors import OutOfResources, OutOfTime
from sandbox.ecosystems.process import Finished
from sandbox.ecosystems.updates import Bump, Moves, Project
from sandbox.incomplete import Gap, Reason

# A run is taken to hang after this many times the base's duration, and this long more.
_HANG_FACTOR = 3
_HANG_SLACK = 60

_NOT_EXERCISED = "nothing exercised it, as the tests load none of its files"
_NOT_KNOWN = "it could not be seen whether the tests exercise it"

# The moves of each of a suite's projects.
_Key = tuple[Moves, ...]


@dataclass
class Runs:
    """What one suite has shown so far."""

    # Set once the untouched base has been tried.
    base: Verdict | None = None
    seconds: float = 0
    verdicts: dict[_Key, Verdict] = field(default_factory=dict)
    # For the same trials: why one shows nothing of a package, by the project's label and name.
    unexercised: dict[_Key, dict[tuple[str, str], str]] = field(default_factory=dict)

    @property
    def can_judge(self) -> bool:
        return self.base is not None and self.base.works


class Tester:
    def __init__(self, trials: Trials) -> None:
        self._trials, self.mirror = trials, trials.mirror
        self._projects = trials.plan.found.projects
        self.runs = {suite: Runs() for suite in trials.suites if suite.command}

    def _suite_of(self, project: Project) -> Suite | None:
        return next((each for each in self.runs if project in each.projects), None)

    def _obstacle(self, project: Project, bumps: list[Bump]) -> Gap | None:
        """What kept the project's tests from judging these bumps, if anything did."""
        missing = project.resolved(bumps, self.mirror).missing
        if why := self._trials.unusable.get(project.label) or missing:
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
                return "no tests were found, and `test` is not set"
            if suite.moves(bumps) not in self.runs[suite].verdicts:
                return "another project's packages were not fetched"
            installed = project.resolved(bumps, self.mirror).packages
            if (bump.name, str(bump.new)) not in installed:
                return "it is not installed for the tests"
            unexercised = self.runs[suite].unexercised[suite.moves(bumps)]
            return unexercised[project.label, bump.name]

        reasons = [why(project) for project in self._projects if project.moves([bump])]
        return reasons[0] if all(reasons) else ""

    def gaps(self, bumps: list[Bump]) -> list[Gap]:
        """For the projects of these bumps whose tests could not judge them."""
        return [
            Gap(obstacle.reason, f"{project.label} was not tested: {obstacle.detail}")
            for project in self._projects
            if project.moves(bumps) and (obstacle := self._obstacle(project, bumps))
        ]

    def trial(self, bumps: list[Bump]) -> Verdict:
        """Bumps that no suite can judge pass; `why_untested` tells them apart."""
        verdict = resolve(self._projects, bumps, self.mirror)
        for suite, runs in self.runs.items():
            if not verdict.works or not any(suite.moves(bumps)):
                continue
            if runs.base is None:
                started = time.monotonic()
                runs.base = self._run(suite, [])
                runs.seconds = time.monotonic() - started
            lacking = any(
                p.resolved(bumps, self.mirror).missing for p in suite.projects
            )
            if runs.can_judge and not lacking and any(key := suite.moves(bumps)):
                if key not in runs.verdicts:
                    runs.verdicts[key] = self._run(suite, bumps)
                verdict = runs.verdicts[key]
        return verdict

    def _run(self, suite: Suite, bumps: list[Bump]) -> Verdict:
        deadline = self.mirror.deadline
        try:
            if deadline.left() < self.runs[suite].seconds:
                raise deadline.exceeded()
            with self._trials.installed(suite, bumps) as trial:
                return self._judge(trial, bumps)
        except OutOfTime as error:
            return Verdict(Outcome.OUT_OF_TIME, str(error), gap=Reason.LIMIT)
        except NotInstalled as error:
            is_limit = isinstance(error.__cause__, OutOfResources)
            return Verdict(
                Outcome.UNKNOWN,
                f"{'it' if bumps else 'the base'} does not install: {error}",
                gap=Reason.LIMIT if is_limit else Reason.STEP_FAILED,
            )

    def _judge(self, trial: Trial, bumps: list[Bump]) -> Verdict:
        seconds = self.runs[trial.suite].seconds
        limit = _HANG_FACTOR * seconds + _HANG_SLACK if bumps else None
        what, done = "the set-up command", trial.run(trial.setup, ".", limit)
        if done.code == 0:
            what, done = "the tests", self._test(trial, bumps, limit)
        if done.exhausted:
            why = f"{'the tests' if bumps else 'the base'} ran out of {done.exhausted}"
            return Verdict(Outcome.UNKNOWN, why, gap=Reason.LIMIT)
        if done.code != 0:
            output = done.output.replace(f"{trial.tree}/", "")
            return Verdict(
                Outcome.BREAKS, what if bumps else f"the base fails {what}", output
            )
        return Verdict(Outcome.WORKS)

    def _test(self, trial: Trial, bumps: list[Bump], limit: float | None) -> Finished:
        """Runs the test command, and notes which of the new packages it leaves unused."""
        suite = trial.suite

        def shell(
            command: str, folder: str, files: set[Path]
        ) -> tuple[Finished, OpenWatch]:
            with closing(OpenWatch(files)) as watch:
                return trial.run(command, folder, limit, watch.poll), watch

        files = {
            (project.label, move.name): project.installed_files(
                move.name, move.new, trial.tree
            )
            for project in suite.projects
            for move in project.moves(bumps)
        }
        watched = {file for each in files.values() for file in each}
        decoys = {file for x in suite.projects for file in x.decoy_files(trial.tree)}
        # What a runtime loads at every start shows nothing about the tests.
        idle: set[Path] = set()
        for command in {x.idle_command for x in suite.projects if bumps} - {""}:
            idle |= shell(command, ".", watched)[1].opened
        done, watch = shell(suite.command, suite.directory, watched | decoys)

        def why_unexercised(its_files: set[Path]) -> str:
            if its_files.isdisjoint(watch.opened - idle):
                return _NOT_EXERCISED if watch.is_complete else _NOT_KNOWN
            return "" if decoys.isdisjoint(watch.opened) else _NOT_KNOWN

        self.runs[suite].unexercised[suite.moves(bumps)] = {
            package: why_unexercised(its_files) for package, its_files in files.items()
        }
        return done
