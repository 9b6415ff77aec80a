"""Tells which of a trial's new packages its tests and checks leave unused."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from packaging.version import Version

from chores.bump.named_tests import TestRun
from chores.bump.open_watch import OpenWatch
from chores.bump.trials import Trial
from sandbox.ecosystems.updates import Bump
from sandbox.tools.checks.report import PASSED

NO_TESTS = "no tests were found, and `test` is not set"
_NOT_EXERCISED = "nothing exercised it, as the tests load none of its files"
_NONE_PASSED = "the test command names no test that passes"
_NOT_KNOWN = "it could not be seen whether the tests exercise it"

_Poll = Callable[[], None]
# A project's label, and a package's name and new version. A project may have several.
Installed = tuple[str, str, Version]


class Usage:
    def __init__(self, trial: Trial, bumps: list[Bump], limit: float) -> None:
        projects, self._has_tests = trial.suite.projects, bool(trial.suite.command)
        self._files = {
            (project.label, move.name, move.new): project.installed_files(
                move.name, move.new, trial.tree
            )
            for project in projects
            for move in project.moves(bumps)
        }
        self._need_named_test = {x.label for x in projects if x.needs_named_test}
        self._watched = {file for each in self._files.values() for file in each}
        self._decoys = {file for x in projects for file in x.decoy_files(trial.tree)}
        # What a runtime loads at every start shows nothing about the tests.
        self._idle: set[Path] = set()
        for command in {each.idle_command for each in projects} - {""}:
            with closing(OpenWatch(self._watched)) as watch:
                trial.run(command, ".", limit, watch.poll)
            self._idle |= watch.opened
        # Why the trial shows nothing of a package.
        self.unexercised: dict[Installed, str] = {}

    @contextmanager
    def watching_tests(self) -> Iterator[_Poll]:
        with closing(OpenWatch(self._watched | self._decoys)) as watch:
            yield watch.poll
        for package, files in self._files.items():
            if not self._has_tests:
                why = NO_TESTS
            elif files.isdisjoint(watch.opened - self._idle):
                why = _NOT_EXERCISED if watch.is_complete else _NOT_KNOWN
            else:
                why = "" if self._decoys.isdisjoint(watch.opened) else _NOT_KNOWN
            self.unexercised[package] = why

    def require_passed_test(self, tests: TestRun) -> None:
        """To load a package shows nothing if every test was skipped, or there was none."""
        if tests.named(PASSED):
            return
        for package, why in self.unexercised.items():
            if not why and (tests.states or package[0] in self._need_named_test):
                self.unexercised[package] = _NONE_PASSED

    @contextmanager
    def watching_check(self, name: str) -> Iterator[_Poll]:
        with closing(OpenWatch(self._watched)) as watch:
            yield watch.poll
        for package, files in self._files.items():
            is_used = not files.isdisjoint(watch.opened - self._idle)
            if is_used and self.unexercised[package] in (NO_TESTS, _NOT_EXERCISED):
                self.unexercised[package] = (
                    f"only the check `{name}` uses it, and passes"
                )
