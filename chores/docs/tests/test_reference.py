"""The docs chore's tool, on small repositories."""

import json
import re
import subprocess

import pytest
import yaml

from chores import docs
from sandbox import ToolError

PAGE = "docs/api-reference.md"
SPEC = """\
openapi: 3.0.3
info: {title: Café, version: 1.10}
paths:
  /cups/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    put:
      summary: Fill a cup
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Cup'}
      responses:
        200:
          description: Full | or nearly
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Cup'}}
components:
  schemas:
    Cup:
      required: [milk]
      properties:
        milk: {type: string, enum: [yes, no]}
        inside: {$ref: '#/components/schemas/Cup'}
"""
SWAGGER = """\
swagger: '2.0'
info: {title: Café, version: '1.10'}
paths:
  /cups/{id}:
    put:
      summary: Fill a cup
      parameters:
        - {name: id, in: path, required: true, type: integer}
        - {name: cup, in: body, required: true, schema: {$ref: '#/definitions/Cup'}}
      responses:
        '200':
          description: Full | or nearly
          schema: {type: array, items: {$ref: '#/definitions/Cup'}}
definitions:
  Cup:
    required: [milk]
    properties:
      milk: {type: string, enum: ['yes', 'no']}
      inside: {$ref: '#/definitions/Cup'}
"""
EXPECTED = """\
# Café

Version 1.10

<a id="tag"></a>

## Operations

<a id="put-cups-id"></a>

### `PUT /cups/{id}`

Fill a cup

| Parameter | In | Type | Required |
| --- | --- | --- | --- |
| `id` | path | integer | yes |

**Request body** (required): [Cup](#schema-cup) as `application/json`

| Response | Description | Body |
| --- | --- | --- |
| 200 | Full \\| or nearly | array of [Cup](#schema-cup) as `application/json` |

## Schemas

<a id="schema-cup"></a>

### Cup

| Field | Type | Required | Description |
| --- | --- | --- | --- |
| `milk` | string | yes | One of `yes`, `no`. |
| `inside` | [Cup](#schema-cup) |  |  |
"""


def git(repo, *arguments):
    who = ["-c", "user.name=n", "-c", "user.email=n@example.org"]
    return subprocess.check_output(["git", *who, *arguments], cwd=repo, text=True)


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "repo")
    return tmp_path / "repo"


def run(repo, files, setup="", **wanted):
    """Commits the files, with whatever else has changed, and runs the tool."""
    for name, content in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Edit", "--allow-empty")
    return docs.report(repo, {"setup": setup, "docs": wanted})


def changes(repo):
    return git(repo, "status", "--porcelain", "-uall").splitlines()


def page_for(repo, schemas, files=None):
    spec = {"openapi": "3.1.0", "components": {"schemas": schemas}}
    result = run(repo, {"openapi.json": json.dumps(spec)} | (files or {}))
    page = (repo / PAGE).read_text()
    assert set(re.findall(r"\]\(#(.*?)\)", page)) <= set(
        re.findall(r'id="(.*?)"', page)
    )
    return page, result.get("skipped", [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("api/service.yml", SPEC, id="3.0"),
        pytest.param("openapi.yaml", SPEC.replace("3.0.3", "3.1.0"), id="3.1"),
        pytest.param("swagger.yaml", SWAGGER, id="swagger"),
        pytest.param("a.json", json.dumps(yaml.safe_load(SWAGGER)), id="one-line-json"),
        pytest.param("API.YAML", "\ufeff" + SPEC.replace("\n", "\r\n"), id="bom-crlf"),
        pytest.param("openapi.yaml", SPEC.encode("utf-16"), id="utf-16"),
    ],
)
def test_each_form_of_a_spec_is_found_and_gives_the_same_page(repo, name, content):
    decoys = {
        "package.json": '{"dependencies": {"swagger": "2.0.1"}}',
        "tests/openapi.yaml": "[",
    }
    result = run(repo, {name: content} | decoys)
    assert (
        result["summary"]
        == f"Generates `{PAGE}` from `{name}` (1 operation, 1 schema)."
    )
    assert (repo / PAGE).read_text().split("\n\n", 1)[1] == EXPECTED


