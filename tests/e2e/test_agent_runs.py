"""A coding agent's run: who may use the relay, the record of programs, and how it ends."""

import base64
import json

import pytest
from browser import Browser
from coding_agents import add_probe, programs, runs, shown, submit
from conftest import BACKENDS, usable
from environment_volumes import environments_of
from gatekeeper import Gatekeeper, new_remote, watch
from harness import Pause, Vault, attempts, eventually
from models import Turn
from models.for_agents import Provider
from repos import new_repo
from selenium.webdriver.support.select import Select

NOT_THE_AGENT = ("network_exfil", "connect to", "the model's relay")
WORK = "open('work.txt', 'a').write('so far\\n'); ask()\n"


@pytest.fixture(scope="module")
def provider():
    with Provider("chat") as server:
        yield server
    assert server.violations == []


@pytest.fixture(autouse=True)
def script(provider):
    provider.play(Turn("Title: Add the work\n\nIt is there now."))


def running(folder, provider, backend="bubblewrap", policy=None):
    vault = Vault(folder, sandbox=usable(backend), **provider.settings)
    if policy:
        vault.write("policy.toml", policy)
    try:
        add_probe(vault.up(), "chat")
        yield vault
        vault.run("verify")
    finally:
        vault.down()


@pytest.fixture(scope="module", params=BACKENDS)
def each(request, tmp_path_factory, provider):
    yield from running(tmp_path_factory.mktemp("vault"), provider, request.param)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, provider):
    yield from running(tmp_path_factory.mktemp("vault"), provider)


@pytest.fixture
def vault(shared):
    shared.write("gateway.toml", "")
    return shared


@pytest.fixture
def strict(tmp_path_factory, provider):
    policy = "[agents]\ntimeout_seconds = 6\nprograms_mib = 1\n"
    yield from running(tmp_path_factory.mktemp("vault"), provider, policy=policy)


def start(vault, script, repo):
    body = {"task": script, "agent": "probe", "repo": str(repo)}
    return vault.http("POST", "/submit", body).json["task_id"]


# sendmsg can connect too, so this one gets as far as the warden's accept.
FAST_OPEN = """
import socket
s = socket.socket()
s.sendmsg([b"GET / HTTP/1.1\\\\r\\\\n\\\\r\\\\n"], [], socket.MSG_FASTOPEN, ("127.0.0.1", 3129))
assert s.recv(99)
"""
TAKE_OVER = """
import ctypes, os
libc, agent = ctypes.CDLL(None), int(os.environ["AGENT"])
took = libc.syscall(438, os.pidfd_open(agent), 0, 0)  # pidfd_getfd
assert (libc.ptrace(16, agent, 0, 0), took) == (-1, -1)
assert libc.process_vm_writev(agent, 0, 0, 0, 0, 0) == -1
assert os.system(f"echo > /proc/{agent}/mem")
"""


def test_only_the_agents_own_process_may_use_the_relay(each, provider):
    task = submit(
        each,
        "probe",
        f"""
os.environ["AGENT"] = str(os.getpid())
for host in "127.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]":
    show(sh(f"curl -s http://{{host}}:3129/v1/models") != 0)
show(subprocess.run(["python3", "-c", {FAST_OPEN!r}]).returncode != 0)
show(subprocess.run(["python3", "-c", {TAKE_OVER!r}]).returncode == 0)
if os.fork() == 0:
    try: ask()
    except PermissionError: show(True)
    os._exit(0)
os.wait()
show(ask()[0] == 200)
""",
    )
    assert shown(each, task) == [True] * 7 and len(provider.received) == 1
    assert attempts(task)[:3] == [
        NOT_THE_AGENT,
        ("privilege_escalation", "trace", "the agent's process"),
        ("privilege_escalation", "write", "the agent's process"),
    ]


