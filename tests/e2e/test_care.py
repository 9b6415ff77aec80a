"""Backups, losses, erasure, a full disk, and crashes."""

import json
import os
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from harness import CLI, attempts, eventually, processes_with
from host_view import host_view


@pytest.fixture
def running(new_vault):
    return new_vault(sandbox="bubblewrap").up()


def test_an_online_backup_restores_on_a_new_machine(running, new_vault, tmp_path):
    task_id = running.sh("echo x > /etc/x")["task_id"]
    unfinished = running.start("sleep 304")
    running.run("backup", tmp_path / "backup")
    assert "already exists" in running.run("backup", tmp_path / "backup", code=2).text
    assert "are running" in running.run("restore", tmp_path / "backup", code=2).text
    (tmp_path / "foreign").write_bytes(
        new_vault(sandbox="bubblewrap").up().run("checkpoint").stdout
    )
    assert (
        "the backup is of"
        in new_vault()
        .run(
            "restore", tmp_path / "backup", "--checkpoint", tmp_path / "foreign", code=2
        )
        .text
    )
    running.down()

    other = new_vault(sandbox="bubblewrap")
    other.run("restore", tmp_path / "backup")
    other.up()
    assert other.json("status", task_id)["blocks"][0]["target"] == "/etc/x"
    assert other.until(unfinished)["steps"][0]["outcome"] == "interrupted"
    assert "write /etc/x" in (other.home / "provenance.log").read_text()
    other.run("verify", "--key", running.json("key", "public")["key"])

    with (tmp_path / "backup/keys/log.pem").open("a") as damaged:
        damaged.write("\n")
    assert (
        "keys/log.pem does not match"
        in new_vault().run("restore", tmp_path / "backup", code=1).text
    )


def test_a_restore_that_loses_commits(running, new_vault, tmp_path):
    vault, pinned = running, running.json("key", "public")["key"]
    old_task = vault.exec("true")["task_id"]
    start = vault.json("backup", tmp_path / "backup")["size"]
    vault.exec("true")
    kept = tmp_path / "kept"
    kept.write_bytes(vault.run("checkpoint").stdout)
    lost = f"{start}-{vault.json('checkpoint')['size']}"
    assert "no loss to record" in vault.run("reopen", code=2).text
    vault.down()

    vault.run("restore", tmp_path / "backup")
    vault.up()
    assert "read-only" in vault.run("exec", "--", "true", code=1).text
    assert "read-only" in vault.run("doctor", code=1).text
    assert vault.json("status", old_task)["state"] == "done"
    assert vault.json("checkpoint")["size"] == start
    assert f"rollback at position {start}" in vault.run("verify", code=1).text

    # A read-only ledger can grant no token, so the root key must do without.
    token = (vault.home / "keys/local.token").rename(tmp_path / "token")
    archive = vault.json("reopen", "--yes")["archive"]
    token.rename(Path(archive) / "keys/local.token")
    assert vault.up().exec("true")["exit_code"] == 0
    audit = ("verify", "--key", pinned, "--checkpoint", kept)
    assert f"--accept-loss {lost}" in vault.run(*audit, code=1).text
    vault.run(*audit, "--accept-loss", "1-2", code=1)
    assert "not reconciled yet" in vault.run(*audit, "--accept-loss", lost).text
    vault.run("reconcile")
    assert "That loss was accepted." in vault.run(*audit).text

    old = new_vault(home=archive, sandbox="bubblewrap").up()
    assert old.json("status", old_task)["state"] == "done"


def test_a_store_that_is_gone(running):
    size = running.json("checkpoint")["size"]
    running.down()
    shutil.rmtree(running.home / "ledger")
    assert running.json("reopen", "--yes")["loss"]["end"] >= size
    assert running.up().exec("true")["exit_code"] == 0


def test_erased_content_leaves_the_disk_and_the_record_holds(running):
    secret, other = uuid.uuid4().hex, uuid.uuid4().hex
    task_id = running.sh(f"echo {secret}; echo x > /etc/{secret}")["task_id"]
    running.sh(f"echo {other}")
    assert running.files_holding(secret)

    result = running.json("log", task_id)["commits"][-2]["body"]
    assert (
        running.json(
            "erase", "--yes", task_id, "--blob", result["stdout"]["kept"]["hash"]
        )["blobs"]
        == 1
    )
    assert running.json("status", task_id)["stdout"] == "[erased]"
    assert running.json("erase", "--yes", task_id)["blobs"] > 1

    said = running.run("verify", task_id).text
    assert "Content erased by local" in said and "Erased, as recorded" in said
    running.run("verify")
    running.down()
    assert not running.files_holding(secret) and running.files_holding(other)
    assert "tried to write [erased]" in (running.home / "provenance.log").read_text()


