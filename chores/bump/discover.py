"""Finds a repository's projects, and names what of it cannot be updated."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from chores.audit.kinds import has_no_reader
from chores.bump.model import Project, Unsupported, reason_for
from chores.bump.npm.project import NpmProject
from chores.bump.python.project import PythonProject
from chores.bump.python.requirements import RequirementsFile
from chores.bump.text import listed
from sandbox import ToolError
from sandbox.incomplete import Gap, Reason

MAX_PROJECTS = 30
MAX_FILE = 16 << 20

_REQUIREMENTS = re.compile(
    r"(.*/)?(([^/]*requirements|constraints)[^/]*|requirements/.*)\.txt",
    re.IGNORECASE,
)
_SETUP = ("setup.py", "setup.cfg")
_READ = (
    *("pyproject.toml", "uv.lock", "poetry.lock"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json"),
)
_OTHER_NPM = ("yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml")
_OTHER = (*_OTHER_NPM, "Pipfile", "Cargo.toml", "go.mod")
# Lock files that a fetch step does not see, by the manifest that they belong to.
UNSEEN_LOCKS = {
    "package.json": ("bun.lock", "bun.lockb", "deno.lock"),
    "pyproject.toml": ("pdm.lock", "pylock.toml", "pixi.lock", "requirements.lock"),
}
_NOT_OWN = re.compile(
    r"(^|/)(node_modules|site-packages|\.?venv|_?vendor|third[_-]party|_*fixtures?_*|testdata)/"
)
_OLD_ON_PURPOSE = re.compile(r"(?<![a-z])(min|minimum|lowest|oldest)(?![a-z])[^/]*$")


@dataclass
class Found:
    projects: list[Project] = field(default_factory=list)
    # What is rightly left alone, and what could not be checked.
    skipped: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # Those of `gaps` that someone has to mend.
    faults: list[str] = field(default_factory=list)
    # Every manifest that was in sight.
    seen: set[str] = field(default_factory=set)

    def miss(self, reason: Reason, detail: str) -> None:
        self.gaps.append(Gap(reason, detail))

    def set_aside(self, error: ToolError, what: str = "", cure: str = "") -> None:
        said = (
            f"{what} was not checked: {error}{cure}"
            if what
            else f"Not checked: {error}"
        )
        self.miss(reason_for(error), said)
        if not isinstance(error, Unsupported):
            self.faults.append(said)


def _folder(path: str) -> str:
    return posixpath.dirname(path) or "."


def _shallow_first(path: str) -> tuple[int, str]:
    return path.count("/") - (path == "."), path


def _every_path(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names)


def _paths(root: Path) -> Iterator[str]:
    for path in _every_path(root):
        is_known = posixpath.basename(path) in (*_READ, *_OTHER, *_SETUP)
        if is_known or _REQUIREMENTS.fullmatch(path):
            yield path


def _read(root: Path, found: Found) -> dict[str, bytes]:
    files, left, missed = {}, defaultdict(list), defaultdict(list)
    found.seen = {path for path in _paths(root) if not path.endswith(_SETUP)}
    for path in sorted(found.seen, key=_shallow_first):
        if _NOT_OWN.search(path):
            left["Vendored, or test data"].append(path)
        elif _OLD_ON_PURPOSE.search(path):
            left["Old on purpose, by the name"].append(path)
        elif posixpath.basename(path) in _OTHER:
            missed[Reason.UNSUPPORTED, "This chore cannot update"].append(path)
            files[path] = b""
        elif (root / path).is_symlink() or (root / path).stat().st_size > MAX_FILE:
            reason = Reason.UNSUPPORTED if (root / path).is_symlink() else Reason.LIMIT
            why = f"A symbolic link, or larger than {MAX_FILE >> 20} MiB"
            missed[reason, why].append(path)
            # An empty lock file does not parse, which keeps its manifest from going ahead.
            files |= {path: b""} if "lock" in path or "shrinkwrap" in path else {}
        else:
            files[path] = (root / path).read_bytes()
    found.skipped += [f"{why}: {listed(paths)}" for why, paths in left.items()]
    for (reason, why), paths in missed.items():
        found.miss(reason, f"{why}: {listed(paths)}")
    return files


def _npm(files: dict[str, bytes], found: Found) -> None:
    taken: set[str] = set()
    # Below one of these, a package.json may be a workspace of a lock file that stays as it is.
    closed = {_folder(path) for path in files if posixpath.basename(path) in _OTHER_NPM}
    for path in (each for each in files if posixpath.basename(each) == "package.json"):
        folder = _folder(path)
        has_lock = any(
            path.removesuffix("package.json") + name in files for name in _READ[4:]
        )
        is_below = any(each == "." or folder.startswith(each + "/") for each in closed)
        if path in taken:
            if has_lock:
                found.miss(
                    Reason.UNSUPPORTED,
                    f"The lock file beside {path} is not its workspace's",
                )
        elif folder in closed or (is_below and not has_lock):
            found.miss(
                Reason.UNSUPPORTED,
                f"{path} is left alone, as its lock file cannot be updated",
            )
        elif project := _build(found, path, partial(NpmProject, folder, files)):
            taken |= set(project.originals)
        else:
            closed.add(folder)


def _build(found: Found, path: str, make: Callable[[], Project]) -> Project | None:
    try:
        project = make()
    except ToolError as error:
        found.set_aside(error)
        return None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        found.set_aside(ToolError(f"{path} or its lock file will not parse: {error!r}"))
        return None
    found.projects.append(project)
    return project


def _python(files: dict[str, bytes], found: Found) -> None:
    every: dict[str, RequirementsFile] = {}
    own: dict[str, list[RequirementsFile]] = defaultdict(list)
    for path in filter(_REQUIREMENTS.fullmatch, files):
        try:
            every[path] = RequirementsFile(path, files[path])
        except ToolError as error:
            found.set_aside(error)
            continue
        own[re.sub(r"(^|/)requirements(/.*)?$", "", _folder(path)) or "."].append(
            every[path]
        )
    for file in every.values():
        found.gaps += [Gap(Reason.UNSUPPORTED, each) for each in file.skipped]
        if unseen := [path for path, _ in file.includes if path not in every]:
            found.miss(
                Reason.UNREADABLE,
                f"{file.path} includes what could not be read: {listed(unseen)}",
            )
    manifests = {
        _folder(path) for path in files if posixpath.basename(path) == _READ[0]
    }
    taken: set[str] = set()
    closed: set[str] = set()
    for folder in sorted(manifests | set(own), key=_shallow_first):
        path = posixpath.normpath(f"{folder}/pyproject.toml")
        has_manifest = folder in manifests and path not in taken
        has_lock = any(
            posixpath.normpath(f"{folder}/{name}") in files for name in _READ[1:3]
        )
        if (
            has_manifest
            and not has_lock
            and any(e == "." or folder.startswith(e + "/") for e in closed)
        ):
            found.miss(
                Reason.UNSUPPORTED,
                f"{path} is left alone, as its lock file cannot be updated",
            )
            has_manifest = False
        if not has_manifest and not own[folder]:
            continue
        make = partial(PythonProject, folder, files, own[folder], every, has_manifest)
        if project := _build(found, path, make):
            taken |= set(project.originals)
        else:
            for file in own[folder]:
                found.miss(Reason.UNREADABLE, f"{file.path} is left alone with it")
            closed |= {folder} if has_lock else set()


def name_unseen(root: Path, found: Found) -> None:
    """With the whole repository at hand, tells what the fetch step was not shown."""

    def has_dependencies(path: Path) -> bool:
        is_plain = path.is_file() and path.stat().st_size <= MAX_FILE
        return path.name not in _SETUP or (
            is_plain and b"install_requires" in path.read_bytes()
        )

    def is_uncompiled(path: str) -> bool:
        is_source = path.endswith(".in") and _REQUIREMENTS.fullmatch(path[:-2] + "txt")
        return bool(is_source) and path[:-2] + "txt" not in found.seen

    unseen = [
        path
        for path in set(_paths(root)) - found.seen
        if not _NOT_OWN.search(path) and has_dependencies(root / path)
    ]
    unseen += [
        path
        for path in _every_path(root)
        if (has_no_reader(path) or is_uncompiled(path)) and not _NOT_OWN.search(path)
    ]
    if unseen:
        found.miss(
            Reason.UNSUPPORTED,
            f"Not checked, as a fetch step may not see it: {listed(unseen)}",
        )


def discover(root: Path) -> Found:
    found = Found()
    files = _read(root, found)
    _python(files, found)
    _npm(files, found)
    found.projects.sort(key=lambda project: _shallow_first(project.directory))
    if rest := found.projects[MAX_PROJECTS:]:
        found.miss(
            Reason.LIMIT,
            f"Past the limit of {MAX_PROJECTS} projects: {listed(each.label for each in rest)}",
        )
        del found.projects[MAX_PROJECTS:]
    return found
