"""Reads Pipfile.lock, pdm.lock and pylock.toml."""

import re
import tomllib
from typing import Any

from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Listing,
    toml_packages,
)
from sandbox.ecosystems.npm import json_text

_REMOTE = {"git", "hg", "svn", "bzr", "vcs", "url", "file", "archive"}


def _add(
    listing: Listing, name: str, row: dict[str, Any], line: int, development: bool
) -> None:
    path = row.get("path") or row.get("directory", {}).get("path")
    if path in (".", "./"):
        listing.packages.add(listing.ecosystem.normalize(name))
    elif path or row.keys() & _REMOTE:
        listing.skip(name, FROM_PATH if path else NOT_FROM_REGISTRY)
    else:
        listing.add(name, row.get("version", "").lstrip("="), line, development)


def read_pipfile_lock(text: str, listing: Listing) -> None:
    lock = json_text.parse_leniently(text)
    if not lock.keys() & {"default", "develop"}:
        raise ValueError("it has no list of packages")
    for category in (x for x in lock if x != "_meta"):
        for name, row in lock[category].items():
            _add(listing, name, row, row.line, category == "develop")


def read_pdm_lock(text: str, listing: Listing) -> None:
    """Its groups may be extras, so only pyproject.toml shows what is for development."""
    for row, line in toml_packages(tomllib.loads(text), text):
        _add(listing, row["name"], row, line, False)


def read_pylock(text: str, listing: Listing) -> None:
    lock = tomllib.loads(text)
    if not str(lock.get("lock-version")).startswith("1."):
        raise ValueError("its lock-version is not 1")
    defaults = set(lock.get("default-groups", ["default"]))
    for row, line in toml_packages(lock, text, "packages"):
        # Such as `"dev" in dependency_groups or "a" in extras`.
        marker = row.get("marker", "")
        groups = re.findall(r"""["']([^"']+)["'] in dependency_groups""", marker)
        development = (
            bool(groups) and defaults.isdisjoint(groups) and "extras" not in marker
        )
        _add(listing, row["name"], row, line, development)