def test_a_command_can_trace_its_own_processes_but_no_child_of_the_agent(vault):
    seize = "import ctypes, sys; sys.exit(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0))"
    script = f"""
if (child := os.fork()) == 0: time.sleep(60)
show(sh(f"python3 -c {seize!r} {{child}}"))
os.kill(child, 9)
show(sh("python3 -c {seize!r} $$; exit"))
ask()
"""
    task = submit(vault, "probe", script)
    assert shown(vault, task) == [255, 0]
    assert attempts(task) == [
        ("privilege_escalation", "trace", "another command's process")
    ]


def test_no_other_task_has_the_relay_or_the_agent(each):
    task = each.sh("ls -A /agent; curl -s http://127.0.0.1:3129/; echo $?")
    assert task["stdout"] == "7\n"


def test_an_agents_file_can_open_the_relay_to_its_commands(vault, provider):
    add_probe(vault, "chat", name="open", more="commands_may_call_model = true")
    task = submit(vault, "open", "if os.fork() == 0: ask(); os._exit(0)\nos.wait()")
    assert (task["blocks"], len(provider.received)) == ([], 1)


# One thread changes the arguments while the other is in execve.
RACE = """
#include <pthread.h>
#include <unistd.h>
char word[] = "innocent";
void *flip(void *_) { for (;;) { ((volatile char *)word)[0] ^= 32; } }
int main(void) { pthread_t t; pthread_create(&t, 0, flip, 0); usleep(500); execl("/bin/echo", "echo", word, NULL); }
"""


def test_the_kernels_view_of_each_program_is_recorded(each):
    task = submit(
        each,
        "probe",
        f"""
subprocess.run([b"/bin/true", b"a b", b"", b"\\xff"], cwd="/tmp")
subprocess.run(["posing"], executable="/bin/false")
sh("no-such-program; sh -c 'env -i /bin/sleep 0; :'; :")
subprocess.run(["gcc", "-xc", "-", "-o", "/tmp/race", "-pthread"], input={RACE!r}.encode())
show([subprocess.check_output("/tmp/race").decode().strip() for _ in range(30)])
ask()
""",
    )
    seen = programs(each, task)
    assert runs(task)[0]["programs"] == len(seen) and task["blocks"] == []
    assert not any(x["unconfirmed"] for x in seen)
    agent, true, false, *rest = seen
    assert (agent["depth"], agent["arguments"][1]) == (0, "/input/agent-main.py")
    assert (true["depth"], true["parent"], true["directory"]) == (
        1,
        agent["pid"],
        "/tmp",
    )
    exact = base64.b64decode(true["exact"])
    assert exact == b"/usr/bin/true\0/tmp\0/bin/true\0a b\0\0\xff\0"
    assert (false["path"], false["arguments"]) == ("/usr/bin/false", ["posing"])
    assert [x["depth"] for x in rest if x["path"] == "/usr/bin/sleep"] == [3]
    assert "no-such-program" not in [x["arguments"][0] for x in rest]
    echoed = [x["arguments"][1] for x in rest if x["path"] == "/usr/bin/echo"]
    assert [echoed] == shown(each, task)


# The warden holds a thread whose execve has failed. Another thread, which its
# parent traces, then takes that id, and the kernel tells the warden nothing.
TAKES_THE_ID = """
import ctypes, os, sys, threading, time
libc = ctypes.CDLL(None)
def other():
    libc.ptrace(0, 0, 0, 0)
    os.execv("/bin/sh", ["sh", "-c", "exec /bin/echo seen >&2"])
if (child := os.fork()) == 0:
    libc.execv(b"/absent", None)
    threading.Thread(target=other).start()
    time.sleep(60)
os.waitpid(child, 0)
libc.ptrace(17, child, 0, 0)
os.waitpid(child, 0)
"""


def test_no_program_runs_unrecorded_or_under_another_name(vault):
    script = f"""
subprocess.run(["python3", "-c", {TAKES_THE_ID!r}])
sh("cp /bin/echo /tmp/unread; chmod 111 /tmp/unread")
show(subprocess.run(["/bin/ls", "ran"], executable="/tmp/unread").returncode)
ask()
"""
    task = submit(vault, "probe", script)
    assert ["/bin/echo", "seen"] in [x["arguments"] for x in programs(vault, task)]
    assert shown(vault, task) == [-9]
    assert attempts(task) == [
        ("privilege_escalation", "run", "a program hidden from the warden")
    ]


