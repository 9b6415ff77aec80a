"""Submits a task, waits for it, decides on its proposal, and notes each promise."""

import threading
import time
from pathlib import Path
from typing import Any

from night.api import PATIENCE, Api, Refused
from night.record import AT_REST, Promise, Script
from night.repositories import make_repository


class User:
    def __init__(self, api: Api, repos: Path) -> None:
        self.api, self.repos = api, repos
        self.approved = threading.Event()

    def see_through(self, promise: Promise) -> None:
        try:
            promise.task_id = self.api.call("/submit", self.submission(promise.script))[
                "task_id"
            ]
            task = self.await_rest(promise)
            # An answer can be lost, and a publication can fail, so it may take a few.
            for _ in range(5):
                if task["state"] != "awaiting_approval" or promise.script.decision in (
                    "",
                    "leave",
                ):
                    return
                self.decide(promise, task)
                task = self.await_rest(promise)
        except Refused as refusal:
            promise.refusal = str(refusal)

    def submission(self, script: Script) -> dict[str, object]:
        body: dict[str, object] = {"request_id": script.name}
        if script.chore == "exec":
            return body | {"command": ["bash", "-c", script.moves[0].command]}
        body |= {"task": f"Do chore {script.name}", "chore": script.chore}
        return body | (make_repository(self.repos, script) if script.has_repo else {})

    def await_rest(self, promise: Promise) -> Any:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            time.sleep(1)
            task = self.api.call(f"/status/{promise.task_id}")
            promise.last_state = task["state"]
            if task["state"] in AT_REST:
                return task
        raise Refused(f"it is still {task['state']}: {task['waiting']}")

    def decide(self, promise: Promise, task: Any) -> None:
        task_id = promise.task_id
        try:
            if promise.script.decision == "reject":
                self.api.call(f"/reject/{task_id}", {})
            elif task["decision"]:
                self.api.call(f"/retry-publication/{task_id}", {})
            else:
                preview = self.api.call(f"/preview/{task_id}", {})
                promise.approved_at = promise.approved_at or time.time()
                promise.approved_tree = preview["change"]["tree"]
                self.api.call(
                    f"/approve/{task_id}",
                    {"digest": preview["digest"], "acknowledge_blocks": True},
                )
                self.approved.set()
        except Refused:
            # That is the right answer to a repeat of a call that took effect.
            if self.api.call(f"/status/{task_id}") == task:
                raise
