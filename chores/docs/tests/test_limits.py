"""The limits that the chore's page states: at each one, and just past it."""

import json

import pytest

from chores import docs
from sandbox import ToolError
from sandbox.tests.git_helpers import commit
from sandbox.tests.limit_helpers import at_and_past

MIB = 2**20


def documented(directory, **spec):
    commit(directory, {"openapi.json": json.dumps({"openapi": "3.1.0"} | spec)})
    result = docs.report(directory, {})
    return (directory / "docs/api-reference.md").read_text(), result.get("skipped", [])


@at_and_past
def test_an_example(tmp_path, past):
    # The quotes around a string count.
    body = {"content": {"text/plain": {"example": "Z" * (99_998 + past)}}}
    page, skipped = documented(tmp_path, paths={"/a": {"put": {"requestBody": body}}})
    assert page.count("Z") == (0 if past else 99_998)
    assert ("more than 100,000 characters" in "".join(skipped)) == past


def test_long_examples_give_way_before_the_page_fails(tmp_path):
    schemas = {f"S{n}": {"example": "Z" * 99_000, "default": n} for n in range(22)}
    page, (gap,) = documented(tmp_path, components={"schemas": schemas})
    assert "Z" not in page and "Default: `21`" in page
    assert "examples of more than 1,500 characters are left out" in gap


@at_and_past
def test_nested_schemas(tmp_path, past):
    schema = {"type": "boolean"}
    for _ in range(12 + past):
        schema = {"properties": {"inner": schema}}
    page, skipped = documented(tmp_path, components={"schemas": {"Deep": schema}})
    assert ("boolean" in page, "more than 12 deep" in "".join(skipped)) == (
        not past,
        past,
    )


def test_the_files_of_a_spec_count_together(tmp_path):
    def fill(total):
        (tmp_path / "part.json").write_text(
            '{"type": "boolean"}'.ljust(total - 4_000_000)
        )
        return docs.report(tmp_path, {})

    spec = {"openapi": "3.1.0", "components": {"schemas": {"A": {"$ref": "part.json"}}}}
    commit(tmp_path, {"openapi.json": json.dumps(spec).ljust(4_000_000)})
    fill(8_000_000)
    assert "boolean" in (tmp_path / "docs/api-reference.md").read_text()
    with pytest.raises(ToolError, match="with part.json, the spec is larger than 8 MB"):
        fill(8_000_001)


def test_the_page(tmp_path):
    schemas = {"Long": {"description": "x" * 2 * MIB}}
    with pytest.raises(ToolError, match="would be larger than 2 MiB"):
        documented(tmp_path, components={"schemas": schemas})
    assert not (tmp_path / "docs").exists()
