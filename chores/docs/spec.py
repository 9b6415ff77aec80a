"""Loads an OpenAPI document, and follows its references within the repository."""

import json
import os
import posixpath
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from chores.docs import markdown as md
from chores.docs import values
from chores.docs.links import Index, Link, Location, follow_pointer, pointer_step
from chores.docs.prose import prose
from sandbox import ToolError, only
from sandbox.incomplete import Gap, Reason
from sandbox.text import decode

# For all of a spec's files together. Parsed YAML takes about thirty times its size.
MAX_BYTES = 8_000_000
_VERSION = re.compile(r"2(\.0)?|3\.[01](\.\d+)?(-\w+)?")
_REMOTE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_SWAGGER_COMPONENTS = {
    "schemas": "definitions",
    "securitySchemes": "securityDefinitions",
}

Node = dict[str, Any]


class NotASpec(ToolError):
    """The file parses, but is something else."""


def mapping(value: Any) -> Node:
    return dict(value) if isinstance(value, dict) else {}


def without(node: Node, *keys: str) -> Node:
    return {key: value for key, value in node.items() if key not in keys}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | values.Number) else ""


def _parse(path: str, data: bytes, on_repeat: Callable[[str], None]) -> Any:
    decoded = decode(data)
    if decoded.is_binary:
        raise ToolError(f"{path} is neither UTF-8 nor UTF-16 with a byte-order mark")
    try:
        if path.lower().endswith(".json"):
            return values.from_json(decoded.content, on_repeat)
        return values.from_yaml(decoded.content, on_repeat)
    except json.JSONDecodeError as error:
        raise ToolError(
            f"{path}:{error.lineno}: not valid JSON: {error.msg}"
        ) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ToolError(f"{path}:{line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ToolError(f"{path} cannot be parsed: {error}") from error


class Spec:
    def __init__(self, repo: Path, path: str) -> None:
        self.path = path
        # What the page lacks, in the order that it was found.
        self.gaps: dict[Gap, None] = {}
        # The keywords that were beside a `$ref` where the standard ignores them.
        self.ignored: set[str] = set()
        # The places that `resolve` has led to.
        self.used: set[Location] = set()
        self._repo = repo
        self._index = Index()
        self._files: dict[str, Any] = {}
        self._bytes = 0
        if not self._is_file(path):
            raise ToolError(f"the spec {path} is not a file in the repository")
        self.root = mapping(self._load(path))
        version = self.root.get("openapi", self.root.get("swagger"))
        if not text(version):
            raise NotASpec(
                f"{path} is not an OpenAPI spec: it names no 'openapi' or 'swagger' version"
            )
        if not _VERSION.fullmatch(text(version)):
            raise ToolError(
                f"{path} is OpenAPI {version}; only 2.0, 3.0 and 3.1 are supported"
            )
        self.is_swagger = text(version).startswith("2")
        self.is_3_1 = text(version).startswith("3.1")

    def add_gap(self, detail: str, reason: Reason = Reason.UNREADABLE) -> None:
        self.gaps[Gap(reason, detail)] = None

    def _is_file(self, path: str) -> bool:
        if values.INVISIBLE.search(path):
            return False
        file = Path(os.path.realpath(self._repo / path))
        return file.is_relative_to(self._repo) and os.path.isfile(file)

    def _load(self, path: str) -> Any:
        if path not in self._files:
            file = self._repo / path
            self._bytes += file.stat().st_size
            if self._bytes > MAX_BYTES:
                raise ToolError(
                    f"with {path}, the spec is larger than {MAX_BYTES // 10**6} MB"
                )
            self._files[path] = _parse(
                path,
                file.read_bytes(),
                lambda key: self.add_gap(
                    f"{path}: the key {key} is repeated, and only its last value is shown"
                ),
            )
            self._index.add(self._files[path], path)
        return self._files[path]

    def find(self, link: Link) -> tuple[Location, Any] | None:
        name, _, fragment = (unquote(part) for part in link.partition("#"))
        if found := self._index.find(link):
            return found
        if _REMOTE.match(link):
            return None
        folder = link.folder()
        path = posixpath.normpath(posixpath.join(folder, name)) if name else link.file
        if path not in self._files and not self._is_file(path):
            return None
        node = follow_pointer(self._load(path), fragment)
        if node is None:
            return self._index.in_file(path, fragment)
        return (path, fragment), node

    def target(self, node: Any, key: str = "$ref") -> tuple[Location, Any] | None:
        """Follows a node's `$ref`. Returns None if it has none, or records a gap."""
        link = node.get(key) if isinstance(node, dict) else None
        if not isinstance(link, Link):
            return None
        if found := self.find(link):
            return found
        if _REMOTE.match(link):
            self.add_gap(f"{link}: a remote {key} is never fetched", Reason.UNSUPPORTED)
        else:
            self.add_gap(f"{link.file}: {key} {link} leads nowhere in the repository")
        return None

    def words_beside(self, node: Node) -> Node:
        """What is kept of the keywords beside a `$ref`, unless it is in a 3.1 schema."""
        words = only(node, "summary", "description")
        others = node.keys() - words.keys() - {"$ref"}
        self.ignored.update(key for key in others if not key.startswith("x-"))
        return words

    def resolve(self, node: Any, merge: bool = False) -> Node:
        """Returns what the node refers to. A `$ref` stays if it cannot be followed.

        With `merge`, all that is beside the `$ref` counts, as in a path item.
        """
        seen: set[Location] = set()
        while target := self.target(node):
            if target[0] in seen:
                self.add_gap(f"{self.path}: $ref {node['$ref']} refers only to itself")
                break
            seen.add(target[0])
            self.used.add(target[0])
            own = without(node, "$ref") if merge else self.words_beside(node)
            node = mapping(target[1]) | own
        return mapping(node)

    def components(self, kind: str) -> dict[Location, tuple[str, Any]]:
        """The name and the value of each that the spec declares, such as "schemas"."""
        steps = ["components", kind]
        if self.is_swagger:
            steps = [_SWAGGER_COMPONENTS.get(kind, kind)]
        node, path, pointer = self.root, self.path, ""
        for step in steps:
            pointer += f"/{step}"
            if target := self.target(node.get(step)):
                path, pointer = target[0]
            node = self.resolve(node.get(step), merge=True)
        return {
            (path, f"{pointer}/{pointer_step(name)}"): (name, value)
            for name, value in without(node, "$ref").items()
        }

    def description(self, node: Node) -> str:
        """Returns Markdown. Some specs keep it in another file, against the standard."""
        if isinstance(node.get("$ref"), str):
            return f"{md.code(node['$ref'])} (not resolved)"
        value = node.get("description")
        target = self.target(value)
        return prose(text(target[1] if target else value))
