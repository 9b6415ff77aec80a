"""Coding agents: the relay's delay, the ledger's growth, and a whole run beside a bare one."""

import argparse
import json
import os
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

from checks import throw_away
from coding_agents import APIS, shell, whole_file  # type: ignore[import-not-found]
from common import Vault, heading, medians, row, run, seconds
from environment_volumes import environments_of  # type: ignore[import-not-found]
from long import ORDINARY, blobs_in
from models import Turn  # type: ignore[import-not-found]
from models.for_agents import KEY, Provider  # type: ignore[import-not-found]

ROOT = Path(__file__).resolve().parents[1]
TURNS = len(ORDINARY)

# It grows one conversation, and prints how long each reply's first byte took.
TIMER = """
import http.client, json, os, random, sys, time
url, api, sizes = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
path = {"chat": "chat/completions", "anthropic": "messages"}.get(api, api)
connection, said, took = http.client.HTTPConnection(url.removeprefix("http://")), [], []
headers = {"Authorization": "Bearer " + os.environ.get("KEY", ""), "anthropic-version": "2023-06-01"}
for size in sizes:
    lines = "".join(f"line {n}: read {random.random()}\\n" for n in range(size // 20))
    said += [{"role": "assistant", "content": f"Step {len(said)}."}, {"role": "user", "content": lines[:size]}]
    body = json.dumps({"model": "scripted", "stream": True, "input" if api == "responses" else "messages": said})
    start = time.perf_counter()
    connection.request("POST", "/v1/" + path, body, headers)
    response = connection.getresponse()
    response.read(1)
    took.append(time.perf_counter() - start)
    assert response.read() and response.status == 200
    time.sleep(0.02)
print(json.dumps(took))
"""


@contextmanager
def serving(folder: Path, api: str, sandbox: str) -> Iterator[tuple[Vault, Any]]:
    with Provider(api) as provider:
        vault = Vault(Path(tempfile.mkdtemp(dir=folder)), sandbox)
        vault.env |= {
            f"AGENT_VAULT_{k.upper()}": v for k, v in provider.settings.items()
        }
        with throw_away(vault):
            yield vault, provider


def submit(vault: Vault, agent: str, *options: str | Path) -> Any:
    task = vault.json("submit", "Do the work", "--agent", agent, "--wait", *options)
    assert task["blocks"] == [], task["blocks"]
    return task


def first_bytes(folder: Path, api: str, sandbox: str) -> None:
    with serving(folder, api, sandbox) as (vault, provider):
        provider.play(Turn("Go on."))
        command = ["python3", "-c", TIMER, "{relay}", api, json.dumps(ORDINARY)]
        (vault.home / "agents").mkdir()
        (vault.home / "agents/timer.toml").write_text(
            f'description = "x"\napi = "{api}"\nversion = "1"\ncommand = {json.dumps(command)}\n'
        )
        vault.json("agent", "add", "timer")
        task = submit(vault, "timer")
        (step,) = (step for step in task["steps"] if step["tool"])
        blob = f"/blob/{task['task_id']}/{step['result']['stdout']['kept']['hash']}"
        relayed = json.loads(vault.http(blob)["text"])
        command[3] = provider.origin
        direct = json.loads(run(*command, env={**os.environ, "KEY": KEY}))
        size = len(provider.received[-1].body) >> 10
    added = [1000 * (a - b) for a, b in zip(relayed, direct, strict=True)]
    late, worst = statistics.median(added[-20:]), statistics.quantiles(added, n=20)[-1]
    row(
        f"{api}: median; of the last 20 ({size} KiB); 95th percentile",
        f"{statistics.median(added):.1f} ms; {late:.1f} ms; {worst:.1f} ms",
        "20 ms",
        max(late, worst) <= 20,
    )


def script_for(agent: str, turns: int, delay: float) -> list[Any]:
    """Each turn reads a different amount, and the last ones make a change."""
    if agent == "aider":
        said = [
            Turn("Please add notes.txt to the chat."),
            whole_file("notes.txt", "new\n", "Done."),
        ]
    else:
        reads = [
            f"seq {n}000 999999 | head -c {size}" for n, size in enumerate(ORDINARY, 1)
        ]
        commands = [*reads[: turns - 2], "echo new > notes.txt"]
        said = [*(shell(agent, command) for command in commands), Turn("Done.")]
    return [lambda *_, turn=turn: time.sleep(delay) or turn for turn in said]  # type: ignore[func-returns-value]


def new_repo(folder: Path) -> Path:
    repo = Path(tempfile.mkdtemp(dir=folder))
    (repo / "notes.txt").write_text("old\n")
    git = ("git", "-C", repo, "-c", "user.name=a", "-c", "user.email=a@example.invalid")
    for arguments in ("init", "-q"), ("add", "."), ("commit", "-qm", "one"):
        run(*git, *arguments)
    return repo


