"""Picks the bumps to try from what the indexes offer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.version import Version

from .model import Bump, Offer, Project
from .rules import Rules

# Of versions such as certifi's, which are dates.
_FIRST_YEAR = 2000


@dataclass
class Choice:
    # Those that go into one patch.
    together: list[Bump] = field(default_factory=list)
    # Those that go alone, or not at all.
    majors: list[Bump] = field(default_factory=list)
    # Newer versions that a rule holds back, as "name version" and why.
    held: dict[str, str] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)


def is_major(old: Version, new: Version) -> bool:
    """Below 1.0, a minor release may break as much as a major one. A year promises nothing."""
    if old.major >= _FIRST_YEAR:
        return False
    width = 2 if old.major == 0 else 1
    return (old.epoch, *(old.major, old.minor)[:width]) != (
        new.epoch,
        *(new.major, new.minor)[:width],
    )


def _targets(
    ecosystem: str, offer: Offer, rules: Rules, choice: Choice
) -> dict[bool, Version]:
    """The newest fit version, by whether it is a major."""
    best: dict[bool, Version] = {}
    held: dict[str, str] = {}
    for release in sorted(offer.newer, key=lambda each: each.version, reverse=True):
        version = release.version
        major = is_major(offer.current, version) or version in offer.capped
        if release.withdrawn or version.is_prerelease or version.local or major in best:
            continue
        if rules.ignores(ecosystem, offer.name, version):
            choice.ignored.add(offer.name)
        elif why := offer.unfit.get(version) or rules.too_young(release.published):
            held = held or {f"{offer.name} {version}": why}
        else:
            best[major] = version
    choice.held |= held
    # To offer the release before a declined one would be to ask again.
    for major, version in list(best.items()):
        if rules.declined(ecosystem, offer.name, version):
            choice.held[f"{offer.name} {version}"] = "proposed before"
            del best[major]
    if rules.majors == "together" and True in best:
        best.pop(False, None)
    return best


def choose(offers: Iterable[tuple[Project, Offer]], rules: Rules) -> Choice:
    choice = Choice()
    uses: dict[tuple[str, str, Version, bool], set[tuple[str, Version]]]
    uses = defaultdict(set)
    for project, offer in offers:
        for major, new in _targets(project.ecosystem, offer, rules, choice).items():
            uses[project.ecosystem, offer.name, new, major].add(
                (project.label, offer.current)
            )
    for key, users in sorted(uses.items()):
        bump = Bump(*key, tuple(sorted(users)))
        alone = bump.major and rules.majors != "together"
        (choice.majors if alone else choice.together).append(bump)
    return choice
