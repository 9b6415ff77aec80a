"""The planner against each provider's ways, through its three adapters."""

import pytest
from harness import Pause
from models import Call, Cut, ScriptedModel, Turn
from models.script import NO_CREDIT, Slow
from repos import new_repo

EDIT = Turn(
    "I will add it.",
    [
        Call("write_file", {"path": "schema.xml", "content": "</database>\n"}),
        Call("run_command", {"command": "cat schema.xml; grep -r nothing-here ."}),
    ],
    reasoning="It is missing.",
)
FINISH = Turn(calls=[Call("finish", {"summary": "Added."})], reasoning="Done.")
PATCH = "+</database>\n"


@pytest.fixture
def provider(request):
    with ScriptedModel(*request.param.split("/"), realistic_usage=True) as server:
        yield server
        assert server.violations == []


@pytest.fixture
def start(new_vault, provider):
    def up(**settings):
        return new_vault(sandbox="bubblewrap", **provider.settings, **settings).up()

    return up


def work(vault, tmp_path, code=0):
    repo = new_repo(tmp_path)
    return vault.json("submit", "fix it", "--repo", repo, "--wait", code=code)


@pytest.mark.parametrize("provider", ["responses", "anthropic"], indirect=True)
def test_a_failed_check_comes_back_as_the_result_of_finish(start, provider, tmp_path):
    vault = start()
    vault.write("gateway.toml", "[defaults]\ntest = '! git grep database'\n")
    mend = Call("run_command", {"command": "echo '<a/>' > schema.xml"})
    provider.script = [EDIT, FINISH, Turn(calls=[mend]), FINISH]
    assert work(vault, tmp_path)["proof"]["proved"]
    told = provider.conversation(2).results[-1]
    assert "'test' failed with your patch" in told and "</database>" in told


@pytest.mark.parametrize(
    "provider", ["chat/gemini", "chat/azure", "anthropic/budget"], indirect=True
)
def test_a_task_ends_in_its_patch_and_is_charged_in_full(start, provider, tmp_path):
    provider.script = [EDIT, FINISH]
    task = work(start(), tmp_path)
    assert PATCH in task["proposal"]["patch"] and task["audit"]["by_model"]
    assert "\n</database>\n" in provider.conversation(-1).results[1]
    total = provider.total
    assert task["spent"]["tokens"] == total.prompt_tokens + total.completion_tokens
    assert task["cost_unknown"]


@pytest.mark.parametrize("provider", ["chat/deepseek"], indirect=True)
def test_a_review_begins_with_no_call_that_the_model_did_not_make(start, provider):
    provider.script = [FINISH]
    assert start().review()["proposal"]["cut_short"] == ""
    assert len(provider.requests) == 1


@pytest.mark.parametrize("provider", ["chat", "responses", "anthropic"], indirect=True)
def test_bad_replies_and_then_no_credit_cost_no_work(start, provider, tmp_path):
    stray = Call("run_command", {"command": "touch stray"})
    provider.script = [
        Turn("Let me think.", reasoning="Hm."),
        Turn(calls=[Call("run_command", '{"command": "touch str')], reasoning="Hm."),
        Turn(reasoning="Too long a thought.", cut_off=True),
        Cut(Turn(calls=[stray, stray]), cleanly=True),
        EDIT,
        NO_CREDIT,
    ]
    task = work(start(), tmp_path, code=1)
    proposal = task["proposal"]
    assert PATCH in proposal["patch"] and "stray" not in proposal["patch"]
    assert [gap["reason"] for gap in proposal["incomplete"]] == ["model_failed"]
    assert provider.conversation(3).cap > provider.conversation(2).cap


@pytest.mark.parametrize("provider", ["chat", "responses", "anthropic"], indirect=True)
def test_a_last_turn_follows_calls_that_did_not_run(start, provider, tmp_path):
    provider.script = [EDIT, FINISH]
    vault = start()
    vault.write("gateway.toml", "[budget.task]\nsteps = 1")
    proposal = work(vault, tmp_path, code=1)["proposal"]
    assert PATCH in proposal["patch"] and proposal["summary"].endswith("Added.")
    assert "did not run" in provider.conversation(-1).results[1]


@pytest.mark.parametrize("provider", ["chat/ollama"], indirect=True)
def test_ollamas_small_window_is_found_out(start, provider, tmp_path):
    provider.script = [lambda: FINISH]
    lines = "".join(f"+line {number} of the change\n" for number in range(1000))
    (tmp_path / "diff").write_text(
        f"--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1,1000 @@\n{lines}"
    )
    start().review(tmp_path / "diff")
    parts = [provider.told(index) for index in range(1, len(provider.requests))]
    assert max(map(len, parts)) < 4096 * 3
    assert all(f"{line}\n" in "".join(parts) for line in lines.splitlines())


@pytest.mark.parametrize("provider", ["chat"], indirect=True)
def test_a_reply_that_keeps_streaming_does_not_time_out(start, provider):
    provider.script = [Slow(FINISH, seconds=3)]
    task = start(llm_timeout="2s").json("submit", "think", "--wait")
    assert (task["proposal"]["summary"], len(provider.requests)) == ("Added.", 1)


@pytest.mark.parametrize("provider", ["anthropic"], indirect=True)
def test_thinking_goes_back_after_the_gateway_or_the_ledger_is_killed(start, provider):
    pause = Pause()
    waits = Turn(calls=[Call("run_command", {"command": str(pause)})], reasoning="Hm.")
    provider.script = [waits, waits, FINISH]
    vault = start()
    task_id = vault.json("submit", "fix it")["task_id"]
    first = pause.wait()
    vault.kill("gateway")
    pause.wait(besides=first)
    vault.kill("ledger")
    pause.release(besides=first)
    assert vault.until(task_id)["proposal"]["summary"] == "Added."
    turns = provider.requests[-1]["messages"][1::2]
    assert [turn["content"][0]["type"] for turn in turns] == ["thinking"] * 2
    assert provider.refusals == []


@pytest.mark.parametrize("provider", ["chat"], indirect=True)
def test_the_model_is_told_that_tmp_does_not_last(start, provider):
    commands = "echo echo kept | tee /tmp/a > ~/a", "sh ~/a", "bash /tmp/a"
    calls = [Call("run_command", {"command": command}) for command in commands]
    provider.script = [Turn(calls=calls), FINISH]
    start().json("submit", "fix it", "--wait")
    seen = provider.conversation(-1)
    assert "/tmp, the working directory" in seen.instructions
    assert "\nkept\n" in seen.results[1] and "/tmp is emptied" in seen.results[2]
