"""Installs a set of bumps into a copy of the repository, and runs its tests."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import ToolError
from .fetch import resolve
from .mirror import Mirror, home
from .model import Bump, Moves, OutOfTime, Project
from .npm import project as npm
from .process import run, run_tool
from .python import environment
from .sift import Outcome, Verdict
from .text import Text

# A run is taken to hang after this many times the base's duration, and this long more.
_HANG_FACTOR = 3
_HANG_SLACK = 60


@dataclass
class Suite:
    """One test command, and the projects that are installed for it."""

    projects: list[Project]
    command: str
    directory: str
    # Set once the untouched base has been tried.
    base: Verdict | None = None
    seconds: float = 0
    verdicts: dict[tuple[Moves, ...], Verdict] = field(default_factory=dict)

    def moves(self, bumps: list[Bump]) -> tuple[Moves, ...]:
        return tuple(project.moves(bumps) for project in self.projects)

    @property
    def passes(self) -> bool:
        return self.base is not None and self.base.outcome is Outcome.WORKS

    @property
    def python(self) -> Project | None:
        """The project whose environment is active."""
        every = [each for each in self.projects if each.ecosystem == "Python"]
        return next(iter(every), None)


def changes(
    projects: list[Project], bumps: list[Bump], repo: Path, mirror: Mirror
) -> dict[str, bytes]:
    """The new content of every file that the bumps change."""
    files: dict[str, bytes] = {}
    for project in projects:
        if moves := project.moves(bumps):
            locked = project.locked(moves, mirror)
            files |= locked.files | project.companions(moves | locked.along, repo)
    return files


class Tester:
    def __init__(
        self,
        projects: list[Project],
        settings: Mapping[str, Any],
        repo: Path,
        mirror: Mirror,
    ) -> None:
        self._projects, self._repo, self._mirror = projects, repo, mirror
        self._setup: str = settings.get("setup", "")
        self._tree = home() / "copy"
        # Why a project's bumps are not tested, by its label.
        self._untested: dict[str, str] = {}
        ready = []
        for project in projects:
            if project.base.missing:
                self._untested[project.label] = project.base.missing
            else:
                ready.append(project)
        if test := settings.get("test"):
            self.suites = [Suite(ready, test, ".")]
        else:
            every = (
                Suite([each], each.default_test(repo), each.directory) for each in ready
            )
            self.suites = [suite for suite in every if suite.command]

    def why_untested(self, bump: Bump, bumps: list[Bump]) -> str:
        """Empty if a passing trial of `bumps` shows something about this one."""
        reasons = []
        for project in (each for each in self._projects if each.moves([bump])):
            suite = next(
                (each for each in self.suites if project in each.projects), None
            )
            locked = project.locked(project.moves(bumps), self._mirror)
            if why := self._untested.get(project.label) or locked.missing:
                reasons.append(why)
            elif not suite:
                reasons.append("no tests were found, and `test` is not set")
            elif suite.base and not suite.passes:
                reasons.append(suite.base.reason)
            elif suite.moves(bumps) not in suite.verdicts:
                reasons.append("another project's packages were not fetched")
            elif (bump.name, str(bump.new)) not in locked.packages:
                reasons.append("it is not installed for the tests")
            elif (
                project.ecosystem == "Python"
                and project is not suite.python
                and project.directory not in f"{self._setup} {suite.command}"
            ):
                reasons.append("the tests run in another project's environment")
            else:
                return ""
        return reasons[0]

    def trial(self, bumps: list[Bump]) -> Verdict:
        """Bumps that no suite can judge pass; `why_untested` tells them apart."""
        verdict = resolve(self._projects, bumps, self._mirror)
        for suite in self.suites:
            if verdict.outcome is not Outcome.WORKS or not any(suite.moves(bumps)):
                continue
            if suite.base is None:
                started = time.monotonic()
                suite.base = self._run(suite, [])
                suite.seconds = time.monotonic() - started
            lacking = any(
                p.locked(p.moves(bumps), self._mirror).missing for p in suite.projects
            )
            if suite.passes and not lacking and any(key := suite.moves(bumps)):
                if key not in suite.verdicts:
                    suite.verdicts[key] = self._run(suite, bumps)
                verdict = suite.verdicts[key]
        return verdict

    def _copy(self, bumps: list[Bump]) -> None:
        # The tests may have left folders that cannot be written.
        script = 'chmod -R u+rwX "$2" 2>/dev/null; rm -rf "$2" && cp -a "$1" "$2"'
        command = ["sh", "-c", script, "copy", str(self._repo), str(self._tree)]
        if run_tool(command, home(), os.environ, self._mirror.clock).code != 0:
            raise ToolError("the repository could not be copied")
        files = {
            path: data
            for each in self._projects
            for path, data in each.originals.items()
        }
        for path, data in (
            files | changes(self._projects, bumps, self._repo, self._mirror)
        ).items():
            text = Text.read(data)
            # npm and the build back ends read nothing else.
            is_wide = text.encoding != "utf-8" or (text.mark and path.endswith(".toml"))
            (self._tree / path).write_bytes(text.content.encode() if is_wide else data)

    def _install(self, suite: Suite, bumps: list[Bump]) -> None:
        self._copy(bumps)
        for project in list(suite.projects):
            try:
                locked = project.locked(project.moves(bumps), self._mirror)
                project.install(locked, self._tree, self._mirror)
            except OutOfTime:
                raise
            except ToolError as error:
                if bumps or len(suite.projects) == 1:
                    raise
                # The tests may not need it, as with the tools that build the docs.
                self._untested[project.label] = f"the base does not install: {error}"
                suite.projects.remove(project)

    def _run(self, suite: Suite, bumps: list[Bump]) -> Verdict:
        clock, subject = self._mirror.clock, "the tests" if bumps else "the base"
        env = os.environ | npm.environment(self._mirror)
        # Ends the watch mode of npm's test runners. Python's suites take it to promise servers.
        if any(project.ecosystem == "npm" for project in suite.projects):
            env["CI"] = "true"
        limit = _HANG_FACTOR * suite.seconds + _HANG_SLACK if bumps else None
        try:
            if clock.left() < suite.seconds:
                raise clock.spent()
            self._install(suite, bumps)
            if suite.python:
                env |= environment.variables(
                    self._tree / suite.python.directory, self._mirror
                )
            for command, folder in (
                (self._setup, "."),
                (suite.command, suite.directory),
            ):
                done = run(
                    ["bash", "-ec", command], self._tree / folder, env, clock, limit
                )
                if done.code != 0:
                    break
        except OutOfTime as error:
            return Verdict(Outcome.OUT_OF_TIME, str(error))
        except ToolError as error:
            return Verdict(
                Outcome.UNKNOWN,
                f"{'it' if bumps else subject} does not install: {error}",
            )
        output = done.output.replace(f"{self._tree}/", "")
        if done.lacked:
            return Verdict(Outcome.UNKNOWN, f"{subject} ran out of {done.lacked}")
        if done.code != 0:
            what = "the tests" if command is suite.command else "the set-up command"
            return Verdict(
                Outcome.BREAKS, f"the base fails {what}" if not bumps else what, output
            )
        return Verdict(Outcome.WORKS)
