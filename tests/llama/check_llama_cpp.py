"""The three adapters against llama.cpp's own templates, grammars, parsers and errors."""

import json
import os

import pytest
from harness import FLAWED_DIFF
from servers import HERE, LlamaCpp
from tasks import check_of_model, run_task

APIS = ("chat", "responses", "anthropic")
WINDOW = 4096
THOUGHT = "~~~~"
NOTES = "I have counted."
# Their output overfills the real window, and then fills it again.
COMMANDS = [f"seq -f 'line%g' {first} 9000" for first in range(1, 9)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with LlamaCpp(
        tmp_path_factory.mktemp("llama"),
        os.environ["PUPPET_MODEL"],
        WINDOW,
        *("--chat-template-file", HERE / "tools.jinja", "--temp", "0"),
        *("--reasoning", "on", "--reasoning-budget", str(len(THOUGHT))),
    ) as running:
        yield running


def force_call(api, request, name, **arguments):
    tools = request["tools"]
    (tool,) = (each for each in tools if each.get("function", each)["name"] == name)
    schema = {
        "type": "object",
        "required": list(arguments),
        "properties": {key: {"const": value} for key, value in arguments.items()},
    }
    if api == "chat":
        narrowed = {"function": tool["function"] | {"parameters": schema}}
    else:
        narrowed = {"input_schema" if api == "anthropic" else "parameters": schema}
    return {
        "tools": [tool | narrowed],
        "tool_choice": {"type": "any"} if api == "anthropic" else "required",
        "chat_template_kwargs": {"offered": json.dumps(tools)},
    }


def force_text(text):
    """llama.cpp's Messages endpoint drops a grammar, so there the reply is empty."""
    return {"grammar": "root ::= " + json.dumps("</think>" + text)}


def wants_notes(request):
    last = request.get("messages", request.get("input"))[-1]
    return "Write a summary of your work" in json.dumps(last)


def is_turn(exchange):
    request = exchange.request
    return exchange.status == 200 and "tools" in request and not wants_notes(request)


def general_task(directory, server, api, steer_turn, **settings):
    def steer(request, exchanges):
        if "tools" not in request:
            return force_text('{"verdict": "none"}')
        if wants_notes(request):
            return force_text(NOTES) | {"tools": []}
        return steer_turn(request, sum(map(is_turn, exchanges)))

    settings |= {"llm_api": api, "llm_model": "local", "llm_key": server.key}
    return run_task(directory, server, steer, "count", "--chore", "general", **settings)


@pytest.fixture(scope="module", params=APIS)
def api(request):
    return request.param


@pytest.fixture(scope="module")
def run(tmp_path_factory, server, api):
    """A task that runs COMMANDS. Its window is the default, which is far too large."""

    def steer(request, turn):
        if turn < len(COMMANDS):
            return force_call(api, request, "run_command", command=COMMANDS[turn])
        return force_call(api, request, "finish", summary="Counted.")

    with general_task(tmp_path_factory.mktemp("vault"), server, api, steer) as ended:
        yield ended


def test_streamed_calls_run_as_steps(run):
    for exchange in filter(is_turn, run.exchanges):
        assert len(exchange.events) > 10
    calls = [move["call"] for move in run.bodies("move") if move["call"]]
    assert [json.loads(run.blob(call["arguments"])) for call in calls] == [
        {"command": command} for command in COMMANDS
    ]
    assert [step["exit_code"] for step in run.task["steps"]] == [0] * len(COMMANDS)


def test_the_server_takes_turns_back_with_their_reasoning(run):
    taken = [json.dumps(each.request) for each in run.exchanges if each.status == 200]
    assert any(f'"{THOUGHT}"' in sent and "line9000" in sent for sent in taken)
    for reply in run.bodies("model_reply"):
        assert reply["http_status"] == 200 or reply["context_too_long"]


def counts_in(api, exchange):
    """The server's prompt, cached and completion tokens."""
    usage = {}
    for event in exchange.events:
        usage |= event.get("response", event.get("message", event)).get("usage", {})
    if api == "anthropic":
        cached = usage["cache_read_input_tokens"]
        return usage["input_tokens"] + cached, cached, usage["output_tokens"]
    read, written = ("prompt", "completion") if api == "chat" else ("input", "output")
    cached = usage[f"{read}_tokens_details"]["cached_tokens"]
    return usage[f"{read}_tokens"], cached, usage[f"{written}_tokens"]


def test_usage_is_the_servers(run, api):
    counted = [counts_in(api, each) for each in run.exchanges if each.status == 200]
    assert counted == [
        (reply["prompt_tokens"], reply["cached_tokens"], reply["completion_tokens"])
        for reply in run.bodies("model_reply")
        if reply["http_status"] == 200
    ]
    assert run.task["spent"]["tokens"] == sum(read + out for read, _, out in counted)
    assert all(cached > 0 for _, cached, _ in counted[1:])


def test_the_window_is_found_from_the_refusal(run):
    replies = run.bodies("model_reply")
    (refusal,) = (reply for reply in replies if reply["http_status"] != 200)
    assert refusal["window_tokens"] == WINDOW
    windows = [request["window_tokens"] for request in run.bodies("model_request")]
    assert windows[0] > WINDOW
    assert set(windows[replies.index(refusal) + 1 :]) == {WINDOW}


def test_a_summary_replaces_the_turns(run, api):
    summaries = [move["summary"] for move in run.bodies("move") if move["summary"]]
    text = run.blob(summaries[-1]["text"])
    assert ("You called run_command" if api == "anthropic" else NOTES) in text
    last_turn = json.dumps(list(filter(is_turn, run.exchanges))[-1].request)
    assert json.dumps(text.strip()[:200])[1:-1] in last_turn


def test_the_task_ends_in_a_complete_proposal(run):
    proposal = run.task["proposal"]
    assert (proposal["summary"], proposal["incomplete"]) == ("Counted.", [])


def test_the_key_is_nowhere_in_the_record(run, server):
    assert server.key not in json.dumps([run.task, run.log])
    assert not run.vault.files_holding(server.key)


def test_doctor_finds_the_model(run):
    assert check_of_model(run.vault)["status"] == "ok"
    assert check_of_model(run.vault, llm_model="absent")["status"] == "warning"


def test_the_task_goes_on_after_an_empty_reply(tmp_path, server, api):
    def steer(request, turn):
        if turn == 0:
            return {"tools": []}  # With no grammar, the puppet ends its turn at once.
        return force_call(api, request, "finish", summary="Done.")

    with general_task(tmp_path, server, api, steer) as run:
        assert [each.reply for each in run.exchanges if each.status != 200] == []
        assert run.blob(run.bodies("move")[0]["unusable"]) == "the reply was empty"
        assert run.task["proposal"]["summary"] == "Done."


def test_the_task_goes_on_after_a_call_that_is_cut_off(tmp_path, server, api):
    def steer(request, turn):
        summary = "Done." if turn else "0123456789" * 10
        return force_call(api, request, "finish", summary=summary)

    with general_task(tmp_path, server, api, steer, llm_max_output_tokens=60) as run:
        assert run.task["error"] == ""
        assert "cut off" in run.blob(run.bodies("move")[0]["unusable"])
        assert run.task["proposal"]["summary"] == "Done."


def test_a_real_model_that_chooses_for_itself_ends_in_a_proposal(tmp_path):
    with (
        LlamaCpp(tmp_path, os.environ["CHAT_MODEL"], 8192) as server,
        run_task(
            tmp_path,
            server,
            lambda *_: {},
            *("review this PR for security issues", "--context", FLAWED_DIFF),
            llm_model="local",
            llm_key=server.key,
            llm_max_output_tokens=os.environ.get("CHAT_MODEL_REPLY_TOKENS", ""),
        ) as run,
    ):
        assert {exchange.status for exchange in run.exchanges} == {200}
        assert run.task["proposal"]["findings"]
