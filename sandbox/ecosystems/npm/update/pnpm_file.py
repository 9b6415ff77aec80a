"""Rewrites a pnpm-lock.yaml with what pnpm changed, and nothing else."""

import re
from collections.abc import Iterator
from typing import Any

from sandbox import ToolError
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.merge import merge
from sandbox.ecosystems.npm.locations import NAME, split_name, tarball_path
from sandbox.ecosystems.npm.package_json import BUMPED, Declaration
from sandbox.ecosystems.npm.update import outline
from sandbox.ecosystems.npm.update.locks import (
    Edge,
    Lock,
    Locked,
    registry_of,
    runs_here,
)
from sandbox.ecosystems.npm.update.outline import Block, children, value

# A registry's package. Its peers and its patch may follow.
_KEY = re.compile(rf"/?({NAME})[@/](\d+\.\d+\.\d[\dA-Za-z.+-]*)([_(].*)?")
_FACTS = ("resolution", "deprecated", "engines", "libc")
_TARBALL = re.compile(r"""(, *)?\btarball: ['"]?([^\s'",}]+)['"]?""")


def _identity(key: str) -> tuple[str, str]:
    """Its name and version. The version of one that is not from a registry is empty."""
    found = _KEY.fullmatch(key)
    return (found[1], found[2]) if found else (split_name(key)[0], "")


def _locked(key: str, entry: Block) -> Locked:
    resolution = outline.dump(entry.get("resolution", {}))
    integrity = re.search(r"sha\d+-[\w+/=]+", resolution)
    tarball = _TARBALL.search(resolution)
    systems, processors = (
        re.findall(r"!?\w+", outline.dump(entry.get(x, {})))[1:] for x in ("os", "cpu")
    )
    return Locked(
        *_identity(key),
        integrity[0] if integrity else "",
        tarball[2] if tarball else "",
        runs_here(systems, processors),
    )


class PnpmLock(Lock):
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        # A first document locks pnpm's own plugins.
        before, marker, self.text = text.rpartition("\n---\n")
        self._preamble, self.tree = before + marker, outline.parse(self.text)
        version = value(self.tree, "lockfileVersion")
        self.format = version.partition(".")[0]
        if not version:
            raise ToolError(f"{path} will not parse: it has no lockfileVersion")
        if self.format not in ("5", "6", "9"):
            raise Unsupported(f"{path} has lockfileVersion {version}, not 5, 6 or 9")
        # Where the packages' own dependencies are.
        self._graph = "snapshots" if self.format == "9" else "packages"
        entries = dict(children(self.tree, "packages"))
        self.packages = [_locked(x, entries[x]) for x in entries if _identity(x)[1]]
        self.foreign = [
            value(entry, "name") or _identity(key)[0]
            for key, entry in entries.items()
            if not _identity(key)[1] and "directory" not in outline.dump(entry)
        ]

    def importers(self, tree: Block | None = None) -> dict[str, Block]:
        tree = tree or self.tree
        return dict(children(tree, "importers")) or {".": tree}

    def _needs(self, user: Block) -> Iterator[tuple[str, str]]:
        """What a workspace or a package calls each dependency, and its key."""
        for section in BUMPED:
            for name, each in children(user, section):
                to = value(each, "version") or value(each)
                if (
                    re.match(r"\d+\.\d+\.", to)
                    or self.format == "9"
                    and not re.match(rf"{NAME}@", to)
                ):
                    to = {"5": "/{}/{}", "6": "/{}@{}", "9": "{}@{}"}[
                        self.format
                    ].format(name, to)
                yield name, to

    def version_of(self, folder: str, wanted: Declaration) -> str:
        key = dict(self._needs(self.importers().get(folder, {}))).get(wanted.key, "")
        return _identity(key)[1]

    def dependents(self, name: str, version: str) -> Iterator[Edge]:
        for parent, entry in children(self.tree, self._graph):
            for called, key in self._needs(entry):
                if version in key and _identity(key) == (name, version):
                    yield Edge(*_identity(parent), called)

    def take_overrides(self, other: "PnpmLock") -> None:
        own, theirs = (outline.dump(x.tree.get("overrides", {})) for x in (self, other))
        self.text = self.text.replace(own, theirs, 1)

    def _with_patches_of(self, other: "PnpmLock") -> Block:
        """A fetch step has stand-ins for the patch files, with other hashes."""
        text = self.text
        for key, own in children(self.tree, "patchedDependencies"):
            theirs = other.tree.get("patchedDependencies", {}).get(key, {})
            old, new = (value(x, "hash") or value(x) for x in (own, theirs))
            text = text.replace(old, new) if old and new else text
        return outline.parse(text)

    def _keep_needed(self, tree: Block, bumped: Block) -> None:
        """Where the base differs from this file, a merge has too few entries or too many."""
        needed: dict[str, set[str]] = {self._graph: set(), "packages": set()}
        waiting = [*self.importers(tree).values()]
        for user in waiting:
            for _, key in self._needs(user):
                for section, seen in needed.items():
                    own = key if section == self._graph else key.partition("(")[0]
                    found = (
                        x.get(section, {}).get(own) for x in (tree, self.tree, bumped)
                    )
                    if own not in seen and (entry := next(filter(None, found), None)):
                        seen.add(own)
                        waiting.append(entry)
                        if own not in tree[section]:
                            outline.insert(tree[section], own, entry)
        for section, seen in needed.items():
            for key in dict(children(tree, section)).keys() - seen:
                del tree[section][key]

    def _set_address(self, key: str, entry: Block) -> None:
        """A new package names its tarball only if those like it do."""
        name, version = _identity(key)
        if not version or "resolution" not in entry:
            return
        line = _TARBALL.sub("", entry["resolution"][""])
        if registry := registry_of(name, self.packages):
            line = line.replace(
                "}", f", tarball: {registry}{tarball_path(name, version)}}}"
            )
        entry["resolution"] = {"": line}

    def updated(self, base: "PnpmLock", bumped: "PnpmLock") -> str:
        """This file, with what pnpm changed from `base` to `bumped`."""
        before, after = base._with_patches_of(self), bumped._with_patches_of(self)
        tree: Any = merge(self.tree, before, after, lambda *_: True)
        tree = outline.parse(outline.dump(tree))
        self._keep_needed(tree, after)
        known = dict(children(self.tree, "packages"))
        for key, entry in children(tree, "packages"):
            if key not in known:
                self._set_address(key, entry)
                continue
            # A registry may have deprecated it since, which is not this update's doing.
            for field in _FACTS:
                if field not in known[key]:
                    entry.pop(field, None)
                elif field in entry:
                    entry[field] = known[key][field]
        return self._preamble + outline.dump(tree)
