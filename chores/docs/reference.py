"""Lays out the page: an overview, the operations by tag, and then the schemas."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from chores.docs import markdown as md
from chores.docs import operations
from chores.docs.operations import Operation
from chores.docs.schemas import Schemas
from chores.docs.spec import Node, Spec, mapping, sequence, text
from sandbox import only

MAX_EXAMPLE = 1500
# An error that this many operations have, word for word, is described once.
MIN_COMMON = 5


class _Response(NamedTuple):
    status: str
    description: str
    bodies: str
    details: tuple[str, ...]


def _link(given: Any, label: str) -> str:
    node = mapping(given)
    words = md.escape(text(node.get("name", node.get("description")))) or label
    return f"[{words}](<{url}>)" if (url := text(node.get("url"))) else ""


def _summary_line(operation: Operation) -> str:
    words = text(operation.details.get("summary")) or text(
        operation.details.get("description")
    )
    return md.escape(
        re.split(r"\n\s*\n|(?<=\w\w\.)\s+(?=[A-Z-])", words, maxsplit=1)[0]
    )


def _server_rows(servers: Any) -> Iterator[tuple[str, str]]:
    for server in map(mapping, sequence(servers)):
        defaults = [
            f"{md.code(name)} is {md.literal(mapping(variable).get('default'))} by default."
            for name, variable in mapping(server.get("variables")).items()
        ]
        description = md.sentences(text(server.get("description")), *defaults)
        yield md.code(text(server.get("url"))), description


def _security_scheme(scheme: Node) -> str:
    kind = text(scheme.get("type"))
    if kind == "apiKey":
        location = text(scheme.get("in"))
        location += " parameter" * (location == "query")
        return f"API key in the {location} {md.code(text(scheme.get('name')))}"
    if kind in ("http", "basic"):
        return f"HTTP {text(scheme.get('scheme')) or 'basic'}"
    if kind == "openIdConnect":
        return f"OpenID Connect at {md.code(text(scheme.get('openIdConnectUrl')))}"
    if kind != "oauth2":
        return kind
    lines = ["OAuth 2"]
    for name, given in (
        mapping(scheme.get("flows")) or {text(scheme.get("flow")): scheme}
    ).items():
        flow = mapping(given)
        urls = only(flow, "authorizationUrl", "tokenUrl").values()
        lines.append(f"{name} flow: {', '.join(md.code(text(url)) for url in urls)}")
        lines += [
            f"{md.code(scope)}: {text(description)}".removesuffix(": ")
            for scope, description in mapping(flow.get("scopes")).items()
        ]
    return "\n\n".join(dict.fromkeys(lines))


def _security_requirements(requirements: Any) -> str:
    choices = [
        " and ".join(
            md.code(name)
            + (f" ({', '.join(map(text, scopes))})" if sequence(scopes) else "")
            for name, scopes in mapping(requirement).items()
        )
        for requirement in sequence(requirements)
    ]
    return " or ".join(choice or "none" for choice in choices) or "none"


class Reference:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._anchors = md.Anchors()
        self.schemas = Schemas(spec, self._anchors)
        self.operations = operations.of_spec(spec)
        # Maps each to its anchor.
        self._common_errors = self._find_common_errors()

    def _description(self, node: Node) -> str:
        if "$ref" in node:
            return f"{md.code(text(node['$ref']))} (not resolved)"
        return self._spec.resolve_text(node.get("description"))

    def _overview(self) -> Iterator[str]:
        root = self._spec.root
        info = self._spec.resolve(root.get("info"))
        yield f"# {md.escape(text(info.get('title'))) or 'API reference'}"
        version = text(info.get("version"))
        facts = [
            version and f"Version {md.escape(version)}",
            _link(info.get("license"), "License"),
            _link(root.get("externalDocs"), "More documentation"),
        ]
        yield " · ".join(filter(None, facts))
        yield md.prose(self._description(info))

        servers = root.get("servers")
        host, base = text(root.get("host")), text(root.get("basePath"))
        if host or base:
            schemes = [
                f"{text(each)}://" for each in sequence(root.get("schemes")) if host
            ]
            servers = [{"url": scheme + host + base} for scheme in schemes or [""]]
        if listed := md.table(("URL", "Description"), _server_rows(servers)):
            yield from ("## Servers", listed)

        components = self._spec.resolve(root.get("components"))
        declared = self._spec.resolve(
            components.get("securitySchemes", root.get("securityDefinitions"))
        )
        resolved = {name: self._spec.resolve(each) for name, each in declared.items()}
        rows = [
            (md.code(name), _security_scheme(each), self._description(each))
            for name, each in resolved.items()
        ]
        if rows:
            yield from (
                "## Authentication",
                md.table(("Name", "How", "Description"), rows),
            )

    def _parameter(self, parameter: Node) -> tuple[str, ...]:
        media = next(iter(mapping(parameter.get("content")).values()), None)
        schema = parameter.get("schema", mapping(media).get("schema"))
        own = only(parameter, "deprecated", "example")
        if description := self._description(parameter):
            own["description"] = description
        return (
            md.code(text(parameter.get("name")) or "?"),
            text(parameter.get("in")),
            self.schemas.type_of(schema),
            "yes" * (parameter.get("required") is True),
            self.schemas.describe(schema, own),
        )

    def _bodies(self, owner: Node) -> list[str]:
        """Each different type of body, with the media types that it comes in."""
        by_type: dict[str, list[str]] = {}
        for name, media in mapping(owner.get("content")).items():
            kind = self.schemas.type_of(mapping(media).get("schema"))
            by_type.setdefault(kind, []).append(md.code(name))
        return [
            f"{kind} as {', '.join(names)}".removeprefix("any as ")
            for kind, names in by_type.items()
        ]

    def _body_details(self, owner: Node) -> Iterator[str]:
        """The fields of a body that has no name of its own, and its first example."""
        media = [mapping(each) for each in mapping(owner.get("content")).values()]
        yield from dict.fromkeys(
            self.schemas.fields(each.get("schema")) for each in media
        )
        for each in media:
            named = next(iter(mapping(each.get("examples")).values()), None)
            example = each.get("example") or self._spec.resolve(named).get("value")
            if isinstance(example, str) and 0 < len(example) <= MAX_EXAMPLE:
                yield md.fenced(example, "text")
                return
            if example and (shown := md.as_json(example, MAX_EXAMPLE, indent=2)):
                yield md.fenced(shown, "json")
                return

    def _responses(self, operation: Operation) -> Iterator[_Response]:
        for status, response in operation.responses.items():
            headers = ", ".join(map(md.code, mapping(response.get("headers"))))
            description = md.sentences(
                self._description(response), headers and f"Headers: {headers}."
            )
            bodies = "\n\n".join(self._bodies(response))
            details = tuple(filter(None, self._body_details(response)))
            yield _Response(status, description, bodies, details)

    def _find_common_errors(self) -> dict[_Response, str]:
        counts = Counter(r for each in self.operations for r in self._responses(each))
        return {
            response: self._anchors.new(f"response {response.status}")
            for response in sorted(counts)
            if counts[response] >= MIN_COMMON and not response.status.startswith("2")
        }

    def _response_blocks(self, operation: Operation) -> Iterator[str]:
        responses = list(self._responses(operation))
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

    def _operation(self, operation: Operation) -> Iterator[str]:
        details, body = operation.details, operation.body
        summary, description = text(details.get("summary")), self._description(details)
        yield "**Deprecated.**" * (details.get("deprecated") is True)
        if not description.startswith(summary.rstrip(".")):
            yield md.prose(summary) if "\n" in summary else md.escape(summary)
        yield md.prose(description)
        yield _link(details.get("externalDocs"), "More documentation")
        if servers := ", ".join(url for url, _ in _server_rows(details.get("servers"))):
            yield f"Server: {servers}"
        if (
            security := details.get("security", self._spec.root.get("security"))
        ) is not None:
            yield f"Authentication: {_security_requirements(security)}"
        headers = ("Parameter", "In", "Type", "Required", "Description")
        yield md.table(headers, map(self._parameter, operation.parameters))
        if body:
            need = " (required)" * (body.get("required") is True)
            yield f"**Request body**{need}: {'; '.join(self._bodies(body))}".removesuffix(
                ": "
            )
            yield md.prose(self._description(body))
            yield from self._body_details(body)
        yield from self._response_blocks(operation)
        for name, callback in mapping(details.get("callbacks")).items():
            for url, item in self._spec.resolve(callback).items():
                for call in operations.of_path(self._spec, url, item):
                    yield f"**Callback {md.escape(name)}**: {md.code(call.name)}"
                    call.details = call.details | {"callbacks": None, "security": None}
                    yield from self._operation(call)

    def blocks(self) -> Iterator[str]:
        yield from self._overview()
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
            if members or self._description(tags[n])
        }
        untagged = "Other operations" if len(groups) > 1 else "Operations"
        titles = {name: md.escape(name) or untagged for name in groups}
        anchors = {name: self._anchors.new(f"tag {name}") for name in groups}
        if len(groups) > 1:
            yield "## Contents"
            yield "\n".join(f"- [{titles[name]}](#{anchors[name]})" for name in groups)

        for name, members in groups.items():
            yield md.heading(2, titles[name], anchors[name])
            yield md.prose(self._description(tags.get(name, {})))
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
            yield md.prose(response.description)
            yield response.bodies and f"Body: {response.bodies}"
            yield from response.details
        if self.schemas.named:
            yield "## Schemas"
            yield from self.schemas.sections()
