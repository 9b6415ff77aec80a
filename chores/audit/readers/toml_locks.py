"""Reads poetry.lock, uv.lock and Cargo.lock, which are all lists of [[package]]."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from chores.audit.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing

_HEADER = re.compile(r"\s*\[\[\s*package\s*\]\]")
_NAME = re.compile(r"\s*name\s*=")


def _name_lines(text: str) -> Iterator[int]:
    """tomllib keeps no positions, so these are found apart."""
    after_header = False
    for number, line in enumerate(text.split("\n"), 1):
        if _HEADER.match(line):
            after_header = True
        elif after_header and _NAME.match(line):
            after_header = False
            yield number


def _packages(lock: dict[str, Any], text: str) -> Iterator[tuple[dict[str, Any], int]]:
    if not lock.keys() & {"package", "metadata", "version"}:
        raise ValueError("it has no list of packages")
    lines = _name_lines(text)
    for package in lock.get("package", ()):
        yield package, next(lines, 1)


def read_poetry(text: str, listing: Listing) -> None:
    for package, line in _packages(tomllib.loads(text), text):
        # "legacy" is any other index, and most of those mirror PyPI.
        source = package.get("source", {}).get("type", "legacy").lower()
        if source in ("legacy", "pypi"):
            for_development = package.get("category") == "dev" or (
                "main" not in package.get("groups", ["main"])
            )
            listing.add(package["name"], package.get("version"), line, for_development)
        else:
            is_local = source in ("directory", "file")
            listing.skip(package["name"], FROM_PATH if is_local else NOT_FROM_REGISTRY)


def read_uv(text: str, listing: Listing) -> None:
    lock = tomllib.loads(text)
    if "distribution" in lock:
        raise ValueError("it is in the format of uv before 0.3")
    members = lock.get("manifest", {}).get("members", ())
    for package, line in _packages(lock, text):
        name, source = package["name"], package.get("source", {"registry": ""})
        if "registry" in source:
            listing.add(name, package.get("version"), line)
        elif source.keys() & {"git", "url"}:
            listing.skip(name, NOT_FROM_REGISTRY)
        elif name not in members and "." not in source.values():
            listing.skip(name, FROM_PATH)


def read_cargo(text: str, listing: Listing) -> None:
    packages = list(_packages(tomllib.loads(text), text))
    needed = {
        wanted.split()[0]
        for package, _ in packages
        for wanted in package.get("dependencies", ())
    }
    for package, line in packages:
        name, source = package["name"], package.get("source", "")
        if source.startswith("git+"):
            listing.skip(name, NOT_FROM_REGISTRY)
        elif re.search(r"/crates\.io-index$|//index\.crates\.io/?$", source):
            listing.add(name, package.get("version"), line)
        elif source:
            listing.skip(name, "from another registry")
        elif name in needed:
            listing.skip(name, FROM_PATH)
