"""Keywords that change each other's meaning, and values that must stay as written."""

import pytest

from chores import docs
from sandbox.tests.git_helpers import commit

NAME = "$ref: '#/components/schemas/Name'"


def documented(directory, schemas, version="3.1.0", rest="", files=None):
    spec = f"openapi: {version}\ncomponents: {{schemas: {{{schemas}}}}}\n{rest}"
    commit(directory, {"openapi.yaml": spec} | (files or {}))
    result = docs.report(directory, {})
    return (directory / "docs/api-reference.md").read_text(), result


def field(directory, schema, version="3.1.0"):
    schemas = f"A: {{properties: {{a: {schema}}}}}, Name: {{type: string}}"
    page, result = documented(directory, schemas, version)
    assert "incomplete" not in result
    return page, result


@pytest.mark.parametrize(
    ("schema", "row"),
    [
        (
            "{maximum: 9, allOf: [{maximum: 5, minimum: 1}, {allOf: [{minimum: 2}]}]}",
            "any | Minimum: `2`. Maximum: `5`. |",
        ),
        (
            "{allOf: [{pattern: a, multipleOf: 2}, {pattern: b, multipleOf: 3}]}",
            "any | Multiple of: `2`. Multiple of: `3`. Pattern: `a`. Pattern: `b`. |",
        ),
        ("{allOf: [{enum: [1, 2, '3']}, {enum: [2.0, 3]}]}", "any | Always `2`. |"),
        ("{const: 1, enum: [true]}", "any | No value is allowed"),
        ("{allOf: [{type: [number, string]}, {type: integer}]}", "integer |"),
        ("{allOf: [{type: string}, {type: integer}]}", "string and integer | No value"),
        (
            "{allOf: [{properties: {b: {minimum: 1}}}, {properties: {b: {maximum: 2}}}]}",
            "object |  |\n| `a.b` | any | Minimum: `1`. Maximum: `2`. |",
        ),
        (
            "{properties: {b: {}}, allOf: [{properties: {c: {}}, additionalProperties: false}]}",
            "object | No other fields besides `c`. |",
        ),
        (
            f"{{{NAME}, type: string, maxLength: 3}}",
            "[Name](#schema-name) | Maximum length: `3`. |",
        ),
        (f"{{nullable: true, allOf: [{{{NAME}}}]}}", "[Name](#schema-name) or null |"),
        (
            "{oneOf: [{const: 1, title: Low, description: Slow}, {const: 2, deprecated: true}]}",
            "any | One of:<br>- `1`: **Low**: Slow<br>- `2`: **Deprecated.** |",
        ),
        ("{anyOf: [{const: a}, {enum: [b, c]}]}", "any | One of `a`, `b`, `c`. |"),
        (
            "{anyOf: [{const: a}, {const: b}, {type: 'null'}]}",
            "any | One of `a`, `b`, `null`. |",
        ),
        (
            "{anyOf: [{type: string}, {type: string, enum: [a, b]}]}",
            "string | Values include `a`, `b`. |",
        ),
        (
            "{oneOf: [{required: [b]}, {required: [c]}]}",
            "any | Exactly one of choices 1 and 2 applies. |\n| `a` (choice 1) | any | Requires `b`. |",
        ),
        (
            f"{{anyOf: [{{{NAME}, properties: {{b: true}}}}]}}",
            "[Name](#schema-name) and object |",
        ),
        ("{type: string, $comment: Private, x-note: 1}", "string |\n"),
    ],
)
def test_keywords_are_read_together(tmp_path, schema, row):
    assert f"| `a` | {row}" in field(tmp_path, schema)[0]


def test_3_0_ignores_a_constraint_beside_a_reference_and_that_is_said(tmp_path):
    page, result = field(
        tmp_path, f"{{{NAME}, maxLength: 3, description: Hi}}", "3.0.3"
    )
    assert "| `a` | [Name](#schema-name) | Hi |" in page
    assert result["skipped"][0].endswith("and so does the page: maxLength")


def test_a_keyword_beside_a_reference_to_a_file_adds_to_those_in_it(tmp_path):
    files = {"a.yaml": "{maxLength: 3, pattern: a}"}
    page, _ = documented(tmp_path, "A: {$ref: a.yaml, pattern: b}", files=files)
    assert "Maximum length: `3`. Pattern: `b`. Pattern: `a`." in page


