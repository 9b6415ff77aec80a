"""Finds and reads every file in a repository that names dependencies."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from .. import plural
from .dependencies import CRATES, GO, NPM, PYPI, Listing, is_test_data, normalise
from .readers import (
    go_mod,
    manifests,
    npm_lock,
    pnpm_lock,
    requirements,
    toml_locks,
    yarn_lock,
)
from .readers.requirements import RequirementsFile
from .repository import Repository
from .wording import one_line, some

# File names are in lower case here, and match in any.
_LOCKS: dict[str, tuple[str, Callable[[str, Listing], None]]] = {
    "poetry.lock": (PYPI, toml_locks.read_poetry),
    "uv.lock": (PYPI, toml_locks.read_uv),
    "package-lock.json": (NPM, npm_lock.read),
    "npm-shrinkwrap.json": (NPM, npm_lock.read),
    "pnpm-lock.yaml": (NPM, pnpm_lock.read),
    "yarn.lock": (NPM, yarn_lock.read),
    "cargo.lock": (CRATES, toml_locks.read_cargo),
    "go.mod": (GO, go_mod.read),
}
_MANIFESTS = {
    "package.json": (NPM, manifests.read_package_json),
    "cargo.toml": (CRATES, manifests.read_cargo_toml),
    "pyproject.toml": (PYPI, manifests.read_pyproject),
}
_REQUIREMENTS = re.compile(
    r"(^|/)(requirements[^/]*|[^/]*[-_.]requirements|requirements/(?!readme|license)[^/]+)\.txt$"
)
_NOT_READ = re.compile(
    r"(pipfile|pdm|pixi|bun|deno|gemfile|composer|mix|pubspec|podfile|conan|gopkg|glide"
    r"|renv|rebar|paket|shard|requirements(-dev)?|stack\.yaml)\.lock|bun\.lockb|gems\.locked"
    r"|pylock\.(.+\.)?toml|conda-lock\.ya?ml|environment\.ya?ml|shrinkwrap\.yaml|pom\.xml"
    r"|.*gradle\.lockfile|build\.gradle(\.kts)?|packages\.(lock\.json|config)|.+\.csproj"
    r"|(package|cartfile)\.resolved|cabal\.project\.freeze|vcpkg\.json"
)
# These matter only where no file that is read stands beside or above them.
_NOT_READ_PYTHON = ("setup.py", "pipfile", "requirements.in")


@dataclass
class Inventory:
    listings: dict[str, Listing] = field(default_factory=dict)
    requirements: dict[str, RequirementsFile] = field(default_factory=dict)
    # Sentences on the files that were not read, and on what no lock file pins.
    gaps: list[str] = field(default_factory=list)
    unlocked: list[str] = field(default_factory=list)

    def installed_with(self, path: str) -> list[RequirementsFile]:
        """A requirements file, and all that it includes."""
        paths = [path]
        for current in paths:
            included = self.requirements[current].included_paths
            paths += [x for x in included if x not in paths and x in self.requirements]
        return [self.requirements[current] for current in paths]

    @cached_property
    def neighbours(self) -> dict[str, dict[str, RequirementsFile]]:
        """For each requirements file, those that pip can be given with it, by path."""
        found: dict[str, dict[str, RequirementsFile]] = {}
        for root in self.requirements:
            files = {file.listing.path: file for file in self.installed_with(root)}
            for path in files:
                found.setdefault(path, {}).update(files)
        return found


def _file_name(path: str) -> str:
    return posixpath.basename(path).lower()


class _Survey:
    def __init__(self, repository: Repository, deadline: float) -> None:
        self._repository = repository
        self._deadline = deadline
        self._found = Inventory()
        self._seen: set[str] = set()
        self._too_late: list[str] = []

    def run(self) -> Inventory:
        paths, installed = [], []
        for path in self._repository.paths:
            folder, is_installed, _ = f"/{path}".partition("/node_modules/")
            if is_installed:
                installed.append(f"{folder}/node_modules"[1:])
            else:
                paths.append(path)
        # If time runs out, the files that matter most have been read.
        paths.sort(key=lambda path: (is_test_data(path), path.count("/"), path))
        for path in paths:
            if _file_name(path) in _LOCKS:
                self._read_lock(path)
            elif _REQUIREMENTS.search(path.lower()):
                self._read_requirements(path)
        self._name_unpinned()
        self._name_unlocked([path for path in paths if not is_test_data(path)])
        self._note(
            "Files of a kind that is not read",
            [path for path in paths if _NOT_READ.fullmatch(_file_name(path))],
        )
        self._note("Committed packages, which are not searched", installed)
        self._note(
            "Files not read in time (a larger profile gives more)",
            self._too_late,
        )
        return self._found

    def _note(self, what: str, paths: list[str]) -> None:
        if paths:
            self._found.gaps.append(f"{what}: {some(paths)}")

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        """Turns whatever is wrong with one file into a gap."""
        try:
            yield
        except ValueError as error:
            self._found.gaps.append(f"{path} could not be read: {one_line(str(error))}")
        except (LookupError, TypeError, AttributeError, RecursionError):
            self._found.gaps.append(
                f"{path} could not be read: it lacks the structure of such a file"
            )

    def _take(self, path: str) -> str:
        """The file that `path` leads to, or "" if it is not to be read now."""
        real = self._repository.resolve(path)
        if real in self._seen:
            return ""
        self._seen.add(real)
        if time.monotonic() > self._deadline:
            self._too_late.append(real)
            return ""
        return real

    def _read_lock(self, path: str) -> None:
        ecosystem, read = _LOCKS[_file_name(path)]
        with self._reading(path):
            if real := self._take(path):
                listing = Listing(real, ecosystem)
                read(self._repository.text(real), listing)
                self._found.listings[real] = listing

    def _read_requirements(self, first: str) -> None:
        paths = [first]
        for path in paths:
            with self._reading(path):
                if real := self._take(path):
                    file = requirements.read(
                        self._repository.text(real), Listing(real, PYPI)
                    )
                    self._found.listings[real] = file.listing
                    self._found.requirements[real] = file
                    self._resolve_includes(file)
                    paths += file.included_paths

    def _resolve_includes(self, file: RequirementsFile) -> None:
        folder = posixpath.dirname(file.listing.path)
        for name in file.includes:
            path = posixpath.join(folder, name.replace("\\", "/"))
            try:
                file.included_paths.append(self._repository.resolve(path))
            except ValueError:
                shown = "a URL" if "://" in name else one_line(name)
                file.listing.gaps.append(
                    f"it includes {shown}, which is not in the repository"
                )

    def _name_unpinned(self) -> None:
        for path, file in self._found.requirements.items():
            pinned = {
                line.package
                for other in self._found.installed_with(path)
                for line in other.lines
                if line.pin and (other is not file or not line.marker)
            }
            for line in file.lines:
                if not line.pin and line.package not in pinned:
                    file.listing.skip(line.name, "not pinned to one version")

    def _name_unlocked(self, paths: list[str]) -> None:
        """Names what manifests ask for that no file beside or above them accounts for."""
        known: dict[tuple[str, PurePosixPath], set[str]] = {}
        for listing in self._found.listings.values():
            folder = PurePosixPath(listing.path).parent
            if folder.name.lower() == "requirements":
                folder = folder.parent
            known.setdefault((listing.ecosystem, folder), set()).update(
                listing.packages
            )

        def above(ecosystem: str, path: str) -> list[set[str]]:
            keys = ((ecosystem, folder) for folder in PurePosixPath(path).parents)
            return [known[key] for key in keys if key in known]

        read = []
        for path in paths:
            if _file_name(path) in _MANIFESTS:
                ecosystem, reader = _MANIFESTS[_file_name(path)]
                with self._reading(path):
                    if real := self._take(path):
                        read.append(
                            (path, ecosystem, reader(self._repository.text(real)))
                        )
        own = {(ecosystem, normalise(ecosystem, x.name)) for _, ecosystem, x in read}
        for path, ecosystem, manifest in read:
            listed = above(ecosystem, path)
            missing = sorted(
                package
                for package in {normalise(ecosystem, str(x)) for x in manifest.needs}
                if (ecosystem, package) not in own
                and not any(package in packages for packages in listed)
            )
            if missing:
                self._found.unlocked.append(
                    f"{path}: {plural(len(missing), 'package')} in no lock file that "
                    f"was read: {some(missing)}"
                )
        self._note(
            "Manifests with no lock file that was read",
            [
                x
                for x in paths
                if _file_name(x) in _NOT_READ_PYTHON and not above(PYPI, x)
            ],
        )


def survey(repository: Repository, deadline: float) -> Inventory:
    """Starts on no file after `deadline`, which is by time.monotonic()."""
    return _Survey(repository, deadline).run()
