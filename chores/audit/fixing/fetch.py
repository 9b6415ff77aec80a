"""The fetch step: finds the fixes, resolves them, and fills the mirror for the tests."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chores.audit.fixing.budget import Budget
from chores.audit.fixing.choice import add_fixes, naming
from chores.audit.fixing.flaws import Flaws
from chores.audit.fixing.moves import Releases
from chores.audit.fixing.plan import FixPlan
from chores.audit.fixing.snapshot import audit_files
from chores.audit.matching import Verdict
from chores.bump import bisection
from chores.bump.discover import discover
from chores.bump.fetch import MAX_FIXES, MAX_MAJORS, download, resolve
from chores.bump.rules import Rules
from sandbox import ToolError, plural, settings
from sandbox.ecosystems.dependencies import Dependency, is_test_data
from sandbox.ecosystems.errors import NotFound, reason_for
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline, work_folder
from sandbox.ecosystems.repository import MAX_FILE_BYTES
from sandbox.ecosystems.updates import Bump, Project, stop_updaters, updaters
from sandbox.incomplete import Gap, Reason
from sandbox.tools.files.common import walk

# The shares of the step's time in which files are read, and which is kept for downloads.
_READING_SHARE = 0.2
_DOWNLOAD_SHARE = 0.3
_UNFINISHED = Gap(Reason.STEP_FAILED, "The fetch step failed, so fixes may be missing")


def _flawed(root: Path, deadline: Deadline) -> list[Verdict]:
    """The gravest first, in case time runs out."""
    files = {
        file.relative_to(root).as_posix(): file.read_bytes()
        for file in walk(root)
        if not file.is_symlink() and file.stat().st_size <= MAX_FILE_BYTES
    }
    seconds = deadline.seconds * _READING_SHARE
    _, outcome = audit_files(files, settings.FILE.parent, seconds)
    flawed = [
        row
        for row in outcome.affected
        if not all(advisory.is_notice for advisory in row.advisories)
        and not any(advisory.is_malware for advisory in row.advisories)
    ]
    return sorted(
        flawed, key=lambda row: (row.development_only, row.advisories[0].rank)
    )


def _places(row: Verdict, project: Project) -> list[Dependency]:
    own = (place for place in row.places if place.path in project.originals)
    return [place for place in own if not is_test_data(place.path)]


def _fail(plan: FixPlan, places: list[Dependency], error: ToolError) -> None:
    """It is a gap if another run may do better."""
    plan.leave(places, str(error))
    reason = reason_for(error)
    is_passing = reason in (Reason.NO_DATA, Reason.LIMIT)
    if places and is_passing and not isinstance(error, NotFound):
        plan.gaps.append(Gap(reason, f"Fixes may be missing: {error}"))


def _has_source(project: Project, mirror: Mirror) -> bool:
    own = (each for each in updaters() if each.ecosystem is project.ecosystem)
    upstream = next(own).index.of(mirror).upstream
    return bool(upstream and upstream.host)


def _open_projects(
    plan: FixPlan, flawed: list[Verdict], rules: Rules, mirror: Mirror
) -> Iterator[Releases]:
    """Removes the projects that do not resolve as they stand."""
    flaws = {
        project.ecosystem: Flaws(settings.FILE.parent, project.ecosystem)
        for project in plan.found.projects
    }
    for project in list(plan.found.projects):
        places = [place for row in flawed for place in _places(row, project)]
        if not _has_source(project, mirror):
            plan.found.projects.remove(project)
            title = project.ecosystem.title
            plan.leave(places, f"the repository has no source for {title} packages")
            continue
        try:
            project.resolved([], mirror)
            if places:
                yield Releases(project, flaws[project.ecosystem], rules, mirror)
        except ToolError as error:
            plan.found.projects.remove(project)
            _fail(plan, places, error)


def _find(plan: FixPlan, flawed: list[Verdict], rules: Rules, mirror: Mirror) -> None:
    projects = list(_open_projects(plan, flawed, rules, mirror))
    for row in flawed:
        for releases in projects:
            if places := _places(row, releases.project):
                try:
                    add_fixes(plan, releases, places)
                except ToolError as error:
                    _fail(plan, places, error)


def _by_key(targets: list[Bump], limit: int) -> list[list[Bump]]:
    """One release goes into all projects at once."""
    keys = list(dict.fromkeys(target.key for target in targets))
    return [[x for x in targets if x.key == key] for key in keys[:limit]]


def _prepare(plan: FixPlan, rules: Rules, mirror: Mirror) -> None:
    """Orders the patches that could be proposed, and downloads their packages."""
    projects, together, majors = plan.found.projects, [], []

    def resolves(targets: list[Bump]) -> bisection.Verdict:
        return resolve(projects, plan.moves(targets), mirror)

    for target, fix in plan.fixes.items():
        if fix.majors and rules.majors == "never":
            continue
        if rules.decisions.declined(target.ecosystem, target.name, target.new):
            plan.repeated.append(target)
        elif fix.majors and rules.majors == "separate":
            majors.append(target)
        else:
            together.append(target)
    kept, plan.dropped = bisection.find_working_set(together, resolves)
    alone = _by_key(plan.repeated, MAX_FIXES) + _by_key(majors, MAX_MAJORS)
    plan.rounds = list(filter(None, [kept, *alone]))
    # Bisection resolves any part of a round among what was downloaded.
    for targets in plan.rounds + [[target] for target in kept]:
        if resolves(targets).works:
            download(projects, plan.moves(targets), mirror)


def _fetch(given: Mapping[str, Any]) -> FixPlan:
    deadline, plan = Budget(), FixPlan(has_network=True)
    if not (flawed := _flawed(Path.cwd(), deadline)):
        return plan
    plan.found, rules = discover(Path.cwd()), Rules(given)
    every = plan.found.projects
    affected = [x for x in every if any(_places(row, x) for row in flawed)]
    known = {path for project in every for path in project.originals}
    for place in (x for row in flawed for x in row.places if x.path not in known):
        if why := naming(place.path, plan.found.skipped):
            # Then its pins are not raised offline either.
            plan.manage([place])
            plan.leave([place], f"left alone ({why.partition(': ')[0].lower()})")
        elif why := naming(place.path, [gap.detail for gap in plan.found.gaps]):
            plan.leave([place], why)
    # One test command may need them all.
    plan.found.projects = every if affected and given.get("test") else affected
    try:
        with Mirror(given, rules.hides, deadline, online=True) as mirror:
            deadline.reserve(deadline.seconds * _DOWNLOAD_SHARE)
            _find(plan, flawed, rules, mirror)
            deadline.reserve(-deadline.seconds * _DOWNLOAD_SHARE)
            _prepare(plan, rules, mirror)
    finally:
        stop_updaters()
    for project in plan.found.projects:
        project.forget_unfetched()
    return plan


def fetch_fixes() -> str:
    if (work_folder() / "plan").exists() and _UNFINISHED not in FixPlan.load().gaps:
        return "The fetch step has run already."
    # The executor sets this for a step that may reach any host at all.
    if "https_proxy" not in os.environ:
        FixPlan().save()
        return "Nothing was fetched, since this step has no network."
    # What the next step finds if this one is cut off.
    FixPlan(has_network=True, gaps=[_UNFINISHED]).save()
    plan = _fetch(settings.read())
    plan.save()
    return f"Ready to test: {plural(sum(map(len, plan.rounds)), 'update')}."
