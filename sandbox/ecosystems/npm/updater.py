"""Groups a repository's package.json files into projects that can be updated."""

import os
import posixpath
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm import ECOSYSTEM, semver
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup import managers
from sandbox.ecosystems.npm.setup.managers import BERRY, NPM, PNPM, YARN, Choice
from sandbox.ecosystems.npm.setup.packages import Package, at
from sandbox.ecosystems.npm.update.npm_project import NpmProject, environment
from sandbox.ecosystems.npm.update.pnpm_project import PnpmProject
from sandbox.ecosystems.npm.update.project import NodeProject
from sandbox.ecosystems.npm.update.workspace import PNPM_SETTINGS
from sandbox.ecosystems.npm.update.yarn_project import BerryProject, ClassicProject
from sandbox.ecosystems.updates import (
    Discovery,
    Project,
    Updater,
    folder_of,
    folders_with,
    is_below,
)
from sandbox.incomplete import Reason
from sandbox.tools.setup.tree import FileTree

_LOCKS = (*NPM.lock_files, *PNPM.lock_files, *YARN.lock_files)
_PROJECTS: dict[str, Callable[[str, Mapping[str, bytes], Choice], Project]] = {
    NPM.name: NpmProject,
    PNPM.name: PnpmProject,
    YARN.name: ClassicProject,
    BERRY.name: BerryProject,
}


def _project(folder: str, files: Mapping[str, bytes]) -> Project:
    """The lock file decides on the manager. With none, npm serves unless it cannot."""
    tree = FileTree.of(files)
    root = Package.read(tree, folder)
    locks = [path for name in _LOCKS if (path := at(folder, name)) in files]
    if len(locks) > 1:
        raise Unsupported(f"{' and '.join(locks)} both lock one project")
    choice = managers.choose(tree, root, for_writing=True)
    has_workspaces = "workspaces" in root.data or at(folder, PNPM_SETTINGS) in files
    if not locks and not has_workspaces:
        choice = Choice(NPM, "")
    project = _PROJECTS[choice.manager.name](folder, files, choice)
    if locks and not managers.choose(tree, root).lock_file:
        # The plan's tests run the manager that package.json names, which a trial lacks.
        project.takes_planned_tests = False
    return project


class NpmUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = Registry
    runtime = "node"
    # The last two are Yarn's "zero installs", which would get out of date.
    unseen_locks = {
        "package.json": (
            "bun.lock",
            "bun.lockb",
            "deno.lock",
            ".pnp.cjs",
            ".yarn/cache",
        )
    }

    def updates(self, path: str) -> bool:
        return posixpath.basename(path) in ("package.json", PNPM_SETTINGS, *_LOCKS)

    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        locked = folders_with(files, *_LOCKS)
        # Below these, a package.json may be a workspace of a lock file that cannot change.
        frozen: set[str] = set()
        taken: set[str] = set()
        for path in (x for x in files if posixpath.basename(x) == "package.json"):
            folder = folder_of(path)
            if path in taken:
                if folder in locked:
                    detail = f"The lock file beside {path} is not its workspace's"
                    found.add_gap(Reason.UNSUPPORTED, detail)
            elif is_below(folder, frozen) and folder not in locked:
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
        env, path = environment(mirror), os.environ["PATH"]
        for project in (x for x in reversed(projects) if isinstance(x, NodeProject)):
            # CI ends the watch mode of npm's test runners. It is not set for other
            # suites, which often take it to mean that their servers are running.
            env |= project.variables() | {"CI": "true"}
            path = f"{project.programs}:{path}" if project.programs else path
        return env | {"PATH": path}

    def stop(self) -> None:
        semver.stop()


UPDATER = NpmUpdater()
