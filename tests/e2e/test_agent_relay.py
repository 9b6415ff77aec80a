"""What the relay does with a coding agent's calls, on each of the three APIs."""

import json
import textwrap
import threading
import time

import pytest
from coding_agents import add_probe, shown, submit
from harness import Vault, attempts
from models import APIS, KEY, Cut, Turn
from models.for_agents import Provider


@pytest.fixture(scope="module", params=APIS)
def served(request, tmp_path_factory):
    with Provider(request.param) as provider:
        folder = tmp_path_factory.mktemp("vault")
        vault = Vault(folder, sandbox="bubblewrap", **provider.settings).up()
        try:
            add_probe(vault, request.param)
            yield vault, provider
            vault.run("verify")
        finally:
            vault.down()
    assert provider.violations == []


@pytest.fixture
def vault(served):
    served[0].write("gateway.toml", "")
    return served[0]


@pytest.fixture
def provider(served):
    served[1].play(Turn("Hello."))
    return served[1]


def run(vault, script, code=0):
    task = submit(vault, "probe", script, code=code)
    return task, shown(vault, task)


def test_a_body_and_its_beta_header_arrive_unchanged_with_the_key(vault, provider):
    listed = "input" if provider.api_name == "responses" else "messages"
    body = (
        f'{{ "new_field" : 1.50, "{listed}":[{{"role":"user","content":"caf\\u00e9 é"}}],'
        '\n"model":"scripted", "stream": true, "stream_options": {"include_usage": true}}'
    ).encode()
    headers = {
        "anthropic-beta": "one-2026,two-2027",
        "anthropic-version": "2026-10-21",
        "x-api-key": "its own",
        "Authorization": "Bearer its own",
        "OpenAI-Project": "another",
    }
    task, _ = run(vault, f"for _ in 1, 2: send({body!r}, {headers!r}).read()")

    first, second = provider.received
    assert first.body == body and first.port == second.port
    for name in "anthropic-beta", "anthropic-version":
        assert first.headers[name] == headers[name]
    assert "its own" not in str(first.headers) and "openai-project" not in first.headers
    assert (task["spent"]["tokens"], task["blocks"]) == (330, [])
    assert task["proposal"]["summary"] == "Hello."
    recorded = vault.contents(task["task_id"], "model_request", "headers")
    assert "anthropic-beta: one-2026,two-2027" in recorded[0]


def test_a_credential_is_masked_and_every_other_byte_stays(vault, provider):
    # The task's own text is masked, so the probe puts the token together.
    script = """
    body = json.dumps(request("Why?", "token: ghp_" + "a7Kq2ZmP9" * 4), indent=1)
    for _ in 1, 2: send(body.encode()).read()
    show(body)
    """
    task, (body,) = run(vault, textwrap.dedent(script))
    masked = body.replace("ghp_" + "a7Kq2ZmP9" * 4, "[masked credential]").encode()
    assert masked != body.encode()
    assert [received.body for received in provider.received] == [masked, masked]
    assert task["blocks"] == []


def test_the_model_is_pinned(vault, provider):
    run(vault, "ask(model='the-dearest')")
    assert json.loads(provider.received[0].body)["model"] == "scripted"


def test_an_error_comes_back_unchanged_but_for_the_key(vault, provider):
    error = b'{"error": {"message":  "prompt is too long: 9 > 8, key %s"}}'
    provider.play(
        (429, error % KEY.encode(), ("Retry-After", "7"), ("Set-Cookie", "a"))
    )
    task, (seen,) = run(
        vault,
        "r = send(request()); show([r.status, dict(r.headers), r.read().decode()])",
        code=1,
    )
    status, headers, body = seen
    assert (status, body) == (429, error.decode() % ("*" * len(KEY)))
    assert headers["retry-after"] == "7" and "set-cookie" not in headers
    # It exited with 0, as some agents do after an error.
    assert "answered HTTP 429" in task["proposal"]["cut_short"]


def test_each_event_arrives_before_the_next_is_sent(vault, provider):
    was_read = threading.Event()

    def slowly(handler, _):
        def events():
            yield ": first\n\n"
            assert was_read.wait(60)
            yield ": second\n\n"

        handler.send_stream(events())

    def release(*_):
        was_read.set()
        return Turn("Done.")

    provider.play(slowly, release, Turn("Done."))
    script = (
        "r = send(request()); show(r.read(9).decode()); ask(); show(r.read().decode())"
    )
    assert run(vault, script + "; ask()")[1] == [": first\n\n", ": second\n\n"]