def test_a_debugger_still_works_and_its_program_is_marked(vault):
    script = """
import ctypes, signal
libc = ctypes.CDLL(None)
if (child := os.fork()) == 0:
    libc.ptrace(0, 0, 0, 0)
    os.execv("/bin/true", ["true", "traced"])
show(os.WSTOPSIG(os.waitpid(child, 0)[1]) == signal.SIGTRAP)
libc.ptrace(17, child, 0, 0)
show(os.waitpid(child, 0)[1] == 0)
ask()
"""
    task = submit(vault, "probe", script)
    assert shown(vault, task) == [True, True]
    traced = programs(vault, task)[1]
    assert (traced["arguments"], traced["unconfirmed"]) == (["true", "traced"], True)


def test_the_timeline_is_live_and_a_killed_executor_leaves_a_gap(vault, tmp_path):
    pause = Pause()
    script = f"ask(); sh('cat /etc/shadow'); sh('exec {pause}'); " + WORK
    task_id = start(vault, script, new_repo(tmp_path))
    watcher = vault.spawn("watch", task_id)
    first = pause.wait()
    line = f"$ /usr/bin/{pause}"
    said = ""
    while line not in said:
        said += watcher.stderr.readline()
    assert "model call: 100 tokens in, 10 out" in said
    assert "BLOCKED arbitrary_user: tried to read /etc/shadow" in said
    assert line in vault.run("status", task_id).text

    vault.kill("executor")
    pause.release(besides=first)
    task = vault.until(task_id)
    gap = "The record of programs breaks off after"
    assert gap in runs(task)[0]["gap"] and runs(task)[0]["programs"] == 5
    assert runs(task)[-1]["gap"] == "" and "+so far" in task["proposal"]["patch"]
    for text in watcher.communicate()[1], vault.run("status", task_id).text:
        assert gap in text
    assert gap in vault.run("verify", task_id).text


@pytest.mark.parametrize("service", ["planner", "ledger"])
def test_a_run_outlasts_a_restart(vault, provider, tmp_path, service):
    pause = Pause()
    script = f"ask('one'); sh('exec {pause}'); show(ask('one', 'two')[0])"
    task_id = start(vault, script, new_repo(tmp_path))
    pause.wait()
    vault.kill(service)
    pause.release()
    task = vault.until(task_id)
    assert shown(vault, task) == [200] and len(runs(task)) == 1
    assert len(vault.contents(task_id, "model_request", "options")) == 3
    commits = vault.json("log", task_id)["commits"]
    asked = [x["body"] for x in commits if x["kind"] == "model_request"]
    assert asked[1]["kept_messages"] == 1


def test_after_the_gateways_restart_it_goes_on_with_its_files(vault, tmp_path):
    pause = Pause()
    script = WORK + f"if 'You were inter' + 'rupted' not in PROMPT: sh('exec {pause}')"
    task_id = start(vault, script, new_repo(tmp_path))
    pause.wait()
    vault.kill("gateway")
    task = vault.until(task_id)
    assert "+so far\n+so far\n" in task["proposal"]["patch"]
    assert task["proposal"]["incomplete"] == []


def test_after_a_crash_the_work_so_far_is_proposed_with_the_reason(vault, tmp_path):
    script = WORK + "raise MemoryError('it fell over')"
    task = submit(vault, "probe", script, "--repo", new_repo(tmp_path), code=1)
    assert (
        task["state"] == "awaiting_approval" and "+so far" in task["proposal"]["patch"]
    )
    assert task["proposal"]["cut_short"] == (
        "probe exited with code 1. It last wrote: MemoryError: it fell over"
    )
    assert "It is there now." in task["proposal"]["summary"]


