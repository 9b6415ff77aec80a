"""What an ecosystem provides so that its dependencies can be updated.

Its `Updater` finds `Project`s. A project resolves, downloads and installs by running the
ecosystem's own tools against the `Mirror`, for which the ecosystem provides an `Index`.
"""

import importlib
import importlib.util
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from sandbox import ToolError, ecosystems
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, Unsupported, reason_for
from sandbox.ecosystems.versions import parse_version
from sandbox.incomplete import Gap, Reason
from sandbox.wording import listed

if TYPE_CHECKING:
    from sandbox.ecosystems.mirror import Index, Mirror


@dataclass(frozen=True)
class Release:
    version: Version
    published: datetime | None
    # Yanked or deprecated.
    withdrawn: bool
    # The range of versions of the language's runtime that it runs on.
    runtime: str
    # False if the index gives a time for none of the package's releases.
    has_dated_index: bool = True


@dataclass(frozen=True)
class IndexView:
    """What the mirror shows one run of a resolver, by package name."""

    # The project has these now, so no rule hides them.
    in_use: Mapping[str, Set[Version]] = field(default_factory=dict)
    # Nothing newer is shown.
    ceilings: Mapping[str, Version] = field(default_factory=dict)
    # Offline, show only what was downloaded.
    installable: bool = False
    # Whether the versions that it picks for other packages go into the patch.
    pins_new_packages: bool = True


@dataclass(frozen=True)
class Candidates:
    """A dependency of a project, and the releases that could take its place."""

    name: str
    current: Version
    newer: list[Release]
    # Why a newer release does not suit the project, by its version.
    objections: Mapping[Version, str]
    # The newer versions that lie beyond an upper bound that someone wrote.
    capped: Set[Version] = frozenset()
    # The newer versions that are no major, whatever their numbers say.
    compatible: Set[Version] = frozenset()


@dataclass(frozen=True, order=True)
class Move:
    name: str
    old: Version
    new: Version


Moves = frozenset[Move]


@dataclass(frozen=True, order=True)
class Bump:
    """One new version, in every project that can take it."""

    ecosystem: Ecosystem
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
class Resolved:
    """A project after some moves."""

    # The new content of each file that changes.
    files: dict[str, bytes]
    # What its tests get installed: names and versions.
    packages: set[tuple[str, str]]
    # The moves that other pinned packages had to make.
    indirect_moves: Moves = frozenset()
    downloaded: bool = False
    # Why `packages` cannot be installed offline, if they cannot.
    missing: str = ""
    # A lock file to install from, for a project that commits none.
    temporary_lock: str = ""
    # The names of the packages that an install builds from source.
    built: Set[str] = frozenset()


@dataclass(frozen=True)
class Notes:
    """Where a maintainer reads what a release changes. A package's author wrote it all."""

    # Its release notes or changelog, or else its repository.
    url: str = ""
    # The changelog in its archive, whole.
    changelog: str = ""


