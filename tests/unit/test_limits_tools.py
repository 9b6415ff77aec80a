"""The limits that the chores' pages state: at each one, and just past it."""

import gzip
import io
import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from audit_samples import NOW, advisory, audit, commit, rerun

from chores import docs, review
from chores.audit import report as audit_report
from chores.audit import survey
from chores.bump import discover, fetch, rules, upstream
from chores.bump.model import Release, Unavailable
from chores.bump.plan import Plan
from chores.bump.process import Clock
from chores.bump.sift import Outcome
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


def test_audit_its_share_of_the_step(tmp_path, monkeypatch):
    audit(tmp_path, {"requirements.txt": "a==1\n"})
    stop_clock(monkeypatch, audit_report, 0)
    stop_clock(monkeypatch, survey, 40)
    assert rerun(tmp_path, seconds=100)["skipped"] == []
    stop_clock(monkeypatch, survey, 40.1)
    with pytest.raises(ToolError, match="not read in time.*requirements.txt"):
        rerun(tmp_path, seconds=100)


@at_and_past
def test_audit_the_age_of_a_database(tmp_path, past):
    newest = NOW - timedelta(days=7, seconds=past)
    result = audit(tmp_path, {"requirements.txt": "a==1\n"}, newest=newest)
    assert names("database is stale", result["skipped"]) == past


@at_and_past
def test_audit_findings_rows_and_gaps(tmp_path, past):
    packages = [f"p{number}" for number in range(50 + past)]
    records = [
        advisory(
            f"A-{number}", "PyPI", packages[number % len(packages)], "introduced=0"
        )
        for number in range(1000 + past)
    ]
    files = {f"d{number}/yarn.lock": "" for number in range(100 + past)}
    files["requirements.txt"] = "".join(f"{name}==1\n" for name in packages)
    result = audit(tmp_path, files, records)
    assert len(result["findings"]) == 1000
    assert result["summary"].count("\n| `p") == 50
    assert ("| and 1 more |" in result["summary"]) == past
    gaps = [row for row in result["skipped"] if "yarn.lock" in row]
    counted = [row for row in result["skipped"] if row not in gaps]
    assert len(gaps) == 100
    assert counted == ["1 more findings are not listed", "and 1 more"] * past


@at_and_past
def test_bump_projects(tmp_path, past):
    for number in range(30 + past):
        (tmp_path / f"p{number}").mkdir()
        (tmp_path / f"p{number}/requirements.txt").write_text("a==1\n")
    found = discover.discover(tmp_path)
    assert len(found.projects) == 30
    assert names("Past the limit of 30 projects", map(str, found.gaps)) == past


@at_and_past
def test_bump_a_manifest(tmp_path, past):
    (tmp_path / "package.json").write_text("{}".ljust(16 * MIB + past))
    found = discover.discover(tmp_path)
    assert len(found.projects) == 1 - past
    assert names("larger than 16 MiB: package.json", map(str, found.gaps)) == past


@at_and_past
def test_bump_the_age_of_a_release(monkeypatch, past):
    monkeypatch.setattr(rules, "datetime", SimpleNamespace(now=lambda _: NOW))
    published = NOW - timedelta(days=7, seconds=-past)
    why = rules.Rules({"bump": {"min_age_days": 7}}).too_young(
        Release(None, published, False, "")
    )
    assert why == "less than 7 days old" * past


def test_bump_majors_that_are_made_ready(monkeypatch):
    monkeypatch.setattr(
        fetch, "resolve", lambda *_: SimpleNamespace(outcome=Outcome.WORKS)
    )
    plan = Plan(discover.Found(), rounds=[["the minor updates"]])
    plan.choice.majors = list(range(9))
    fetch._prepare_majors(plan, None)
    assert plan.rounds[1:] == [[major] for major in range(8)]


@pytest.fixture
def index():
    return upstream.Upstream("python_index", "https://index.invalid", Clock())


def test_bump_an_index_page_counts_unpacked(index, monkeypatch):
    def page(size):
        response = io.BytesIO(gzip.compress(bytes(size), 1))
        response.headers, response.url = {"Content-Encoding": "gzip"}, ""
        monkeypatch.setattr(index, "_get", lambda url, headers, read: read(response))
        return index.page("https://index.invalid/a", "*/*")[0]

    assert len(page(64 * MIB)) == 64 * MIB
    with pytest.raises(Unavailable, match="larger than 64 MiB"):
        page(64 * MIB + 1)


def test_bump_a_package(index, tmp_path):
    def download_last_byte(size):
        """What comes before it is a hole in the file."""
        source = SimpleNamespace(read=io.BytesIO(b"x").read, length=0)
        with (tmp_path / "a.whl").open("wb") as file:
            file.seek(size - 1)
            index._copy(source, file, "a.whl")

    download_last_byte(2**30)
    with pytest.raises(Unavailable, match="a.whl is larger than 1024 MiB"):
        download_last_byte(2**30 + 1)
    (tmp_path / "a.whl").unlink()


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
