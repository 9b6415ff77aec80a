"""Which updates were decided on before, by their keys: NAME@VERSION."""

from collections.abc import Iterable, Mapping
from typing import Any

from packaging.version import Version

from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.versions import parse_version


class _Keys:
    def __init__(self, keys: Iterable[str]) -> None:
        self._names: dict[Version | None, list[str]] = {}
        for name, _, version in (key.rpartition("@") for key in keys):
            self._names.setdefault(parse_version(version), []).append(name.lower())

    def has(self, ecosystem: Ecosystem, name: str, version: Version) -> bool:
        names = map(ecosystem.normalize, self._names.get(version, ()))
        return ecosystem.normalize(name.lower()) in names


class Decisions:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        # Updates that were rejected or published, or are in an open pull request.
        self.declined = _Keys(settings.get("declined", ())).has
        # Those of them that were only ever rejected along with other updates.
        self.rejected_together = _Keys(settings.get("rejected_together", ())).has

    def excludes(
        self, ecosystem: Ecosystem, name: str, version: Version, is_fix: bool
    ) -> bool:
        """A fix for an advisory is offered again until someone rejects it by itself."""
        is_spared = is_fix and self.rejected_together(ecosystem, name, version)
        return self.declined(ecosystem, name, version) and not is_spared
