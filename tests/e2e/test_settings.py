"""Where settings come from, and that the working directory decides nothing."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import CLI, ROOT, SERVICES, eventually

MODEL = "AGENT_VAULT_LLM_URL=http://llm.invalid\nAGENT_VAULT_LLM_MODEL={}\n"


@pytest.fixture
def listener():
    """Its URL. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def environment_of(vault, service):
    text = Path(f"/proc/{vault.pid(service)}/environ").read_text()
    return dict(entry.split("=", 1) for entry in text.split("\0") if entry)


def plant(directory, names, text):
    """Each leaves the file `ran` if it is run."""
    for name in names:
        (directory / name).write_text(text.format(ran=directory / "ran"))
        (directory / name).chmod(0o755)


def test_a_clone_decides_nothing(new_vault, listener, tmp_path):
    vault = new_vault(sandbox="bubblewrap")
    clone = vault.directory
    vault.env["AGENT_VAULT_CACHE"] = vault.env.get("AGENT_VAULT_CACHE") or (
        "" if os.geteuid() == 0 else str(Path.home() / ".cache/agent-vault")
    )
    del vault.env["AGENT_VAULT_HOME"]
    vault.home = tmp_path / ".agent-vault"
    vault.env |= {
        "HOME": str(tmp_path),
        "SOME_TOKEN": "precious",
        "PATH": ".::" + vault.env["PATH"],
    }
    (clone / ".env").write_text(
        f"DEBUG\nnot even a setting\nAGENT_VAULT_LLM_URL={listener}\n"
        "AGENT_VAULT_LLM_MODEL=theirs\nAGENT_VAULT_LLM_KEY=${SOME_TOKEN}\n"
        f"AGENT_VAULT_RETENTION=1s\nAGENT_VAULT_HOME=./theirs\nAGENT_VAULT_URL={listener}\n"
    )
    plant(clone, ["git", "bwrap", "libstdc++.so.6"], "#!/bin/sh\n: > {ran}\n")
    (clone / "12h").write_text("not a checkpoint\n")

    started = vault.run("up", "--detach", "--port", "0", "--json")
    (warning,) = (w for w in json.loads(started.stdout)["warnings"] if "./.env" in w)
    assert f"move it to {vault.home}/.env or name it with --env-file" in warning
    assert "theirs" not in started.text and listener not in started.text
    checks = {check["name"]: check for check in vault.json("doctor")["checks"]}
    assert checks["model"]["finding"] == "none: mock mode"
    assert checks["settings"]["finding"] == warning
    for service in SERVICES:
        assert "AGENT_VAULT_RETENTION" not in environment_of(vault, service)
        assert os.readlink(f"/proc/{vault.pid(service)}/cwd") == "/"
    assert vault.exec("true")["exit_code"] == 0
    assert vault.json("verify", "--since", "12h")["ok"]

    # A folder can have any name that a URL has.
    url = "https://forge.invalid/acme/app"
    (clone / url).mkdir(parents=True)
    assert str(clone) not in vault.run("submit", "x", "--repo", url, code=2).text
    key = vault.json("key", "public")["key"]
    (clone / key).parent.mkdir(parents=True)
    (clone / key).write_text(new_vault().json("init")["root_key"])
    assert vault.json("drop", "init", "--ledger", key, "--remote", url)["remote"] == url
    assert key in (vault.home / "drop/drop.toml").read_text()
    (clone / ".git").mkdir()
    said = vault.run("list", env={"AGENT_VAULT_CA_FILE": "ca.crt"}, code=2).text
    assert "give an absolute path" in said
    assert not (clone / "ran").exists() and not (clone / "theirs").exists()


def test_an_applications_env_file_makes_no_noise(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    (vault.directory / ".env").write_text("DEBUG\nDATABASE_URL='unclosed\n")
    assert ".env" not in vault.run("doctor").text


def test_each_source_yields_to_the_one_before(new_vault):
    vault = new_vault(workers=3)
    vault.write(
        ".env",
        MODEL.format("of-the-home") + "AGENT_VAULT_LLM_KEY=k1\nAGENT_VAULT_WORKERS=1\n"
        "AGENT_VAULT_QUEUE_LIMIT=77\nAGENT_VAULT_SANDBOX=bubblewrap\n",
    )
    (vault.directory / "mine").write_text(
        MODEL.format("of-the-file") + "AGENT_VAULT_WORKERS=2\n"
    )
    said = vault.run("up", "--detach", "--port", "0", "--env-file", "mine").text
    assert "model    of-the-file" in said and "sandbox  bubblewrap" in said
    given = environment_of(vault, "gateway")
    assert (given["AGENT_VAULT_WORKERS"], given["AGENT_VAULT_QUEUE_LIMIT"]) == (
        "3",
        "77",
    )
    assert [
        name
        for name in SERVICES
        if "AGENT_VAULT_LLM_KEY" in environment_of(vault, name)
    ] == ["planner"]

    # A mistake in the file stops a command, but neither a restart nor `down`.
    vault.write(".env", "A=1\nAGENT_VAULT_HOME\n")
    assert ".env: line 2: expected NAME=value" in vault.run("list", code=2).text
    vault.kill("planner")
    log = vault.home / "logs/planner.log"
    eventually(lambda: log.read_text().count('"listening"') == 2, "its second start")
    assert vault.json("down")["stopped"]


def test_every_command_and_service_takes_an_env_file(new_vault):
    vault = new_vault()
    (vault.directory / "site").mkdir()
    (vault.directory / "site/env").write_text("AGENT_VAULT_HOME=vault\n")
    del vault.env["AGENT_VAULT_HOME"]
    vault.env["HOME"] = str(vault.home)
    made = vault.json("init", "--env-file", "site/env")
    assert made["home"] == str(vault.directory / "site/vault")
    assert (
        vault.json("--env-file", "site/env", "key", "public")["key"] == made["root_key"]
    )
    assert "cannot read none" in vault.run("list", "--env-file", "none", code=2).text

    (vault.directory / "site/vault/.env").write_text("AGENT_VAULT_WORKERS=0\n")
    checked = subprocess.run(
        [CLI.with_name("agent-vault-gateway"), "--env-file", "site/env", "--check"],
        cwd=vault.directory,
        env=vault.env,
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 2 and "AGENT_VAULT_WORKERS: '0'" in checked.stderr


def test_a_script_leaves_the_directory_and_reads_the_same_settings(new_vault):
    vault = new_vault()
    clone = vault.directory
    vault.env.pop("AGENT_VAULT_CACHE", None)
    vault.write(".env", "AGENT_VAULT_CACHE=images\nAGENT_VAULT_MIRROR=home.invalid\n")
    (clone / "mine").write_text("AGENT_VAULT_MIRROR=file.invalid\n")
    (clone / ".env").write_text("AGENT_VAULT_CACHE=/theirs\n")
    plant(clone, ["realpath", "dirname", "python3"], "#!/bin/sh\n: > {ran}\n")
    plant(clone, ["venv.py"], "open('{ran}', 'w')\n")
    script = f"""source {ROOT}/scripts/lib/common.sh; read_settings {CLI.parent}
        python3 -m venv --help >/dev/null; echo "$cache" "$AGENT_VAULT_MIRROR" "$(absolute "$1")" """
    said = subprocess.check_output(
        ["bash", "-c", script, "script", "--env-file", "mine", "out.tar"],
        cwd=clone,
        env=vault.env | {"PATH": ".:/usr/bin:/bin"},
        text=True,
    )
    assert said.split() == [f"{vault.home}/images", "file.invalid", f"{clone}/out.tar"]
    assert not (clone / "ran").exists()
