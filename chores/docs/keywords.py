"""Puts in words those keywords of a schema that hold no further schema."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from chores.docs import markdown as md
from chores.docs.entries import Entry, Example
from chores.docs.links import Link
from chores.docs.spec import Node, Spec, mapping, text
from chores.docs.values import INVISIBLE, Number, as_json
from sandbox.incomplete import Reason

MAX_VALUE = 100_000
# A longer example gets a block of its own.
MAX_INLINE = 120
# Each with its label, and with which of several is the strictest.
_BOUNDS = {
    "minimum": ("Minimum", max),
    "exclusiveMinimum": ("Above", max),
    "maximum": ("Maximum", min),
    "exclusiveMaximum": ("Below", min),
    "minLength": ("Minimum length", max),
    "maxLength": ("Maximum length", min),
    "minItems": ("Minimum items", max),
    "maxItems": ("Maximum items", min),
    "minProperties": ("Minimum fields", max),
    "maxProperties": ("Maximum fields", min),
}
_TEXTS = {
    "format": "Format",
    "pattern": "Pattern",
    "contentMediaType": "Media type",
    "contentEncoding": "Encoding",
    "$id": "ID",
    "$anchor": "Anchor",
    "$dynamicAnchor": "Dynamic anchor",
    "$schema": "Dialect",
}
_FLAGS = {
    "readOnly": "Read-only.",
    "writeOnly": "Write-only.",
    "uniqueItems": "No duplicates.",
}
# A string that would pass for something else without its quotes.
_NOT_A_STRING = re.compile(
    r'true$|false$|null$|["\[{]|[-+]?\.?\d[\d_]*\.?\d*([eE][-+]?\d+)?$'
)


class Keywords:
    """Those of several schemas that all apply. Each is taken out as it is described."""

    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts

    def take(self, key: str, kind: Any = object) -> list[Any]:
        """Leaves a value of another kind, for `Wording.add_rest` to show as it is."""
        return [p.pop(key) for p in self.parts if key in p and isinstance(p[key], kind)]


def _size(value: Any) -> Decimal | None:
    return value.size() if isinstance(value, Number) else None


def _identity(value: Any) -> Any:
    """Is equal for two values that JSON Schema holds equal, such as 1 and 1.0."""
    if isinstance(value, dict):
        return frozenset((key, _identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return as_json(value, MAX_VALUE) if (size := _size(value)) is None else size


def documentation(node: Any, label: str = "More documentation") -> str:
    node = mapping(node)
    words = md.escape(text(node.get("description")))
    return md.link(words or label, text(node.get("url"))) if node else ""


class Wording:
    def __init__(self, spec: Spec, max_example: int) -> None:
        self._spec = spec
        self._max_example = max_example

    def _left_out(self, what: str) -> str:
        self._spec.add_gap(f"{self._spec.path}: {what} are left out", Reason.LIMIT)
        return "(too long to show)"

    def literal(self, value: Any) -> str:
        if not (written := as_json(value, MAX_VALUE)):
            return self._left_out(f"values of more than {MAX_VALUE:,} characters")
        if isinstance(value, str) and not _NOT_A_STRING.match(value):
            return md.code(value)
        return md.code(written.replace("  ", " \\u0020"))

    def pairs(self, node: Node) -> str:
        return ", ".join(f"{md.escape(k)} {self.literal(v)}" for k, v in node.items())

    def add_example(
        self, entry: Entry, value: Any, caption: str = "", inline: bool = True
    ) -> None:
        # Some specs keep an example elsewhere, though the standard does not allow it.
        link = value.get("$ref") if mapping(value).keys() == {"$ref"} else None
        if isinstance(link, Link) and (found := self._spec.find(link)):
            value = found[1]
        if inline and as_json(value, MAX_INLINE):
            shown = self.literal(value)
        elif not as_json(value, self._max_example):
            shown = self._left_out(
                f"examples of more than {self._max_example:,} characters"
            )
        elif not (block := as_json(value, md.MAX_BYTES, indented=True)):
            shown = self.literal(value)
        else:
            is_text = isinstance(value, str) and not _NOT_A_STRING.fullmatch(value)
            if is_text and value.strip() and not INVISIBLE.search(value):
                entry.examples.append(Example(caption, md.fenced(value, "text")))
            else:
                entry.examples.append(Example(caption, md.fenced(block, "json")))
            return
        entry.facts.append(f"Example: {shown}" + (f" ({caption})." if caption else "."))

    def add_words(self, entry: Entry, keywords: Keywords, name: str) -> None:
        if any(keywords.take("deprecated", bool)):
            entry.words.append("**Deprecated.**")
        # Many generators make a title from the name, which adds nothing.
        known = {re.sub(r"[\W_]", "", name.lower())}
        for title in map(text, keywords.take("title", str | Number)):
            if (letters := re.sub(r"[\W_]", "", title.lower())) not in known:
                entry.absorb(Entry(title=md.escape(title)))
            known.add(letters)
        for part in keywords.parts:
            if words := self._spec.description(
                {"description": part.get("description")}
            ):
                entry.words.append(words)
            if words or not part.get("description"):
                part.pop("description", None)

    def _add_values(self, entry: Entry, keywords: Keywords) -> None:
        lists = [[value] for value in keywords.take("const")]
        lists += keywords.take("enum", list)
        if not lists:
            return
        allowed = lists[0]
        for other in lists[1:]:
            if as_json([allowed, other], MAX_VALUE):
                identities = set(map(_identity, other))
                allowed = [each for each in allowed if _identity(each) in identities]
            else:
                entry.facts.append(
                    f"Also one of {', '.join(map(self.literal, other))}."
                )
        entry.values = list(map(self.literal, allowed))
        if not allowed:
            listed = " and ".join(map(self.literal, lists))
            entry.facts.append(f"No value is allowed, since it must be in {listed}.")

    def _bounds(self, keywords: Keywords) -> Iterator[str]:
        # Before 3.1, these were flags on the bound.
        for part in keywords.parts:
            for bound in ("minimum", "maximum"):
                flag = f"exclusive{bound.title()}"
                if part.get(flag) is False:
                    del part[flag]
                elif part.get(flag) is True and bound in part:
                    part[flag] = part.pop(bound)
        for key, (label, strictest) in _BOUNDS.items():
            bounds = keywords.take(key, Number)
            if bounds and None not in map(_size, bounds):
                bounds = [strictest(bounds, key=lambda bound: _size(bound) or 0)]
            yield from (f"{label}: {self.literal(bound)}." for bound in bounds)
        for factor in keywords.take("multipleOf", Number):
            yield f"Multiple of: {self.literal(factor)}."

    def add_facts(self, entry: Entry, keywords: Keywords) -> None:
        self._add_values(entry, keywords)
        facts = entry.facts
        facts += [said for key, said in _FLAGS.items() if any(keywords.take(key, bool))]
        facts += [f"Default: {self.literal(v)}." for v in keywords.take("default")]
        facts += self._bounds(keywords)
        for key, label in _TEXTS.items():
            facts += [f"{label}: {md.code(v)}." for v in keywords.take(key, str)]
        for rules in keywords.take("dependentRequired", dict):
            for name, needed in rules.items():
                names = needed if isinstance(needed, list) else [needed]
                listed = ", ".join(map(self.literal, names)) or "no other field"
                facts.append(f"{md.code(name)} requires {listed}.")
        facts += [f"XML: {self.pairs(x)}." for x in keywords.take("xml", dict) if x]
        for node in filter(None, keywords.take("externalDocs", dict)):
            facts.append(f"See {documentation(node, 'the documentation')}.")
        listed_examples = [v for each in keywords.take("examples", list) for v in each]
        for value in keywords.take("example") + listed_examples:
            self.add_example(entry, value)

    def add_rest(self, entry: Entry, keywords: Keywords) -> None:
        """Shows what is unknown or malformed as it is, so that nothing is lost."""
        for part in keywords.parts:
            entry.facts += [
                f"{md.code(key)}: {self.literal(value)}."
                for key, value in part.items()
                # JSON Schema forbids showing a comment to end users.
                if key != "$comment" and not key.startswith("x-")
            ]
