"""What an update needs to know of any manager's lock file."""

import platform
import re
import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sandbox.ecosystems.npm.package_json import Declaration

_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_STANDARD_URL = r"(https?://.+/){name}/-/[^?#]+\.tgz(#\w+)?"


@dataclass(frozen=True)
class Locked:
    """A registry's package."""

    name: str
    version: str
    integrity: str = ""
    address: str = ""
    # Whether an install in this sandbox downloads it.
    is_needed: bool = True

    @property
    def registry(self) -> str:
        """Empty if the lock file names none, or something that is no registry."""
        pattern = _STANDARD_URL.format(name=re.escape(self.name))
        found = re.fullmatch(pattern, re.sub("(?i)%2f", "/", self.address))
        return found[1] if found else ""


@dataclass(frozen=True)
class Edge:
    """One package's need of another."""

    parent: str
    parent_version: str
    # What the parent calls it.
    key: str
    # Empty if the lock file does not have it.
    spec: str = ""


def runs_here(systems: Sequence[str], processors: Sequence[str]) -> bool:
    def admits(given: Sequence[str], value: str) -> bool:
        names = [given] if isinstance(given, str) else given
        only = [name for name in names if not name.startswith("!")]
        return f"!{value}" not in names and (not only or value in only or "any" in only)

    return admits(systems, "linux") and admits(processors, _CPU)


def registry_of(name: str, packages: Iterable[Locked]) -> str:
    """Where a lock file gets that package, its scope, or else most packages."""
    scope, every = name.partition("/")[0] + "/", list(packages)
    for related in (
        [each for each in every if each.name == name],
        [each for each in every if each.name.startswith(scope)],
        [each for each in every if not each.name.startswith("@")],
        every,
    ):
        if related:
            return statistics.mode(each.registry for each in related)
    return ""


class Lock(ABC):
    # With Unix line ends.
    text: str
    packages: list[Locked]
    # The names of those that come from Git, a URL or an archive.
    foreign: Sequence[str] = ()

    @property
    def versions(self) -> set[tuple[str, str]]:
        return {(each.name, each.version) for each in self.packages}

    @abstractmethod
    def version_of(self, folder: str, wanted: Declaration) -> str:
        """What a workspace gets from the registry for it, if anything."""

    @abstractmethod
    def dependents(self, name: str, version: str) -> Iterator[Edge]:
        """The needs that this version fills."""
