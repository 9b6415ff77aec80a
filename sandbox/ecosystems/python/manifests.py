"""Lists the names and the exact versions in Python's manifests and lock files."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Listing,
    Manifest,
    locate,
    table_pins,
    toml_packages,
)

MAIN = "dependencies"
_VERSION = r"(\d[\w.!+-]*+)(?!\*)"
# A pin in one of Poetry's or Pipenv's tables, where the name is the key.
_TABLE_PIN = re.compile(rf"\s*(?:===?)?\s*{_VERSION}\s*")
_PYTHON_PIN = re.compile(
    r"\s*([A-Za-z0-9][\w.-]*+)\s*(?:\[[^\]]*\])?[\s(]*"
    rf"(?:[<>!~]=?[\w\s.*]++,\s*)*+===?\s*v?{_VERSION}"
)
SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\n((?:#.*\n?)*+)")


def read_poetry_lock(text: str, listing: Listing) -> None:
    for package, line in toml_packages(tomllib.loads(text), text):
        # "legacy" is any other index, and most of those mirror PyPI.
        source = package.get("source", {}).get("type", "legacy").lower()
        if source in ("legacy", "pypi"):
            for_development = package.get("category") == "dev" or (
                "main" not in package.get("groups", ["main"])
            )
            listing.add(package["name"], package.get("version"), line, for_development)
        else:
            is_local = source in ("directory", "file")
            listing.skip(package["name"], FROM_PATH if is_local else NOT_FROM_REGISTRY)


def read_uv_lock(text: str, listing: Listing) -> None:
    lock = tomllib.loads(text)
    if "distribution" in lock:
        raise ValueError("it is in the format of uv before 0.3")
    members = lock.get("manifest", {}).get("members", ())
    for package, line in toml_packages(lock, text):
        name, source = package["name"], package.get("source", {"registry": ""})
        if "registry" in source:
            listing.add(name, package.get("version"), line)
        elif source.keys() & {"git", "url"}:
            listing.skip(name, NOT_FROM_REGISTRY)
        elif name not in members and "." not in source.values():
            listing.skip(name, FROM_PATH)


def _python_pins(texts: Iterable[str]) -> list[tuple[str, str]]:
    return [(found[1], found[2]) for found in map(_PYTHON_PIN.match, texts) if found]


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0]


def listed_requirements(value: Any, is_wanted: bool = False) -> Iterator[str]:
    """Each tool has its own lists, such as `requires` and `dev-dependencies`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            is_list = bool(re.search(r"depend|deps|requires|constraint", key))
            yield from listed_requirements(inner, is_wanted or is_list)
    elif isinstance(value, list) and is_wanted:
        yield from (each for each in value if isinstance(each, str))


def requirement_lists(pyproject: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The standard lists and uv's, labelled MAIN, "extra NAME" or "group NAME"."""
    project, tools = pyproject.get("project", {}), pyproject.get("tool", {})
    yield MAIN, project.get("dependencies", [])
    yield "group dev", tools.get("uv", {}).get("dev-dependencies", [])
    for name, texts in project.get("optional-dependencies", {}).items():
        yield f"extra {name}", texts
    for name, texts in pyproject.get("dependency-groups", {}).items():
        yield f"group {name}", texts


def poetry_requirements(
    pyproject: dict[str, Any],
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The label, the name and the table of each of Poetry's, other than Python itself."""
    poetry = pyproject.get("tool", {}).get("poetry", {})
    groups = poetry.get("group", {})
    for label, table in (
        (MAIN, poetry.get("dependencies", {})),
        ("group dev", poetry.get("dev-dependencies", {})),
        *((f"group {name}", groups[name].get("dependencies", {})) for name in groups),
    ):
        for name, given in table.items():
            for each in given if isinstance(given, list) else [given]:
                spec = each if isinstance(each, dict) else {"version": each}
                if name.lower() != "python":
                    yield label, name, spec


def read_pyproject(text: str) -> Manifest:
    data = tomllib.loads(text)
    project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    rows = [(name, table) for _, name, table in poetry_requirements(data)]
    texts = (
        x for _, each in requirement_lists(data) for x in each if isinstance(x, str)
    )
    pins = _python_pins(listed_requirements(data))
    return Manifest(
        str(project.get("name") or poetry.get("name", "")),
        str(project.get("version") or poetry.get("version", "")),
        [*map(name_of, texts), *(name for name, _ in rows)],
        locate(text, [*pins, *table_pins(rows, _TABLE_PIN)]),
    )


def read_tool_toml(text: str) -> Manifest:
    """The file that a tool such as Hatch has in place of its table in pyproject.toml."""
    pins = _python_pins(listed_requirements(tomllib.loads(text)))
    return Manifest(pins=locate(text, pins))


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
    needs = [name_of(wanted) for wanted in metadata.get("dependencies", ())]
    pins = _python_pins(listed_requirements(metadata))
    return Manifest(needs=needs, pins=locate(text, pins))


def read_pipfile(text: str) -> Manifest:
    rows = [
        row
        for name, table in tomllib.loads(text).items()
        if name not in ("source", "requires", "scripts", "pipenv")
        for row in table.items()
    ]
    pins = locate(text, table_pins(rows, _TABLE_PIN))
    return Manifest(needs=[name for name, _ in rows], pins=pins)


def read_setup_py(text: str) -> Manifest:
    """The file is never run. A pin starts a string, or a line inside one."""
    code = re.sub(r"(?m)^\s*#.*", "", text)
    strings = re.findall(
        r"(?s)\"\"\".*?\"\"\"|\'\'\'.*?\'\'\'|\"[^\"\n]*\"|'[^'\n]*'", code
    )
    lines = (line for each in strings for line in each.strip("\"'").split("\n"))
    return Manifest(pins=locate(text, _python_pins(lines)), has_unknown_needs=True)


def read_ini(text: str) -> Manifest:
    """A pin is an option's value or a further line of it, after any of tox's factors."""
    values = re.findall(
        r"(?m)^(?:[\w.-]+[ \t]*=(?!=)|[ \t])[ \t]*+(?:[\w{},!.-]++:[ \t])?(.*)", text
    )
    return Manifest(pins=locate(text, _python_pins(values)))


def read_setup_cfg(text: str) -> Manifest:
    manifest = read_ini(text)
    manifest.has_unknown_needs = "install_requires" in text
    return manifest
