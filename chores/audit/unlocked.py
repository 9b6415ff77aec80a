"""Names what is asked for and not pinned, and adds the pins that only a manifest has."""

import posixpath
from pathlib import PurePosixPath

from chores.audit.dependencies import CRATES, FROM_PATH, Listing, normalise
from chores.audit.inventory import Inventory
from chores.audit.kinds import file_name
from chores.audit.readers.manifests import Manifest
from chores.audit.versions import ordering
from chores.audit.wording import some
from sandbox import plural
from sandbox.incomplete import Gap, Reason


def name_unpinned(found: Inventory) -> None:
    for path, file in found.requirements.items():
        # A constraint installs nothing.
        if "constraint" in file_name(path):
            continue
        files = found.installed_with(path)
        compiled = posixpath.splitext(path)[0] + ".txt"
        if file.is_source and compiled in found.requirements:
            files += found.installed_with(compiled)
        # The source of several compiled files, or a part of one, has no namesake.
        elif file.is_source:
            files += [
                other
                for other in found.requirements.values()
                if other.is_generated
                and _project_of(other.listing.path) == _project_of(path)
            ]
        pinned = {
            line.package
            for other in files
            for line in other.lines
            if line.pin and (other is not file or not line.marker)
        }
        for line in file.lines:
            if not line.pin and line.package not in pinned:
                file.listing.skip(line.name, "not pinned to one version")


def _project_of(path: str) -> PurePosixPath:
    """The folder of the project that a file speaks for."""
    parents = PurePosixPath(path).parents
    shelves = (each.parent for each in parents if each.name.lower() == "requirements")
    return next(shelves, parents[0])


def _leave_own_crates(own: dict[tuple[str, str], set[str]], found: Inventory) -> None:
    """Cargo.lock lists the members of a workspace like any crate from a path."""
    for listing in found.listings.values():
        names = listing.unchecked.get(FROM_PATH, [])
        if listing.ecosystem != CRATES or not names:
            continue
        ours = [name for name in names if (CRATES, normalise(CRATES, name)) in own]
        listing.unchecked[FROM_PATH] = [name for name in names if name not in ours]
        if ours:
            found.left_alone.append(
                f"{listing.path}: the repository's own crates: {some(ours)}"
            )


def add_manifests(manifests: list[tuple[str, str, Manifest]], found: Inventory) -> None:
    """Each comes with its path and its ecosystem."""
    by_project: dict[tuple[str, PurePosixPath], list[Listing]] = {}
    for listing in found.listings.values():
        key = listing.ecosystem, _project_of(listing.path)
        by_project.setdefault(key, []).append(listing)
    # The versions of the packages that the repository itself holds.
    own: dict[tuple[str, str], set[str]] = {}
    for _, ecosystem, manifest in manifests:
        name = normalise(ecosystem, manifest.name)
        own.setdefault((ecosystem, name), set()).add(manifest.version)
    _leave_own_crates(own, found)

    unknown = []
    for path, ecosystem, manifest in manifests:
        above = [
            listing
            for folder in PurePosixPath(path).parents
            for listing in by_project.get((ecosystem, folder), ())
        ]
        _add_pins(
            Listing(path, ecosystem, is_manifest=True), manifest, above, own, found
        )
        missing = sorted(
            package
            for package in {normalise(ecosystem, str(x)) for x in manifest.needs}
            if not (above and (ecosystem, package) in own)
            and not any(package in listing.packages for listing in above)
        )
        if missing:
            count = plural(len(missing), "package")
            detail = f"{path}: {count} in no lock file that was read: {some(missing)}"
            found.unlocked.append(Gap(Reason.UNSUPPORTED, detail))
        if manifest.has_unknown_needs and not above:
            unknown.append(path)
    if unknown:
        detail = f"Manifests with no lock file that was read: {some(unknown)}"
        found.gaps.append(Gap(Reason.UNSUPPORTED, detail))


def _add_pins(
    listing: Listing,
    manifest: Manifest,
    above: list[Listing],
    own: dict[tuple[str, str], set[str]],
    found: Inventory,
) -> None:
    """A lock file that is stale, or is another project's, does not speak for these."""
    key, ours = ordering(listing.ecosystem), []
    for name, version, line in manifest.pins:
        package = normalise(listing.ecosystem, name)
        if any(
            locked == package and key(its_version) == key(version)
            for each in above
            if package in each.packages
            for locked, its_version in each.pinned
        ):
            continue
        if version in own.get((listing.ecosystem, package), ()):
            ours.append(name)
        else:
            listing.add(name, version, line)
    if listing.pinned:
        found.listings[listing.path] = listing
    if ours:
        found.left_alone.append(
            f"{listing.path}: the repository's own packages: {some(ours)}"
        )
