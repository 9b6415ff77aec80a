"""The fetch step: finds the bumps, resolves them, and fills the mirror for the tests."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path

from chores.bump.advisories import Advisories
from chores.bump.bisection import Outcome, Verdict, find_working_set
from chores.bump.changelog import excerpt
from chores.bump.choose import choose
from chores.bump.discover import discover
from chores.bump.families import in_step, related
from chores.bump.lock_changes import pinned
from chores.bump.plan import Plan
from chores.bump.rules import Rules
from sandbox import ToolError, plural, settings
from sandbox.ecosystems.errors import Conflict, OutOfTime, Refused, reason_for
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline, work_folder
from sandbox.ecosystems.updates import Bump, Candidates, Project, stop_updaters
from sandbox.incomplete import Reason
from sandbox.wording import one_line

# How many majors are made ready, in case those before them break.
MAX_MAJORS = 8
# The same for fixes that go alone.
MAX_FIXES = 8


def resolve(projects: list[Project], bumps: list[Bump], mirror: Mirror) -> Verdict:
    try:
        for project in projects:
            project.resolved(bumps, mirror)
    except OutOfTime as error:
        return Verdict(Outcome.OUT_OF_TIME, str(error), gap=Reason.LIMIT)
    except Conflict as error:
        return Verdict(Outcome.CONFLICTS, str(error))
    except Refused as error:
        return Verdict(Outcome.UNKNOWN, str(error))
    except ToolError as error:
        return Verdict(Outcome.UNKNOWN, str(error), gap=reason_for(error))
    return Verdict(Outcome.WORKS)


def _look_up(plan: Plan, mirror: Mirror) -> list[tuple[Project, Candidates]]:
    found = []
    for project in list(plan.found.projects):
        try:
            project.resolved([], mirror)
            own = project.candidates(mirror)
            found += [(project, each) for each in own]
            plan.found.skipped += project.skipped
            plan.found.gaps += project.gaps
            if not own:
                plan.found.errors += [gap.detail for gap in project.gaps]
        except ToolError as error:
            plan.found.projects.remove(project)
            is_late = isinstance(error, OutOfTime)
            hint = ". Give the repository a larger profile" if is_late else ""
            plan.found.add_error(error, project.label, hint)
    plan.checked = len(found)
    return found


def download(projects: list[Project], bumps: list[Bump], mirror: Mirror) -> None:
    """With each project's base, since one test command may need them all."""
    for project in projects:
        for resolved in (project.base, project.resolved(bumps, mirror)):
            if not resolved.downloaded and not resolved.missing:
                try:
                    project.download(resolved, mirror)
                    resolved.downloaded = True
                except ToolError as error:
                    resolved.missing = f"its packages were not fetched: {error}"


def _moves_others(project: Project, bumps: list[Bump], mirror: Mirror) -> bool:
    """Then one bump alone may need a version between the base's and that of them all."""
    resolved = project.resolved(bumps, mirror)
    changed = {name for name, _ in resolved.packages - project.base.packages}
    moved = changed & set(dict(project.base.packages)) - {bump.name for bump in bumps}
    return project.has_flat_tree and bool(moved or resolved.indirect_moves)


def admit_fix(
    projects: list[Project], bumps: list[Bump], rules: Rules, mirror: Mirror
) -> Verdict:
    """Lets resolvers see a fix, and whatever young release it cannot resolve without."""
    for bump in bumps:
        rules.allow_for_fix(bump.ecosystem, bump.name, bump.new)
    if (verdict := resolve(projects, bumps, mirror)).outcome is not Outcome.CONFLICTS:
        return verdict
    users = [project for project in projects if project.moves(bumps)]
    for project in users:
        project.resolutions.pop(project.moves(bumps), None)
    rules.is_resolving_fix = True
    verdict = resolve(projects, bumps, mirror)
    rules.is_resolving_fix = False
    for project in users if verdict.works else ():
        resolved = project.resolved(bumps, mirror)
        moved = {(move.name, str(move.new)) for move in resolved.indirect_moves}
        moved |= pinned(project, resolved) - pinned(project, project.base)
        for name, text in moved | (resolved.packages - project.base.packages):
            if version := project.parse_version(text):
                rules.allow_for_fix(project.ecosystem, name, version)
    return verdict


def _admit_fixes(plan: Plan, rules: Rules, mirror: Mirror) -> None:
    # One fix may need another.
    for bump in plan.choice.fixes:
        rules.allow_for_fix(bump.ecosystem, bump.name, bump.new)
    for bump in plan.choice.fixes:
        admit_fix(plan.found.projects, [bump], rules, mirror)


def _prepare_repeated_fixes(plan: Plan, mirror: Mirror) -> list[list[Bump]]:
    rounds: list[list[Bump]] = []
    for bump in plan.choice.repeated_fixes:
        verdict = resolve(plan.found.projects, [bump], mirror)
        if not verdict.works:
            plan.dropped[bump] = verdict
            continue
        rounds.append([bump])
        download(plan.found.projects, [bump], mirror)
        if len(rounds) == MAX_FIXES:
            break
    return rounds


