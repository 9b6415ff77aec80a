"""Makes a new workspace ready for a check or for the agent."""

import os
import re
import sys
from pathlib import Path

from sandbox import settings
from sandbox.git import listing, restore
from sandbox.tools.setup import layout
from sandbox.wording import listed


def prepare_workspace() -> dict[str, str]:
    """Returns all the variables for a command in /repo. Raises SetupError."""
    variables = dict(os.environ)
    command = settings.read().get("setup", "")
    if layout.INSTALLED.exists():
        variables = _prepare_projects()
    if command.strip():
        from sandbox.tools.setup.context import Runner

        Runner("the setting `setup`", layout.REPO, variables).run(
            "bash",
            "-c",
            command,
            hint="It runs with no network. The setting `packages` can add conda packages.",
        )
    return variables


def _prepare_projects() -> dict[str, str]:
    from sandbox.tools.setup import activation
    from sandbox.tools.setup.context import ProjectContext, deadline
    from sandbox.tools.setup.recipe import Recipe, builder_of

    deadline()
    recipe = Recipe.read(layout.INSTALLED)
    activated = {**os.environ, **activation.stored()}
    # The main project comes last, since it may build with what the others provide.
    for part in reversed(recipe.parts):
        context = ProjectContext(recipe, part, activated)
        # A patch may have removed it.
        if context.folder.is_dir():
            builder_of(part.ecosystem).prepare(part.needs, context)
    return activated | recipe.variables()


def _status() -> set[str]:
    """A folder with nothing tracked is one entry, so what is built there later is too."""
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    # An ignored file that is not listed would count as work that the patch lacks.
    entries = listing("status", *flags, "--ignored=matching", repo=layout.REPO)
    return {re.sub("^!!", "??", entry) for entry in entries}


def _anchored(path: str) -> str:
    """A gitignore line for exactly that path, as far as a line can say it."""
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[ ]", r"\\\g<0>", path))


def prepare_for_agent() -> None:
    """Also keeps what that does to /repo out of the patch."""
    if not layout.INSTALLED.exists() and not settings.read().get("setup"):
        return
    before = _status()
    try:
        prepare_workspace()
    finally:
        _hide(_status() - before)


def _hide(entries: set[str]) -> None:
    made = sorted(entry[3:] for entry in entries if entry.startswith("??"))
    changed = sorted(entry[3:] for entry in entries if not entry.startswith("??"))
    lines = os.fsencode("".join(f"{_anchored(path)}\n" for path in made))
    for path in (Path.home() / ".agent-vault", layout.REPO / ".git/info"):
        path.mkdir(parents=True, exist_ok=True)
        with (path / "exclude").open("ab") as file:
            file.write(lines)
    if made:
        print(f"Kept out of the patch: {listed(made)}", file=sys.stderr)
    if changed:
        restore(layout.REPO, changed)
        print(f"Put back what the set-up changed: {listed(changed)}", file=sys.stderr)
