"""Finds, in few trials, a large set of bumps that works together."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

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

    @property
    def works(self) -> bool:
        return self.outcome is Outcome.WORKS


def find_working_set(
    bumps: list[Bump], trial: Callable[[list[Bump]], Verdict]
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

    def bisect(group: list[Bump]) -> None:
        verdict = add(group)
        if verdict.works:
            return
        if len(group) == 1 or verdict.outcome is Outcome.OUT_OF_TIME:
            dropped.update(dict.fromkeys(group, verdict))
        else:
            bisect(group[: len(group) // 2])
            bisect(group[len(group) // 2 :])

    if bumps:
        bisect(bumps)

    # Packages that are released in step conflict unless they move together.
    conflicting = [
        bump for bump in dropped if dropped[bump].outcome is Outcome.CONFLICTS
    ]
    for group in (
        *zip(conflicting),
        *combinations(conflicting[:_MAX_PAIRED], 2),
        conflicting,
    ):
        rest = [bump for bump in group if bump not in kept]
        if rest:
            add(rest)
    return sorted(kept), {bump: dropped[bump] for bump in dropped if bump not in kept}
