"""Learns the names of a run's tests, as the checks do, and compares two runs by them."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from chores.bump.trials import Trial
from sandbox.ecosystems.process import Finished, trial_folder
from sandbox.tools.checks import hooking, report
from sandbox.tools.checks.parsers import OutputReader


@dataclass(frozen=True)
class TestRun:
    done: Finished
    # Each test's state, by its name.
    states: dict[str, str]

    def named(self, state: str) -> list[str]:
        return sorted(name for name in self.states if self.states[name] == state)

    @property
    def can_judge(self) -> bool:
        """Whether an update could make it worse in a way that shows."""
        has_both = self.named(report.PASSED) and self.named(report.FAILED)
        return self.done.code == 0 or bool(has_both)

    def newly_failing(self, base: "TestRun") -> list[str]:
        failed = set(self.named(report.FAILED)) - set(base.named(report.FAILED))
        return sorted(failed)

    def is_as_good_as(self, base: "TestRun") -> bool:
        """Of a run that succeeds, the caller has yet to count the tests."""
        if self.done.code == 0:
            return True
        # Tests are counted, since an update may change what they are called.
        return (
            self.done.code == base.done.code
            and not self.newly_failing(base)
            and len(self.named(report.PASSED)) >= len(base.named(report.PASSED))
        )


def run_tests(trial: Trial, limit: float | None, poll: Callable[[], None]) -> TestRun:
    logs, reader = Path(tempfile.mkdtemp(dir=trial_folder())), OutputReader()
    # With these, it writes in no folder where a package could have left a link.
    hooked = hooking.install({**trial.env, "HOME": str(logs), "PATH": ""}, logs)
    env = hooked | {name: trial.env[name] for name in ("HOME", "PATH")}
    suite = trial.suite
    done = replace(trial, env=env).run(
        suite.command, suite.directory, limit, poll, reader.feed
    )
    results = hooking.with_output(hooking.read_logs(logs), reader.finish())
    names = (report.stable(x.name.replace(f"{trial.tree}/", "")) for x in results)
    states = (each.state for each in results)
    return TestRun(done, report.numbered(zip(names, states, strict=True)))
