"""The limits that the chore's page states: at each one, and just past it."""

import json

import pytest

from chores import review
from chores.review import changed_files, credential_scan, pattern_scan, semgrep
from chores.review.coverage import Coverage
from chores.review.repository import Repository
from sandbox import diff
from sandbox.tests.git_helpers import new_file_diff
from sandbox.tests.limit_helpers import at_and_past, names, stop_clock

FLAW = "result = eval(request.args['q'])"


@pytest.fixture
def reviewed(tmp_path, no_semgrep):
    """With no semgrep, since these limits are applied before it runs."""
    return lambda text: review.report(text.encode(), tmp_path, seconds=3600)


def gaps(result):
    return [gap["detail"] for gap in result["incomplete"] if gap["reason"] == "limit"]


@at_and_past
def test_a_file(reviewed, past):
    lines = ["#" * 3999] * 99 + ["#" * (3999 + past)]
    assert (
        names("larger than 400 KB", gaps(reviewed(new_file_diff("a.py", lines))))
        == past
    )


def test_the_source_in_all(tmp_path):
    lines = ["#" * 399_999]
    files = [new_file_diff(f"f{number}.py", lines) for number in range(50)]
    files += [new_file_diff(name, ["x = 1"]) for name in ("crosses.py", "later.py")]
    changes, coverage = diff.parse("".join(files).encode()), Coverage()
    loaded = changed_files.load(changes, Repository(tmp_path), float("inf"), coverage)
    assert gaps(coverage.report_fields()) == ["later.py: the change is too large"]
    assert (loaded[-1].snippets, loaded[-1].added) == ([], [(1, "x = 1")])


@at_and_past
def test_findings(reviewed, past):
    """A flood in one file does not push out another file's finding."""
    flood = [f"get(url{number}, verify=False)" for number in range(499 + past)]
    result = reviewed(new_file_diff("a.py", flood) + new_file_diff("z.py", flood[:1]))
    assert len(result["findings"]) == 500
    assert result["findings"][-1]["path"] == "z.py"
    assert names("a.py: findings past the first 500", gaps(result)) == past


@at_and_past
def test_the_names_for_one_cause(reviewed, past):
    files = (new_file_diff(f"f{number}.rb", ["a"]) for number in range(1000 + past))
    last = reviewed("".join(files))["incomplete"][-1]["detail"]
    assert last.startswith("and 1 more file:") == past


@pytest.mark.parametrize(("now", "past"), [(59.9, False), (60.1, True)])
def test_its_share_of_the_step(tmp_path, monkeypatch, no_semgrep, now, past):
    (tmp_path / "context").write_text(new_file_diff("a.py", [FLAW]))
    monkeypatch.setattr(review, "CONTEXT", tmp_path / "context")
    monkeypatch.setenv("AGENT_VAULT_STEP_SECONDS", "100")
    monkeypatch.chdir(tmp_path)
    for module in (review, changed_files, pattern_scan, credential_scan):
        stop_clock(monkeypatch, module, 0)
    stop_clock(monkeypatch, semgrep, now)
    result = json.loads(review.scan_diff())
    assert names("a.py: semgrep ran out of time", gaps(result)) == past
    assert len(result["findings"]) == 1


@pytest.mark.parametrize(
    ("option", "error", "cause"),
    [("-max_memory 280", "Out of memory", "memory"), ("-timeout 5", "Timeout", "time")],
)
def test_semgreps_own_limits(reviewed, option, error, cause):
    """A stand-in for the engine passes the limit, if it is given it."""
    errors = [{"error_type": error, "location": {"path": "0.python"}}]
    output = {"results": [], "errors": errors, "paths": {"scanned": ["0.python"]}}
    semgrep.ENGINE.write_text(
        f"#!/bin/sh\ncase \"$*\" in *' {option} '*) echo '{json.dumps(output)}';; esac\n"
    )
    semgrep.ENGINE.chmod(0o755)
    result = reviewed(new_file_diff("a.py", [FLAW]))
    gap = f"a.py: semgrep ran out of {cause}; checked only for patterns"
    assert gaps(result) == [gap] and len(result["findings"]) == 1
