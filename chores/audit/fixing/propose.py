"""The step after the audit: tests the fixes, and writes those that it keeps.

It is the first to run a package's code. The findings are in the ledger by then.
"""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from chores.audit.fixing.plan import Fix, FixPlan, Handover
from chores.audit.fixing.wording import Patch, describe
from chores.audit.patch import WAITING
from chores.bump import lock_changes, report, testing_text
from chores.bump.bisection import Outcome, find_working_set
from chores.bump.fetch import resolve
from chores.bump.propose import drop_projects_with_unseen_locks
from chores.bump.rules import Rules
from chores.bump.suites import Tester
from chores.bump.trials import Trials, open_trials
from sandbox import ToolError, settings
from sandbox.ecosystems.process import work_folder
from sandbox.ecosystems.updates import Bump
from sandbox.git import git
from sandbox.incomplete import Gap, Reason, report_fields
from sandbox.wording import first_few, one_line

_MAX_GAPS = 20
_NEXT = (
    "Once this patch is merged or rejected, audit again for the next one that waits."
)


def _why_untested(plan: FixPlan, target: Bump, kept: list[Bump], tester: Tester) -> str:
    """The tests speak for a fix if they load any package that it moves in its project."""
    moves, own = plan.moves(kept), plan.fixes[target].bumps
    reasons = [
        tester.why_untested(replace(move, uses=bump.uses), moves)
        for bump in own
        for move in moves
        if move.name == bump.name and bump.uses[0] in move.uses
    ]
    return reasons[0] if all(reasons) else ""


def _test(plan: FixPlan, tester: Tester) -> dict[Bump, str]:
    """The targets to propose, each with why it was not tested, if it was not."""
    for number, targets in enumerate(plan.rounds):
        whole = tester.trial(moves := plan.moves(targets))
        is_late = whole.outcome is Outcome.OUT_OF_TIME and not number
        if is_late and resolve(plan.found.projects, moves, tester.mirror).works:
            why = f"The tests did not finish: {whole.reason}"
            plan.gaps.append(Gap(Reason.LIMIT, why))
            # Nothing speaks against them, so the checks may judge.
            return dict.fromkeys(targets, whole.reason)
        kept, dropped = find_working_set(targets, lambda x: tester.trial(plan.moves(x)))
        plan.dropped |= dropped
        if kept:
            return {x: _why_untested(plan, x, kept, tester) for x in kept}
    return {}


def _others(fix: Fix) -> str:
    """The moves that it takes besides its own."""
    others = (bump for bump in fix.bumps if bump.name != fix.target.name)
    return first_few(f"`{bump.name}` {bump.old} → {bump.new}" for bump in others)


def _why_apart(plan: FixPlan, fix: Fix, rules: Rules) -> str:
    target = fix.target
    subject = f"{target.new}" + f" (with {_others(fix)})" * bool(_others(fix))
    if verdict := plan.dropped.get(target):
        is_broken = verdict.outcome is Outcome.BREAKS
        advice = ", so adapt the code to it first" * is_broken
        return f"{subject} {report.why_dropped(verdict)}{advice}"
    if target in plan.repeated:
        plan.held_back.append(f"{target.name} {target.new}: {WAITING}")
        return f"{subject}: {WAITING}"
    names = first_few(f"`{bump.name}`" for bump in fix.majors)
    step = (
        "is a major step"
        if fix.majors == (target,)
        else f"takes a major step of {names}"
    )
    if rules.majors == "never":
        return f"{subject} {step}, which bump.majors rules out, so make it by hand"
    return f"{subject} {step}, and waits for a patch of its own"


def _testing(reasons: set[str], moves: list[Bump], tester: Tester) -> str:
    """`reasons` has why each fix was not tested, or nothing for one that was."""
    if "" in reasons:
        bases = (runs.tests for runs in tester.runs.values() if runs.can_judge)
        is_green = not any(base and base.done.code for base in bases)
        result = "The tests pass with it" if is_green else "No test newly fails with it"
        caveat = tester.caveat(moves, moves)
        joint = "and" if caveat else "but"
        rest = f", {joint} not every update was tested" * (len(reasons) > 1)
        return f"{result}{caveat}{rest}."
    shared = f": {one_line(min(reasons))}" if len(reasons) == 1 else ""
    return f"**The chore's own test run did not judge it**{shared}."


