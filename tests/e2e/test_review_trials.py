"""A review with a model: its briefing, its reproductions and its suggested changes."""

import re

import pytest
from models import Call, Turn
from repos import new_repo
from scripted_model import call

from sandbox.tests.git_helpers import commit, git

TESTS = """import unittest

from shop import total


class Totals(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(total(10, 0), 10)

    def test_half(self):
        self.assertEqual(total(10, 50), 5)
"""
BASE = {
    "shop.py": "def total(price, off):\n    return max(0, price - price * off // 100)\n",
    "cart.py": "from shop import total\n\n\ndef pay(x):\n    return total(x, 5)\n",
    "test_shop.py": TESTS,
}
HEAD = {"shop.py": "def total(price, off):\n    return price - price * off // 100\n"}
REPRODUCTION = "python3 -c 'from shop import total; assert total(10, 200) >= 0, \"pays the buyer\"'"
MENDED = "    return max(0, price - price * off // 100)"


def change(tmp_path, head=HEAD):
    repo = new_repo(tmp_path, BASE)
    git(repo, "checkout", "-qb", "change")
    commit(repo, head)
    return "--repo", repo, "--base", "main", "--head", "change"


def steps_in(results):
    return [int(re.match(r"Step (\d+)", each)[1]) for each in results]


def finding(message, severity="medium", **more):
    place = {"path": "shop.py", "line": 2}
    return place | {"severity": severity, "message": message} | more


def trial(tree, command=REPRODUCTION):
    return Call("run_trial", {"tree": tree, "command": command})


def suggest(text):
    lines = {"path": "shop.py", "first_line": 2, "last_line": 2}
    return Call("try_suggestion", lines | {"text": text, "command": REPRODUCTION})


def test_only_what_the_executor_ran_is_called_reproduced_or_offered(
    new_vault, model, tmp_path, backend
):
    vault = new_vault(sandbox=backend, **model.settings)
    vault.write("gateway.toml", '[defaults]\ntest = "python3 -m unittest"\n')
    vault.up()

    def look(conversation):
        assert "Callers of total: 2\n  cart.py:1" in conversation.told
        assert "test_shop.py:8: self.assertEqual(total(10, 0), 10)" in conversation.told
        assert "On the head it passed" in conversation.told
        # What the model does to /repo reaches no trial.
        spoil = Call("run_command", {"command": "echo 'raise SystemExit' > shop.py"})
        both = [trial("head"), trial("base")]
        always = [trial("head", "false"), trial("base", "false")]
        changes = [suggest(MENDED), suggest("    return price")]
        return Turn(calls=[spoil, *both, *always, *changes])

    def conclude(conversation):
        _, real, _, always, _, good, bad = steps_in(conversation.results)
        assert "the check 'test' fails" in conversation.results[-1]
        forged = {"command": "true", "base_step": 1, "head_step": 2}
        findings = [
            finding("A guess.\n```suggestion\nx\n```", "critical", reproduction=forged),
            finding("Old.", "high", reproduction_step=always, suggestion_step=bad),
            finding("It can go below 0.", reproduction_step=real, suggestion_step=good),
        ]
        return call("finish", summary="One flaw.", findings=findings)

    model.script = [look, conclude]
    task = vault.json("submit", "review this", *change(tmp_path), "--wait")
    real, guess, old = task["proposal"]["findings"]

    shown = real["reproduction"]
    assert shown["command"] == REPRODUCTION and "pays the buyer" in shown["output"]
    on_base, on_head = (task["steps"][shown[x] - 1] for x in ("base_step", "head_step"))
    assert (on_base["exit_code"], on_head["exit_code"]) == (0, 1)
    commits = git(tmp_path / "repo", "rev-parse", "main", "change").decode().split()
    assert [x["start"]["trial_commit"] for x in (on_base, on_head)] == commits
    assert (real["suggestion"]["text"], real["suggestion"]["checked"]) == (
        MENDED,
        "With it, these pass: the reproduction, the check 'test'.",
    )
    for each in guess, old:
        assert not each["reproduction"] and not each["suggestion"]
    assert "```suggestion" not in guess["message"]
    assert "on the base it exited with code 1" in old["message"]
    assert "it did not pass its checks" in old["message"]

    assert [(x["base"], x["patched"]) for x in task["checks"]] == [("passed", "passed")]
    assert "shop.py:2  REPRODUCED" in vault.run("status", task["task_id"]).text
    vault.run("verify")


@pytest.fixture
def vault(new_vault, model):
    return new_vault(sandbox="bubblewrap", **model.settings).up()


def test_the_checks_come_from_the_base_and_name_what_the_change_breaks(
    vault, model, tmp_path
):
    vault.write("gateway.toml", '[defaults]\ntest = "python3 -m unittest"\n')

    def conclude(conversation):
        assert re.search("Newly failing: .*test_half", conversation.told)
        return call("finish", summary="It breaks a test.")

    model.script = [conclude]
    broken = {"shop.py": "def total(price, off):\n    return price\n"}
    task = vault.json("submit", "review this", *change(tmp_path, broken), "--wait")
    assert [(x["base"], x["patched"]) for x in task["checks"]] == [("passed", "failed")]


def test_trials_need_no_checks_but_do_need_both_sides(vault, model, tmp_path):
    def conclude(conversation):
        step = steps_in(conversation.results)[0]
        found = [finding("It can go below 0.", reproduction_step=step)]
        return call("finish", summary="One flaw.", findings=found)

    model.script = [Turn(calls=[trial("base"), trial("head")]), conclude]
    task = vault.json("submit", "review this", *change(tmp_path), "--wait")
    assert task["proposal"]["findings"][0]["reproduction"]["command"] == REPRODUCTION

    def has_no_trials(conversation):
        assert not {"run_trial", "try_suggestion"} & {*conversation.tools}
        return call("finish", summary="Only a diff.")

    model.script = [has_no_trials]
    assert "Only a diff." in vault.review()["proposal"]["summary"]


def test_with_no_model_no_code_of_the_change_runs(gateway, tmp_path):
    gateway.write("gateway.toml", '[defaults]\ntest = "python3 -m unittest"\n')
    task = gateway.json("submit", "review this", *change(tmp_path), "--wait")
    assert [step["tool"] for step in task["steps"]] == ["parse_diff", "scan_diff"]
