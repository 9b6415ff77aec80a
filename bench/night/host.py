"""Finds the containers, volumes and processes that are this night's, and no others."""

import ctypes
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from night.cluster import Cluster

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Whatever a killed service leaves running then stays among our descendants."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                found += map(int, path.read_text().split())
    return found


def stray_processes() -> list[str]:
    strays = []
    for pid in children(os.getpid()):
        with suppress(OSError):
            # A zombie has no command line.
            if command := Path(f"/proc/{pid}/cmdline").read_text(errors="replace"):
                strays.append(f"process {pid}: " + command.replace("\0", " ")[:200])
    return strays


def docker(*arguments: str, check: bool = True) -> list[str]:
    return subprocess.run(
        ["docker", *arguments], capture_output=True, text=True, check=check
    ).stdout.split()


class Sandboxes:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.on_docker = cluster.env["AGENT_VAULT_SANDBOX"] == "docker"

    def listed(self, *command: str) -> list[str]:
        log = self.cluster.log("executor")
        instance = log.exists() and re.search(
            r'"instance":"(\w+)"', log.read_text(errors="replace")
        )
        if not (self.on_docker and instance):
            return []
        return docker(*command, "-qf", f"label=agent-vault.executor={instance[1]}")

    def containers(self) -> list[str]:
        return self.listed("ps", "-a")

    def volumes(self) -> list[str]:
        return self.listed("volume", "ls")

    def remove_running(self) -> None:
        if not self.on_docker:
            for pid in children(self.cluster.processes["executor"].pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        elif running := self.listed("ps"):
            docker("rm", "-f", *running, check=False)

    def clear_away(self) -> None:
        if containers := self.containers():
            docker("rm", "-f", *containers, check=False)
        if volumes := self.volumes():
            docker("volume", "rm", "-f", *volumes, check=False)