def _remark(own: list[Fix], kept: dict[Bump, str]) -> str:
    """`own` are one flawed version's fixes, one for each project."""
    reasons = sorted({kept[fix.target] for fix in own})
    result = f"Not tested: {reasons[0]}." if reasons[0] else "Tested."
    if not reasons[0] and len(reasons) > 1:
        result = "Tested in some projects."
    remarks = [
        "A major step." if any(fix.majors for fix in own) else "",
        *(f"Needs {_others(fix)}." for fix in own if _others(fix)),
        result if len(set(kept.values())) > 1 else "",
    ]
    return " ".join(filter(None, dict.fromkeys(remarks)))


def _patch(
    plan: FixPlan, kept: dict[Bump, str], trials: Trials, tester: Tester
) -> Patch:
    plan.kept, fixes = plan.moves(kept), [plan.fixes[target] for target in kept]
    changes = {
        change
        for project in plan.found.projects
        for change in lock_changes.changes(
            project, project.resolved(plan.kept, trials.mirror)
        )
    }
    told = [(bump.name, bump.new) for fix in fixes for bump in fix.bumps]
    by_version = defaultdict(list)
    for fix in fixes:
        by_version[fix.places[0].package, fix.places[0].version].append(fix)
    return Patch(
        trials.changes(plan.kept),
        {target.key for target in kept},
        _testing(set(kept.values()), plan.kept, tester),
        {version: _remark(own, kept) for version, own in by_version.items()},
        list(lock_changes.describe(changes, told)),
    )


def _try_fixes(plan: FixPlan, repo: Path) -> tuple[Patch, list[str]]:
    """The patch, and paragraphs on the tests."""
    drop_projects_with_unseen_locks(plan, repo)
    for target, fix in list(plan.fixes.items()):
        if not any(project.moves([target]) for project in plan.found.projects):
            del plan.fixes[target]
            plan.leave(fix.places, "its project has a lock file that cannot be updated")
    with open_trials(plan) as trials:
        tester = Tester(trials)
        kept = _test(plan, tester)
        patch = _patch(plan, kept, trials, tester)
        plan.gaps += tester.gaps(plan.kept)
        paragraphs = list(testing_text.testing_paragraphs(tester))
    if patch.files:
        trials.checkout.keep_original()
    rules = Rules(settings.read())
    for fix in (fix for target, fix in plan.fixes.items() if target not in kept):
        plan.leave(fix.places, _why_apart(plan, fix, rules))
    ready = {target for targets in plan.rounds for target in targets}
    if ready - kept.keys() - plan.dropped.keys():
        paragraphs.insert(0, _NEXT)
    for target, verdict in plan.dropped.items():
        if verdict.gap:
            why = f"{target.name} {target.new} could not be tried: {verdict.reason}"
            plan.gaps.append(Gap(verdict.gap, why))
    return patch, [*paragraphs, *testing_text.failure_paragraphs(plan.dropped)]


def _report(plan: FixPlan, audit: Handover, repo: Path) -> dict[str, Any]:
    try:
        patch, paragraphs = _try_fixes(plan, repo)
    except (ToolError, OSError) as error:
        git("reset", "--hard", repo=repo)
        patch, paragraphs, plan.kept = Patch(), [], []
        plan.gaps.append(Gap(Reason.STEP_FAILED, f"No fix was tested: {error}"))
        for fix in plan.fixes.values():
            plan.leave(fix.places, f"{fix.target.new} could not be tested")
    # Pins that are raised untested do not share a patch with fixes that were tested.
    for row in audit.flawed:
        row.reasons[:0] = plan.why_left(row)
        if patch.files and (row.package, row.version) in audit.raised.remarks:
            row.reasons.append("a later audit raises the pin, untested")
    patch = patch if patch.files else audit.raised
    patch.held_back = plan.held_back + audit.raised.held_back
    opening, fields = describe(audit.flawed, patch, settings.FILE.parent)
    patch.write(repo)
    if not patch.files:
        plan.kept = []
    gaps = (Gap(gap.reason, one_line(gap.detail, 600)) for gap in plan.gaps)
    summary = "\n\n".join([*opening, *paragraphs, *audit.details])
    return report_fields(gaps, (), _MAX_GAPS) | fields | {"summary": summary}


def propose_fixes() -> str:
    saved, plan = work_folder() / "report.json", FixPlan.load()
    if saved.exists():
        return saved.read_text()
    if not plan.handover:
        # The audit's own step has said it all.
        return "{}"
    written = json.dumps(_report(plan, plan.handover, Path.cwd()), ensure_ascii=False)
    plan.save()
    saved.with_suffix(".partial").write_text(written)
    saved.with_suffix(".partial").rename(saved)
    return written
