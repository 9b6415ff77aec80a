"""Describes schemas. One that has a name is linked to, so a cycle is just a link."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chores.docs import markdown as md
from chores.docs.spec import Location, Node, Spec, mapping, sequence, text
from sandbox.incomplete import Reason

# For schemas that are written inside one another, and so have no name to link to.
MAX_DEPTH = 12
# YAML's aliases can make a small file describe a vast tree.
MAX_VISITS = 1_000_000
_STRUCTURE = {"properties", "items", "allOf", "oneOf", "anyOf", "$ref"}
_CONSTRAINTS = {
    "default": "Default",
    "minimum": "Minimum",
    "exclusiveMinimum": "Above",
    "maximum": "Maximum",
    "exclusiveMaximum": "Below",
    "multipleOf": "Multiple of",
    "minLength": "Minimum length",
    "maxLength": "Maximum length",
    "minItems": "Minimum items",
    "maxItems": "Maximum items",
    "pattern": "Pattern",
    "example": "Example",
}
_FLAGS = {
    "readOnly": "Read-only.",
    "writeOnly": "Write-only.",
    "uniqueItems": "No duplicates.",
}

Row = tuple[str, str, str, str]


@dataclass
class _NamedSchema:
    name: str
    anchor: str
    schema: Any


def _choices(schema: Node, *keys: str) -> list[Any]:
    """OpenAPI 3.1 writes "or null" as a choice, which this leaves out."""
    every = (each for key in keys for each in sequence(schema.get(key)))
    return [each for each in every if mapping(each).get("type") != "null"]


def _literals(values: list[Any]) -> str:
    return ", ".join(md.literal(value) or "…" for value in values)


def _annotations(schema: Node) -> str:
    """A schema's own description and constraints, without those of what it refers to."""
    schema = dict(schema)
    # Before 3.1, these were flags on the bound.
    for bound in ("minimum", "maximum"):
        flag = f"exclusive{bound.title()}"
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if examples := sequence(schema.get("examples")):
        schema.setdefault("example", examples[0])
    parts = ["**Deprecated.**" * (schema.get("deprecated") is True)]
    parts.append(text(schema.get("description")))
    for lead, owner in (
        ("One of", schema),
        ("Each one of", mapping(schema.get("items"))),
    ):
        values = [owner["const"]] if "const" in owner else sequence(owner.get("enum"))
        if shown := _literals(values):
            parts.append(f"{lead if len(values) > 1 else 'Always'} {shown}.")
    parts += [words for key, words in _FLAGS.items() if schema.get(key) is True]
    for key, label in _CONSTRAINTS.items():
        if schema.get(key) is not None and (shown := md.literal(schema[key])):
            parts.append(f"{label}: {shown}.")
    if field := text(mapping(schema.get("discriminator")).get("propertyName")):
        parts.append(f"{md.code(field)} tells which it is.")
    return md.sentences(*parts)


