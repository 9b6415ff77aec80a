"""What the benchmarks share: a home to run in, timing, and the table."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parents[1] / "build/bin"


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    return subprocess.run(
        command, env=env, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(
    rounds: int, contenders: Mapping[str, Callable[[], float]]
) -> dict[str, float]:
    """They take turns, so that a noisy moment falls on all of them."""
    samples = [[measure() for measure in contenders.values()] for _ in range(rounds)]
    return dict(
        zip(contenders, map(statistics.median, zip(*samples, strict=True)), strict=True)
    )


def seconds_between(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """For two commits of `log --json`."""
    start, end = (datetime.fromisoformat(each["time"]) for each in (first, second))
    return (end - start).total_seconds()


def mib(status: str, field: str) -> float:
    """Reads one field from the text of /proc/PID/status."""
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def heading(title: str) -> None:
    print(f"\n| {title} | Measured | Target | |\n|---|---|---|---|", flush=True)


def row(name: str, figure: str, target: str = "", met: bool | None = None) -> None:
    verdict = {None: "", True: "met", False: "MISSED"}[met]
    print(f"| {name} | {figure} | {target} | {verdict} |", flush=True)


class Vault:
    def __init__(self, home: Path, sandbox: str = "docker") -> None:
        self.home = home
        kept = ("PATH", "HOME", "XDG_CACHE_HOME", "AGENT_VAULT_CACHE", "DOCKER_HOST")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"AGENT_VAULT_HOME": str(home), "AGENT_VAULT_SANDBOX": sandbox}
        self.info: dict[str, Any] = {}

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(
            run(PROGRAMS / "agent-vault", "--json", *arguments, env=self.env)
        )

    @contextmanager
    def up(self) -> Iterator["Vault"]:
        # So that `timeout`, like Ctrl-C, leaves no service running.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.info = self.json("up", "--detach", "--port", "0")
        try:
            yield self
        finally:
            self.json("down")

    def add_repo(self, repo: Path, *flags: str) -> Any:
        return self.json("repo", "add", repo, "--yes", *flags)

    def process(self, service: str) -> Path:
        return Path("/proc", str(self.info["services"][service]["pid"]))

    def http(self, path: str, body: object = None) -> Any:
        request = urllib.request.Request(
            self.info["http"] + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.info['token']}"},
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request) as response:
            return json.load(response)

    def metrics(self, service: str) -> dict[str, float]:
        """Those with no labels, by their names without the prefix."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.info["services"][service]["metrics"]) as response:
            rows = re.findall(
                r"^agent_vault_(\w+) (\S+)$", response.read().decode(), re.M
            )
        return {name: float(value) for name, value in rows}
