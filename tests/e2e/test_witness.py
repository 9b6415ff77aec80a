"""`agent-vault witness`, in a home of its own."""

import json
import shutil
import signal

import pytest
from harness import eventually


@pytest.fixture
def witnessed(new_vault):
    vault, host = new_vault(sandbox="bubblewrap").up(), new_vault()
    (host.directory / "logs").write_bytes(vault.run("key", "public", "--log").stdout)
    vault.down()
    vault.witness_host = host
    vault.witness_key = host.json(
        "witness", "--name", "witness.invalid", "--print-key"
    )["key"]
    with host.spawn(
        "witness", "--log", "logs", "--listen", "127.0.0.1:0"
    ) as vault.witness:
        vault.witness.stdout.readline()
        name, value = vault.witness.stdout.readline().strip().split("=", 1)
        vault.env[name] = value
        yield vault.up()
        vault.witness.kill()


def is_up(vault, value):
    return (
        f'agent_vault_witness_up{{witness="witness.invalid"}} {value}'
        in vault.metrics("ledger")
    )


def test_verify_can_demand_a_cosignature(witnessed, new_vault, tmp_path):
    demand = ("--witness", witnessed.witness_key)
    task_id = witnessed.exec("true")["task_id"]
    assert "Cosigned by witness.invalid at 20" in witnessed.run("verify", *demand).text
    witnessed.run("export", task_id, "--out", tmp_path / "receipt")
    assert (
        "Cosigned by"
        in new_vault().run("verify", "--bundle", tmp_path / "receipt", *demand).text
    )

    impostor = new_vault().json("witness", "--name", "witness.invalid", "--print-key")[
        "key"
    ]
    assert "not cosigned" in witnessed.run("verify", "--witness", impostor, code=1).text


def test_a_witness_that_hangs_stops_no_work_and_shows(witnessed):
    eventually(lambda: is_up(witnessed, 1), "a cosignature")
    witnessed.witness.send_signal(signal.SIGSTOP)
    assert witnessed.exec("true")["exit_code"] == 0
    witnessed.witness.kill()
    eventually(lambda: is_up(witnessed, 0), "the witness down")
    assert (
        "has not seen the commits"
        in witnessed.run("verify", "--witness", witnessed.witness_key, code=1).text
    )
    witnessed.run("verify")


def test_it_follows_a_rotation_once_it_has_the_new_key(witnessed):
    witnessed.run("key", "rotate", "log")
    eventually(lambda: is_up(witnessed, 0), "a refusal")
    (witnessed.witness_host.directory / "logs").write_bytes(
        witnessed.run("key", "public", "--log").stdout
    )
    eventually(lambda: is_up(witnessed, 1), "a cosignature")
    witnessed.run("verify", "--witness", witnessed.witness_key)


def test_a_rollback_then_a_fork(witnessed, new_vault, tmp_path):
    """The operator puts back the whole home, so nothing in it knows better."""
    vault, kept = witnessed, tmp_path / "kept"
    vault.down()
    shutil.copytree(vault.home, tmp_path / "copy")
    vault.up().exec("true")
    vault.run("verify", "--witness", vault.witness_key)
    kept.write_bytes(vault.run("checkpoint").stdout)
    size = vault.json("checkpoint")["size"]
    vault.down()
    shutil.rmtree(vault.home)
    shutil.copytree(tmp_path / "copy", vault.home)

    def fault():
        return vault.json("verify", "--checkpoint", kept, code=1)["fault"]

    witnesses = vault.env.pop("AGENT_VAULT_WITNESSES")
    vault.up()
    assert fault()["kind"] == "rollback"
    vault.review()
    assert (fault()["kind"], fault()["position"]) == ("fork", size)

    vault.down()
    vault.env["AGENT_VAULT_WITNESSES"] = witnesses
    vault.up()
    eventually(lambda: is_up(vault, 0), "a refusal")
    status = json.loads(vault.grpcurl("ledger", "agentvault.v1.Ledger/GetLedgerStatus"))
    assert "HTTP 422" in status["witnesses"][0]["problem"]
    assert "read-only" in status["problem"]
