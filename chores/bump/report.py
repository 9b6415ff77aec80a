"""Writes the proposal's text, for the maintainer who has to judge it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from chores.bump import lock_changes
from chores.bump.bisection import Outcome, Verdict
from chores.bump.choose import DECLINED
from chores.bump.plan import Plan
from chores.bump.release_text import age_of, notes_paragraphs
from chores.bump.rules import Rules
from chores.bump.suites import Tester
from chores.bump.testing_text import failure_paragraphs, testing_paragraphs
from chores.bump.trials import Trials
from sandbox import plural
from sandbox.ecosystems.updates import Bump, updaters
from sandbox.incomplete import Gap, Reason, report_fields
from sandbox.wording import listed, one_line

_MAX_ROWS = 100
_MAX_SKIPPED = 200


def _name(bump: Bump, plan: Plan) -> str:
    if len(plan.found.projects) == 1:
        return f"`{bump.name}`"
    return f"`{bump.name}` ({listed((label for label, _ in bump.uses), 3)})"


def _table(results: dict[Bump, str], heading: str, plan: Plan) -> str:
    rows = [f"| Package | From | To | {heading} | Age |", "|---|---|---|---|---|"]
    for bump, result in sorted(results.items())[:_MAX_ROWS]:
        cell = one_line(result, 400).replace("|", "\\|")
        age = age_of(plan.choice.date_of(bump))
        rows.append(
            f"| {_name(bump, plan)} | {bump.old} | {bump.new} | {cell} | {age} |"
        )
    if rest := [f"`{x.name}` {x.new}" for x in sorted(results)[_MAX_ROWS:]]:
        rows.append(f"\nAnd {listed(rest, lock_changes.MAX_NAMED)}.")
    return "\n".join(rows)


def why_dropped(verdict: Verdict) -> str:
    if verdict.outcome is Outcome.BREAKS:
        return f"breaks {verdict.reason}"
    kind = "conflicts" if verdict.outcome is Outcome.CONFLICTS else "not tested"
    return f"{kind}: {verdict.reason}"


def _title(kept: list[Bump], plan: Plan) -> str:
    if len(kept) == 1:
        return f"Bump {kept[0].name} from {kept[0].old} to {kept[0].new}"
    names = sorted({bump.name for bump in kept})
    if len(names) <= 3:
        return "Bump " + " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    is_mixed = len({project.ecosystem for project in plan.found.projects}) > 1
    return f"Bump {len(names)} {f'{kept[0].ecosystem.title} ' * is_mixed}dependencies"


def _headline(plan: Plan, kept: dict[Bump, str], tester: Tester) -> str:
    reasons, choice = set(kept.values()), plan.choice
    updates = plural(len(kept), "update")
    count = plural(plan.checked, "dependency")
    is_red = any(x.tests and x.tests.done.code for x in tester.runs.values())
    good = "no test newly fails" if is_red else "the tests pass"
    good += tester.caveat(list(kept), list(kept))
    if reasons == {""}:
        return f"{updates}: {good}."
    if "" in reasons:
        tested = sum(not why for why in kept.values())
        return f"{updates}: {good}. The tests exercise {tested} of them."
    if reasons:
        return (
            f"{updates}, not tested" + f": {min(reasons)}" * (len(reasons) == 1) + "."
        )
    if not plan.checked:
        kinds = " or ".join(updater.ecosystem.title for updater in updaters())
        return f"No {kinds} dependency was found that this chore can check."
    if plan.broken:
        return "As the code stands, no update passes the tests."
    bumps = choice.together + choice.majors + choice.repeated_fixes
    if bumps or choice.held or choice.ignored:
        return "No update is proposed."
    if plan.found.skipped or plan.found.gaps:
        return f"Nothing to bump in the {count} checked."
    return f"Nothing to bump: {count} checked, all up to date."


def _results(kept: dict[Bump, str], tester: Tester) -> dict[Bump, str]:
    """A reason that all share is in the headline."""
    is_shared = len(kept) > 1 and len(set(kept.values())) == 1
    return {
        bump: "not tested" + f": {why}" * (not is_shared)
        if why
        else "passed" + tester.caveat([bump], list(kept))
        for bump, why in kept.items()
    }


def _waiting(plan: Plan, kept: dict[Bump, str], rules: Rules) -> Iterator[str]:
    def names(bumps: list[Bump]) -> str:
        rest = (each for each in bumps if each not in kept and each not in plan.dropped)
        return listed((f"`{each.name}` {each.old} → {each.new}" for each in rest), 50)

    if rest := names(plan.choice.repeated_fixes):
        yield f"Fixes that wait to be offered again, each by itself: {rest}."
    ecosystems = {bump.ecosystem for bump in kept}
    own = [bump for bump in plan.choice.together if bump.ecosystem in ecosystems]
    if rest := names(own):
        if kept.keys() & plan.choice.repeated_fixes:
            yield f"Waiting, since this fix goes by itself: {rest}."
        else:
            yield f"Waiting, past the limit of {rules.max_updates} at once: {rest}."
    if rest := names([bump for bump in plan.choice.together if bump not in own]):
        yield f"Waiting, since each ecosystem gets a patch of its own: {rest}."
    if rest := names(plan.choice.majors):
        is_never = rules.majors == "never"
        yield f"{'Majors, which are never proposed' if is_never else 'Majors that wait to go alone'}: {rest}."
    by_reason = defaultdict(list)
    for release, why in plan.choice.held.items():
        by_reason[why].append(release)
    if by_reason:
        rows = [
            f"- {one_line(why)}: {listed(each)}"
            for why, each in sorted(by_reason.items())
        ]
        yield "\n".join(["Held back:", "", *rows[:_MAX_ROWS]])
    for problem in plan.choice.database_errors:
        yield (
            f"A fix for an advisory would not be held back, but {problem}. "
            "Run `agent-vault osv load`."
        )
    if plan.choice.ignored:
        yield f"Newer versions ignored by rule: {listed(plan.choice.ignored)}."


def _gaps(plan: Plan, kept: dict[Bump, str], tester: Tester) -> list[Gap]:
    gaps = plan.found.gaps + tester.gaps(list(kept))
    if not gaps and not plan.found.projects:
        gaps.append(
            Gap(Reason.UNSUPPORTED, "No manifest was found that this chore can update")
        )
    untried = defaultdict(list)
    for bump, verdict in plan.dropped.items():
        if verdict.gap:
            untried[verdict.gap, verdict.reason].append(f"{bump.name} {bump.new}")
    gaps += [
        Gap(reason, f"{listed(names)} could not be tried: {why}")
        for (reason, why), names in untried.items()
    ]
    if undated := kept.keys() & plan.choice.undated:
        names = [f"{bump.name} {bump.new}" for bump in undated]
        detail = f"The index gives no dates, so the age is not known of {listed(names)}"
        gaps.append(Gap(Reason.NO_DATA, detail))
    return [Gap(gap.reason, one_line(gap.detail, 600)) for gap in gaps]


def _held_back(plan: Plan, kept: dict[Bump, str]) -> list[str]:
    rows = [f"{x}: {why}" for x, why in plan.choice.held.items() if why == DECLINED]
    rows += [
        f"{bump.name} {bump.new}: rejected along with other updates, and waits to be "
        "offered by itself"
        for bump in plan.choice.repeated_fixes
        if bump not in kept and bump not in plan.dropped
    ]
    more = len(rows) - _MAX_SKIPPED
    return sorted(rows)[:_MAX_SKIPPED] + [f"and {more} more"] * (more > 0)


def _side_effects(plan: Plan, bumps: list[Bump], trials: Trials) -> Iterator[str]:
    projects = [project for project in plan.found.projects if project.moves(bumps)]
    changes = (
        change
        for project in projects
        for change in lock_changes.changes(
            project, project.resolved(bumps, trials.mirror)
        )
    )
    yield from lock_changes.describe(changes, ((x.name, x.new) for x in bumps))
    for project in projects:
        resolved = project.resolved(bumps, trials.mirror)
        if names := lock_changes.unpinned_newcomers(project, resolved):
            every = listed((f"`{name}`" for name in names), lock_changes.MAX_NAMED)
            yield f"New packages that an install brings, and that no file pins: {every}."
        for place in project.left_behind(
            project.moves(bumps), trials.checkout.original
        ):
            yield f"Not changed: {one_line(place, 600)}."


def about(bumps: list[Bump], trials: Trials) -> dict[str, Any]:
    """A report's fields for these bumps, with nothing on how they were tested."""
    plan = trials.plan
    ages = (age_of(plan.choice.date_of(bump)) for bump in bumps)
    rows = [
        f"- {_name(bump, plan)} {bump.old} → {bump.new} (age: {age})"
        for bump, age in zip(bumps, ages, strict=True)
    ]
    notes = notes_paragraphs(bumps, plan.notes)
    paragraphs = ["\n".join(rows), *_side_effects(plan, bumps, trials), *notes]
    return {"summary": "\n\n".join(paragraphs)} | _identity(bumps, plan)


