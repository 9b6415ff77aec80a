"""Picks the bumps to try from what the indexes offer."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from packaging.version import Version

from chores.bump.advisories import Advisories
from chores.bump.rules import Rules
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.updates import Bump, Candidates, Project

# A first number this high is a year, as in 2025.1.
_FIRST_YEAR = 2000
DECLINED = "rejected or proposed before"

# The ecosystem, the name, the new version, and whether it is a major.
_Key = tuple[Ecosystem, str, Version, bool]


@dataclass
class Choice:
    # Those that go into one patch for each ecosystem.
    together: list[Bump] = field(default_factory=list)
    # Those that go alone, or not at all.
    majors: list[Bump] = field(default_factory=list)
    # Fixes for advisories that were rejected along with other updates. Each goes alone.
    repeated_fixes: list[Bump] = field(default_factory=list)
    # Those that are here only because they fix advisories, with the ids of these.
    fixes: dict[Bump, set[str]] = field(default_factory=dict)
    # What to try if a bump conflicts or breaks: smaller steps, the newest first.
    older: dict[Bump, list[Bump]] = field(default_factory=dict)
    # By the ecosystem, the name and the version.
    published: dict[tuple[Ecosystem, str, Version], datetime] = field(
        default_factory=dict
    )
    # Those whose age the index does not tell.
    undated: set[Bump] = field(default_factory=set)
    # Newer versions that a rule holds back, as "name version" and why.
    held: dict[str, str] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    # Why the advisories could not be asked, if they were needed.
    database_errors: list[str] = field(default_factory=list)

    def date_of(self, bump: Bump) -> datetime | None:
        return self.published.get((bump.ecosystem, bump.name, bump.new))


def is_major(old: Version, new: Version) -> bool:
    """Below 1.0, a minor release may break as much as a major one. A year promises nothing."""
    if old.major >= _FIRST_YEAR:
        return False
    is_same = (old.epoch, old.major) == (new.epoch, new.major)
    return not is_same or (old.major == 0 and old.minor != new.minor)


def is_major_for(package: Candidates, version: Version) -> bool:
    if version in package.compatible:
        return False
    return is_major(package.current, version) or version in package.capped


def _young_fix(
    young: list[Version], others: list[Version], fixed: Callable[[Version], set[str]]
) -> Version | None:
    """The lowest of those that fix the most, if that is more than `others` do."""
    if not young:
        return None
    best = min(young, key=lambda version: (-len(fixed(version)), version))
    return best if fixed(best).difference(*map(fixed, others)) else None


def _targets(
    ecosystem: Ecosystem,
    package: Candidates,
    rules: Rules,
    advisories: Advisories,
    choice: Choice,
) -> dict[bool, tuple[Version, set[str]]]:
    """By whether it is a major: the version to take, and the advisories that exempt it from a rule."""

    def fixed(version: Version) -> set[str]:
        return advisories.fixed(ecosystem, package.name, package.current, version)

    best: dict[bool, Version] = {}
    young: dict[bool, list[Version]] = {False: [], True: []}
    held: dict[Version, str] = {}
    for release in sorted(package.newer, key=lambda each: each.version, reverse=True):
        version = release.version
        major = is_major_for(package, version)
        if release.withdrawn or version.is_prerelease or version.local or major in best:
            continue
        if rules.ignores(ecosystem, package.name, version):
            choice.ignored.add(package.name)
        elif why := package.objections.get(version):
            held[version] = why
        elif why := rules.too_young(release):
            held[version] = why
            young[major].append(version)
        else:
            best[major] = version

    targets, decisions = {}, rules.decisions
    for major in (False, True):
        # A major is no fix for what a smaller step fixes too.
        smaller = [best[False]] if major and False in best else []
        others = smaller + ([best[major]] if major in best else [])
        if fix := _young_fix(young[major], others, fixed):
            best[major] = fix
            del held[fix]
        if major not in best:
            continue
        version = best[major]
        is_exempt = fix or decisions.rejected_together(ecosystem, package.name, version)
        ids = fixed(version).difference(*map(fixed, smaller)) if is_exempt else set()
        # To offer the release before a declined one would be to ask again.
        if decisions.excludes(ecosystem, package.name, version, bool(ids)):
            choice.held[f"{package.name} {version}"] = DECLINED
        else:
            targets[major] = version, ids
    if held:
        choice.held[f"{package.name} {max(held)}"] = held[max(held)]
    # One patch cannot take a package to two versions. A fix goes before a major.
    if rules.majors == "together" and len(targets) == 2:
        del targets[bool(targets[False][1])]
    return targets


def _smaller_steps(
    ecosystem: Ecosystem, package: Candidates, new: Version, major: bool, rules: Rules
) -> set[Version]:
    """The last release of the series before that of `new`, and of the nearest series."""
    last: dict[tuple[int, ...], Version] = {}
    for release in sorted(package.newer, key=lambda each: each.version):
        version = release.version
        is_usable = not (
            release.withdrawn
            or version.is_prerelease
            or version.local
            or version > new
            or package.objections.get(version)
            or rules.ignores(ecosystem, package.name, version)
            or rules.too_young(release)
        )
        if is_usable and major == is_major_for(package, version):
            last[version.release[: 1 if major and version.major else 2]] = version
    steps = [x for x in last.values() if x < new]
    declined = partial(rules.decisions.declined, ecosystem, package.name)
    return {x for x in steps[:1] + steps[-1:] if not declined(x)}


def choose(
    packages: Iterable[tuple[Project, Candidates]], rules: Rules, advisories: Advisories
) -> Choice:
    choice = Choice()
    uses: dict[_Key, set[tuple[str, Version]]] = defaultdict(set)
    fixes: dict[_Key, set[str]] = defaultdict(set)
    undated: set[_Key] = set()
    older: dict[_Key, dict[Version, set[tuple[str, Version]]]] = defaultdict(dict)
    for project, package in packages:
        targets = _targets(project.ecosystem, package, rules, advisories, choice)
        for major, (new, ids) in targets.items():
            key = project.ecosystem, package.name, new, major
            uses[key].add((project.label, package.current))
            fixes[key] |= ids
            for step in _smaller_steps(project.ecosystem, package, new, major, rules):
                older[key].setdefault(step, set()).add((project.label, package.current))
            choice.published |= {
                (project.ecosystem, package.name, each.version): each.published
                for each in package.newer
                if each.published and each.version in (new, *older[key])
            }
            if any(map(rules.cannot_date, package.newer)):
                undated.add(key)
    for key, users in sorted(uses.items()):
        bump = Bump(*key, tuple(sorted(users)))
        steps = [
            replace(bump, new=version, uses=tuple(sorted(its_users)))
            for version, its_users in sorted(older[key].items(), reverse=True)
        ]
        if fixes[key]:
            choice.fixes[bump] = fixes[key]
        elif steps:
            choice.older[bump] = steps
        if key in undated:
            choice.undated |= {bump, *steps}
        was_declined = rules.decisions.declined(bump.ecosystem, bump.name, bump.new)
        if was_declined and not (bump.major and rules.majors == "never"):
            choice.repeated_fixes.append(bump)
        elif bump.major and rules.majors != "together":
            choice.majors.append(bump)
        else:
            choice.together.append(bump)
    choice.database_errors = advisories.problems
    return choice
