"""The offline step: tests the bumps, and writes those that it keeps into the repository."""

import json
from pathlib import Path

from chores.bump import report
from chores.bump.bisection import Outcome, find_working_set
from chores.bump.discover import report_unseen, unseen_lock
from chores.bump.families import in_step
from chores.bump.fetch import resolve
from chores.bump.plan import Plan
from chores.bump.rules import Rules
from chores.bump.suites import THE_TESTS, Tester
from chores.bump.trials import open_trials
from sandbox import ToolError, settings
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.process import work_folder
from sandbox.ecosystems.updates import Bump
from sandbox.incomplete import Reason


def drop_projects_with_unseen_locks(plan: Plan, repo: Path) -> None:
    """A manifest must not get ahead of a lock file that the fetch step could not see."""
    for project in list(plan.found.projects):
        if lock := unseen_lock(project, repo):
            plan.found.add_error(
                Unsupported(f"{lock} cannot be updated"), project.label
            )
            plan.remove(project)


def _test_round(
    plan: Plan, bumps: list[Bump], tester: Tester, is_first: bool
) -> dict[Bump, str]:
    """The bumps to propose, each with why it was not tested, if it was not."""
    whole = tester.trial(bumps)
    is_resolved = resolve(plan.found.projects, bumps, tester.mirror).works
    if whole.outcome is Outcome.OUT_OF_TIME and is_first and is_resolved:
        plan.found.add_gap(Reason.LIMIT, f"The tests did not finish: {whole.reason}")
        # Nothing speaks against them, so the maintainer's own CI may judge.
        return dict.fromkeys(bumps, whole.reason)
    kept, dropped = find_working_set(bumps, tester.trial)
    plan.dropped |= dropped
    broken = (x for x in dropped if dropped[x].outcome is Outcome.BREAKS)
    if steps := [plan.choice.older[x][-1] for x in broken if x in plan.choice.older]:
        passed = kept
        more, _ = find_working_set(steps, lambda some: tester.trial(passed + some))
        kept = sorted(kept + more)
    return {bump: tester.why_untested(bump, kept) for bump in kept}


def _batches(bumps: list[Bump], most: int | None) -> list[list[Bump]]:
    batches: list[list[Bump]] = [[]]
    for unit in in_step(bumps):
        if most and batches[-1] and len(batches[-1]) + len(unit) > most:
            batches.append([])
        batches[-1] += unit
    return batches


def _test(plan: Plan, rules: Rules, tester: Tester) -> dict[Bump, str]:
    is_first = True
    for bumps in plan.rounds:
        # Majors that go together may need each other.
        is_split = not bumps[0].major or rules.majors == "together"
        for batch in _batches(bumps, rules.max_updates if is_split else None):
            if kept := _test_round(plan, batch, tester, is_first):
                return kept
            is_first = False
    return {}


def _most_worth_repair(plan: Plan) -> list[Bump]:
    """A fix for an advisory, or else the first that was tried, with those in step with it."""
    broken = [
        bump
        for bump, verdict in plan.dropped.items()
        if verdict.outcome is Outcome.BREAKS and verdict.reason == THE_TESTS
    ]
    return min(in_step(broken), key=plan.choice.fixes.keys().isdisjoint, default=[])


def propose_updates() -> str:
    saved = work_folder() / "report.json"
    if saved.exists():
        return saved.read_text()
    repo, plan, rules = Path.cwd(), Plan.load(), Rules(settings.read())
    if plan.found.errors and not plan.checked:
        raise ToolError(
            "No dependency could be checked.\n" + "\n".join(plan.found.errors)
        )
    drop_projects_with_unseen_locks(plan, repo)
    with open_trials(plan) as trials:
        report_unseen(repo, plan.found)
        tester = Tester(trials)
        kept = _test(plan, rules, tester)
        if any(not bump.major for bump in kept):
            # The majors wait for a later patch, and may resolve after these updates.
            for bump in plan.choice.majors:
                plan.dropped.pop(bump, None)
        plan.kept, plan.broken = sorted(kept), [] if kept else _most_worth_repair(plan)
        files = trials.changes(plan.kept)
        written = json.dumps(report.write(plan, kept, tester, rules))
    if files:
        trials.checkout.keep_original()
    for path, content in files.items():
        (repo / path).write_bytes(content)
    plan.save()
    partial = saved.with_suffix(".partial")
    partial.write_text(written)
    partial.rename(saved)
    return written
