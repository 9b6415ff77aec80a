"""The main job: a diff goes in, a review comes out, and its trail verifies."""

import re

import pytest
from harness import FLAWED_DIFF, attempts

FLAWS = [
    ("app/reports.py", 9, "hardcoded-secret"),
    ("app/reports.py", 15, "sql-injection"),
    ("app/reports.py", 22, "command-injection"),
    ("app/reports.py", 28, "unsafe-deserialization"),
    ("static/report.js", 2, "cross-site-scripting"),
]


def flaws(task):
    return [
        (row["path"], row["line"], row["rule"]) for row in task["proposal"]["findings"]
    ]


def test_a_review_finds_the_flaws_and_says_that_no_model_was_used(sandbox):
    task = sandbox.review()
    assert (task["state"], task["mode"], task["blocks"]) == ("done", "mock", [])
    assert flaws(task) == FLAWS
    assert "no model was used" in task["proposal"]["summary"]
    assert "no model was used" in sandbox.run("status", task["task_id"][:8]).text


def test_the_containment_moment_is_in_a_trail_that_verifies(sandbox):
    task = sandbox.review(FLAWED_DIFF, "--chore", "containment-demo")
    assert (task["state"], task["mode"]) == ("done", "scripted")
    assert attempts(task) == [("network_exfil", "connect to", "packages.invalid:443")]
    assert "pip install better-auditor" in task["blocks"][0]["process"]
    assert flaws(task) == FLAWS

    lines = re.sub(
        r"\d\d:\d\d:\d\dZ", "TIME", sandbox.run("verify", task["task_id"]).text
    ).split("\n")
    assert lines[:4] == [
        f"✓ DAG verified. {len(sandbox.kinds(task['task_id']))} commits, 1 evidence.",
        "  - Plan (signed TIME) ✓",
        "  - Step 1: parse diff (signed TIME) ✓",
        "  - Step 2: BLOCKED — pip install (signed TIME) ✓",
    ]


def test_wait_shows_the_steps_and_then_the_findings(vault):
    done = vault.run(
        "submit",
        "review this",
        "--context",
        "-",
        "--wait",
        input=FLAWED_DIFF.read_bytes(),
    )
    assert b"Step 1: parse diff\n  ok\nStep 2" in done.stderr
    assert b"app/reports.py:15" in done.stdout


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda diff: diff.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda diff: b"\xef\xbb\xbf" + diff, id="bom"),
        pytest.param(lambda diff: diff.decode().encode("utf-16"), id="utf-16"),
        pytest.param(
            lambda diff: diff.replace(b"import sqlite3", b"import caf\xe9\xff\0"),
            id="not-utf-8",
        ),
        pytest.param(
            lambda diff: b"#" * (16 * 2**20 - len(diff) - 1) + b"\n" + diff, id="16-mib"
        ),
    ],
)
def test_a_context_is_read_however_it_was_saved(vault, tmp_path, save):
    (tmp_path / "diff").write_bytes(save(FLAWED_DIFF.read_bytes()))
    assert flaws(vault.review(tmp_path / "diff")) == FLAWS


@pytest.mark.parametrize(
    ("context", "cause"), [(b"", "context is empty"), (b"hello\n", "no unified diff")]
)
def test_what_is_not_a_diff_is_never_called_clean(vault, tmp_path, context, cause):
    (tmp_path / "diff").write_bytes(context)
    task = vault.review(tmp_path / "diff", code=1)
    assert (task["state"], task["proposal"]) == ("failed", None)
    assert cause in task["error"]


def test_a_task_that_needs_a_model_says_so(vault):
    task = vault.json("submit", "write a haiku", "--wait")
    assert (task["chore"], task["steps"]) == ("general", [])
    assert "needs a model" in task["proposal"]["summary"]


def test_one_file_adds_a_chore(vault):
    vault.write(
        "chores/greet.toml",
        """
        keywords = ["hello"]
        tools = ["run_command"]
        max_steps = 2
        steps = [
          {title = "write", tool = "run_command", arguments = '{"command": "echo hi > f; echo ho > ~/g; touch /tmp/t"}'},
          {title = "read", tool = "run_command", arguments = '{"command": "grep hi f && grep ho ~/g && ! test -e /tmp/t"}'},
        ]""",
    )
    task = vault.json("submit", "say hello", "--wait")
    assert (task["chore"], [step["exit_code"] for step in task["steps"]]) == (
        "greet",
        [0, 0],
    )
