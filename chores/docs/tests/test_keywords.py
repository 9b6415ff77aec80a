"""Every schema keyword shows on the page, wherever the schema stands."""

import json

import pytest

from chores.docs import markdown
from chores.docs.reference import Reference
from chores.docs.spec import Spec

MARK = {"maxLength": 771}
SAID = "Maximum length: `771`."
OTHER = {"$ref": "#/components/schemas/Other"}
LINK = "[Other](#schema-other)"
# Each keyword of OpenAPI 3.0's Schema Object: a schema, and what the page must say.
OF_3_0 = {
    "title": ({"title": "Tall cup"}, "**Tall cup**"),
    "description": ({"description": "A *tall* cup"}, "A *tall* cup"),
    "type": ({"type": "boolean"}, "boolean"),
    "format": ({"type": "string", "format": "uuid"}, "string (uuid)"),
    "format alone": ({"format": "uuid"}, "Format: `uuid`."),
    "multipleOf": ({"multipleOf": 0.25}, "Multiple of: `0.25`."),
    "maximum": ({"maximum": 7, "exclusiveMaximum": False}, "Maximum: `7`."),
    "minimum": ({"minimum": 0}, "Minimum: `0`."),
    "exclusiveMaximum flag": ({"maximum": 7, "exclusiveMaximum": True}, "Below: `7`."),
    "exclusiveMinimum flag": ({"minimum": 7, "exclusiveMinimum": True}, "Above: `7`."),
    "maxLength": (MARK, SAID),
    "minLength": ({"minLength": 7}, "Minimum length: `7`."),
    "pattern": ({"pattern": "^\\d+$"}, "Pattern: `^\\d+$`."),
    "maxItems": ({"maxItems": 7}, "Maximum items: `7`."),
    "minItems": ({"minItems": 7}, "Minimum items: `7`."),
    "uniqueItems": ({"uniqueItems": True}, "No duplicates."),
    "maxProperties": ({"maxProperties": 7}, "Maximum fields: `7`."),
    "minProperties": ({"minProperties": 7}, "Minimum fields: `7`."),
    "required": ({"required": ["lid"]}, "Requires `lid`."),
    "enum": ({"enum": ["a", 1, "1", None]}, 'One of `a`, `1`, `"1"`, `null`.'),
    "allOf": ({"allOf": [OTHER, MARK]}, LINK, SAID),
    "oneOf": ({"oneOf": [OTHER, MARK]}, "Exactly one of", LINK, SAID),
    "anyOf": ({"anyOf": [OTHER, MARK]}, "At least one of", LINK, SAID),
    "not": ({"not": MARK}, f"Must not match: {SAID}"),
    "items": ({"items": MARK}, f"Each item: {SAID}"),
    "properties": ({"properties": {"lid": MARK}}, "lid`", SAID),
    "additionalProperties": ({"additionalProperties": MARK}, f"Each value: {SAID}"),
    "additionalProperties false": ({"additionalProperties": False}, "No other fields"),
    "default": ({"default": None}, "Default: `null`."),
    "nullable": ({"type": "boolean", "nullable": True}, "boolean or null"),
    "discriminator": (
        {
            "discriminator": {
                "propertyName": "k",
                "mapping": {"a": "Other", "b": OTHER["$ref"]},
            }
        },
        f"`k` tells which it is: `a` for {LINK}, `b` for {LINK}.",
    ),
    "readOnly": ({"readOnly": True}, "Read-only."),
    "writeOnly": ({"writeOnly": True}, "Write-only."),
    "xml": ({"xml": {"name": "c", "wrapped": True}}, "XML: name `c`, wrapped `true`."),
    "externalDocs": (
        {"externalDocs": {"url": "https://a.invalid", "description": "Cups"}},
        "[Cups](https://a.invalid)",
    ),
    "example": ({"example": False}, "Example: `false`."),
    "long example": ({"example": {"a": "Z" * 200}}, "Z" * 200),
    "deprecated": ({"deprecated": True}, "**Deprecated.**"),
    "$ref": (OTHER, LINK),
    "unknown": ({"maxlength": 7}, "`maxlength`: `7`."),
    "malformed": ({"maxLength": "7"}, '`maxLength`: `"7"`.'),
}
# What the vocabularies of JSON Schema 2020-12 add.
OF_3_1 = OF_3_0 | {
    "$id": ({"$id": "urn:cup"}, "ID: `urn:cup`."),
    "$schema": ({"$schema": "urn:dialect"}, "Dialect: `urn:dialect`."),
    "$vocabulary": ({"$vocabulary": {"urn:v": True}}, '`{"urn:v": true}`'),
    "$anchor": ({"$anchor": "cup"}, "Anchor: `cup`."),
    "$dynamicAnchor": ({"$dynamicAnchor": "cup"}, "Dynamic anchor: `cup`."),
    "$dynamicRef": ({"$dynamicRef": "#other"}, LINK, "Dynamic reference: `#other`."),
    "$defs": ({"$defs": {"Lid": MARK}}, "Defines [Lid](#schema-lid).", SAID),
    "beside $ref": (OTHER | MARK, LINK, SAID),
    "prefixItems": (
        {"prefixItems": [True, MARK], "items": False},
        "[1]`",
        SAID,
        "[2…]`",
    ),
    "contains": ({"contains": MARK}, f"Contains at least 1 of: {SAID}"),
    "minContains": ({"contains": MARK, "minContains": 0}, "at least 0 of"),
    "maxContains": ({"contains": MARK, "maxContains": 7}, "at most 7 of"),
    "patternProperties": ({"patternProperties": {"^x": MARK}}, "/^x/`", SAID),
    "dependentSchemas": ({"dependentSchemas": {"a": MARK}}, "if `a` is present)", SAID),
    "dependentRequired": ({"dependentRequired": {"a": ["b"]}}, "`a` requires `b`."),
    "propertyNames": ({"propertyNames": MARK}, f"Each field's name: {SAID}"),
    "if": ({"if": MARK}, "if)", SAID),
    "then": ({"if": True, "then": MARK}, "then)", SAID),
    "else": ({"if": True, "else": MARK}, "else)", SAID),
    "unevaluatedItems": (
        {"unevaluatedItems": MARK},
        f"item not described elsewhere: {SAID}",
    ),
    "unevaluatedProperties": ({"unevaluatedProperties": False}, "No fields but those"),
    "type list": ({"type": ["boolean", "integer"]}, "boolean or integer"),
    "const": ({"const": 0}, "Always `0`."),
    "exclusiveMaximum": ({"exclusiveMaximum": 7}, "Below: `7`."),
    "exclusiveMinimum": ({"exclusiveMinimum": 7}, "Above: `7`."),
    "examples": ({"examples": [1, "b"]}, "Example: `1`. Example: `b`."),
    "contentEncoding": ({"contentEncoding": "base64"}, "Encoding: `base64`."),
    "contentMediaType": ({"contentMediaType": "image/png"}, "Media type: `image/png`."),
    "contentSchema": ({"contentSchema": MARK}, f"Once decoded: {SAID}"),
    "false": (False, "nothing"),
}
BODY = "content a/b schema"
POST = "paths /a post"
CALLBACK = "callbacks c {$url} post"
# Each place, as the keys that lead to it. A number is a list with the rest at that index.
PLACES = [
    f"{POST} parameters 0 schema",
    f"{POST} parameters 0 {BODY}",
    "paths /a parameters 0 schema",
    f"{POST} requestBody {BODY}",
    f"{POST} requestBody content a/b encoding part headers H schema",
    f"{POST} responses default {BODY}",
    f"{POST} responses default headers H schema",
    f"{POST} responses default headers H {BODY}",
    f"{POST} {CALLBACK} requestBody {BODY}",
    f"{POST} {CALLBACK} {CALLBACK} responses default {BODY}",
    f"webhooks w post requestBody {BODY}",
    "components schemas S",
    "components parameters P schema",
    "components headers H schema",
    f"components requestBodies B {BODY}",
    f"components responses R {BODY}",
    f"components {CALLBACK} requestBody {BODY}",
    f"components pathItems I post requestBody {BODY}",
]
INSIDE = [
    *("properties f", "items", "items items", "items properties f", "prefixItems 1"),
    *("additionalProperties", "patternProperties p", "propertyNames", "contains"),
    *("unevaluatedItems", "unevaluatedProperties", "dependentSchemas f", "$defs D"),
    *("allOf 1", "oneOf 0", "oneOf 1", "anyOf 1", "not", "if", "then", "else"),
    "contentSchema",
]
PLACES += [
    f"{outer} {inner}"
    for outer in ("components schemas S", f"{POST} parameters 0 schema")
    for inner in INSIDE
]
# Where the schema `false` has words of its own.
CLOSED = {
    "additionalProperties": "No other fields.",
    "unevaluatedProperties": "No fields but those described.",
    "unevaluatedItems": "No items but those described.",
}


