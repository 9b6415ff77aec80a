"""Loads an OpenAPI document, and follows its references within the repository."""

import json
import os
import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from sandbox import ToolError, yaml_text
from sandbox.incomplete import Gap, Reason
from sandbox.text import decode

# For all of a spec's files together. Parsed YAML takes about thirty times its size.
MAX_BYTES = 8_000_000
_VERSION = re.compile(r"2(\.0)?|3\.[01](\.\d+)?(-\w+)?")

Node = dict[str, Any]
# A file of the repository, and a JSON pointer into it.
Location = tuple[str, str]


class NotASpec(ToolError):
    """The file parses, but is something else."""


def mapping(value: Any) -> Node:
    items = value.items() if isinstance(value, dict) else ()
    return {str(key): each for key, each in items}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _parse(path: str, data: bytes) -> Any:
    decoded = decode(data)
    if decoded.is_binary:
        raise ToolError(f"{path} is neither UTF-8 nor UTF-16 with a byte-order mark")
    try:
        if path.lower().endswith(".json"):
            return json.loads(decoded.content, strict=False)
        return yaml_text.load(decoded.content)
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
        self._repo = repo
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

    def add_gap(self, detail: str, reason: Reason = Reason.UNREADABLE) -> None:
        self.gaps[Gap(reason, detail)] = None

    def _is_file(self, path: str) -> bool:
        if "\0" in path:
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
            self._files[path] = _parse(path, file.read_bytes())
            _mark_references(self._files[path], path)
        return self._files[path]

    def target(self, node: Any) -> tuple[Location, Any] | None:
        """Follows a node's `$ref`. Returns None if it has none, or records a gap."""
        reference = node.get("$ref") if isinstance(node, dict) else None
        if not isinstance(reference, _Reference):
            return None
        if re.match(r"[A-Za-z][\w+.-]*:|//", reference):
            self.add_gap(
                f"{reference}: a remote $ref is never fetched", Reason.UNSUPPORTED
            )
            return None
        name, _, pointer = (unquote(part) for part in reference.partition("#"))
        folder = posixpath.dirname(reference.file)
        path = (
            posixpath.normpath(posixpath.join(folder, name)) if name else reference.file
        )
        if path in self._files or self._is_file(path):
            found = _follow_pointer(self._load(path), pointer)
            if found is not None:
                return (path, pointer), found
        self.add_gap(
            f"{reference.file}: $ref {reference} leads nowhere in the repository"
        )
        return None

    def resolve(self, node: Any) -> Node:
        """Merges in what the node refers to. A `$ref` stays if it cannot be followed."""
        seen: set[Location] = set()
        while target := self.target(node):
            if target[0] in seen:
                self.add_gap(f"{self.path}: $ref {node['$ref']} refers only to itself")
                break
            seen.add(target[0])
            own = {key: value for key, value in node.items() if key != "$ref"}
            node = mapping(target[1]) | own
        return mapping(node)

    def resolve_text(self, value: Any) -> str:
        """Some specs keep text in another file, though the standard does not allow it."""
        target = self.target(value)
        return text(target[1] if target else value)


class _Reference(str):
    """The value of a `$ref`, which is relative to the file that it is in."""

    file: str


def _mark_references(root: Any, path: str) -> None:
    # YAML's aliases can make a node appear many times, or inside itself.
    seen: set[int] = set()
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, dict) and isinstance(node.get("$ref"), str):
            node["$ref"] = _Reference(node["$ref"])
            node["$ref"].file = path
        waiting.extend(node.values() if isinstance(node, dict) else node)


def _follow_pointer(node: Any, pointer: str) -> Any:
    if pointer and not pointer.startswith("/"):
        return None
    for step in pointer.split("/")[1:] if pointer != "/" else []:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list):
            node = dict(enumerate(node))
        if not isinstance(node, dict):
            return None
        node = node.get(key, node.get(int(key)) if key.isdecimal() else None)
    return node
