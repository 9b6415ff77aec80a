"""Compares each manifest with the lock files beside and above it."""

from pathlib import PurePosixPath

from sandbox import plural
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.scan import Scan
from sandbox.incomplete import Gap, Reason
from sandbox.wording import first_few


def add_manifests(scan: Scan) -> list[Gap]:
    """Lists the pins that only a manifest has. Returns the names that nothing pins."""
    by_project: dict[tuple[Ecosystem, PurePosixPath], list[Listing]] = {}
    for listing in scan.listings.values():
        key = listing.ecosystem, listing.project
        by_project.setdefault(key, []).append(listing)
    # The versions of the packages that the repository itself holds.
    own: dict[tuple[Ecosystem, str], set[str]] = {}
    for _, ecosystem, manifest in scan.manifests:
        name = ecosystem.normalize(manifest.name)
        own.setdefault((ecosystem, name), set()).add(manifest.version)

    unknown, unlocked = [], []
    for path, ecosystem, manifest in scan.manifests:
        above = [
            listing
            for folder in PurePosixPath(path).parents
            for listing in by_project.get((ecosystem, folder), ())
            if ecosystem.covers(listing, path)
        ]
        why = "pins in this kind of file are not patched"
        listing, ours = Listing(path, ecosystem, why_not_patched=why), []
        for name, version, line in manifest.pins:
            package = ecosystem.normalize(name)
            # A lock file may be stale, or another project's.
            if any(_locks(each, package, version) for each in above):
                continue
            if version in own.get((ecosystem, package), ()):
                ours.append(name)
            else:
                listing.add(name, version, line)
        if listing.pinned:
            scan.listings[path] = listing
        if ours:
            names = first_few(ours)
            scan.skipped.append(f"{path}: the repository's own packages: {names}")
        missing = sorted(
            package
            for package in {ecosystem.normalize(str(x)) for x in manifest.needs}
            if not (above and (ecosystem, package) in own)
            and not any(package in listing.packages for listing in above)
        )
        if missing:
            count = plural(len(missing), "package")
            detail = (
                f"{path}: {count} in no lock file that was read: {first_few(missing)}"
            )
            unlocked.append(Gap(Reason.UNSUPPORTED, detail))
        if manifest.has_unknown_needs and not above:
            unknown.append(path)
    if unknown:
        detail = f"Manifests with no lock file that was read: {first_few(unknown)}"
        scan.gaps.append(Gap(Reason.UNSUPPORTED, detail))
    return unlocked


def _locks(listing: Listing, package: str, version: str) -> bool:
    key = listing.ecosystem.version_key
    return package in listing.packages and any(
        name == package and key(its) == key(version) for name, its in listing.pinned
    )
