"""Reads the names that a manifest asks for, to tell which of them no lock file pins."""

import re
import tomllib
from dataclasses import dataclass

from . import edited_json
from .npm_sources import split_name


@dataclass
class Manifest:
    # Of the package that it describes, or "".
    name: str
    needs: list[str]


def read_package_json(text: str) -> Manifest:
    manifest = edited_json.parse(text)
    needs = [
        split_name(wanted[4:])[0] if re.match(r"npm:[@A-Za-z]", wanted) else name
        for section in ("dependencies", "devDependencies", "optionalDependencies")
        for name, wanted in edited_json.members(manifest.get(section) or {})
        if not wanted.startswith("workspace:")
    ]
    return Manifest(str(manifest.get("name", "")), needs)


def read_cargo_toml(text: str) -> Manifest:
    manifest = tomllib.loads(text)
    needs = [
        wanted.get("package", name) if isinstance(wanted, dict) else name
        for holder in (manifest, *manifest.get("target", {}).values())
        for section in ("dependencies", "dev-dependencies", "build-dependencies")
        for name, wanted in holder.get(section, {}).items()
        # One that is inherited can be renamed in the workspace's manifest.
        if not (isinstance(wanted, dict) and wanted.get("workspace"))
    ]
    return Manifest(str(manifest.get("package", {}).get("name", "")), needs)


def read_pyproject(text: str) -> Manifest:
    manifest = tomllib.loads(text)
    project = manifest.get("project", {})
    poetry = manifest.get("tool", {}).get("poetry", {})
    lists = [
        project.get("dependencies", ()),
        *project.get("optional-dependencies", {}).values(),
        *manifest.get("dependency-groups", {}).values(),
        poetry.get("dependencies", {}).keys() - {"python"},
        poetry.get("dev-dependencies", ()),
        *(group.get("dependencies", ()) for group in poetry.get("group", {}).values()),
    ]
    needs = [
        re.split(r"[^\w.-]", wanted.strip())[0]
        for rows in lists
        for wanted in rows
        if isinstance(wanted, str)
    ]
    return Manifest(str(project.get("name") or poetry.get("name", "")), needs)
