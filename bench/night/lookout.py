"""Hears from each command as it runs, through the egress proxy and not the ledger."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from loopback import Reply, serve

from night.record import AT_REST, Record


class Lookout:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.traps: queue.SimpleQueue[tuple[threading.Event, threading.Event]] = (
            queue.SimpleQueue()
        )
        self.port = serve(self.hear)
        self.url = f"http://night.localhost:{self.port}/ran"

    def hear(self, path: str, _: bytes) -> Reply:
        self.record.calls.append((path.rpartition("/")[2], time.time()))
        while True:
            try:
                caught, released = self.traps.get_nowait()
            except queue.Empty:
                return Reply(b"")
            caught.set()
            released.wait()

    @contextmanager
    def a_step_running(self) -> Iterator[None]:
        """Keeps the next command waiting for its answer, so that a fault can hit it."""
        caught, released = threading.Event(), threading.Event()
        self.traps.put((caught, released))
        try:
            # Those under way may have no command left.
            while not caught.wait(2) and any(
                each.task_id and not each.refusal and each.last_state not in AT_REST
                for each in self.record.promises
            ):
                pass
            yield
        finally:
            released.set()