def placed(place, value):
    for key in reversed(place.split()):
        value = (
            [{"minItems": 1}] * int(key) + [value] if key.isdigit() else {key: value}
        )
    return value


def page_of(directory, version, spec):
    spec = {"openapi": version} | spec
    if "/a" in spec.get("paths", {}):
        spec["paths"]["/a"].setdefault("post", {})
    schemas = spec.setdefault("components", {}).setdefault("schemas", {})
    schemas["Other"] = {"$dynamicAnchor": "other"}
    (directory / "a.json").write_text(json.dumps(spec))
    loaded = Spec(directory, "a.json")
    page = markdown.page(Reference(loaded).blocks())
    assert not loaded.gaps
    return page


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("version", "keywords"), [("3.0.4", OF_3_0), ("3.1.1", OF_3_1)], ids=["3.0", "3.1"]
)
def test_every_keyword_shows_with_its_value(tmp_path, place, version, keywords):
    without_it = page_of(tmp_path, version, placed(place, {}))
    for keyword, (schema, *expected) in keywords.items():
        page = page_of(tmp_path, version, placed(place, schema))
        if schema is False and place.split()[-1] in CLOSED:
            expected = [CLOSED[place.split()[-1]]]
        for words in expected:
            assert words in page, (keyword, page)
        assert any(words not in without_it for words in expected), keyword
