"""What a tool should have examined or done, and did not: `Gap` in chore.proto."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any


class Reason(StrEnum):
    UNREADABLE = auto()
    UNSUPPORTED = auto()
    LIMIT = auto()
    NO_DATA = auto()
    STEP_FAILED = auto()


@dataclass(frozen=True)
class Gap:
    reason: Reason
    detail: str


def report_fields(
    gaps: Iterable[Gap], left_alone: Iterable[str], limit: int
) -> dict[str, Any]:
    """A report's `incomplete`, and its `skipped`, which also has what is rightly left alone.

    Past `limit`, each kind is counted.
    """
    listed, others = list(dict.fromkeys(gaps)), list(dict.fromkeys(left_alone))
    if len(listed) > limit:
        listed[limit:] = [Gap(Reason.LIMIT, f"and {len(listed) - limit} more")]
    if len(others) > limit:
        others[limit:] = [f"and {len(others) - limit} more that are left alone"]
    return {
        "incomplete": [asdict(gap) for gap in listed],
        "skipped": [gap.detail for gap in listed] + others,
    }
