"""Runs one of the agent's tools: `run.py MODULE.FUNCTION`, with JSON arguments as input."""

import importlib
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from agent_tools import ToolError


def main() -> int:
    module, _, function = sys.argv[1].rpartition(".")
    tool = getattr(importlib.import_module(f"agent_tools.{module}"), function)
    given = json.loads(sys.stdin.read() or "{}")
    arguments = {name: value for name, value in given.items() if value is not None}
    try:
        print(tool(**arguments))
    except (ToolError, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