def test_a_page_that_was_moved_and_saved_with_crlf_is_current_and_then_updated(repo):
    run(repo, {"openapi.yaml": SPEC})
    page = (repo / PAGE).read_text().replace("\n", "\r\n")
    (repo / PAGE).unlink()
    assert "is current" in run(repo, {"API.md": page})["summary"]
    assert changes(repo) == []

    result = run(
        repo, {"openapi.yaml": SPEC.replace("put:", "post:").replace("no]", "oat]")}
    )
    assert result["summary"].splitlines()[2:] == [
        "- Added: `POST /cups/{id}`",
        "- Changed: Cup",
        "- Removed: `PUT /cups/{id}`",
    ]
    assert changes(repo) == [" M API.md"]
    assert b"`oat`. |\r\n" in (repo / "API.md").read_bytes()


def test_a_file_of_the_maintainers_is_replaced_only_if_the_operator_names_it(repo):
    with pytest.raises(ToolError, match="not generated by this chore"):
        run(repo, {"openapi.yaml": SPEC, PAGE: "Mine.\n"})
    assert changes(repo) == []
    run(repo, {}, output=PAGE)
    assert changes(repo) == [f" M {PAGE}"]


@pytest.mark.parametrize(
    "output", ["../a.md", ".git/a.md", "link/a.md", "ignored/a.md"]
)
def test_an_output_that_no_patch_could_hold_is_refused(repo, output):
    (repo / "link").symlink_to(repo.parent)
    with pytest.raises(ToolError, match="set docs.output"):
        run(repo, {"openapi.yaml": SPEC, ".gitignore": "ignored\n"}, output=output)
    assert not (repo / output).exists()


@pytest.mark.parametrize(
    ("files", "wanted", "cause"),
    [
        ({"a.txt": ""}, {}, "found no OpenAPI spec"),
        ({"examples/openapi.yaml": SPEC}, {}, "passed over: examples/openapi.yaml"),
        (
            {"openapi.yaml": "openapi: 3.0.0\na: b: c\n"},
            {},
            "openapi.yaml:2: not valid YAML",
        ),
        ({"swagger.json": '{\n"paths": }'}, {}, "swagger.json:2: not valid JSON"),
        ({"openapi.yaml": "openapi: 4.0.0"}, {}, "is OpenAPI 4.0.0"),
        ({"openapi.yaml": "openapi: 3.0.0"}, {}, "describes nothing"),
        (
            {"openapi.yaml": "openapi: 3.0.0\npaths: [a]"},
            {},
            "'paths' is not a mapping",
        ),
        ({"openapi.yaml": SPEC + "#" * 8_000_000}, {}, "past 8 MB"),
        ({"a.yaml": "a: b"}, {"spec": "a.yaml"}, "a.yaml is not an OpenAPI spec"),
        ({"openapi.yaml": SPEC}, {"spec": "b.yaml"}, "b.yaml is not a file"),
    ],
)
def test_a_spec_that_cannot_be_used_is_named(repo, files, wanted, cause):
    with pytest.raises(ToolError, match=cause):
        run(repo, files, **wanted)
    assert changes(repo) == []


def test_references_are_followed_across_files_and_round_cycles(repo):
    files = {
        "parts/a b.yaml": "properties: {leaf: {$ref: 'leaf.yaml#/Leaf'}}",
        "parts/leaf.yaml": "Leaf: {properties: {tree: {$ref: 'a%20b.yaml'}, id: {$ref: '#/Id'}}}\nId: {type: string}",
    }
    page, skipped = page_for(repo, {"Tree": {"$ref": "parts/a%20b.yaml"}}, files)
    assert "| `leaf` | [Leaf](#schema-leaf) |" in page
    assert "| `tree` | [Tree](#schema-tree) |\n| `id` | string |" in page
    assert skipped == []


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("https://schemas.invalid/a.json", "never fetched"),
        ("../secret.yaml", "leads nowhere"),
        ("link.yaml", "leads nowhere"),
        ("#/components/schemas/Gone", "leads nowhere"),
        ("#/components/schemas/A", "refers only to itself"),
    ],
)
def test_a_reference_that_is_not_followed_is_listed(repo, reference, cause):
    (repo.parent / "secret.yaml").write_text("description: outside")
    (repo / "link.yaml").symlink_to("../secret.yaml")
    page, (gap,) = page_for(repo, {"A": {"$ref": reference}})
    assert reference in gap and cause in gap
    assert "outside" not in page