class Schemas:
    def __init__(self, spec: Spec, anchors: md.Anchors) -> None:
        self._spec = spec
        self._anchors = anchors
        self._by_location: dict[Location, _NamedSchema] = {}
        self._visits = 0
        self.named: list[_NamedSchema] = []
        prefix = "/definitions" if spec.is_swagger else "/components/schemas"
        declared = spec.root
        for key in prefix.split("/")[1:]:
            declared = spec.resolve(declared.get(key))
        for name, schema in declared.items():
            pointer = f"{prefix}/{name.replace('~', '~0').replace('/', '~1')}"
            named = self._name((spec.path, pointer), name, schema)
            # A name for another file is the name of what is in that file.
            target = spec.target(schema)
            if (
                target
                and target[0][0] != spec.path
                and target[0] not in self._by_location
            ):
                self._by_location[target[0]] = named
                named.schema = target[1]

    def _name(self, location: Location, name: str, schema: Any) -> _NamedSchema:
        named = _NamedSchema(name, self._anchors.new(f"schema {name}"), schema)
        self._by_location[location] = named
        self.named.append(named)
        return named

    def _visit(self, schema: Any, depth: int) -> Node:
        self._visits += 1
        if self._visits > MAX_VISITS:
            raise md.too_large()
        if depth > MAX_DEPTH:
            why = f"schemas that are nested more than {MAX_DEPTH} deep are left out"
            self._spec.add_gap(f"{self._spec.path}: {why}", Reason.LIMIT)
            return {}
        target = self._spec.target(schema)
        if target and target[0] not in self._by_location:
            # A lone string or number is easier to read in place.
            if _STRUCTURE.isdisjoint(mapping(target[1])):
                return self._spec.resolve(schema)
            path, pointer = target[0]
            stem = posixpath.splitext(posixpath.basename(path))[0]
            self._name(target[0], pointer.rpartition("/")[2] or stem, target[1])
        return mapping(schema)

    def type_of(self, given: Any, depth: int = 0) -> str:
        schema = self._visit(given, depth)
        if target := self._spec.target(schema):
            named = self._by_location[target[0]]
            shown = f"[{md.escape(named.name)}](#{named.anchor})"
        elif isinstance(schema.get("$ref"), str):
            shown = f"{md.code(schema['$ref'])} (not resolved)"
        else:
            shown = self._composed(schema, depth) or self._simple(schema, depth)
        nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
        return "nothing" if given is False else shown + " or null" * nullable

    def _composed(self, schema: Node, depth: int) -> str:
        groups = []
        for key, word in (("allOf", " and "), ("oneOf", " or "), ("anyOf", " or ")):
            types = (self.type_of(x, depth + 1) for x in sequence(schema.get(key)))
            kinds = [kind for kind in types if kind != "any"]
            if key == "allOf" and set(kinds) > {"object"}:
                kinds = [kind for kind in kinds if kind != "object"] + ["more fields"]
            groups.append(word.join(dict.fromkeys(kinds)))
        groups = [group for group in groups if group]
        return " and ".join(
            f"({g})" if len(groups) > 1 and " or " in g else g for g in groups
        )

    def _simple(self, schema: Node, depth: int) -> str:
        types = [text(kind) or "null" for kind in sequence(schema.get("type"))]
        implied = "array" * ("items" in schema) or "object" * ("properties" in schema)
        shown = []
        for kind in types or [text(schema.get("type")) or implied or "any"]:
            values = schema.get("additionalProperties")
            if kind == "array" and (items := sequence(schema.get("prefixItems"))):
                kind = (
                    f"array of ({', '.join(self.type_of(i, depth + 1) for i in items)})"
                )
            elif kind == "array":
                kind = f"array of {self._element(schema.get('items'), depth)}"
            elif kind == "object" and mapping(values) and "properties" not in schema:
                kind = f"map of {self._element(values, depth)}"
            elif kind != "null" and (form := text(schema.get("format"))):
                kind = f"{kind} ({form})"
            shown.append(kind)
        return " or ".join(shown)

    def _element(self, schema: Any, depth: int) -> str:
        shown = self.type_of(schema, depth + 1)
        return f"({shown})" if " or " in shown or " and " in shown else shown

    def describe(
        self, given: Any, overrides: Node | None = None, depth: int = 0
    ) -> str:
        """Returns the description and constraints for one use of a schema."""
        schema = self._visit(given, depth)
        for part in sequence(schema.get("allOf")):
            schema = self._visit(part, depth + 1) | schema
        choices = _choices(schema, "anyOf", "oneOf")
        values = [v for each in choices for v in sequence(mapping(each).get("enum"))]
        if len(choices) == 1:
            schema, values = self._visit(choices[0], depth + 1) | schema, []
        listed = f"Values include {_literals(values)}." if values else ""
        return md.sentences(_annotations(schema | (overrides or {})), listed)

    def _rows(
        self, given: Any, prefix: str, inherited: list[Any], depth: int
    ) -> Iterator[Row]:
        schema, below = self._visit(given, depth), depth + 1
        parts = sequence(schema.get("allOf"))
        required = list(inherited)
        for each in (schema, *parts):
            required += sequence(mapping(each).get("required"))
        for part in parts:
            yield from self._rows(part, prefix, required, below)
        for name, field in mapping(schema.get("properties")).items():
            kind, about = self.type_of(field, below), self.describe(field, None, below)
            yield md.code(prefix + name), kind, "yes" * (name in required), about
            yield from self._rows(field, f"{prefix}{name}.", [], below)
        if "items" in schema:
            inner = prefix.removesuffix(".") + "[]."
            yield from self._rows(schema["items"], inner, [], below)
        if mapping(values := schema.get("additionalProperties")):
            yield from self._rows(values, prefix + "*.", [], below)
        choices = _choices(schema, "oneOf", "anyOf")
        for number, choice in enumerate(choices, 1):
            label = md.escape(text(mapping(choice).get("title"))) or f"choice {number}"
            for row in self._rows(choice, prefix, [], below):
                yield row[0] + f" ({label})" * (len(choices) > 1), *row[1:]

    def fields(self, schema: Any) -> str:
        """A table of the fields that are written in place. Empty if there are none."""
        return md.table(
            ("Field", "Type", "Required", "Description"), self._rows(schema, "", [], 0)
        )

    def sections(self) -> Iterator[str]:
        """Call it last, since describing a schema may name further ones."""
        described = []
        for named in self.named:
            self._spec.resolve(named.schema)
            kind, fields = self.type_of(named.schema), self.fields(named.schema)
            blocks = [
                md.heading(3, md.escape(named.name), named.anchor),
                md.prose(
                    self.describe(named.schema, {"example": None} if fields else None)
                ),
                "" if kind == "object" and fields else f"Type: {kind}",
                fields,
            ]
            described.append((named.name.lower(), named.anchor, blocks))
        for *_, blocks in sorted(described):
            yield from blocks
