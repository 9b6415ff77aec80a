"""Bringing, rotating and revoking keys."""

import subprocess

import pytest


@pytest.fixture
def new_pem(tmp_path):
    def make(name, algorithm="ed25519"):
        subprocess.run(
            [
                "openssl",
                "genpkey",
                "-quiet",
                "-algorithm",
                algorithm,
                "-out",
                tmp_path / name,
            ],
            check=True,
        )
        return tmp_path / name

    return make


def test_the_first_root_key_outlives_rotations(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    pinned = vault.json("key", "public")["key"]
    old_key = (vault.home / "keys/gateway.pem").read_bytes()
    receipts = []
    for turn in range(2):
        receipts.append(tmp_path / f"receipt-{turn}")
        vault.run("export", vault.review()["task_id"], "--out", receipts[-1])
        running = vault.start("sleep 2; echo x > /etc/x")
        assert len(vault.json("key", "rotate")["commits"]) == 10
        assert len(vault.until(running)["blocks"]) == 1
    vault.down()
    vault.up().review()

    assert vault.json("verify", "--key", pinned)["caveats"][0].startswith("No earlier")
    for receipt in receipts:
        vault.run("verify", "--bundle", receipt, "--key", pinned)

    (vault.home / "keys/gateway.pem").write_bytes(old_key)
    assert "retired" in vault.run("exec", "--", "true", code=None).text


def test_an_offline_root_and_the_operators_own_keys(new_vault, new_pem):
    vault, root, log = new_vault(sandbox="bubblewrap"), new_pem("root"), new_pem("log")
    vault.run("init", "--key", f"root={root}", "--key", f"log={log}")
    assert not (vault.home / "keys/root.pem").exists()
    assert (vault.home / "keys/log.pem").read_text() == log.read_text()

    vault.up()
    assert "--root FILE" in vault.run("key", "rotate", code=2).text
    assert (
        "not this log's root key"
        in vault.run("key", "rotate", "--root", log, code=2).text
    )
    assert (
        "Ed25519"
        in vault.run(
            "key",
            "rotate",
            "executor",
            "--root",
            root,
            "--pem",
            new_pem("other", "ed448"),
            code=2,
        ).text
    )
    assert (
        "never used"
        in vault.run(
            "key", "rotate", "executor", "--root", root, "--pem", log, code=2
        ).text
    )

    own = new_pem("executor")
    vault.run("key", "rotate", "executor", "--root", root, "--pem", own)
    assert (vault.home / "keys/executor.pem").read_text() == own.read_text()
    vault.run("verify", vault.exec("true")["task_id"])


def test_a_revocation_is_told_to_auditors(vault, new_pem):
    vault.run("key", "revoke", "planner")
    assert vault.review()["state"] == "done"
    assert "planner key that signed from position 4" in vault.run("verify").text

    (granted,) = vault.json("key", "grant", "executor", "--pem", new_pem("remote"))[
        "commits"
    ]
    (retired,) = vault.json("key", "retire", granted["body"]["key"])["commits"]
    last = vault.json("key", "list")["keys"][-1]
    assert (last["first"], last["last"], last["revoked"]) == (
        granted["position"] + 1,
        retired["position"],
        False,
    )