@pytest.mark.parametrize(
    ("schema", "row"),
    [
        ({"type": ["string", "null"]}, "string or null |"),
        ({"type": "string", "nullable": True}, "string or null |"),
        (
            {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]},
            "integer or null | Minimum: `0`. |",
        ),
        (
            {"type": "number", "minimum": 0, "exclusiveMinimum": True},
            "number | Above: `0`. |",
        ),
        (
            {"type": "object", "additionalProperties": {"type": "string"}},
            "map of string |",
        ),
        (
            {"items": {"properties": {"b": True}}},
            "array of object |\n| `a[].b` | any |",
        ),
        (
            {"type": "string", "const": "x", "description": "One\n\nTwo"},
            "string | One<br>Two. Always `x`. |",
        ),
    ],
)
def test_a_fields_type_is_put_in_words(repo, schema, row):
    page, _ = page_for(repo, {"A": {"properties": {"a": schema}}})
    assert f"| `a` | {row}" in page


def test_a_description_cannot_upset_the_page(repo):
    page, _ = page_for(repo, {"A": {"description": "# Big\u202e\n```sh\n# kept"}})
    assert "**Big**\n\n```sh\n# kept\n```\n" in page.replace("\u202e", "!")


def test_an_error_that_many_operations_share_is_described_once(repo):
    item = {"get": {"responses": {"401": {"description": "Log in first"}}}}
    spec = {"openapi": "3.0.0", "paths": {f"/{n}": item for n in range(5)}}
    run(repo, {"openapi.json": json.dumps(spec)})
    page = (repo / PAGE).read_text()
    assert (page.count("Log in first"), page.count("[401](#response-401)")) == (1, 5)


def test_yaml_that_contains_itself_ends(repo):
    spec = "openapi: 3.0.0\ncomponents: {schemas: {A: &a {example: *a, properties: {a: *a}}}}"
    (gap,) = run(repo, {"openapi.yaml": spec})["incomplete"]
    assert gap["reason"] == "limit" and "nested more than 12 deep" in gap["detail"]


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        ("https://a.invalid/a.json", "unsupported"),
        ("gone.json", "unreadable"),
    ],
)
def test_a_reference_that_was_not_followed_is_a_gap(repo, reference, reason):
    spec = {"openapi": "3.1.0", "components": {"schemas": {"A": {"$ref": reference}}}}
    result = run(repo, {"openapi.json": json.dumps(spec)})
    assert [gap["reason"] for gap in result["incomplete"]] == [reason]
    assert result["summary"].startswith("**The reference is incomplete**")


def test_a_generators_work_is_kept_and_the_set_ups_is_not(repo):
    setup = "echo made >tool; echo more >>lock; rm gone; echo draft >out.md"
    result = run(repo, {"lock": "a\n", "gone": ""}, setup, command="cp tool out.md")
    assert result["summary"] == "The repository's generator changed 1 file: `out.md`."
    assert changes(repo) == ["?? out.md"]
    assert (
        "changed no file" in run(repo, {}, setup, command="cp tool out.md")["summary"]
    )


@pytest.mark.parametrize(
    ("setup", "command", "cause"),
    [
        ("echo no index; false", "true", "the set-up command exited with 1\nno index"),
        ("", "(echo broken >&2; exit 3) | cat", "docs.command exited with 3\nbroken"),
    ],
)
def test_a_generator_that_fails_is_named(repo, setup, command, cause):
    with pytest.raises(ToolError, match=cause):
        run(repo, {}, setup, command=command)


def test_a_generator_that_never_ends_is_named(repo, monkeypatch):
    monkeypatch.setenv("AGENT_VAULT_STEP_SECONDS", "0.2")
    with pytest.raises(ToolError, match="docs.command ran out of time"):
        run(repo, {}, command="sleep infinity")
