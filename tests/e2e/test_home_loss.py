"""A home that has lost its token or run/, or whose disk is full."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CLI, SERVICES, eventually
from host_view import host_view


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes() != b""
    except OSError:
        return False


def test_the_root_key_replaces_a_lost_token(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap")
    vault.run("certs", "tls")
    vault.env["AGENT_VAULT_TLS_DIR"] = str(vault.directory / "tls")
    file = vault.up().home / "keys/local.token"

    def live_tokens():
        return [
            row for row in vault.json("token", "list")["tokens"] if not row["revoked"]
        ]

    file.write_text(f"\ufeff{vault.info['token']}\r\n")
    assert [row["name"] for row in live_tokens()] == ["local"]
    for damage in (None, b"", b"avt_12", b"\0" * 5000):
        file.unlink() if damage is None else file.write_bytes(damage)
        assert "The root key created the admin token" in vault.run("list").text
        assert len(live_tokens()) == 1 and file.stat().st_mode & 0o077 == 0
    old = {"AGENT_VAULT_TOKEN": vault.info["token"]}
    assert "revoked" in vault.run("list", env=old, code=2).text
    file.write_text(old["AGENT_VAULT_TOKEN"])
    assert vault.up().info["token"] == old["AGENT_VAULT_TOKEN"]

    file.write_text("avt_" + "0" * 64)
    assert "token recover" in vault.run("list", code=2).text
    assert vault.up().info["token"] == file.read_text().strip() != "avt_" + "0" * 64

    file.unlink()
    root = (vault.home / "keys/root.pem").rename(tmp_path / "root.pem")
    assert "token recover --root FILE" in vault.run("list", code=2).text
    other = new_vault()
    other.run("init")
    for wrong in (other.home / "keys/root.pem", vault.home / "keys/gateway.pem"):
        said = vault.run("token", "recover", "--root", wrong, code=2).text
        assert "does not accept that key" in said and not file.exists()
    vault.run("token", "recover", "--root", root)
    assert vault.json("verify")["ok"]


def test_up_names_a_key_that_is_lost(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    vault.run("init")
    (vault.home / "keys/ledger.pem").unlink()
    said = vault.run("up", "--detach", "--port", "0", code=2).text
    assert "keys/ledger.pem" in said and "from a backup" in said


def test_down_finds_this_homes_services_without_run(new_vault, quick_vault):
    vault = new_vault(sandbox="bubblewrap").up()
    pids = [vault.pid(name) for name in SERVICES]
    shutil.rmtree(vault.home / "run")
    assert vault.json("list")["tasks"] == []
    assert "already up" in vault.run("up", "--detach", "--port", "0").text
    assert "are running" in vault.run("restore", "anything", code=2).text
    shutil.rmtree(vault.home / "run")
    assert vault.json("down")["stopped"]
    assert not any(map(is_running, pids))
    quick_vault.run("list")


def test_the_services_stop_when_their_home_is_deleted(new_vault):
    vault = new_vault(sandbox="bubblewrap").up()

    def delete():
        shutil.rmtree(vault.home, ignore_errors=True)
        return not vault.home.exists()

    eventually(delete, "the home's end")
    eventually(lambda: not is_running(vault.info["pid"]), "the supervisor's end")


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "initialised"])
def test_up_says_that_no_file_can_grow(new_vault, is_new):
    vault = new_vault(sandbox="bubblewrap")
    if not is_new:
        vault.run("init")
    said = vault.run(
        *("up", "--detach", "--port", "0"),
        code=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    ).text
    assert f"cannot write {vault.home}/" in said and "File too large" in said
    assert vault.up().json("verify")["ok"]


def test_up_says_that_the_disk_is_full(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    script = """"$0" init && ! cat /dev/zero >"$AGENT_VAULT_HOME/filler" 2>/dev/null &&
        exec "$0" up --detach --port 0"""
    done = subprocess.run(
        [
            *("bwrap", *host_view(), "--unshare-pid", "--die-with-parent"),
            *("--proc", "/proc", "--size", str(1 << 20), "--tmpfs", vault.home),
            *("sh", "-c", script, CLI),
        ],
        env=vault.env,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 2 and "No space left on device" in done.stderr
