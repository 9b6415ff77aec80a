"""Keeps checkpoints, and samples memory and descriptors, all through the night."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from common import mib

from night.cluster import Cluster
from night.record import Sample


def keep_checkpoint(cluster: Cluster) -> None:
    shown = cluster.cli("checkpoint")
    if shown.returncode == 0 and shown.stdout not in cluster.record.checkpoints:
        cluster.record.checkpoints.append(shown.stdout)


def take_samples(cluster: Cluster) -> None:
    for service, process in cluster.processes.copy().items():
        place = Path(f"/proc/{process.pid}")
        with suppress(OSError, IndexError):  # It may just have ended.
            memory = mib((place / "status").read_text(), "VmRSS")
            descriptors = len(os.listdir(place / "fd"))
            cluster.record.samples.append(
                Sample(service, time.time(), memory, descriptors)
            )


@contextmanager
def watching(cluster: Cluster) -> Iterator[None]:
    over = threading.Event()

    def watch() -> None:
        while not over.wait(4):
            take_samples(cluster)
            keep_checkpoint(cluster)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
