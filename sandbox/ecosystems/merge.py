"""Keeps a lock file's patch to what the bumps caused.

The image's package manager is seldom the version that wrote the lock file, and reformats
parts of it. So the base is locked again too, and only what differs from that is taken.
"""

from collections.abc import Callable
from typing import Any


def merge(
    original: Any, base: Any, bumped: Any, same: Callable[[Any, Any], bool]
) -> Any:
    """None stands for absent. Tables that are not `same` are taken whole from `bumped`."""
    if base == bumped:
        return original
    tables = all(isinstance(each, dict) for each in (original, base, bumped))
    if not tables or not same(base, bumped):
        return bumped
    keys = list(original)
    position = 0
    for key in bumped:
        if key in original:
            position = keys.index(key) + 1
        else:
            keys.insert(position, key)
            position += 1
    merged = {
        key: merge(original.get(key), base.get(key), bumped.get(key), same)
        for key in keys
    }
    return {key: value for key, value in merged.items() if value is not None}
