"""The graphs of Python's lock files and requirements files."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.graph import Graph, Need
from sandbox.ecosystems.python import manifests, pinned
from sandbox.ecosystems.scan import Scan

_DEVELOPMENT_FILE = re.compile(
    r"(?<![a-z])(dev(elop(ment)?)?|tests?|testing|docs?|lint|typing)(?![a-z])"
)
# What pip-compile and uv write after a pin.
_VIA = re.compile(r"# via\b(.*(?:\n[ \t]+#.*)*)")


def _declared(pyproject: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    pdm = pyproject.get("tool", {}).get("pdm", {}).get("dev-dependencies", {})
    lists = [
        *manifests.requirement_lists(pyproject),
        *(("group", x) for x in pdm.values()),
    ]
    for label, texts in lists:
        names = (manifests.name_of(x) for x in texts if isinstance(x, str))
        yield from ((name, label.startswith("group")) for name in names)
    for label, name, _ in manifests.poetry_requirements(pyproject):
        yield name, label.startswith("group") and label != "group main"


def _of_uv(lock: dict[str, Any], graph: Graph) -> None:
    def needs(*lists: list[dict[str, Any]]) -> list[Need]:
        rows = (row for each in lists for row in each)
        return [Need(x["name"], f"{x['name']} {x.get('version')}") for x in rows]

    for row in lock.get("package", ()):
        extras = row.get("optional-dependencies", {}).values()
        needed = needs(row.get("dependencies", []), *extras)
        if not row.get("source", {}).keys() & {"editable", "virtual"}:
            graph.add(row["name"], row.get("version", ""), needed)
            continue
        for need in needed:
            graph.require(need, False)
        for need in needs(*row.get("dev-dependencies", {}).values()):
            graph.require(need, True)
    for need in needs(*lock.get("manifest", {}).get("dependency-groups", {}).values()):
        graph.require(need, True)


def _of_requirements(listing: pinned.RequirementsListing, text: str) -> Graph:
    """Only a file's name says what it is for."""
    place = posixpath.relpath(listing.path, listing.project.parent).lower()
    development = bool(_DEVELOPMENT_FILE.search(place))
    graph = Graph(listing.ecosystem.normalize)
    lines = text.split("\n")
    pins = sorted(listing.pinned.values(), key=lambda pin: pin.line)
    ends = [pin.line - 1 for pin in pins[1:]] + [len(lines)]
    for pin, end in zip(pins, ends, strict=False):
        graph.add(pin.name, pin.version, development=development)
        via = _VIA.search("\n".join(lines[pin.line - 1 : end]))
        for source in map(str.strip, re.split("[#,]", via[1]) if via else ()):
            if source.startswith("-r") or source.endswith(")"):
                graph.require(Need(pin.name), development)
            elif re.fullmatch(r"\w[\w.-]*", source):
                graph.add(source, "any", [Need(pin.name)])
    return graph


def of(listing: Listing, scan: Scan) -> Graph:
    text, name = scan.text(listing.path), posixpath.basename(listing.path).lower()
    if isinstance(listing, pinned.RequirementsListing):
        return _of_requirements(listing, text)
    has_edges = name in ("uv.lock", "poetry.lock", "pdm.lock")
    graph = Graph(listing.ecosystem.normalize, has_edges)
    if name == "uv.lock":
        _of_uv(tomllib.loads(text), graph)
        return graph
    if has_edges:
        for row in tomllib.loads(text).get("package", ()):
            needs = (Need(manifests.name_of(x)) for x in row.get("dependencies", ()))
            graph.add(row["name"], row.get("version", ""), needs)
    else:
        for pin in listing.pinned.values():
            is_marked = name == "pipfile.lock"
            development = pin.development_only if is_marked else None
            graph.add(pin.name, pin.version, development=development)
    if name.startswith("pipfile"):
        pipfile = tomllib.loads(scan.beside(listing, "Pipfile"))
        declared = [
            (package, section == "dev-packages")
            for section in ("packages", "dev-packages")
            for package in pipfile.get(section, ())
        ]
    else:
        declared = list(
            _declared(tomllib.loads(scan.beside(listing, "pyproject.toml")))
        )
    for package, development in declared:
        graph.require(Need(package), development)
    return graph
