"""The Node.js and the manager that update a project: those of its environment."""

import re
from collections.abc import Iterator
from pathlib import Path

from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm.setup import versions
from sandbox.ecosystems.npm.setup.managers import Choice
from sandbox.ecosystems.npm.setup.packages import Package
from sandbox.tools.setup import conda, layout
from sandbox.tools.setup.recipe import Recipe


def node_version(prefix: Path) -> str:
    """Empty if that conda prefix has none. Nothing in it is run."""
    names = (path.name for path in prefix.glob("conda-meta/nodejs-*.json"))
    found = (re.match(r"nodejs-(\d{1,3}\.\d{1,3}\.\d{1,3})-", name) for name in names)
    return next((each[1] for each in found if each), "")


def _recipe() -> Recipe:
    """That of the environment. A fetch step sees neither .nvmrc, nor workflows, nor a
    manager's settings, but this was made from them."""
    return Recipe.read(layout.RECIPE) if layout.RECIPE.exists() else Recipe()


def choices(tree: Tree, root: Package, choice: Choice) -> Iterator[list[str]]:
    """Lists of conda packages, best first."""
    manager = [choice.toolchain] if choice.toolchain else []
    planned = _recipe().toolchains
    if node := [x for x in planned if conda.chosen_names([x]) == ["nodejs"]]:
        yield node + manager
    majors, _ = versions.node_majors(tree, root, choice.manager.oldest_node)
    yield [versions.spec("nodejs", majors), *manager]


def planned_files(*paths: str) -> dict[str, bytes]:
    """Those that the environment's fetch got, which are cut down to be harmless."""
    parts = (each.needs.files for each in _recipe().parts if each.ecosystem == "npm")
    return {x: files[x].encode() for files in parts for x in paths if x in files}


def install(wanted: list[list[str]], mirror: Mirror) -> Path:
    """The first of those that can be had."""
    for specs in wanted[:-1]:
        try:
            return mirror.toolchain(specs)
        except SetupError:
            continue
    return mirror.toolchain(wanted[-1])
