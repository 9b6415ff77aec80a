"""The gateway with too many submissions, and with a long history."""

import argparse
import json
import os
import signal
import statistics
import tempfile
import threading
import time
import urllib.error
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chat import FINISH, NO_CONCERNS, PLAN, Messages, call, is_audit, serve_model
from common import Vault, heading, mib, row
from filling import await_scrub, load
from loopback import Reply

WORKERS = 4
CALLERS = 8
STARTS = 9


def submit(vault: Vault) -> tuple[str, float]:
    """The task's id, or "" if the queue was full, and the seconds to the answer."""
    start, task_id = time.perf_counter(), ""
    try:
        task_id = vault.http("/submit", {"task": "Wait", "chore": "general"})["task_id"]
    except urllib.error.HTTPError as error:
        if error.code != 429 or b"the queue is full" not in error.read():
            raise
    return task_id, time.perf_counter() - start


def final_state(vault: Vault, task_id: str) -> str:
    while (state := vault.http(f"/status/{task_id}")["state"]) in ("queued", "running"):
        time.sleep(0.2)
    return str(state)


def spread(times: list[float]) -> str:
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"{len(times):,}, in a median of {statistics.median(times) * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms"


def overload(home: Path, limit: int) -> None:
    """The model is silent until all are submitted, so the queue stays full."""
    submitted = threading.Event()

    def answer(messages: Messages) -> Reply:
        submitted.wait()
        turns = (PLAN, call("run_command", command="true"), FINISH)
        return NO_CONCERNS if is_audit(messages) else turns[len(messages) // 2 - 1]

    vault = Vault(home, "bubblewrap")
    vault.env |= serve_model(answer)
    vault.env |= {
        "AGENT_VAULT_QUEUE_LIMIT": str(limit),
        "AGENT_VAULT_WORKERS": str(WORKERS),
    }
    with vault.up(), ThreadPoolExecutor(CALLERS) as pool:
        answers = list(pool.map(submit, [vault] * (10 * limit)))
        submitted.set()
        states = Counter(
            final_state(vault, task_id) for task_id, _ in answers if task_id
        )
    accepted = [took for task_id, took in answers if task_id]
    refused = [took for task_id, took in answers if not task_id]
    heading(
        f"{10 * limit:,} submissions from {CALLERS} callers, to a queue of {limit:,}"
    )
    row(
        "Accepted",
        spread(accepted),
        "the limit, and one for each worker",
        limit <= len(accepted) <= limit + WORKERS,
    )
    row(
        "Refused",
        spread(refused),
        "sooner than that",
        statistics.median(refused) < statistics.median(accepted),
    )
    row(
        "Accepted, and then done",
        f"{states['done']:,}",
        "all",
        states["done"] == len(accepted),
    )


def reports(vault: Vault) -> bool:
    try:
        return bool(vault.http("/report"))
    except urllib.error.HTTPError:
        raise
    except OSError:
        return False


def restart_gateway(vault: Vault) -> tuple[float, float]:
    """The seconds until it serves the report again, and its peak MiB a second later."""
    time.sleep(1)  # The supervisor pauses before it restarts one that is younger.
    state = vault.home / "run/state.json"
    old = json.loads(state.read_text())["services"]["gateway"]["pid"]
    os.kill(old, signal.SIGKILL)
    while (new := json.loads(state.read_text())["services"]["gateway"]["pid"]) == old:
        time.sleep(0.002)
    while not reports(vault):
        time.sleep(0.002)
    process = Path(f"/proc/{new}")
    ticks = int((process / "stat").read_text().rpartition(")")[2].split()[19])
    took = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    time.sleep(1)
    return took, mib((process / "status").read_text(), "VmHWM")


def history(scratch: Path, few: int, many: int) -> None:
    vaults = [Vault(scratch / str(tasks), "bubblewrap") for tasks in (few, many)]
    for vault, tasks in zip(vaults, (few, many), strict=True):
        vault.json("init")
        load("tasks", vault, tasks)
    with vaults[0].up(), vaults[1].up():
        for vault in vaults:
            await_scrub(vault)
        # They take turns, so that a noisy moment falls on both.
        samples = [[restart_gateway(vault) for vault in vaults] for _ in range(STARTS)]
    heading(f"The gateway, with {few:,} and {many:,} finished tasks")
    for column, (name, scale, unit) in enumerate(
        (
            ("From its start until it serves the report", 1000, "ms"),
            ("Its peak memory", 1, "MiB"),
        )
    ):
        small, large = (
            statistics.median(sample[size][column] for sample in samples) * scale
            for size in (0, 1)
        )
        row(
            name,
            f"{small:.0f} and {large:.0f} {unit}, {large / small:.2f} times",
            "under 1.2",
            large < 1.2 * small,
        )


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench load")
    parser.add_argument("--limit", type=int, default=1000, help="of the queue (1000)")
    parser.add_argument("--few", type=int, default=1000, help="finished tasks (1000)")
    parser.add_argument("--many", type=int, default=100_000, help="the same (100000)")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        overload(Path(scratch, "overload"), flags.limit)
        history(Path(scratch), flags.few, flags.many)


if __name__ == "__main__":
    main()
