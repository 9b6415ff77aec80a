"""The Node.js and the manager that update a project: those of its environment."""

import re
from collections.abc import Iterator
from pathlib import Path

from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm.setup import versions
from sandbox.ecosystems.npm.setup.managers import Choice
from sandbox.ecosystems.npm.setup.packages import Package
from sandbox.tools.setup import layout


def node_version(prefix: Path) -> str:
    """Empty if that conda prefix has none. Nothing in it is run."""
    names = (path.name for path in prefix.glob("conda-meta/nodejs-*.json"))
    found = (re.match(r"nodejs-(\d{1,3}\.\d{1,3}\.\d{1,3})-", name) for name in names)
    return next((each[1] for each in found if each), "")


def choices(tree: Tree, root: Package, choice: Choice) -> Iterator[list[str]]:
    """Lists of conda packages, best first.

    A fetch step sees no .nvmrc and no workflow, but the environment was made from them.
    """
    manager = [choice.toolchain] if choice.toolchain else []
    if version := node_version(layout.TOOLCHAIN):
        yield [f"nodejs {version}", *manager]
    majors, _ = versions.node_majors(tree, root, choice.manager.oldest_node)
    yield [versions.spec("nodejs", majors), *manager]


def install(wanted: list[list[str]], mirror: Mirror) -> Path:
    """The first of those that can be had."""
    for specs in wanted[:-1]:
        try:
            return mirror.toolchain(specs)
        except SetupError:
            continue
    return mirror.toolchain(wanted[-1])
