"""What the fetch step leaves for the steps after it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.version import Version

from chores.audit.fixing.recheck import Flawed
from chores.audit.fixing.wording import Patch
from chores.bump.plan import Plan
from sandbox import ToolError
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import Dependency
from sandbox.ecosystems.updates import Bump, Discovery
from sandbox.incomplete import Gap


@dataclass(frozen=True)
class Fix:
    """The moves that rid one project of a flawed version."""

    # The flawed version, in each of the project's files.
    places: tuple[Dependency, ...]
    # Its move to the fixed release. Decisions go by this one's key.
    target: Bump
    # What the package manager is asked for. A parent's move may do without `target`.
    bumps: tuple[Bump, ...]
    # The bumps that keep it out of the common patch.
    majors: tuple[Bump, ...]


@dataclass
class Handover:
    """What the audit's own step leaves for the one that tests the fixes."""

    flawed: list[Flawed]
    # Of the pins that no package manager could move.
    raised: Patch
    # The paragraphs that end the summary.
    details: list[str]


def _key(place: Dependency) -> tuple[str, str, str]:
    return place.path, place.package, place.version


@dataclass
class FixPlan(Plan):
    """The bumps in `rounds` and `dropped` are the fixes' targets. `kept` has all moves."""

    found: Discovery = field(default_factory=Discovery)
    has_network: bool = False
    fixes: dict[Bump, Fix] = field(default_factory=dict)
    # The targets that were rejected along with others. Each goes alone.
    repeated: list[Bump] = field(default_factory=list)
    # Why a flawed version is not fixed, or not wholly: by file, package and version.
    reasons: dict[tuple[str, str, str], list[str]] = field(default_factory=dict)
    # The flawed versions that a package manager has dealt with, by the same keys.
    managed: set[tuple[str, str, str]] = field(default_factory=set)
    # Sentences on the fixes that an earlier decision keeps out.
    held_back: list[str] = field(default_factory=list)
    # Where an index or the time failed, so that another run may fix more.
    gaps: list[Gap] = field(default_factory=list)
    handover: Handover | None = None

    def manage(self, places: Iterable[Dependency]) -> None:
        self.managed.update(map(_key, places))

    def is_managed(self, places: Iterable[Dependency]) -> bool:
        return not self.managed.isdisjoint(map(_key, places))

    def leave(self, places: Iterable[Dependency], why: str) -> None:
        for place in places:
            self.reasons.setdefault(_key(place), []).append(why)

    def why_left(self, row: Flawed) -> list[str]:
        keys = ((path, row.package, row.version) for path in row.files)
        return [why for key in keys for why in self.reasons.get(key, ())]

    def moves(self, targets: Iterable[Bump]) -> list[Bump]:
        """All that these fixes ask for. Of two moves of one package, the higher counts."""
        highest: dict[tuple[str, str, Version], Bump] = {}
        every = (bump for target in targets for bump in self.fixes[target].bumps)
        for bump in sorted(every, key=lambda each: each.new):
            ((label, old),) = bump.uses
            highest[label, bump.name, old] = bump
        uses: dict[tuple[Ecosystem, str, Version, bool], list[tuple[str, Version]]]
        uses = defaultdict(list)
        for bump in highest.values():
            uses[bump.ecosystem, bump.name, bump.new, bump.major] += bump.uses
        return sorted(Bump(*key, tuple(sorted(its))) for key, its in uses.items())

    @staticmethod
    def load() -> "FixPlan":
        """An empty one if the chore has no such fetch step."""
        try:
            plan = Plan.load()
        except ToolError:
            return FixPlan()
        return plan if isinstance(plan, FixPlan) else FixPlan()
