"""Cargo's version requirements: what one admits, and how it moves to another version."""

import re

from packaging.version import Version

from sandbox.ecosystems.versions import semver

_COMPARATOR = re.compile(
    r"\s*(?P<operator>[<>]=?|[=~^]|)\s*(?P<version>(?P<numbers>\d{1,20}(\.\d{1,20}){0,2})"
    r"(?P<label>-[\w.-]{1,200})?(\+[\w.-]+)?)(?P<wild>(\.[*xX])*)\s*",
    re.ASCII,
)


def _numbers(comparator: re.Match[str]) -> tuple[int, ...]:
    return tuple(map(int, comparator["numbers"].split(".")))


def _fixed(numbers: tuple[int, ...]) -> int:
    """How many of them a compatible version shares."""
    return next((at + 1 for at, number in enumerate(numbers) if number), len(numbers))


def is_compatible(one: Version, other: Version) -> bool:
    """A lock file has at most one of two such versions."""
    size = _fixed(one.release)
    return one.release[:size] == other.release[:size]


def _holds(comparator: re.Match[str], version: Version) -> bool:
    numbers, operator = _numbers(comparator), comparator["operator"]
    have, bound = version.release[: len(numbers)], numbers
    if len(numbers) == 3:
        have, bound = semver(str(version)), semver(comparator["version"])
    if operator in ("", "^", "~") and not comparator["wild"]:
        size = min(2, len(numbers)) if operator == "~" else _fixed(numbers)
        return have >= bound and version.release[:size] == numbers[:size]
    return ("<" if have < bound else ">" if have > bound else "=") in (
        operator.strip("^~") or "="
    )


def admits(requirement: str, version: Version) -> bool:
    if requirement.strip() in ("*", "x", "X"):
        return not version.is_prerelease
    parts = [_COMPARATOR.fullmatch(each) for each in requirement.split(",")]
    return all(each and _holds(each, version) for each in parts) and (
        not version.is_prerelease
        or any(x and x["label"] and _numbers(x) == version.release for x in parts)
    )


def _moved(text: str, new: Version, is_alone: bool) -> str:
    found = _COMPARATOR.fullmatch(text)
    if not found or (_holds(found, new) and not (is_alone and new.is_prerelease)):
        return text
    size, fixed = len(_numbers(found)), _fixed(new.release)
    numbers = list(new.release[: size if found["wild"] else max(size, fixed)])
    if found["operator"] == "<":
        # An upper bound moves past all that is compatible with the new version.
        numbers[fixed - 1 :] = [numbers[fixed - 1] + 1] + [0] * (len(numbers) - fixed)
    shown = ".".join(map(str, numbers))
    if new.is_prerelease and found["operator"] != "<":
        shown = str(new).partition("+")[0]
    return text[: found.start("version")] + shown + text[found.end("version") :]


def moved(requirement: str, new: Version) -> str:
    """With its operators, spaces and precision. One that admits `new` stays as it is."""
    if admits(requirement, new):
        return requirement
    parts = requirement.split(",")
    return ",".join(_moved(each, new, len(parts) == 1) for each in parts)
