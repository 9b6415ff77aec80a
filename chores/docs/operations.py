"""Lists a spec's operations, with those of Swagger 2 in the shape of OpenAPI 3."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chores.docs.spec import Node, Spec, mapping, sequence, text, without
from sandbox import ToolError, only

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


@dataclass
class Operation:
    # As "GET /pets".
    name: str
    group: str
    details: Node
    # Its path item, whose words hold for each operation in it.
    item: Node
    parameters: list[Node]
    body: Node
    responses: dict[str, Node]


def _content(types: list[Any], schema: Any, examples: Node) -> Node:
    names = [*map(text, types or ["application/json"]), *examples]
    return {
        name: {"schema": schema}
        | ({"example": examples[name]} if name in examples else {})
        for name in names
    }


def parameter_of(spec: Spec, given: Any) -> Node:
    """Also for a header. Swagger 2 mixes its schema's keywords with its own."""
    node = spec.resolve(given)
    if not spec.is_swagger or "schema" in node or "$ref" in node:
        return node
    own = only(node, "name", "in", "required", "description", "allowEmptyValue")
    return own | {"schema": without(node, *own)}


def response_of(spec: Spec, given: Any, operation: Node) -> Node:
    node = spec.resolve(given)
    if spec.is_swagger and node.keys() & {"schema", "examples"}:
        types = sequence(operation.get("produces", spec.root.get("produces")))
        examples = mapping(node.get("examples"))
        node["content"] = _content(types, node.get("schema"), examples)
    return node


def _move_body_out_of_parameters(spec: Spec, operation: Operation) -> None:
    consumes = sequence(operation.details.get("consumes", spec.root.get("consumes")))
    given, operation.parameters = operation.parameters, []
    form = [each for each in given if each.get("in") == "formData"]
    for parameter in given:
        if parameter.get("in") == "body":
            operation.body = parameter | {
                "content": _content(consumes, parameter.get("schema"), {})
            }
        elif parameter.get("in") != "formData":
            operation.parameters.append(parameter)
    if form:
        fields = {
            text(each.get("name")): mapping(each.get("schema"))
            | only(each, "description", "allowEmptyValue")
            for each in form
        }
        required = [text(x.get("name")) for x in form if x.get("required") is True]
        types = consumes or ["application/x-www-form-urlencoded"]
        content = _content(types, {"properties": fields, "required": required}, {})
        operation.body = {"required": bool(required), "content": content}


def of_path(spec: Spec, path: str, given: Any, group: str = "") -> Iterator[Operation]:
    """With no `group`, each goes under its first tag."""
    item = spec.resolve(given, merge=True)
    for method, value in item.items():
        if method.lower() not in _METHODS:
            continue
        name = f"{method.upper()} {path}"
        if not isinstance(value, dict):
            raise ToolError(f"{spec.path}: the operation {name} is not a mapping")
        shared = only(item, "summary", "description", "servers")
        details = shared | spec.resolve(value, merge=True)
        for owner in (item, details):
            if not isinstance(owner.get("parameters") or [], list):
                spec.add_gap(f"{spec.path}: the parameters of {name} are not a list")
        listed = sequence(item.get("parameters")) + sequence(details.get("parameters"))
        # An operation's own parameter replaces its path's.
        parameters = {
            (text(each.get("name", each.get("$ref"))), text(each.get("in"))): each
            for each in (parameter_of(spec, given) for given in listed)
        }
        responses = {
            status: response_of(spec, response, details)
            for status, response in sorted(
                spec.resolve(details.get("responses"), merge=True).items()
            )
            if not status.startswith("x-")
        }
        tag = "".join(map(text, sequence(details.get("tags"))[:1]))
        body = spec.resolve(details.get("requestBody"))
        operation = Operation(
            name, group or tag, details, item, [*parameters.values()], body, responses
        )
        if spec.is_swagger:
            _move_body_out_of_parameters(spec, operation)
        yield operation


def of_spec(spec: Spec) -> list[Operation]:
    if not {"paths", "webhooks", "components", "definitions"} & spec.root.keys():
        raise ToolError(f"{spec.path} describes nothing: it has no 'paths'")
    operations: list[Operation] = []
    for key, group in (("paths", ""), ("webhooks", "Webhooks")):
        if not isinstance(spec.root.get(key) or {}, dict):
            raise ToolError(f"{spec.path}: '{key}' is not a mapping")
        for path, item in spec.resolve(spec.root.get(key), merge=True).items():
            if not path.startswith("x-") and path != "$ref":
                operations += of_path(spec, path, item, group)
    return operations
