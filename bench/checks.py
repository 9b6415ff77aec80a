"""A real test suite as a check, beside the same suite in a plain container."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baseline import IMAGE
from common import Vault, heading, row, run, seconds_between
from environment_volumes import (  # type: ignore[import-not-found]
    environments_of,
    remove_environments,
)

GIT = ("git", "-c", "user.name=a", "-c", "user.email=a@b.invalid")
# Debian's package has the library's own tests.
LIBRARY = Path("/usr/lib/python3/dist-packages/networkx")
PROJECT = """
[project]
name = "networkx"
version = "0"

[dependency-groups]
test = ["pytest<8"]

[tool.pytest.ini_options]
testpaths = ["networkx/classes", "networkx/readwrite"]
"""
# $1 is the check's command. This prints the wall, user and system time of preparing and
# of the command, and then the command's exit code.
OUTSIDE = """
git clone -q /source .
TIMEFORMAT='%R %U %S'
exec 3>&2 2>&1
time agent-tool setup.prepare < /dev/null >&3 2>&3
time { bash -c "$1" >&3 2>&3 && code=0 || code=$?; }
echo $code
"""


@contextmanager
def throw_away(vault: Vault) -> Iterator[Vault]:
    try:
        with vault.up():
            yield vault
    finally:
        remove_environments(vault.home)


def sample_repo(place: Path) -> Path:
    shutil.copytree(LIBRARY, place / "networkx", ignore=shutil.ignore_patterns("*.pyc"))
    (place / "pyproject.toml").write_text(PROJECT)
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "one"]):
        run(*GIT, "-C", place, *command)
    return place


def first_check(task: dict[str, Any]) -> dict[str, Any]:
    for step in task["steps"]:
        if step["job"] and step["job"]["kind"] == "check":
            return dict(step)
    raise SystemExit(f"no check ran: {task['setup_error'] or task['error']}")


class Suite:
    def __init__(self, vault: Vault, repo: Path, scratch: Path) -> None:
        self.vault, self.repo, self.scratch = vault, repo, scratch
        task = vault.add_repo(repo)
        self.plan, self.step = task["setup"], first_check(task)
        self.command = self.plan["checks"][0]["command"]
        # The other checks would only make each round longer.
        others = ", ".join(f"{{name = '{x['name']}'}}" for x in self.plan["checks"][1:])
        (vault.home / "gateway.toml").write_text(f"[defaults]\nchecks = [{others}]\n")
        run("git", "clone", "-q", "--depth=1", f"file://{repo}", scratch / "source")
        (scratch / "input").mkdir()
        (scratch / "input/plan.json").write_text(json.dumps(self.plan))
        (scratch / "input/settings.json").write_text("{}")
        run("chmod", "-R", "a+rX", scratch / "source", scratch / "input")

    def inside(self) -> dict[str, float]:
        task = self.vault.add_repo(self.repo)
        step = first_check(task)
        self.expect(step["exit_code"])
        commits = self.vault.json("log", task["task_id"])["commits"]
        intent, start, result = (
            [commit for commit in commits if commit["kind"] == kind][step["number"] - 1]
            for kind in ("step_intent", "step_start", "step_result")
        )
        return {
            "run": seconds_between(start, result),
            "job": seconds_between(intent, result),
            "cpu": step["result"]["usage"]["cpu_ms"] / 1000,
        }

    def outside(self) -> dict[str, float]:
        """With the same image, environment, variables and limits, and no warden."""
        limits = self.step["start"]["limits"]
        policy = tomllib.loads((self.vault.home / "policy.toml").read_text())
        cores = -(-limits["cpu_millis"] // 1000)
        variables = [f"{name}={cores}" for name in policy["core_variables"]]
        variables += ["LANG=C.UTF-8", "USER=agent", "PYTHONDONTWRITEBYTECODE=1"]
        start = time.perf_counter()
        printed = subprocess.run(
            [
                "docker", "run", "--rm", "--network=none", "--user=agent", "--workdir=/repo", "--log-driver=none",
                f"--memory={limits['memory_mib']}m", f"--memory-swap={limits['memory_mib']}m",
                f"--cpus={limits['cpu_millis'] / 1000}", f"--pids-limit={limits['pids']}",
                f"--tmpfs=/tmp:exec,mode=1777,size={limits['tmp_mib']}m", "--volume=/repo", "--volume=/home/agent",
                *(f"--volume={self.scratch / name}:/{name}:ro" for name in ("source", "input")),
                *(f"--volume={name}:/env:ro" for name in environments_of(self.vault.home)),
                *(f"--env={entry}" for entry in variables + self.plan["variables"]),
                IMAGE, "/bin/bash", "-ec", OUTSIDE, "bash", self.command,
            ],
            capture_output=True,
            text=True,
        )  # fmt: skip
        whole = time.perf_counter() - start
        if printed.returncode != 0:
            raise SystemExit(printed.stdout + printed.stderr)
        prepare, command, (code,) = (
            list(map(float, line.split())) for line in printed.stdout.splitlines()
        )
        self.expect(int(code))
        return {
            "run": prepare[0] + command[0],
            "job": whole,
            "command": command[0],
            "cpu": sum(prepare[1:] + command[1:]),
        }

    def expect(self, code: int) -> None:
        if code != self.step["exit_code"]:
            raise SystemExit(
                f"the suite exited with {self.step['exit_code']}, then {code}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, help="by default, a part of NetworkX")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "home").mkdir()
        repo = options.repo or sample_repo(scratch / "networkx")
        with throw_away(Vault(scratch / "home")) as vault:
            suite = Suite(vault, repo.resolve(), scratch)
            rounds = [(suite.inside(), suite.outside()) for _ in range(options.rounds)]

    passed = suite.step["result"]["job"]["tests"]["passed"]
    heading(f"`{suite.command}` in {repo.name}, where {passed} tests pass")
    for title, ours, theirs, most in (
        ("Preparing the tree and running the suite", "run", "run", 1.1),
        ("The same with a new container and a checkout", "job", "job", 1.1),
        ("The first, over the bare command in a prepared tree", "run", "command", 0),
        ("The first in CPU time, with the warden's", "cpu", "cpu", 0),
    ):
        inside = statistics.median(each[ours] for each, _ in rounds)
        outside = statistics.median(each[theirs] for _, each in rounds)
        ratio = inside / outside
        figure = f"{inside:.2f} s as a check, {outside:.2f} s outside, {ratio:.2f}×"
        row(title, figure, f"{most}×" if most else "", ratio <= most if most else None)


if __name__ == "__main__":
    main()
