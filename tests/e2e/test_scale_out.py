"""Several planners, executors and gateways, found by name."""

import hashlib
import json
import signal
import time
from datetime import UTC, datetime

import pytest
from gatekeeper import Gatekeeper, new_remote, watch
from harness import Pause, eventually
from ledger_calls import commits_of, over_tls, sign
from repos import FILES, FLAWED, configure, git, new_repo, review


def write_chore(gateway, *commands):
    steps = "".join(
        f'[[steps]]\ntitle = "s{number}"\ntool = "run_command"\n'
        f"arguments = {json.dumps(json.dumps({'command': command}))}\n"
        for number, command in enumerate(commands)
    )
    (gateway.home / "chores").mkdir(exist_ok=True)
    (gateway.home / "chores/go.toml").write_text(
        f'scripted = true\nproposes_patch = true\ntools = ["run_command"]\nmax_steps = 9\n{steps}'
    )


def submit(cluster, **fields):
    return cluster.http(
        "POST", "/submit", {"task": "go", "chore": "go", **fields}
    ).json["task_id"]


def in_step(cluster, task_id, number):
    cluster.until(
        task_id,
        lambda task: len(task["steps"]) > number and task["steps"][number]["start"],
    )


def holder(executors, task_id):
    def probe():
        return [node for node in executors if task_id in node.said("step started")]

    (found,) = eventually(probe, "the task's executor")
    return found


def outcomes(task):
    return [step["outcome"] for step in task["steps"]]


@pytest.fixture
def fleet(cluster):
    cluster.launch("ledger")
    cluster.planners = [cluster.launch("planner", number) for number in (2, 3)]
    cluster.executors = [cluster.launch("executor", number) for number in (2, 3)]
    cluster.gateway = cluster.launch("gateway")
    yield cluster
    cluster.run("verify")


def test_tasks_spread_and_stay_and_a_dead_planner_costs_nothing(fleet):
    pause = Pause()
    write_chore(fleet.gateway, "touch one", f"{pause}; true", "ls one")
    tasks = []
    for _ in range(2):
        tasks.append(submit(fleet))
        in_step(fleet, tasks[-1], 0)
    assert {holder(fleet.executors, task_id) for task_id in tasks} == set(
        fleet.executors
    )
    eventually(
        lambda: all(
            "Planner.NextMove" in node.get("/metrics")[1] for node in fleet.planners
        ),
        "calls to both planners",
    )
    pause.wait(2)
    fleet.planners[0].signal(signal.SIGKILL)
    pause.release(2)
    for task_id in tasks:
        assert outcomes(fleet.until(task_id)) == ["exited"] * 3
        assert holder(fleet.executors, task_id).said("step started").count(task_id) == 3


def test_a_new_executor_is_found_and_a_full_one_is_passed_over(cluster):
    cluster.launch("ledger")
    full = cluster.add("executor", 2)
    (full.home / "policy.toml").write_text("host.free_disk_mib_per_step = 100000000")
    full.start().ready()
    cluster.launch("gateway")
    task_id = cluster.http("POST", "/submit", {"command": ["true"]}).json["task_id"]
    cluster.until(task_id, lambda task: "free disk" in task["waiting"])
    roomy = cluster.launch("executor", 3)
    assert cluster.until(task_id)["exit_code"] == 0
    assert holder([full, roomy], task_id) is roomy


def test_sigterm_drains_an_executor(fleet):
    pause = Pause()
    write_chore(fleet.gateway, "touch one", f"{pause}; true", "ls one")
    first = submit(fleet)
    in_step(fleet, first, 1)
    leaving = holder(fleet.executors, first)
    leaving.signal(signal.SIGTERM)
    eventually(lambda: leaving.get("/ready")[0] != 200, "the drain")
    later = [fleet.exec("true")["task_id"] for _ in range(3)]
    pause.release()
    assert outcomes(fleet.until(first)) == ["exited"] * 3
    assert leaving.process.wait(60) == 0
    assert not set(later) & set(leaving.said("step started"))


@pytest.mark.parametrize("second_signal", [False, True])
def test_a_drain_ends_at_its_limit_or_a_second_signal(cluster, second_signal):
    cluster.launch("ledger")
    executor = cluster.launch("executor", drain_limit="1h" if second_signal else "1s")
    cluster.launch("gateway")
    task_id = cluster.start("sleep 50")
    executor.signal(signal.SIGTERM)
    if second_signal:
        eventually(lambda: executor.said("stopping"), "the drain")
        executor.signal(signal.SIGTERM)
    assert executor.process.wait(40) == 0
    assert cluster.until(task_id)["outcome"] == "interrupted"


def test_a_task_whose_executor_dies_starts_again_at_the_other(fleet):
    pause = Pause()
    write_chore(fleet.gateway, "mkdir one", f"{pause}; true", "ls one")
    task_id = submit(fleet)
    in_step(fleet, task_id, 1)
    interrupted = pause.wait()
    holder(fleet.executors, task_id).signal(signal.SIGKILL)
    pause.release(besides=interrupted)
    task = fleet.until(task_id)
    assert task["state"] == "done"
    assert [step["result"]["exit_code"] for step in task["steps"][-3:]] == [0] * 3
    assert [fleet.kinds(task_id).count(kind) for kind in ("restart", "seal")] == [1, 1]


