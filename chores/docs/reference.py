"""Lays out the page: an overview, the operations by tag, and then the schemas."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from chores.docs import entries, operations, overview
from chores.docs import markdown as md
from chores.docs.keywords import MAX_VALUE, Wording, documentation
from chores.docs.messages import Messages, Response
from chores.docs.operations import Operation
from chores.docs.prose import prose
from chores.docs.schemas import Schemas
from chores.docs.spec import Node, Spec, mapping, sequence, text

# An error that this many operations have, word for word, is described once.
MIN_COMMON = 5
# Each kind of component comes before the kinds that it can refer to.
_COMPONENTS = {
    "pathItems": "Path item",
    "callbacks": "Callback",
    "requestBodies": "Request body",
    "responses": "Response",
    "parameters": "Parameter",
    "headers": "Header",
    "examples": "Example",
}


def _summary_line(operation: Operation) -> str:
    if summary := text(operation.details.get("summary")):
        return md.escape(summary)
    words = text(operation.details.get("description"))
    return prose(re.split(r"\n\s*\n|(?<=\w\w\.)\s+(?=[A-Z-])", words, maxsplit=1)[0])


def _response_alone(response: Response) -> Iterator[str]:
    yield response.description
    yield response.bodies and f"Body: {response.bodies}"
    yield from response.details


class Reference:
    def __init__(self, spec: Spec, max_example: int = MAX_VALUE) -> None:
        self._spec = spec
        self._anchors = md.Anchors()
        wording = Wording(spec, max_example)
        self.schemas = Schemas(spec, self._anchors, wording)
        self._messages = Messages(spec, self._anchors, self.schemas, wording)
        self.operations = operations.of_spec(spec)
        # The callbacks that are being described, since one may lead back to itself.
        self._open_callbacks: set[int] = set()
        # Maps each to its anchor.
        self._common_errors = self._find_common_errors()

    def _responses(self, operation: Operation) -> list[Response]:
        return [self._messages.response(*each) for each in operation.responses.items()]

    def _find_common_errors(self) -> dict[Response, str]:
        counts = Counter(r for each in self.operations for r in self._responses(each))
        return {
            response: self._anchors.new(f"response {response.status}")
            for response in sorted(counts)
            if counts[response] >= MIN_COMMON and not response.status.startswith("2")
        }

    def _response_blocks(self, operation: Operation) -> Iterator[str]:
        responses = self._responses(operation)
        own = [each for each in responses if each not in self._common_errors]
        yield md.table(("Response", "Description", "Body"), (each[:3] for each in own))
        links = [
            f"[{r.status}](#{self._common_errors[r]})"
            for r in responses
            if r in self._common_errors
        ]
        if links:
            yield f"Common errors: {', '.join(links)}"
        for response in own:
            if response.details:
                yield from (f"**Response {response.status}**", *response.details)

    def _words(self, node: Node) -> Iterator[str]:
        summary, description = text(node.get("summary")), self._spec.description(node)
        if not description.startswith(summary.rstrip(".")):
            yield prose(summary) if "\n" in summary else md.escape(summary)
        yield description

    def _operation(self, operation: Operation) -> Iterator[str]:
        details = operation.details
        yield "**Deprecated.**" * (details.get("deprecated") is True)
        yield from dict.fromkeys([*self._words(details), *self._words(operation.item)])
        yield documentation(details.get("externalDocs"))
        for url, words in overview.server_rows(details.get("servers")):
            yield md.sentences(f"Server: {url}", words)
        facts = []
        if name := text(details.get("operationId")):
            facts.append(f"Operation ID: {md.code(name)}")
        security = details.get("security", self._spec.root.get("security"))
        if security is not None:
            facts.append(f"Authentication: {overview.security_requirements(security)}")
        yield " · ".join(facts)
        rows = [
            r for each in operation.parameters for r in self._messages.parameter(each)
        ]
        yield from entries.table("Parameter", rows)
        if operation.body:
            yield from self._messages.request(operation.body)
        yield from self._response_blocks(operation)
        for name, callback in mapping(details.get("callbacks")).items():
            yield from self._callback(name, callback)

    def _callback(self, name: str, callback: Any) -> Iterator[str]:
        for url, item in self._spec.resolve(callback).items():
            if url.startswith("x-"):
                continue
            for call in operations.of_path(self._spec, url, item):
                yield f"**Callback {md.escape(name)}**: {md.code(call.name)}"
                if id(item) in self._open_callbacks:
                    yield "It is described above."
                    continue
                self._open_callbacks.add(id(item))
                call.details.setdefault("security", None)
                yield from self._operation(call)
                self._open_callbacks.remove(id(item))

    def _component(self, kind: str, name: str, given: Any) -> Iterator[str]:
        spec, messages = self._spec, self._messages
        if kind == "pathItems":
            for operation in operations.of_path(spec, name, given):
                yield f"**{md.code(operation.name)}**"
                yield from self._operation(operation)
        elif kind == "callbacks":
            yield from self._callback(name, given)
        elif kind == "requestBodies":
            yield from messages.request(spec.resolve(given))
        elif kind == "responses":
            response = operations.response_of(spec, given, {})
            yield from _response_alone(messages.response(name, response))
        elif kind == "examples":
            yield from messages.body({"content": {"": {"examples": {name: given}}}})[1]
        elif kind == "parameters":
            rows = messages.parameter(operations.parameter_of(spec, given))
            yield from entries.table("Parameter", rows)
        else:
            yield from entries.table("Header", messages.header(name, given))

    def _unused_components(self) -> Iterator[str]:
        heading = "## Other components"
        for kind, label in _COMPONENTS.items():
            for location, (name, given) in self._spec.components(kind).items():
                target = self._spec.target(given)
                if location in self._spec.used or (
                    target and target[0] in self._spec.used
                ):
                    continue
                title = f"{label} {md.code(name)}"
                yield from (heading, md.heading(3, title, self._anchors.new(title)))
                yield from self._component(kind, name, given)
                heading = ""

    def blocks(self) -> Iterator[str]:
        yield from overview.blocks(self._spec)
        tags = {
            text(tag.get("name")): tag
            for tag in map(mapping, sequence(self._spec.root.get("tags")))
        }
        groups: dict[str, list[tuple[Operation, str]]] = {name: [] for name in tags}
        for operation in self.operations:
            anchor = self._anchors.new(operation.name)
            groups.setdefault(operation.group, []).append((operation, anchor))
        # A tag with no operations is a chapter of prose.
        groups = {
            n: members
            for n, members in groups.items()
            if members or self._spec.description(tags[n])
        }
        untagged = "Other operations" if len(groups) > 1 else "Operations"
        titles = {name: md.escape(name) or untagged for name in groups}
        anchors = {name: self._anchors.new(f"tag {name}") for name in groups}
        if len(groups) > 1:
            yield "## Contents"
            yield "\n".join(f"- [{titles[name]}](#{anchors[name]})" for name in groups)

        for name, members in groups.items():
            yield md.heading(2, titles[name], anchors[name])
            yield self._spec.description(tags.get(name, {}))
            yield documentation(tags.get(name, {}).get("externalDocs"))
            rows = [
                (f"[{md.code(each.name)}](#{anchor})", _summary_line(each))
                for each, anchor in members
            ]
            yield md.table(("Operation", "Summary"), rows if len(rows) > 1 else [])
            for operation, anchor in members:
                yield md.heading(3, md.code(operation.name), anchor)
                yield from self._operation(operation)
        if self._common_errors:
            yield "## Common errors"
        for response, anchor in self._common_errors.items():
            yield md.heading(3, response.status, anchor)
            yield from _response_alone(response)
        yield from self._unused_components()
        yield from self._messages.shared_headers()
        if self.schemas.names.all:
            yield "## Schemas"
            yield from self.schemas.sections()
