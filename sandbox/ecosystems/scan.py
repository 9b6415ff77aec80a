"""Finds and reads every file of a commit that names dependencies."""

import posixpath
import re
import time
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TypeVar

from sandbox import ecosystems
from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.dependencies import Listing, Manifest, is_test_data
from sandbox.ecosystems.editable import NOT_TEXT, unix_lines
from sandbox.ecosystems.repository import Repository, TooLarge
from sandbox.incomplete import Gap, Reason
from sandbox.text import decode
from sandbox.wording import first_few, one_line

LFS_POINTER = "version https://git-lfs"
# What a reader raises, besides ValueError, for a file with another structure.
MALFORMED = (LookupError, TypeError, AttributeError, RecursionError)

_Reader = TypeVar("_Reader")


def _by_name(readers: Mapping[str, _Reader], path: str) -> _Reader | None:
    name = posixpath.basename(path).lower()
    return next((readers[x] for x in readers if fnmatchcase(name, x.lower())), None)


def _require_readable(text: str) -> None:
    if "\0" in text:
        raise ValueError(NOT_TEXT)
    if text.startswith(LFS_POINTER):
        raise ValueError("it is stored in Git LFS")
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise ValueError("it has the markers of a merge conflict")


class Scan:
    """What a repository's files say of its dependencies. The constructor reads them."""

    def __init__(self, repository: Repository, deadline: float) -> None:
        """Starts on no file after `deadline`, which is a time.monotonic() value."""
        self.repository = repository
        self.listings: dict[str, Listing] = {}
        self.manifests: list[tuple[str, Ecosystem, Manifest]] = []
        # The files that no ecosystem knows by name, the most important first.
        self.other_paths: list[str] = []
        # The files that list dependencies and have no reader.
        self.unsupported: list[str] = []
        self.gaps: list[Gap] = []
        # Sentences on what is left unchecked on purpose.
        self.skipped: list[str] = []
        self._deadline = deadline
        self._too_late: list[str] = []
        # The reader that each file was given to.
        self._readers: dict[str, object] = {}
        self._run()

    def _run(self) -> None:
        folders = "|".join(filter(None, (x.package_folder for x in ecosystems.every())))
        package_folder = re.compile(rf"(?s)(|.*?/)({folders})(?=/)")
        paths, installed = [], []
        for path in self.repository.paths:
            if found := package_folder.match(path):
                installed.append(found[0])
            else:
                paths.append(path)
        # If time runs out, the files that matter most have been read.
        paths.sort(key=lambda path: (is_test_data(path), path.count("/"), path))
        for path in paths:
            self._read_by_name(path)
        for ecosystem in ecosystems.every():
            ecosystem.finish_scan(self)
        for reason, what, names in (
            (Reason.UNREADABLE, "Submodules, which are not fetched", self.repository.submodules),
            (Reason.UNSUPPORTED, "Files of a kind that is not read", self.unsupported),
            (Reason.UNSUPPORTED, "Committed packages, which are not searched", installed),
            (Reason.LIMIT, "Files not read in time (a larger profile gives more)", self._too_late),
        ):  # fmt: skip
            if names:
                self.gaps.append(Gap(reason, f"{what}: {first_few(names)}"))

    def _read_by_name(self, path: str) -> None:
        if ecosystem := ecosystems.reader_of(path):
            if lock := _by_name(ecosystem.lock_files, path):
                self._read_lock(path, ecosystem, lock)
            elif reader := _by_name(ecosystem.manifests, path):
                self.read_manifest(path, ecosystem, reader)
        elif ecosystems.is_unsupported(path):
            self.unsupported.append(path)
        else:
            self.other_paths.append(path)
            for ecosystem in ecosystems.every():
                ecosystem.scan_other_file(path, self)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def beside(self, listing: Listing, *names: str) -> str:
        """The text of the first such manifest in the folder of `listing`, or ""."""
        wanted = [str(listing.project / name).lower() for name in names]
        paths = (path for path, *_ in self.manifests if path.lower() in wanted)
        return next(map(self.text, paths), "")

    def manifests_of(self, listing: Listing) -> list[str]:
        """Those beside and below it that have no nearer lock file, the highest first."""
        projects = {
            other.project
            for other in self.listings.values()
            if other.ecosystem is listing.ecosystem
            and _by_name(other.ecosystem.lock_files, other.path) is not None
        }

        def project_of(path: str) -> PurePosixPath | None:
            return next((x for x in PurePosixPath(path).parents if x in projects), None)

        own = (path for path, kind, _ in self.manifests if kind is listing.ecosystem)
        paths = (path for path in own if project_of(path) == listing.project)
        return sorted(paths, key=lambda path: path.count("/"))

    def reader(self, path: str) -> object:
        """The one that the file was given to."""
        return self._readers.get(path)

    def was_read(self, path: str) -> bool:
        return path in self._readers

    def has_time_for(self, path: str) -> bool:
        """If not, the file is reported as not read."""
        is_late = time.monotonic() > self._deadline
        self._too_late += [path] * is_late
        return not is_late

    def text(self, path: str) -> str:
        """With Unix line ends. Raises ValueError if the file cannot be had."""
        data = self.repository.read(self.repository.resolve(path))
        return unix_lines(decode(data).content)

    def read(self, path: str, reader: object, use: Callable[[str, str], None]) -> None:
        """Calls `use` with the real path and the text, unless `reader` has had that file.

        Whatever is wrong with the file becomes a gap.
        """
        try:
            real = self.repository.resolve(path)
            if real not in self._readers:
                self._readers[real] = reader
                if self.has_time_for(real):
                    _require_readable(text := self.text(real))
                    use(real, text)
            elif self._readers[real] != reader:
                raise ValueError("a link or an include makes it two kinds of file")
            return
        except TooLarge as error:
            reason, why = Reason.LIMIT, str(error)
        except ValueError as error:
            reason, why = Reason.UNREADABLE, one_line(str(error))
        except MALFORMED:
            reason, why = Reason.UNREADABLE, "it lacks the structure of such a file"
        self.gaps.append(Gap(reason, f"{path} could not be read: {why}"))

    def _read_lock(self, path: str, ecosystem: Ecosystem, lock: LockFormat) -> None:
        def use(real: str, text: str) -> None:
            if not text.strip():
                raise ValueError("it is empty")
            command = f" (`{lock.update_command}`)" * bool(lock.update_command)
            why = f"new checksums need the package manager{command}"
            listing = Listing(real, ecosystem, why_not_patched=why)
            lock.read(text, listing)
            self.listings[real] = listing

        self.read(path, lock.read, use)

    def read_manifest(
        self, path: str, ecosystem: Ecosystem, reader: Callable[[str], Manifest]
    ) -> None:
        def use(real: str, text: str) -> None:
            if text.strip():
                self.manifests.append((real, ecosystem, reader(text)))

        self.read(path, reader, use)
