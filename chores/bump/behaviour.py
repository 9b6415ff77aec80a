"""Installs, loads and tests the old versions and then the new, each in a step of its own.

The warden records what these steps start and try, and the planner compares the two.
This adds what the warden cannot name: the packages' install scripts.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chores.bump.plan import Plan
from chores.bump.trials import Suite, Trials, open_trials
from sandbox import ToolError
from sandbox.ecosystems.errors import reason_for
from sandbox.ecosystems.process import NO_OWN_CREDENTIALS, trial_folder, work_folder
from sandbox.ecosystems.updates import Bump
from sandbox.incomplete import Gap, Reason, report_fields
from sandbox.wording import listed, one_line

# A thief looks whether a file exists before it opens it, and only the opening is seen.
DECOYS = (
    ".ssh/id_ed25519",
    ".ssh/id_rsa",
    ".ssh/config",
    ".gnupg/pubring.kbx",
    ".aws/credentials",
    ".azure/accessTokens.json",
    ".kube/config",
    ".config/gcloud/credentials.db",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".git-credentials",
    ".pypirc",
    ".bash_history",
)
# A package may start a server when it is imported.
_LOAD_SECONDS = 120
_MAX_LISTED = 20


@dataclass
class Seen:
    """What one side showed."""

    side: str
    # By the package's name: its version, and what it runs when it is installed.
    scripts: dict[str, tuple[str, str]] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    # Whether each package could be loaded, and each suite passed.
    loads: dict[str, bool] = field(default_factory=dict)
    tests_passed: list[bool] = field(default_factory=list)

    def add_gap(self, reason: Reason, why: str) -> None:
        detail = f"What the {self.side} versions do was not all observed: {why}"
        self.gaps.append(Gap(reason, one_line(detail, 600)))


def _put_home_aside() -> None:
    """So that removing the trial's folder is not taken for reading the decoys."""
    if os.path.lexists(home := trial_folder() / "home"):
        home.rename(home.with_name(f"used-{os.urandom(8).hex()}"))


@contextmanager
def _decoys() -> Iterator[None]:
    # Under another name, since the warden refuses these paths to this program too.
    aside = (trial_folder() / "home").rename(trial_folder() / "furnishing")
    for name in DECOYS:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (aside / name).write_text("A decoy.\n")
    aside.rename(trial_folder() / "home")
    try:
        yield
    finally:
        _put_home_aside()


@contextmanager
def observed_trials(plan: Plan) -> Iterator[Trials]:
    """`open_trials`, for a step that the warden watches closely."""
    os.environ |= NO_OWN_CREDENTIALS
    _put_home_aside()
    with open_trials(plan) as trials:
        trials.around_trial = _decoys
        yield trials


def _exercise(
    trials: Trials, suite: Suite, bumps: list[Bump], is_new: bool, seen: Seen
) -> None:
    applied = bumps if is_new else []
    for project in suite.projects:
        if missing := project.resolved(applied, trials.mirror).missing:
            raise ToolError(missing)
    with trials.installed(suite, applied) as trial:
        commands = []
        # All is read before the first of these commands can change it.
        for project in suite.projects:
            resolved = project.resolved(applied, trials.mirror)
            other = project.resolved([] if is_new else bumps, trials.mirror)
            own = resolved.packages - other.packages
            scripts = project.install_scripts(resolved, trial.tree)
            seen.scripts |= {x[0]: (x[1], scripts[x]) for x in sorted(own & {*scripts})}
            loads = project.load_commands({name for name, _ in own}, trial.tree)
            commands += [(x, loads[x], project.directory) for x in sorted(loads)]
        for name, command, directory in commands:
            done = trial.run(command, directory, _LOAD_SECONDS)
            seen.loads[name] = done.code == 0
            if done.exhausted:
                seen.add_gap(Reason.LIMIT, f"{name} ran out of {done.exhausted}")
        if not suite.command:
            return
        if trial.run(trial.setup).code != 0:
            raise ToolError("the set-up command failed")
        done = trial.run(suite.command, suite.directory)
        if done.exhausted:
            seen.add_gap(Reason.LIMIT, f"the tests ran out of {done.exhausted}")
        seen.tests_passed.append(done.code == 0)


def _observe(plan: Plan, is_new: bool) -> Seen:
    bumps, seen = plan.kept or plan.broken, Seen("new" if is_new else "old")
    with observed_trials(plan) as trials:
        for suite in trials.suites_of(bumps):
            try:
                _exercise(trials, suite, bumps, is_new, seen)
            except ToolError as error:
                seen.add_gap(reason_for(error), str(error))
        for project in plan.found.projects:
            if project.moves(bumps) and project.label in trials.unusable:
                seen.add_gap(Reason.UNSUPPORTED, trials.unusable[project.label])
    return seen


def _code(text: str) -> str:
    return "`" + one_line(text).replace("`", "'") + "`"


def describe_scripts(old: Seen, new: Seen) -> str:
    rows = [
        f"- {_code(name)} {one_line(version, 60)}"
        + f"{', changed' * (name in old.scripts)}: {_code(script)}"
        for name, (version, script) in sorted(new.scripts.items())
        if old.scripts.get(name, ("", ""))[1] != script
    ]
    if not rows:
        return ""
    more = [f"- And {len(rows) - _MAX_LISTED} more."] * (len(rows) > _MAX_LISTED)
    heading = "**New code that runs when a package is installed:**"
    return "\n".join([heading, "", *rows[:_MAX_LISTED], *more])


def compare(old: Seen | None, new: Seen, needs_repair: bool) -> dict[str, Any]:
    """The report. It has `examined` only if both sides ran as far as they can."""
    before = old or Seen("old")
    unloaded = [name for name, is_loaded in new.loads.items() if not is_loaded]
    if worse := [name for name in unloaded if before.loads.get(name)]:
        new.add_gap(Reason.STEP_FAILED, f"{listed(worse)} no longer loads")
    # A repair's tests are observed when it is applied.
    if not needs_repair and sum(new.tests_passed) < sum(before.tests_passed):
        new.add_gap(Reason.STEP_FAILED, "the tests failed under the warden")
    rest = set(unloaded) - set(worse)
    notes = [f"Under the warden, these failed as they were loaded: {listed(rest)}"]
    report = report_fields(new.gaps, notes * bool(rest), _MAX_LISTED)
    report["summary"] = describe_scripts(before, new)
    if old and not old.gaps and not new.gaps:
        done = (
            "Installed, loaded and tested"
            if new.tests_passed
            else "Installed and loaded"
        )
        report["examined"] = [f"{done} the old and the new versions under the warden."]
    return report


def _saved_old_side() -> Path:
    return work_folder() / "old-side.json"


def _plan_with_updates() -> Plan | None:
    """An audit goes on without a plan, if its fetch was cut off."""
    plan = Plan.load() if (work_folder() / "plan").exists() else None
    return plan if plan and (plan.kept or plan.broken) else None


def observe_old() -> str:
    if not (plan := _plan_with_updates()):
        return "{}"
    seen = _observe(plan, is_new=False)
    _saved_old_side().write_text(json.dumps(asdict(seen)))
    return json.dumps(report_fields(seen.gaps, [], _MAX_LISTED))


def observe_new() -> str:
    if not (plan := _plan_with_updates()):
        return "{}"
    new, old = _observe(plan, is_new=True), None
    # If that step failed, its own gap says so, and every script counts as new.
    if _saved_old_side().exists():
        old = Seen(**json.loads(_saved_old_side().read_text()))
    return json.dumps(compare(old, new, needs_repair=not plan.kept))