def _identity(bumps: list[Bump], plan: Plan) -> dict[str, Any]:
    return {"title": _title(bumps, plan), "keys": sorted({x.key for x in bumps})}


def _paragraphs(
    plan: Plan, kept: dict[Bump, str], tester: Tester, rules: Rules
) -> Iterator[str]:
    if kept:
        yield _table(_results(kept, tester), "Tests", plan)
    for bump in sorted(kept.keys() & plan.choice.fixes):
        why = (
            "It was rejected along with other updates, and is offered again by itself"
            if bump in plan.choice.repeated_fixes
            else "So it does not wait for the minimum age"
        )
        ids = one_line(listed(plan.choice.fixes[bump], 5))
        yield f"`{bump.name}` {bump.new} fixes {ids}. {why}."
    yield from _side_effects(plan, list(kept), tester.trials)
    if plan.dropped:
        yield "Left out:"
        whys = {bump: why_dropped(verdict) for bump, verdict in plan.dropped.items()}
        yield _table(whys, "Why", plan)
    yield from testing_paragraphs(tester)
    yield from failure_paragraphs(plan.dropped)
    reasons = " ".join(
        [*kept.values(), *(each.reason for each in plan.dropped.values())]
    )
    if "ran out of" in reasons or str(tester.mirror.deadline.exceeded()) in reasons:
        yield "For more time and memory, give the repository a larger profile in policy.toml."
    yield from _waiting(plan, kept, rules)
    yield from notes_paragraphs(list(kept), plan.notes)


def write(
    plan: Plan, kept: dict[Bump, str], tester: Tester, rules: Rules
) -> dict[str, Any]:
    left_alone = (one_line(each, 600) for each in plan.found.skipped)
    gaps = _gaps(plan, kept, tester)
    headline = _headline(plan, kept, tester) + " Not everything was checked." * bool(
        gaps
    )
    paragraphs = _paragraphs(plan, kept, tester, rules)
    report = report_fields(gaps, left_alone, _MAX_SKIPPED) | {
        "summary": "\n\n".join([headline, *paragraphs]),
        "findings": [],
        "held_back": _held_back(plan, kept),
    }
    return report | _identity(list(kept), plan) if kept else report
