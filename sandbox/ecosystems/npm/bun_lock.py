"""Reads bun.lock."""

import re
from typing import Any

from sandbox.ecosystems.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing
from sandbox.ecosystems.npm import json_text
from sandbox.ecosystems.npm.locations import add_tarball, split_name


def fields_of(row: list[Any]) -> dict[str, Any]:
    """Their place in a package's list depends on where it is from."""
    return next((each for each in row if isinstance(each, dict)), {})


def read(text: str, listing: Listing) -> None:
    lock = json_text.parse_leniently(text)
    if "lockfileVersion" not in lock:
        raise ValueError("it has no lockfileVersion")
    for row in lock.get("packages", {}).values():
        name, source = split_name(row[0])
        line = getattr(fields_of(row), "line", 1)
        if re.fullmatch(r"\d[\w.+-]*", source):
            listing.add(name, source, line)
            add_tarball(str(row[1]), line, listing)
        elif source.startswith(("file:", "link:", ".", "/")):
            listing.skip(name, FROM_PATH)
        elif not source.startswith(("workspace:", "root:")):
            listing.skip(name, NOT_FROM_REGISTRY)
