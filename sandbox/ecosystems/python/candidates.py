"""Which newer releases suit a Python project."""

from collections.abc import Iterable, Mapping

from packaging.version import Version

from sandbox.ecosystems.python import ranges
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.updates import Candidates, Release


def _runs_on(release: Release, python: str) -> bool:
    return ranges.admits(release.runtime, Version(python))


def newest_admitted(
    texts: Iterable[str], releases: Mapping[Version, Release], python: str
) -> Version | None:
    """What an install takes for these ranges today."""
    wanted = list(texts)
    admitted = [
        release
        for version, release in releases.items()
        if all(ranges.admits(text, version) for text in wanted)
    ]

    def rank(each: Release) -> tuple[bool, bool, Version]:
        is_final = not each.withdrawn and not each.version.is_prerelease
        return _runs_on(each, python), is_final, each.version

    return max(admitted, key=rank).version if admitted else None


def foreign(
    planned: Iterable[Declared],
    declared: Iterable[Declared],
    versions: Iterable[Version],
) -> list[Declared]:
    """Those of one package's planned ranges that come from a file that cannot be edited.
    They are compared by meaning, since the plan spells Poetry's in the standard way."""
    every = list(versions)

    def meaning(each: Declared) -> tuple[bool, ...]:
        return tuple(ranges.admits(each.range, version) for version in every)

    own = set(map(meaning, declared))
    return [each for each in planned if each.range and meaning(each) not in own]


def newer_releases(
    name: str,
    current: Version,
    releases: Mapping[Version, Release],
    declared: list[Declared],
    limits: list[Declared],
    pythons: list[str],
    tested: str,
) -> Candidates:
    """A bump may change `declared`, but not `limits`. `pythons` has the oldest first,
    and `tested` is that of the tests."""

    def holding(every: list[Declared]) -> list[Declared]:
        return [e for e in every if e.name == name and ranges.admits(e.range, current)]

    declared, limits = holding(declared), holding(limits)
    markers = [each.marker for each in declared] or [None]
    # A Python that the version in use has already left behind holds nothing back.
    pythons = [
        python
        for python in pythons
        if _runs_on(releases[current], python)
        and any(ranges.applies(marker, python) for marker in markers)
    ]
    here = [each for each in pythons if each.split(".")[:2] == tested.split(".")[:2]]

    def objection(release: Release) -> str:
        for python in pythons[:1] + here:
            if not _runs_on(release, python):
                return f"not for Python {python.rpartition('.')[0]}"
        new = release.version
        stuck = [each for each in declared if ranges.moved(each.range, new) is None]
        stuck += [each for each in limits if not ranges.admits(each.range, new)]
        return f"outside {stuck[0].range}" if stuck else ""

    newer = [release for version, release in releases.items() if version > current]
    capped = {
        release.version
        for release in newer
        if any(ranges.is_capped(each.range, release.version) for each in declared)
    }
    return Candidates(
        name, current, newer, {each.version: objection(each) for each in newer}, capped
    )
