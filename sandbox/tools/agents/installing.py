"""Builds /agent in two steps: one with the sources, and one with no network."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox.ecosystems.upstream import split_credentials
from sandbox.tools.setup import conda
from sandbox.tools.setup.context import Runner
from sandbox.tools.setup.environment import source_url
from sandbox.tools.setup.recipe import CONDA, builder_of

AGENT = Path("/agent")
_TOOLCHAIN = AGENT / "toolchain"
_PACKAGES = AGENT / "packages"
# On the same file system, so that files are linked and not copied.
_CACHE = AGENT / ".uv-cache"
_PYTHON = "python"


@dataclass(frozen=True)
class Recipe:
    """These fields of an `Agent`, and the URLs of its sources by kind."""

    name: str
    version: str
    wheel: str
    sha256: list[str]
    conda: list[str]
    version_command: list[str]
    sources: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        return cls(**json.loads(path.read_bytes()))

    @property
    def command(self) -> str:
        return f"agent-vault agent add {self.name}"

    def url(self, kind: str) -> str:
        return source_url(kind, self.sources.get(kind, ""), self.command)

    def runner(self) -> Runner:
        return Runner(self.name, Path.home(), os.environ)


def default_sources(recipe: Recipe) -> dict[str, str]:
    urls = {CONDA: conda.default_channel()} if recipe.conda else {}
    if recipe.wheel:
        urls[_PYTHON] = builder_of(_PYTHON).default_source()
    return urls


def _own_python() -> str | None:
    """The version of the toolchain's Python, found without running it."""
    folders = _TOOLCHAIN.glob("lib/python3.*/site-packages")
    return next((x.resolve().parent.name.removeprefix("python") for x in folders), None)


def _uv_install(recipe: Recipe, index: str, *arguments: str | Path) -> None:
    pinned = Path.home() / "requirements.txt"
    hashes = "".join(f" --hash=sha256:{each}" for each in recipe.sha256)
    pinned.write_text(f"{recipe.wheel}=={recipe.version}{hashes}\n")
    recipe.runner().run(
        *("uv", "--no-config", "--color=never", "--no-progress", "pip", "install"),
        *("--cache-dir", _CACHE, "--only-binary", ":all:", "--requirement", pinned),
        *arguments,
        # As a variable, since it may hold a secret's placeholder.
        variables={"UV_DEFAULT_INDEX": index},
        hint=f"To use another index, run `{recipe.command} --source python=URL`.",
    )


def fetch(recipe: Recipe) -> None:
    """Runs nothing from the packages."""
    if recipe.conda:
        conda.fetch(recipe.conda, recipe.url(CONDA), _TOOLCHAIN, recipe.command)
    if recipe.wheel:
        python = _own_python()
        _uv_install(
            recipe,
            recipe.url(_PYTHON),
            *("--python", sys.executable, "--target", _PACKAGES),
            *(["--python-version", python] if python else ["--no-deps"]),
        )


def install(recipe: Recipe) -> None:
    if recipe.wheel and _own_python():
        # The fetch has filled the cache. Only now may that Python run.
        shutil.rmtree(_PACKAGES)
        _uv_install(
            recipe,
            split_credentials(recipe.sources[_PYTHON])[0],
            *("--python", _TOOLCHAIN / "bin/python3", "--offline", "--quiet"),
            "--compile-bytecode",
        )
    shutil.rmtree(_CACHE, ignore_errors=True)
    if recipe.version_command:
        hint = "This is the agent's `version_command`."
        recipe.runner().run(*recipe.version_command, hint=hint)
