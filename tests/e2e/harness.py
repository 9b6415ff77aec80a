"""Drives the real programs, as their users do."""

import glob
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from ports import free_ports

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / os.environ.get("BUILD_DIRECTORY", "build") / "bin/agent-vault"
IS_SANITIZED = "sanitize" in os.environ.get("BUILD_DIRECTORY", "")
FLAWED_DIFF = ROOT / "docs/samples/flawed.diff"
SERVICES = ("gateway", "planner", "executor", "ledger")
AT_REST = ("awaiting_approval", "done", "failed", "cancelled", "rejected")


def need(present, what):
    """A missing part skips a test on a laptop, and fails it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")


def docker(*arguments, check=True):
    return subprocess.run(
        ["docker", *arguments], capture_output=True, text=True, check=check
    ).stdout


def has_docker():
    return bool(shutil.which("docker") and docker("ps", check=False))


def eventually(probe, what, seconds=60):
    start = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - start
        assert waited < seconds, f"never saw: {what}"
        # A long wait polls less often, which leaves the cores to other tests.
        time.sleep(min(0.05 + waited / 20, 0.5))
    return result


def live_paths(folder, pattern):
    """Like `Path.glob`, which fails if a running program removes a directory meanwhile."""
    return [Path(folder, name) for name in glob.glob(pattern, root_dir=folder)]


def stored_bytes(path):
    """A table of RocksDB is compressed, so it is read as RocksDB would read it."""
    if path.suffix != ".sst":
        return path.read_bytes()
    dump = ["sst_dump", f"--file={path}", "--command=scan"]
    return subprocess.run(dump, capture_output=True, check=True).stdout


def processes_with(marker):
    found = []
    for path in live_paths("/proc", "[0-9]*/cmdline"):
        try:
            if path.read_bytes().replace(b"\0", b" ").strip() == marker.encode():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


class Pause:
    """A `sleep` that no other test runs, which holds a step until the test ends it."""

    _numbers = itertools.count()

    def __init__(self):
        self.command = f"sleep 300.{os.getpid():07}{next(self._numbers):04}"

    def __str__(self):
        return self.command

    def pids(self):
        return set(processes_with(self.command))

    def wait(self, count=1, besides=frozenset()):
        """Returns the ids of its processes once there are that many new ones."""

        def probe():
            new = self.pids() - besides
            return len(new) >= count and new

        return eventually(probe, f"{count} of `{self}`")

    def release(self, count=1, besides=frozenset()):
        for pid in self.wait(count, besides):
            os.kill(pid, signal.SIGKILL)


def run_documented(vault, page, heading, directory=ROOT):
    """Runs the shell blocks of one section of the docs, and returns what they print."""
    need(shutil.which("grpcurl") and shutil.which("jq"), "grpcurl and jq")
    section = (ROOT / page).read_text().split(f"\n{heading}\n")[1].split("\n## ")[0]
    done = subprocess.run(
        [
            "bash",
            "-euo",
            "pipefail",
            "-c",
            "".join(re.findall(r"```sh\n(.*?)```", section, re.S)),
        ],
        cwd=directory,
        env=vault.env | {"PATH": f"{CLI.parent}:{vault.env['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def classes(task):
    return [block["class"] for block in task["blocks"]]


def attempts(task):
    return [
        (block["class"], block["action"], block["target"]) for block in task["blocks"]
    ]


class Vault:
    """One AGENT_VAULT_HOME, and the services that run from it."""

    KEPT = (
        "PATH",
        "HOME",
        "XDG_CACHE_HOME",
        "AGENT_VAULT_CACHE",
        "DOCKER_HOST",
        "ASAN_OPTIONS",
        "LSAN_OPTIONS",
        "TSAN_OPTIONS",
        "UBSAN_OPTIONS",
    )

    def __init__(self, directory, **settings):
        self.directory = directory
        self.home = directory / "home"
        self.home.mkdir(exist_ok=True)
        self.env = {name: os.environ[name] for name in self.KEPT if name in os.environ}
        self.env["AGENT_VAULT_HOME"] = str(self.home)
        self.env |= {
            f"AGENT_VAULT_{name.upper()}": str(value)
            for name, value in settings.items()
        }

    def run(self, *arguments, code=0, env=None, **options):
        done = subprocess.run(
            [CLI, *arguments],
            capture_output=True,
            cwd=self.directory,
            env=self.env | (env or {}),
            timeout=900,  # An installation takes minutes beside the other tests.
            **options,
        )
        done.text = (done.stdout + done.stderr).decode(errors="replace")
        assert code is None or done.returncode == code, done.text
        return done

    def spawn(self, *arguments):
        return subprocess.Popen(
            [CLI, *arguments],
            cwd=self.directory,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options).stdout)

    def up(self):
        # With `--port 0`, two vaults that start at once could choose the same port.
        self.info = self.json("up", "--detach", "--port", str(free_ports(1)[0]))
        return self

    def down(self):
        self.run("down")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def exec(self, *command, options=()):
        return self.json("exec", *options, "--", *command)

    def sh(self, script, *options):
        return self.exec("bash", "-c", script, options=options)

    def python(self, script, *options):
        return self.exec("python3", "-c", script, options=options)

    def review(self, context=FLAWED_DIFF, *options, code=0):
        return self.json(
            "submit", "review this", "--context", context, "--wait", *options, code=code
        )

    def start(self, script):
        """Submits a command, and returns its task's id once it is running."""
        task_id = self.http("POST", "/submit", {"command": ["sh", "-c", script]}).json[
            "task_id"
        ]
        self.until(task_id, lambda task: task["steps"] and task["steps"][0]["start"])
        return task_id

    def until(self, task_id, holds=lambda task: task["state"] in AT_REST):
        def probe():
            response = self.http("GET", f"/status/{task_id}")
            return response.status == 200 and holds(response.json) and response.json

        return eventually(probe, f"a change in task {task_id}")

    def need_limit(self, limit):
        unenforced = self.exec("true")["steps"][0]["start"]["unenforced"]
        need(limit not in unenforced, f"a host that can limit {limit}")

    def kinds(self, task_id):
        return [commit["kind"] for commit in self.json("log", task_id)["commits"]]

    def contents(self, task_id, kind, field):
        """That blob of each commit of that kind."""
        log = self.json("log", task_id, "--content")
        bodies = [commit["body"] for commit in log["commits"] if commit["kind"] == kind]
        return [log["blobs"][body[field]["hash"]] for body in bodies if body[field]]

    def exchanges(self, task_id):
        lines = "".join(self.contents(task_id, "step_result", "exchanges")).splitlines()
        return [json.loads(line) for line in lines]

    def grant(self, chore, terms):
        (found,) = (
            row for row in self.json("chores")["chores"] if row["name"] == chore
        )
        return f'\n[[grants]]\nchore = "{chore}"\nhash = "{found["hash"]}"\n{terms}\n'

    def files_holding(self, marker):
        """Looks in every file of the home, while the services may be changing them."""
        for tries_left in reversed(range(50)):
            walk = os.walk(self.home)
            paths = (Path(folder, name) for folder, _, names in walk for name in names)
            files = filter(Path.is_file, paths)
            try:
                return [path for path in files if marker.encode() in stored_bytes(path)]
            except (FileNotFoundError, subprocess.CalledProcessError):
                # Its bytes may have moved to a new file, so it cannot just be skipped.
                if not tries_left:
                    raise
                time.sleep(0.1)

    def pid(self, service):
        return json.loads((self.home / "run/state.json").read_text())["services"][
            service
        ]["pid"]

    def kill(self, service, how=signal.SIGKILL):
        """Returns once the supervisor has started it again."""
        old = self.pid(service)
        os.kill(old, how)
        eventually(lambda: self.pid(service) != old, f"a new {service}")

    def label(self):
        """What marks this executor's containers and volumes."""
        log = (self.home / "logs/executor.log").read_text()
        return "label=agent-vault.executor=" + re.search(r'"instance":"(\w+)"', log)[1]

    def opener(self):
        return urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def http(self, method, path, body=None, token=None, headers=None):
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        request = urllib.request.Request(
            self.info["http"] + path, body, headers or {}, method=method
        )
        if token != "":
            request.add_header("Authorization", f"Bearer {token or self.info['token']}")
        try:
            response = self.opener().open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        except OSError:
            return Response(0, {}, None)
        return Response(response.status, response.headers, json.loads(response.read()))

    def metrics(self, service):
        return (
            self.opener()
            .open(self.info["services"][service]["metrics"])
            .read()
            .decode()
        )

    def grpcurl(self, service, *verb, body=None, token=None):
        need(shutil.which("grpcurl"), "grpcurl")
        command = ["grpcurl", "-plaintext", "-max-msg-sz", "50000000"]
        if token != "":
            command += ["-H", f"authorization: Bearer {token or self.info['token']}"]
        if body is not None:
            command += ["-d", "@"]
        done = subprocess.run(
            [*command, self.info["services"][service]["grpc"], *verb],
            input=json.dumps(body),
            capture_output=True,
            text=True,
            timeout=60,
        )
        return done.stdout + done.stderr

    def ldb(self, *arguments, table="default"):
        """Reads or changes the store, which must be closed, as an intruder could."""
        need(shutil.which("ldb"), "rocksdb-tools")
        command = [
            "ldb",
            f"--db={self.home / 'ledger'}",
            f"--column_family={table}",
            *arguments,
        ]
        return subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout


class Response:
    def __init__(self, status, headers, body):
        self.status, self.headers, self.json = status, headers, body
