"""What the environment's plan has found out about a project, from files that a fetch step
does not see: its Python, and what its tests need."""

import re
from dataclasses import dataclass, field
from typing import Any

from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.tools.setup import conda, layout
from sandbox.tools.setup.recipe import Recipe


@dataclass(frozen=True)
class Planned:
    # Conda packages: Python, and those in `chosen`, which the setting `packages` names.
    toolchain: list[str] = field(default_factory=list)
    chosen: list[str] = field(default_factory=list)
    # Those of setup/finding.py. Empty if the plan does not have the project.
    options: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(directory: str) -> "Planned":
        """Empty unless the repository is added."""
        if not layout.RECIPE.exists():
            return Planned()
        recipe = Recipe.read(layout.RECIPE)
        parts = [each.needs for each in recipe.parts if each.ecosystem == "python"]
        wanted = {"python", *recipe.chosen}
        specs = [x for x in recipe.toolchains if conda.chosen_names([x])[0] in wanted]
        options = next((x.options for x in parts if x.folder == directory), {})
        return Planned(specs, recipe.chosen, options) if parts else Planned()

    @property
    def python(self) -> str:
        """A late patch release stands for a minor version."""
        for spec in self.toolchain:
            if found := re.fullmatch(r"python[ =]=?(3\.\d+)(\.\d+)?[.*]*", spec):
                return found[1] + (found[2] or ".99")
        return ""

    def declared(self, key: str) -> list[Declared]:
        found = map(parse_plain, self.options.get(key, []))
        return [Declared.of(each) for each in found if each]
