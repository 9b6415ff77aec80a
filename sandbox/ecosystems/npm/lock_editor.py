"""Rewrites a package-lock.json with what npm changed, and nothing else."""

import json
import platform
import re
import statistics
from typing import Any

from sandbox import ToolError
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import ForeignSource, Unsupported
from sandbox.ecosystems.merge import merge
from sandbox.ecosystems.npm.json_text import parse_object
from sandbox.ecosystems.npm.locations import tarball_path
from sandbox.ecosystems.npm.package_lock import Entry, entries, nested_entries

_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_STANDARD_URL = r"(https?://.+/){name}/-/[^?#]+\.tgz"


def _registry(entry: Entry) -> str:
    """Empty if the lock file names none, or something that is no registry."""
    url = str(entry.fields.get("resolved", "")).replace("%2f", "/")
    found = re.fullmatch(_STANDARD_URL.format(name=re.escape(entry.name)), url)
    return found[1] if found else ""


def runs_here(entry: Entry) -> bool:
    def admits(key: str, value: str) -> bool:
        given = entry.fields.get(key, [])
        names = [given] if isinstance(given, str) else given
        only = [name for name in names if not name.startswith("!")]
        return f"!{value}" not in names and (not only or value in only or "any" in only)

    return admits("os", "linux") and admits("cpu", _CPU)


def downloads(tree: dict[str, Any]) -> dict[str, Entry]:
    """The packages that an install has to download, by place."""
    return {
        entry.place: entry
        for entry in entries(tree)
        if not (entry.fields.get("bundled") or entry.fields.get("inBundle"))
        and ("packages" in tree or not entry.version.startswith("file:"))
    }


def find(installed: dict[str, Entry], directory: str, key: str) -> Entry | None:
    """What `require(key)` gives in that folder of the project."""
    parts = [] if directory == "." else directory.split("/")
    for depth in range(len(parts), -1, -1):
        if entry := installed.get("/".join([*parts[:depth], "node_modules", key])):
            return entry
    return None


class Lock:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, EditableFile(path, data)
        self.tree = parse_object(path, self.text.plain)
        if (version := self.tree.get("lockfileVersion")) not in (1, 2, 3):
            raise Unsupported(f"{path} has lockfileVersion {version}, not 1, 2 or 3")
        try:
            self.entries = downloads(self.tree)
        except (AttributeError, TypeError):
            raise ToolError(f"{path} will not parse: it is not a lock file") from None
        for entry in self.entries.values():
            is_external = entry.fields.get("resolved") and not _registry(entry)
            if is_external or ":" in str(entry.version):
                raise ForeignSource(path, entry.name, "a file")

    def _registry_of(self, name: str) -> str:
        """Where the lock file gets that package, its scope, or else most packages."""
        scope = name.partition("/")[0] + "/"
        every = list(self.entries.values())
        for related in (
            [entry for entry in every if entry.name == name],
            [entry for entry in every if entry.name.startswith(scope)],
            [entry for entry in every if not entry.name.startswith("@")],
            every,
        ):
            if related:
                return statistics.mode(map(_registry, related))
        return ""

    def updated(
        self, base: dict[str, Any], bumped: dict[str, Any], mirror: str
    ) -> bytes:
        """This file, with what npm changed from `base` to `bumped`."""

        def same(old: dict[str, Any], new: dict[str, Any]) -> bool:
            return "integrity" not in new or old.get("version") == new.get("version")

        tree = json.loads(json.dumps(merge(self.tree, base, bumped, same)))
        for entry in (*entries(tree), *nested_entries(tree)):
            if str(entry.fields.get("resolved")).startswith(mirror):
                registry = self._registry_of(entry.name)
                path = tarball_path(entry.name, entry.version)
                entry.fields["resolved"] = registry + path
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
