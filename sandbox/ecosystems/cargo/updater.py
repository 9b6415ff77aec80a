"""Makes a project of each Cargo workspace that a builder would set up."""

import posixpath
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.cargo import ECOSYSTEM, toolchain, trial
from sandbox.ecosystems.cargo.project import CargoProject
from sandbox.ecosystems.cargo.registry import Registry
from sandbox.ecosystems.cargo.workspace import find_workspaces
from sandbox.ecosystems.compiling import as_planned
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import Discovery, Project, Updater
from sandbox.incomplete import Reason
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import listed

_FILES = ("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")


class CargoUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = Registry

    def updates(self, path: str) -> bool:
        return posixpath.basename(path) in _FILES

    def find_projects(self, files: Mapping[str, bytes], found: Discovery) -> None:
        own = {path: data for path, data in files.items() if self.updates(path)}
        tree = FileTree.of(own)
        try:
            workspaces, outside = find_workspaces(tree)
            rust = toolchain.choose(workspaces) if workspaces else toolchain.Toolchain()
        except (ToolError, AttributeError, KeyError, TypeError) as error:
            cause = f"a Cargo.toml has a missing or wrong value: {error!r}"
            found.add_error(error if isinstance(error, ToolError) else ToolError(cause))
            return
        made = (
            found.add_project(
                f"{x.root}/Cargo.toml", partial(CargoProject, x, rust, own)
            )
            for x in workspaces
        )
        projects = [each for each in made if isinstance(each, CargoProject)]
        crates = {name for project in projects for name in project.crate_names}
        for project in projects:
            project.toolchains = as_planned(
                [rust.spec, *toolchain.packages_for(crates)]
            )

        members = {f"{x}/Cargo.toml" for each in workspaces for x in each.members}
        if incidental := tree.left_out - members:
            found.skipped.append(
                f"Among examples, fuzzers or tests, and in no workspace: {listed(incidental)}"
            )
        if outside:
            detail = f"These crates are outside their workspace: {listed(outside)}"
            found.add_gap(Reason.UNSUPPORTED, detail)

    def test_environment(
        self, projects: list[Project], tree: Path, mirror: Mirror
    ) -> dict[str, str]:
        own = (each for each in projects if isinstance(each, CargoProject))
        return next((trial.environment(each.variables(mirror)) for each in own), {})


UPDATER = CargoUpdater()
