"""Groups a repository's Python manifests into projects that can be updated."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from functools import partial
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import ECOSYSTEM, environment
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.project import PythonProject
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.python.search import has_requirements_name
from sandbox.ecosystems.repository import MAX_FILE_BYTES
from sandbox.ecosystems.updates import (
    Discovery,
    Project,
    Updater,
    folder_of,
    folders_with,
    is_below,
    shallow_first,
)
from sandbox.incomplete import Reason
from sandbox.wording import listed

_REQUIREMENTS = re.compile(
    r"(.*/)?(([^/]*requirements|constraints)[^/]*|requirements/.*)\.txt", re.IGNORECASE
)


def _read_requirements(
    files: Mapping[str, bytes], found: Discovery
) -> dict[str, RequirementsFile]:
    every = {}
    for path in filter(_REQUIREMENTS.fullmatch, files):
        try:
            every[path] = RequirementsFile(path, files[path])
        except ToolError as error:
            found.add_error(error)
    for file in every.values():
        for detail in file.skipped:
            found.add_gap(Reason.UNSUPPORTED, detail)
        if unread := [path for path, _ in file.includes if path not in every]:
            detail = f"{file.path} includes what could not be read: {listed(unread)}"
            found.add_gap(Reason.UNREADABLE, detail)
    return every


class PythonUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = SimpleIndex
    runtime = "python3"
    frozen_files = ("Pipfile",)
    unseen_locks = {
        "pyproject.toml": ("pdm.lock", "pylock.toml", "pixi.lock", "requirements.lock")
    }

    def updates(self, path: str) -> bool:
        is_named = posixpath.basename(path) in ("pyproject.toml", *ECOSYSTEM.lock_files)
        return is_named or bool(_REQUIREMENTS.fullmatch(path))

    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        every = _read_requirements(files, found)
        own: dict[str, list[RequirementsFile]] = defaultdict(list)
        for path, file in every.items():
            folder = re.sub(r"(^|/)requirements(/.*)?$", "", folder_of(path))
            own[folder or "."].append(file)
        manifests = folders_with(files, "pyproject.toml")
        locked = folders_with(files, *ECOSYSTEM.lock_files)
        taken: set[str] = set()
        # Below these, a pyproject.toml may be a member of a lock file that cannot change.
        frozen: set[str] = set()
        for folder in sorted(manifests | set(own), key=shallow_first):
            path = posixpath.normpath(f"{folder}/pyproject.toml")
            has_manifest = folder in manifests and path not in taken
            if has_manifest and folder not in locked and is_below(folder, frozen):
                found.add_frozen(path)
                has_manifest = False
            if not has_manifest and not own[folder]:
                continue
            make = partial(
                PythonProject, folder, files, own[folder], every, has_manifest
            )
            if project := found.add_project(path, make):
                taken |= set(project.originals)
                continue
            for file in own[folder]:
                detail = f"{file.path} is left alone, as {path} was not checked"
                found.add_gap(Reason.UNREADABLE, detail)
            frozen |= {folder} & locked

    def is_unseen_manifest(self, root: Path, path: str, seen: Set[str]) -> bool:
        if posixpath.basename(path) in ("setup.py", "setup.cfg"):
            file = root / path
            is_readable = file.is_file() and file.stat().st_size <= MAX_FILE_BYTES
            return is_readable and b"install_requires" in file.read_bytes()
        compiled = path.removesuffix(".in") + ".txt"
        is_source = path.endswith(".in") and _REQUIREMENTS.fullmatch(compiled)
        return compiled not in seen if is_source else has_requirements_name(path)

    def parse_range(self, text: str) -> Callable[[Version], bool] | None:
        """Such as ">=5,<6"."""
        try:
            return partial(SpecifierSet(text).contains, prereleases=True)
        except InvalidSpecifier:
            return None

    def test_environment(
        self, projects: list[Project], tree: Path, mirror: Mirror
    ) -> dict[str, str]:
        """Activates the topmost project's environment."""
        if not projects:
            return {}
        assert isinstance(first := projects[0], PythonProject)
        folder = tree / first.directory
        return environment.variables(folder, first.testbed.prefix, mirror)


UPDATER = PythonUpdater()
