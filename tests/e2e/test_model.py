"""The planner against a model server that follows a script."""

import json
import socket
import threading

import pytest
from harness import FLAWED_DIFF, eventually
from scripted_model import FINISH, KEY, PLAN, call, run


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
    # As docs/ledger-format.md says to rebuild them.
    lists, requests = {"": []}, []
    for commit in log["commits"]:
        if commit["kind"] != "model_request":
            continue
        body = commit["body"]
        options, *messages = (
            json.loads(log["blobs"][blob["hash"]])
            for blob in [body["options"], *body["messages"]]
        )
        kept = lists[body["continues"]][: body["kept_messages"]]
        lists[commit["id"]] = kept + messages
        requests.append(options | {"messages": kept + messages})
    assert model.requests + model.audits == requests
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
    rest = {"rule": "model", "reproduction": None, "suggestion": None}
    assert (findings[0], len(findings)) == (finding | rest, 6)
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


def test_retry_after_is_obeyed(agent, model):
    busy = (429, {"error": {"code": "rate_limit_exceeded"}}, ("Retry-After", "1"))
    model.script = [busy, (503, b"Loading model"), PLAN, FINISH]
    assert work(agent)["state"] == "done"
    assert model.times[1] - model.times[0] >= 1


def test_a_key_that_the_server_echoes_reaches_no_file_or_process(agent, model):
    model.script = [(401, {"error": {"message": f"Incorrect API key: {KEY}"}})]
    task = work(agent, code=1)
    assert "HTTP 401: Incorrect API key: ************" in task["error"]
    assert KEY not in agent.run("log", task["task_id"], "--content").text
    assert not agent.files_holding(KEY)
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
