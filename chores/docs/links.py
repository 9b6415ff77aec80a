"""Finds a spec's references, and the `$id` and `$anchor` names that they can use."""

import posixpath
from typing import Any
from urllib.parse import quote, unquote, urljoin

# A file of the repository, and a JSON pointer into it.
Location = tuple[str, str]
Found = tuple[Location, Any]

_ROOT = "file:///"
# Their values are data, in which an `$id` names nothing.
_DATA = {"example", "examples", "default", "const", "enum"}
# Their keys are names that the author chose, and no keywords.
_NAMES = {"properties", "$defs", "definitions", "schemas", "responses"}


class Link(str):
    """The value of a `$ref`, which is relative to its file or to the nearest `$id`."""

    file: str
    base: str

    def folder(self) -> str:
        """An `$id` that is no path leaves it where its file is."""
        is_path = self.base.startswith(_ROOT)
        return posixpath.dirname(
            unquote(self.base[len(_ROOT) :]) if is_path else self.file
        )


def pointer_step(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def follow_pointer(node: Any, pointer: str) -> Any:
    if pointer and not pointer.startswith("/"):
        return None
    for step in pointer.split("/")[1:] if pointer != "/" else []:
        if isinstance(node, list):
            node = {str(at): each for at, each in enumerate(node)}
        if not isinstance(node, dict):
            return None
        node = node.get(step.replace("~1", "/").replace("~0", "~"))
    return node


def _file_uri(path: str) -> str:
    return _ROOT + quote(path, errors="replace")


def _join(base: str, address: str) -> str:
    address = address.partition("#")[0]
    try:
        return urljoin(base, address) if address else base
    except ValueError:
        return address


def _mark(node: dict[str, Any], key: str, path: str, base: str) -> None:
    if isinstance(node.get(key), str):
        node[key] = link = Link(node[key])
        link.file, link.base = path, base


class Index:
    def __init__(self) -> None:
        # By URI and anchor. A schema with an `$id` has the anchor "".
        self._named: dict[tuple[str, str], Found] = {}
        self._file_bases: dict[str, str] = {}

    def add(self, root: Any, path: str) -> None:
        """Also turns each reference in the file into a `Link`."""
        # YAML's aliases can make a node appear many times, or inside itself.
        seen: set[int] = set()
        waiting = [(root, "", _file_uri(path), False)]
        while waiting:
            node, pointer, base, is_data = waiting.pop()
            if id(node) in seen or not isinstance(node, dict | list):
                continue
            seen.add(id(node))
            last = pointer.rpartition("/")[2]
            if isinstance(node, dict):
                if not is_data:
                    base = self._register(node, (path, pointer), base)
                is_mapping = pointer.endswith("/discriminator/mapping")
                for key in node if is_mapping else ("$ref", "$dynamicRef"):
                    _mark(node, key, path, base)
            waiting += [
                (
                    child,
                    f"{pointer}/{pointer_step(str(key))}",
                    base,
                    is_data or (key in _DATA and last not in _NAMES),
                )
                for key, child in (
                    node.items() if isinstance(node, dict) else enumerate(node)
                )
                if isinstance(child, dict | list)
            ]

    def _register(self, node: dict[str, Any], location: Location, base: str) -> str:
        if isinstance(uri := node.get("$id"), str) and not uri.startswith("#"):
            base = _join(base, uri)
            self._named[base, ""] = location, node
        for key in ("$anchor", "$dynamicAnchor"):
            if isinstance(node.get(key), str) and node[key]:
                self._named[base, node[key]] = location, node
        if not location[1]:
            self._file_bases[location[0]] = base
        return base

    def find(self, link: Link) -> Found | None:
        uri, fragment = _join(link.base, link), unquote(link.partition("#")[2])
        if not fragment.startswith("/"):
            return self._named.get((uri, fragment))
        if (uri, "") not in self._named:
            return None
        (path, pointer), resource = self._named[uri, ""]
        node = follow_pointer(resource, fragment)
        return None if node is None else ((path, pointer + fragment), node)

    def in_file(self, path: str, anchor: str) -> Found | None:
        return self._named.get((self._file_bases.get(path, ""), anchor))
