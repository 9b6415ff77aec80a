"""The main job: a diff goes in, a review comes out, and its trail verifies."""

import re

from harness import FLAWED_DIFF, attempts

from sandbox.tests.git_helpers import commit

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


def test_a_context_of_16_mib_reaches_the_tool_byte_for_byte(vault, tmp_path):
    diff = FLAWED_DIFF.read_text()
    padded = "#" * (8 * 2**20 - len(diff) - 2) + "\n" + diff
    (tmp_path / "diff").write_bytes(padded.encode("utf-16"))
    assert flaws(vault.review(tmp_path / "diff")) == FLAWS


def test_what_is_not_a_diff_is_never_called_clean(vault, tmp_path):
    (tmp_path / "diff").write_bytes(b"")
    task = vault.review(tmp_path / "diff", code=1)
    assert (task["state"], task["proposal"]) == ("failed", None)
    assert "context is empty" in task["error"]


def test_semgrep_reads_whole_files_from_the_repository(vault, tmp_path):
    view = "def view():\n    name = {}\n" + "    step()\n" * 9 + "    os.system(name)\n"
    commit(tmp_path, {"view.py": view.format("'ls'")})
    commit(
        tmp_path,
        {
            "view.py": view.format("request.args['n']"),
            "b é.c": "void f(char *p) {\n  free(p); free(p);\n}\n",
            "tool": '#!/bin/sh\nrm -rf "$dir"/*\n',
            "broken.go": "package p\nfunc f() { exec.Command(a, b) @@ )( }\n",
            "picture.png": "\0",
        },
    )
    change = ("--repo", tmp_path, "--base", "main~1", "--head", "main")
    task = vault.json("submit", "review", *change, "--wait")
    assert task["blocks"] == []
    assert sorted(flaws(task)) == [
        ("b é.c", 2, "use-after-free"),
        ("tool", 2, "unsafe-removal"),
        ("view.py", 2, "command-injection"),
    ]
    (gap,) = task["proposal"]["incomplete"]
    assert (gap["reason"], gap["detail"].split()[0]) == ("unreadable", "broken.go")
    assert any(row.startswith("picture.png") for row in task["proposal"]["skipped"])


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
