"""Which masked lines aider's launcher gives their real values again."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

MASK = "[masked credential]"
HIDDEN = f"key = {MASK}"
OLD = ["[one]", "key = first", "[two]", "key = second"]


@pytest.fixture(scope="module")
def unmasked():
    """The rest of the launcher needs aider, and starts it."""
    agent = tomllib.loads((Path(__file__).parents[1] / "agents/aider.toml").read_text())
    launcher = ast.parse(agent["files"]["main.py"])
    launcher.body = [x for x in launcher.body if isinstance(x, ast.FunctionDef)]
    names = {"re": re, "Counter": Counter, "MASK": MASK}
    exec(compile(launcher, "main.py", "exec"), names)
    return names["unmasked"]


def test_values_that_mask_alike_keep_their_places(unmasked):
    new = ["[one]", HIDDEN, "[two]", HIDDEN, "added"]
    assert unmasked(OLD, new) == [*OLD, "added"]


def test_a_lone_value_can_move(unmasked):
    assert unmasked(OLD[:2], [HIDDEN, "[one]"]) == ["key = first", "[one]"]


@pytest.mark.parametrize(
    "new",
    [
        ["[two]", HIDDEN, "[one]", HIDDEN],
        ["[two]", HIDDEN],
        ["[one]", f"{HIDDEN} # changed", "[two]", f"{HIDDEN} # changed"],
    ],
    ids=["reordered", "one removed", "changed"],
)
def test_a_line_in_doubt_keeps_its_mask(unmasked, new):
    assert unmasked(OLD, new) == new
