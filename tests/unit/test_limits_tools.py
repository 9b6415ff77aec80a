"""The limits that the chores' pages state: at each one, and just past it."""

import json
from types import SimpleNamespace

import pytest
from audit_samples import commit

from chores import docs, review
from chores.review import semgrep
from sandbox import ToolError, diff
from sandbox.tools import memory

MIB = 2**20
FLAW = "result = eval(request.args['q'])"

at_and_past = pytest.mark.parametrize("past", [0, 1], ids=["at", "past"])


def names(cause, rows):
    return any(cause in row for row in rows)


def new_file(path, lines):
    head = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
    return head + "".join(f"+{line}\n" for line in lines)


@pytest.fixture
def reviewed(tmp_path, monkeypatch):
    """With no semgrep, since these limits are applied before it runs."""
    monkeypatch.setattr(semgrep, "ENGINE", tmp_path / "absent")
    return lambda text: review.report(text.encode(), tmp_path, seconds=3600)


def gaps(result):
    return [gap["detail"] for gap in result["incomplete"] if gap["reason"] == "limit"]


@at_and_past
def test_review_a_file(reviewed, past):
    lines = ["#" * 3999] * 99 + ["#" * (3999 + past)]
    assert names("past 400 KB", gaps(reviewed(new_file("a.py", lines)))) == past


def test_review_the_source_in_all(reviewed):
    lines = ["#" * 399_999]
    files = [new_file(f"f{number}.py", lines) for number in range(50)]
    files += [new_file(name, ["x = 1"]) for name in ("crosses.py", "later.py")]
    assert gaps(reviewed("".join(files))) == ["later.py: the change is too large"]


@at_and_past
def test_review_findings(reviewed, past):
    """A flood in one file does not push out another file's finding."""
    flood = [f"get(url{number}, verify=False)" for number in range(499 + past)]
    result = reviewed(new_file("a.py", flood) + new_file("z.py", flood[:1]))
    assert len(result["findings"]) == 500
    assert result["findings"][-1]["path"] == "z.py"
    assert names("a.py: it has findings past the first 500", gaps(result)) == past


@at_and_past
def test_review_the_names_for_one_cause(reviewed, past):
    files = (new_file(f"f{number}.rb", ["a"]) for number in range(1000 + past))
    last = reviewed("".join(files))["incomplete"][-1]["detail"]
    assert last.startswith("and 1 more file:") == past


def test_review_a_diff():
    def lines(count):
        return new_file("a.txt", [""] * (count - 3)).encode()

    (change,) = diff.parse(lines(500_000))
    assert len(change.new.changed) == 500_000 - 3
    with pytest.raises(ToolError, match="more than 500000 lines"):
        diff.parse(lines(500_001))


def stop_clock(monkeypatch, module, seconds):
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: seconds))


@pytest.mark.parametrize(("now", "past"), [(59.9, False), (60.1, True)])
def test_review_its_share_of_the_step(tmp_path, monkeypatch, now, past):
    (tmp_path / "context").write_text(new_file("a.py", [FLAW]))
    monkeypatch.setattr(review, "CONTEXT", tmp_path / "context")
    monkeypatch.setattr(semgrep, "ENGINE", tmp_path / "absent")
    monkeypatch.setenv("AGENT_VAULT_STEP_SECONDS", "100")
    monkeypatch.chdir(tmp_path)
    for module in (review, review.subjects, review.line_scan, review.credential_scan):
        stop_clock(monkeypatch, module, 0)
    stop_clock(monkeypatch, semgrep, now)
    result = json.loads(review.scan_diff())
    assert names("a.py: semgrep ran out of time", gaps(result)) == past
    assert len(result["findings"]) == 1


@pytest.mark.parametrize(
    ("option", "error", "cause"),
    [("-max_memory 280", "Out of memory", "memory"), ("-timeout 5", "Timeout", "time")],
)
def test_review_semgreps_own_limits(reviewed, option, error, cause):
    """A stand-in for the engine passes the limit, if it is given it."""
    errors = [{"error_type": error, "location": {"path": "0.python"}}]
    output = {"results": [], "errors": errors, "paths": {"scanned": ["0.python"]}}
    semgrep.ENGINE.write_text(
        f"#!/bin/sh\ncase \"$*\" in *' {option} '*) echo '{json.dumps(output)}';; esac\n"
    )
    semgrep.ENGINE.chmod(0o755)
    result = reviewed(new_file("a.py", [FLAW]))
    gap = f"a.py: semgrep ran out of {cause}; checked only for patterns"
    assert gaps(result) == [gap] and len(result["findings"]) == 1


def documented(directory, **spec):
    commit(directory, {"openapi.json": json.dumps({"openapi": "3.1.0"} | spec)})
    result = docs.report(directory, {})
    return (directory / "docs/api-reference.md").read_text(), result.get("skipped", [])


@at_and_past
def test_docs_an_example(tmp_path, past):
    body = {"content": {"text/plain": {"example": "Z" * (1500 + past)}}}
    page, _ = documented(tmp_path, paths={"/a": {"put": {"requestBody": body}}})
    assert page.count("Z") == (0 if past else 1500)


@at_and_past
def test_docs_nested_schemas(tmp_path, past):
    schema = {"type": "boolean"}
    for _ in range(12 + past):
        schema = {"properties": {"inner": schema}}
    page, skipped = documented(tmp_path, components={"schemas": {"Deep": schema}})
    assert ("boolean" in page, names("more than 12 deep", skipped)) == (not past, past)


def test_docs_the_files_of_a_spec_count_together(tmp_path):
    def fill(total):
        (tmp_path / "part.json").write_text(
            '{"type": "boolean"}'.ljust(total - 4_000_000)
        )
        return docs.report(tmp_path, {})

    spec = {"openapi": "3.1.0", "components": {"schemas": {"A": {"$ref": "part.json"}}}}
    commit(tmp_path, {"openapi.json": json.dumps(spec).ljust(4_000_000)})
    fill(8_000_000)
    assert "boolean" in (tmp_path / "docs/api-reference.md").read_text()
    with pytest.raises(ToolError, match="part.json takes the spec past 8 MB"):
        fill(8_000_001)


def test_docs_the_page(tmp_path):
    schemas = {"Long": {"description": "x" * 2 * MIB}}
    with pytest.raises(ToolError, match="would be larger than 2 MiB"):
        documented(tmp_path, components={"schemas": schemas})
    assert not (tmp_path / "docs").exists()


def test_a_note_to_remember_is_measured_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "FILE", tmp_path / "memory.json")
    memory.FILE.write_text("{}")
    note = "é" * 2048
    assert json.loads(memory.remember(note)) == {"notes": [note]}
    with pytest.raises(ToolError, match="from 1 to 4096 bytes"):
        memory.remember(note + "x")
