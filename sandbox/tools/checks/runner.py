"""Runs one check's command, and learns the names of its tests."""

import fcntl
import os
import re
import select
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from sandbox import ToolError

from . import hooking, report
from .parsers import OutputReader

COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
NOT_FOUND = 127


def run_check(command: str) -> tuple[str, int]:
    """The report and the exit code."""
    from sandbox.tools.setup.workspace import prepare_workspace

    try:
        variables = prepare_workspace()
    except ToolError as error:
        print(error, file=sys.stderr)
        return report.as_json([], not_run=str(error)), 1
    return run_command(command, {**os.environ, **variables})


def run_command(command: str, variables: Mapping[str, str]) -> tuple[str, int]:
    reader = OutputReader()
    tail = b""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as logs:
        # A pipe turns colour off. NO_COLOR would fail the tests of programs that obey it.
        process = subprocess.Popen(
            ["/bin/bash", "-c", command],
            env={**hooking.install(variables, Path(logs)), "CI": "true"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for chunk in output_of(process):
            sys.stderr.buffer.write(COLOUR.sub(b"", chunk))
            sys.stderr.buffer.flush()
            reader.feed(chunk)
            tail = (tail + chunk)[-2000:]
        results = hooking.with_output(hooking.read_logs(Path(logs)), reader.finish())
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    has_failures = any(result.state == report.FAILED for result in results)
    missing = what_is_missing(code, tail) if not has_failures else ""
    return report.as_json(results, not_run=missing), code


def output_of(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Ends when the process does, even if a daemon that it left holds the pipe."""
    assert process.stdout is not None
    ended, notify = os.pipe()

    def wait() -> None:
        process.wait()
        os.close(notify)

    threading.Thread(target=wait, daemon=True).start()
    with process.stdout as pipe, open(ended, "rb") as end:
        while end not in select.select([pipe, end], [], [])[0]:
            if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                end.read()
                return
            yield chunk
        # All that it wrote is in the pipe by now.
        if select.select([pipe], [], [], 0)[0]:
            yield os.read(pipe.fileno(), fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))


def what_is_missing(code: int, tail: bytes) -> str:
    """Why the command could not start its tests, or ""."""
    text = tail.decode(errors="replace").rstrip()
    # Make has an exit code of its own, and Python's is 1 for `-m` of a missing module.
    module = re.search(r"python[\d.]*: No module named (\w+)$", text)
    if code == 0 or not (code == NOT_FOUND or module or text.endswith("] Error 127")):
        return ""
    programs = re.findall(r"([^\s:]+): (?:command not found|not found|No such)", text)
    name = module[1] if module else programs[-1] if programs else ""
    return (
        f"{repr(name[:100]) if name else 'A program that it runs'} is not installed. "
        "Run `agent-vault repo add` to install the repository's tools, name a conda "
        "package in the setting `packages`, or change the setting `test` or `checks`."
    )
