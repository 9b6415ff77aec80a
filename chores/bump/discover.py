"""Finds a repository's projects, and names the files that cannot be updated."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sandbox import ecosystems
from sandbox.ecosystems.repository import MAX_FILE_BYTES
from sandbox.ecosystems.updates import Discovery, Project, shallow_first, updaters
from sandbox.incomplete import Reason
from sandbox.tools.files.common import walk
from sandbox.wording import listed

MAX_PROJECTS = 30

_VENDORED = ("_?vendor", "third[_-]party", "_*fixtures?_*", "testdata")
_OLD_ON_PURPOSE = re.compile(r"(?<![a-z])(min|minimum|lowest|oldest)(?![a-z])[^/]*$")


def _is_vendored(path: str) -> bool:
    installed = (x for each in ecosystems.every() for x in each.installed_folders)
    return bool(re.search(rf"(^|/)({'|'.join([*_VENDORED, *installed])})/", path))


def _is_updated(path: str) -> bool:
    return any(updater.updates(path) for updater in updaters())


def _is_frozen(path: str) -> bool:
    """Whether it is a manifest or a lock file that nothing here can update."""
    ecosystem = ecosystems.reader_of(path)
    if ecosystem and all(each.ecosystem is not ecosystem for each in updaters()):
        return True
    return any(posixpath.basename(path) in each.frozen_files for each in updaters())


def _every_path(root: Path) -> Iterator[str]:
    return (file.relative_to(root).as_posix() for file in walk(root))


def _read(root: Path, found: Discovery) -> dict[str, bytes]:
    files, skipped, gaps = {}, defaultdict(list), defaultdict(list)
    locks = {name for each in ecosystems.every() for name in each.lock_files}
    found.seen = {x for x in _every_path(root) if _is_updated(x) or _is_frozen(x)}
    for path in sorted(found.seen, key=shallow_first):
        file = root / path
        if _is_vendored(path):
            skipped["Vendored, or test data"].append(path)
        elif _OLD_ON_PURPOSE.search(path):
            skipped["Old on purpose, by the name"].append(path)
        elif _is_frozen(path):
            gaps[Reason.UNSUPPORTED, "This chore cannot update"].append(path)
            files[path] = b""
        elif file.is_symlink() or file.stat().st_size > MAX_FILE_BYTES:
            reason = Reason.UNSUPPORTED if file.is_symlink() else Reason.LIMIT
            why = f"A symbolic link, or larger than {MAX_FILE_BYTES >> 20} MiB"
            gaps[reason, why].append(path)
            # An empty lock file does not parse, which keeps its manifest from changing.
            files |= {path: b""} if file.name in locks else {}
        else:
            files[path] = file.read_bytes()
    found.skipped += [f"{why}: {listed(paths)}" for why, paths in skipped.items()]
    for (reason, why), paths in gaps.items():
        found.add_gap(reason, f"{why}: {listed(paths)}")
    return files


def discover(root: Path) -> Discovery:
    found = Discovery()
    files = _read(root, found)
    for updater in updaters():
        updater.find_projects(files, found)
    found.projects.sort(key=lambda project: shallow_first(project.directory))
    if rest := [project.label for project in found.projects[MAX_PROJECTS:]]:
        detail = f"Past the limit of {MAX_PROJECTS} projects: {listed(rest)}"
        found.add_gap(Reason.LIMIT, detail)
        del found.projects[MAX_PROJECTS:]
    return found


def report_unseen(root: Path, found: Discovery) -> None:
    """Given the whole repository, adds a gap for the files that the fetch step did not see."""

    def has_dependencies(path: str) -> bool:
        return (
            _is_updated(path)
            or _is_frozen(path)
            or ecosystems.is_unsupported(path)
            or any(x.is_unseen_manifest(root, path, found.seen) for x in updaters())
        )

    paths = (path for path in _every_path(root) if path not in found.seen)
    if unseen := [x for x in paths if has_dependencies(x) and not _is_vendored(x)]:
        detail = f"Not checked, as the fetch step does not read it: {listed(unseen)}"
        found.add_gap(Reason.UNSUPPORTED, detail)


def unseen_lock(project: Project, root: Path) -> str | None:
    """One of the project's lock files that the fetch step could not see, if there is one."""
    beside = (
        posixpath.join(posixpath.dirname(path), name)
        for path in project.originals
        for updater in updaters()
        for name in updater.unseen_locks.get(posixpath.basename(path), ())
    )
    found = next((path for path in beside if (root / path).exists()), None)
    return found or project.unseen_lock(root)
