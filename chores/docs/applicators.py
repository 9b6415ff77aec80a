"""Describes the keywords that hold further schemas: fields, items, choices, conditions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from chores.docs import markdown as md
from chores.docs.entries import Entry, Row
from chores.docs.keywords import Keywords
from chores.docs.spec import mapping, sequence, text
from chores.docs.values import Number

SCHEMA = (dict, bool)
# Each with the path and the label of its row, and the lead of its sentence.
_SINGLE = {
    "unevaluatedItems": (
        "[]",
        "not described elsewhere",
        "Each item not described elsewhere",
    ),
    "unevaluatedProperties": (
        ".*",
        "not described elsewhere",
        "Each field not described elsewhere",
    ),
    "propertyNames": ("", "field names", "Each field's name"),
    "contentSchema": ("", "decoded", "Once decoded"),
    "not": ("", "must not match", "Must not match"),
}
_CLOSED = {
    "unevaluatedItems": "No items but those described.",
    "unevaluatedProperties": "No fields but those described.",
}
KEYS = {
    *_SINGLE,
    *("properties", "patternProperties", "additionalProperties", "dependentSchemas"),
    *("items", "prefixItems", "contains", "allOf", "oneOf", "anyOf"),
    *("if", "then", "else", "$ref", "$dynamicRef", "$defs", "definitions"),
}


def grouped(kind: str) -> str:
    return f"({kind})" if any(w in kind for w in (" or ", " and ", ", ")) else kind


def _only_suggests(choices: list[Entry]) -> bool:
    """Whether some list values, and the others allow every value of their type."""
    open_types = {each.type for each in choices if each.is_bare()}
    return any(each.values for each in choices) and all(
        each.type in open_types and replace(each, values=[]).is_bare()
        for each in choices
    )


class Applicators:
    """Adds to one entry. `describe` takes schemas that all apply, and their name."""

    def __init__(
        self,
        entry: Entry,
        keywords: Keywords,
        describe: Callable[[list[Any], str], Entry],
    ) -> None:
        self._entry = entry
        self._keywords = keywords
        self._describe = describe
        self._choices = 0

    def _attach(self, row: Row, lead: str, type_is_said: bool = False) -> None:
        """Says it in a sentence if it is short, and else in rows."""
        child = row.entry
        is_long = child.title or child.words or child.notes or child.examples
        if is_long or (child.rows and (child.text() or not type_is_said)):
            self._entry.add_rows(row)
            return
        kind = (
            "" if type_is_said or (child.type == "any" and child.text()) else child.type
        )
        if said := md.sentences(kind and f"{kind}.", child.text()):
            self._entry.notes.append(f"{lead}: {said}")
        self._entry.add_rows(row, with_own=False)

    def add_fields(self, has_links: bool) -> str:
        """Returns the type of an object that this makes it."""
        entry, keywords = self._entry, self._keywords
        # `additionalProperties` sees only the fields that are written beside it.
        others = [
            (
                part.pop("additionalProperties"),
                [*mapping(part.get("properties"))]
                + [f"/{p}/" for p in mapping(part.get("patternProperties"))],
            )
            for part in keywords.parts
            if isinstance(part.get("additionalProperties"), SCHEMA)
        ]
        fields: dict[str, list[Any]] = {}
        for properties in keywords.take("properties", dict):
            for name, schema in properties.items():
                fields.setdefault(name, []).append(schema)
        required = [text(n) for names in keywords.take("required", list) for n in names]
        if elsewhere := [name for name in required if name not in fields]:
            entry.facts.append(f"Requires {md.codes(dict.fromkeys(elsewhere))}.")
        for name, schemas in fields.items():
            child = self._describe(schemas, name)
            entry.add_rows(Row(f".{name}", child, is_required=name in required))
        names = set(fields)
        for patterns in keywords.take("patternProperties", dict):
            for pattern, schema in patterns.items():
                names.add(f"/{pattern}/")
                entry.add_rows(Row(f"./{pattern}/", self._describe([schema], "")))
        kind = "object"
        for schema, own in others:
            is_all = set(own) == names and not has_links
            which = "" if is_all else f" besides {md.codes(own) or 'none'}"
            child = self._describe([schema], "")
            if schema is False:
                entry.facts.append(f"No other fields{which}.")
            elif child.type == "any" and child.is_bare():
                entry.facts.append("Other fields are allowed.")
            elif is_all and not names and len(others) == 1:
                kind = f"map of {grouped(child.type)}"
                self._attach(Row(".*", child), "Each value", type_is_said=True)
            else:
                entry.add_rows(Row(".*", child, (f"other fields{which}",)))
        return kind

    def add_items(self) -> str:
        """Returns the type of an array that this makes it."""
        kind, every = "array", []
        for part in self._keywords.parts:
            # An older JSON Schema wrote `prefixItems` as a list in `items`.
            key = "items" if isinstance(part.get("items"), list) else "prefixItems"
            first = part.pop(key) if sequence(part.get(key)) else []
            for at, schema in enumerate(first):
                self._entry.add_rows(Row(f"[{at}]", self._describe([schema], "")))
            if isinstance(part.get("items"), SCHEMA) and not first:
                every.append(part.pop("items"))
            elif isinstance(part.get("items"), SCHEMA):
                rest = self._describe([part.pop("items")], "")
                self._entry.add_rows(Row(f"[{len(first)}…]", rest))
            if isinstance(part.get("contains"), SCHEMA):
                count = f"at least {self._count(part, 'minContains') or 1}"
                if most := self._count(part, "maxContains"):
                    count += f" and at most {most}"
                child = self._describe([part.pop("contains")], "")
                row = Row("[]", child, (f"{count} of them",))
                self._attach(row, f"Contains {count} of")
        if every:
            child = self._describe(every, "")
            kind = f"array of {grouped(child.type)}"
            self._attach(Row("[]", child), "Each item", type_is_said=True)
        return kind

    @staticmethod
    def _count(part: dict[str, Any], key: str) -> str:
        return (
            md.escape(text(part.pop(key))) if isinstance(part.get(key), Number) else ""
        )

    def add_conditions(self) -> None:
        entry, keywords = self._entry, self._keywords
        for key, (path, label, lead) in _SINGLE.items():
            for schema in keywords.take(key, SCHEMA):
                if schema is False and key in _CLOSED:
                    entry.facts.append(_CLOSED[key])
                else:
                    self._attach(
                        Row(path, self._describe([schema], ""), (label,)), lead
                    )
        steps = ("if", "then", "else")
        rules = [part for part in keywords.parts if part.keys() & steps]
        for number, part in enumerate(rules, 1):
            for key in steps:
                if isinstance(part.get(key), SCHEMA):
                    label = f"{key} {number}" if len(rules) > 1 else key
                    self._add_case(self._describe([part.pop(key)], ""), label)
        for dependents in keywords.take("dependentSchemas", dict):
            for name, schema in dependents.items():
                label = f"if {md.code(name)} is present"
                self._add_case(self._describe([schema], ""), label)

    def _add_case(self, child: Entry, label: str) -> None:
        is_only_fields = child.type == "object" and replace(child, rows=[]).is_bare()
        row = Row("", child, (label,))
        self._entry.add_rows(row, with_own=not (is_only_fields and child.rows))

    def add_choices(self) -> list[str]:
        """Returns the type that each `oneOf` and `anyOf` gives."""
        return [
            self._add_choice([self._describe([each], "") for each in schemas], key)
            for key in ("oneOf", "anyOf")
            for schemas in self._keywords.take(key, list)
            if schemas
        ]

    def _add_choice(self, choices: list[Entry], key: str) -> str:
        entry = self._entry
        kinds = list(dict.fromkeys(each.type for each in choices))
        kind = " or ".join(
            grouped(k) if " and " in k and kinds[1:] else k for k in kinds
        )
        kind = "any" if "any" in kinds else kind
        real = [each for each in choices if each.type != "null" or not each.is_bare()]
        if kind == "any" and len(real) < len(choices):
            # The type cannot say "or null", so the values or the rows must.
            null = Entry("null", values=["`null`"])
            real.append(null if all(each.values for each in real) else Entry("null"))
        if len(real) == 1:
            entry.absorb(real[0])
        elif all(each.is_bare() for each in choices) and len(kinds) == len(choices):
            # It matters which keyword it is only if a value could match two choices.
            if "any" in kinds or sum("](#" in k for k in kinds) > 1:
                return f"{key[:3]} of {', '.join(map(grouped, kinds))}"
        elif all(e.values and not (e.rows or e.notes or e.examples) for e in real):
            self._add_constants(real)
        elif key == "anyOf" and _only_suggests(real):
            values = dict.fromkeys(value for each in real for value in each.values)
            entry.facts.append(f"Values include {', '.join(values)}.")
        else:
            self._add_cases(real, "Exactly one" if key == "oneOf" else "At least one")
        return kind

    def _add_cases(self, choices: list[Entry], lead: str) -> None:
        labels, first = [each.title for each in choices], self._choices + 1
        self._choices += len(choices)
        if len(set(labels) - {""}) == len(choices) and first == 1:
            choices = [replace(each, title="") for each in choices]
            self._entry.facts.append(f"{lead} of these applies: {', '.join(labels)}.")
        else:
            labels = [f"choice {first + at}" for at in range(len(choices))]
            numbers = f"{first} {'to' if choices[2:] else 'and'} {self._choices}"
            self._entry.facts.append(f"{lead} of choices {numbers} applies.")
        for choice, label in zip(choices, labels, strict=True):
            self._add_case(choice, label)

    def _add_constants(self, choices: list[Entry]) -> None:
        texts = [replace(each, values=[]).text() for each in choices]
        if not any(texts):
            self._entry.absorb(Entry(values=[v for e in choices for v in e.values]))
            return
        items = [
            f"- {', '.join(each.values)}" + (said and ": " + md.one_line(said))
            for each, said in zip(choices, texts, strict=True)
        ]
        self._entry.notes.append("\n".join(["One of:", *items]))
