"""Finds and reads every file in a repository that names dependencies."""

import posixpath
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chores.audit import kinds, unlocked
from chores.audit.dependencies import PYPI, Listing, is_test_data
from chores.audit.inventory import Inventory
from chores.audit.kinds import Likelihood, file_name
from chores.audit.readers import manifests, requirements
from chores.audit.readers.manifests import Manifest
from chores.audit.readers.requirements import RequirementsFile
from chores.audit.repository import LFS, MAX_FILE_BYTES, Empty, Repository, TooLarge
from chores.audit.wording import one_line, some
from sandbox.incomplete import Gap, Reason

# A larger file is opened only if its name suggests that it lists dependencies.
MAX_UNNAMED_BYTES = 1 << 20


class _Survey:
    def __init__(self, repository: Repository, deadline: float) -> None:
        self._repository = repository
        self._deadline = deadline
        self._found = Inventory()
        # The reader that each file has had.
        self._seen: dict[str, object] = {}
        self._too_late: list[str] = []
        self._not_read: list[str] = []
        self._manifests: list[tuple[str, str, Manifest]] = []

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
        likelihoods = {path: kinds.of_requirements(path) for path in paths}
        for path in paths:
            if file_name(path) in kinds.LOCKS:
                self._read_lock(path)
            elif file_name(path) in kinds.MANIFESTS:
                self._read_manifest(path, *kinds.MANIFESTS[file_name(path)])
            elif kinds.has_no_reader(path):
                self._not_read.append(path)
            elif likelihoods[path] is Likelihood.CERTAIN:
                self._read_requirements(path)
        for likelihood in (
            Likelihood.LIKELY,
            Likelihood.SUGGESTED,
            Likelihood.POSSIBLE,
            Likelihood.REMOTE,
        ):
            for path in paths:
                if likelihoods[path] is likelihood:
                    self._read_by_content(path, likelihood)
        unlocked.name_unpinned(self._found)
        unlocked.add_manifests(self._manifests, self._found)
        for reason, what, files in (
            (
                Reason.UNREADABLE,
                "Submodules, which are not fetched",
                self._repository.submodules,
            ),
            (
                Reason.UNSUPPORTED,
                "Files of a kind that is not read",
                self._not_read,
            ),
            (
                Reason.UNSUPPORTED,
                "Committed packages, which are not searched",
                installed,
            ),
            (
                Reason.LIMIT,
                "Files not read in time (a larger profile gives more)",
                self._too_late,
            ),
        ):
            if files:
                self._found.gaps.append(Gap(reason, f"{what}: {some(files)}"))
        return self._found

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        """Turns whatever is wrong with one file into a gap."""
        try:
            yield
            return
        except TooLarge as error:
            reason, why = Reason.LIMIT, str(error)
        except ValueError as error:
            reason, why = Reason.UNREADABLE, one_line(str(error))
        except (LookupError, TypeError, AttributeError, RecursionError):
            reason, why = Reason.UNREADABLE, "it lacks the structure of such a file"
        self._found.gaps.append(Gap(reason, f"{path} could not be read: {why}"))

    def _is_too_late(self, path: str) -> bool:
        is_late = time.monotonic() > self._deadline
        self._too_late += [path] * is_late
        return is_late

    def _take(self, path: str, reader: object) -> str:
        """The file that `path` leads to, or "" if it is not to be read now."""
        real = self._repository.resolve(path)
        if real in self._seen:
            if self._seen[real] != reader:
                raise ValueError("a link or an include makes it two kinds of file")
            return ""
        self._seen[real] = reader
        return "" if self._is_too_late(real) else real

    def _read_lock(self, path: str) -> None:
        ecosystem, read = kinds.LOCKS[file_name(path)]
        with self._reading(path):
            if real := self._take(path, read):
                listing = Listing(real, ecosystem)
                read(self._repository.text(real), listing)
                self._found.listings[real] = listing

    def _read_manifest(
        self, path: str, ecosystem: str, read: Callable[[str], Manifest]
    ) -> None:
        with self._reading(path):
            if real := self._take(path, read):
                try:
                    text = self._repository.text(real)
                except Empty:
                    return
                self._manifests.append((real, ecosystem, read(text)))

    def _read_requirements(self, first: str) -> None:
        paths = [first]
        for path in paths:
            with self._reading(path):
                if real := self._take(path, requirements.read):
                    file = requirements.read(
                        self._repository.text(real), Listing(real, PYPI)
                    )
                    self._found.listings[real] = file.listing
                    self._found.requirements[real] = file
                    self._resolve_includes(file)
                    paths += file.included_paths

    def _read_by_content(self, path: str, likelihood: Likelihood) -> None:
        """Judges a file whose name leaves it open."""
        is_named = kinds.is_pips_ending(path) or likelihood is Likelihood.SUGGESTED
        is_small = self._repository.size(path) <= MAX_UNNAMED_BYTES
        if path in self._seen or not (is_named or is_small) or self._is_too_late(path):
            return
        is_likely = likelihood is Likelihood.LIKELY
        try:
            text = self._repository.unchecked_text(self._repository.resolve(path))
        except ValueError as error:
            if is_likely:
                self._read_requirements(path)
            elif isinstance(error, TooLarge):
                self._found.left_alone.append(
                    f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, so it is taken "
                    "to be data and not a requirements file"
                )
            return
        if kinds.is_conda_environment(path, text):
            self._not_read.append(path)
        elif kinds.may_be_script(path) and manifests.SCRIPT_BLOCK.search(text):
            self._read_manifest(path, PYPI, manifests.read_script)
        elif (is_likely and text.startswith(LFS)) or (
            text.strip() and kinds.is_requirements(text, likelihood)
        ):
            self._read_requirements(path)
            if not is_likely and path in self._found.requirements:
                self._found.requirements[path].is_guessed = True

    def _resolve_includes(self, file: RequirementsFile) -> None:
        folder = posixpath.dirname(file.listing.path)
        for name in file.includes:
            path = posixpath.join(folder, name.replace("\\", "/"))
            try:
                file.included_paths.append(self._repository.resolve(path))
            except ValueError:
                shown = "a URL" if "://" in name else one_line(name)
                why = f"it includes {shown}, which is not in the repository"
                file.listing.gaps.append(Gap(Reason.UNREADABLE, why))


def survey(repository: Repository, deadline: float) -> Inventory:
    """Starts on no file after `deadline`, which is by time.monotonic()."""
    return _Survey(repository, deadline).run()
