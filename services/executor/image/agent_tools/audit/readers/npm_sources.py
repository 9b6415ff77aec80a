"""What the lock files of npm, pnpm and Yarn have in common."""

import re

from ..dependencies import FROM_PATH, NOT_FROM_REGISTRY

_LOCAL = ("file:", "link:", "portal:", ".", "/")
_REGISTRY_TARBALL = re.compile(
    r"(?!git|file:|link:)\S*/(-|(?<!releases/)download)/(?!archive/)"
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
