"""All that the chores know of package ecosystems. Each folder here is one of them.

    NAME/ecosystem.toml  Its name in OSV, and the lists that the services need.
    NAME/__init__.py     Defines ECOSYSTEM, an `Ecosystem`: how its files are read.
    NAME/updater.py      Optional. Defines UPDATER, an `updates.Updater`: how a version
                         is changed, fetched, installed and tested.
    NAME/builder.py      Optional. Defines BUILDER, a `building.Builder`: how a project's
                         environment is made, and what its checks are.

A folder that has only a builder needs no ecosystem.toml and no ECOSYSTEM.

The modules beside this one are what the folders share.
"""

import fnmatch
import importlib
import pkgutil
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from sandbox.ecosystems import versions
from sandbox.ecosystems.dependencies import Dependency, Listing, Manifest, PinEdits
from sandbox.ecosystems.graph import Graph
from sandbox.ecosystems.imports import Imports

if TYPE_CHECKING:
    from sandbox.ecosystems.scan import Scan

# Files of ecosystems that have no folder. A folder that reads one takes precedence.
_OTHER_ECOSYSTEMS = re.compile(
    r"(podfile|shard)\.lock|(package|cartfile)\.resolved|vcpkg\.json|podfile|package\.swift"
    # Bills of materials, and osv-scanner's own list.
    r"|(.+\.)?(spdx(\.(json|ya?ml|rdf(\.xml)?))?|(cdx|bom)\.(json|xml))|osv-scanner(-custom)?\.json"
)


@dataclass(frozen=True)
class LockFormat:
    # Adds the packages in a file's text to the listing.
    read: Callable[[str, Listing], None]
    # What a maintainer runs to update one package, with NAME for its name.
    update_command: str = ""


class Ecosystem:
    """A subclass sets `title` and at least one reader. All else is optional.

    A reader gets text with Unix line ends, and raises ValueError, with the cause, if
    the file is broken. It runs no code and uses no network.
    """

    # Its name in reports.
    title: str
    # Readers by file name or glob. Letter case makes no difference.
    lock_files: Mapping[str, LockFormat] = {}
    manifests: Mapping[str, Callable[[str], Manifest]] = {}
    # A regular expression for the lower-case names of its files that have no reader, or
    # that only the audit reads.
    unsupported_files = ""
    # A folder of installed packages, whose own manifests are not the repository's.
    package_folder = ""
    # How its code imports packages. Without this, the audit says that it is unknown.
    imports: Imports | None = None
    # Weeks pass with no advisory, so the newest does not show how current a database is.
    has_rare_advisories = False

    def __init__(self) -> None:
        config = tomllib.loads((files(self.__module__) / "ecosystem.toml").read_text())
        self.osv_name: str = config["osv_name"]
        self.osv_lacks_zip: bool = config.get("osv_lacks_zip", False)
        # Regular expressions for the names of folders that an install makes.
        self.installed_folders: list[str] = config.get("installed_folders", [])
        globs = [*self.lock_files, *self.manifests]
        self._names = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)

    def __lt__(self, other: "Ecosystem") -> bool:
        return self.title < other.title

    def __reduce__(self) -> str:
        """Pickles a reference to the folder's one instance."""
        return "ECOSYSTEM"

    def reads(self, path: str) -> bool:
        """Whether it is one of `lock_files` or `manifests`."""
        return bool(self._names.fullmatch(posixpath.basename(path)))

    def normalize(self, name: str) -> str:
        """The spelling in which two names of one package are equal."""
        return name.lower()

    def learn_versions(self, versions: Iterable[str], seconds: float) -> None:
        """Called with all the versions that `version_key` is about to get."""

    def version_key(self, version: str) -> versions.Key:
        """A key to sort versions by, or None if this one cannot be ordered."""
        return versions.semver(version)

    def format_version(self, version: str) -> str:
        """One of OSV's versions, as the ecosystem's own tools spell it."""
        return version

    def covers(self, listing: Listing, manifest: str) -> bool:
        """Whether a file beside or above the manifest can be its lock file."""
        return True

    def graph(self, listing: Listing, scan: "Scan") -> Graph:
        """Asked for only if the file has a flawed package. It may raise as a reader does."""
        return Graph(self.normalize)

    def scan_other_file(self, path: str, scan: "Scan") -> None:
        """Called for each file that no ecosystem knows by name."""

    def finish_scan(self, scan: "Scan") -> None:
        """Called once, after every file that is known by name has been read."""

    def pin_edits(self, pins: list[Dependency], target: str, scan: "Scan") -> PinEdits:
        """How to raise one version to `target` offline, where that is safe."""
        return PinEdits()


@cache
def every() -> list[Ecosystem]:
    folders = (each.name for each in pkgutil.iter_modules(__path__) if each.ispkg)
    modules = (importlib.import_module(f"{__name__}.{name}") for name in folders)
    return sorted(each.ECOSYSTEM for each in modules if hasattr(each, "ECOSYSTEM"))


def reader_of(path: str) -> Ecosystem | None:
    return next((each for each in every() if each.reads(path)), None)


def is_unsupported(path: str) -> bool:
    """Whether the file is known to list dependencies, and at most the audit reads it."""
    name = posixpath.basename(path).lower()
    is_known = _OTHER_ECOSYSTEMS.fullmatch(name) or any(
        re.fullmatch(each.unsupported_files, name) for each in every()
    )
    return bool(is_known)
