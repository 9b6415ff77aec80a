"""Describes what requests and responses carry: parameters, headers and bodies."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from chores.docs import entries
from chores.docs import markdown as md
from chores.docs.entries import Entry, Row
from chores.docs.keywords import Keywords, Wording
from chores.docs.operations import parameter_of
from chores.docs.schemas import Schemas
from chores.docs.spec import Node, Spec, mapping, text, without
from sandbox import only

_SERIALIZATION = ("contentType", "style", "explode", "allowReserved", "allowEmptyValue")
_OF_MEDIA = ("schema", "example", "examples")
_OF_MESSAGE = ("$ref", "description", "required", "content", "headers", "links")
_OF_PARAMETER = (
    *("$ref", "name", "in", "description", "required", "deprecated", "content"),
    *_OF_MEDIA,
    *_SERIALIZATION,
)


class Response(NamedTuple):
    status: str
    description: str
    bodies: str
    details: tuple[str, ...]


class Messages:
    def __init__(
        self, spec: Spec, anchors: md.Anchors, schemas: Schemas, wording: Wording
    ) -> None:
        self._spec = spec
        self._anchors = anchors
        self._schemas = schemas
        self._wording = wording
        # The anchor of each set of headers that `$ref`s share, by its title and table.
        self._headers: dict[tuple[str, str], str] = {}
        # Keeping the node keeps the identities in its key from being reused.
        self._responses: dict[object, tuple[Node, Response]] = {}

    def _add_examples(self, entry: Entry, owner: Node, inline: bool) -> None:
        if "example" in owner:
            self._wording.add_example(entry, owner["example"], inline=inline)
        if not isinstance(named := owner.get("examples", {}), dict):
            self._wording.add_example(entry, named, inline=inline)
        for name, given in self._map(owner, "examples").items():
            example = self._spec.resolve(given)
            title = md.escape(text(example.get("summary")) or name)
            caption = md.sentences(title, self._spec.description(example))
            if "value" in example:
                self._wording.add_example(entry, example["value"], caption, inline)
            elif url := text(example.get("externalValue")):
                entry.facts.append(
                    f"Example at {md.code(url)} ({md.one_line(caption)})."
                )
            else:
                self._wording.add_example(entry, given, caption, inline)

    def _add_misplaced(self, entry: Entry, node: Node, *known: str) -> None:
        """Such as a constraint that is beside `schema`, and not in it."""
        self._wording.add_rest(entry, Keywords([without(node, *known)]))

    def _map(self, owner: Node, key: str) -> Node:
        return self._spec.resolve(owner.get(key), merge=True)

    def _serialization(self, node: Node) -> list[str]:
        pairs = self._wording.pairs(only(node, *_SERIALIZATION))
        return [f"Sent with {pairs}."] * bool(pairs)

    def parameter(self, parameter: Node) -> list[Row]:
        """Its own row, and those of its fields. A header is described the same way."""
        name, content = text(parameter.get("name")), self._map(parameter, "content")
        owners = [parameter, *map(mapping, content.values())]
        entry = self._schemas.describe([each.get("schema") for each in owners], name)
        deprecated = "**Deprecated.**" * (parameter.get("deprecated") is True)
        entry.words[:0] = filter(None, [deprecated, self._spec.description(parameter)])
        entry.facts += self._serialization(parameter)
        entry.facts += [f"Sent as {md.codes(content)}."] * bool(content)
        for owner in owners:
            self._add_examples(entry, owner, inline=True)
            self._add_misplaced(entry, owner, *_OF_PARAMETER)
        is_required, top = parameter.get("required") is True, Entry()
        place = md.escape(text(parameter.get("in")))
        top.add_rows(Row(f".{name or '?'}", entry, (), is_required, place))
        return top.rows

    def header(self, name: str, given: Any) -> list[Row]:
        return self.parameter(parameter_of(self._spec, given) | {"name": name})

    def _media(self, media: Node) -> Entry:
        entry = self._schemas.describe([media.get("schema")])
        self._add_examples(entry, media, inline=False)
        self._add_misplaced(entry, media, *_OF_MEDIA, "encoding")
        for name, encoding in mapping(media.get("encoding")).items():
            for said in self._serialization(mapping(encoding)):
                entry.facts.append(f"{md.code(name)}: {said}")
            for header in mapping(mapping(encoding).get("headers")).items():
                label = f"header of {md.code(name)}"
                entry.rows += [
                    replace(row, labels=(label, *row.labels))
                    for row in self.header(*header)
                ]
        return entry

    def body(self, owner: Node) -> tuple[list[str], list[str]]:
        """Each different type, with the media types that it comes in, and the details."""
        by_type: dict[str, list[str]] = {}
        by_details: dict[tuple[str, ...], list[str]] = {}
        for name, media in self._map(owner, "content").items():
            entry = self._media(self._spec.resolve(media))
            by_type.setdefault(entry.type, []).append(name)
            blocks = tuple(filter(None, (entry.text(), *entries.details(entry))))
            by_details.setdefault(blocks, []).append(name)
        details: list[str] = []
        for blocks, names in by_details.items():
            if blocks and len(by_details) > 1:
                details.append(f"As {md.codes(names)}:")
            details += blocks
        rest = Entry()
        # Swagger 2's `schema` and `examples` have been copied into `content`.
        swagger = ("name", "in", *_OF_MEDIA) * self._spec.is_swagger
        self._add_misplaced(rest, owner, *_OF_MESSAGE, *swagger)
        details.append(rest.text())
        types = [
            f"{kind} as {md.codes(names)}".removeprefix("any as ")
            for kind, names in by_type.items()
        ]
        return types, details

    def request(self, body: Node) -> Iterator[str]:
        types, details = self.body(body)
        need = " (required)" * (body.get("required") is True)
        yield f"**Request body**{need}: {'; '.join(types)}".removesuffix(": ")
        yield self._spec.description(body)
        yield from details

    def _link(self, name: str, given: Any) -> str:
        link = self._spec.resolve(given)
        pairs = self._wording.pairs(without(link, "description"))
        return md.sentences(
            f"Link {md.code(name)}: {pairs}.", self._spec.description(link)
        )

    def _header_table(self, headers: Node) -> Iterator[str]:
        rows = [row for each in headers.items() for row in self.header(*each)]
        return entries.table("Header", rows)

    def _link_headers(self, headers: Node) -> str:
        first, *others = headers
        title = md.code(first) + f" and {len(others)} more" * bool(others)
        key = title, md.paragraphs(*self._header_table(headers))
        if key not in self._headers:
            self._headers[key] = self._anchors.new(f"header {first}")
        return f"Headers: [{title}](#{self._headers[key]})."

    def response(self, status: str, node: Node) -> Response:
        # A large spec refers to the same few errors thousands of times.
        key = status, tuple((name, id(value)) for name, value in node.items())
        if key not in self._responses:
            self._responses[key] = node, self._response(status, node)
        return self._responses[key][1]

    def _response(self, status: str, response: Node) -> Response:
        given = self._map(response, "headers")
        shared = [name for name, each in given.items() if "$ref" in mapping(each)]
        headers = self._link_headers(only(given, *shared)) if shared else ""
        types, details = self.body(response)
        details += self._header_table(without(given, *shared))
        details += [
            self._link(*each) for each in mapping(response.get("links")).items()
        ]
        return Response(
            md.escape(status),
            md.sentences(self._spec.description(response), headers),
            md.paragraphs(*types),
            tuple(filter(None, details)),
        )

    def shared_headers(self) -> Iterator[str]:
        yield "## Headers" * bool(self._headers)
        for (title, table), anchor in sorted(self._headers.items()):
            yield from (md.heading(3, title, anchor), table)
