"""Several planners, executors and gateways, found by name."""

import json
import signal

import pytest
from harness import eventually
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
    write_chore(fleet.gateway, "touch one", "sleep 4", "ls one")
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
    fleet.planners[0].signal(signal.SIGKILL)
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
    write_chore(fleet.gateway, "touch one", "sleep 4", "ls one")
    first = submit(fleet)
    in_step(fleet, first, 1)
    leaving = holder(fleet.executors, first)
    leaving.signal(signal.SIGTERM)
    eventually(lambda: leaving.get("/ready")[0] != 200, "the drain")
    later = [fleet.exec("true")["task_id"] for _ in range(3)]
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
    write_chore(fleet.gateway, "mkdir one", "sleep 2", "ls one")
    task_id = submit(fleet)
    in_step(fleet, task_id, 1)
    holder(fleet.executors, task_id).signal(signal.SIGKILL)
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
    assert fleet.json("approve", task_id)["state"] == "done"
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
        approvals.append(fleet.spawn("approve", task_id))
        for number in range(6):
            body = {"command": ["sleep", "1"], "request_id": str(number)}
            commands.add(fleet.http("POST", "/submit", body).json["task_id"])
    assert 0 in [approval.wait(90) for approval in approvals]
    assert (len(pull.summaries()), fleet.kinds(task_id).count("approval")) == (1, 1)
    assert [fleet.until(command)["exit_code"] for command in commands] == [0] * 6
    started = [found for node in fleet.executors for found in node.said("step started")]
    assert all(started.count(command) == 1 for command in commands)
