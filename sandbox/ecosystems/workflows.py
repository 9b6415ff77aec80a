"""What a repository's CI says about toolchains, and how one check covers many folders."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.npm.yaml_leaves import leaves

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")


def newest_in_ci(tree: Tree, tool: str) -> tuple[int, ...]:
    """The newest version that workflows give under a key such as `TOOL-version`.

    Empty if they give none, or if one is open-ended, as "latest" and "^1.22" are.
    """
    key = re.compile(rf"(?i){tool}([-_]?versions?)?")
    values = []
    for path in filter(_WORKFLOW.fullmatch, tree.paths):
        with suppress(ValueError):
            for keys, _, value in leaves(tree.text(path) or ""):
                names = [name for name in keys if name != "-"]
                if names and key.fullmatch(names[-1]) and "${{" not in value:
                    values.append(value)
    found = [re.fullmatch(r"v?(\d{1,4}(\.\d{1,4})*)(\.x)*", each) for each in values]
    if not all(found):
        return ()
    return max((tuple(map(int, x[1].split("."))) for x in found if x), default=())


def in_each(folders: Sequence[str], command: str) -> str:
    """A command for bash that runs it in every folder, and fails if any run does."""
    if len(folders) == 1:
        is_here = folders[0] == "."
        return (
            command if is_here else f"cd {shlex.quote('./' + folders[0])} && {command}"
        )
    return (
        f"failed=0; for folder in {shlex.join(folders)}; do "
        f'(cd "./$folder" && {command}) || failed=1; done; exit $failed'
    )
