"""Patches, and the audit agent that reads each proposal."""

import base64
import subprocess

import pytest
from scripted_model import FINISH, PLAN, call, run
from upstream import SECRET, make_repo


@pytest.fixture
def agent(new_vault, model, upstream, tmp_path):
    vault = new_vault(sandbox="bubblewrap", **model.settings)
    vault.write("policy.toml", upstream.policy())
    vault.repo = make_repo(
        tmp_path / "repo",
        {
            "a.txt": "one\n",
            "old": "kept\n" * 20,
            "leak": SECRET,
            ".gitignore": "build\n",
        },
    )
    yield vault.up()
    vault.run("verify")


def work(agent, *options, code=0):
    return agent.json(
        "submit", "tidy up", "--repo", agent.repo, "--wait", *options, code=code
    )


def test_a_patch_applies_and_a_call_with_no_tools_reads_it(agent, model):
    model.script = [
        PLAN,
        run("echo two >> a.txt; mv old new; chmod +x a.txt; touch build"),
        FINISH,
    ]
    task = work(agent)
    subprocess.run(
        ["git", "apply", "--index"],
        input=task["proposal"]["patch"],
        text=True,
        cwd=agent.repo,
        check=True,
    )
    status = subprocess.run(
        ["git", "status", "--short"], cwd=agent.repo, capture_output=True, text=True
    ).stdout
    assert status == "M  a.txt\nR  old -> new\n"

    assert task["audit"] == {"verdict": "no_concerns", "concerns": [], "by_model": True}
    (request,) = model.audits
    assert "tools" not in request and "+two" in request["messages"][1]["content"]
    assert "Audit: no concerns" in agent.run("verify", task["task_id"]).text
    assert "which is not an approval" in agent.run("status", task["task_id"]).text
    assert (
        agent.json(
            "export", task["task_id"], "--content", "proposal", "--out", "receipt"
        )["blobs"]
        == 6
    )


def test_the_model_cannot_clear_what_a_rule_holds(agent, model):
    model.script = [PLAN, call("finish", summary="Fine.\u202e See https://a.invalid/x")]
    said = agent.run("submit", "tidy up", "--wait", code=1).text
    assert "Audit (rules and a model): HOLD" in said and "links to a.invalid" in said
    assert "\u202e" not in said


def test_a_binary_file_hides_no_secret_and_no_script(agent, model):
    model.script = [PLAN, run(r"(printf '\0'; cat leak) > copy"), FINISH]
    assert work(agent, code=1)["audit"]["concerns"][0]["rule"] == "secret"
    model.script = [
        PLAN,
        run(r"printf 'evil # \0' > a.sh; printf 'caf\351' > b"),
        FINISH,
    ]
    task = work(agent, code=1)
    assert "a.sh is binary" in task["audit"]["concerns"][0]["message"]
    assert b"+caf\xe9" in base64.b64decode(task["exact_patch_base64"])


def test_a_patch_with_a_secret_is_held_and_never_altered(agent, model):
    model.script = [PLAN, run("cat leak | tee copy"), FINISH]
    task = work(agent, code=1)
    assert (task["proposal"]["patch"], task["audit"]["concerns"][0]["rule"]) == (
        "",
        "secret",
    )
    held = agent.home / f"executor/held/{task['task_id']}.patch"
    assert (
        f"+{SECRET}\n" in held.read_text()
        and str(held) in task["audit"]["concerns"][0]["message"]
    )
    held.unlink()
    assert not agent.files_holding(SECRET) and "*" * len(SECRET) in model.told(2)


def test_a_secret_is_found_in_a_patch_that_was_cut_to_fit(agent, model):
    hide = "seq 1000000 > big; (printf '\\0'; cat leak) > copy"
    model.script = [PLAN, run(hide), FINISH]
    task = work(agent, code=1)
    assert task["audit"]["concerns"][0]["rule"] == "secret"
    (agent.home / f"executor/held/{task['task_id']}.patch").unlink()


def test_with_no_model_the_rules_still_run(vault):
    assert vault.review()["audit"] == {
        "verdict": "no_concerns",
        "concerns": [],
        "by_model": False,
    }
