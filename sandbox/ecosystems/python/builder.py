"""Environments for Python. Every project's is made by uv, whichever manager it has."""

import importlib
from pathlib import Path

from sandbox.ecosystems.building import Builder, Context, Needs, Project, Tree
from sandbox.ecosystems.python.setup import installing
from sandbox.ecosystems.python.setup.places import Places


class PythonBuilder(Builder):
    """What `prepare` does not need is imported on demand."""

    source_suffixes = (".py", ".pyx")

    def find(self, tree: Tree) -> list[Project]:
        from sandbox.ecosystems.python.setup import finding

        return finding.find(tree)

    def default_source(self) -> str:
        try:
            index = importlib.import_module("pip._internal.models.index")
        except ImportError:
            return ""
        return str(index.PyPI.simple_url)

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        return Places(store).variables()

    def fetch(self, needs: Needs, context: Context) -> None:
        from sandbox.ecosystems.python.setup import fetching

        fetching.fetch(needs, context)

    def install(self, needs: Needs, context: Context) -> None:
        installing.install(needs, context)

    def prepare(self, needs: Needs, context: Context) -> None:
        installing.prepare(needs, context)


BUILDER = PythonBuilder()
