"""Finds, in few trials, a large set of bumps that works together."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

from chores.bump.families import in_step, typed_by
from sandbox.ecosystems.updates import Bump
from sandbox.incomplete import Reason

# Each pair costs a resolution.
_MAX_PAIRED = 8


class Outcome(Enum):
    WORKS = auto()
    CONFLICTS = auto()
    BREAKS = auto()
    # It hung, ran out of memory or would not install: that proves nothing.
    UNKNOWN = auto()
    # No further trial can be made either.
    OUT_OF_TIME = auto()


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    output: str = ""
    # Set if the chore failed to reach a verdict that it should have.
    gap: Reason | None = None
    # The tests that fail, and do not on the base.
    failing: tuple[str, ...] = ()

    @property
    def works(self) -> bool:
        return self.outcome is Outcome.WORKS


def find_working_set(
    bumps: list[Bump],
    trial: Callable[[list[Bump]], Verdict],
) -> tuple[list[Bump], dict[Bump, Verdict]]:
    """Returns those kept, which passed one trial as a whole, and why the others were not."""
    kept: list[Bump] = []
    dropped: dict[Bump, Verdict] = {}
    verdicts: dict[frozenset[Bump], Verdict] = {}

    def add(group: list[Bump]) -> Verdict:
        key = frozenset(kept + group)
        if key not in verdicts:
            verdicts[key] = trial(kept + group)
        if verdicts[key].works:
            kept.extend(group)
        return verdicts[key]

    def bisect(units: list[list[Bump]]) -> None:
        verdict = add(group := [bump for unit in units for bump in unit])
        if verdict.works:
            return
        if len(units) > 1 and verdict.outcome is not Outcome.OUT_OF_TIME:
            bisect(units[: len(units) // 2])
            bisect(units[len(units) // 2 :])
            return
        dropped.update(dict.fromkeys(group, verdict))
        # A package can go ahead of its types.
        if len(units) == 1 and (code := [x for x in group if not typed_by(x)]):
            add(code)

    if bumps:
        bisect(in_step(bumps))

    # Some conflict unless they move together, though their names do not show it.
    conflicting = [
        bump for bump in dropped if dropped[bump].outcome is Outcome.CONFLICTS
    ]
    for group in (
        *in_step(conflicting),
        *combinations(conflicting[:_MAX_PAIRED], 2),
        conflicting,
    ):
        rest = [bump for bump in group if bump not in kept]
        if rest:
            add(rest)
    return sorted(kept), {bump: dropped[bump] for bump in dropped if bump not in kept}
