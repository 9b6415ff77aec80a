"""The operator's rules for which versions may be proposed."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from packaging.version import Version

from sandbox import ToolError, plural
from sandbox.decisions import Decisions
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.updates import IndexView, Release, updaters

# Most malicious releases are taken down within days.
DEFAULT_MIN_AGE_DAYS = 3

_IGNORE = re.compile(r"\s*(@?[^@<>=!~\s]+)\s*(@.+|[<>=!~].*)?")


def _parse_ignore(rule: str) -> tuple[str, Callable[[Version], bool]]:
    """Its glob for names, and whether a version is in its range."""
    found = _IGNORE.fullmatch(rule)
    if found and not found[2]:
        return found[1], lambda _: True
    for updater in updaters():
        if found and (in_range := updater.parse_range(found[2])):
            return found[1], in_range
    raise ToolError(
        f"bump.ignore in gateway.toml: {rule!r} is not a name or a glob, "
        "with an optional range as in django>=5 or react@19.x"
    )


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
        self._min_age_days = int(bump.get("min_age_days", DEFAULT_MIN_AGE_DAYS))
        self._is_age_set = "min_age_days" in bump
        self._ignore = [_parse_ignore(rule) for rule in bump.get("ignore", [])]
        self.decisions = Decisions(settings)
        self._for_a_fix: set[tuple[Ecosystem, str, Version]] = set()
        # While it is set, any release gets the exceptions that a fix does.
        self.is_resolving_fix = False
        self.now = datetime.now(UTC)

    def ignores(self, ecosystem: Ecosystem, name: str, version: Version) -> bool:
        name = ecosystem.normalize(name)
        return any(
            fnmatchcase(name.lower(), ecosystem.normalize(glob).lower())
            and in_range(version)
            for glob, in_range in self._ignore
        )

    def too_young(self, release: Release) -> str:
        """Why it does not pass the minimum age, if it does not."""
        if not self._min_age_days or self.cannot_date(release):
            return ""
        if release.published is None:
            return "of unknown age, as the index gives none"
        if self.now - release.published < timedelta(days=self._min_age_days):
            return f"less than {plural(self._min_age_days, 'day')} old"
        return ""

    def cannot_date(self, release: Release) -> bool:
        """The default would hold back for ever all that is on an index with no dates."""
        return not self._is_age_set and not release.has_dated_index

    def allow_for_fix(self, ecosystem: Ecosystem, name: str, version: Version) -> None:
        """Shows resolvers a release that fixes an advisory, or that such a one needs."""
        self._for_a_fix.add((ecosystem, ecosystem.normalize(name), version))

    def hides(
        self, ecosystem: Ecosystem, name: str, release: Release, view: IndexView
    ) -> bool:
        """Whether to keep it from a resolver, so that no bump brings it in indirectly."""
        version, in_use = release.version, view.in_use.get(name, ())
        if version in in_use or not (in_use or view.pins_new_packages):
            return False
        name = ecosystem.normalize(name)
        is_fix = self.is_resolving_fix or (ecosystem, name, version) in self._for_a_fix
        if not is_fix and self.too_young(release):
            return True
        return bool(in_use) and (
            self.ignores(ecosystem, name, version)
            or self.decisions.excludes(ecosystem, name, version, is_fix)
        )
