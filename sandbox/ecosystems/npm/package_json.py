"""Reads and edits a package.json."""

import re
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.dependencies import Manifest, locate, table_pins
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.npm import json_text
from sandbox.ecosystems.npm.locations import NAME, split_name
from sandbox.ecosystems.versions import EXACT_SEMVER

# Peer ranges are promises to the package's users, and only follow these.
BUMPED = ("dependencies", "devDependencies", "optionalDependencies")
SECTIONS = (*BUMPED, "peerDependencies")
_SIMPLE = re.compile(r"(\s*(?:[\^~=]|>=)?\s*v?)(\d+(?:\.\d+){0,2})((?:\.[xX*])*\s*)")
_ALIAS = re.compile(rf"npm:({NAME})@(.*)")
_PIN = re.compile(rf"\s*=?\s*v?{EXACT_SEMVER}\s*")


def read(text: str) -> Manifest:
    data = json_text.parse_leniently(text)
    rows = [
        split_name(spec[4:]) if re.match(r"npm:[@A-Za-z]", spec) else (name, spec)
        for section in BUMPED
        for name, spec in (data.get(section) or {}).items()
        if not spec.startswith("workspace:")
    ]
    return Manifest(
        str(data.get("name", "")),
        str(data.get("version", "")),
        [name for name, _ in rows],
        locate(text, table_pins(rows, _PIN)),
    )


def workspace_globs(package: dict[str, Any]) -> list[str]:
    globs = package.get("workspaces")
    globs = globs.get("packages") if isinstance(globs, dict) else globs
    return [str(glob) for glob in globs] if isinstance(globs, list) else []


@dataclass(frozen=True)
class Declaration:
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

    def pinned_to(self, new: Version) -> str:
        return self.spec.removesuffix(self.range) + str(new)

    def widened_to(self, new: Version) -> str:
        """With one more alternative like its last, or else empty. A lone pin moves."""
        if _PIN.fullmatch(self.range):
            return self.moved_to(new)
        *others, last = self.range.split("||")
        if not _SIMPLE.fullmatch(last):
            return ""
        separator = "||" if others and not last.startswith(" ") else " || "
        return self.spec + separator + Declaration("", "", last.strip()).moved_to(new)


class PackageJson:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, EditableFile(path, data)
        self.data = json_text.parse_object(path, self.text.plain)
        self.wanted: list[Declaration] = []
        for section in SECTIONS:
            specs = self.data.get(section) or {}
            if not isinstance(specs, dict) or not all(
                isinstance(spec, str) for spec in specs.values()
            ):
                raise ToolError(
                    f"{path} will not parse: {section} must map names to text"
                )
            self.wanted += [
                Declaration(section, key, spec) for key, spec in specs.items()
            ]
