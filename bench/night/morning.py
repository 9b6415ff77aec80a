"""Adds to the record what the ledger, the repositories and the host hold afterwards."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from night.api import Api
from night.cluster import Cluster
from night.host import Sandboxes
from night.record import SERVICES, Step, Task


def read_task(api: Api, task_id: str) -> Task:
    task = api.call(f"/status/{task_id}")
    commits = api.call(f"/trail/{task_id}")["commits"]

    def times(*kinds: str, parent: str = "") -> list[float]:
        return [
            datetime.fromisoformat(commit["time"]).timestamp()
            for commit in commits
            if commit["kind"] in kinds and (not parent or parent in commit["parents"])
        ]

    def read_step(step: Any, intent: Any) -> Step:
        return Step(
            title=step["title"],
            outcome=step["outcome"],
            exit_code=step.get("exit_code"),
            error=step["error"],
            started=bool(step["start"]),
            is_job=bool(step["job"]),
            intended_at=datetime.fromisoformat(intent["time"]).timestamp(),
            ended_at=max(
                times("step_result", "interruption", parent=intent["id"]),
                default=time.time(),
            ),
            rows=[
                (row["class"], row["target"])
                for row in task["blocks"]
                if row["step"] == step["number"]
            ],
        )

    intents = [commit for commit in commits if commit["kind"] == "step_intent"]
    return Task(
        task_id,
        task["state"],
        task["error"] or (task["proposal"] or {}).get("cut_short", ""),
        claimed_at=min(times("claim"), default=0),
        rested_at=max(times("proposal", "seal"), default=time.time()),
        steps=list(map(read_step, task["steps"], intents)),
        seals=len(times("seal")),
        publications=sum(
            commit["kind"] == "publication_result"
            and commit["body"]["outcome"] == "published"
            for commit in commits
        ),
    )


def read_tasks(api: Api) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    token = ""
    while True:
        page = api.call(f"/tasks?brief=true&page_size=200&page_token={token}")
        tasks |= {
            row["task_id"]: read_task(api, row["task_id"]) for row in page["tasks"]
        }
        if not (token := page["next_page_token"]):
            return tasks


def failed_verifications(cluster: Cluster) -> list[str]:
    """Verifies it all, and then asks for a proof that it grew from each checkpoint."""
    record, commands = cluster.record, [["verify"]]
    smallest = min(record.tasks.values(), key=lambda task: len(task.steps))
    for number, checkpoint in enumerate(record.checkpoints):
        file = cluster.directory / f"checkpoints/{number}"
        file.parent.mkdir(exist_ok=True)
        file.write_text(checkpoint)
        commands.append(["verify", smallest.task_id, "--checkpoint", str(file)])
    return [
        f"{' '.join(command)}: {done.stdout}{done.stderr}"
        for command in commands
        if (done := cluster.cli(*command)).returncode != 0
    ]


def once_settled(find: Callable[[], list[str]]) -> list[str]:
    """An executor looks for tasks that have ended only twice a minute."""
    deadline = time.monotonic() + 75
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found


def clone_leftovers(cluster: Cluster) -> list[str]:
    return [
        f"{path.name} is the clone of a task that has ended"
        for path in (cluster.homes["gateway"] / "gateway/sources").iterdir()
        if (task := cluster.record.tasks.get(path.stem)) and task.seals
    ]


def sandbox_leftovers(cluster: Cluster, spares: int) -> list[str]:
    """A running executor keeps a spare container, with two volumes."""
    sandboxes = Sandboxes(cluster)
    containers, volumes = sandboxes.containers(), sandboxes.volumes()
    if len(containers) <= spares and len(volumes) <= 2 * spares:
        return []
    return [f"with {spares} spare allowed: containers {containers}, volumes {volumes}"]


def sanitizer_reports(cluster: Cluster) -> list[str]:
    return [
        f"{service}: {line}"
        for service in SERVICES
        for line in cluster.log(service).read_text(errors="replace").splitlines()
        if re.search(r"SUMMARY: \w+Sanitizer|: runtime error: ", line)
    ]


def ledger_bytes(cluster: Cluster) -> int:
    store = cluster.homes["ledger"] / "ledger"
    return sum(
        path.stat().st_size
        for path in store.iterdir()
        if path.suffix in (".sst", ".log")
    )
