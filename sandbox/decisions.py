"""Which updates were decided before, by their keys: NAME@VERSION."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version


def _parse(keys: Iterable[str]) -> set[tuple[str, Version]]:
    found = set()
    for key in keys:
        name, _, version = key.rpartition("@")
        with suppress(InvalidVersion):
            found.add((name.lower(), Version(version)))
    return found


class Decisions:
    def __init__(self, settings: Mapping[str, Any], for_python: bool = True) -> None:
        """For Python, `a_b` and `a-b` are one package."""

        def read(setting: str) -> set[tuple[str, Version]]:
            return {
                (canonicalize_name(name) if for_python else name, version)
                for name, version in _parse(settings.get(setting, ()))
            }

        self._declined, self._together = read("declined"), read("rejected_together")

    def declined(self, name: str, version: Version) -> bool:
        """It was rejected or published, or is in an open pull request."""
        return (name.lower(), version) in self._declined

    def is_unjudged(self, name: str, version: Version) -> bool:
        """It was only ever rejected along with other updates."""
        return (name.lower(), version) in self._together

    def rule_out(self, name: str, version: Version, is_fix: bool) -> bool:
        """A fix for an advisory stays on offer until someone judges it by itself."""
        is_spared = is_fix and self.is_unjudged(name, version)
        return self.declined(name, version) and not is_spared
