"""Installs a set of bumps into a copy of the repository, and runs its tests."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chores.bump.bisection import Outcome, Verdict
from chores.bump.checkout import Checkout
from chores.bump.fetch import resolve
from chores.bump.open_watch import OpenWatch
from sandbox import ToolError
from sandbox.ecosystems.errors import OutOfResources, OutOfTime
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Finished, run
from sandbox.ecosystems.updates import Bump, Moves, Project, updaters
from sandbox.incomplete import Gap, Reason
from sandbox.landlock import landlock_version
from sandbox.text import decode

# A run is taken to hang after this many times the base's duration, and this long more.
_HANG_FACTOR = 3
_HANG_SLACK = 60

_NOT_EXERCISED = "nothing exercised it, as the tests load none of its files"
_NOT_KNOWN = "it could not be seen whether the tests exercise it"

# The moves of each of a suite's projects.
_Trial = tuple[Moves, ...]
# Runs a command in a folder of the copy, and watches some files meanwhile.
_Shell = Callable[[str, str, set[Path]], tuple[Finished, OpenWatch]]


@dataclass
class Suite:
    """One test command, and the projects that are installed for it."""

    projects: list[Project]
    command: str
    directory: str
    # Set once the untouched base has been tried.
    base: Verdict | None = None
    seconds: float = 0
    verdicts: dict[_Trial, Verdict] = field(default_factory=dict)
    # For the same trials: why one shows nothing of a package, by the project's label and name.
    unexercised: dict[_Trial, dict[tuple[str, str], str]] = field(default_factory=dict)

    def moves(self, bumps: list[Bump]) -> _Trial:
        return tuple(project.moves(bumps) for project in self.projects)

    @property
    def passes(self) -> bool:
        return self.base is not None and self.base.works


def changes(
    projects: list[Project], bumps: list[Bump], repo: Path, mirror: Mirror
) -> dict[str, bytes]:
    """The new content of every file that the bumps change."""
    files: dict[str, bytes] = {}
    for project in projects:
        if moves := project.moves(bumps):
            resolved = project.resolved(bumps, mirror)
            files |= resolved.files | project.source_edits(
                moves | resolved.indirect_moves, repo
            )
    return files


class Tester:
    def __init__(
        self,
        projects: list[Project],
        settings: Mapping[str, Any],
        checkout: Checkout,
        mirror: Mirror,
    ) -> None:
        self._projects, self._checkout, self.mirror = projects, checkout, mirror
        self._setup: str = settings.get("setup", "")
        self._tree = checkout.copy
        # Why a project's bumps are not tested, by its label.
        self._untested: dict[str, str] = {}
        ready = []
        for project in projects:
            if project.base.missing:
                self._untested[project.label] = project.base.missing
            elif landlock_version() < 2:
                self._untested[project.label] = (
                    "the kernel has no Landlock to confine the tests"
                )
            else:
                ready.append(project)
        if test := settings.get("test"):
            self.suites = [Suite(ready, test, ".")]
        else:
            every = (
                Suite([each], each.default_test(checkout.original), each.directory)
                for each in ready
            )
            self.suites = [suite for suite in every if suite.command]

    def _suite_of(self, project: Project) -> Suite | None:
        return next((each for each in self.suites if project in each.projects), None)

    def _obstacle(self, project: Project, bumps: list[Bump]) -> Gap | None:
        """What kept the project's tests from judging these bumps, if anything did."""
        missing = project.resolved(bumps, self.mirror).missing
        if why := self._untested.get(project.label) or missing:
            return Gap(Reason.UNSUPPORTED, why)
        if (suite := self._suite_of(project)) and suite.base and not suite.passes:
            return Gap(suite.base.gap or Reason.STEP_FAILED, suite.base.reason)
        return None

    def why_untested(self, bump: Bump, bumps: list[Bump]) -> str:
        """Empty if a passing trial of `bumps` shows something about this one."""

        def why(project: Project) -> str:
            if obstacle := self._obstacle(project, bumps):
                return obstacle.detail
            if not (suite := self._suite_of(project)):
                return "no tests were found, and `test` is not set"
            if suite.moves(bumps) not in suite.verdicts:
                return "another project's packages were not fetched"
            installed = project.resolved(bumps, self.mirror).packages
            if (bump.name, str(bump.new)) not in installed:
                return "it is not installed for the tests"
            return suite.unexercised[suite.moves(bumps)][project.label, bump.name]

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
        for suite in self.suites:
            if not verdict.works or not any(suite.moves(bumps)):
                continue
            if suite.base is None:
                started = time.monotonic()
                suite.base = self._run(suite, [])
                suite.seconds = time.monotonic() - started
            lacking = any(
                p.resolved(bumps, self.mirror).missing for p in suite.projects
            )
            if suite.passes and not lacking and any(key := suite.moves(bumps)):
                if key not in suite.verdicts:
                    suite.verdicts[key] = self._run(suite, bumps)
                verdict = suite.verdicts[key]
        return verdict

    def _copy(self, bumps: list[Bump]) -> None:
        self._checkout.renew_copy()
        files = {
            path: data
            for each in self._projects
            for path, data in each.originals.items()
        }
        files |= changes(self._projects, bumps, self._checkout.original, self.mirror)
        for path, data in files.items():
            text = decode(data)
            # Package managers read only UTF-8, and TOML may have no byte-order mark.
            is_toml = path.endswith(".toml")
            if text.encoding != "utf-8" or (text.has_bom and is_toml):
                data = text.content.encode()
            (self._tree / path).write_bytes(data)

    def _install(self, suite: Suite, bumps: list[Bump]) -> None:
        for project in list(suite.projects):
            try:
                resolved = project.resolved(bumps, self.mirror)
                project.install(resolved, self._tree, self.mirror)
            except OutOfTime:
                raise
            except ToolError as error:
                if bumps or len(suite.projects) == 1:
                    raise
                # The tests may not need it, as with the tools that build the docs.
                self._untested[project.label] = f"the base does not install: {error}"
                suite.projects.remove(project)

    def _run(self, suite: Suite, bumps: list[Bump]) -> Verdict:
        deadline = self.mirror.deadline
        try:
            if deadline.left() < suite.seconds:
                raise deadline.exceeded()
            self._copy(bumps)
            with self._checkout.untrusted():
                return self._install_and_test(suite, bumps)
        except OutOfTime as error:
            return Verdict(Outcome.OUT_OF_TIME, str(error), gap=Reason.LIMIT)

    def _install_and_test(self, suite: Suite, bumps: list[Bump]) -> Verdict:
        subject = "the tests" if bumps else "the base"
        try:
            self._install(suite, bumps)
        except OutOfTime:
            raise
        except ToolError as error:
            is_limit = isinstance(error, OutOfResources)
            return Verdict(
                Outcome.UNKNOWN,
                f"{'it' if bumps else subject} does not install: {error}",
                gap=Reason.LIMIT if is_limit else Reason.STEP_FAILED,
            )
        env = dict(os.environ)
        for updater in updaters():
            own = [x for x in suite.projects if x.ecosystem is updater.ecosystem]
            env |= updater.test_environment(own, self._tree, self.mirror)
        limit = _HANG_FACTOR * suite.seconds + _HANG_SLACK if bumps else None

        def shell(
            command: str, folder: str, files: set[Path]
        ) -> tuple[Finished, OpenWatch]:
            with closing(OpenWatch(files)) as watch:
                done = run(
                    ["bash", "-ec", command],
                    self._tree / folder,
                    env,
                    self.mirror.deadline,
                    limit,
                    untrusted=True,
                    poll=watch.poll,
                )
            return done, watch

        what, (done, _) = "the set-up command", shell(self._setup, ".", set())
        if done.code == 0:
            what, done = "the tests", self._test(suite, bumps, shell)
        if done.exhausted:
            why = f"{subject} ran out of {done.exhausted}"
            return Verdict(Outcome.UNKNOWN, why, gap=Reason.LIMIT)
        if done.code != 0:
            output = done.output.replace(f"{self._tree}/", "")
            return Verdict(
                Outcome.BREAKS, what if bumps else f"the base fails {what}", output
            )
        return Verdict(Outcome.WORKS)

    def _test(self, suite: Suite, bumps: list[Bump], shell: _Shell) -> Finished:
        """Runs the test command, and notes which of the new packages it leaves unused."""
        files = {
            (project.label, move.name): project.installed_files(
                move.name, move.new, self._tree
            )
            for project in suite.projects
            for move in project.moves(bumps)
        }
        watched = {file for each in files.values() for file in each}
        decoys = {file for x in suite.projects for file in x.decoy_files(self._tree)}
        # What a runtime loads at every start shows nothing about the tests.
        idle: set[Path] = set()
        for command in {x.idle_command for x in suite.projects if bumps} - {""}:
            idle |= shell(command, ".", watched)[1].opened
        done, watch = shell(suite.command, suite.directory, watched | decoys)

        def why_unexercised(its_files: set[Path]) -> str:
            if its_files.isdisjoint(watch.opened - idle):
                return _NOT_EXERCISED if watch.is_complete else _NOT_KNOWN
            return "" if decoys.isdisjoint(watch.opened) else _NOT_KNOWN

        suite.unexercised[suite.moves(bumps)] = {
            package: why_unexercised(its_files) for package, its_files in files.items()
        }
        return done
