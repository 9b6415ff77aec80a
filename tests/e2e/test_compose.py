"""compose.yaml on the real engine, with two executors and two gateways."""

import json
import os
import re
import shutil
import subprocess
import uuid

import pytest
import yaml
from harness import (
    AT_REST,
    FLAWED_DIFF,
    ROOT,
    SERVICES,
    Vault,
    attempts,
    docker,
    eventually,
    need,
)
from images import CACHE, build_images, run, sandbox_archive
from ports import free_ports

HOME = "/var/lib/agent-vault"
# Its second step lasts until the test lets it go.
HELD_CHORE = """
tools = ["run_command"]
max_steps = 9
steps = [
  {title = "first", tool = "run_command", arguments = '{"command": "touch one"}'},
  {title = "held", tool = "run_command", arguments = '{"command": "ls one && until [ -e ~/$(cat /input/context) ]; do sleep 0.2; done"}'},
]"""


def find_compose():
    # Debian's docker-compose is version 1.
    for command in (
        [CACHE / "programs/compose/bin/docker-compose"],
        ["docker", "compose"],
    ):
        if shutil.which(command[0]):
            asked = subprocess.run([*command, "version"], capture_output=True)
            if asked.returncode == 0:
                return command
    need(False, "Compose 2")


def wait_for(probe, what):
    return eventually(probe, what, seconds=240)


class Stack:
    def __init__(self, directory):
        self.directory = directory
        self.name = f"vault-test-{uuid.uuid4().hex[:8]}"
        self.command = [*find_compose(), "-p", self.name]
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        shutil.copy(ROOT / "compose.yaml", directory)
        settings = (ROOT / ".env.example").read_text() + f"PAGE_PORT={port}\n"
        (directory / ".env").write_text(settings)

        service, executor = build_images()
        archive = f"{sandbox_archive()}:/var/cache/agent-vault/sandbox.tar:ro"
        local = {
            "agent-vault": {"image": service},
            "agent-vault-executor": {"image": executor, "volumes": [archive]},
        }
        services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
        sooner = {"healthcheck": {"interval": "2s"}}
        override = {
            name: local[entry["image"]] | (sooner if "healthcheck" in entry else {})
            for name, entry in services.items()
        }
        (directory / "compose.override.yaml").write_text(
            json.dumps({"services": override})
        )

    def compose(self, *arguments, **options):
        kept = {name: os.environ[name] for name in ("PATH", "HOME")}
        options.setdefault("input", "")
        return run(
            *self.command,
            *arguments,
            cwd=self.directory,
            env=kept,
            timeout=600,
            **options,
        )

    def cli(self, *arguments, **options):
        return self.compose("run", "--rm", "-T", "cli", *arguments, **options)

    def up(self, *options):
        self.compose("up", "-d", *options)
        (self.sign_in,) = self.containers("sign-in")
        assert docker("wait", self.sign_in).strip() == "0", self.compose("logs")
        token = self.directory / "token"
        docker("cp", f"{self.sign_in}:{HOME}/keys/local.token", token)
        self.api = Vault(self.directory)
        self.api.info = {"http": self.url, "token": token.read_text().strip()}

    def containers(self, service):
        return self.compose("ps", "-aq", service).split()

    def task(self, task_id, holds):
        def probe():
            response = self.api.http("GET", f"/status/{task_id}")
            return response.status == 200 and holds(response.json) and response.json

        return wait_for(probe, f"a change in task {task_id}")

    def check_ended_once(self, task_id):
        log = json.loads(self.cli("--json", "log", task_id))
        assert [commit["kind"] for commit in log["commits"]].count("seal") == 1
        return self.cli("verify", task_id)


def gauge(container, service, port, name):
    text = docker(
        *("exec", "-u", "agent-vault", container, "curl", "-s"),
        *(
            "--cacert",
            f"{HOME}/tls/{service}/ca.crt",
            f"https://localhost:{port}/metrics",
        ),
        check=False,
    )
    found = re.search(rf"^agent_vault_{re.escape(name)} (\S+)$", text, re.M)
    return found and float(found[1])


def sandboxes_of(executor):
    logs = subprocess.run(["docker", "logs", executor], capture_output=True, text=True)
    instance = re.search(r'"instance":"(\w+)"', logs.stdout + logs.stderr)[1]
    return ("--filter", f"label=agent-vault.executor={instance}")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("compose"))
    try:
        stack.up("--scale", "executor=2", "--scale", "gateway=2")
        chores = stack.directory / "chores"
        chores.mkdir()
        (chores / "held.toml").write_text(HELD_CHORE)
        stack.compose("cp", "chores", f"gateway:{HOME}/")
        yield stack
    finally:
        print(stack.compose("logs", "--no-color", "--tail", "30"))
        stack.compose("down", "--volumes", "--timeout", "30")


