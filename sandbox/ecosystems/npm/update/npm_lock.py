"""Rewrites a package-lock.json with what npm changed, and nothing else."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sandbox import ToolError
from sandbox.ecosystems.errors import ForeignSource, Unsupported
from sandbox.ecosystems.merge import merge
from sandbox.ecosystems.npm.json_text import parse_object
from sandbox.ecosystems.npm.locations import tarball_path
from sandbox.ecosystems.npm.package_json import SECTIONS, Declaration
from sandbox.ecosystems.npm.package_lock import Entry, entries, nested_entries
from sandbox.ecosystems.npm.update.locks import (
    Edge,
    Lock,
    Locked,
    registry_of,
    runs_here,
)


def _locked(entry: Entry) -> Locked:
    fields = entry.fields
    return Locked(
        entry.name,
        entry.version,
        str(fields.get("integrity", "")),
        str(fields.get("resolved") or ""),
        runs_here(fields.get("os", []), fields.get("cpu", [])),
    )


class NpmLock(Lock):
    def __init__(self, path: str, text: str) -> None:
        self.text, self.tree = text, parse_object(path, text)
        if (version := self.tree.get("lockfileVersion")) not in (1, 2, 3):
            raise Unsupported(f"{path} has lockfileVersion {version}, not 1, 2 or 3")
        try:
            # The packages that an install has to download, by place.
            self.entries = {
                entry.place: entry
                for entry in entries(self.tree)
                if not (entry.fields.get("bundled") or entry.fields.get("inBundle"))
                and ("packages" in self.tree or not entry.version.startswith("file:"))
            }
            self.packages = list(map(_locked, self.entries.values()))
        except (AttributeError, TypeError):
            raise ToolError(f"{path} will not parse: it is not a lock file") from None
        for each in self.packages:
            if (each.address and not each.registry) or ":" in str(each.version):
                raise ForeignSource(path, each.name, "a file")

    def _find(self, place: str, key: str) -> Entry | None:
        """What `require(key)` gives in that folder of the project."""
        parts = [] if place in (".", "") else place.split("/")
        for depth in range(len(parts), -1, -1):
            above = "/".join([*parts[:depth], "node_modules", key])
            if entry := self.entries.get(above):
                return entry
        return None

    def version_of(self, folder: str, wanted: Declaration) -> str:
        entry = self._find(folder, wanted.key)
        return entry.version if entry else ""

    def dependents(self, name: str, version: str) -> Iterator[Edge]:
        own = (
            x for x in self.entries.values() if (x.name, x.version) == (name, version)
        )
        keys = {entry.place.rpartition("node_modules/")[2] for entry in own}
        sections = SECTIONS if "packages" in self.tree else ("requires",)
        folders = (
            Entry(place, fields.get("name", place), fields.get("version", ""), fields)
            for place, fields in self.tree.get("packages", {}).items()
            if "node_modules/" not in place
        )
        for parent in (*folders, *self.entries.values()):
            for section in sections:
                for key in keys & set(parent.fields.get(section, ())):
                    found = self._find(parent.place, key)
                    if found and (found.name, found.version) == (name, version):
                        spec = parent.fields[section][key] or "*"
                        yield Edge(parent.name, parent.version, key, spec)

    def without_hoisted(self, keys: Iterable[str]) -> str:
        """Without those of these packages that only the project's own folders need."""
        packages = dict(self.tree.get("packages", {}))
        installed = {(each.name, each.version) for each in self.packages}
        for place in (f"node_modules/{key}" for key in keys):
            entry = self.entries.get(place)
            if entry and not any(x.startswith(f"{place}/") for x in packages):
                users = self.dependents(entry.name, entry.version)
                if installed.isdisjoint((x.parent, x.parent_version) for x in users):
                    packages.pop(place, None)
        return json.dumps(self.tree | {"packages": packages}) if packages else self.text

    def updated(self, base: "NpmLock", bumped: "NpmLock") -> str:
        """This file, with what npm changed from `base` to `bumped`."""

        def same(old: dict[str, Any], new: dict[str, Any]) -> bool:
            return "integrity" not in new or old.get("version") == new.get("version")

        tree = json.loads(json.dumps(merge(self.tree, base.tree, bumped.tree, same)))
        known = {each.address for each in self.packages}
        for entry in (*entries(tree), *nested_entries(tree)):
            address = str(entry.fields.get("resolved"))
            if address.startswith("http://127.0.0.1:") and address not in known:
                registry = registry_of(entry.name, self.packages)
                path = tarball_path(entry.name, entry.version)
                entry.fields["resolved"] = registry + path
                if not registry:
                    del entry.fields["resolved"]
        indent = re.search(r'\n([ \t]*)"', self.text)
        return json.dumps(
            tree,
            indent=indent[1] if indent else None,
            separators=(",", ": " if indent else ":"),
            ensure_ascii=False,
        )