class Bare:
    """The vault's own copy of an agent, run on the host as its file says."""

    def __init__(self, folder: Path, agent: str) -> None:
        self._folder, self._files = folder, Path(tempfile.mkdtemp(dir=folder), "agent")
        self._agent = tomllib.loads((ROOT / f"agents/{agent}.toml").read_text())
        with serving(folder, APIS[agent], "bubblewrap") as (vault, _):
            vault.json("agent", "add", agent)
            (installed,) = environments_of(vault.home)
            shutil.copytree(Path(installed, "env"), self._files, symlinks=True)

    def seconds(self, origin: str, prompt: str) -> float:
        home, repo = Path(tempfile.mkdtemp(dir=self._folder)), new_repo(self._folder)
        values = {
            "{relay}": origin,
            "{model}": "scripted",
            "{context_tokens}": "32768",
            "{test}": "",
            "/agent/": f"{self._files}/",
            "/input/": f"{home}/",
            "/tmp/aider": f"{home}/aider",
        }

        def filled(text: str) -> str:
            for name, value in values.items():
                text = text.replace(name, value)
            return KEY if text == "none" else text

        (home / "task").write_text(prompt)
        for name, text in self._agent.get("files", {}).items():
            (home / f"agent-{name}").write_text(filled(text))
        own = {k: filled(v) for k, v in self._agent.get("environment", {}).items()}
        # Claude Code runs as root only if it is told that it is in a sandbox.
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "IS_SANDBOX": "1"} | own
        command = list(map(filled, self._agent["command"]))
        if "-c" in command:
            command[-1:-1] = [
                "-c",
                f'model_providers.relay.experimental_bearer_token="{KEY}"',
            ]
        took = seconds(
            lambda: subprocess.run(
                command,
                cwd=repo,
                env=env,
                input=prompt.encode(),
                capture_output=True,
                check=True,
            )
        )
        assert (repo / "notes.txt").read_text() == "new\n"
        return took


def ledger_growth(vault: Vault, provider: Any, task: Any) -> list[float]:
    """For each quarter of the run: the ledger's bytes over those by which the request grew."""
    log = vault.json("log", task["task_id"], "--content")
    written: list[tuple[str, int]] = []
    seen: set[str] = set()
    for commit in log["commits"]:
        written.append((commit["time"], len(json.dumps(commit, separators=(",", ":")))))
        blobs = dict(blobs_in(commit))
        for name in blobs.keys() - seen:
            if commit["kind"] == "programs":
                # A batch holds dozens of turns' programs, so each counts when it started.
                lines = log["blobs"][name].encode().splitlines(keepends=True)
                written += [(json.loads(x)["time"], len(x)) for x in lines]
            else:
                written.append((commit["time"], blobs[name]))
        seen |= blobs.keys()
    asked = [x["time"] for x in log["commits"] if x["kind"] == "model_request"]
    stored = [sum(size for when, size in written if when <= end) for end in asked]
    sent = [len(each.body) for each in provider.received]
    ends = [0, *(n * TURNS // 4 - 1 for n in (1, 2, 3, 4))]
    return [
        (stored[b] - stored[a]) / (sent[b] - sent[a])
        for a, b in zip(ends, ends[1:], strict=False)
    ]


def whole_runs(folder: Path, agent: str, sandbox: str, rounds: int) -> None:
    bare, repo = Bare(folder, agent), new_repo(folder)
    # A strong model takes seconds over a turn. With no delay, the vault's cost is at its plainest.
    plans = (
        [(2, 0.0), (2, 10.0)]
        if agent == "aider"
        else [(TURNS, 0.0), (10, 0.0), (10, 1.0)]
    )
    with serving(folder, APIS[agent], sandbox) as (vault, provider):
        vault.json("agent", "add", agent)
        for turns, delay in plans:
            last: dict[str, Any] = {}

            def inside(
                turns: int = turns, delay: float = delay, last: Any = last
            ) -> float:
                provider.play(*script_for(agent, turns, delay))
                took = seconds(
                    lambda: last.update(submit(vault, agent, "--repo", repo))
                )
                assert last["state"] == "awaiting_approval"
                time.sleep(1)  # Its sandboxes are removed in the background.
                return took

            def outside(turns: int = turns, delay: float = delay) -> float:
                provider.play(*script_for(agent, turns, delay))
                return bare.seconds(provider.origin, "Do the work")

            took = medians(1 if delay else rounds, {"bare": outside, "vault": inside})
            ratio = took["vault"] / took["bare"]
            row(
                f"{agent}: {turns} turns of {delay:g} s",
                f"{ratio:.2f} ({took['vault']:.2f} s, {took['bare']:.2f} s bare)",
                "1.15",
                ratio <= 1.15,
            )
            if turns == TURNS:
                growth = ledger_growth(vault, provider, last)
                row(
                    f"{agent}: ledger bytes over new messages' bytes, by quarter",
                    ", ".join(f"{each:.2f}" for each in growth),
                    "No growth",
                    growth[-1] <= 1.1 * growth[0],
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"), default="docker")
    parser.add_argument("--apis", nargs="*", default=list(APIS.values()))
    parser.add_argument(
        "--agents",
        nargs="*",
        choices=APIS,
        default=["codex", "aider"],
        help="claude installs Claude Code, under its terms",
    )
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        heading(f"Added to a reply's first byte, over {TURNS} turns")
        for api in flags.apis:
            first_bytes(Path(folder), api, flags.sandbox)
        heading("A run from submit to proposal, over the bare agent")
        for agent in flags.agents:
            whole_runs(Path(folder), agent, flags.sandbox, flags.rounds)


if __name__ == "__main__":
    main()
