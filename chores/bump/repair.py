"""Lets a model adapt the code to an update that breaks the tests."""

import hashlib
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from chores.bump import report
from chores.bump.behaviour import observed_trials
from chores.bump.plan import Plan
from chores.bump.suites import Tester
from chores.bump.trials import open_trials
from sandbox import ToolError, settings
from sandbox.ecosystems.building import SetupError
from sandbox.tools.setup.planning import plan_repository

_KEPT_OUTPUT = 6000


def _write(files: dict[str, bytes]) -> None:
    for path, content in files.items():
        if Path(path).resolve() != Path.cwd().resolve() / path:
            raise ToolError(f"{path} is behind a symbolic link")
        Path(path).write_bytes(content)


def _recipe_hash(files: dict[str, bytes]) -> str:
    """Of the environment that the repository would ask for with these files."""
    recipe: str = plan_repository(detect=True, patched=False, changed=files)["recipe"]
    return "sha256:" + hashlib.sha256(recipe.encode()).hexdigest()


def offer_repair() -> str:
    """A fixed step, so the dependencies are chosen before any model has had a say."""
    plan = Plan.load()
    # This also puts the repository back, if a package killed the step before.
    with open_trials(plan) as trials:
        files = trials.changes(plan.broken)
    if not plan.broken:
        return "{}"
    names = " and ".join(f"{x.name} from {x.old} to {x.new}" for x in plan.broken)
    output = plan.dropped[plan.broken[0]].output[-_KEPT_OUTPUT:]
    offer = {"needs_repair": f"Updating {names} breaks the tests:\n{output}"}
    if settings.read().get("sources"):
        # The patch's own plan will then fail too, and say why.
        with suppress(SetupError):
            offer["chosen_recipe"] = _recipe_hash(files)
    return json.dumps(offer)


def run_with_update() -> NoReturn:
    plan, command = Plan.load(), sys.argv[2]
    with open_trials(plan) as trials:
        suite = trials.suites_of(plan.broken)[0]
        with trials.installed(suite, plan.broken, Path.cwd()) as trial:
            done = trial.test(command)
    print(done.output.replace(f"{trial.tree}/", ""), end="")
    raise SystemExit(done.code if done.code >= 0 else 128 - done.code)


def apply_update() -> str:
    plan = Plan.load()
    with observed_trials(plan) as trials:
        verdict = Tester(trials).judge(plan.broken, Path.cwd())
        if not verdict.works:
            raise ToolError(
                f"The update was not applied, since it is not repaired: {verdict.reason}\n"
                + verdict.output[-_KEPT_OUTPUT:]
            )
        files = trials.changes(plan.broken)
        about = report.about(plan.broken, trials)
    _write(files)
    headline = "This update broke the tests, so a model changed the code to suit it."
    return json.dumps(
        about
        | {
            "title": f"{about['title']}, and adapt the code",
            "summary": f"{headline}\n\n{about['summary']}",
        }
    )