class HeldTask:
    """A task in the middle of a step, at one of two executors."""

    def __init__(self, stack):
        self.stack = stack
        executors = stack.containers("executor")

        def tasks_at(executor):
            return gauge(executor, "executor", 8013, "executor_tasks")

        wait_for(
            lambda: all(tasks_at(one) == 0 for one in executors), "two idle executors"
        )
        self.key = uuid.uuid4().hex
        self.id = stack.api.http(
            "POST", "/submit", {"task": "go", "chore": "held", "context": self.key}
        ).json["task_id"]
        stack.task(
            self.id, lambda task: len(task["steps"]) == 2 and task["steps"][1]["start"]
        )
        self.other, self.executor = sorted(executors, key=tasks_at)
        assert tasks_at(self.executor) == 1

    def finish_at_the_other(self):
        sandboxes = sandboxes_of(self.other)

        def let_go(task):
            if len(task["steps"]) > 2:
                # Not `docker cp`, which mounts a sandbox's volumes in its root: if
                # it is being removed just then, Docker empties them too.
                key = f"/home/agent/{self.key}"
                for sandbox in docker("ps", "-q", *sandboxes).split():
                    docker("exec", sandbox, "touch", key, check=False)
            return task["state"] in AT_REST

        task = self.stack.task(self.id, let_go)
        steps = [(step["title"], step["outcome"]) for step in task["steps"]]
        assert task["state"] == "done", task
        assert steps[1] == ("held", "interrupted")
        assert steps[-2:] == [("first", "exited"), ("held", "exited")]


def test_the_printed_link_signs_in_to_the_page(stack):
    link = re.search(r"(\S+)/#sign-in=(\S+)", docker("logs", stack.sign_in))
    assert link[1] == stack.url
    answer = stack.api.http("POST", "/sign-in", {"code": link[2]}, token="")
    assert answer.json["token"] == stack.api.info["token"]


def test_it_runs_the_demo_in_mock_mode(stack):
    def submit(*options):
        arguments = ("--json", "submit", "review this", "--context", "-", "--wait")
        return json.loads(
            stack.cli(*arguments, *options, input=FLAWED_DIFF.read_text())
        )

    review = submit()
    assert review["state"] == "done" and review["proposal"]["findings"]
    assert review["steps"][0]["start"]["backend"] == "docker"
    contained = submit("--chore", "containment-demo")
    assert contained["state"] == "done" and attempts(contained)
    assert "BLOCKED — pip install" in stack.cli("verify", contained["task_id"])
    stack.cli("verify", review["task_id"])


def test_each_service_has_only_its_own_keys_and_no_privileges(stack):
    for service in SERVICES:
        container = stack.containers(service)[0]
        secrets = docker(
            *("exec", "-u", "agent-vault", container, "find", HOME, "/homes"),
            *("-regex", r".*\.\(pem\|key\|token\)", "-printf", "%P\n"),
        )
        assert set(secrets.split()) == {
            f"keys/{service}.pem",
            f"tls/{service}/tls.key",
            *(["keys/log.pem"] if service == "ledger" else []),
        }
        processes = docker("top", container, "-o", "pid,uid,args")
        (pid,) = re.findall(rf"^(\d+) +10002 +agent-vault-{service}$", processes, re.M)
        with open(f"/proc/{pid}/status") as status:
            assert "CapEff:\t0000000000000000" in status.read()


def test_only_the_planner_gets_the_key_and_only_the_executor_the_socket(tmp_path):
    stack = Stack(tmp_path)
    with (tmp_path / ".env").open("a") as settings:
        settings.write(
            "AGENT_VAULT_LLM_KEY=hush-one\nVULTR_INFERENCE_API_KEY=hush-two\n"
        )
    config = json.loads(stack.compose("--profile", "cli", "config", "--format", "json"))

    def holders(text):
        return [
            name
            for name, entry in config["services"].items()
            if text in json.dumps(entry)
        ]

    assert holders("hush-one") == holders("hush-two") == ["planner"]
    assert holders("docker.sock") == ["executor"]


def test_a_task_whose_executor_is_cut_off_ends_once_at_the_other(stack):
    task = HeldTask(stack)
    network = f"{stack.name}_default"
    docker("network", "disconnect", network, task.executor)
    try:
        task.finish_at_the_other()
    finally:
        docker("network", "connect", "--alias", "executor", network, task.executor)
    # What it signed while it was alone still reaches the ledger.
    spooled = (
        "exec",
        "-u",
        "agent-vault",
        task.executor,
        "find",
        HOME,
        "-path",
        "*/spool/*.pb",
    )
    wait_for(lambda: not docker(*spooled), "an empty spool")
    assert "Restarted from its base" in stack.check_ended_once(task.id)


def test_a_task_whose_executor_is_killed_ends_once_at_the_other(stack):
    task = HeldTask(stack)
    leftovers = set(docker("volume", "ls", "-q", *sandboxes_of(task.executor)).split())
    docker("kill", task.executor)
    try:
        task.finish_at_the_other()
    finally:
        docker("start", task.executor)
    assert "Restarted from its base" in stack.check_ended_once(task.id)
    assert leftovers
    wait_for(
        lambda: not leftovers & set(docker("volume", "ls", "-q").split()),
        "the removal of the killed executor's volumes",
    )


def test_down_and_up_keep_the_keys_and_the_ledger(stack):
    stack.cli("exec", "--", "true")
    before, token = stack.api.http("GET", "/tasks").json, stack.api.info["token"]
    stack.compose("down")
    stack.up()
    assert stack.api.info["token"] == token
    assert before["tasks"] and stack.api.http("GET", "/tasks").json == before
    assert stack.cli("exec", "--", "echo", "again") == "again\n"
    stack.cli("verify")
