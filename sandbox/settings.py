"""What the operator has set for the task's repository: `RepoSettings` in chore.proto."""

import json
from pathlib import Path
from typing import Any

FILE = Path("/input/settings.json")


def read() -> dict[str, Any]:
    """What is not set is absent."""
    settings: dict[str, Any] = json.loads(FILE.read_bytes()) if FILE.exists() else {}
    return settings
