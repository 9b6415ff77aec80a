"""Runs a tool: `run.py MODULE.FUNCTION`, with its JSON arguments on standard input.

MODULE is below chores/, or else is one of the shared tools in sandbox/tools/.
"""

import importlib
import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from sandbox import ToolError


def main() -> int:
    module, _, function = sys.argv[1].rpartition(".")
    is_shared = (ROOT / "sandbox/tools" / f"{module}.py").exists()
    package = "sandbox.tools" if is_shared else "chores"
    tool = getattr(importlib.import_module(f"{package}.{module}"), function)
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
