"""Tells a registry's packages from those that come from Git, a URL or a path."""

import re
from urllib.parse import unquote

from sandbox.ecosystems.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing

NAME = r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*"
# A range, a tag or an alias: neither a URL, a Git repository nor a path.
_FROM_REGISTRY = re.compile(
    rf"(npm:{NAME}(@|$))?(?!\.|.*\.(tgz|tar|tar\.gz)$)[\w\s.*^~<>=|+-]*", re.IGNORECASE
)
_LOCAL = ("file:", "link:", "portal:", ".", "/")
_REGISTRY_TARBALL = re.compile(
    r"(?!git|file:|link:)\S*/(-|(?<!releases/)download)/(?!archive/)"
)
_TARBALL_NAME = re.compile(
    r"/((?:@[^/]+/)?([^/]+))/-/(?:@[^/]+/)?\2-(\d+\.\d+\.\d[^/]*)\.tgz"
)


def from_registry(spec: object) -> bool:
    return isinstance(spec, str) and bool(_FROM_REGISTRY.fullmatch(spec))


def tarball_path(name: str, version: str) -> str:
    return f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"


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
