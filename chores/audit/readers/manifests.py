"""Reads the names that a manifest asks for, and the versions that it pins."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chores.audit.readers import edited_json
from chores.audit.readers.npm_sources import split_name

_SEMVER = r"(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.-]+)?"
_NPM_PIN = re.compile(rf"\s*=?\s*v?{_SEMVER}\s*")
_CARGO_PIN = re.compile(rf"\s*=\s*{_SEMVER}\s*")
_VERSION = r"(\d[\w.!+-]*+)(?!\*)"
# Poetry's and Pipenv's, which stand apart from the name.
_TABLE_PIN = re.compile(rf"\s*(?:===?)?\s*{_VERSION}\s*")
_PYTHON_PIN = re.compile(
    r"\s*([A-Za-z0-9][\w.-]*+)\s*(?:\[[^\]]*\])?[\s(]*"
    rf"(?:[<>!~]=?[\w\s.*]++,\s*)*+===?\s*v?{_VERSION}"
)
SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\n((?:#.*\n?)*+)")


@dataclass
class Manifest:
    # Of the package that it describes, or "".
    name: str = ""
    version: str = ""
    needs: list[str] = field(default_factory=list)
    # Names, with a version and a line each.
    pins: list[tuple[str, str, int]] = field(default_factory=list)
    # Only running it would tell all that it needs.
    has_unknown_needs: bool = False


def _located(text: str, pins: Iterable[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """The parsers keep no positions, so each pin gets the first line that looks like it."""

    def line(name: str, version: str) -> int:
        found = re.search(rf"{re.escape(name)}\b.{{0,200}}?{re.escape(version)}", text)
        return (
            text.count("\n", 0, found.start() if found else max(0, text.find(name))) + 1
        )

    return [(*pin, line(*pin)) for pin in dict.fromkeys(pins)]


def _table_pins(
    rows: Iterable[tuple[str, Any]], exact: re.Pattern[str]
) -> Iterator[tuple[str, str]]:
    for name, wanted in rows:
        for each in wanted if isinstance(wanted, list) else [wanted]:
            version = each.get("version", "") if isinstance(each, dict) else each
            if found := exact.fullmatch(str(version)):
                yield name, found[1]


def _python_pins(texts: Iterable[str]) -> list[tuple[str, str]]:
    return [(found[1], found[2]) for found in map(_PYTHON_PIN.match, texts) if found]


def _name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0]


def read_package_json(text: str) -> Manifest:
    manifest = edited_json.parse(text)
    rows = [
        split_name(wanted[4:]) if re.match(r"npm:[@A-Za-z]", wanted) else (name, wanted)
        for section in ("dependencies", "devDependencies", "optionalDependencies")
        for name, wanted in edited_json.members(manifest.get(section) or {})
        if not wanted.startswith("workspace:")
    ]
    return Manifest(
        str(manifest.get("name", "")),
        str(manifest.get("version", "")),
        [name for name, _ in rows],
        _located(text, _table_pins(rows, _NPM_PIN)),
    )


def read_cargo_toml(text: str) -> Manifest:
    manifest = tomllib.loads(text)

    def rows(*holders: dict[str, Any]) -> list[tuple[str, Any]]:
        return [
            (wanted.get("package", name) if isinstance(wanted, dict) else name, wanted)
            for holder in holders
            for section in ("dependencies", "dev-dependencies", "build-dependencies")
            for name, wanted in holder.get(section, {}).items()
            # One that is inherited can be renamed in the workspace's manifest.
            if not (isinstance(wanted, dict) and wanted.get("workspace"))
        ]

    needed = rows(manifest, *manifest.get("target", {}).values())
    from_registry = [
        (name, wanted)
        for name, wanted in needed + rows(manifest.get("workspace", {}))
        if not (isinstance(wanted, dict) and "path" in wanted)
    ]
    package = manifest.get("package", {})
    return Manifest(
        str(package.get("name", "")),
        str(package.get("version", "")),
        [name for name, _ in needed],
        _located(text, _table_pins(from_registry, _CARGO_PIN)),
    )


def _listed_requirements(value: Any, is_wanted: bool = False) -> Iterator[str]:
    """Each tool has its own lists, such as `requires` and `dev-dependencies`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            is_list = bool(re.search(r"depend|deps|requires|constraint", key))
            yield from _listed_requirements(inner, is_wanted or is_list)
    elif isinstance(value, list) and is_wanted:
        yield from (each for each in value if isinstance(each, str))


