"""Reads package-lock.json and npm-shrinkwrap.json, in versions 1 to 3."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from sandbox.ecosystems.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing
from sandbox.ecosystems.npm import json_text
from sandbox.ecosystems.npm.locations import add_tarball, foreign_source, split_name
from sandbox.ecosystems.npm.package_json import workspace_globs

NAMES = ("npm-shrinkwrap.json", "package-lock.json")


@dataclass(frozen=True)
class Entry:
    """One package under a node_modules folder."""

    # Such as "node_modules/a/node_modules/b".
    place: str
    name: str
    version: str
    # Its object in the lock file.
    fields: Any


def nested_entries(tree: dict[str, Any], above: str = "") -> Iterator[Entry]:
    """Those under `dependencies`, which versions 1 and 2 have."""
    for name, fields in tree.get("dependencies", {}).items():
        place, version = f"{above}node_modules/{name}", fields.get("version", "")
        if version.startswith("npm:"):
            name, version = split_name(version.removeprefix("npm:"))
        yield Entry(place, name, version, fields)
        yield from nested_entries(fields, place + "/")


def entries(tree: dict[str, Any]) -> Iterator[Entry]:
    if "packages" not in tree:
        yield from nested_entries(tree)
    for place, fields in tree.get("packages", {}).items():
        _, is_installed, key = place.rpartition("node_modules/")
        if is_installed and not fields.get("link"):
            yield Entry(
                place, fields.get("name", key), fields.get("version", ""), fields
            )


def _skip_local_folders(packages: dict[str, Any], listing: Listing) -> None:
    """A workspace is the repository's own. Any other link leads to unchecked code."""
    workspaces = list(map(posixpath.normpath, workspace_globs(packages.get("", {}))))
    for place, fields in packages.items():
        _, is_installed, key = place.rpartition("node_modules/")
        if is_installed:
            if fields.get("link") and fields.get("resolved") not in packages:
                listing.skip(key, FROM_PATH)
        elif place and not any(fnmatchcase(place, glob) for glob in workspaces):
            listing.skip(fields.get("name", posixpath.basename(place)), FROM_PATH)


def read(text: str, listing: Listing) -> None:
    tree = json_text.parse_leniently(text)
    if str(tree.get("lockfileVersion", 1)) not in ("1", "2", "3"):
        raise ValueError("its lockfileVersion is not 1, 2 or 3")
    if not tree.keys() & {"packages", "dependencies", "lockfileVersion"}:
        raise ValueError("it has no list of packages")
    for entry in entries(tree):
        address, line = entry.fields.get("resolved") or "", entry.fields.line
        if ":" in str(entry.version):
            listing.skip(entry.name, foreign_source(entry.version) or NOT_FROM_REGISTRY)
        elif address and (source := foreign_source(address)):
            listing.skip(entry.name, source)
        else:
            for_development = entry.fields.get("dev") is True
            listing.add(entry.name, entry.version, line, for_development)
            add_tarball(address, line, listing, for_development)
    _skip_local_folders(tree.get("packages", {}), listing)
