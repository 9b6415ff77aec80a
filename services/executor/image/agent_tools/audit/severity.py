"""Rates an advisory from its database's label, or else from its CVSS vector."""

import math
from dataclasses import dataclass

# The gravest first.
LEVELS = ("critical", "high", "medium", "low", "info")

_IMPACT_3 = {"H": 0.56, "L": 0.22, "N": 0.0}
_IMPACT_2 = {"C": 0.66, "P": 0.275, "N": 0.0}


@dataclass(frozen=True)
class Rating:
    level: str
    # What a reader should know about how sure the level is.
    remark: str = ""


# A finding must have a level.
UNRATED = Rating("medium", "The advisory gives no severity.")


def _cvss3(metric: dict[str, str]) -> float:
    changed = {"C": True, "U": False}[metric["S"]]
    harm = 1 - math.prod(1 - _IMPACT_3[metric[name]] for name in "CIA")
    impact = (
        7.52 * (harm - 0.029) - 3.25 * (harm - 0.02) ** 15 if changed else 6.42 * harm
    )
    if impact <= 0:
        return 0.0
    privileges = {"L": 0.68, "H": 0.5} if changed else {"L": 0.62, "H": 0.27}
    ease = (
        8.22
        * {"N": 0.85, "A": 0.62, "L": 0.55, "P": 0.2}[metric["AV"]]
        * {"L": 0.77, "H": 0.44}[metric["AC"]]
        * (privileges | {"N": 0.85})[metric["PR"]]
        * {"N": 0.85, "R": 0.62}[metric["UI"]]
    )
    total = min((impact + ease) * (1.08 if changed else 1), 10)
    return math.ceil(round(total * 100_000) / 10_000) / 10


def _cvss2(metric: dict[str, str]) -> float:
    impact = 10.41 * (1 - math.prod(1 - _IMPACT_2[metric[name]] for name in "CIA"))
    ease = (
        20
        * {"N": 1.0, "A": 0.646, "L": 0.395}[metric["AV"]]
        * {"L": 0.71, "M": 0.61, "H": 0.35}[metric["AC"]]
        * {"N": 0.704, "S": 0.56, "M": 0.45}[metric["Au"]]
    )
    return round((0.6 * impact + 0.4 * ease - 1.5) * 1.176, 1) if impact else 0.0


def _as_version_3(metric: dict[str, str]) -> dict[str, str]:
    """Version 4 is scored from a table of expert rankings. This approximates it."""
    return metric | {
        "AC": "H" if metric["AT"] == "P" else metric["AC"],
        "UI": "N" if metric["UI"] == "N" else "R",
        "S": "C" if any(metric[f"S{name}"] in ("H", "S") for name in "CIA") else "U",
        **{
            name: min(metric[f"V{name}"], metric[f"S{name}"], key="SHLN".index).replace(
                "S", "H"
            )
            for name in "CIA"
        },
    }


def score(vector: str) -> float | None:
    """The base score, or None if this is no CVSS vector."""
    try:
        metric = dict(part.split(":") for part in vector.strip("()/ ").split("/"))
        version = metric.get("CVSS", "2")[:1]
        if version == "4":
            return _cvss3(_as_version_3(metric))
        return {"2": _cvss2, "3": _cvss3}[version](metric)
    except (KeyError, ValueError):
        return None


def _from_vector(vector: str) -> Rating | None:
    points = score(vector)
    if points is None:
        return None
    floors = zip(LEVELS, (9.0, 7.0, 4.0, 0.1, 0.0), strict=True)
    level = next(level for level, floor in floors if points >= floor)
    if vector.startswith("CVSS:4"):
        return Rating(level, "The severity is estimated from a CVSS 4 vector.")
    # Version 2 has no level above high.
    return Rating("high" if level == "critical" and "Au:" in vector else level)


def rate(labels: list[str], vectors: list[str]) -> Rating:
    """The gravest rating from the most reliable kind of source that there is."""
    levels = (label.lower().replace("moderate", "medium") for label in labels)
    for ratings in (
        [Rating(level) for level in levels if level in LEVELS],
        [_from_vector(vector) for vector in vectors if vector.startswith("CVSS:3")],
        [_from_vector(vector) for vector in vectors if vector.startswith("CVSS:4")],
        [_from_vector(vector) for vector in vectors],
    ):
        if known := [rating for rating in ratings if rating]:
            return min(known, key=lambda rating: LEVELS.index(rating.level))
    return UNRATED
