"""The stated limits of time, reached by a file's age or a short wait."""

import json
import os
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Vault, eventually
from ledger_calls import ledger
from repos import git, new_repo, propose

MINUTE, HOUR, DAY = 60, 3600, 86400


def set_age(vault, task_id, seconds):
    files = list((vault.home / "gateway/sources").glob(f"{task_id}.*"))
    for path in files:
        os.utime(path, (time.time() - seconds,) * 2)
    return files


def sweep(vault, kept, removed):
    """A gateway sweeps as it starts, in the order of the ids, and `kept` has the lower."""
    vault.kill("gateway")
    eventually(lambda: not any(path.exists() for path in removed), "the sweep")
    assert [path.exists() for path in kept + removed] == [True, True, False, False]


def test_a_clone_whose_task_never_reached_the_ledger_is_kept_for_an_hour(gateway):
    def leave(digit, age):
        task_id = f"{digit * 8}-0000-4000-8000-000000000000"
        sources = gateway.home / "gateway/sources"
        (sources / f"{task_id}.git/objects").mkdir(parents=True)
        (sources / f"{task_id}.pack").touch()
        return set_age(gateway, task_id, age)

    sweep(gateway, leave("1", HOUR - 5 * MINUTE), leave("2", HOUR + 1))


def test_a_clone_that_awaits_approval_is_kept_for_the_retention(new_vault, tmp_path):
    vault, repo = (
        new_vault(sandbox="bubblewrap", retention="30d").up(),
        new_repo(tmp_path),
    )
    git(repo, "branch", "release")
    younger, older = sorted(
        propose(vault, repo, "echo new > new.txt", "--base", base)["task_id"]
        for base in ("main", "release")
    )
    sweep(
        vault,
        set_age(vault, younger, 30 * DAY - 5 * MINUTE),
        set_age(vault, older, 30 * DAY + 1),
    )
    assert vault.json("approve", "--yes", older)["state"] == "done"


def test_the_ledgers_longest_waits(new_vault):
    vault, host = new_vault(sandbox="bubblewrap").up(), new_vault()
    (host.directory / "logs").write_bytes(vault.run("key", "public", "--log").stdout)
    vault.down()

    def timed(method, **body):
        """It fails if the call takes a minute."""
        start = time.monotonic()
        return json.loads(ledger(vault, method, **body)), time.monotonic() - start

    options = ("--name", "witness.invalid", "--log", "logs", "--listen", "127.0.0.1:0")
    with host.spawn("witness", *options) as witness, ThreadPoolExecutor() as pool:
        try:
            witness.stdout.readline()
            name, value = witness.stdout.readline().strip().split("=", 1)
            vault.env[name] = value
            vault.up()
            is_up = 'witness_up{witness="witness.invalid"} 1'
            eventually(lambda: is_up in vault.metrics("ledger"), "a cosignature")
            listing = pool.submit(timed, "ListCommits", topic="drop", wait_ms=3_600_000)
            checkpoint, seconds = timed(
                "GetCheckpoint", witness="witness.invalid", min_size=2**40
            )
        finally:
            witness.kill()
    assert "— witness.invalid " in checkpoint["note"] and seconds >= 5
    page, seconds = listing.result()
    assert page == {} and seconds >= 10


@pytest.mark.parametrize(
    ("options", "file", "days"),
    [
        ((), "gateway/tls.crt", 90),
        (("--valid-for", "2d"), "gateway/tls.crt", 2),
        ((), "ca.crt", 3650),
    ],
)
def test_the_life_of_a_certificate(tmp_path, options, file, days):
    start = int(time.time())
    Vault(tmp_path).run("certs", "tls", *options)
    line = subprocess.check_output(
        ["openssl", "x509", "-noout", "-enddate", "-in", tmp_path / "tls" / file],
        text=True,
    )
    end = ssl.cert_time_to_seconds(line.strip().removeprefix("notAfter="))
    assert start <= end - days * DAY <= time.time()


@pytest.mark.parametrize(("start", "status"), [("18:15", 200), ("18:16", 400)])
def test_a_night_starts_on_a_quarter_of_an_hour(gateway, start, status):
    gateway.write("gateway.toml", f'[night]\nstart = "{start}"')
    report = gateway.http("GET", "/report")
    assert report.status == status
    assert (":00, :15, :30 or :45" in report.json.get("error", "")) == (status == 400)
