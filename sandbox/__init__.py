"""The Python that chores share. It runs inside the sandbox image."""

import re
from collections.abc import Mapping
from typing import Any


class ToolError(Exception):
    """A failure whose message is all that the agent needs."""


def plural(count: int, noun: str) -> str:
    many = re.sub(r"(?<![aeiou])y$", "ie", noun) + "s"
    return f"{count} {noun if count == 1 else many}"


def only(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}
