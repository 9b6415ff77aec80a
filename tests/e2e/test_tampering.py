"""Someone with the store in their hands changes it, and `verify` says where."""

import shutil
import tarfile

import pytest
from harness import ROOT


@pytest.fixture
def stored(new_vault):
    """A vault that is down, with one task in its store."""
    vault = new_vault(sandbox="bubblewrap").up()
    vault.task_id = vault.sh("echo x > /etc/x; echo a-marker-in-the-output")["task_id"]
    vault.commits = {
        row["kind"]: row for row in vault.json("log", vault.task_id)["commits"]
    }
    vault.down()
    return vault


def flip(vault, key, offset, table="default"):
    name = "0x" + key.encode().hex()
    value = bytearray.fromhex(vault.ldb("get", "--hex", name, table=table).strip()[2:])
    value[offset] ^= 1
    vault.ldb("put", "--hex", name, "0x" + value.hex(), table=table)


def fault(vault, *task_id):
    verdict = vault.json("verify", *task_id, code=1)
    return verdict["fault"]["kind"], verdict["fault"]["position"]


@pytest.mark.parametrize("offset", [0, 200, -1], ids=["signature", "body", "last-byte"])
def test_one_byte_of_a_commit(stored, offset):
    position = stored.commits["step_result"]["position"]
    flip(stored, f"commit/{position:016x}", offset)
    stored.up()
    assert fault(stored) == fault(stored, stored.task_id) == ("edited", position)
    assert (
        f"✗ Verification failed: edited at position {position}"
        in stored.run("verify", code=1).text
    )
    assert "KIND_EDITED" in stored.grpcurl(
        "ledger", "agentvault.v1.Ledger/Verify", body={}
    )


def test_one_byte_of_a_blob(stored):
    result = stored.commits["step_result"]
    flip(
        stored,
        f"{stored.task_id}/{result['body']['stdout']['kept']['hash']}",
        -1,
        "blobs",
    )
    stored.up()
    assert (
        fault(stored)
        == fault(stored, stored.task_id)
        == ("edited_blob", result["position"])
    )


def test_a_deleted_block(stored):
    position = stored.commits["evidence"]["position"]
    stored.ldb("delete", f"commit/{position:016x}")
    assert fault(stored.up()) == ("deleted", position)
    assert fault(stored, stored.task_id) == ("deleted", position)


def test_a_block_hidden_from_its_tasks_index(stored):
    position = stored.commits["evidence"]["position"]
    stored.ldb("delete", f"topic/{stored.task_id}/{position:016x}", table="index")
    assert fault(stored.up(), stored.task_id) == ("broken_link", position + 1)


def test_one_byte_of_a_key_grant(stored):
    flip(stored, f"commit/{2:016x}", 200)
    assert (
        "the commit at position 2 is damaged" in stored.up().run("verify", code=1).text
    )


@pytest.mark.parametrize("files", ["*.log", "*.sst"])
def test_one_byte_of_a_file(stored, files):
    if files == "*.sst":
        stored.up().down()  # Opening the store moves its log into tables.
    target = max(
        (stored.home / "ledger").glob(files), key=lambda path: path.stat().st_size
    )
    data = bytearray(target.read_bytes())
    data[len(data) // 3] ^= 1
    target.write_bytes(data)
    assert "✗ Verification failed" in stored.up().run("verify", code=1).text


def test_another_logs_root_key(stored, new_vault, tmp_path):
    (tmp_path / "key").write_text(new_vault().json("init")["root_key"])
    assert (
        stored.up().json("verify", "--key", tmp_path / "key", code=1)["fault"]["kind"]
        == "wrong_root"
    )


def test_a_lost_store_is_not_begun_again_under_the_same_keys(stored):
    shutil.rmtree(stored.home / "ledger")
    assert (
        "must not sign a second history"
        in stored.run("up", "--detach", "--port", "0", code=2).text
    )


def test_a_newer_store_is_refused(stored):
    stored.ldb("put", "format", "2")
    assert "has format 2" in stored.run("up", "--detach", "--port", "0", code=2).text


def test_indexes_and_provenance_log_are_made_again_from_the_log(stored):
    rows = (stored.home / "provenance.log").read_text()
    (stored.home / "provenance.log").unlink()
    stored.ldb("deleterange", "a", "z", table="index")
    stored.up()
    assert [
        task["task_id"] for task in stored.json("list", "--state", "done")["tasks"]
    ] == [stored.task_id]
    assert 'agent_vault_blocks_total{class="filesystem_escape"} 1' in stored.metrics(
        "ledger"
    )
    stored.down()
    assert (
        stored.up().run("log").text
        == (stored.home / "provenance.log").read_text()
        == rows
    )


def test_a_store_of_format_1_opens_whole(new_vault):
    vault = new_vault()
    with tarfile.open(ROOT / "tests/fixtures/home-format-1.tar.gz") as archive:
        archive.extractall(vault.home)
    vault.up()
    tasks = vault.json("list")["tasks"]
    assert [(task["state"], len(task["blocks"])) for task in tasks] == [
        ("done", 0),
        ("cancelled", 0),
        ("done", 0),
        ("done", 1),
    ]
    assert len(tasks[3]["proposal"]["findings"]) == 5
    assert vault.exec("true")["exit_code"] == 0
    vault.run("verify")
