"""Reads package-lock.json and npm-shrinkwrap.json, versions 1 to 3."""

import posixpath
from fnmatch import fnmatchcase
from typing import Any

from chores.audit.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing
from chores.audit.readers.edited_json import LINE, members, parse
from chores.audit.readers.npm_sources import add_tarball, foreign_source, split_name


def _add(listing: Listing, name: str, version: object, entry: dict[str, Any]) -> None:
    if entry.get("resolved") and (source := foreign_source(entry["resolved"])):
        listing.skip(name, source)
    else:
        for_dev = entry.get("dev") is True
        listing.add(name, version, entry[LINE], for_dev)
        add_tarball(entry.get("resolved") or "", entry[LINE], listing, for_dev)


def _read_tree(holder: dict[str, Any], listing: Listing) -> None:
    for name, entry in members(holder.get("dependencies", {})):
        version = entry.get("version", "")
        if version.startswith("npm:"):
            name, version = split_name(version.removeprefix("npm:"))
        if ":" in version:
            listing.skip(name, foreign_source(version) or NOT_FROM_REGISTRY)
        else:
            _add(listing, name, version, entry)
        _read_tree(entry, listing)


def _read_packages(packages: dict[str, Any], listing: Listing) -> None:
    workspaces = packages.get("", {}).get("workspaces", [])
    if isinstance(workspaces, dict):
        workspaces = workspaces.get("packages", [])
    for location, entry in members(packages):
        _, is_installed, folder = location.rpartition("node_modules/")
        if is_installed and not entry.get("link"):
            _add(listing, entry.get("name", folder), entry.get("version"), entry)
        elif location and not is_installed:
            # Each link leads to such a folder.
            if not any(
                fnmatchcase(location, posixpath.normpath(x)) for x in workspaces
            ):
                listing.skip(entry.get("name", posixpath.basename(location)), FROM_PATH)
        elif location and entry.get("resolved") not in packages:
            listing.skip(folder, FROM_PATH)


def read(text: str, listing: Listing) -> None:
    lock = parse(text)
    if str(lock.get("lockfileVersion", 1)) not in ("1", "2", "3"):
        raise ValueError("its lockfileVersion is not 1, 2 or 3")
    if "packages" in lock:
        _read_packages(lock["packages"], listing)
    elif lock.keys() & {"dependencies", "lockfileVersion"}:
        _read_tree(lock, listing)
    else:
        raise ValueError("it has no list of packages")