def test_another_gateway_takes_over_with_the_repository_and_the_same_executor(
    fleet, tmp_path
):
    write_chore(fleet.gateway, "echo new > new.txt", "sleep 2")
    repo = new_repo(tmp_path)
    task_id = submit(fleet, repo=str(repo))
    in_step(fleet, task_id, 1)
    fleet.gateway.signal(signal.SIGSTOP)
    fleet.launch("gateway", 2)
    assert "+new" in fleet.until(task_id)["proposal"]["patch"]
    fleet.gateway.signal(signal.SIGCONT)
    assert fleet.json("approve", "--yes", task_id)["state"] == "done"
    assert git(repo, "show", f"agent-vault/{task_id}:new.txt") == "new"
    kinds = fleet.kinds(task_id)
    assert [kinds.count(kind) for kind in ("restart", "publication", "seal")] == [
        0,
        1,
        1,
    ]
    holder(fleet.executors, task_id)

    fleet.gateway.stop()
    fleet.gateway.start().ready()
    sources = fleet.gateway.home / "gateway/sources"
    eventually(
        lambda: not list(sources.iterdir()), "the end of the first gateway's clone"
    )


def test_two_gateways_run_and_publish_each_task_once(fleet, stand_in):
    gateways = [fleet.gateway, fleet.launch("gateway", 2)]
    configure(fleet, stand_in)
    for gateway in gateways:
        (gateway.home / "gateway.toml").write_text(
            (fleet.home / "gateway.toml").read_text()
        )
    repo = stand_in.create("acme/app", FILES)
    repo.commit("topic", {"app.py": FLAWED})
    pull = repo.open_pull("topic")
    task_id = review(fleet, pull.url)["task_id"]

    approvals, commands = [], set()
    for gateway in gateways:
        fleet.call(gateway)
        approvals.append(fleet.spawn("approve", "--yes", task_id))
        for number in range(6):
            body = {"command": ["sleep", "1"], "request_id": str(number)}
            commands.add(fleet.http("POST", "/submit", body).json["task_id"])
    assert 0 in [approval.wait(90) for approval in approvals]
    assert (len(pull.summaries()), fleet.kinds(task_id).count("approval")) == (1, 1)
    assert [fleet.until(command)["exit_code"] for command in commands] == [0] * 6
    started = [found for node in fleet.executors for found in node.said("step started")]
    assert all(started.count(command) == 1 for command in commands)


def test_with_two_gateways_a_schedule_fires_once_and_a_note_makes_one_task(
    cluster, tmp_path
):
    def schedule(name):
        return f'\n[[schedules]]\nname = "{name}"\ncron = "@yearly"\nzone = "UTC"\ntask = "{name}"\n'

    def runs(name):
        return [
            row["body"] for row in commits_of(cluster, f"schedule/{name}", over_tls)
        ]

    def configure_with(drop, gateway):
        """Its own schedule comes last, and so shows that it has seen to the shared one."""
        draft = gateway.home / "draft"
        draft.write_text(drop + schedule("shared") + schedule(gateway.home.name))
        draft.replace(gateway.home / "gateway.toml")

    cluster.launch("ledger")
    cluster.launch("planner")
    cluster.launch("executor")
    gateways = [cluster.launch("gateway", number) for number in (1, 2)]
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), cluster)
    watch(cluster, [ann], tmp_path)
    first = ann.send("a haiku")

    # It was registered last year, so it is due at once.
    registration = {
        "schedule": "shared",
        "due": f"{datetime.now(UTC).year - 1}-06-01T00:00:00.000Z",
        "outcome": "registered",
        "timing": "sha256:" + hashlib.sha256(b"@yearly\nUTC").hexdigest(),
    }
    signed = sign(cluster, "gateway", "schedule_run", registration)
    assert "ERROR" not in over_tls(cluster, "Append", commit=signed)
    start = time.monotonic()
    for gateway in gateways:
        configure_with((cluster.home / "gateway.toml").read_text(), gateway)
    ann.result(first)

    # The other gateway gets each duty when its lease runs out, and finds the work done.
    (poller,) = (node for node in gateways if (node.home / "gateway/drop.git").exists())
    configure_with("", poller)
    eventually(lambda: all(runs(node.home.name) for node in gateways), "both turns")
    assert time.monotonic() - start >= 15
    ann.result(ann.send("a limerick"))
    assert all((node.home / "gateway/drop.git").exists() for node in gateways)

    assert [run["outcome"] for run in runs("shared")] == ["registered", "ran"]
    tasks = [task["task"] for task in cluster.json("list")["tasks"]]
    assert sorted(tasks) == ["a haiku", "a limerick", "shared"]
    cluster.run("verify")
