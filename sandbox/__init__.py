"""The Python that chores share. It runs inside the sandbox image."""

import os
import re
from collections.abc import Mapping
from typing import Any


class ToolError(Exception):
    """A failure whose message is all that the agent needs."""


def image_path() -> str:
    """The image's own PATH, with no folder that the agent or a project can fill."""
    return os.environ.get("AGENT_VAULT_IMAGE_PATH") or os.pathsep.join(
        os.get_exec_path()
    )


def plural(count: int, noun: str) -> str:
    many = re.sub(r"(?<![aeiou])y$", "ie", noun) + "s"
    return f"{count} {noun if count == 1 else many}"


def only(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}