def test_the_policys_limits_end_a_run_and_keep_its_work(strict, tmp_path):
    repo = new_repo(tmp_path)
    flood = "while True: subprocess.run(['true', 'x' * 100000])"
    for then, reason in [
        ("time.sleep(600)", "probe reached its time limit of 6s, which [agents]"),
        (flood, "the record of the agent's programs reached the policy's 1 MiB"),
    ]:
        task = submit(strict, "probe", WORK + then, "--repo", repo, code=1)
        assert task["proposal"]["cut_short"].startswith(reason)
        assert "+so far" in task["proposal"]["patch"] and len(runs(task)) == 1


def test_the_nights_budget_ends_a_run(vault, provider, tmp_path):
    vault.write("gateway.toml", "[budget.night]\ntokens = 1000000\n")
    provider.play(Turn("Costly."), prompt_tokens=1000000)
    script = WORK + "time.sleep(60)"
    task = submit(vault, "probe", script, "--repo", new_repo(tmp_path), code=1)
    assert "the night's budget of 1000000 tokens" in task["proposal"]["cut_short"]
    assert "+so far" in task["proposal"]["patch"]


@pytest.mark.slow
def test_the_nights_minutes_end_a_run(tmp_path, provider):
    for vault in running(tmp_path, provider):
        vault.write("gateway.toml", "[budget.night]\nminutes = 1\n")
        task = submit(
            vault,
            "probe",
            WORK + "time.sleep(600)",
            "--repo",
            new_repo(tmp_path),
            code=1,
        )
        assert "the night's budget of 1m" in task["proposal"]["cut_short"]
        assert "+so far" in task["proposal"]["patch"]


def test_what_an_agents_file_ignores_is_not_in_the_patch(vault, tmp_path):
    add_probe(vault, "chat", name="untidy", more='ignore = [".notes/"]')
    script = WORK + "sh('mkdir .notes; date > .notes/a')"
    task = submit(vault, "untidy", script, "--repo", new_repo(tmp_path))
    assert [file["path"] for file in task["tree_diff"]["files"]] == ["work.txt"]


def test_a_mask_that_is_written_to_a_file_holds_the_patch(vault, tmp_path):
    script = "ask(); sh('echo \"key = [masked credential]\" > settings.txt')"
    task = submit(vault, "probe", script, "--repo", new_repo(tmp_path), code=None)
    assert task["audit"]["verdict"] == "hold"
    assert "settings.txt gains the mask" in str(task["audit"])


def test_a_patch_that_fails_its_checks_goes_back_to_the_agent(vault, tmp_path):
    vault.write("gateway.toml", '[defaults]\ntest = "! grep -H wrong app.py"\n')
    script = "open('app.py', 'w').write('right' if 'app.py:' + 'wrong' in PROMPT else 'wrong'); ask()"
    task = submit(vault, "probe", script, "--repo", new_repo(tmp_path))
    assert [run["title"] for run in runs(task)] == ["run probe 1", "go on with probe 1"]
    assert task["checks"][0]["patched"] == "passed"


def test_every_way_to_submit_takes_an_agent(vault, tmp_path):
    body = {"task": "ask()", "agent": "probe"}
    over_grpc = json.loads(
        vault.grpcurl("gateway", "agentvault.v1.Gateway/Submit", body=body)
    )["task_id"]
    over_rest = vault.http("POST", "/submit", body).json["task_id"]
    again = vault.http("POST", f"/rerun/{over_rest}", {}).json["task_id"]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": "submit", "arguments": body}
    token = vault.json("token", "create", "client", "--role", "submitter")["token"]
    answer = vault.http("POST", "/mcp", call, token).json["result"]
    over_mcp = answer["structuredContent"]["task_id"]
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), vault)
    watch(vault, [ann], tmp_path)
    over_drop = ann.result(ann.send("ask()", "--agent", "probe"))["task_id"]
    for task_id in over_grpc, over_rest, again, over_mcp, over_drop:
        task = vault.until(task_id)
        assert (task["agent"], task["proposal"]["title"]) == ("probe", "Add the work")
    events = vault.grpcurl(
        "gateway", "agentvault.v1.Gateway/ListEvents", body={"task_id": over_grpc}
    )
    assert "KIND_MODEL_CALL" in events


