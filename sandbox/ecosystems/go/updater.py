"""Groups a repository's go.mod files into projects that can be updated."""

import posixpath
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.compiling import as_planned
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.go import ECOSYSTEM, trial
from sandbox.ecosystems.go.modules import Modules
from sandbox.ecosystems.go.project import GoProject
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import Discovery, Project, Updater, folder_of
from sandbox.tools.setup.tree import FileTree, is_left_out
from sandbox.wording import listed


def _groups(reached: Mapping[str, set[str]]) -> list[set[str]]:
    groups: list[set[str]] = []
    for paths in reached.values():
        apart = [each for each in groups if each.isdisjoint(paths)]
        groups = [*apart, paths.union(*(x for x in groups if x not in apart))]
    return groups


class GoUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = Proxy

    def updates(self, path: str) -> bool:
        return posixpath.basename(path) in (
            "go.mod",
            "go.sum",
            "go.work",
            "go.work.sum",
        )

    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        own = {path: data for path, data in files.items() if self.updates(path)}
        tree = FileTree.of(own)
        every = Modules(tree)
        # For each go.mod and go.work, those that the go command reads with it.
        reached: dict[str, set[str]] = {}
        errors: dict[str, ToolError] = {}
        for path in (x for x in own if not x.endswith(".sum")):
            modules = Modules(tree)
            try:
                modules.add(path)
                if not is_left_out(folder_of(path)):
                    every.add(path)
            except ToolError as error:
                errors[path] = (
                    error if "not parse" in str(error) else Unsupported(error)
                )
            reached[path] = {path, *modules.files}
        for group in _groups(reached):
            paths = sorted(group, key=lambda path: (len(reached[path]), path))
            if all(is_left_out(folder_of(x)) for x in paths if x.endswith(".mod")):
                found.skipped.append(f"Among examples, docs or tests: {listed(paths)}")
            elif broken := sorted(group & errors.keys()):
                found.add_error(errors[broken[0]])
            else:
                toolchains = as_planned(every.toolchains())
                found.add_project(paths[0], partial(GoProject, paths, toolchains, own))

    def test_environment(
        self, projects: list[Project], tree: Path, mirror: Mirror
    ) -> dict[str, str]:
        own = (each for each in projects if isinstance(each, GoProject))
        return next((trial.environment(each.toolchains, mirror) for each in own), {})


UPDATER = GoUpdater()
