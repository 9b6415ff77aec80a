"""Reads the versions and hashes of a lock file. Where it got its files makes no difference."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from packaging.markers import Marker
from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.python.setup.package import path_in, reading, table

_MANAGERS = {
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "pdm.lock": "pdm",
    "Pipfile.lock": "pipenv",
}


class Pin(NamedTuple):
    name: str
    version: str
    # Which of a package's several versions applies.
    marker: str
    # SHA-256, of each of its files.
    hashes: list[str]


def pin(name: str, version: str, markers: Iterable[str], hashes: Iterable[str]) -> Pin:
    marker = " or ".join(f"({Marker(x)})" for x in sorted(set(markers)) if x)
    digests = {x[7:].lower() for x in hashes if x.startswith("sha256:")}
    return Pin(canonicalize_name(name), str(Version(version)), marker, sorted(digests))


@dataclass
class Lock:
    path: str = ""
    manager: str = "pip"
    pins: list[Pin] = field(default_factory=list)
    # For each package that has only compiled wheels, the minor versions of Python 3 they fit.
    compiled_for: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def note_wheels(self, name: str, filenames: Iterable[str]) -> None:
        text = " ".join(filenames)
        if "-none-any" not in text and "-abi3-" not in text:
            for minor in re.findall(r"-cp3(\d+)-cp\w+-manylinux", text):
                self.compiled_for[name].add(int(minor))


def _toml_pins(data: dict[str, Any], lock: Lock) -> Iterator[Pin]:
    for package in data.get("package", []):
        name, source = package["name"], package.get("source", {})
        is_indexed = "registry" in source or source.get("type") == "legacy"
        if (source and not is_indexed) or {"git", "path", "url"} & package.keys():
            continue
        files = [
            *package.get("wheels", []),
            package.get("sdist", {}),
            *package.get("files", []),
            *table(data, "metadata.files").get(name, []),
        ]
        lock.note_wheels(name, (x.get("file") or x.get("url", "") for x in files))
        markers = package.get("resolution-markers") or package.get("markers", [])
        if isinstance(markers, dict):
            markers = list(markers.values())
        markers = [markers] if isinstance(markers, str) else markers
        yield pin(name, package["version"], markers, (x.get("hash", "") for x in files))


def _pipenv_pins(data: dict[str, Any]) -> Iterator[Pin]:
    for name, spec in (table(data, "develop") | table(data, "default")).items():
        if "version" in spec:
            yield pin(name, spec["version"].lstrip("="), [], spec.get("hashes", []))


def read(tree: Tree, folder: str) -> Lock:
    for name, manager in _MANAGERS.items():
        if (text := tree.text(path := path_in(folder, name))) is not None:
            lock = Lock(path, manager)
            with reading(path):
                if manager == "pipenv":
                    lock.pins += _pipenv_pins(json.loads(text))
                else:
                    lock.pins += _toml_pins(tomllib.loads(text), lock)
            return lock
    return Lock()
