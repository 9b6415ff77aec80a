"""Reads and edits a package.json."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from chores.bump.npm.registry import NAME
from chores.bump.text import Edit, Text
from sandbox import ToolError

# Peer ranges are promises to the package's users, and stay as they are.
BUMPED = ("dependencies", "devDependencies", "optionalDependencies")
SECTIONS = (*BUMPED, "peerDependencies")
# What decides the lock file. Scripts and settings are not among it.
_RESOLVED = (
    *SECTIONS,
    *("name", "version", "workspaces", "overrides", "peerDependenciesMeta"),
    *("bundleDependencies", "bundledDependencies"),
)
_SIMPLE = re.compile(r"(\s*(?:[\^~=]|>=)?\s*v?)(\d+(?:\.\d+){0,2})((?:\.[xX*])*\s*)")
_ALIAS = re.compile(rf"npm:({NAME})@(.*)")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]:]')


@dataclass(frozen=True)
class Wanted:
    """One line of a dependency section."""

    section: str
    key: str
    spec: str

    @property
    def name(self) -> str:
        return alias[1] if (alias := _ALIAS.fullmatch(self.spec)) else self.key

    @property
    def range(self) -> str:
        return alias[2] if (alias := _ALIAS.fullmatch(self.spec)) else self.spec

    @property
    def is_simple(self) -> bool:
        """One version, with an operator or none."""
        return bool(_SIMPLE.fullmatch(self.range))

    def moved_to(self, new: Version) -> str:
        """With the same operator and as many digits. A bare lower bound stays."""
        found = _SIMPLE.fullmatch(self.range)
        if not found or ">" in found[1]:
            return self.spec
        digits = ".".join(map(str, new.release[: found[2].count(".") + 1]))
        return self.spec.removesuffix(self.range) + found[1] + digits + found[3]


def parse_object(path: str, text: Text) -> dict[str, Any]:
    try:
        found = json.loads(text.plain)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"{path} will not parse: {error}") from None
    if not isinstance(found, dict):
        raise ToolError(f"{path} will not parse: it is not a JSON object")
    return found


class Manifest:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, Text.read(data)
        self.data = parse_object(path, self.text)
        self.wanted: list[Wanted] = []
        for section in SECTIONS:
            specs = self.data.get(section) or {}
            if not isinstance(specs, dict) or not all(
                isinstance(spec, str) for spec in specs.values()
            ):
                raise ToolError(
                    f"{path} will not parse: {section} must map names to text"
                )
            self.wanted += [Wanted(section, key, spec) for key, spec in specs.items()]

    @property
    def workspaces(self) -> list[str]:
        globs = self.data.get("workspaces")
        globs = globs.get("packages") if isinstance(globs, dict) else globs
        return [str(glob) for glob in globs] if isinstance(globs, list) else []

    def for_npm(self, specs: dict[Wanted, str]) -> str:
        data = json.loads(json.dumps(self.data))
        for wanted, spec in specs.items():
            data[wanted.section][wanted.key] = spec
        return json.dumps({key: data[key] for key in _RESOLVED if key in data})

    def edited(self, specs: dict[Wanted, str]) -> bytes:
        return self.text.edited(
            self._edits({(each.section, each.key): specs[each] for each in specs})
        )

    def _edits(self, specs: dict[tuple[str, ...], str]) -> Iterator[Edit]:
        keys: list[str] = []
        before = ""
        for token in _TOKEN.finditer(self.text.content):
            if token[0] in "{[":
                keys.append("")
            elif token[0] in "}]":
                keys.pop()
            elif token[0] == ":":
                keys[-1] = json.loads(before)
            elif before == ":" and tuple(keys) in specs:
                yield token.start(), token.end(), json.dumps(specs[tuple(keys)])
            before = token[0]
