"""Groups a repository's package.json files into projects that can be updated."""

import posixpath
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import ECOSYSTEM, package_lock, semver
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.managers import NPM, Choice
from sandbox.ecosystems.npm.setup.packages import at
from sandbox.ecosystems.npm.update.npm_project import NpmProject, environment
from sandbox.ecosystems.updates import (
    Discovery,
    Project,
    Updater,
    folder_of,
    folders_with,
    is_below,
)
from sandbox.incomplete import Reason


def _project(folder: str, files: Mapping[str, bytes]) -> Project:
    locks = (path for name in NPM.lock_files if (path := at(folder, name)) in files)
    return NpmProject(folder, files, Choice(NPM, next(locks, "")))


class NpmUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = Registry
    runtime = "node"
    frozen_files = ("yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml")
    unseen_locks = {"package.json": ("bun.lock", "bun.lockb", "deno.lock")}

    def updates(self, path: str) -> bool:
        return posixpath.basename(path) in ("package.json", *package_lock.NAMES)

    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        locked = folders_with(files, *package_lock.NAMES)
        # Below these, a package.json may be a workspace of a lock file that cannot change.
        frozen = folders_with(files, *self.frozen_files)
        taken: set[str] = set()
        for path in (x for x in files if posixpath.basename(x) == "package.json"):
            folder = folder_of(path)
            if path in taken:
                if folder in locked:
                    detail = f"The lock file beside {path} is not its workspace's"
                    found.add_gap(Reason.UNSUPPORTED, detail)
            elif folder in frozen or (
                is_below(folder, frozen) and folder not in locked
            ):
                found.add_frozen(path)
            elif project := found.add_project(path, partial(_project, folder, files)):
                taken |= set(project.originals)
            else:
                frozen.add(folder)

    def parse_range(self, text: str) -> Callable[[Version], bool] | None:
        """Such as "@19.x"."""
        if not text.startswith("@") or not semver.is_range(text[1:]):
            return None
        return lambda x: semver.satisfies(f"{x.major}.{x.minor}.{x.micro}", text[1:])

    def test_environment(
        self, projects: list[Project], tree: Path, mirror: Mirror
    ) -> dict[str, str]:
        # CI ends the watch mode of npm's test runners. It is not set for other suites,
        # which often take it to mean that their servers are running.
        return environment(mirror) | ({"CI": "true"} if projects else {})

    def stop(self) -> None:
        semver.stop()


UPDATER = NpmUpdater()
