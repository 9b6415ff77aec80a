"""Tells which updates belong together, from their names and versions."""

import re
from collections.abc import Callable, Mapping

from sandbox.ecosystems.updates import Bump

_TYPES = re.compile(r"@types/(.+)|types-(.+)|(.+)-stubs")
# Shorter beginnings, such as "py", are shared by chance.
_MIN_STEM = 4


def typed_by(bump: Bump) -> str:
    """The package whose types it has, if it has another's."""
    found = _TYPES.fullmatch(bump.name)
    name = found[found.lastindex or 0] if found else ""
    return "@" + name.replace("__", "/") if "__" in name else name


def _stem(name: str) -> str:
    """Its scope or its owner, or else its first word."""
    if "/" in name:
        return "/".join(name.split("/")[: 1 if name.startswith("@") else 2])
    return re.split(r"[-_.\d]", name)[0]


def _are_in_step(one: Bump, other: Bump) -> bool:
    if typed_by(one) or typed_by(other):
        return typed_by(one) == other.name
    stem = _stem(one.name)
    is_alike = _stem(other.name) == stem or (
        len(stem) >= _MIN_STEM and other.name.startswith(stem)
    )
    return is_alike and (one.old, one.new) == (other.old, other.new)


def _joined(
    bumps: list[Bump], belong: Callable[[Bump, Bump], bool]
) -> list[list[Bump]]:
    groups: list[list[Bump]] = []
    for bump in bumps:
        own = [
            group
            for group in groups
            if group[0].ecosystem is bump.ecosystem
            and any(belong(bump, each) or belong(each, bump) for each in group)
        ]
        groups = [group for group in groups if group not in own]
        groups.append([*(each for group in own for each in group), bump])
    return sorted(groups, key=lambda group: bumps.index(group[0]))


def in_step(bumps: list[Bump]) -> list[list[Bump]]:
    """Those that are never parted: releases under one number, and a package and its types."""
    return _joined(bumps, _are_in_step)


def related(bumps: list[Bump], repositories: Mapping[Bump, str]) -> list[list[Bump]]:
    """Also those of one scope or repository, and a package and its plugins."""

    def belong(one: Bump, other: Bump) -> bool:
        if typed_by(one) or typed_by(other):
            return _are_in_step(one, other)
        return (
            _are_in_step(one, other)
            or other.name.startswith((f"{one.name}-", f"{one.name}_"))
            or (one.name.startswith("@") and _stem(one.name) == _stem(other.name))
            or (repositories.get(one) or None) == repositories.get(other, "")
        )

    return _joined(bumps, belong)
