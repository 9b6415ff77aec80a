"""Installs a set of bumps into a fresh copy of the repository, and runs commands there."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chores.bump.checkout import Checkout
from chores.bump.plan import Plan
from chores.bump.planned_checks import planned_checks
from chores.bump.rules import Rules
from sandbox import ToolError, settings
from sandbox.ecosystems.errors import OutOfTime
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline, Finished, run
from sandbox.ecosystems.updates import Bump, Moves, Project, stop_updaters, updaters
from sandbox.landlock import landlock_version
from sandbox.text import decode


class NotInstalled(ToolError):
    """A trial's packages would not install."""


@dataclass(eq=False)
class Suite:
    """One test command, and the projects that are installed for it."""

    projects: list[Project]
    # Empty for a project that has no tests.
    command: str
    directory: str
    # The commands of other checks, such as linters, by name. They run in the root.
    checks: dict[str, str] = field(default_factory=dict)

    def moves(self, bumps: list[Bump]) -> tuple[Moves, ...]:
        return tuple(project.moves(bumps) for project in self.projects)


@dataclass(frozen=True)
class Trial:
    """A copy of the repository, in which a suite's projects are installed."""

    suite: Suite
    tree: Path
    env: Mapping[str, str]
    # The operator's command to run before the tests.
    setup: str
    deadline: Deadline

    def run(
        self,
        command: str,
        directory: str = ".",
        limit: float | None = None,
        poll: Callable[[], None] = lambda: None,
        read: Callable[[bytes], None] | None = None,
    ) -> Finished:
        """In bash, confined. `limit` is in seconds."""
        return run(
            ["bash", "-ec", command],
            self.tree / directory,
            self.env,
            self.deadline,
            limit,
            untrusted=True,
            poll=poll,
            read=read,
        )

    def test(self, command: str = "") -> Finished:
        """Runs the set-up command, and if that works `command` or else the tests."""
        if (done := self.run(self.setup)).code != 0:
            return done
        return self.run(command or self.suite.command, self.suite.directory)


class Trials:
    def __init__(
        self, plan: Plan, given: Mapping[str, Any], checkout: Checkout, mirror: Mirror
    ) -> None:
        self.plan, self.checkout, self.mirror = plan, checkout, mirror
        self._setup: str = given.get("setup", "")
        self.unusable = plan.unusable
        # Around each trial, from when it has its empty home directory.
        self.around_trial: Callable[[], AbstractContextManager[None]] = nullcontext
        for project in plan.found.projects:
            if project.base.missing:
                self.unusable[project.label] = project.base.missing
            elif landlock_version() < 2:
                why = "the kernel has no Landlock to confine the tests"
                self.unusable[project.label] = why
        ready = [x for x in plan.found.projects if x.label not in self.unusable]
        root = checkout.original
        planned = planned_checks(ready, root, given) if plan.is_added else {}

        def suite(projects: list[Project], command: str) -> Suite:
            first, directory = projects[0], "."
            checks = [x for each in projects for x in planned.get(each.label, ())]
            test = next((x for x in checks if x.runs_tests), None)
            if not command and test and first.takes_planned_tests:
                command = test.command
            elif not command:
                command, directory = first.default_test(root), first.directory
            others = {x.name: x.command for x in checks if x is not test}
            others.pop("test", None)
            for each in projects:
                others |= each.own_checks(root)
            return Suite(projects, command, directory, others)

        if (test := given.get("test")) and ready:
            self.suites = [suite(ready, test)]
        else:
            self.suites = [suite([each], "") for each in ready]

    def suites_of(self, bumps: list[Bump]) -> list[Suite]:
        """Those that the bumps touch."""
        return [suite for suite in self.suites if any(suite.moves(bumps))]

    def changes(self, bumps: list[Bump]) -> dict[str, bytes]:
        """The new content of every file that the bumps change."""
        files: dict[str, bytes] = {}
        for project in self.plan.found.projects:
            if moves := project.moves(bumps):
                resolved = project.resolved(bumps, self.mirror)
                files |= resolved.files | project.source_edits(
                    moves | resolved.indirect_moves, self.checkout.original
                )
        return files

    @contextmanager
    def installed(
        self, suite: Suite, bumps: list[Bump], source: Path | None = None
    ) -> Iterator[Trial]:
        """Copies `source`, or else the original, with the manifests as `bumps` make them.

        Raises NotInstalled if that does not install. There is one trial at a time, and all
        its processes end with it.
        """
        self._copy(bumps, source)
        tree = self.checkout.copy
        with self.around_trial(), self.checkout.untrusted():
            self._install(suite, bumps)
            env = dict(os.environ)
            for updater in updaters():
                own = [x for x in suite.projects if x.ecosystem is updater.ecosystem]
                more = updater.test_environment(own, tree, self.mirror)
                # One command may need the programs of several ecosystems.
                added = more.get("PATH", "").removesuffix(os.environ["PATH"])
                env |= more | {"PATH": added + env["PATH"]}
            yield Trial(suite, tree, env, self._setup, self.mirror.deadline)

    def _copy(self, bumps: list[Bump], source: Path | None) -> None:
        self.checkout.renew_copy(source)
        files = {
            path: data
            for each in self.plan.found.projects
            for path, data in each.originals.items()
        }
        for path, data in (files | self.changes(bumps)).items():
            text = decode(data)
            # Package managers read only UTF-8, and TOML may have no byte-order mark.
            is_toml = path.endswith(".toml")
            if text.encoding != "utf-8" or (text.has_bom and is_toml):
                data = text.content.encode()
            file = self.checkout.copy / path
            # Whoever edited `source` may have left a link to a file outside it.
            if file.resolve() != self.checkout.copy.resolve() / path:
                raise ToolError(f"{path} is behind a symbolic link")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)

    def _install(self, suite: Suite, bumps: list[Bump]) -> None:
        for project in list(suite.projects):
            try:
                resolved = project.resolved(bumps, self.mirror)
                project.install(resolved, self.checkout.copy, self.mirror)
            except OutOfTime:
                raise
            except ToolError as error:
                if bumps or len(suite.projects) == 1:
                    raise NotInstalled(str(error)) from error
                # The tests may not need it, as with the tools that build the docs.
                self.unusable[project.label] = f"the base does not install: {error}"
                suite.projects.remove(project)


@contextmanager
def open_trials(plan: Plan) -> Iterator[Trials]:
    """For an offline step. Afterwards the repository is as it was, whatever a trial did."""
    given, deadline = settings.read(), Deadline()
    checkout = Checkout(Path.cwd(), deadline)
    try:
        with Mirror(given, Rules(given).hides, deadline, online=False) as mirror:
            yield Trials(plan, given, checkout, mirror)
    finally:
        stop_updaters()
        checkout.restore()
