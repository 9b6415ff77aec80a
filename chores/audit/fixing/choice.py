"""Picks the fixes of one flawed version: one within its major, and one beyond it."""

import re

from packaging.version import Version

from chores.audit.fixing.moves import Releases, Search
from chores.audit.fixing.plan import Fix, FixPlan
from chores.audit.patch import DECLINED
from chores.bump.bisection import Verdict
from chores.bump.report import why_dropped
from sandbox.ecosystems.dependencies import Dependency
from sandbox.ecosystems.updates import Candidates


def naming(path: str, details: list[str]) -> str:
    """The first of these sentences that names the file."""
    name = re.compile(rf"(?<![\w./-]){re.escape(path)}(?![\w/-])")
    return next(filter(name.search, details), "")


def _best(cleared: dict[Version, set[str]], versions: list[Version]) -> Version | None:
    """The lowest of those that clear the most."""
    useful = (version for version in versions if cleared[version])
    return min(useful, key=lambda x: (-len(cleared[x]), x), default=None)


def _why_not_all(
    releases: Releases, offer: Candidates, cleared: dict[Version, set[str]]
) -> str:
    """If a release that the project cannot take clears more than any that it can."""
    possible = (cleared[step.new] for step in releases.steps(offer))
    most = max(map(len, possible), default=0)
    finals = [version for version in cleared if not version.is_prerelease]
    for versions in (finals, list(cleared)):
        if (best := _best(cleared, versions)) and len(cleared[best]) > most:
            return f"{best} has the fix, but is {releases.objection(offer, best)}"
    return ""


def add_fixes(plan: FixPlan, releases: Releases, places: list[Dependency]) -> None:
    """`places` are one project's files that have the flawed version."""
    place, rules = places[0], releases.rules
    if not (offer := releases.offer(place.package, place.version)):
        details = [x.detail for x in releases.project.gaps] + releases.project.skipped
        for each in places:
            if why := naming(each.path, details):
                plan.leave([each], why)
        return
    cleared = {
        each.version: releases.flaws.cleared(offer.name, place.version, each.version)
        for each in offer.newer
    }
    if why := _why_not_all(releases, offer, cleared):
        plan.leave(places, why)
    steps = releases.steps(offer)
    within = _best(cleared, [step.new for step in steps if not step.major])
    overall = _best(cleared, [step.new for step in steps])
    found: list[Fix] = []
    for new in filter(None, dict.fromkeys([within, overall])):
        target = releases.bump(offer, new)
        if rules.decisions.excludes(target.ecosystem, target.name, new, is_fix=True):
            plan.leave(places, f"{new}: {DECLINED}")
            plan.held_back.append(f"{target.name} {new}: {DECLINED}")
            continue
        search = Search(releases, target, cleared[new])
        if isinstance(bumps := search.run(), Verdict):
            plan.leave(places, f"{new} {why_dropped(bumps)}")
            continue
        fix = Fix(tuple(places), target, tuple(bumps), tuple(search.majors(bumps)))
        # Two that would share a patch cannot both move the package.
        if found and (not fix.majors or rules.majors == "together"):
            del plan.fixes[found.pop().target]
        found.append(fix)
        plan.fixes[target] = fix
    plan.manage(places)
