"""Verification and appends, against V: OpenSSL's Ed25519 verifies a second."""

import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from common import PROGRAMS, Vault, heading, medians, mib, row, run, seconds
from filling import await_scrub, load

NIGHT_STEPS = 10_000
# A task of 20 steps has 87 commits.
STEPS_PER_COMMIT = 20 / 87


def openssl_verifies() -> float:
    cores = len(os.sched_getaffinity(0))
    table = run(
        "sh", "-c", f"openssl speed -seconds 2 -multi {cores} ed25519 2>/dev/null"
    )
    return float(table.split()[-1])


def commits_a_second(vault: Vault, *flags: str | Path) -> float:
    start = time.perf_counter()
    commits: int = vault.json("verify", *flags)["commits"]
    return commits / (time.perf_counter() - start)


def with_a_night(home: Path, commits: int) -> tuple[Vault, Path]:
    """Returns a ledger of about that size, and the checkpoint before its last night."""
    vault = Vault(home, "bubblewrap")
    vault.json("init")
    evening = home / "evening"
    evening.write_text(
        load("fill", vault, commits * STEPS_PER_COMMIT - NIGHT_STEPS)["checkpoint"]
    )
    load("fill", vault, NIGHT_STEPS)
    return vault, evening


def against_v(name: str, rate: float, v: float, least: float | None = None) -> None:
    figure = f"{rate:,.0f} commits/s, {rate / v:.2f} V"
    if least is None:
        row(name, figure)
    else:
        row(name, figure, f"{least:.2g} V", rate >= least * v)


def verification(vault: Vault, evening: Path, scratch: Path) -> None:
    with vault.up():
        await_scrub(vault)
        rates = medians(
            3,
            {
                "v": openssl_verifies,
                "full": partial(commits_a_second, vault),
                "quick": partial(commits_a_second, vault, "--quick"),
                "night": partial(commits_a_second, vault, "--since", evening),
            },
        )
        store = scratch / "alethech"
        night = vault.json(
            "export",
            "--since",
            evening,
            "--format",
            "alethech",
            "--content",
            "all",
            "--out",
            store,
        )["commits"]
    v = rates["v"]
    heading("100,000 commits")
    row("V", f"{v:,.0f} verifies/s")
    against_v("`verify`", rates["full"], v, 0.8)
    against_v("`verify --quick`", rates["quick"], v, 15)
    against_v(
        f"`verify --since`, a night of {night:,} commits in {night / rates['night']:.1f} s",
        rates["night"],
        v,
        0.8,
    )
    alethech = Path(os.environ["INTEROP_PYTHON"], "bin/alethech")
    against_v(
        "`alethech verify`, that night",
        night / seconds(lambda: run(alethech, "--store", store, "verify")),
        v,
    )


def sync_seconds(scratch: Path) -> float:
    with (scratch / "synced").open("wb", buffering=0) as file:

        def append() -> None:
            file.write(bytes(32 << 10))
            os.fdatasync(file)

        return statistics.mean(seconds(append) for _ in range(500))


def appends(scratch: Path) -> None:
    vault = Vault(scratch / "appends", "bubblewrap")
    vault.json("init")
    os.sync()
    runs = [(openssl_verifies(), load("append", vault, 64 * 20 * 6)) for _ in range(5)]
    v = statistics.median(v for v, _ in runs)
    p99 = statistics.median(result["p99_ms"] for _, result in runs)
    heading("Appends and blobs")
    against_v(
        "Durable appends from 64 writers",
        statistics.median(result["per_second"] for _, result in runs),
        v,
        1 / 3,
    )
    row("Their p99", f"{p99:.0f} ms", "under 50", p99 < 50)
    row(
        "For scale: one sync of 32 KiB on this disk",
        f"{sync_seconds(scratch) * 1000:.1f} ms",
    )

    task_id = load("blobs", vault, 300)["task_id"]
    with vault.up():
        await_scrub(vault)
        elapsed = statistics.median(
            seconds(lambda: vault.json("verify", task_id)) for _ in range(3)
        )
    row("Blobs of 1 MB, fetched and rehashed", f"{300 / elapsed:.0f} MB/s")


def peak_mib_of_verify(vault: Vault) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    pid = os.posix_spawn(
        PROGRAMS / "agent-vault",
        ["agent-vault", "verify"],
        vault.env,
        file_actions=quiet,
    )
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        raise SystemExit("the ledger did not verify")
    return usage.ru_maxrss / 1024


def growth(small: Vault, scratch: Path) -> None:
    large, evening = with_a_night(scratch / "large", 1_000_000)
    probes = [(load("probe", small, 100), load("probe", large, 100)) for _ in range(3)]
    heading("From 100,000 to 1,000,000 commits")
    for name in probes[0][0]:
        before, after = (
            statistics.median(pair[side][name] for pair in probes) for side in (0, 1)
        )
        row(
            name.capitalize(),
            f"{before:.2f} to {after:.2f} ms, {after / before:.2f}×",
            "under 1.5×",
            after < 1.5 * before,
        )
    with large.up():
        await_scrub(large)
        rates = medians(
            3,
            {
                "v": openssl_verifies,
                "night": partial(commits_a_second, large, "--since", evening),
                "quick": partial(commits_a_second, large, "--quick"),
            },
        )
        against_v("The last night, with `--since`", rates["night"], rates["v"], 0.8)
        against_v("`verify --quick`", rates["quick"], rates["v"], 15)
        client = peak_mib_of_verify(large)
        server = mib((large.process("ledger") / "status").read_text(), "VmHWM")
    row(
        "Peak memory of a full `verify`", f"{client:.0f} MiB", "under 256", client < 256
    )
    row(
        "Peak memory of the ledger meanwhile",
        f"{server:.0f} MiB",
        "under 256",
        server < 256,
    )


def main() -> None:
    # Not /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=PROGRAMS.parent) as directory:
        scratch = Path(directory)
        appends(scratch)
        small, evening = with_a_night(scratch / "small", 100_000)
        verification(small, evening, scratch)
        growth(small, scratch)


if __name__ == "__main__":
    main()
