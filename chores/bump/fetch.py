"""The fetch step: finds the bumps, resolves them, and fills the mirror for the tests."""

from pathlib import Path

from chores.bump.advisories import Advisories
from chores.bump.bisection import Outcome, Verdict, find_working_set
from chores.bump.choose import choose
from chores.bump.discover import discover
from chores.bump.lock_changes import pinned
from chores.bump.plan import Plan
from chores.bump.rules import Rules
from sandbox import ToolError, plural, settings
from sandbox.ecosystems.errors import Conflict, OutOfTime, Refused, reason_for
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline, work_folder
from sandbox.ecosystems.updates import Bump, Candidates, Project, stop_updaters
from sandbox.ecosystems.versions import parse_version
from sandbox.incomplete import Reason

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
            if version := parse_version(text):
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


def _prepare_together(plan: Plan, rules: Rules, mirror: Mirror) -> None:
    projects, most = plan.found.projects, rules.max_updates
    kept, dropped = find_working_set(
        plan.choice.together, lambda some: resolve(projects, some, mirror)
    )
    plan.dropped |= dropped
    if not kept:
        return
    plan.rounds.append(kept)
    download(projects, kept, mirror)
    entangled = [each for each in projects if _moves_others(each, kept, mirror)]
    alone = [[bump] for bump in kept if any(each.moves([bump]) for each in entangled)]
    for some in [kept[:most], *alone]:
        if resolve(projects, some, mirror).works:
            download(projects, some, mirror)


def _prepare_majors(plan: Plan, mirror: Mirror) -> None:
    """Each goes alone, or with the one other that it cannot resolve without."""
    projects = plan.found.projects
    conflicting: list[Bump] = []
    for bump in plan.choice.majors:
        verdict = resolve(projects, [bump], mirror)
        group = [bump] if verdict.works else []
        if verdict.outcome is Outcome.CONFLICTS:
            others = (x for x in conflicting[-MAX_MAJORS:] if x in plan.dropped)
            pairs = ([other, bump] for other in others)
            group = next((x for x in pairs if resolve(projects, x, mirror).works), [])
            conflicting.append(bump)
        if not group:
            plan.dropped[bump] = verdict
            continue
        plan.dropped.pop(group[0], None)
        plan.rounds.append(group)
        download(projects, group, mirror)
        if len(plan.rounds) > MAX_MAJORS:
            return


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
    finally:
        stop_updaters()
    for project in plan.found.projects:
        project.forget_unfetched()
    plan.save()
    ready = plural(sum(map(len, plan.rounds)), "bump")
    return f"Dependencies looked up: {plan.checked}. Ready to test: {ready}."
