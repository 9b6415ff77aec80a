"""The offline step: tests the bumps, and writes those that it keeps into the repository."""

import json
import posixpath
from pathlib import Path

from chores.bump import report
from chores.bump.checkout import Checkout
from chores.bump.confinement import home
from chores.bump.discover import UNSEEN_LOCKS, name_unseen
from chores.bump.fetch import resolve
from chores.bump.mirror import Mirror
from chores.bump.model import Bump, Unsupported
from chores.bump.npm import semver
from chores.bump.plan import Plan
from chores.bump.process import Clock
from chores.bump.sift import Outcome, sift
from chores.bump.suites import Tester, changes
from sandbox import ToolError, settings
from sandbox.incomplete import Reason


def _set_aside_unseen_locks(plan: Plan, repo: Path) -> None:
    """A manifest must not go ahead of a lock file that the fetch step could not see."""
    for project in list(plan.found.projects):
        beside = [
            posixpath.join(posixpath.dirname(path), name)
            for path in project.originals
            for name in UNSEEN_LOCKS.get(posixpath.basename(path), ())
        ]
        if lock := next((path for path in beside if (repo / path).exists()), None):
            plan.found.set_aside(
                Unsupported(f"{lock} cannot be updated"), project.label
            )
            plan.remove(project)


def _test_round(
    plan: Plan, bumps: list[Bump], tester: Tester, mirror: Mirror, is_first: bool
) -> dict[Bump, str]:
    """The bumps to propose, each with why it was not tested, if it was not."""
    whole = tester.trial(bumps)
    is_resolved = resolve(plan.found.projects, bumps, mirror).outcome is Outcome.WORKS
    if whole.outcome is Outcome.OUT_OF_TIME and is_first and is_resolved:
        plan.found.miss(Reason.LIMIT, f"The tests did not finish: {whole.reason}")
        # Nothing speaks against them, so the maintainer's own CI may judge.
        return dict.fromkeys(bumps, whole.reason)
    kept, dropped = sift(bumps, tester.trial)
    plan.dropped |= dropped
    return {bump: tester.why_untested(bump, kept) for bump in kept}


def _test(plan: Plan, tester: Tester, mirror: Mirror) -> dict[Bump, str]:
    most = mirror.rules.max_updates
    for number, bumps in enumerate(plan.rounds):
        # A pair of majors cannot be split.
        size = most if most and bumps[0] in plan.choice.together else len(bumps)
        for start in range(0, len(bumps), size):
            some = bumps[start : start + size]
            if kept := _test_round(
                plan, some, tester, mirror, not number and not start
            ):
                return kept
    return {}


def propose_updates() -> str:
    saved = home() / "report.json"
    if saved.exists():
        return saved.read_text()
    repo, plan, given = Path.cwd(), Plan.load(), settings.read()
    if plan.found.faults and not plan.checked:
        raise ToolError(
            "No dependency could be checked.\n" + "\n".join(plan.found.faults)
        )
    clock = Clock()
    checkout = Checkout(repo, clock)
    _set_aside_unseen_locks(plan, repo)
    name_unseen(repo, plan.found)
    try:
        with Mirror(given, clock, online=False) as mirror:
            tester = Tester(plan.found.projects, given, checkout, mirror)
            kept = _test(plan, tester, mirror)
            checkout.restore()
            if set(kept) & set(plan.choice.together):
                # It is not the majors' turn, and these may clear their way.
                for bump in plan.choice.majors:
                    plan.dropped.pop(bump, None)
            for path, content in changes(
                plan.found.projects, list(kept), repo, mirror
            ).items():
                (repo / path).write_bytes(content)
            written = saved.with_suffix(".partial")
            written.write_text(json.dumps(report.write(plan, kept, tester, mirror)))
            written.rename(saved)
    finally:
        semver.stop()
    return saved.read_text()
