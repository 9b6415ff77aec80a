"""Builds /env from a recipe, in two steps: one with the sources, and one with no network."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace

from sandbox.ecosystems.building import Builder, Needs, SetupError
from sandbox.ecosystems.upstream import split_credentials
from sandbox.tools.setup import activation, conda, layout
from sandbox.tools.setup.context import ProjectContext, Runner, deadline
from sandbox.tools.setup.recipe import CONDA, Recipe, builder_of


def _write_files(recipe: Recipe) -> None:
    for part in recipe.parts:
        (layout.REPO / part.needs.folder).mkdir(parents=True, exist_ok=True)
        for name, text in part.needs.files.items():
            path = (layout.REPO / name).resolve()
            if not path.is_relative_to(layout.REPO):
                raise SetupError(f"{name}, of {part.title}, is outside the repository.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def _projects(
    verb: str, recipe: Recipe, activated: Mapping[str, str]
) -> Iterator[tuple[Builder, Needs, ProjectContext]]:
    _write_files(recipe)
    for part in recipe.parts:
        part.store.mkdir(exist_ok=True)
        context = ProjectContext(recipe, part, activated)
        context.log(f"{verb} {part.title}")
        yield builder_of(part.ecosystem), part.needs, context


def source_url(kind: str, url: str, command: str = "agent-vault repo add") -> str:
    """Puts in the placeholders of the policy's secrets."""
    if not url:
        raise SetupError(
            f"The fetch needs a source of {kind} packages, and none was confirmed. "
            f"Run `{command}` again, with `--source {kind}=URL` if it finds none."
        )
    url = os.path.expandvars(url)
    if "$" in url:
        raise SetupError(
            f"The URL of the {kind} source names a secret that the fetch does not get. "
            "In policy.toml, give that secret to the profile `environment`."
        )
    return url


def fetch() -> None:
    deadline()
    recipe = Recipe.read(layout.RECIPE)
    urls = {kind: source_url(kind, recipe.sources[kind]) for kind in recipe.kinds()}
    recipe = replace(recipe, sources=urls)
    if recipe.toolchains:
        conda.fetch(recipe.toolchains, urls[CONDA])
    for builder, needs, context in _projects("Fetching", recipe, activation.declared()):
        builder.fetch(needs, context)


def install() -> None:
    deadline()
    recipe = Recipe.read(layout.RECIPE)
    urls = {kind: split_credentials(url)[0] for kind, url in recipe.sources.items()}
    recipe = replace(recipe, sources=urls)
    if recipe.toolchains:
        planned = recipe.variables()
        # Scripts add to flags such as CFLAGS, so they must not see the builders'.
        own = Recipe(recipe.toolchains).variables()
        variables = {**os.environ, **activation.declared(), **own}
        runner = Runner("the toolchain", layout.TOOLCHAIN, variables)
        activation.run_link_scripts(runner)
        activation.store(runner, planned)
        for unused in ("man", "share/man", "share/doc", "share/info"):
            shutil.rmtree(layout.TOOLCHAIN / unused, ignore_errors=True)
    for builder, needs, context in _projects("Installing", recipe, activation.stored()):
        builder.install(needs, context)
    layout.INSTALLED.write_text(recipe.text())
