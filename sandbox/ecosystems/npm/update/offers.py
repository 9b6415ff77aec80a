"""The releases that could take a version's place, and why some do not suit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from packaging.version import Version

from sandbox.ecosystems.errors import Conflict, NotFound
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import semver
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.packages import strings, table
from sandbox.ecosystems.npm.update.locks import Lock
from sandbox.ecosystems.npm.update.workspace import Constraint, Workspace
from sandbox.ecosystems.updates import Candidates, Release
from sandbox.ecosystems.upstream import MAX_PAGE
from sandbox.incomplete import Gap, Reason
from sandbox.wording import listed


def too_large(names: Iterable[str]) -> Gap:
    why = f"Not checked, as its list of releases is larger than {MAX_PAGE >> 20} MiB"
    return Gap(Reason.LIMIT, f"{why}: {listed(names)}")


@dataclass(frozen=True)
class Offer:
    name: str
    current: Version
    # The workspaces that name it, with their ranges.
    uses: list[tuple[str, Constraint]]
    workspace: Workspace
    lock: Lock | None

    def candidates(self, mirror: Mirror, node: str, fixed: str) -> Candidates | None:
        """`node` runs the tests, and `fixed` is an objection to every release."""
        try:
            releases = Registry.of(mirror).releases(self.name)
        except NotFound:
            return None
        if self.lock and not self._is_same_package(self.lock, releases):
            return None
        declared = str(table(self.workspace.root.data.get("engines")).get("node", ""))
        # A Node.js that the version in use has already left behind holds nothing back.
        now = releases[self.current][0].runtime if self.current in releases else ""
        nodes = [declared and semver.lowest(declared), node or semver.node_version()]
        nodes = [each for each in nodes if each and semver.satisfies(each, now)]
        newer = [
            release
            for version, (release, _) in releases.items()
            if version > self.current and (self.lock or self._changes_a_range(version))
        ]
        objections = {x.version: fixed or self._objection(x, nodes) for x in newer}
        return Candidates(self.name, self.current, newer, objections)

    def _changes_a_range(self, new: Version) -> bool:
        return any(x.wanted.moved_to(new) != x.wanted.spec for _, x in self.uses)

    def _objection(self, release: Release, nodes: list[str]) -> str:
        if not all(semver.satisfies(node, release.runtime) for node in nodes):
            return f"needs Node.js {release.runtime}"
        if self._is_too_young_for_pnpm(release):
            return "younger than pnpm's minimumReleaseAge"
        try:
            self.workspace.moved(self.name, self.current, release.version, self.uses)
        except Conflict as conflict:
            return str(conflict)
        return ""

    def _is_too_young_for_pnpm(self, release: Release) -> bool:
        minutes = self.workspace.settings.get("minimumReleaseAge")
        exempt = strings(self.workspace.settings.get("minimumReleaseAgeExclude"))
        if not release.published or not isinstance(minutes, int):
            return False
        age = (datetime.now(UTC) - release.published) / timedelta(minutes=1)
        return age < minutes and not any(fnmatchcase(self.name, x) for x in exempt)

    def _is_same_package(self, lock: Lock, releases: Mapping[Version, Any]) -> bool:
        """A public package may have the name of a private one."""
        if self.current not in releases:
            return False
        theirs = str(releases[self.current][1]["dist"].get("integrity", ""))
        return all(
            theirs in each.integrity or theirs[:6] not in each.integrity
            for each in lock.packages
            if (each.name, each.version) == (self.name, str(self.current))
        )
