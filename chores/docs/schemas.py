"""Describes a schema together with all that its `$ref` and `allOf` add to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from chores.docs import applicators, entries
from chores.docs import markdown as md
from chores.docs.applicators import Applicators, grouped
from chores.docs.entries import Entry
from chores.docs.keywords import Keywords, Wording
from chores.docs.names import Names
from chores.docs.spec import Node, Spec, mapping, sequence, text, without
from sandbox import only
from sandbox.incomplete import Reason

# For schemas that are written inside one another, and so have no name to link to.
MAX_DEPTH = 12
# YAML's aliases can make a small file describe a vast tree.
MAX_VISITS = 300_000
_IMPLIED = {
    "array": {"items", "prefixItems"},
    "object": {"properties", "patternProperties", "additionalProperties"},
}


@dataclass
class _Parts:
    """The schemas that one value must all match."""

    inline: list[Node] = field(default_factory=list)
    # The types that say themselves, such as links.
    said: list[str] = field(default_factory=list)
    # The types that the linked schemas have.
    linked_types: list[Any] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)


def _common_types(lists: list[list[str]]) -> list[str]:
    """Every integer is a number too."""
    return [
        kind
        for kind in dict.fromkeys(kind for kinds in lists for kind in kinds)
        if all(kind in ks or (kind == "integer" and "number" in ks) for ks in lists)
    ]


def _take_types(parts: list[Node]) -> tuple[list[list[str]], bool]:
    """Returns each part's types, and whether `nullable` adds null to what they leave."""
    lists: list[list[str]] = []
    adds_null = False
    for part in parts:
        flags = Keywords([part])
        is_nullable = any(flags.take("nullable", bool) + flags.take("x-nullable", bool))
        # Authors put it around an `allOf` to make the whole nullable.
        adds_null |= (
            is_nullable and not lists and ("type" not in part or len(parts) == 1)
        )
        for given in flags.take("type", str | list):
            kinds = [
                md.escape(text(kind)) or "null" for kind in sequence(given) or [given]
            ]
            lists.append(kinds + ["null"] * is_nullable)
    return lists, adds_null


