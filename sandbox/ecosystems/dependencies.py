"""What an ecosystem's readers make of a lock file or a manifest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from sandbox.incomplete import Gap

if TYPE_CHECKING:
    from sandbox.ecosystems import Ecosystem

# Reasons for `Listing.skip`. Each completes "2 packages ...".
NOT_FROM_REGISTRY = "from Git or a URL"
FROM_PATH = "from a local path"
NO_VERSION = "with no version"

_TOML_PACKAGE = re.compile(r"\s*\[\[\s*packages?\s*\]\]")
_TEST_DATA = re.compile(
    r"(^|/)(test[-_]?data|(__)?(test[-_]?)?fixtures?(__|[-_]\w+)?)/", re.IGNORECASE
)


def is_test_data(path: str) -> bool:
    return bool(_TEST_DATA.search(path))


@dataclass(frozen=True)
class Dependency:
    """One exact version of a package, and where it is written."""

    ecosystem: "Ecosystem"
    name: str
    version: str
    path: str
    line: int
    development_only: bool = False

    @property
    def package(self) -> str:
        return self.ecosystem.normalize(self.name)


@dataclass
class Entry:
    """What a file says of a package, besides the version that osv-scanner extracts."""

    name: str
    line: int
    # The names of the packages that it needs, if the file has them.
    needs: list[str] | None = None
    # A reason for `Listing.skip`.
    skip: str = ""
    # It is a part of the project or of its SDK, so there is nothing to check.
    is_own: bool = False
    is_direct: bool = False
    # Whether only development needs it, if the file says.
    development: bool | None = None
    # What code imports it as, and its name in the registry, if `name` is not those.
    modules: list[str] = field(default_factory=list)
    registry_name: str = ""


@dataclass(eq=False)
class Listing:
    """The dependencies in one file. A reader calls `add` or `skip` for each."""

    path: str
    ecosystem: "Ecosystem"
    # One for each package and version, at the first line that has it.
    pinned: dict[tuple[str, str], Dependency] = field(default_factory=dict)
    # The names that cannot be checked, by the reason.
    unchecked: dict[str, list[str]] = field(default_factory=dict)
    # Other gaps. The file's path is put before each.
    gaps: list[Gap] = field(default_factory=list)
    # The normalized name of every package that the file accounts for.
    packages: set[str] = field(default_factory=set)
    # Why no patch changes this file, if none does.
    why_not_patched: str = ""
    # The same for a package that has a reason of its own, by its name.
    why_it_stays: dict[str, str] = field(default_factory=dict)
    # A sentence for the report on what a file of this kind leaves out.
    caveat: str = ""
    # A sentence for the findings of a package whose version is uncertain, by its name.
    doubts: dict[str, str] = field(default_factory=dict)
    # What the reader of a `ScannedEcosystem` fills instead.
    entries: list[Entry] = field(default_factory=list)

    @property
    def project(self) -> PurePosixPath:
        """The folder of the project whose versions it gives."""
        return PurePosixPath(self.path).parent

    def add(
        self, name: str, version: object, line: int, development_only: bool = False
    ) -> None:
        if not isinstance(version, str) or not version:
            self.skip(name, NO_VERSION)
            return
        new = Dependency(
            self.ecosystem, name, version, self.path, line, development_only
        )
        self.packages.add(new.package)
        old = self.pinned.get((new.package, version))
        if old is None or (old.development_only and not development_only):
            self.pinned[new.package, version] = new

    def skip(self, name: str, why: str) -> None:
        """Reports the package as not examined."""
        self.packages.add(self.ecosystem.normalize(name))
        self.unchecked.setdefault(why, []).append(name)


@dataclass
class Manifest:
    """What a project asks for. A lock file beside or above it should have all of it."""

    # Of the package that it describes, if it says.
    name: str = ""
    version: str = ""
    needs: list[str] = field(default_factory=list)
    # The name, the version and the line of each exact pin.
    pins: list[tuple[str, str, int]] = field(default_factory=list)
    # `needs` may be incomplete, because only running the file would tell.
    has_unknown_needs: bool = False


@dataclass
class PinEdits:
    """The pins of one version that a patch can raise."""

    # The path, line and column at which the old version is written.
    positions: list[tuple[str, int, int]] = field(default_factory=list)
    # Why each of the other pins stays as it is.
    refusals: list[str] = field(default_factory=list)
    # Why not even `positions` may change, if so.
    objection: str = ""


def locate(text: str, pins: Iterable[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """Gives each pin the first line that looks like it, as parsers keep no positions."""

    def line(name: str, version: str) -> int:
        found = re.search(rf"{re.escape(name)}\b.{{0,200}}?{re.escape(version)}", text)
        offset = found.start() if found else max(0, text.find(name))
        return text.count("\n", 0, offset) + 1

    return [(*pin, line(*pin)) for pin in dict.fromkeys(pins)]


def table_pins(
    rows: Iterable[tuple[str, Any]], exact: re.Pattern[str]
) -> Iterator[tuple[str, str]]:
    """The pins in a table of names. A value is a range, a table with a `version`, or a
    list of those. `exact` matches a range that is a pin, with the version as group 1.
    """
    for name, wanted in rows:
        for each in wanted if isinstance(wanted, list) else [wanted]:
            version = each.get("version", "") if isinstance(each, dict) else each
            if found := exact.fullmatch(str(version)):
                yield name, found[1]


def toml_packages(
    lock: dict[str, Any], text: str, key: str = "package"
) -> Iterator[tuple[Any, int]]:
    """Each [[package]] of `lock`, which was parsed from `text`, with the line of its name."""
    if not lock.keys() & {key, "metadata", "version", "lock-version"}:
        raise ValueError("it has no list of packages")
    # tomllib keeps no positions, so the lines are found separately.
    lines, after_header = [], False
    for number, line in enumerate(text.split("\n"), 1):
        if _TOML_PACKAGE.match(line):
            after_header = True
        elif after_header and re.match(r"\s*name\s*=", line):
            after_header = False
            lines.append(number)
    return zip(lock.get(key, ()), chain(lines, repeat(1)), strict=False)
