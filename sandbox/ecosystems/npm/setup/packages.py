"""A project's own packages: its root, its workspaces, and the folders it depends on."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import yaml

from sandbox import ToolError, yaml_text
from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.npm import json_text
from sandbox.ecosystems.npm.package_json import SECTIONS, workspace_globs

_LOCAL = re.compile(r"(?:file:|link:|portal:|(?=\.\.?(?:/|$)))(.*)")
_ARCHIVE = re.compile(r".*\.(tgz|tar\.gz|tar)")
_MAX_GLOBS = 1000


def at(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: Any) -> Iterator[str]:
    """All those in a value of JSON, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


def read_yaml(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return table(yaml_text.load(tree.text(path) or ""))
    except (yaml.YAMLError, RecursionError) as error:
        raise SetupError(f"{path} will not parse: {error}") from None


def local_path(folder: str, spec: object) -> str | None:
    """Where a dependency such as "file:../a" leads, from the repository's root."""
    found = _LOCAL.fullmatch(spec) if isinstance(spec, str) else None
    return at(folder, found[1]) if found else None


def is_archive(path: str) -> bool:
    return bool(_ARCHIVE.fullmatch(path))


@dataclass(frozen=True)
class Package:
    folder: str
    data: dict[str, Any]

    @classmethod
    def read(cls, tree: Tree, folder: str) -> "Package":
        path = at(folder, "package.json")
        try:
            return cls(folder, json_text.parse_object(path, tree.text(path) or ""))
        except ToolError as error:
            raise SetupError(f"{error}.") from None

    @property
    def path(self) -> str:
        return at(self.folder, "package.json")

    @property
    def name(self) -> str:
        return str(self.data.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        scripts = table(self.data.get("scripts"))
        return {name: text for name, text in scripts.items() if isinstance(text, str)}

    @property
    def dependencies(self) -> dict[str, Any]:
        sections = (table(self.data.get(name)) for name in reversed(SECTIONS))
        return {name: spec for section in sections for name, spec in section.items()}


def _expanded(glob: str) -> list[str]:
    """Without its braces."""
    done: list[str] = []
    pending = [glob]
    while pending and len(done) + len(pending) < _MAX_GLOBS:
        glob = pending.pop()
        if found := re.search(r"\{([^{}]*)\}", glob):
            before, after = glob[: found.start()], glob[found.end() :]
            pending += [before + each + after for each in found[1].split(",")]
        else:
            done.append(posixpath.normpath(glob))
    return done


def _matches(glob: str, folder: str) -> bool:
    names = folder.split("/")
    # How many of the names the glob's parts so far can cover.
    covered = {0}
    for part in glob.split("/"):
        if part == "**" and covered:
            covered = set(range(min(covered), len(names) + 1))
        else:
            ahead = (n for n in covered if n < len(names))
            covered = {n + 1 for n in ahead if fnmatchcase(names[n], part)}
    return len(names) in covered


def workspaces(tree: Tree, root: Package, is_pnpm: bool) -> list[Package]:
    globs = workspace_globs(root.data)
    if is_pnpm:
        listed = read_yaml(tree, at(root.folder, "pnpm-workspace.yaml")).get("packages")
        globs = (
            [x for x in listed if isinstance(x, str)]
            if isinstance(listed, list)
            else []
        )
    wanted = [x for glob in globs if glob[:1] != "!" for x in _expanded(glob)]
    unwanted = [x for glob in globs if glob[:1] == "!" for x in _expanded(glob[1:])]
    found = []
    for path in tree.paths if wanted else ():
        folder, name = posixpath.split(path)
        if name != "package.json" or "node_modules" in folder.split("/"):
            continue
        relative = posixpath.relpath(folder or ".", root.folder)
        if (
            relative.split("/")[0] not in (".", "..")
            and any(_matches(glob, relative) for glob in wanted)
            and not any(_matches(glob, relative) for glob in unwanted)
        ):
            found.append(Package.read(tree, folder))
    return found


def linked(tree: Tree, own: list[Package]) -> list[Package]:
    """The further packages that these take from the repository's folders."""
    found = list(own)
    known = {package.folder for package in own}
    for package in found:
        pnpm = table(package.data.get("pnpm"))
        forced = [package.data.get(x) for x in ("overrides", "resolutions")]
        for spec in strings([package.dependencies, forced, pnpm.get("overrides")]):
            folder = local_path(package.folder, spec)
            if folder and folder not in known and tree.text(at(folder, "package.json")):
                known.add(folder)
                found.append(Package.read(tree, folder))
    return found[len(own) :]
