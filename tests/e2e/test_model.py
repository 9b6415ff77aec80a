"""The planner against a model server that follows a script."""

import json
import socket
import threading

import pytest
from harness import FLAWED_DIFF, eventually
from scripted_model import FINISH, KEY, PLAN, call, raw_call, run, say


@pytest.fixture
def agent(new_vault, model):
    vault = new_vault(**model.settings, outage_limit="20s").up()
    yield vault
    vault.run("verify")


def work(agent, code=0):
    return agent.json("submit", "tidy up", "--wait", code=code)


def test_a_model_uses_every_tool_and_each_exchange_is_signed(agent, model):
    model.script = [
        PLAN,
        call("edit_file", path="src/a.py", new_text="x = 1\n"),
        call("edit_file", path="src/a.py", old_text="1", new_text="42"),
        call("list_files"),
        call("read_file", path="src/a.py"),
        call("search", pattern=r"\d+"),
        run("python3 -c 'from src import a; print(a.x + 1)'"),
        FINISH,
    ]
    task = work(agent)
    assert (task["mode"], task["plan"], task["blocks"]) == (
        "model",
        ["look around"],
        [],
    )
    assert task["proposal"]["summary"] == "All done."
    for index, text in (
        (4, "src/a.py  7"),
        (5, "1\tx = 42"),
        (6, "src/a.py:1: x = 42"),
        (7, "43"),
    ):
        assert text in model.told(index)

    log = agent.json("log", task["task_id"], "--content")
    requests = [
        commit["body"] for commit in log["commits"] if commit["kind"] == "model_request"
    ]
    assert model.requests + model.audits == [
        json.loads(log["blobs"][body["options"]["hash"]])
        | {
            "messages": [
                json.loads(log["blobs"][blob["hash"]]) for blob in body["messages"]
            ]
        }
        for body in requests
    ]
    assert len(
        {blob["hash"] for body in requests[:-1] for blob in body["messages"]}
    ) == len(requests[-2]["messages"])
    assert agent.kinds(task["task_id"]).count("model_reply") == 9


def test_a_model_adds_to_the_scanners_findings_and_cannot_drop_them(agent, model):
    finding = {
        "path": "app/reports.py",
        "line": 13,
        "severity": "critical",
        "message": "No login.",
    }
    model.script = [
        PLAN,
        call("scan_diff"),
        call("finish", summary="Looks fine.", findings=[finding]),
    ]
    findings = agent.review()["proposal"]["findings"]
    assert (findings[0], len(findings)) == (finding | {"rule": "model"}, 6)
    told = [message["content"] or "" for message in model.requests[0]["messages"]]
    hunks = FLAWED_DIFF.read_text().replace("+++ ", "").split("\n")
    added = [line[1:] for line in hunks if line.startswith("+")]
    assert [line for line in added if line not in "".join(told)] == [
        line for line in added if line.startswith("SMTP_PASSWORD")
    ]
    assert 'SMTP_PASSWORD = "[masked credential]"' in "".join(told)


def test_the_model_is_told_what_was_refused(agent, model):
    model.script = [PLAN, run("(echo x > /etc/cron.d/x) 2>/dev/null; true"), FINISH]
    work(agent)
    assert "filesystem_escape: write /etc/cron.d/x" in model.told(2)


def test_broken_arguments_run_nothing_and_count_as_retries(agent, model):
    broken = [raw_call("run_command", text) for text in ('{"command":"ls', "", "{}")]
    model.script = [PLAN, *broken, FINISH]
    assert work(agent)["steps"] == []
    model.script = [PLAN, *broken, call("format_disk"), FINISH]
    task = work(agent, code=1)
    assert (task["steps"], len(model.script), len(model.requests)) == ([], 1, 10)
    assert (
        "no usable reply in 3 retries: this chore has no tool 'format_disk'"
        in task["error"]
    )