class Project(ABC):
    """The manifests that are resolved and installed together."""

    ecosystem: Ecosystem
    # A package has one version in the whole project, so one move can force others.
    has_flat_tree = False
    # A command that starts the runtime and does nothing, if that alone can load packages.
    idle_command = ""
    # It installs what the environment's plan found, so it can run that plan's tests.
    takes_planned_tests = False
    # Its test command opens a package's files even with no test, so one must be seen to pass.
    needs_named_test = False

    def __init__(self, directory: str) -> None:
        self.directory = directory
        # The folder of the project that holds its checks in the environment's plan.
        self.planned_folder = directory
        self.label = self.ecosystem.title + f" in {directory}/" * (directory != ".")
        # The manifests and lock files, as committed.
        self.originals: dict[str, bytes] = {}
        # What is left alone on purpose, and what could not be checked.
        self.skipped: list[str] = []
        self.gaps: list[Gap] = []
        self.resolutions: dict[Moves, Resolved | Conflict] = {}

    def path(self, *parts: str) -> str:
        """From the repository's root."""
        return posixpath.normpath(posixpath.join(self.directory, *parts))

    def add_unknown(self, where: str, setting: str, names: Iterable[str]) -> None:
        why = f"{setting} does not have the version in use of {listed(names)}"
        self.gaps.append(Gap(Reason.NO_DATA, f"{where}: {why}"))

    @property
    def base(self) -> Resolved:
        found = self.resolutions[Moves()]
        assert isinstance(found, Resolved)
        return found

    def forget_unfetched(self) -> None:
        """Those that are needed offline are resolved again among what was downloaded."""
        self.resolutions = {
            moves: found
            for moves, found in self.resolutions.items()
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

    def resolved(self, bumps: list[Bump], mirror: "Mirror") -> Resolved:
        """Resolves each set of moves once. The base, with no bump, must come first."""
        if (moves := self.moves(bumps)) not in self.resolutions:
            try:
                self.resolutions[moves] = self.resolve(moves, mirror)
            except Conflict as conflict:
                self.resolutions[moves] = conflict
        found = self.resolutions[moves]
        if isinstance(found, Conflict):
            raise found
        return found

    @abstractmethod
    def candidates(self, mirror: "Mirror") -> list[Candidates]:
        """One for each dependency that the index knows. The base has been resolved."""

    @abstractmethod
    def resolve(self, moves: Moves, mirror: "Mirror") -> Resolved:
        """Raises Conflict if it cannot. Runs no code of the repository or of a package."""

    @abstractmethod
    def download(self, resolved: Resolved, mirror: "Mirror") -> None:
        """Puts into the mirror all that `install` will need."""

    @abstractmethod
    def install(self, resolved: Resolved, tree: Path, mirror: "Mirror") -> None:
        """Installs into a copy of the repository. Never called in the fetch step."""

    @abstractmethod
    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        """The package's files after `install`, without those that only describe it."""

    @abstractmethod
    def default_test(self, tree: Path) -> str:
        """The usual test command, or nothing if the project has no tests."""

    def own_checks(self, tree: Path) -> dict[str, str]:
        """Commands for what `default_test` leaves out, by name. They run in the root."""
        return {}

    def indirect_candidates(
        self, name: str, version: Version, mirror: "Mirror"
    ) -> Candidates | None:
        """For a pinned package that `candidates` leaves out, as no manifest names it.
        `resolve` then takes a move of it, and changes as little else as it can."""
        return None

    def parse_version(self, text: str) -> Version | None:
        """One that a lock file or an advisory names, as its moves need it."""
        return parse_version(text)

    def unseen_lock(self, root: Path) -> str:
        """Given the whole repository: what would have to change too, and cannot."""
        return ""

    def _listing(self, path: str, data: bytes) -> Listing:
        name, listing = posixpath.basename(path).lower(), Listing(path, self.ecosystem)
        for glob, lock in self.ecosystem.lock_files.items():
            if fnmatchcase(name, glob.lower()):
                lock.read(EditableFile(path, data).plain, listing)
                break
        return listing

    def pins_in(self, path: str, data: bytes) -> set[tuple[str, str]]:
        """The normalized names and exact versions in one of its files. The version of a
        package that comes from no index is empty."""
        listing = self._listing(path, data)
        others = listing.packages - {package for package, _ in listing.pinned}
        return set(listing.pinned) | {(package, "") for package in others}

    def spellings_in(self, path: str, data: bytes) -> dict[str, str]:
        """How a lock file writes each normalized name."""
        return {x.package: x.name for x in self._listing(path, data).pinned.values()}

    def repository(self, name: str, version: Version, mirror: "Mirror") -> str:
        """Where its source is, if that is known. Only in the fetch step."""
        return ""

    def notes(self, name: str, version: Version, mirror: "Mirror") -> Notes:
        """Only in the fetch step, after `download`."""
        return Notes()

    def install_scripts(
        self, resolved: Resolved, tree: Path
    ) -> dict[tuple[str, str], str]:
        """After `install`: what each name and version runs when it is installed or built."""
        return {}

    def load_commands(self, names: Set[str], tree: Path) -> dict[str, str]:
        """After `install`: for each of these packages, a command for bash that runs its
        install scripts, if `install` did not, and then imports or builds it."""
        return {}

    def source_edits(self, moves: Moves, tree: Path) -> dict[str, bytes]:
        """The new content of files that must change too, which a fetch step cannot see."""
        return {}

    def left_behind(self, moves: Moves, tree: Path) -> list[str]:
        """A sentence for each place that the patch leaves asking for an old version."""
        return []

    def decoy_files(self, tree: Path) -> set[Path]:
        """Installed files that only a program that reads every file would open."""
        return set()


@dataclass
class Discovery:
    """A repository's projects, and what could not be made into one."""

    projects: list[Project] = field(default_factory=list)
    # What is left alone on purpose, and what could not be checked.
    skipped: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # The details of those gaps that someone has to repair.
    errors: list[str] = field(default_factory=list)
    # Every manifest and lock file that the fetch step saw.
    seen: set[str] = field(default_factory=set)

    def add_gap(self, reason: Reason, detail: str) -> None:
        self.gaps.append(Gap(reason, detail))

    def add_error(self, error: ToolError, subject: str = "", hint: str = "") -> None:
        start = f"{subject} was not checked" if subject else "Not checked"
        self.add_gap(reason_for(error), detail := f"{start}: {error}{hint}")
        if not isinstance(error, Unsupported):
            self.errors.append(detail)

    def add_frozen(self, path: str) -> None:
        """For a manifest that must not get ahead of its lock file."""
        detail = f"{path} is left alone, as its lock file cannot be updated"
        self.add_gap(Reason.UNSUPPORTED, detail)

    def add_project(self, path: str, make: Callable[[], Project]) -> Project | None:
        """Adds the project of the manifest at `path`, or the reason why there is none."""
        try:
            self.projects.append(project := make())
            return project
        except ToolError as error:
            self.add_error(error)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            self.add_error(
                ToolError(f"{path} or its lock file will not parse: {error!r}")
            )
        return None


class Updater(ABC):
    ecosystem: Ecosystem
    index: type["Index"]
    # The only program that its package managers may start in the fetch step.
    runtime = ""
    # The names of files that a fetch step sees, and that it cannot update.
    frozen_files: Sequence[str] = ()
    # The names of lock files that a fetch step does not see, by their manifest's name.
    unseen_locks: Mapping[str, Sequence[str]] = {}

    @abstractmethod
    def updates(self, path: str) -> bool:
        """Whether `find_projects` needs this file."""

    @abstractmethod
    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        """`files` has the shallowest first. One that cannot be updated is empty."""

    def is_unseen_manifest(self, root: Path, path: str, seen: Set[str]) -> bool:
        """Whether this other file has dependencies that the files in `seen` lack."""
        return False

    def parse_range(self, text: str) -> Callable[[Version], bool] | None:
        """For what follows the name in a rule of `bump.ignore`, if it is in its syntax."""
        return None

    def test_environment(
        self, projects: list[Project], tree: Path, mirror: "Mirror"
    ) -> dict[str, str]:
        """Variables for a test command. `projects` are its own, and may be none."""
        return {}

    def stop(self) -> None:  # noqa: B027
        """Ends any process that it keeps. It may be used again afterwards."""


@cache
def updaters() -> list[Updater]:
    """Imported on demand, since an image that only audits may lack what they import."""
    names = (f"{each.__module__}.updater" for each in ecosystems.every())
    return [
        importlib.import_module(name).UPDATER
        for name in names
        if importlib.util.find_spec(name)
    ]


def stop_updaters() -> None:
    for updater in updaters():
        updater.stop()


def folders_with(paths: Iterable[str], *names: str) -> set[str]:
    return {folder_of(path) for path in paths if posixpath.basename(path) in names}


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def is_below(folder: str, others: Iterable[str]) -> bool:
    return any(each == "." or folder.startswith(each + "/") for each in others)


def shallow_first(path: str) -> tuple[int, str]:
    """A key to sort by."""
    return path.count("/") - (path == "."), path
