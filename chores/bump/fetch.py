"""The fetch step: finds the bumps, resolves them, and fills the mirror for the tests."""

from pathlib import Path

from chores.bump.advisories import Advisories
from chores.bump.bisection import Outcome, Verdict, find_working_set
from chores.bump.choose import choose
from chores.bump.discover import discover
from chores.bump.plan import Plan
from chores.bump.rules import Rules
from sandbox import ToolError, ecosystems, plural, settings
from sandbox.ecosystems.errors import Conflict, OutOfTime, Refused, reason_for
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline, work_folder
from sandbox.ecosystems.updates import Bump, Candidates, Moves, Project, stop_updaters
from sandbox.ecosystems.versions import parse_version
from sandbox.incomplete import Reason

# How many majors are made ready, in case those before them break.
MAX_MAJORS = 8
# The same for fixes that go alone.
MAX_FIXES = 8


def resolve(projects: list[Project], bumps: list[Bump], mirror: Mirror) -> Verdict:
    try:
        for project in projects:
            project.locked(project.moves(bumps), mirror)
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
    offers = []
    for project in list(plan.found.projects):
        try:
            project.locked(Moves(), mirror)
            mine = project.candidates(mirror)
            offers += [(project, offer) for offer in mine]
            plan.found.skipped += project.skipped
            plan.found.gaps += project.gaps
            if not mine:
                plan.found.errors += [gap.detail for gap in project.gaps]
        except ToolError as error:
            plan.found.projects.remove(project)
            is_late = isinstance(error, OutOfTime)
            hint = ". Give the repository a larger profile" if is_late else ""
            plan.found.add_error(error, project.label, hint)
    plan.checked = len(offers)
    return offers


def _download(projects: list[Project], bumps: list[Bump], mirror: Mirror) -> None:
    """With each project's base, since one test command may need them all."""
    for project in projects:
        for locked in (project.base, project.locked(project.moves(bumps), mirror)):
            if not locked.downloaded and not locked.missing:
                try:
                    project.download(locked, mirror)
                    locked.downloaded = True
                except ToolError as error:
                    locked.missing = f"its packages were not fetched: {error}"


def _moves_others(project: Project, bumps: list[Bump], mirror: Mirror) -> bool:
    """Then one bump alone may need a version between the base's and that of them all."""
    locked = project.locked(project.moves(bumps), mirror)
    changed = {name for name, _ in locked.packages - project.base.packages}
    moved = changed & set(dict(project.base.packages)) - {bump.name for bump in bumps}
    return project.has_flat_tree and bool(moved or locked.indirect_moves)


def _admit_fixes(plan: Plan, rules: Rules, mirror: Mirror) -> None:
    """Lets resolvers see each fix, and whatever it cannot go without."""
    projects = plan.found.projects
    for bump in plan.choice.fixes:
        rules.allow_for_fix(ecosystems.named(bump.ecosystem), bump.name, bump.new)
    for bump in plan.choice.fixes:
        if resolve(projects, [bump], mirror).outcome is not Outcome.CONFLICTS:
            continue
        users = [project for project in projects if project.moves([bump])]
        for project in users:
            project.locks.pop(project.moves([bump]), None)
        with rules.resolving_fix():
            if resolve(projects, [bump], mirror).outcome is not Outcome.WORKS:
                continue
        for project in users:
            locked = project.locked(project.moves([bump]), mirror)
            along = {(move.name, str(move.new)) for move in locked.indirect_moves}
            for name, text in along | (locked.packages - project.base.packages):
                if version := parse_version(text):
                    rules.allow_for_fix(
                        ecosystems.named(project.ecosystem), name, version
                    )


def _prepare_repeated_fixes(plan: Plan, mirror: Mirror) -> list[list[Bump]]:
    rounds: list[list[Bump]] = []
    for bump in plan.choice.repeated_fixes:
        verdict = resolve(plan.found.projects, [bump], mirror)
        if verdict.outcome is not Outcome.WORKS:
            plan.dropped[bump] = verdict
            continue
        rounds.append([bump])
        _download(plan.found.projects, [bump], mirror)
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
    _download(projects, kept, mirror)
    entangled = [each for each in projects if _moves_others(each, kept, mirror)]
    alone = [[bump] for bump in kept if any(each.moves([bump]) for each in entangled)]
    for some in [kept[:most], *alone]:
        if resolve(projects, some, mirror).outcome is Outcome.WORKS:
            _download(projects, some, mirror)


def _prepare_majors(plan: Plan, mirror: Mirror) -> None:
    """Each goes alone, or with the one other that it cannot resolve without."""
    projects = plan.found.projects
    stuck: list[Bump] = []
    for bump in plan.choice.majors:
        verdict = resolve(projects, [bump], mirror)
        group = [bump] if verdict.outcome is Outcome.WORKS else []
        if verdict.outcome is Outcome.CONFLICTS:
            pairs = (
                [other, bump] for other in stuck[-MAX_MAJORS:] if other in plan.dropped
            )
            works = (
                p
                for p in pairs
                if resolve(projects, p, mirror).outcome is Outcome.WORKS
            )
            group = next(works, [])
            stuck.append(bump)
        if not group:
            plan.dropped[bump] = verdict
            continue
        plan.dropped.pop(group[0], None)
        plan.rounds.append(group)
        _download(projects, group, mirror)
        if len(plan.rounds) > MAX_MAJORS:
            return


def fetch_updates() -> str:
    if (work_folder() / "plan").exists():
        return "The fetch step has run already."
    plan = Plan(discover(Path.cwd()))
    try:
        rules = Rules(given := settings.read())
        with Mirror(given, rules.hides, Deadline(), online=True) as mirror:
            offers = _look_up(plan, mirror)
            names = ((ecosystems.named(x.ecosystem), offer.name) for x, offer in offers)
            advisories = Advisories(settings.FILE.parent, names)
            plan.choice = choose(offers, rules, advisories)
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
