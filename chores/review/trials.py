"""The tools with which a model reproduces a finding, and tries a change that mends it.

The executor gives each a clean checkout, and signs its exit code.
"""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from sandbox import ToolError
from sandbox.tools.checks.runner import run_command
from sandbox.tools.files import saving
from sandbox.tools.setup.workspace import prepare_workspace
from sandbox.wording import first_few

CHECKS = Path("/input/checks.json")
# The planner takes this exit code for no run, and so for no reproduction.
_NOT_RUN = 125
_MASK = "[masked credential]"


def run_trial(tree: str, command: str) -> NoReturn:
    try:
        variables = prepare_workspace()
    except ToolError as error:
        print(f"The {tree} could not be set up: {error}", flush=True)
        raise SystemExit(_NOT_RUN) from None
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    os.execve("/bin/bash", ["bash", "-c", command], variables | {"CI": "true"})


def replace_lines(path: str, first_line: int, last_line: int, text: str) -> None:
    file = Path(path).resolve()
    if file != Path(path).absolute() or not file.is_relative_to(Path.cwd()):
        raise ToolError(f"{path} is not a file of the repository, or is behind a link")
    if _MASK in text:
        raise ToolError(f"the text has {_MASK}; leave the lines with a credential out")
    saved = saving.load(file)
    lines = re.findall(r"[^\n]*\n|[^\n]+", saved.content)
    if not 1 <= first_line <= last_line <= len(lines):
        raise ToolError(f"the lines must be in order, and from 1 to {len(lines)}")
    old = "".join(lines[first_line - 1 : last_line])
    end = "\r\n" if "\r\n" in saved.content else "\n"
    new = end.join(re.split(r"\r?\n", re.sub(r"\r?\n\Z", "", text)))
    new += end * (bool(text) and old.endswith("\n"))
    if new == old:
        raise ToolError("the text is what those lines are already")
    saving.check_new_text(file, saved, new)
    lines[first_line - 1 : last_line] = [new]
    saving.save(file, saved, "".join(lines))


def _passes(check: Mapping[str, Any], variables: Mapping[str, str]) -> bool:
    """False if it fails only as it does on the head. Raises ToolError if it does worse."""
    text, code = run_command(check["command"], variables)
    report, name = json.loads(text), check["name"]
    known = {
        test
        for kind in ("newly_failing", "still_failing", "flaky")
        for test in check.get(kind, ())
    }
    if worse := [test for test in report["failed"] if test not in known]:
        raise ToolError(f"With the change, the check '{name}' fails {first_few(worse)}")
    passed_before = int(check.get("patched_tests", {}).get("passed", 0))
    if len(report["passed"]) < passed_before:
        raise ToolError(f"With the change, the check '{name}' passes fewer tests")
    if code != 0 and check.get("patched") == "passed":
        raise ToolError(f"With the change, the check '{name}' fails")
    return code == 0


def try_suggestion(
    path: str, first_line: int, last_line: int, text: str, command: str = ""
) -> str:
    replace_lines(path, first_line, last_line, text)
    variables = prepare_workspace()
    checks = (
        json.loads(CHECKS.read_bytes()).get("checks", []) if CHECKS.exists() else []
    )
    results = {check["name"]: _passes(check, variables) for check in checks}
    if command and run_command(command, variables)[1] != 0:
        raise ToolError("With the change, the reproduction still fails")
    passed = ["the reproduction"] * bool(command)
    passed += [f"the check '{name}'" for name in results if results[name]]
    no_worse = [f"'{name}'" for name in results if not results[name]]
    if not passed:
        raise ToolError(
            "Nothing vouches for the change, since no check passes here. Give a command "
            "that fails without the change and passes with it"
        )
    sentence = f"With it, these pass: {first_few(passed, 5)}."
    if no_worse:
        sentence += f" These fail, as they do without it: {first_few(no_worse, 5)}."
    return sentence
