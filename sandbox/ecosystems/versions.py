"""Orders versions and their dates. One that cannot be ordered gives None."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from packaging.version import Version

# Keys from one ordering compare with each other.
Key = Any
Ordering = Callable[[str], Key]

# An exact version. Group 1 is all of it but the build metadata.
EXACT_SEMVER = r"(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.-]+)?"
# Advisories sometimes leave out the minor or the patch number.
_SEMVER = re.compile(
    r"v?(\d{1,30})(?:\.(\d{1,30}))?(?:\.(\d{1,30})(?:-([\w.-]{1,200}))?)?(?:\+[\w.-]+)?",
    re.ASCII,
)


@cache
def semver(text: str) -> Key:
    """SemVer 2.0 precedence, which also orders Go's pseudo-versions and +incompatible."""
    parts = _SEMVER.fullmatch(text.strip())
    if not parts:
        return None
    release = tuple(int(number or 0) for number in parts.group(1, 2, 3))
    if parts[4] is None:
        return release, True, ()
    labels = parts[4].split(".")
    return release, False, tuple((0, int(x)) if x.isdigit() else (1, x) for x in labels)


def parse_version(text: object) -> Version | None:
    """Updates and past decisions are compared as this type, in every ecosystem."""
    try:
        return Version(str(text))
    except ValueError:
        return None


def parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
