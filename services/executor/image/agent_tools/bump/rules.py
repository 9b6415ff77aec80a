"""The operator's rules for which versions may be proposed."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from .. import ToolError, plural
from .model import Release
from .npm import semver

_IGNORE = re.compile(r"\s*(@?[^@<>=!~\s]+)\s*(?:@(.+)|([<>=!~].*))?")


def _comparable(ecosystem: str, name: str) -> str:
    return canonicalize_name(name) if ecosystem == "Python" else name.lower()


@dataclass(frozen=True)
class _Ignore:
    glob: str
    npm_range: str | None
    specifiers: SpecifierSet

    @staticmethod
    def parse(rule: str) -> "_Ignore":
        found = _IGNORE.fullmatch(rule)
        try:
            if found and (not found[2] or semver.is_range(found[2])):
                return _Ignore(found[1], found[2], SpecifierSet(found[3] or ""))
        except InvalidSpecifier:
            pass
        raise ToolError(
            f"bump.ignore in gateway.toml: {rule!r} is not a name or a glob, "
            "with an optional range as in django>=5 or react@19.x"
        )

    def matches(self, ecosystem: str, name: str, version: Version) -> bool:
        if not fnmatchcase(name.lower(), _comparable(ecosystem, self.glob)):
            return False
        if self.npm_range:
            triple = f"{version.major}.{version.minor}.{version.micro}"
            return semver.satisfies(triple, self.npm_range)
        return self.specifiers.contains(version, prereleases=True)


class Rules:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        bump = settings.get("bump", {})
        self.majors: str = bump.get("majors") or "separate"
        if self.majors not in ("separate", "together", "never"):
            raise ToolError(
                "bump.majors in gateway.toml must be separate, together or never, "
                f"not {self.majors!r}"
            )
        self.max_updates: int | None = int(bump.get("max_updates", 0)) or None
        self._min_age_days = int(bump.get("min_age_days", 0))
        self._ignore = [_Ignore.parse(rule) for rule in bump.get("ignore", [])]
        self._declined: list[str] = settings.get("declined", [])
        self._now = datetime.now(UTC)

    def ignores(self, ecosystem: str, name: str, version: Version) -> bool:
        return any(rule.matches(ecosystem, name, version) for rule in self._ignore)

    def declined(self, ecosystem: str, name: str, version: Version) -> bool:
        for key in self._declined:
            its_name, _, its_version = key.rpartition("@")
            try:
                same_name = _comparable(ecosystem, its_name) == name.lower()
                if same_name and Version(its_version) == version:
                    return True
            except InvalidVersion:
                continue
        return False

    def too_young(self, published: datetime | None) -> str:
        """Why it does not pass the minimum age, if it does not."""
        if not self._min_age_days:
            return ""
        if published is None:
            return "of unknown age, as the index gives none"
        if self._now - published < timedelta(days=self._min_age_days):
            return f"less than {plural(self._min_age_days, 'day')} old"
        return ""

    def hides(
        self, ecosystem: str, name: str, release: Release, in_use: Set[Version]
    ) -> bool:
        """Whether to keep it from a resolver, so that no bump brings it in by the back door."""
        if release.version in in_use:
            return False
        return bool(self.too_young(release.published)) or (
            bool(in_use)
            and (
                self.ignores(ecosystem, name, release.version)
                or self.declined(ecosystem, name, release.version)
            )
        )


def parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_version(text: object) -> Version | None:
    try:
        return Version(str(text))
    except InvalidVersion:
        return None
