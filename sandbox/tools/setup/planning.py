"""Makes a tree's `SetupPlan`, of checks.proto."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from sandbox import settings as task_settings
from sandbox.ecosystems.building import Builder, Check
from sandbox.ecosystems.repository import Repository
from sandbox.tools.setup import conda, layout, naming
from sandbox.tools.setup.finding import Found, find_projects
from sandbox.tools.setup.recipe import CONDA, Recipe, builders
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import listed

_MAX_NOTES = 40


def plan_repository(
    detect: bool, patched: bool, changed: Mapping[str, bytes] = {}
) -> dict[str, Any]:
    """`changed` has files to read in place of the commit's."""
    settings = task_settings.read()
    if detect:
        with closing(Repository(layout.REPO)) as repository:
            paths = set(repository.paths) - repository.links
            tree = FileTree(paths, lambda x: changed.get(x) or repository.read(x))
            plan = plan_tree(tree, settings, builders())
        if repository.submodules:
            names = listed(repository.submodules, 5)
            plan["notes"].append(f"Git submodules are not fetched: {names}.")
    else:
        plan = {"checks": list(map(asdict, naming.with_settings([], settings, [])))}
    if patched:
        from sandbox.tools.checks.split import has_tests_and_fix

        plan["has_tests_and_fix"] = has_tests_and_fix(base="HEAD~1")
    return plan


def _without_unwanted(
    found: Sequence[Found], settings: Mapping[str, Any], notes: list[str]
) -> list[tuple[Found, list[Check]]]:
    """Removing all of its checks is how settings leave a lesser project out."""
    removed, kept = naming.removed_names(settings), []
    needed = {name for each in found for name in each.project.builds_with}
    for each, checks in zip(found, naming.name_checks(found), strict=True):
        is_vital = each is found[0] or each.ecosystem in needed
        if checks and not is_vital and all(x.name in removed for x in checks):
            notes.append(f"Passed over {each.part.title}: settings remove its checks.")
        else:
            kept.append((each, checks))
    return kept


def plan_tree(
    tree: FileTree, settings: Mapping[str, Any], builders: Mapping[str, Builder]
) -> dict[str, Any]:
    passed_over: list[str] = []
    found = find_projects(tree, builders, passed_over)
    kept = _without_unwanted(found, settings, passed_over)
    parts = [each.part for each, _ in kept]
    packages = settings.get("packages", [])
    toolchains, chosen = conda.toolchains(parts, packages), conda.chosen_names(packages)
    recipe = Recipe(toolchains, parts, chosen=chosen)
    urls = {x.get("kind"): x.get("url", "") for x in settings.get("sources", [])}
    recipe = replace(recipe, sources={x: urls.get(x, "") for x in recipe.kinds()})
    is_needed = bool(parts or recipe.toolchains)
    variables = recipe.variables() if is_needed else {}

    checks: list[Check] = []
    for each, own in kept:
        differing = {
            name: value
            for name, value in recipe.variables(each.part).items()
            if value != variables[name]
            and (name != "PATH" or _shares_ecosystem(each, recipe))
        }
        folder = each.project.needs.folder
        checks += (naming.from_root(check, folder, differing) for check in own)
    notes = [note for each, _ in kept for note in each.project.notes] + passed_over
    checks = naming.with_settings(checks, settings, notes)
    if not any(check.runs_tests for check in checks):
        notes.insert(0, "No tests were found. The setting `test` can name a command.")

    defaults = {x.needs.source: builders[x.ecosystem].default_source for x in parts}
    defaults[CONDA] = conda.default_channel
    return {
        "toolchains": recipe.toolchains,
        "projects": [_summary(each) for each, _ in kept],
        "checks": list(map(asdict, checks)),
        "sources": [{"kind": x, "url": defaults[x]()} for x in recipe.kinds()],
        "variables": [f"{name}={variables[name]}" for name in sorted(variables)],
        "notes": list(dict.fromkeys(notes))[:_MAX_NOTES],
        "recipe": recipe.text() if is_needed else "",
    }


def _shares_ecosystem(found: Found, recipe: Recipe) -> bool:
    """Only then could the order of PATH choose another project's program."""
    return sum(part.ecosystem == found.ecosystem for part in recipe.parts) > 1


def _summary(found: Found) -> dict[str, Any]:
    return {
        "ecosystem": found.ecosystem,
        "manager": found.project.needs.manager,
        "folder": found.project.needs.folder,
        "files": found.project.manifests,
        "dependencies": found.project.dependencies,
    }
