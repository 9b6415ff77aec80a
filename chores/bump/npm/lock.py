"""Reads and rewrites a package-lock.json, of any of its three versions."""

import json
import platform
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chores.bump.merge import merge
from chores.bump.model import Unsupported
from chores.bump.npm.manifest import parse_object
from chores.bump.npm.registry import tarball_path
from chores.bump.text import Text
from sandbox import ToolError

_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_STANDARD_URL = r"(https?://.+/){name}/-/[^?#]+\.tgz"


@dataclass(frozen=True)
class Entry:
    # Such as "node_modules/a/node_modules/b".
    place: str
    name: str
    version: str
    fields: dict[str, Any]

    @property
    def registry(self) -> str:
        """Empty if the lock file names none, or something that is no registry."""
        url = str(self.fields.get("resolved", "")).replace("%2f", "/")
        found = re.fullmatch(_STANDARD_URL.format(name=re.escape(self.name)), url)
        return found[1] if found else ""

    @property
    def runs_here(self) -> bool:
        def admits(key: str, value: str) -> bool:
            given = self.fields.get(key, [])
            names = [given] if isinstance(given, str) else given
            only = [name for name in names if not name.startswith("!")]
            return f"!{value}" not in names and (
                not only or value in only or "any" in only
            )

        return admits("os", "linux") and admits("cpu", _CPU)


def _nested(tree: dict[str, Any], above: str = "") -> Iterator[Entry]:
    for key, fields in tree.get("dependencies", {}).items():
        place, version = f"{above}node_modules/{key}", fields.get("version", "")
        name = key
        if version.startswith("npm:"):
            name, _, version = version[4:].rpartition("@")
        if not fields.get("bundled") and not version.startswith("file:"):
            yield Entry(place, name, version, fields)
        yield from _nested(fields, place + "/")


def _flat(tree: dict[str, Any]) -> Iterator[Entry]:
    for place, fields in tree["packages"].items():
        _, is_installed, key = place.rpartition("node_modules/")
        if is_installed and not fields.get("link") and not fields.get("inBundle"):
            yield Entry(
                place, fields.get("name", key), fields.get("version", ""), fields
            )


def entries(tree: dict[str, Any]) -> dict[str, Entry]:
    """The packages that come from outside the repository, by place."""
    found = _flat(tree) if "packages" in tree else _nested(tree)
    return {entry.place: entry for entry in found}


def find(installed: dict[str, Entry], directory: str, key: str) -> Entry | None:
    """What `require(key)` gives in that folder of the project."""
    parts = [] if directory == "." else directory.split("/")
    for depth in range(len(parts), -1, -1):
        if entry := installed.get("/".join([*parts[:depth], "node_modules", key])):
            return entry
    return None


class Lock:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, Text.read(data)
        self.tree = parse_object(path, self.text)
        self.format = self.tree.get("lockfileVersion")
        if self.format not in (1, 2, 3):
            raise Unsupported(
                f"{path} has lockfileVersion {self.format}, not 1, 2 or 3"
            )
        try:
            self.entries = entries(self.tree)
        except (AttributeError, TypeError):
            raise ToolError(f"{path} will not parse: it is no lock file") from None
        for entry in self.entries.values():
            from_elsewhere = entry.fields.get("resolved") and not entry.registry
            if from_elsewhere or ":" in str(entry.version):
                raise Unsupported(
                    f"{path} takes {entry.name} from Git, a URL or a file, "
                    "which a fetch step may not follow"
                )

    def _registry_of(self, name: str) -> str:
        """Where the lock file gets that package, its scope, or else most packages."""
        scope = name.partition("/")[0] + "/"
        every = list(self.entries.values())
        for kin in (
            [entry for entry in every if entry.name == name],
            [entry for entry in every if entry.name.startswith(scope)],
            [entry for entry in every if not entry.name.startswith("@")],
            every,
        ):
            if kin:
                return Counter(entry.registry for entry in kin).most_common(1)[0][0]
        return ""

    def updated(
        self, base: dict[str, Any], bumped: dict[str, Any], mirror: str
    ) -> bytes:
        """This file, with what npm changed from `base` to `bumped`."""

        def same(old: dict[str, Any], new: dict[str, Any]) -> bool:
            return "integrity" not in new or old.get("version") == new.get("version")

        tree = json.loads(json.dumps(merge(self.tree, base, bumped, same)))
        for entry in (*(_flat(tree) if "packages" in tree else ()), *_nested(tree)):
            if str(entry.fields.get("resolved")).startswith(mirror):
                registry = self._registry_of(entry.name)
                entry.fields["resolved"] = registry + tarball_path(
                    entry.name, entry.version
                )
                if not registry:
                    del entry.fields["resolved"]
        indent = re.search(r'\n([ \t]*)"', self.text.plain)
        content = json.dumps(
            tree,
            indent=indent[1] if indent else None,
            separators=(",", ": " if indent else ":"),
            ensure_ascii=False,
        )
        if mirror in content:
            raise ToolError(f"{self.path} would name the sandbox's own registry")
        return self.text.rewritten(content)
