"""Finds the releases that could take a module's place."""

import re

from packaging.version import Version

from sandbox.ecosystems.go.command import Go
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.go.requirements import commit_time, go_order
from sandbox.ecosystems.updates import Candidates, Release
from sandbox.ecosystems.upstream import in_parallel
from sandbox.ecosystems.versions import SemVer

# Each costs two requests. Of more, the oldest and the newest are looked at.
MAX_NEWER = 200


def listed_versions(go: Go, folder: str, names: list[str]) -> dict[str, list[SemVer]]:
    """Without those that their author retracts, or that go.mod excludes."""
    form = '-f=+ {{.Path}} {{join .Versions " "}}'
    output = go.run(
        folder, "list", "-mod=mod", "-m", "-e", "-versions", form, "--", *names
    )
    return {
        name: sorted(filter(None, map(SemVer.parse, versions.split())))
        for name, versions in re.findall(r"(?m)^\+ (\S+)(.*)$", output)
    }


def _is_incompatible(version: Version) -> bool:
    return str(version).endswith("+incompatible")


def offer(
    name: str, current: SemVer, versions: list[SemVer], go_line: str, proxy: Proxy
) -> Candidates | None:
    """`go_line` is the lowest of the go.mod files that would take it."""
    if not (now := proxy.release(name, current)):
        return None
    # A tag from before the module had a go.mod is no successor, however high it is.
    later = [
        each
        for each in versions
        if each > current and not each.is_prerelease
        if _is_incompatible(current) or not _is_incompatible(each)
    ]
    del later[MAX_NEWER // 2 : -MAX_NEWER // 2]
    newer = [
        each
        for each in in_parallel(lambda version: proxy.release(name, version), later)
        # A commit can be younger than a tag that sorts after its pseudo-version.
        if each
        and not (
            each.published and f"{each.published:%Y%m%d%H%M%S}" < commit_time(current)
        )
    ]

    def objection(release: Release) -> str:
        needed, have = go_order(release.runtime), go_order(go_line)
        # Before Go 1.21, a dependency's `go` line was only advice.
        is_ignored = needed < (1, 21) and go_order(now.runtime) > have
        if needed > have and not is_ignored:
            return f"needs Go {release.runtime}, and go.mod says {go_line}"
        return ""

    # The Go team releases these every month, and has never taken most of them to v1.
    is_routine = name.startswith("golang.org/x/")
    return Candidates(
        name,
        current,
        newer,
        {each.version: objection(each) for each in newer},
        compatible={x.version for x in newer if is_routine and x.version.major == 0},
    )