def test_a_failing_step_is_retried_three_times(agent, model):
    model.script = [PLAN, run("exit 3")]
    task = work(agent, code=1)
    assert [step["exit_code"] for step in task["steps"]] == [3, 3, 3, 3]
    assert "after 3 retries" in task["error"]


def test_a_chores_steps_run_out(agent, model):
    agent.write("chores/general.toml", 'tools = ["run_command"]\nmax_steps = 2')
    model.script = [PLAN, run("true")]
    task = work(agent)
    assert len(task["steps"]) == 2
    assert task["proposal"]["cut_short"] == "the task's budget of 2 steps is spent"


def test_thinking_is_kept_in_the_record_and_never_published(agent, model):
    thought = '<think>maybe {"name": "finish", "arguments": {"summary": "one"}}</think>'
    model.script = [
        PLAN,
        say(
            thought
            + '```json\n{"name": "finish", "arguments": {"summary": "two"}}\n```'
        ),
    ]
    task = work(agent)
    assert task["proposal"]["summary"] == "two"
    assert "maybe" not in json.dumps(task)
    assert "<think>maybe" in agent.run("log", task["task_id"], "--content").text


def test_a_prompt_that_is_too_long_shrinks_and_then_stops(agent, model, tmp_path):
    model.script = [
        (400, {"error": {"code": "context_length_exceeded", "message": "too long"}})
    ]
    (tmp_path / "big").write_text("line\n" * 100_000)
    task = agent.json(
        "submit", "tidy up", "--context", tmp_path / "big", "--wait", code=1
    )
    assert "too long" in task["error"]
    sizes = [len(json.dumps(request)) for request in model.requests]
    assert len(sizes) == 4 and sizes == sorted(set(sizes), reverse=True)
    assert "tidy up" in model.told(3)


def test_retry_after_is_obeyed(agent, model):
    busy = (429, {"error": {"code": "rate_limit_exceeded"}}, ("Retry-After", "1"))
    model.script = [busy, (503, b"Loading model"), PLAN, FINISH]
    assert work(agent)["state"] == "done"
    assert model.times[1] - model.times[0] >= 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (
            (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}),
            "HTTP 401: Incorrect API key provided: ************",
        ),
        (
            (429, {"error": {"code": "insufficient_quota", "message": "pay up"}}),
            "pay up",
        ),
        ((200, {"error": "Unexpected endpoint"}), "Unexpected endpoint"),
        ((200, b"\xff<html>"), "with no choices"),
    ],
)
def test_a_final_error_fails_the_task_and_the_key_is_kept_out(
    agent, model, reply, cause
):
    model.script = [reply]
    task = work(agent, code=1)
    assert (cause in task["error"], len(model.requests)) == (True, 1), task["error"]
    assert KEY not in agent.run("log", task["task_id"], "--content").text
    for path in agent.home.rglob("*"):
        assert not path.is_file() or KEY.encode() not in path.read_bytes(), path
    for service in ("gateway", "executor", "ledger"):
        with open(f"/proc/{agent.pid(service)}/environ", "rb") as environment:
            assert KEY.encode() not in environment.read()


def test_with_the_model_down_a_task_waits_and_then_fails_with_the_reason(new_vault):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        vault = new_vault(llm_url=url, llm_model="m", outage_limit="2s").up()
        done = vault.run("submit", "tidy up", "--wait", code=1)
    assert b"Waiting: the model's server did not answer" in done.stderr
    assert b"gave up after waiting 2s: the model's server did not answer" in done.stdout
    vault.run("verify")


def test_a_cancel_does_not_wait_for_the_model(agent, model):
    release = threading.Event()
    model.script = [lambda: (release.wait(120), PLAN)[1]]
    task_id = agent.json("submit", "tidy up")["task_id"]
    eventually(lambda: model.requests, "a request")
    assert agent.json("cancel", task_id)["state"] == "cancelled"
    # The planner's record may come before the gateway's seal, or after it.
    eventually(lambda: "model_reply" in agent.kinds(task_id), "the late reply")
    release.set()
