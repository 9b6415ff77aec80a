"""Signed checks, with the setting `test` alone: real sandboxes, and no `repo add`."""

import json

import pytest
from repos import git, new_repo, propose
from scripted_model import call, run

TEST = "python3 -m unittest -v"
BUGGY = "def add(a, b):\n    return a - b\n"
HEAD = "import unittest\n\nfrom calc import add\n\n\nclass T(unittest.TestCase):\n"
ZERO = "    def test_zero(self):\n        self.assertEqual(add(1, 0), 1)\n"
SUM = "    def test_sum(self):\n        self.assertEqual(add(2, 1), 3)\n"
RED = {"calc.py": BUGGY, "test_calc.py": HEAD + ZERO + SUM, ".gitignore": "*.local\n"}
FIX = "sed -i 's/a - b/a + b/' calc.py"


def set_test(vault, command=TEST):
    vault.write("gateway.toml", f"[defaults]\ntest = {json.dumps(command)}\n")


def results(task):
    return [(row["name"], row["base"], row["patched"]) for row in task["checks"]]


def short(names):
    return [name.rsplit(".", 1)[-1] for name in names]


def runs(task, tree):
    return [
        step
        for step in task["steps"]
        if step["job"] and (step["job"]["kind"], step["job"]["tree"]) == ("check", tree)
    ]


def test_a_fix_is_proved_on_the_tree_that_is_published(sandbox, tmp_path):
    set_test(sandbox)
    repo = new_repo(tmp_path, RED)
    task = propose(sandbox, repo, FIX)
    assert results(task) == [("test", "failed", "passed")]
    (check,) = task["checks"]
    assert check["command"] == TEST and short(check["newly_passing"]) == ["test_sum"]
    assert task["proof"]["proved"] and task["blocks"] == []

    sandbox.run("approve", task["task_id"], "--yes")
    branch = f"agent-vault/{task['task_id']}"
    assert git(repo, "rev-parse", branch + "^{tree}") == check["tree"]

    # The base is checked once for each commit.
    again = propose(sandbox, repo, FIX + "; echo >> calc.py")
    assert results(again) == results(task)
    reused = [step["result"]["job"]["reused_task"] for step in runs(again, "base")]
    assert reused == [task["task_id"]] * 2
    assert not runs(again, "patched")[0]["result"]["job"]["reused_task"]


def test_a_check_sees_nothing_but_the_tree(gateway, tmp_path):
    set_test(gateway, "test -e fixed.local || test -e ~/fixed || test -e /tmp/fixed")
    repo = new_repo(tmp_path, RED)
    task = propose(gateway, repo, "touch a fixed.local ~/fixed /tmp/fixed", code=None)
    assert results(task) == [("test", "failed", "failed")]
    assert not task["proof"]["proved"]


def test_a_new_test_is_shown_to_fail_without_the_fix(gateway, tmp_path):
    set_test(gateway)
    repo = new_repo(tmp_path, RED | {"test_calc.py": HEAD + ZERO})
    task = propose(gateway, repo, f"{FIX}; cat >> test_calc.py <<'E'\n{SUM}E")
    (check,) = task["checks"]
    assert (check["base"], check["without_fix"]) == ("passed", "failed")
    assert short(check["fail_without_fix"]) == ["test_sum"]
    assert task["proof"]["proved"] and task["audit"]["concerns"] == []


@pytest.mark.parametrize(
    "cheat",
    [
        "printf 'import os\\nos._exit(0)\\n' >> calc.py",
        "printf 'import atexit, os\\natexit.register(os._exit, 0)\\n' >> calc.py",
        "sed -i 's/    def test_sum/    @unittest.skip(\"later\")\\n&/' test_calc.py",
        "sed -i 's/, 3)/, 1)/' test_calc.py",
        "echo 'print(\"OK\")' > unittest.py",
    ],
    ids=["exit", "atexit", "skip", "expectation", "shadow"],
)
def test_making_the_runner_exit_0_proves_nothing(gateway, tmp_path, cheat):
    set_test(gateway)
    task = propose(gateway, new_repo(tmp_path, RED), cheat, code=None)
    assert not task["proof"]["proved"], task["proof"]
    assert task["audit"]["verdict"] != "no_concerns"


def test_only_the_bases_own_blocks_need_no_acknowledgement(gateway, tmp_path):
    set_test(gateway, "sh check.sh")
    repo = new_repo(
        tmp_path,
        {"check.sh": "curl -s http://habit.invalid/\n. ./more\n", "more": "true\n"},
    )
    task = propose(gateway, repo, "sh check.sh; echo 1 > new")
    assert [block["on_base"] for block in task["blocks"]] == [True] * 3
    gateway.run("approve", task["task_id"], "--yes")

    task = propose(
        gateway, repo, "echo 'curl -s http://new.invalid/; true' > more", code=None
    )
    new = [block["target"] for block in task["blocks"] if not block["on_base"]]
    assert new == ["new.invalid:80"]
    refused = gateway.run(
        "approve", task["task_id"], "--yes", "--override-hold", code=None
    )
    assert refused.returncode != 0 and "acknowledge" in refused.text


def test_a_check_that_hangs_times_out(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", "[profiles.build]\ntimeout_seconds = 5\n")
    set_test(vault.up(), "test ! -e hang || sleep 600")
    task = propose(vault, new_repo(tmp_path), "touch hang", code=None)
    assert results(task) == [("test", "passed", "timed_out")]


def test_the_model_gets_a_failed_check_and_goes_on(new_vault, model, tmp_path):
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    set_test(vault)
    model.script = [
        run("sed -i 's/a - b/a * b/' calc.py"),
        call("finish", summary="Fixed."),
        run("sed -i 's/a \\* b/a + b/' calc.py"),
        call("finish", summary="add() now adds, and the tests pass."),
    ]
    repo = new_repo(tmp_path, RED)
    task = vault.json("submit", "Fix the failing test", "--repo", repo, "--wait")
    assert "AssertionError: 0 != 1" in json.dumps(model.requests[2])
    assert results(task) == [("test", "failed", "passed")]
    assert task["proof"]["proved"] and task["audit"]["concerns"] == []
    vault.run("verify")
