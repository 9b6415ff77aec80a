"""Runs one of the agent's tools: `run.py NAME`, with JSON arguments as input."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from agent_tools import ToolError, files, review, wheels

TOOLS: dict[str, Callable[..., str]] = {
    "list_files": files.list_files,
    "read_file": files.read_file,
    "search": files.search,
    "edit_file": files.edit_file,
    "parse_diff": review.parse_diff,
    "scan_diff": review.scan_diff,
    "fetch_wheels": wheels.fetch_wheels,
}


def main() -> int:
    given = json.loads(sys.stdin.read() or "{}")
    arguments = {name: value for name, value in given.items() if value is not None}
    try:
        print(TOOLS[sys.argv[1]](**arguments))
    except (ToolError, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
