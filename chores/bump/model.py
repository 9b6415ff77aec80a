"""What the parts of the chore hand each other."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from sandbox import ToolError
from sandbox.incomplete import Gap, Reason

if TYPE_CHECKING:
    from chores.bump.mirror import Mirror


class Unsupported(ToolError):
    """The repository is sound, but uses something that this chore cannot update."""


class Conflict(ToolError):
    """No set of versions satisfies every requirement."""


class Unavailable(ToolError):
    """An index did not give what was needed."""


class Refused(Unavailable):
    """A release needs what a fetch step may not do."""


class OutOfTime(ToolError):
    """The step is about to be killed."""


class OutOfResources(ToolError):
    """A program ran out of memory, processes or disk."""


def reason_for(error: ToolError) -> Reason:
    if isinstance(error, Unsupported | Refused):
        return Reason.UNSUPPORTED
    if isinstance(error, OutOfTime | OutOfResources):
        return Reason.LIMIT
    return Reason.NO_DATA if isinstance(error, Unavailable) else Reason.UNREADABLE


@dataclass(frozen=True)
class Release:
    version: Version
    published: datetime | None
    # Yanked or deprecated.
    withdrawn: bool
    # The range of Python or Node.js that it runs on.
    runtime: str
    # False if the index gives a time for none of the package's releases.
    has_dated_index: bool = True


@dataclass(frozen=True)
class View:
    """What the mirror shows one run of a resolver, by package name."""

    # The project has these now, so no rule hides them.
    in_use: Mapping[str, Set[Version]] = field(default_factory=dict)
    # Nothing newer is shown.
    ceilings: Mapping[str, Version] = field(default_factory=dict)
    # Offline, show only what was downloaded.
    installable: bool = False
    # The versions that it picks for packages that are not in use go into the patch.
    pins_newcomers: bool = True


@dataclass(frozen=True)
class Offer:
    """A dependency of a project, and the releases that could take its place."""

    name: str
    current: Version
    newer: list[Release]
    # Why a newer release does not suit the project, by its version.
    unfit: Mapping[Version, str]
    # The newer versions that lie beyond an upper bound that someone wrote.
    capped: Set[Version] = frozenset()


@dataclass(frozen=True, order=True)
class Move:
    name: str
    old: Version
    new: Version


Moves = frozenset[Move]


@dataclass(frozen=True, order=True)
class Bump:
    """One new version, in every project that can take it."""

    ecosystem: str
    name: str
    new: Version
    major: bool
    # A project's label, and the version that it has.
    uses: tuple[tuple[str, Version], ...]

    @property
    def key(self) -> str:
        return f"{self.name}@{self.new}".lower()

    @property
    def old(self) -> str:
        return ", ".join(map(str, sorted({old for _, old in self.uses})))


@dataclass
class Locked:
    """A project after some moves."""

    # The new content of each file that changes.
    files: dict[str, bytes]
    # What its tests get installed: names and versions.
    packages: set[tuple[str, str]]
    # What other pinned packages had to do.
    along: Moves = frozenset()
    downloaded: bool = False
    # Why `packages` cannot be installed offline, if they cannot.
    missing: str = ""
    # A lock file to install from, for a project that commits none.
    stand_in: str = ""


class Project(ABC):
    """The manifests that are resolved and installed together."""

    ecosystem: str

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.label = self.ecosystem + f" in {directory}/" * (directory != ".")
        # The manifests and lock files, as committed.
        self.originals: dict[str, bytes] = {}
        # What of it is rightly left alone, and what could not be checked.
        self.skipped: list[str] = []
        self.gaps: list[Gap] = []
        self.locks: dict[Moves, Locked | Conflict] = {}

    def path(self, *parts: str) -> str:
        """From the repository's root."""
        return posixpath.normpath(posixpath.join(self.directory, *parts))

    @property
    def base(self) -> Locked:
        found = self.locks[Moves()]
        assert isinstance(found, Locked)
        return found

    def forget_unfetched(self) -> None:
        """Offline, those are resolved again among the packages that were downloaded."""
        self.locks = {
            moves: found
            for moves, found in self.locks.items()
            if not moves
            or isinstance(found, Conflict)
            or found.downloaded
            or found.missing
        }

    def moves(self, bumps: list[Bump]) -> Moves:
        return frozenset(
            Move(bump.name, old, bump.new)
            for bump in bumps
            for label, old in bump.uses
            if label == self.label
        )

    def locked(self, moves: Moves, mirror: "Mirror") -> Locked:
        """Resolves each set of moves once. The base must come first."""
        if moves not in self.locks:
            try:
                self.locks[moves] = self.lock(moves, mirror)
            except Conflict as conflict:
                self.locks[moves] = conflict
        found = self.locks[moves]
        if isinstance(found, Conflict):
            raise found
        return found

    @abstractmethod
    def offers(self, mirror: "Mirror") -> list[Offer]:
        """One for each dependency that the index knows."""

    @abstractmethod
    def lock(self, moves: Moves, mirror: "Mirror") -> Locked:
        """Runs no code of the repository or of any package."""

    @abstractmethod
    def download(self, locked: Locked, mirror: "Mirror") -> None:
        """Puts into the mirror all that `install` will need."""

    @abstractmethod
    def install(self, locked: Locked, tree: Path, mirror: "Mirror") -> None:
        """Installs into a copy of the repository. Never called in the fetch step."""

    @abstractmethod
    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        """The package's files after `install`, without those that only describe it."""

    @abstractmethod
    def default_test(self, tree: Path) -> str:
        """The usual test command, or nothing if the project has no tests."""

    def companions(self, moves: Moves, tree: Path) -> dict[str, bytes]:
        """The new content of files that must follow, which a fetch step cannot see."""
        return {}
