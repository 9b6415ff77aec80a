"""Reads and edits a pyproject.toml."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from chores.bump.model import Moves
from chores.bump.python import archives, ranges
from chores.bump.python.ranges import Declared
from chores.bump.text import Edit, Text, one_line
from sandbox import ToolError

MAIN = "dependencies"
_TOKEN = re.compile(
    r'''#[^\r\n]*|"""(?:\\.|[^\\])*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\])*"|'[^']*'|[\w-]+|[][{}=,\r\n]''',
    re.DOTALL,
)
_LISTS = re.compile(
    r"project/dependencies|(project/optional-dependencies|dependency-groups)/[^/]+"
    r"|tool/uv/dev-dependencies"
)
_POETRY = re.compile(
    r"tool/poetry/(?:dependencies|dev-dependencies|group/[^/]+/dependencies)/([^/]+)(?:/version)?"
)


def parse_toml(path: str, text: Text) -> dict[str, Any]:
    try:
        return tomllib.loads(text.plain)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ToolError(f"{path} will not parse: {error}") from None


def to_toml(data: Mapping[str, Any]) -> str:
    def inline(value: object) -> str:
        if isinstance(value, dict):
            return (
                "{"
                + ", ".join(f"{inline(k)} = {inline(v)}" for k, v in value.items())
                + "}"
            )
        if isinstance(value, list):
            return "[" + ", ".join(map(inline, value)) + "]"
        return json.dumps(
            value.isoformat() if isinstance(value, date) else value, ensure_ascii=False
        )

    return "".join(f"{inline(key)} = {inline(value)}\n" for key, value in data.items())


def only(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}


def _strings(content: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each string value of a sound document, with its keys. tomllib gives no positions."""
    table: list[str] = []
    key: list[str] = []
    # The open arrays and inline tables, each with the keys that lead to it.
    nesting: list[tuple[str, list[str]]] = []
    in_header = in_value = False
    for token in _TOKEN.finditer(content):
        kind = token[0][0]
        if kind in "\r\n" and not nesting:
            table = key if in_header else table
            key, in_header, in_value = [], False, False
        elif kind in "[{" and in_value:
            nesting.append((kind, key))
            key, in_value = [], kind == "["
        elif kind == "[":
            in_header = True
        elif kind in "]}" and nesting:
            key, in_value = nesting.pop()[1], True
        elif kind == ",":
            key, in_value = [], nesting[-1][0] == "["
        elif kind == "=":
            in_value = True
        elif in_value and kind in "\"'":
            above = [part for _, parts in nesting for part in parts]
            yield "/".join(table + above + key), token
        elif not in_value and kind not in "#]\r\n":
            key.append(token[0].strip("\"'"))


def _poetry_marker(spec: Mapping[str, Any]) -> Marker | None:
    parts = [f"({spec['markers']})"] if "markers" in spec else []
    if "platform" in spec:
        parts.append(f"sys_platform == '{spec['platform']}'")
    if "python" in spec:
        minors = (each.rpartition(".")[0] for each in ranges.pythons(spec["python"]))
        choices = [f"python_version == '{minor}'" for minor in (*minors, "2.7")]
        parts.append(f"({' or '.join(choices)})")
    return Marker(" and ".join(parts)) if parts else None


class Pyproject:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, Text.read(data)
        self.data = parse_toml(path, self.text)
        # By "dependencies", "extra NAME" or "group NAME".
        self.lists: dict[str, list[Declared]] = {}
        # The dependencies that come from Git, a URL or a path.
        self.elsewhere: list[str] = []
        try:
            self.project: dict[str, Any] = self.data.get("project", {})
            self.uv: dict[str, Any] = self.data.get("tool", {}).get("uv", {})
            self.poetry: dict[str, Any] = self.data.get("tool", {}).get("poetry", {})
            self.name = canonicalize_name((self.project or self.poetry).get("name", ""))
            self.python = str(
                self.project.get("requires-python")
                or self.poetry.get("dependencies", {}).get("python", "")
            )
            self.build = list(
                map(str, self.data.get("build-system", {}).get("requires", []))
            )
            self._read_lists()
            self._read_poetry()
        except (AttributeError, TypeError, InvalidMarker) as error:
            raise ToolError(
                f"{path} will not parse: a value has the wrong form ({error})"
            ) from None

    def _read_lists(self) -> None:
        extras = self.project.get("optional-dependencies", {})
        groups = self.data.get("dependency-groups", {})
        for label, texts in (
            (MAIN, self.project.get("dependencies", [])),
            ("group dev", self.uv.get("dev-dependencies", [])),
            *((f"extra {name}", texts) for name, texts in extras.items()),
            *((f"group {name}", texts) for name, texts in groups.items()),
        ):
            if not isinstance(texts, list):
                raise TypeError(f"{label} is not a list")
            for text in (each for each in texts if not isinstance(each, dict)):
                if requirement := archives.plain(text):
                    self.lists.setdefault(label, []).append(Declared.of(requirement))
                elif "@" in text:
                    self.elsewhere.append(text.partition("@")[0].strip())
                else:
                    raise ToolError(
                        f"{self.path} will not parse: {one_line(text, 80)!r}"
                    )

    def _read_poetry(self) -> None:
        groups = self.poetry.get("group", {})
        for label, table in (
            (MAIN, self.poetry.get("dependencies", {})),
            ("group dev", self.poetry.get("dev-dependencies", {})),
            *(
                (f"group {name}", groups[name].get("dependencies", {}))
                for name in groups
            ),
        ):
            for name, given in table.items():
                for each in given if isinstance(given, list) else [given]:
                    spec = each if isinstance(each, dict) else {"version": each}
                    if {"git", "url", "path", "file"} & set(spec) or not archives.plain(
                        name
                    ):
                        self.elsewhere.append(name)
                    elif name.lower() != "python":
                        self.lists.setdefault(label, []).append(
                            Declared(
                                canonicalize_name(name),
                                spec.get("version", "").strip(),
                                _poetry_marker(spec),
                                tuple(
                                    re.findall(
                                        r"[\w.-]+", " ".join(spec.get("extras", []))
                                    )
                                ),
                            )
                        )

    @property
    def limits(self) -> list[Declared]:
        """Bounds that are there to hold a package back."""
        keys = ("constraint-dependencies", "override-dependencies")
        found = (
            archives.plain(str(text)) for key in keys for text in self.uv.get(key, [])
        )
        return [Declared.of(each) for each in found if each]

    def _edits(self, moves: Moves) -> Iterator[Edit]:
        for keys, token in _strings(self.text.content):
            start, end = token.start() + 1, token.end() - 1
            if poetry := _POETRY.fullmatch(keys):
                old = self.text.content[start:end]
                yield (
                    start,
                    end,
                    ranges.follow(canonicalize_name(poetry[1]), old, moves),
                )
            elif _LISTS.fullmatch(keys):
                found = ranges.REQUIREMENT.search(self.text.content, start, end)
                yield from ranges.following([found] if found else [], moves)

    def edited(self, moves: Moves) -> "Pyproject":
        return Pyproject(self.path, self.text.edited(self._edits(moves)))

    @property
    def content(self) -> bytes:
        return self.text.edited([])

    def for_resolver(self) -> dict[str, Any]:
        """The standard tables that decide a lock file, with nothing left for a build to give."""
        keys = (
            "name",
            "version",
            "requires-python",
            "dependencies",
            "optional-dependencies",
        )
        data = only(self.data, "dependency-groups")
        if self.project:
            data["project"] = {"version": "0"} | only(self.project, *keys)
        return data
