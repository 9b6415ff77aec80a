"""Services die and come back, and no step runs twice or off the record."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from harness import SERVICES, Pause, docker, eventually, has_docker, live_paths, need
from repos import add_chore, new_repo

SLOW_CHORE = """
tools = ["run_command"]
max_steps = 9
steps = [
  {title = "first", tool = "run_command", arguments = '{"command": "touch one"}'},
  {title = "slow", tool = "run_command", arguments = '{"command": "ls one && (PAUSE; true)"}'},
]"""


def start_slow_task(vault, pause):
    vault.write("chores/slow.toml", SLOW_CHORE.replace("PAUSE", str(pause)))
    task_id = vault.json("submit", "go", "--chore", "slow")["task_id"]
    vault.until(
        task_id, lambda task: len(task["steps"]) == 2 and task["steps"][1]["start"]
    )
    return task_id


def outcomes(task):
    return [(step["title"], step["outcome"]) for step in task["steps"]]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restarted_gateway_resumes_and_wait_survives_it(new_vault, how):
    vault, pause = new_vault().up(), Pause()
    task_id = start_slow_task(vault, pause)
    interrupted = pause.wait()
    waiter = vault.spawn("status", task_id, "--wait", "--json")
    vault.kill("gateway", how)
    pause.release(besides=interrupted)
    task = json.loads(waiter.communicate(timeout=90)[0])
    assert task["state"] == "done"
    assert outcomes(task) == [
        ("first", "exited"),
        ("slow", "interrupted"),
        ("slow", "exited"),
    ]
    assert "INTERRUPTED — slow" in vault.run("verify", task_id).text


def test_a_task_that_loses_its_executor_starts_again_on_the_record(new_vault, backend):
    vault, pause = new_vault(sandbox=backend).up(), Pause()
    task_id = start_slow_task(vault, pause)
    interrupted = pause.wait()
    vault.kill("executor")
    pause.release(besides=interrupted)
    task = vault.until(task_id)
    assert task["state"] == "done"
    assert outcomes(task)[1] == ("slow", "interrupted")
    assert outcomes(task)[-2:] == [("first", "exited"), ("slow", "exited")]
    assert "Restarted from its base" in vault.run("verify", task_id).text


def test_a_patch_whose_container_is_removed_is_made_again(new_vault, tmp_path):
    need(has_docker(), "Docker")
    vault = new_vault(sandbox="docker").up()

    def maker(number):
        """The container of that step, once it is comparing app.py."""

        def probe():
            for container in docker("ps", "-q", "--filter", vault.label()).split():
                if "--refresh\n" in docker("top", container, check=False):
                    return container

        vault.until(
            task_id,
            lambda task: len(task["steps"]) > number and task["steps"][number]["start"],
        )
        return eventually(probe, "git at work")

    # Git reads all of the sparse file, which holds the step open.
    add_chore(vault, "echo new > new.txt; truncate -s 100G app.py")
    options = ("--chore", "change", "--repo", new_repo(tmp_path))
    task_id = vault.json("submit", "change it", *options)["task_id"]
    docker("rm", "-f", maker(1))
    # The step may end first, and take this command with it.
    release = "cd /repo; git show HEAD:app.py > app.py"
    docker("exec", maker(2), "sh", "-c", release, check=False)

    task = vault.until(task_id)
    assert task["state"] == "awaiting_approval", task["error"]
    assert [step["outcome"] for step in task["steps"]] == [
        "exited",
        "sandbox_lost",
        "exited",
    ]
    assert task["proposal"]["patch"].endswith("@@ -0,0 +1 @@\n+new\n")
    assert (
        vault.json("approve", "--yes", task_id, "--acknowledge-blocks")["state"]
        == "done"
    )
    vault.run("verify", task_id)


def test_a_restarted_executor_removes_its_own_leftovers_and_nobody_elses(
    new_vault, backend
):
    ours, theirs = new_vault(sandbox=backend).up(), new_vault(sandbox=backend).up()
    our_step, their_step = Pause(), Pause()
    lost, safe = (
        ours.start(f"exec {our_step}"),
        theirs.start(f"echo kept > f; exec {their_step}"),
    )
    if backend == "docker":
        old = set(docker("volume", "ls", "-q", "--filter", ours.label()).split())
    ours.kill("executor")
    task = ours.until(lost)
    assert (task["state"], task["outcome"]) == ("failed", "interrupted")
    assert ours.kinds(lost).count("step_start") == 1
    eventually(lambda: not our_step.pids(), "the end of the old step")
    assert ours.exec("true")["exit_code"] == 0
    assert their_step.pids() and theirs.json("status", safe)["state"] == "running"
    if backend == "docker":
        assert old and not old & set(docker("volume", "ls", "-q").split())
        ours.down()
        assert docker("ps", "-aq", "--filter", ours.label()) == ""
        assert docker("volume", "ls", "-q", "--filter", ours.label()) == ""


def test_what_a_dying_bubblewrap_leaves_in_its_cgroup_is_killed(new_vault):
    vault = new_vault(sandbox="bubblewrap").up()
    vault.need_limit("pids")
    pause = Pause()
    task_id = vault.start(f"exec {pause}")
    (step,) = pause.wait()
    name = re.search(r"agent-vault-[\w-]+", Path(f"/proc/{step}/cgroup").read_text())[0]
    with subprocess.Popen(["sleep", "100"]) as orphan:
        # With cgroups v1 it is below a controller.
        places = live_paths("/sys/fs/cgroup", f"*/{name}") or [f"/sys/fs/cgroup/{name}"]
        Path(places[0], "cgroup.procs").write_text(str(orphan.pid))
        vault.run("cancel", task_id)
        assert orphan.wait(60) == -signal.SIGKILL


def test_evidence_is_spooled_while_the_ledger_is_down(new_vault):
    vault, pause = new_vault().up(), Pause()
    task_id = vault.start(f"{pause}; echo x > /etc/x; echo late")
    supervisor = vault.info["pid"]
    os.kill(supervisor, signal.SIGSTOP)
    try:
        os.kill(vault.pid("ledger"), signal.SIGKILL)
        pause.release()
        spool = vault.home / "executor/spool"
        eventually(
            lambda: len(list(spool.glob("*.pb"))) == 2, "the evidence and the result"
        )
        refused = vault.http("POST", "/submit", {"command": ["true"]})
        assert (
            refused.status,
            "ledger cannot be reached" in refused.json["error"],
        ) == (503, True)
        vault.run("verify", code=3)
    finally:
        os.kill(supervisor, signal.SIGCONT)
    task = vault.until(task_id)
    assert (task["state"], task["stdout"], task["blocks"][0]["target"]) == (
        "done",
        "late\n",
        "/etc/x",
    )
    assert len(vault.json("list")["tasks"]) == 1
    vault.run("verify")


def relay(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def forward_to_docker(listener):
    with contextlib.suppress(OSError):
        while True:
            client, engine = listener.accept()[0], socket.socket(socket.AF_UNIX)
            engine.connect("/var/run/docker.sock")
            for ends in ((client, engine), (engine, client)):
                threading.Thread(target=relay, args=ends, daemon=True).start()


def test_with_docker_down_a_task_waits_and_the_back_end_never_switches(
    new_vault, tmp_path
):
    need(has_docker(), "Docker")
    vault = new_vault().up()
    vault.down()
    vault.env["AGENT_VAULT_DOCKER_SOCKET"] = str(tmp_path / "d.sock")
    assert "Docker cannot be reached" in vault.up().info["warnings"][0]
    assert "there is no socket" in vault.run("doctor", code=1).text
    task_id = vault.http("POST", "/submit", {"command": ["true"]}).json["task_id"]
    vault.until(task_id, lambda task: "Docker cannot be reached" in task["waiting"])
    assert "step_start" not in vault.kinds(task_id)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "d.sock"))
        listener.listen()
        threading.Thread(
            target=forward_to_docker, args=(listener,), daemon=True
        ).start()
        assert vault.until(task_id)["steps"][0]["start"]["backend"] == "docker"
        vault.down()


def test_where_there_is_no_docker_the_default_is_bubblewrap(new_vault):
    assert new_vault(docker_socket="/nowhere").up().info["sandbox"] == "bubblewrap"


def test_each_service_stops_cleanly_and_returns_at_the_same_address(new_vault):
    vault = new_vault().up()
    for service in SERVICES:
        vault.kill(service, signal.SIGTERM)
    task = vault.review()
    for service in SERVICES:
        lines = [
            json.loads(line)
            for line in (vault.home / f"logs/{service}.log").read_text().splitlines()
        ]
        assert "stopped" in [line["message"] for line in lines]
        assert task["task_id"] in [line.get("task_id") for line in lines]
        assert (
            len({line["grpc"] for line in lines if line["message"] == "listening"}) == 1
        )


def test_queued_tasks_survive_down_and_up(new_vault):
    vault = new_vault(workers=1).up()
    running = vault.start("sleep 300")
    queued = vault.http("POST", "/submit", {"command": ["echo", "hi"]}).json["task_id"]
    vault.down()
    assert "not running" in vault.run("list", code=3).text
    vault.up()
    assert vault.until(queued)["stdout"] == "hi\n"
    assert vault.until(running)["outcome"] == "interrupted"
    vault.run("verify")
