"""Downloads a project's dependencies without running any of their code."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox import ToolError, plural
from sandbox.ecosystems.python.requirements import logical_lines
from sandbox.text import decode

# A name, extras, versions, a marker and hashes. An option, a URL or a path could
# make pip build something.
_PLAIN = re.compile(
    r"(?![^\s;]*\.(?:zip|tar|tgz|tbz|txz|tlz)\b)"
    r"[a-z0-9][\w.-]*+\s*+(\[[\w\s,.-]*\])?\s*+([<>=!~]=*+\s*+[\w.*+!]++\s*+,?\s*+)*+"
    r"(;(?:(?!\s-)[^@/\\$])*+)?(\s*--hash[= ]\w+:\w+)*",
    re.ASCII | re.IGNORECASE,
)
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*([\w./-]+)")
_MAX_DEPTH = 10

# A wheel can depend on a source archive by URL, which pip would build in spite of
# --only-binary. It builds in a child process, so this pip may start none.
_CHILDLESS_PIP = """
import runpy, sys
def refuse(event, arguments):
    if event in ("subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.system"):
        raise PermissionError("a fetch step builds nothing")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__")
"""


def requirements(path: Path, depth: int = 0) -> list[str]:
    found = []
    for statement in logical_lines(decode(path.read_bytes()).content):
        wanted = statement.text
        if (included := _INCLUDE.fullmatch(wanted)) and depth < _MAX_DEPTH:
            found += requirements(path.parent / included[1], depth + 1)
        elif _PLAIN.fullmatch(wanted):
            found.append(wanted)
        else:
            raise ToolError(
                f"{path}: only a name and its versions can be fetched, not {wanted[:100]!r}"
            )
    return found


def fetch_wheels(index_url: str, path: str = "requirements.txt") -> str:
    wheels = Path.home() / "wheels"
    wheels.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "requirements.txt").write_text("\n".join(requirements(Path(path))))
        download = [
            sys.executable,
            "-Ic",
            _CHILDLESS_PIP,
            "download",
            "-rrequirements.txt",
        ]
        download += ["--quiet", "--no-input", "--no-cache-dir", "--only-binary=:all:"]
        download += ["--index-url", os.path.expandvars(index_url), "-d", str(wheels)]
        if subprocess.run(download, cwd=empty).returncode != 0:
            raise ToolError("pip could not download every requirement as a wheel")
    return f"{wheels} holds {plural(len(list(wheels.iterdir())), 'wheel')}."
