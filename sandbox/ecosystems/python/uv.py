"""Runs uv against the mirror."""

import platform
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.mirror import Mirror, program
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.updates import IndexView
from sandbox.wording import one_line

PYTHON = platform.python_version()


# `uv lock` insists on an interpreter that the project admits, though a lock file is the same
# whichever makes it. This one gives the image's answers to uv's query, with another version.
_OTHER_PYTHON = """#!{executable} -I
import json, subprocess, sys
info = json.loads(subprocess.check_output([sys.executable, *sys.argv[1:]]))
version = "{version}"
info["markers"]["python_full_version"] = info["markers"]["implementation_version"] = version
info["markers"]["python_version"] = version.rpartition(".")[0]
print(json.dumps(info))
"""


@dataclass(frozen=True)
class Resolution:
    versions: dict[str, Version]
    # Which packages need each one.
    via: dict[str, list[str]]


def index_url(mirror: Mirror) -> str:
    return f"{mirror.url}/{SimpleIndex.prefix}/simple"


def interpreter(version: str, mirror: Mirror) -> str:
    """For locking only: nothing can be installed into it."""
    if version == PYTHON:
        return sys.executable
    path = SimpleIndex.of(mirror).folder / f"locker-{version}"
    path.write_text(_OTHER_PYTHON.format(executable=sys.executable, version=version))
    path.chmod(0o755)
    return str(path)


def run(arguments: list[str], directory: Path, view: IndexView, mirror: Mirror) -> str:
    env = {
        "UV_DEFAULT_INDEX": index_url(mirror),
        "UV_PYTHON": sys.executable,
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_CACHE_DIR": str(SimpleIndex.of(mirror).folder / "cache"),
        "UV_NO_BUILD": "1",
        "UV_NO_WRAP": "1",
        "UV_HTTP_TIMEOUT": "900",
        "UV_HTTP_RETRIES": "0",
        # Each is a thread of the mirror, and they count against the step's processes.
        "UV_CONCURRENT_DOWNLOADS": "8",
    }
    done = mirror.run([program("uv"), "--quiet", *arguments], directory, env, view)
    if done.code != 0:
        reason = re.search(r"Because .*", done.output, re.DOTALL)
        message = (reason[0] if reason else done.output).split("hint:")[0]
        # Its conclusions only repeat its premises.
        message = re.sub(
            r", we can conclude that.*?\.(\s|$)", ". ", message, flags=re.DOTALL
        )
        message = re.sub(r"(version \(>=3\.\d+)\.99", r"\1", message)
        raise Conflict(one_line(message.replace(index_url(mirror), "the index")))
    return done.output


def resolve(
    wanted: Iterable[str],
    view: IndexView,
    mirror: Mirror,
    constraints: Iterable[str] = (),
    preferred: Mapping[str, Version] | None = None,
    python: str = PYTHON,
    overrides: Iterable[str] = (),
    excluded: Iterable[str] = (),
) -> Resolution:
    """Each of the lists must hold plain requirements."""
    files = {
        "wanted.in": "\n".join(sorted(set(wanted))),
        "limits.in": "\n".join(sorted(set(constraints))),
        "out.txt": "\n".join(
            f"{name}=={each}" for name, each in (preferred or {}).items()
        ),
    }
    if not files["wanted.in"]:
        return Resolution({}, {})
    arguments = ["pip", "compile", "wanted.in", "-c", "limits.in", "-o", "out.txt"]
    arguments += ["--no-config", "--only-binary=:all:", "--annotation-style=line"]
    arguments += ["--no-header", f"--python-version={python}"]
    for option, lines in (("overrides", overrides), ("excludes", excluded)):
        if text := "\n".join(lines):
            files[f"{option}.in"] = text
            arguments.append(f"--{option}={option}.in")
    with mirror.scratch(files) as scratch:
        run(arguments, scratch, view, mirror)
        rows = re.findall(
            r"(?m)^(\S+)==(\S+)(?: +# via (.*))?", (scratch / "out.txt").read_text()
        )
    versions = {name: Version(version) for name, version, _ in rows}
    SimpleIndex.of(mirror).allow_offline(versions.items())
    via = {
        name: [each for each in by.split(", ") if each in versions]
        for name, _, by in rows
    }
    return Resolution(versions, via)
