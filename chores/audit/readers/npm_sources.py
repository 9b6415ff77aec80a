"""What the lock files of npm, pnpm and Yarn have in common."""

import re
from urllib.parse import unquote

from chores.audit.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing

_LOCAL = ("file:", "link:", "portal:", ".", "/")
_REGISTRY_TARBALL = re.compile(
    r"(?!git|file:|link:)\S*/(-|(?<!releases/)download)/(?!archive/)"
)
_TARBALL_NAME = re.compile(
    r"/((?:@[^/]+/)?([^/]+))/-/(?:@[^/]+/)?\2-(\d+\.\d+\.\d[^/]*)\.tgz"
)


def split_name(descriptor: str) -> tuple[str, str]:
    """Splits "@scope/name@rest" after the name."""
    name, _, rest = descriptor[1:].partition("@")
    return descriptor[:1] + name, rest


def foreign_source(location: str) -> str:
    """Says where a package is from, or "" if `location` is a registry's tarball."""
    if _REGISTRY_TARBALL.match(location):
        return ""
    return FROM_PATH if location.startswith(_LOCAL) else NOT_FROM_REGISTRY


def add_tarball(
    location: str, line: int, listing: Listing, for_dev: bool = False
) -> None:
    """npm and Yarn install what the address names, whatever the entry says it is."""
    if found := _TARBALL_NAME.search(unquote(location)):
        listing.add(found[1], found[3], line, for_dev)