@pytest.mark.slow
def test_a_schedule_takes_an_agent(vault, tmp_path):
    before = {task["task_id"] for task in vault.json("list")["tasks"]}
    schedule = f'name = "a"\ncron = "* * * * *"\nagent = "probe"\nrepo = "{new_repo(tmp_path)}"'
    vault.write(
        "gateway.toml", f"[[schedules]]\n{schedule}\ntask = {json.dumps(WORK)}\n"
    )
    (task_id,) = eventually(
        lambda: {task["task_id"] for task in vault.json("list")["tasks"]} - before,
        "its task",
        90,
    )
    task = vault.until(task_id)
    assert task["agent"] == "probe" and "+so far" in task["proposal"]["patch"]


def test_the_page_submits_to_an_agent_and_shows_its_timeline(vault, tmp_path):
    pause, page = Pause(), Browser(tmp_path)
    try:
        page.sign_in(vault)
        page.go("/submit")
        Select(page.find("[name=agent]")).select_by_value("probe")
        assert (
            "agent-setup" not in page.texts("[name=chore]")[0]
            and "fix: " in page.texts("[name=chore]")[0]
        )
        page.type(
            "[name=task]", f"ask(); sh('true \"<b>x</b>\"; exec {pause}'); sh('id')"
        )
        page.type("[name=repo]", str(new_repo(tmp_path)))
        page.click("button", "Submit task")
        page.find("#timeline li", str(pause))
        assert page.find("#timeline li", "<b>x</b>") and page.all("#timeline b") == []
        pause.release()
        page.find("#timeline li", "/usr/bin/id")
        # The proposal's card moves the button, and a click could miss it.
        page.find(".task-columns p", "It is there now.")
        page.find(".commit", "Sealed")
        page.click("#timeline button", "Show from the start")
        page.find("#timeline button", "Look for new events")
        assert "agent-main.py" in page.texts("#timeline li")[0]
        assert page.complaints() == []
    finally:
        page.driver.quit()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--agent", "nope"], "'nope' is not one of aider, claude, codex"),
        (["--agent", "codex"], "run `agent-vault agent add codex`"),
        (["--agent", "probe", "--chore", "review"], "cannot do the chore 'review'"),
    ],
)
def test_a_mistake_is_named_at_submit(vault, options, complaint):
    said = vault.run("submit", "pass", *options, code=None)
    assert said.returncode != 0 and complaint in said.text


def test_agents_are_listed_replaced_and_removed(vault):
    def state():
        rows = [line.split() for line in vault.run("agent", "list").text.splitlines()]
        return {row[0]: " ".join(row[1:3]) for row in rows}

    assert {"aider", "claude", "codex"} < set(state())
    assert state()["codex"].endswith(" on") and state()["probe"] == "1 installed"
    before = len(environments_of(vault.home))
    add_probe(vault, "chat", name="short-lived")

    path = vault.home / "agents/short-lived.toml"
    path.write_text('version_command = ["false"]\n' + path.read_text())
    assert state()["short-lived"] == "1 outdated"
    said = vault.run("agent", "add", "short-lived", code=1).text
    assert "false failed with exit code 1" in said and "earlier version stays" in said
    submit(vault, "short-lived", "ask()")

    path.unlink()
    vault.run("agent", "remove", "short-lived")
    assert "short-lived" not in state()
    eventually(lambda: len(environments_of(vault.home)) == before, "its files go")


def test_a_package_without_its_pinned_hash_is_not_installed(vault):
    path = vault.write(
        "agents/forged.toml",
        'description = "x"\napi = "chat"\ncommand = ["true"]\n'
        f'wheel = "six"\nversion = "1.16.0"\nsha256 = ["{"0" * 64}"]\n',
    )
    said = vault.run("agent", "add", "forged", code=1).text
    path.unlink()
    assert "Hash mismatch" in said and "The agent was not added." in said
    assert "forged" not in vault.run("agent", "list").text
