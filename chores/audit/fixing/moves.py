"""Finds the smallest moves with which a project can take a fixed release."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from packaging.version import Version

from chores.audit.fixing.flaws import Flaws
from chores.bump.bisection import Outcome, Verdict
from chores.bump.choose import is_major_for
from chores.bump.fetch import admit_fix, resolve
from chores.bump.lock_changes import changes, pinned
from chores.bump.rules import Rules
from sandbox.ecosystems.errors import OutOfResources, Unavailable
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import Bump, Candidates, Project, Resolved
from sandbox.incomplete import Reason
from sandbox.wording import listed

# Of one fix: the packages that are suspected of holding it back, and those that move
# with it and are then kept as low as can be. Each costs about ten resolutions.
MAX_PARENTS = 6
MAX_LOWERED = 8

_NAME = re.compile(r"@?\w[\w./-]*\w|\w")


class Releases:
    """What one project has, and what it could take instead."""

    def __init__(
        self, project: Project, flaws: Flaws, rules: Rules, mirror: Mirror
    ) -> None:
        self.project, self.flaws, self.rules, self.mirror = (
            project,
            flaws,
            rules,
            mirror,
        )
        self._direct = {
            (project.ecosystem.normalize(each.name), each.current): each
            for each in project.candidates(mirror)
        }
        self.pins = pinned(project, project.base)
        flaws.load(name for name, _ in self.pins)

    def offer(self, name: str, text: str) -> Candidates | None:
        """None if the package manager cannot move that version."""
        if not (version := self.project.parse_version(text)):
            return None
        return self._direct.get((name, version)) or self.project.indirect_candidates(
            name, version, self.mirror
        )

    def is_direct(self, bump: Bump) -> bool:
        name = bump.ecosystem.normalize(bump.name)
        return any((name, old) in self._direct for _, old in bump.uses)

    def bump(self, offer: Candidates, new: Version) -> Bump:
        major = is_major_for(offer, new)
        uses = ((self.project.label, offer.current),)
        return Bump(self.project.ecosystem, offer.name, new, major, uses)

    def objection(self, offer: Candidates, new: Version) -> str:
        """Completes "1.2.0 is ...", if the project should not take that release."""
        release = next(each for each in offer.newer if each.version == new)
        if release.withdrawn:
            return "yanked or deprecated"
        if new.is_prerelease or new.local:
            return "a pre-release"
        had = self.flaws.of(offer.name, offer.current)
        if others := self.flaws.of(offer.name, new) - had:
            return f"affected by {listed(others, 3)}"
        if self.rules.ignores(self.project.ecosystem, offer.name, new):
            return "ruled out by bump.ignore"
        return offer.objections.get(new, "")

    def steps(self, offer: Candidates) -> list[Bump]:
        """To each release that the project could take, the lowest first."""
        versions = sorted(release.version for release in offer.newer)
        return [self.bump(offer, x) for x in versions if not self.objection(offer, x)]


def _galloping(steps: Sequence[Bump]) -> Iterator[Bump]:
    """The first, second, fourth and so on, and the last, which may need too much else."""
    for power in range((len(steps) - 1).bit_length() + 1 if steps else 0):
        yield steps[min(2**power, len(steps)) - 1]


class Search:
    """For the moves that clear the advisories `ids` of the package that `target` moves."""

    def __init__(self, releases: Releases, target: Bump, ids: set[str]) -> None:
        self._releases, self._target, self._ids = releases, target, ids
        self._project, self._mirror = releases.project, releases.mirror
        self._package = target.ecosystem.normalize(target.name)
        self._verdicts: dict[frozenset[Bump], Verdict] = {}
        # The steps of the other packages that it has looked at, by name and version.
        self._steps: dict[tuple[str, Version], list[Bump]] = {}

    def run(self) -> list[Bump] | Verdict:
        """The moves, or why there are none."""
        alone = [self._target]
        admit_fix([self._project], alone, self._releases.rules, self._mirror)
        verdict = self._try(alone)
        found = alone if verdict.works else None
        if verdict.outcome is Outcome.CONFLICTS:
            found = self._with_parents(majors=False) or self._with_parents(majors=True)
        return self._smallest(found) if found else verdict

    def _flawed_pins(self, resolved: Resolved) -> int:
        files = self._project.originals | resolved.files
        return sum(
            name == self._package
            and not self._ids.isdisjoint(self._releases.flaws.of(name, version))
            for path, data in files.items()
            for name, version in self._project.pins_in(path, data)
        )

    @cached_property
    def _flawed_before(self) -> int:
        return self._flawed_pins(self._project.base)

    def _judge(self, resolved: Resolved) -> Verdict:
        if self._flawed_pins(resolved) >= self._flawed_before:
            return Verdict(
                Outcome.CONFLICTS, "another package still needs a flawed one"
            )
        flaws, before = self._releases.flaws, self._releases.pins
        came = sorted(pinned(self._project, resolved) - before)
        flaws.load(name for name, _ in came)
        for name, version in came:
            had = (flaws.of(name, old) for other, old in before if other == name)
            if others := flaws.of(name, version).difference(*had):
                why = f"it brings in {name} {version}, which has {listed(others, 3)}"
                return Verdict(Outcome.CONFLICTS, why)
        return Verdict(Outcome.WORKS)

    def _try(self, bumps: list[Bump]) -> Verdict:
        """Works if they resolve, rid the project of the flaw, and bring no other."""
        if (key := frozenset(bumps)) not in self._verdicts:
            for bump in bumps:
                self._releases.rules.allow_for_fix(bump.ecosystem, bump.name, bump.new)
            verdict = resolve([self._project], bumps, self._mirror)
            if verdict.gap is Reason.LIMIT:
                raise OutOfResources(verdict.reason)
            if verdict.gap is Reason.NO_DATA:
                raise Unavailable(verdict.reason)
            if verdict.works:
                verdict = self._judge(self._project.resolved(bumps, self._mirror))
            self._verdicts[key] = verdict
        return self._verdicts[key]

    def _working(self, others: list[Bump]) -> list[Bump] | None:
        """A parent may drop the package, or need a later release than the target."""
        choices = [self._target, *others], others
        return next((x for x in choices if x and self._try(x).works), None)

    def _steps_of(self, name: str, version: str) -> list[Bump]:
        if not (offer := self._releases.offer(name, version)):
            return []
        if (key := (offer.name, offer.current)) not in self._steps:
            self._steps[key] = self._releases.steps(offer)
        return self._steps[key]

    def _named_in(self, conflict: str) -> list[tuple[str, str]]:
        """Package managers explain a conflict by the packages that take part in it."""
        words = map(self._project.ecosystem.normalize, _NAME.findall(conflict))
        pins = sorted(self._releases.pins)
        return [
            pin
            for word in dict.fromkeys(words)
            for pin in pins
            if pin[0] == word != self._package
        ]

    def _with_parents(self, majors: bool) -> list[Bump] | None:
        # Those that were not enough, each at its highest.
        raised: list[Bump] = []
        suspects = self._named_in(self._try([self._target]).reason)
        for count, pin in enumerate(suspects):
            if count == MAX_PARENTS:
                break
            steps = [x for x in self._steps_of(*pin) if majors or not x.major]
            others = (raised, []) if raised else ([],)
            for step in _galloping(steps):
                for some in others:
                    if found := self._working([*some, step]):
                        return found
            if steps:
                raised.append(steps[-1])
                conflict = self._try([self._target, *raised]).reason
                suspects += [x for x in self._named_in(conflict) if x not in suspects]
        return None

    def _moved_along(self, bumps: list[Bump]) -> list[Bump]:
        """What the resolver moved unasked, which it takes to the newest release."""
        asked = {bump.ecosystem.normalize(bump.name) for bump in bumps}
        resolved = self._project.resolved(bumps, self._mirror)
        return [
            step
            for change in sorted(changes(self._project, resolved))
            if change.name not in asked and len(change.old) == len(change.new) == 1
            for step in self._steps_of(change.name, change.old[0])
            if step.new == self._project.parse_version(change.new[0])
        ]

    def _lowered(self, bumps: list[Bump], bump: Bump) -> list[Bump]:
        """With that bump at the lowest release that still works."""

        def working(step: Bump) -> list[Bump] | None:
            others = [x for x in bumps if x not in (bump, self._target)]
            return self._working([*others, step])

        steps = self._steps.get((bump.name, bump.uses[0][1]), [])
        lower = [step for step in steps if step.new < bump.new]
        if not lower or not working(lower[-1]):
            return working(bump) or bumps
        first = bisect_left(lower, True, key=lambda step: bool(working(step)))
        return working(lower[min(first, len(lower) - 1)]) or bumps

    def _needed(self, bumps: list[Bump]) -> list[Bump]:
        """Without the moves of packages that can stay where they are."""
        for bump in [each for each in bumps if each != self._target]:
            rest = self._working([x for x in bumps if x not in (bump, self._target)])
            if rest and all(x.name != bump.name for x in self._moved_along(rest)):
                bumps = rest
        return bumps

    def _smallest(self, bumps: list[Bump]) -> list[Bump]:
        bumps, done = self._needed(bumps), {self._target.name}
        while len(done) <= MAX_LOWERED:
            # In a tree with several versions of a package, what else moves is the
            # business of the package that needs it.
            along = self._moved_along(bumps) if self._project.has_flat_tree else []
            along.sort(key=lambda bump: not self._releases.is_direct(bump))
            if not (
                bump := next((x for x in bumps + along if x.name not in done), None)
            ):
                break
            done.add(bump.name)
            bumps = self._lowered(bumps, bump)
        return self._needed(bumps)

    def majors(self, bumps: list[Bump]) -> list[Bump]:
        """The major steps among these moves that are the project's own to answer for.

        If its parent asks for a major step of an indirect dependency, the parent has.
        """
        moved = bumps + self._moved_along(bumps)
        is_alone = not any(self._releases.is_direct(x) for x in moved) and bumps == [
            self._target
        ]
        return [
            bump
            for bump in moved
            if bump.major
            and (self._releases.is_direct(bump) or (is_alone and bump == self._target))
        ]