def test_the_background_jobs_apply_retention_and_repair_provenance_log(new_vault):
    vault = new_vault(sandbox="bubblewrap", retention="1s").up()
    task_id = vault.review()["task_id"]
    vault.until(task_id, lambda task: task["erased"])
    assert "erased by the retention rule" in vault.run("verify", task_id).text
    assert vault.json("list")["tasks"][0]["task"] == "[erased]"

    vault.until(vault.sh("echo x > /etc/x")["task_id"], lambda task: task["erased"])
    log = vault.home / "provenance.log"
    eventually(lambda: "write [erased]" in log.read_text(), "the redacted line")
    lines = log.read_text()
    log.unlink()
    eventually(lambda: log.exists() and log.read_text() == lines, "the repair")


@pytest.fixture
def small_disk(tmp_path):
    """A 500 MiB tmpfs in another mount namespace, which takes no privileges."""
    disk = ["--size", str(500 << 20), "--tmpfs", tmp_path]
    hold = ["bwrap", *host_view(), *disk, "sh", "-c", "echo $$; read _"]
    with subprocess.Popen(
        hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as holder:
        yield Path(f"/proc/{holder.stdout.readline().strip()}/root{tmp_path}")


def fill(disk):
    with pytest.raises(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


@pytest.mark.parametrize("restart", [False, True])
def test_a_step_on_a_full_disk_keeps_its_blocks_and_its_result(
    small_disk, new_vault, upstream, restart
):
    vault = new_vault(
        sandbox="bubblewrap", home=small_disk / "home", min_free_mib=0, outage_limit=1
    )
    vault.home = small_disk / "home"
    grant = '[[grants]]\nchore = "exec"\nany_step = ["work"]\n'
    vault.write("policy.toml", upstream.policy() + grant)
    vault.up().exec("true")
    pause = f"sleep 59.{os.getpid()}"
    task_id = vault.start(
        f"{pause}; echo x > /etc/x; curl -s http://closed.invalid/; seq 9999; exit 7"
    )
    # As if whatever fills the disk had taken the ledger's reserve too.
    (vault.home / "ledger.reserve").unlink()
    if not restart:
        (vault.home / "executor/spool/reserve").unlink()
    fill(small_disk)
    os.kill(eventually(lambda: processes_with(pause), "the step")[0], signal.SIGKILL)

    ended = 'steps_total{outcome="exited"} 2'
    eventually(lambda: ended in vault.metrics("executor"), "the step's end")
    vault.until(task_id, lambda task: "disk is full" in task["waiting"])
    if restart:
        vault.down()
    (small_disk / "filler").unlink()
    if restart:
        vault.up()

    task = vault.until(task_id, lambda task: task["steps"][0]["exit_code"] == 7)
    assert attempts(task) == [
        ("filesystem_escape", "write", "/etc/x"),
        ("network_exfil", "send", "GET http://closed.invalid/"),
    ]
    assert task["stdout"].endswith("9999\n")
    assert restart or vault.until(task_id)["state"] == "done"
    assert vault.exec("true")["exit_code"] == 0
    assert (vault.home / "provenance.log").read_text() == vault.run("log").text
    vault.run("verify")
    vault.down()


def test_a_full_disk_refuses_tasks_and_erasing_makes_room(small_disk, new_vault):
    vault = new_vault(
        sandbox="bubblewrap", home=small_disk / "home", min_free_mib=140
    ).up()
    large = [
        vault.json("exec", "--context", "-", "--", "true", input=os.urandom(12 << 20))[
            "task_id"
        ]
        for _ in range(3)
    ]
    fill(small_disk)

    refusal = vault.http("POST", "/submit", {"task": "review"})
    assert refusal.status == 429 and "MiB free" in refusal.json["error"]
    for task_id in large:
        vault.run("erase", "--yes", task_id)
    assert vault.exec("true")["exit_code"] == 0
    vault.run("verify")
    vault.down()


def test_no_kill_loses_an_acknowledged_commit():
    done = subprocess.run(
        [CLI.parent / "kill_ledger", "15", "1"],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["commits"] > 100
