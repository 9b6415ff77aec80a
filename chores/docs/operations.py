"""Lists a spec's operations, with those of Swagger 2 in the shape of OpenAPI 3."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chores.docs.spec import Node, Spec, mapping, sequence, text
from sandbox import ToolError, only

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


@dataclass
class Operation:
    # As "GET /pets".
    name: str
    group: str
    details: Node
    parameters: list[Node]
    body: Node
    responses: dict[str, Node]


def _content(types: list[Any], schema: Any, examples: Node) -> Node:
    return {
        name: {"schema": schema, "example": examples.get(name)}
        for name in map(text, types or ["application/json"])
    }


def _from_swagger(spec: Spec, operation: Operation) -> None:
    consumes, produces = (
        sequence(operation.details.get(key, spec.root.get(key)))
        for key in ("consumes", "produces")
    )
    given, operation.parameters = operation.parameters, []
    form = [each for each in given if each.get("in") == "formData"]
    for parameter in given:
        if parameter.get("in") == "body":
            operation.body = parameter | {
                "content": _content(consumes, parameter.get("schema"), {})
            }
        elif parameter.get("in") != "formData":
            operation.parameters.append({"schema": parameter} | parameter)
    if form:
        fields = {text(each.get("name")): each for each in form}
        required = [text(x.get("name")) for x in form if x.get("required") is True]
        types = consumes or ["application/x-www-form-urlencoded"]
        content = _content(types, {"properties": fields, "required": required}, {})
        operation.body = {"required": bool(required), "content": content}
    for response in operation.responses.values():
        if "schema" in response:
            response["content"] = _content(
                produces, response["schema"], mapping(response.get("examples"))
            )


def of_path(spec: Spec, path: str, given: Any, group: str = "") -> Iterator[Operation]:
    """With no `group`, each goes under its first tag."""
    item = spec.resolve(given)
    for method, value in item.items():
        if method.lower() not in _METHODS:
            continue
        name = f"{method.upper()} {path}"
        if not isinstance(value, dict):
            raise ToolError(f"{spec.path}: the operation {name} is not a mapping")
        shared = only(item, "summary", "description", "servers")
        details = shared | spec.resolve(value)
        listed = sequence(item.get("parameters")) + sequence(details.get("parameters"))
        # An operation's own parameter replaces its path's.
        parameters = {
            (text(each.get("name", each.get("$ref"))), text(each.get("in"))): each
            for each in map(spec.resolve, listed)
        }
        responses = {
            status: spec.resolve(response)
            for status, response in sorted(
                spec.resolve(details.get("responses")).items()
            )
            if not status.startswith("x-")
        }
        tag = "".join(map(text, sequence(details.get("tags"))[:1]))
        body = spec.resolve(details.get("requestBody"))
        operation = Operation(
            name, group or tag, details, [*parameters.values()], body, responses
        )
        if spec.is_swagger:
            _from_swagger(spec, operation)
        yield operation


def of_spec(spec: Spec) -> list[Operation]:
    if not {"paths", "webhooks", "components", "definitions"} & spec.root.keys():
        raise ToolError(f"{spec.path} describes nothing: it has no 'paths'")
    operations: list[Operation] = []
    for key, group in (("paths", ""), ("webhooks", "Webhooks")):
        if not isinstance(spec.root.get(key) or {}, dict):
            raise ToolError(f"{spec.path}: '{key}' is not a mapping")
        for path, item in spec.resolve(spec.root.get(key)).items():
            if not path.startswith("x-") and path != "$ref":
                operations += of_path(spec, path, item, group)
    return operations
