"""The schemas that get a section of their own. A use of one is a link, so a cycle ends."""

import posixpath
from dataclasses import dataclass
from typing import Any

from chores.docs import markdown as md
from chores.docs.links import Found, Link, Location
from chores.docs.spec import Spec, mapping, text, without

# The steps of a pointer that say nothing of what it points to.
_PLUMBING = {"components", "schemas", "definitions", "$defs", "properties", "paths"}


@dataclass
class Named:
    name: str
    anchor: str
    # All of them apply.
    schemas: list[Any]

    def link(self) -> str:
        return f"[{md.escape(self.name)}](#{self.anchor})"


def _is_definition(target: Found) -> bool:
    return posixpath.dirname(target[0][1]).endswith("/$defs") and bool(
        mapping(target[1])
    )


class Names:
    def __init__(self, spec: Spec, anchors: md.Anchors) -> None:
        self._spec = spec
        self._anchors = anchors
        # By location, and by the identity of the node for one whose place is unknown.
        self._known: dict[Location | int, Named] = {}
        self.all: list[Named] = []
        self._declared: dict[str, Named] = {}
        declared = spec.components("schemas")
        for location, (name, schema) in declared.items():
            self._declared[name] = self._known[location] = self._add(name, schema)
        for name, schema in declared.values():
            # A name for another file is the name of what is in that file.
            target, named = spec.target(schema), self._declared[name]
            if not target or target[0][0] == spec.path or self._get(target):
                continue
            if schema.keys() <= {"$ref", "description"}:
                self._known[target[0]] = named
                named.schemas = [without(schema, "$ref"), target[1]]

    def _add(self, name: str, schema: Any) -> Named:
        named = Named(name, self._anchors.new(f"schema {name}"), [schema])
        if isinstance(schema, dict):
            self._known.setdefault(id(schema), named)
        self.all.append(named)
        return named

    def _get(self, target: Found) -> Named | None:
        return self._known.get(target[0]) or self._known.get(id(target[1]))

    def has(self, target: Found) -> bool:
        """Whether the spec gives it a name."""
        return bool(self._get(target)) or _is_definition(target)

    def of_target(self, target: Found) -> Named:
        if named := self._get(target):
            return named
        path, pointer = target[0]
        steps = [step for step in pointer.split("/")[1:] if step not in _PLUMBING]
        steps = steps[-1:] if _is_definition(target) else steps
        name = ".".join(steps).replace("~1", "/").replace("~0", "~")
        stem = posixpath.splitext(posixpath.basename(path))[0]
        self._known[target[0]] = self._add(name or stem, target[1])
        return self._known[target[0]]

    def of_definition(self, name: str, schema: Any) -> Named:
        return self._known.get(id(schema)) or self._add(name, schema)

    def mapped(self, value: Any) -> str:
        """A discriminator maps to a schema's name, or to a reference."""
        if named := self._declared.get(text(value)):
            return named.link()
        target = self._spec.find(value) if isinstance(value, Link) else None
        if target and mapping(target[1]):
            return self.of_target(target).link()
        return md.code(text(value))
