"""Finds the checks that will prove the patch, so that no update that breaks one gets in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sandbox import ToolError
from sandbox.ecosystems.building import Check
from sandbox.ecosystems.compiling import tree_at
from sandbox.ecosystems.updates import Project
from sandbox.tools.setup import naming
from sandbox.tools.setup.finding import find_projects
from sandbox.tools.setup.recipe import builders


def planned_checks(
    projects: list[Project], root: Path, settings: Mapping[str, Any]
) -> dict[str, list[Check]]:
    """By the project's label. Their commands run in the repository's root."""
    try:
        found = find_projects(tree_at(root), builders(), [])
    except ToolError:
        # The checks' own set-up fails in the same way, and reports it.
        return {}
    own: dict[tuple[str, str], list[Check]] = {}
    for each, checks in zip(found, naming.name_checks(found), strict=True):
        folder = each.project.needs.folder
        own[each.ecosystem, folder] = [naming.from_root(x, folder, {}) for x in checks]
    every = [check for checks in own.values() for check in checks]
    final = {x.name: x for x in naming.with_settings(every, settings, [])}
    added = [x for x in final.values() if all(x.name != y.name for y in every)]
    planned = {}
    for project in projects:
        kind = project.ecosystem.__module__.rpartition(".")[2]
        if (key := (kind, project.planned_folder)) in own:
            planned[project.label] = [
                final[x.name] for x in own[key] if x.name in final
            ]
            planned[project.label] += added
    return planned
