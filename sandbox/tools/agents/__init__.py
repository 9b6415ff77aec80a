"""The jobs that install a coding agent in /agent. docs/coding-agents.md explains them."""

import json
from typing import NoReturn

from sandbox.tools.agents import installing
from sandbox.tools.setup import as_job, layout


def plan() -> str:
    with as_job():
        recipe = installing.Recipe.read(layout.RECIPE)
        urls = installing.default_sources(recipe)
        return json.dumps({"sources": [{"kind": k, "url": v} for k, v in urls.items()]})


def fetch() -> NoReturn:
    with as_job():
        installing.fetch(installing.Recipe.read(layout.RECIPE))
    raise SystemExit(0)


def install() -> NoReturn:
    with as_job():
        installing.install(installing.Recipe.read(layout.RECIPE))
    raise SystemExit(0)
