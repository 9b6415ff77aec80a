"""The graphs of the lock files of npm, pnpm, Yarn and Bun."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.graph import Graph, Need
from sandbox.ecosystems.npm import bun_lock, json_text, package_lock
from sandbox.ecosystems.npm.locations import NAME, split_name
from sandbox.ecosystems.npm.package_json import workspace_globs
from sandbox.ecosystems.npm.yaml_leaves import leaves
from sandbox.ecosystems.scan import Scan

_NEEDED = ("dependencies", "optionalDependencies", "peerDependencies")
# Finds the node for a name and its range.
_Resolve = Callable[[str, str], str]


def _needs(fields: Any, resolve: _Resolve, *sections: str) -> Iterator[Need]:
    for section in sections or _NEEDED:
        for key, spec in (fields.get(section) or {}).items():
            alias = re.match(rf"npm:({NAME})@", str(spec))
            yield Need(alias[1] if alias else key, resolve(key, str(spec)))


def _require(graph: Graph, package: Any, resolve: _Resolve) -> None:
    for section in (*_NEEDED, "devDependencies"):
        needs = _needs(package, resolve, section)
        for key, need in zip(package.get(section) or {}, needs, strict=True):
            graph.require(need, section == "devDependencies")
            if key != need.name:
                graph.modules[need.name].append(key)


def _upwards(places: Container[str], infix: str, place: str, name: str, _: str) -> str:
    """As Node.js does: beside the package first, and then in each folder above."""
    parts = re.findall(r"(?:@[^/]+/)?[^/]+", place)
    nearest_first = (
        "/".join([*parts[:n], infix + name]) for n in range(len(parts), -1, -1)
    )
    return next((each for each in nearest_first if each in places), "")


def _of_npm(text: str, listing: Listing, scan: Scan, graph: Graph) -> None:
    tree = json_text.parse_leniently(text)
    entries = {entry.place: entry for entry in package_lock.entries(tree)}
    resolve = partial(_upwards, entries, "node_modules/")
    sections = _NEEDED if "packages" in tree else ("requires",)
    for place, entry in entries.items():
        needs = _needs(entry.fields, partial(resolve, place), *sections)
        graph.add(entry.name, entry.version, needs, node=place)
    root = {"": json_text.parse_leniently(scan.beside(listing, "package.json") or "{}")}
    for place, package in tree.get("packages", root).items():
        if "node_modules/" not in place:
            _require(graph, package, partial(resolve, place))


def _of_bun(text: str, listing: Listing, scan: Scan, graph: Graph) -> None:
    lock = json_text.parse_leniently(text)
    resolve = partial(_upwards, lock["packages"], "")
    for place, row in lock["packages"].items():
        needs = _needs(bun_lock.fields_of(row), partial(resolve, place))
        graph.add(*split_name(row[0]), needs, node=place)
    for folder, package in lock.get("workspaces", {}).items():
        _require(
            graph, package, partial(resolve, package.get("name", "") * bool(folder))
        )


def _of_pnpm(text: str, listing: Listing, scan: Scan, graph: Graph) -> None:
    needs: dict[str, list[tuple[str, str]]] = defaultdict(list)
    direct = []
    for keys, _, value in leaves(text):
        if len(keys) > 1 and keys[0] in ("packages", "snapshots"):
            rows = needs[keys[1].removeprefix("/")]
            if len(keys) == 4 and keys[2] in _NEEDED[:2]:
                rows.append((keys[3], value))
            continue
        section, name, *rest = [*keys[2 * (keys[:1] == ["importers"]) :], "", ""]
        if section in (*_NEEDED, "devDependencies") and rest[:1] in ([""], ["version"]):
            direct.append((name, value, section == "devDependencies"))

    def need(name: str, value: str) -> Need:
        # Version 5 has a slash before the version, and an alias has the whole key.
        keys = f"{name}@{value}", f"{name}/{value}", value.removeprefix("/")
        return Need(name, next((key for key in keys if key in needs), ""))

    for key, rows in needs.items():
        found = re.match(
            rf"(?:[\w.-]+\.\w+/(?!\d))?({NAME})[@/](\d[\w.+-]*?)(?:[(_]|$)", key
        )
        name, version = found.groups() if found else split_name(key)
        graph.add(name, version, (need(*row) for row in rows), node=key)
    for name, value, development in direct:
        if not value.startswith("link:"):
            graph.require(need(name, value), development)


def _yarn_entries(text: str) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Both formats put a key and its value on each line, and indent alike."""
    for block in re.split(r"\n(?=\S)", text):
        head, *lines = block.split("\n")
        fields: dict[str, Any] = {}
        table = fields
        for line in lines:
            if found := re.fullmatch(r'( +)"?([^"\s]+?)"?:?(?: +"?(.*?)"?)?', line):
                if found[3] is None:
                    table = fields[found[2]] = {}
                else:
                    (fields if len(found[1]) <= 2 else table)[found[2]] = found[3]
        yield [each.strip('" ') for each in head.removesuffix(":").split(",")], fields


def _of_yarn(text: str, listing: Listing, scan: Scan, graph: Graph) -> None:
    def resolve(name: str, spec: str) -> str:
        return f"{name}@{spec.removeprefix('npm:')}"

    workspaces = {"."}
    for descriptors, fields in _yarn_entries(text):
        name, source = split_name(fields.get("resolution") or descriptors[0])
        if source.startswith("workspace:"):
            workspaces.add(source.removeprefix("workspace:"))
            continue
        alias = re.match(rf"npm:({NAME})@", source)
        for descriptor in descriptors if "version" in fields else ():
            needs = _needs(fields, resolve, *_NEEDED[:2])
            node = resolve(*split_name(descriptor))
            graph.add(alias[1] if alias else name, fields["version"], needs, node=node)
    for path in scan.manifests_of(listing):
        folder = posixpath.relpath(posixpath.dirname(path) or ".", listing.project)
        if any(fnmatchcase(folder, glob) for glob in workspaces):
            package = json_text.parse_leniently(scan.text(path))
            workspaces.update(map(posixpath.normpath, workspace_globs(package)))
            _require(graph, package, resolve)


def _of_manifest(text: str, listing: Listing, scan: Scan, graph: Graph) -> None:
    for pin in listing.pinned.values():
        graph.add(pin.name, pin.version)
    _require(graph, json_text.parse_leniently(text), lambda *_: "")


def of(listing: Listing, scan: Scan) -> Graph:
    name = posixpath.basename(listing.path).lower()
    fill = {
        "bun.lock": _of_bun,
        "pnpm-lock.yaml": _of_pnpm,
        "yarn.lock": _of_yarn,
        "package.json": _of_manifest,
    }.get(name, _of_npm)
    graph = Graph(listing.ecosystem.normalize, has_edges=fill is not _of_manifest)
    fill(scan.text(listing.path), listing, scan, graph)
    return graph
