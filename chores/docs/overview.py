"""The top of the page: what the API is, where it runs, and how to sign in."""

from collections.abc import Iterator
from typing import Any

from chores.docs import markdown as md
from chores.docs.keywords import documentation
from chores.docs.prose import prose
from chores.docs.spec import Node, Spec, mapping, sequence, text
from sandbox import only


def _variable(name: str, variable: Node) -> str:
    choices = md.codes(map(text, sequence(variable.get("enum"))))
    return md.sentences(
        f"{md.code(name)} is {md.code(text(variable.get('default')))} by default.",
        choices and f"One of {choices}.",
        prose(text(variable.get("description"))),
    )


def server_rows(servers: Any) -> Iterator[tuple[str, str]]:
    for server in map(mapping, sequence(servers)):
        variables = mapping(server.get("variables")).items()
        yield (
            md.code(text(server.get("url"))),
            md.paragraphs(
                prose(text(server.get("description"))),
                *(_variable(name, mapping(each)) for name, each in variables),
            ),
        )


def _security_scheme(scheme: Node) -> str:
    kind = md.escape(text(scheme.get("type")))
    if kind == "apiKey":
        location = md.escape(text(scheme.get("in")))
        location += " parameter" * (location == "query")
        return f"API key in the {location} {md.code(text(scheme.get('name')))}"
    if kind in ("http", "basic"):
        form = text(scheme.get("bearerFormat"))
        name = text(scheme.get("scheme")) or "basic"
        return md.escape(f"HTTP {name}" + (form and f" ({form})"))
    if kind == "openIdConnect":
        return f"OpenID Connect at {md.code(text(scheme.get('openIdConnectUrl')))}"
    if kind != "oauth2":
        return kind
    lines = ["OAuth 2"]
    for name, given in (
        mapping(scheme.get("flows")) or {text(scheme.get("flow")): scheme}
    ).items():
        flow = mapping(given)
        urls = only(flow, "authorizationUrl", "tokenUrl", "refreshUrl").values()
        lines.append(f"{md.escape(name)} flow: {md.codes(map(text, urls))}")
        lines += [
            f"{md.code(scope)}: {md.escape(text(description))}".removesuffix(": ")
            for scope, description in mapping(flow.get("scopes")).items()
        ]
    return "\n\n".join(dict.fromkeys(lines))


def security_requirements(requirements: Any) -> str:
    choices = [
        " and ".join(
            md.code(name)
            + (
                f" ({md.escape(', '.join(map(text, scopes)))})"
                if sequence(scopes)
                else ""
            )
            for name, scopes in mapping(requirement).items()
        )
        for requirement in sequence(requirements)
    ]
    return " or ".join(choice or "none" for choice in choices) or "none"


def _facts(root: Node, info: Node) -> Iterator[str]:
    if version := text(info.get("version")):
        yield f"Version {md.escape(version)}"
    for key in ("license", "contact"):
        node = mapping(info.get(key))
        if url := text(node.get("url")) or text(node.get("name")):
            name = md.escape(text(node.get("name"))) or key.title()
            yield md.link(name, url) if "url" in node else name
        yield from (
            md.escape(text(v)) for v in only(node, "email", "identifier").values()
        )
    if terms := text(info.get("termsOfService")):
        yield md.link("Terms of service", terms)
    if dialect := text(root.get("jsonSchemaDialect")):
        yield f"Schema dialect {md.code(dialect)}"
    yield documentation(root.get("externalDocs"))


def blocks(spec: Spec) -> Iterator[str]:
    root = spec.root
    info = spec.resolve(root.get("info"), merge=True)
    yield f"# {md.escape(text(info.get('title'))) or 'API reference'}"
    yield " · ".join(dict.fromkeys(filter(None, _facts(root, info))))
    yield md.escape(text(info.get("summary")))
    yield spec.description(info)

    servers = root.get("servers")
    host, base = text(root.get("host")), text(root.get("basePath"))
    if host or base:
        schemes = [f"{text(each)}://" for each in sequence(root.get("schemes")) if host]
        servers = [{"url": scheme + host + base} for scheme in schemes or [""]]
    if listed := md.table(("URL", "Description"), server_rows(servers)):
        yield from ("## Servers", listed)

    rows = []
    for name, given in spec.components("securitySchemes").values():
        scheme = spec.resolve(given)
        rows.append((md.code(name), _security_scheme(scheme), spec.description(scheme)))
    if rows:
        yield from ("## Authentication", md.table(("Name", "How", "Description"), rows))