class Schemas:
    def __init__(self, spec: Spec, anchors: md.Anchors, wording: Wording) -> None:
        self._spec = spec
        self._wording = wording
        self._visits = 0
        self.names = Names(spec, anchors)

    def _collect(self, schema: Any, parts: _Parts, depth: int) -> None:
        self._visits += 1
        if self._visits > MAX_VISITS:
            raise md.TooLarge
        if depth > MAX_DEPTH:
            why = f"schemas that are nested more than {MAX_DEPTH} deep are left out"
            self._spec.add_gap(f"{self._spec.path}: {why}", Reason.LIMIT)
            parts.said.append("(too deep to show)")
        elif schema is False:
            parts.said.append("nothing")
        elif isinstance(schema, dict):
            own = dict(schema)
            links = [k for k in ("$ref", "$dynamicRef") if isinstance(own.get(k), str)]
            if "$ref" in links and not self._spec.is_3_1:
                own, links = self._spec.words_beside(own), ["$ref"]
            parts.inline.append(own := without(own, *links))
            # Some specs keep their fields elsewhere, though the standard does not allow it.
            if self._spec.target(own.get("properties")):
                own["properties"] = self._spec.resolve(own["properties"], merge=True)
            for key in links:
                self._follow(schema, key, parts, depth)
            if isinstance(own.get("allOf"), list):
                for each in own.pop("allOf"):
                    self._collect(each, parts, depth + 1)
        elif schema is not True and schema is not None:
            parts.facts.append(f"Not a schema: {self._wording.literal(schema)}.")

    def _follow(self, schema: Node, key: str, parts: _Parts, depth: int) -> None:
        target = self._spec.target(schema, key)
        if not target:
            parts.said.append(f"{md.code(schema[key])} (not resolved)")
        elif self.names.has(target) or applicators.KEYS & mapping(target[1]).keys():
            parts.said.append(self.names.of_target(target).link())
            resolved = self._spec.resolve(target[1], merge=True)
            parts.linked_types.append(resolved.get("type", "object"))
        else:
            # A lone string or number is easier to read in place.
            self._collect(target[1], parts, depth)
        if key == "$dynamicRef":
            parts.facts.append(f"Dynamic reference: {md.code(schema[key])}.")

    def _add_names(self, entry: Entry, keywords: Keywords) -> None:
        for given in keywords.take("discriminator", dict | str):
            node = mapping(given) or {"propertyName": given}
            pairs = ", ".join(
                f"{md.code(value)} for {self.names.mapped(schema)}"
                for value, schema in mapping(node.get("mapping")).items()
            )
            name = md.code(text(node.get("propertyName")))
            entry.facts.append(f"{name} tells which it is{pairs and ': '}{pairs}.")
        for group in keywords.take("$defs", dict) + keywords.take("definitions", dict):
            links = [self.names.of_definition(*each).link() for each in group.items()]
            entry.facts += [f"Defines {', '.join(links)}."] * bool(links)

    def describe(self, schemas: list[Any], name: str = "", depth: int = 0) -> Entry:
        """Describes a value that must match all of `schemas`."""
        parts = _Parts()
        for schema in schemas:
            self._collect(schema, parts, depth)
        entry, keywords = Entry(facts=parts.facts), Keywords(parts.inline)
        present = {key for part in parts.inline for key in part}
        lists, adds_null = _take_types(parts.inline)
        kinds = _common_types(lists)
        if lists and not kinds:
            parts.said += [" or ".join(each) for each in lists]
            entry.facts.append("No value has all of these types.")
        elif not lists:
            kinds = [kind for kind, keys in _IMPLIED.items() if keys & present]
        scalars = [kind for kind in kinds if kind not in ("null", *_IMPLIED)]
        formats = keywords.take("format", str) if scalars else []
        form = md.escape(", ".join(dict.fromkeys(formats)))
        shown = {kind: f"{kind} ({form})" for kind in scalars if form}

        self._wording.add_words(entry, keywords, name)
        self._wording.add_facts(entry, keywords)
        inner = Applicators(
            entry, keywords, lambda each, name: self.describe(each, name, depth + 1)
        )
        shown["object"] = inner.add_fields(has_links=bool(parts.linked_types))
        shown["array"] = inner.add_items()
        has_fields = bool(entry.rows)
        choices = [kind for kind in inner.add_choices() if kind != "any"]
        inner.add_conditions()
        self._add_names(entry, keywords)
        self._wording.add_rest(entry, keywords)
        # The type rules these keywords out, but the spec still has them.
        entry.facts += [
            f"If it is an {kind}: {shown[kind]}."
            for kind in _IMPLIED
            if kind not in kinds and shown[kind] != kind
        ]

        own = " or ".join(shown.get(kind, kind) for kind in kinds)
        if own == "object" and (choices or own in parts.linked_types):
            own = "more fields" * (has_fields and choices != ["object"])
        elif own in parts.linked_types:
            own = ""
        said = list(dict.fromkeys(filter(None, [*parts.said, *choices, own])))
        entry.type = " and ".join(map(grouped, said) if said[1:] else said) or "any"
        if adds_null and said and not entry.type.endswith("null"):
            entry.type = f"{grouped(entry.type) if said[1:] else entry.type} or null"
        elif adds_null and not said:
            entry.facts.append("May be null.")
        return entry

    def sections(self) -> Iterator[str]:
        """Call it last, since describing a schema may name further ones."""
        described = []
        for named in self.names.all:
            # This reports a schema that is only a `$ref` to itself.
            self._spec.resolve(only(mapping(named.schemas[-1]), "$ref"))
            entry = self.describe(named.schemas, named.name)
            blocks = [
                md.heading(3, md.escape(named.name), named.anchor),
                "" if entry.type == "object" and entry.rows else f"Type: {entry.type}",
                entry.text(),
                *entries.details(entry),
            ]
            described.append((named.name.lower(), named.anchor, blocks))
        for *_, blocks in sorted(described):
            yield from blocks
