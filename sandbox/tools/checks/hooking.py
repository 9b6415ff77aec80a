"""Has test runners name their tests, whatever wraps them and however quiet they are.

The programs in hooks/ append lines to files in the folder that LOGS names. Each line is
[runner, name, state] as JSON, and a file's last word on a test stands. An empty state
withdraws it.
"""

import contextlib
import json
import site
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .report import FAILED, PASSED, SKIPPED, STATES, Result, group

HOOKS = Path(__file__).with_name("hooks")
LOGS = "AGENT_VAULT_TEST_LOGS"
MAX_LOG_BYTES = 128 << 20

# A .pth file that loads the hook even when a command sets its own PYTHONPATH. It does
# nothing outside a check.
PTH_NAME = "agent_vault_hooks.pth"
PTH_TEXT = (
    f"import os, sys; {LOGS!r} in os.environ and sys.version_info >= (3, 6) and "
    f"(sys.path.append({str(HOOKS)!r}), __import__('agent_vault_hooks'), sys.path.pop())\n"
)


def install(variables: Mapping[str, str], logs: Path) -> dict[str, str]:
    """Returns the command's variables."""

    def joined(name: str, separator: str, value: str) -> str:
        return separator.join(filter(None, [value, variables.get(name)]))

    folders = [Path(variables.get("HOME", logs), user_site())]
    for entry in variables.get("PATH", "").split(":"):
        if (Path(entry).parent / "pyvenv.cfg").is_file():
            folders += Path(entry).parent.glob("lib/*/site-packages")
    for folder in folders:
        # The warden would record a write to the read-only environment as a block.
        if not folder.resolve().is_relative_to("/env"):
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / PTH_NAME).write_text(PTH_TEXT)
    return {
        "CTEST_OUTPUT_ON_FAILURE": "1",
        **variables,
        LOGS: str(logs),
        "PYTHONPATH": joined("PYTHONPATH", ":", str(HOOKS)),
        "NODE_OPTIONS": joined("NODE_OPTIONS", " ", f"--require={HOOKS}/node.cjs"),
        # Unlike -v, this leaves `go build` quiet.
        "GOFLAGS": joined("GOFLAGS", " ", "-test.v=true"),
    }


def user_site() -> Path:
    """Where the image's own Python looks, below the home directory."""
    return ".local" / Path(site.getusersitepackages()).relative_to(site.getuserbase())


def read_logs(logs: Path) -> list[Result]:
    results: list[Result] = []
    room = MAX_LOG_BYTES
    for path in sorted(filter(Path.is_file, logs.glob("*"))):
        try:
            with path.open("rb") as file:
                data = file.read(room)
            room -= len(data)
            results += read_jest(data) if path.suffix == ".json" else read_lines(data)
        except (OSError, ValueError, TypeError, LookupError, RecursionError):
            results.append(Result("unknown", group("", "unreadable results"), FAILED))
    return results


def with_output(logged: list[Result], printed: list[Result]) -> list[Result]:
    """A hook is more exact than the same runner's output."""
    hooked = {result.runner for result in logged}
    return logged + [result for result in printed if result.runner not in hooked]


def read_lines(data: bytes) -> list[Result]:
    # A process that was killed may have left half a line.
    lines = data.split(b"\n")[:-1]
    latest = {}
    for runner, name, state in json.loads(b"[" + b",".join(lines) + b"]"):
        latest[str(runner), str(name)] = state
    # Node's hook adds a number after a NUL, to keep apart tests of one name.
    return [
        Result(runner, name.partition("\0")[0], state)
        for (runner, name), state in latest.items()
        if state in STATES
    ]


def read_jest(data: bytes) -> Iterator[Result]:
    """Jest's JSON report, which Vitest writes too."""
    report: Any = json.loads(data)
    runner = "jest" if "wasInterrupted" in report else "vitest"
    for file in report["testResults"]:
        prefix = f"{file['name']}::"
        states = set()
        for test in file["assertionResults"]:
            state = test["status"] if test["status"] in (PASSED, FAILED) else SKIPPED
            titles = filter(None, [*test["ancestorTitles"], test["title"]])
            states.add(state)
            yield Result(runner, prefix + " > ".join(titles), state)
        if file["status"] == FAILED and FAILED not in states:
            yield Result(runner, group(prefix, "could not run"), FAILED)
