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


class SemVer(Version):
    """A Version that keeps its spelling and SemVer's order, which PEP 440 does not for
    1.0.0-1, 1.0.0+zstd.1.5 or a pseudo-version of Go."""

    def __init__(self, text: str) -> None:
        parts = _SEMVER.fullmatch(text)
        if not parts or parts[3] is None:
            raise ValueError(f"{text[:80]!r} is not a semantic version")
        self._text = text
        # Where it can, it equals what `parse_version` makes of the same text.
        plain = parse_version(text)
        if not plain or plain.is_prerelease != bool(parts[4]):
            label = ".".join(re.findall(r"[a-zA-Z\d]+", text[parts.end(3) :])) or "0"
            text = f"{text[: parts.end(3)]}{'.dev0' * bool(parts[4])}+{label}"
        super().__init__(text)

    @classmethod
    def parse(cls, text: object) -> "SemVer | None":
        try:
            return cls(str(text))
        except ValueError:
            return None

    def __str__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[type["SemVer"], tuple[str]]:
        return SemVer, (self._text,)

    @property
    def public(self) -> str:
        """In PEP 440, since a range such as that of `bump.ignore` parses it again."""
        return super().__str__()

    @property
    def local(self) -> None:
        """Build metadata marks no private build, as a local version does."""

    def __lt__(self, other: Any) -> bool:
        if isinstance(other, SemVer):
            return bool(semver(self._text) < semver(other._text))
        return super().__lt__(other)

    def __gt__(self, other: Any) -> bool:
        return other < self if isinstance(other, SemVer) else super().__gt__(other)

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other


def parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
