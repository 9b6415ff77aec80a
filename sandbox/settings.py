"""What the operator has set for the task's repository: `RepoSettings` in chore.proto."""

import json
import os
from pathlib import Path
from typing import Any

FILE = Path("/input/settings.json")


def read() -> dict[str, Any]:
    """What is not set is absent."""
    settings: dict[str, Any] = json.loads(FILE.read_bytes()) if FILE.exists() else {}
    return settings


def step_seconds() -> float:
    """The step's timeout."""
    return float(os.environ.get("AGENT_VAULT_STEP_SECONDS", 60))