def _resolving(plan: Plan, bumps: list[Bump], mirror: Mirror) -> list[Bump]:
    """Those that resolve together, with a smaller step in place of one that conflicts."""
    projects = plan.found.projects
    kept, dropped = find_working_set(bumps, lambda x: resolve(projects, x, mirror))
    plan.dropped |= dropped
    for bump in (x for x in dropped if dropped[x].outcome is Outcome.CONFLICTS):
        steps = plan.choice.older.get(bump, ())
        works = (x for x in steps if resolve(projects, [*kept, x], mirror).works)
        kept += islice(works, 1)
    return sorted(kept)


def _add_round(plan: Plan, bumps: list[Bump], most: int | None, mirror: Mirror) -> None:
    """Downloads all that its trials may need."""
    projects = plan.found.projects
    plan.rounds.append(bumps)
    download(projects, bumps, mirror)
    entangled = [each for each in projects if _moves_others(each, bumps, mirror)]
    alone = [x for x in in_step(bumps) if any(each.moves(x) for each in entangled)]
    smallest = [plan.choice.older.get(bump, [bump])[-1] for bump in bumps]
    for some in [bumps[:most], *alone, smallest]:
        if resolve(projects, some, mirror).works:
            download(projects, some, mirror)


def _prepare_together(plan: Plan, rules: Rules, mirror: Mirror) -> None:
    """A round for each ecosystem. That which has waited longest is first, so each gets a turn."""
    by_ecosystem = defaultdict(list)
    date_of = plan.choice.date_of
    for bump in sorted(plan.choice.together, key=lambda x: date_of(x) or rules.now):
        by_ecosystem[bump.ecosystem].append(bump)
    for bumps in sorted(by_ecosystem.values(), key=plan.choice.fixes.keys().isdisjoint):
        if kept := _resolving(plan, sorted(bumps), mirror):
            _add_round(plan, kept, rules.max_updates, mirror)


def _user_of(plan: Plan, bump: Bump) -> Project:
    return next(each for each in plan.found.projects if each.moves([bump]))


def _prepare_majors(plan: Plan, mirror: Mirror) -> None:
    """Each goes with its relatives, or with the one other that it cannot resolve without."""
    projects, repositories, limit = (
        plan.found.projects,
        {},
        len(plan.rounds) + MAX_MAJORS,
    )
    for bump in plan.choice.majors:
        with suppress(ToolError):
            url = _user_of(plan, bump).repository(bump.name, bump.new, mirror)
            repositories[bump] = "/".join(one_line(url).lower().split("/")[:3])
    conflicting: list[Bump] = []
    for family in related(plan.choice.majors, repositories):
        group: list[Bump] = []
        if resolve(projects, family, mirror).outcome is Outcome.CONFLICTS:
            others = (x for x in conflicting[-MAX_MAJORS:] if x in plan.dropped)
            pairs = ([other, *family] for other in others)
            group = next((x for x in pairs if resolve(projects, x, mirror).works), [])
        if group:
            del plan.dropped[group[0]]
        elif not (group := _resolving(plan, family, mirror)):
            conflicting += family
            continue
        _add_round(plan, group, None, mirror)
        if len(plan.rounds) == limit:
            return


def _read_notes(plan: Plan, mirror: Mirror) -> None:
    """Last, as a proposal can do without them."""
    bumps = [bump for each in plan.rounds for bump in each]
    for bump in bumps + [
        plan.choice.older[x][-1] for x in bumps if x in plan.choice.older
    ]:
        with suppress(ToolError):
            notes = _user_of(plan, bump).notes(bump.name, bump.new, mirror)
            oldest = min(old for _, old in bump.uses)
            plan.notes[bump] = notes.url, excerpt(notes.changelog, oldest, bump.new)


def fetch_updates() -> str:
    if (work_folder() / "plan").exists():
        return "The fetch step has run already."
    plan = Plan(discover(Path.cwd()))
    try:
        rules = Rules(given := settings.read())
        with Mirror(given, rules.hides, Deadline(), online=True) as mirror:
            found = _look_up(plan, mirror)
            names = ((x.ecosystem, each.name) for x, each in found)
            advisories = Advisories(settings.FILE.parent, names)
            plan.choice = choose(found, rules, advisories)
            _admit_fixes(plan, rules, mirror)
            fixes = _prepare_repeated_fixes(plan, mirror)
            _prepare_together(plan, rules, mirror)
            if rules.majors == "separate":
                _prepare_majors(plan, mirror)
            plan.rounds[:0] = fixes
            _read_notes(plan, mirror)
    finally:
        stop_updaters()
    for project in plan.found.projects:
        project.forget_unfetched()
    plan.save()
    ready = plural(sum(map(len, plan.rounds)), "bump")
    return f"Dependencies looked up: {plan.checked}. Ready to test: {ready}."