def read_pyproject(text: str) -> Manifest:
    manifest = tomllib.loads(text)
    project = manifest.get("project", {})
    poetry = manifest.get("tool", {}).get("poetry", {})
    tables = [
        poetry.get("dependencies", {}),
        poetry.get("dev-dependencies", {}),
        *(group.get("dependencies", {}) for group in poetry.get("group", {}).values()),
    ]
    rows = [row for table in tables for row in table.items() if row[0] != "python"]
    lists = [
        project.get("dependencies", ()),
        *project.get("optional-dependencies", {}).values(),
        *manifest.get("dependency-groups", {}).values(),
        [name for name, _ in rows],
    ]
    needs = [
        _name_of(wanted) for each in lists for wanted in each if isinstance(wanted, str)
    ]
    pins = _python_pins(_listed_requirements(manifest))
    return Manifest(
        str(project.get("name") or poetry.get("name", "")),
        str(project.get("version") or poetry.get("version", "")),
        needs,
        _located(text, [*pins, *_table_pins(rows, _TABLE_PIN)]),
    )


def read_tool_toml(text: str) -> Manifest:
    """The file that a tool such as Hatch has in place of its table in pyproject.toml."""
    pins = _python_pins(_listed_requirements(tomllib.loads(text)))
    return Manifest(pins=_located(text, pins))


def read_script(text: str) -> Manifest:
    """Reads the block of comments in which a script lists what it needs (PEP 723)."""
    block = SCRIPT_BLOCK.search(text)
    if not block:
        return Manifest()
    # The block may be followed by other comments, and ends at its last such line.
    rows, end, _ = f"\n{block[1]}\n".rpartition("\n# ///\n")
    if not end:
        raise ValueError("its block of script metadata is not closed")
    metadata = tomllib.loads(re.sub(r"(?m)^# ?", "", rows))
    needs = [_name_of(wanted) for wanted in metadata.get("dependencies", ())]
    pins = _python_pins(_listed_requirements(metadata))
    return Manifest(needs=needs, pins=_located(text, pins))


def read_pipfile(text: str) -> Manifest:
    rows = [
        row
        for name, table in tomllib.loads(text).items()
        if name not in ("source", "requires", "scripts", "pipenv")
        for row in table.items()
    ]
    pins = _located(text, _table_pins(rows, _TABLE_PIN))
    return Manifest(needs=[name for name, _ in rows], pins=pins)


def read_setup_py(text: str) -> Manifest:
    """Never runs it. A pin starts a string, or a line inside one."""
    code = re.sub(r"(?m)^\s*#.*", "", text)
    strings = re.findall(
        r"(?s)\"\"\".*?\"\"\"|\'\'\'.*?\'\'\'|\"[^\"\n]*\"|'[^'\n]*'", code
    )
    lines = (line for each in strings for line in each.strip("\"'").split("\n"))
    return Manifest(pins=_located(text, _python_pins(lines)), has_unknown_needs=True)


def read_ini(text: str) -> Manifest:
    """A pin is an option's value or a further line of it, after any of tox's factors."""
    values = re.findall(
        r"(?m)^(?:[\w.-]+[ \t]*=(?!=)|[ \t])[ \t]*+(?:[\w{},!.-]++:[ \t])?(.*)", text
    )
    return Manifest(pins=_located(text, _python_pins(values)))


def read_setup_cfg(text: str) -> Manifest:
    manifest = read_ini(text)
    manifest.has_unknown_needs = "install_requires" in text
    return manifest