@pytest.mark.parametrize(
    "reference",
    ["lid#top", "https://a.invalid/lid#/$defs/Top", "#/$defs/Lid/$defs/Top", "urn:top"],
)
def test_a_reference_is_relative_to_the_nearest_id(tmp_path, reference):
    top = "$id: 'urn:top'" if reference == "urn:top" else "$anchor: top"
    lid = f"{{$id: lid, $defs: {{Top: {{{top}}}}}, example: {{$anchor: top}}}}"
    cup = f"$id: 'https://a.invalid/cup', $defs: {{Lid: {lid}}}, items: {{$ref: '{reference}'}}"
    page, result = documented(tmp_path, f"Cup: {{{cup}}}")
    assert "Type: array of [Top](#schema-top)" in page and "incomplete" not in result
    assert page.count("### Top") == 1


def test_an_id_that_is_a_path_moves_the_references_below_it(tmp_path):
    files = {"a.yaml": "maximum: 1", "parts/a.yaml": "maximum: 2"}
    page, _ = documented(
        tmp_path, "A: {$id: parts/, items: {$ref: a.yaml}}", files=files
    )
    assert "Each item: Maximum: `2`." in page


NUMBERS = ["3.10", "1e3", "1.0E-7", "-0", "0", "9" * 40, "0.1234567890123456789012"]


@pytest.mark.parametrize(
    ("written", "in_table", "in_json"),
    [(value, value, value) for value in [*NUMBERS, "true", "null"]]
    + [(word, word, f'"{word}"') for word in ("yes", "no", "on", "2024-01-31", "12:30")]
    + [(f"'{word}'", f'"{word}"', f'"{word}"') for word in ("3.10", "true", "", " a")]
    + [("010", '"010"', '"010"'), ("!!str 1", '"1"', '"1"')]
    + [('"a\\u202e"', '"a\\u202e"', '"a\\u202e"')],
)
def test_a_value_stays_as_written(tmp_path, written, in_table, in_json):
    body = f"{{content: {{a/b: {{example: {{1.10: {written}, null: 0}}}}}}}}"
    rest = f"paths: {{/a: {{put: {{requestBody: {body}}}}}}}"
    page, _ = documented(tmp_path, f"A: {{default: {written}}}", rest=rest)
    assert f"Default: `{in_table}`." in page
    assert f'```json\n{{"1.10": {in_json}, "null": 0}}\n```' in page


@pytest.mark.parametrize("number", NUMBERS)
def test_a_number_in_a_json_file_stays_as_written(tmp_path, number):
    files = {"a.json": f'{{"maximum": {number}}}'}
    page, _ = documented(tmp_path, "A: {$ref: a.json}", files=files)
    assert f"Maximum: `{number}`." in page


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_a_repeated_key_makes_the_result_incomplete(tmp_path, name):
    files = {name: '{"maximum": 1, "maximum": 2}'}
    _, result = documented(tmp_path, f"A: {{$ref: {name}}}", files=files)
    assert "the key maximum is repeated" in result["incomplete"][0]["detail"]


def test_a_merge_key_may_be_overridden(tmp_path):
    schemas = "A: &a {maximum: 1, minimum: 0}, B: &b {<<: *a, maximum: 2}, C: {<<: *b}"
    page, result = documented(tmp_path, schemas)
    assert page.count("Minimum: `0`. Maximum: `2`.") == 2 and "incomplete" not in result


def test_a_callback_that_leads_back_to_itself_ends(tmp_path):
    again = "{callbacks: {again: {$ref: '#/x-call'}}}"
    rest = f"paths: {{/a: {{put: {again}}}}}\nx-call: {{url: {{post: {again}}}}}"
    page, _ = documented(tmp_path, "", rest=rest)
    assert page.count("**Callback again**") == 2


def test_a_keyword_in_the_wrong_place_is_not_lost(tmp_path):
    body = "{content: {a/b: {maximum: 2}}}"
    operation = f"parameters: [{{name: a, maximum: 1}}], requestBody: {body}"
    operation += ", responses: {200: {schema: {maximum: 3}}}"
    rest = f"paths: {{/a: {{parameters: {{name: b}}, put: {{{operation}}}}}}}"
    files = {"fields.yaml": "lid: {maximum: 4}"}
    schemas = "A: {properties: {$ref: fields.yaml}}"
    page, result = documented(tmp_path, schemas, rest=rest, files=files)
    assert "`maximum`: `1`." in page and "`maximum`: `2`." in page
    assert '`schema`: `{"maximum": 3}`.' in page
    assert "| `lid` | any | Maximum: `4`. |" in page
    (gap,) = result["incomplete"]
    assert gap["detail"] == "openapi.yaml: the parameters of PUT /a are not a list"