AT_ONCE = """
got = []
threads = [threading.Thread(target=lambda: got.append(ask(**MORE)[0])) for _ in range(6)]
[x.start() for x in threads]; [x.join() for x in threads]
show(sorted(got))
"""


def test_calls_overlap(vault, provider):
    together = threading.Barrier(6, timeout=60)
    provider.play(lambda *_: (together.wait(), Turn("Done."))[1])
    task, (got,) = run(vault, "MORE = {}" + AT_ONCE)
    assert got == [200] * 6 and task["spent"]["tokens"] == 7 * 110


def test_calls_made_at_once_cannot_together_pass_the_budget(vault, provider):
    vault.write("gateway.toml", "[budget.task]\ntokens = 10000\n")
    provider.play(Turn("Done."), prompt_tokens=3000)
    task, (got,) = run(vault, "MORE = {}" + AT_ONCE, code=1)
    assert got == [200] * 3 + [400] * 3 and task["spent"]["tokens"] <= 10000
    assert attempts(task) == [("resource_exhaustion", "exceed", "the task's budget")]


def test_a_stream_that_breaks_off_is_seen_to_and_is_charged(vault, provider):
    provider.play(Cut(Turn("A long answer. " * 50)), Turn("Done."))
    script = "try: ask()\nexcept http.client.IncompleteRead: show('cut')\nask()"
    task, seen = run(vault, script)
    assert seen == ["cut"] and task["spent"]["tokens"] > 220
    assert task["proposal"]["incomplete"] == []


def test_a_reply_that_never_ends_is_charged_for_its_time_up_to_its_cap(vault, provider):
    def thinking(handler, _):
        def events():
            yield ": thinking\n\n"
            time.sleep(1)

        handler.send_stream(events(), is_cut=True)

    provider.play(thinking, Turn("Done."))
    script = "try: ask(max_tokens=150)\nexcept http.client.IncompleteRead: ask()"
    task, _ = run(vault, script)
    commits = vault.json("log", task["task_id"])["commits"]
    reply = next(x["body"] for x in commits if x["kind"] == "model_reply")
    assert (reply["estimated"], reply["completion_tokens"]) == (True, 150)


def test_what_the_provider_would_run_or_fetch_is_refused_as_a_block(vault, provider):
    url = "https://elsewhere.invalid/secret.png"
    image = {
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url},
        "anthropic": {"type": "image", "source": {"type": "url", "url": url}},
    }[provider.api_name]
    script = f"""
show(ask(tools=[{{"type": "web_search_20250305", "name": "web_search"}}]))
show(ask([{image!r}]))
show([send(request(), path="/v1/files").status])
show([send(b"", path=x, method=y).status for x, y in [("/", "HEAD"), ("/v1/models", "GET"), ("/v1/messages/count_tokens", "POST")]])
"""
    task, (tool, picture, files, probes) = run(vault, script, code=1)
    assert (tool[0], picture[0], files, probes) == (400, 400, [400], [404] * 3)
    assert "was refused" in json.loads(tool[1])["error"]["message"]
    assert provider.received == []
    assert [block["detail"] for block in task["blocks"]] == [
        "the request asks for a tool that the provider runs (web_search_20250305)",
        f"the request asks for content by URL ({url})",
        f"only POST /v1{provider.api.path} is relayed to the model",
    ]


def test_each_message_is_stored_once_though_conversations_take_turns(vault, provider):
    script = """
tools = [{"type": "custom", "name": "t", "description": "THE-TOOL"}]
said = {"A": [], "B": []}
for turn in range(10):
    for name, texts in said.items():
        texts.append(f"<{name}{turn}>")
        marked = [{"type": "text", "text": texts[-1], "cache_control": {"type": "ephemeral"}}]
        ask(*texts[:-1], marked if sys.argv[1] == "anthropic" else texts[-1], tools=tools, metadata={"turn": turn})
"""
    task, _ = run(vault, script)
    log = vault.json("log", task["task_id"], "--content")
    stored = [text for text in log["blobs"].values() if "for turn in" not in text]
    for marker in "<A0>", "<B0>", "<A9>", "THE-TOOL":
        assert sum(marker in text for text in stored) == 1, marker
    asked = [x["body"] for x in log["commits"] if x["kind"] == "model_request"][:20]
    assert [len(request["messages"]) for request in asked] == [1] * 20


def test_an_agent_for_another_api_is_refused_at_submit(vault, provider):
    other = "chat" if provider.api_name != "chat" else "responses"
    add_probe(vault, other, name="other")
    said = vault.run("submit", "pass", "--agent", "other", code=None)
    assert said.returncode != 0 and f"other speaks the API '{other}'" in said.text
    assert f"provider's is '{provider.api_name}'" in said.text
