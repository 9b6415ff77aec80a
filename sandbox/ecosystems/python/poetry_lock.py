"""Updates a poetry.lock."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

import tomlkit
from packaging.markers import Marker

from sandbox import only
from sandbox.ecosystems.errors import Conflict, ForeignSource, Unsupported
from sandbox.ecosystems.mirror import Mirror, program
from sandbox.ecosystems.python import ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.lock_file import LockFile, Members
from sandbox.ecosystems.python.pyproject import RESOLVED_FIELDS, Pyproject
from sandbox.ecosystems.updates import IndexView, Moves
from sandbox.wording import one_line

_SOURCE = re.compile(r"(?m)^\n\[package\.source\]\n(?:\w+ = .*\n)+")
_END_OF_PACKAGE = re.compile(r"(?m)^(?=\n\[(?:\[package\]|extras|metadata)\]$)")
_HASHED = ("dependencies", "source", "extras", "dev-dependencies")


def content_hash(data: Mapping[str, Any]) -> str:
    """What Poetry compares to tell whether the lock file belongs to the manifest."""
    poetry = data.get("tool", {}).get("poetry", {})
    project = only(data.get("project", {}), *RESOLVED_FIELDS)
    standard = {"project": project, "dependency-groups": data.get("dependency-groups")}
    content = {key: value for key, value in standard.items() if value}
    own = only(poetry, *_HASHED, "group")
    content = (
        content | {"tool": {"poetry": own}} if content else dict.fromkeys(_HASHED) | own
    )
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _pins(text: str, lists: Set[str], python: str) -> Iterator[str]:
    groups = {"main"} | {label[6:] for label in lists if label.startswith("group ")}
    extras = {""} | {label[6:] for label in lists if label.startswith("extra ")}
    for package in tomllib.loads(text).get("package", []):
        given = package.get("markers", {})
        for group in groups & set(package["groups"]):
            marker = given.get(group) if isinstance(given, dict) else given
            if not marker or any(
                ranges.applies(Marker(marker), python, e) for e in extras
            ):
                yield f"{package['name']}=={package['version']}"


class PoetryLock(LockFile):
    command = "poetry lock"

    def __init__(self, path: str, data: bytes) -> None:
        super().__init__(path, data)
        self._format = self.data.get("metadata", {}).get("lock-version")
        if self._format not in ("2.0", "2.1"):
            raise Unsupported(f"{path} has lock-version {self._format}, not 2.0 or 2.1")
        sources = [package.get("source", {}) for package in self.packages]
        for package, source in zip(self.packages, sources, strict=True):
            if source.get("type", "legacy") != "legacy":
                raise ForeignSource(path, package["name"], "a path")
        if any(source != sources[0] for source in sources):
            raise Unsupported(f"{path} uses more than one index")
        self._source: dict[str, str] = sources[0] if sources else {}

    def _sanitized(self, member: Pyproject, source: str, mirror: Mirror) -> str:
        data = member.for_resolver()
        keys = (
            "dependencies",
            "dev-dependencies",
            "group",
            "extras",
            "name",
            "version",
        )
        poetry = only(member.poetry, *keys) | {
            "package-mode": False,
            "source": [
                {"name": source, "url": uv.index_url(mirror), "priority": "primary"}
            ],
        }
        if member.project:
            dynamic = set(member.project.get("dynamic", [])) - {"version"}
            data["project"]["dynamic"] = sorted(dynamic)
        return tomlkit.dumps(data | {"tool": {"poetry": poetry}})

    def relock(
        self, members: Members, moves: Moves, view: IndexView, mirror: Mirror
    ) -> tuple[str, list[str]]:
        name = self._source.get("reference", "index")
        source = f'\n[package.source]\ntype = "legacy"\nurl = "{uv.index_url(mirror)}"\nreference = {json.dumps(name)}\n'
        # Poetry keeps a locked version only if it came from the index that it is asking.
        pieces = _END_OF_PACKAGE.split("\n" + _SOURCE.sub("", self.text.plain))
        files = {
            "pyproject.toml": self._sanitized(members["."], name, mirror),
            "poetry.lock": "".join(
                piece + source * piece.startswith("\n[[package]]") for piece in pieces
            ),
        }
        names = sorted(move.name for move in moves)
        command = [program("poetry"), "--no-plugins", "--no-interaction"]
        command += ["update", "--lock", *names] if moves else ["lock"]
        env = {
            "POETRY_VIRTUALENVS_CREATE": "false",
            "POETRY_KEYRING_ENABLED": "false",
            "POETRY_SOLVER_LAZY_WHEEL": "false",
            "POETRY_REQUESTS_TIMEOUT": "900",
            "POETRY_CACHE_DIR": str(SimpleIndex.of(mirror).folder / "poetry"),
        }
        view = replace(view, ceilings={move.name: move.new for move in moves})
        with mirror.scratch(files) as scratch:
            done = mirror.run([*command, "--no-cache"], scratch, env, view)
            text = (scratch / "poetry.lock").read_text()
        if done.code != 0:
            raise Conflict(
                one_line("Poetry: " + done.output.rpartition("dependencies...")[2])
            )
        return text, sorted(set(_pins(text, self.test_lists, self.test_python)))

    def restore(self, text: str, members: Members, mirror: Mirror) -> str:
        own = _SOURCE.search(self.text.plain)
        text = _SOURCE.sub(lambda _: own[0] if own else "", text)
        if self._format == "2.0":
            text = re.sub(r"(?m)(?<=\n)groups = \[.*\n(markers = .*\n)?", "", text)
        digest = content_hash(members["."].data)
        return re.sub(r'(?m)^content-hash = ".*"', f'content-hash = "{digest}"', text)
