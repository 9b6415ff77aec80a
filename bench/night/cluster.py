"""Runs the four services, joined by relays, and starts again any that ends."""

import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from night.link import Link
from night.record import SERVICES, Exit, Record

LINKS = (
    "gateway>ledger",
    "gateway>planner",
    "gateway>executor",
    "planner>ledger",
    "executor>ledger",
)
INHERITED = ("PATH", "HOME", "XDG_CACHE_HOME", "AGENT_VAULT_CACHE", "AGENT_VAULT_DOCKER_SOCKET",
             "ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS")  # fmt: skip


def free_ports(count: int) -> list[int]:
    """Below the kernel's range, so no connection takes one while its service is down."""
    ports: list[int] = []
    for port in random.sample(range(10000, 20000), 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            break
    return ports


def addresses(ports: Mapping[str, int]) -> dict[str, str]:
    return {
        f"AGENT_VAULT_{name.upper()}_ADDRESS": f"127.0.0.1:{port}"
        for name, port in ports.items()
    }


class Cluster:
    def __init__(
        self,
        programs: Path,
        directory: Path,
        disk: Path,
        settings: Mapping[str, str],
        record: Record,
    ) -> None:
        self.programs, self.directory, self.disk, self.record = (
            programs,
            directory,
            disk,
            record,
        )
        self.admin_home, self.repos = directory / "admin", directory / "repos"
        self.homes = {name: directory / name for name in SERVICES} | {
            "ledger": disk / "home"
        }
        names = ["http", *SERVICES, *(f"{name}_metrics" for name in SERVICES)]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.links = {name: Link(self.ports[name.partition(">")[2]]) for name in LINKS}
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= addresses(self.ports) | dict(settings)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.lock = threading.RLock()
        threading.Thread(target=self.supervise, daemon=True).start()

    def cli(
        self, *arguments: str | Path, home: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        """It calls the services directly, and so does not feel a stall."""
        return subprocess.run(
            [self.programs / "agent-vault", *arguments],
            env=self.env | {"AGENT_VAULT_HOME": str(home or self.admin_home)},
            cwd=self.directory,
            capture_output=True,
            text=True,
        )

    def log(self, service: str) -> Path:
        return self.directory / f"{service}.log"

    def start(self, service: str) -> None:
        relays = {
            name.partition(">")[2]: link.port
            for name, link in self.links.items()
            if name.startswith(service)
        }
        with self.lock, self.log(service).open("ab") as log:
            self.processes[service] = subprocess.Popen(
                [self.programs / f"agent-vault-{service}"],
                env=self.env
                | addresses(relays)
                | {"AGENT_VAULT_HOME": str(self.homes[service])},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def await_listening(self, service: str) -> None:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with (
                suppress(OSError),
                socket.create_connection(("127.0.0.1", self.ports[service])),
            ):
                return
            time.sleep(0.1)
        raise TimeoutError(f"the {service} did not start; see {self.log(service)}")

    def supervise(self) -> None:
        while True:
            time.sleep(0.5)
            with self.lock:
                for service, process in list(self.processes.items()):
                    if (code := process.poll()) is not None:
                        self.record.exits.append(
                            Exit(service, code, time.time(), asked=False)
                        )
                        self.start(service)

    def kill(self, service: str) -> None:
        """It stays down until `start`."""
        with self.lock:
            process = self.processes.pop(service)
        process.kill()
        process.wait()

    def stop(self) -> None:
        with self.lock:
            processes, self.processes = self.processes, {}
        for service in filter(processes.__contains__, reversed(SERVICES)):
            process = processes[service]
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(90)
            process.kill()
            self.record.exits.append(
                Exit(service, process.wait(), time.time(), asked=True)
            )
