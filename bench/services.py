"""What the four services cost when they have nothing to do."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from common import Vault, heading, mib, row

IDLE_SECONDS = 30


def cpu_seconds(process: Path) -> float:
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def first_start(sandbox: str) -> float:
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        with Vault(Path(home), sandbox).up():
            return time.perf_counter() - start


def main() -> None:
    heading("The services")
    for sandbox in ("docker", "bubblewrap"):
        ready = statistics.median(first_start(sandbox) for _ in range(5))
        row(
            f"First `up`, with its self-test, {sandbox}",
            f"{ready:.2f} s",
            "under 2 s",
            ready < 2,
        )

    with tempfile.TemporaryDirectory() as home, Vault(Path(home)).up() as vault:
        vault.json("exec", "--", "true")
        processes = [vault.process(name) for name in vault.info["services"]]
        time.sleep(2)
        before = sum(map(cpu_seconds, processes))
        time.sleep(IDLE_SECONDS)
        share = (sum(map(cpu_seconds, processes)) - before) / IDLE_SECONDS
        memory = sum(mib((path / "status").read_text(), "VmRSS") for path in processes)
    row(
        "Idle memory, the sum of four RSS",
        f"{memory:.0f} MiB",
        "under 200",
        memory < 200,
    )
    row("Idle CPU", f"{share:.2%} of a core", "under 1%", share < 0.01)


if __name__ == "__main__":
    main()
