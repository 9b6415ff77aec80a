"""What the updaters of compiled languages share."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO

from sandbox import ToolError
from sandbox.ecosystems.process import Deadline, Finished, run_tool, trial_folder
from sandbox.ecosystems.repository import MAX_FILE_BYTES
from sandbox.tools.files.common import walk
from sandbox.tools.setup import conda, layout
from sandbox.tools.setup.recipe import Recipe
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import one_line

# A package's changelog, in its top folder.
CHANGELOG = (
    r"(?i)(change(s|[-_]?log)|history|news|release[-_]?notes|releases)(\.(md|rst|txt))?"
)
MAX_MEMBER_BYTES = 4 << 20


def tree_at(root: Path) -> FileTree:
    """The regular files below a folder, as a builder sees a commit's."""

    def read(path: str) -> bytes:
        with (root / path).open("rb") as file:
            return file.read(MAX_FILE_BYTES)

    files = (x for x in walk(root) if x.is_file() and not x.is_symlink())
    paths = (file.relative_to(root).as_posix() for file in files)
    return FileTree(paths, read)


def as_planned(specs: Sequence[str]) -> list[str]:
    """These conda packages at the environment's versions, with those that settings add.

    The environment's were chosen from the whole tree, which a fetch step does not see.
    """
    recipe = Recipe.read(layout.RECIPE) if layout.RECIPE.exists() else Recipe()
    names = {x: conda.chosen_names([x])[0] for x in (*specs, *recipe.toolchains)}
    wanted = {*recipe.chosen, *(names[spec] for spec in specs)}
    theirs = [spec for spec in recipe.toolchains if names[spec] in wanted]
    taken = {names[spec] for spec in theirs}
    return theirs + [spec for spec in specs if names[spec] not in taken]


def in_trial(
    command: Sequence[str | Path],
    directory: Path,
    variables: Mapping[str, str],
    deadline: Deadline,
) -> Finished:
    """Runs it as the tests are run, so that what it compiles suits them. Files in a trial
    are written this way too, since a package may have left a link in their place."""
    shell = ["bash", "-c", 'exec "$@"', "bash", *command]
    return run_tool(shell, directory, os.environ | variables, deadline, untrusted=True)


class BuildCache:
    """Starts each trial's build from the base's, so that only what an update changes is
    compiled again.

    It is filled once, before any test or any new version has run. It is then a file with
    no name, which no trial can reach.
    """

    def __init__(self) -> None:
        self._archives: dict[str, IO[bytes]] = {}

    def restore(
        self,
        key: str,
        folder: Path,
        build: Callable[[], object] | None,
        deadline: Deadline,
    ) -> None:
        """Only the base's trial passes `build`, which fills `folder`."""
        archive = Path(mkdtemp(dir=trial_folder())) / "cache.tar"

        def tar(*arguments: str) -> None:
            script = 'mkdir -p "$0" && exec tar -C "$0" -f "$@"'
            command = ["sh", "-c", script, str(folder), str(archive), *arguments]
            if (done := in_trial(command, archive.parent, {}, deadline)).code != 0:
                raise ToolError(f"the build was not copied: {one_line(done.output)}")

        if kept := self._archives.get(key):
            kept.seek(0)
            with archive.open("xb") as copy:
                shutil.copyfileobj(kept, copy)
            tar("-x")
        elif build:
            build()
            # This format keeps the fractions of times, which Cargo compares.
            tar("-c", "--format=posix", ".")
            kept = TemporaryFile(dir=Path.home())  # noqa: SIM115
            with archive.open("rb") as made:
                shutil.copyfileobj(made, kept)
            self._archives[key] = kept
        archive.unlink(missing_ok=True)
