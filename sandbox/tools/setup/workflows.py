"""Finds the commands that GitHub's and GitLab's workflows run on Linux for each change."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from sandbox import yaml_text
from sandbox.ecosystems.building import SetupError, Tree

_GITHUB = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_GITLAB = ".gitlab-ci.yml"
_MAX_FILES = 100
_MAX_TEXT = 1 << 18
# With aliases, a small file can repeat a script any number of times.
_MAX_SCRIPTS = 2000
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
_CONTROL_FLOW = re.compile(r"(?m)^\s*(if|for|while|until|case|function)\b|<<|\(\)\s*\{")
_NOT_PLAIN = re.compile(r"[$`;|<>&]")


def _table(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_for_changes(events: Any) -> bool:
    if not isinstance(events, dict):
        events = dict.fromkeys(map(str, _items(events)))
    push = _table(events.get("push"))
    only_tags = "tags" in push and "branches" not in push
    others = {"pull_request", "merge_group", "workflow_call"} & events.keys()
    return bool(others) or ("push" in events and not only_tags)


def _is_optional(part: dict[Any, Any]) -> bool:
    """Whether a job or a step may fail, or is only for another system."""
    condition = re.sub(r"!=\s*\S+|!\s*\w+\(.*?\)", "", str(part.get("if", "")))
    system = str(part.get("runs-on", ""))
    return part.get("continue-on-error") is True or bool(
        _OTHER_SYSTEM.search(condition + system * ("ubuntu" not in system))
    )


def _github(workflow: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    if not _is_for_changes(workflow.get("on", "push")):
        return
    for job in map(_table, _table(workflow.get("jobs")).values()):
        defaults = {"working-directory": "."}
        for level in (workflow, job):
            defaults |= _table(_table(level.get("defaults")).get("run"))
        for step in map(_table, [] if _is_optional(job) else _items(job.get("steps"))):
            step = defaults | step
            is_shell = str(step.get("shell", "bash")).startswith(("bash", "sh"))
            is_run = is_shell and not _is_optional(step)
            yield str(step["working-directory"]), step.get("run") if is_run else None


def _gitlab(workflow: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    for name, job in workflow.items():
        job = _table(job)
        is_optional = job.get("allow_failure") or job.get("when") == "manual"
        if not str(name).startswith(".") and not is_optional:
            lines = [*_items(job.get("before_script")), *_items(job.get("script"))]
            texts = (x[:_MAX_TEXT] for x in lines[:200] if isinstance(x, str))
            yield ".", "\n".join(texts)


def _plain_commands(folder: str, script: str) -> Iterator[tuple[str, str]]:
    if _CONTROL_FLOW.search(script):
        return
    for line in script.replace("\\\n", " ").split("\n"):
        line = re.sub(r"(^|\s)#.*", "", line)
        for command in [] if "||" in line else line.split("&&"):
            command = command.strip()
            if moved := re.fullmatch(r"(?:cd|pushd) +(.*)", command):
                folder = posixpath.join(folder, moved[1].strip("\"'"))
            elif command and not _NOT_PLAIN.search(command + folder):
                place = posixpath.normpath(folder)
                if not place.startswith(("/", "..", "~")):
                    yield place, re.sub(r"\s{2,}", " ", command)


def commands(tree: Tree) -> Iterator[tuple[str, str, str]]:
    """A workflow that cannot be read gives none, since it is only a hint."""
    paths = [x for x in tree.paths if x == _GITLAB or _GITHUB.fullmatch(x)]
    for path in paths[:_MAX_FILES]:
        with suppress(yaml.YAMLError, SetupError, RecursionError):
            # GitLab's own tag stands for lines from another job.
            text = (tree.text(path) or "").replace("!reference", "")
            data = _table(yaml_text.load(text) if len(text) <= _MAX_TEXT else None)
            scripts = _gitlab(data) if path == _GITLAB else _github(data)
            for _, (folder, script) in zip(range(_MAX_SCRIPTS), scripts, strict=False):
                if isinstance(script, str):
                    for place, command in _plain_commands(folder, script):
                        yield path, place, command
