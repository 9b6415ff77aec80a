"""The stated limits of the ledger's pages, blobs and receipts: at each, and just past it."""

import base64
import json
import os
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import IS_SANITIZED, ROOT, Vault, eventually
from ledger_calls import commits_of, ledger

KIB, MIB = 2**10, 2**20
huge = pytest.mark.skipif(IS_SANITIZED, reason="sanitized code takes minutes over this")


def check_pages(vault, method, rows, total):
    for size in (0, 1000, 1001):
        page = json.loads(ledger(vault, method, page_size=size))
        assert len(page[rows]) == 1000
    last = json.loads(ledger(vault, method, page_token=page["next_page_token"]))
    assert len(last[rows]) == total - 1000 and "next_page_token" not in last


def test_a_page_of_tasks(new_vault):
    vault = new_vault(sandbox="bubblewrap", workers=1)
    vault.write("policy.toml", "profiles.default.timeout_seconds = 3600")
    # With its one worker held, the tasks cost only their submission.
    vault.up().start("sleep 3000")

    def submit():
        return vault.http("POST", "/submit", {"task": "a haiku"})

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: submit().status, range(1000))) == {200}
    assert submit().status == 429, "the queue takes 1,000 by default"
    check_pages(vault, "ListTaskEntries", "tasks", 1001)
    assert len(json.loads(ledger(vault, "ListCommits"))["entries"]) == 1000


def test_a_page_of_evidence_and_the_absent_blobs_of_a_verdict(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", "recording.rows_per_class = 500")
    vault.up()
    tasks = [
        vault.sh(f"mkdir /etc/{{1..{count}}}")["task_id"] for count in (500, 500, 1)
    ]
    check_pages(vault, "ListEvidence", "entries", 1001)

    token = vault.json("token", "create", "audit", "--role", "auditor")["token"]
    verdict = new_vault(url=vault.info["http"], token=token).json("verify")
    assert len(verdict["withheld"]) == 1000 < verdict["blobs_withheld"]
    for task_id in tasks:
        vault.run("erase", "--yes", task_id)
    verdict = vault.json("verify")
    assert len(verdict["erased"]) == 1000 < verdict["blobs_erased"]


def test_a_blob(quick_vault):
    page = json.loads(ledger(quick_vault, "ListCommits", topic="tokens"))

    def repeat_with(size):
        parts = {"salt": bytes(16), "content": bytes(size)}
        blob = {name: base64.b64encode(data).decode() for name, data in parts.items()}
        commit = page["entries"][0]["commit"]
        return ledger(quick_vault, "Append", commit=commit, blobs=[blob])

    assert "position" in json.loads(repeat_with(32 * MIB))
    refused = repeat_with(32 * MIB + 1)
    assert "InvalidArgument" in refused and "at most 32 MiB" in refused


@pytest.mark.parametrize("method", ["Export", "Backup"])
def test_a_chunk_of_a_file(quick_vault, method):
    task = quick_vault.json(
        "exec", "--context", "-", "--", "true", input=os.urandom(MIB + 1)
    )
    body = (
        {"task_id": task["task_id"], "content": "CONTENT_ALL"}
        if method == "Export"
        else {}
    )
    chunks = re.findall(r'"data": "(.*)"', ledger(quick_vault, method, **body))
    sizes = [len(base64.b64decode(chunk)) for chunk in chunks]
    assert max(sizes) <= MIB < sum(sizes)


@huge
def test_a_receipt_over_rest(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", "recording.output_head_kib = 8192")
    # In base64, twelve streams of 8 MiB are the limit by themselves.
    commands = [
        f"yes {number}o | head -c {8 * MIB}; yes {number}e | head -c {size} >&2"
        for number, size in enumerate([8 * MIB] * 5 + [7 * MIB + 512 * KIB])
    ]
    steps = ", ".join(
        f"{{ title = 'print', tool = 'run_command', arguments = '{json.dumps({'command': command})}' }}"
        for command in commands
    )
    vault.write(
        "chores/loud.toml",
        f"scripted = true\ntools = ['run_command']\nmax_steps = 9\nsteps = [{steps}]",
    )
    options = ("--chore", "loud", "--context", "-")
    task_id = vault.up().json("submit", "x", *options, input=b"x" * 512 * KIB)[
        "task_id"
    ]
    eventually(
        lambda: task_id in ledger(vault, "ListTaskEntries", state="TASK_STATE_DONE"),
        "its end",
        180,
    )

    refused = vault.http("GET", f"/receipt/{task_id}?content=all")
    assert refused.status == 413
    assert "than 128 MiB; use `agent-vault export`" in refused.json["error"]

    context = commits_of(vault, task_id)[0]["body"]["context"]["hash"]
    vault.run("erase", "--yes", task_id, "--blob", context)
    request = urllib.request.Request(
        f"{vault.info['http']}/receipt/{task_id}?content=all",
        headers={"Authorization": f"Bearer {vault.info['token']}"},
    )
    with vault.opener().open(request, timeout=180) as response:
        assert 127 * MIB < len(response.read()) <= 128 * MIB


@huge
def test_the_lines_of_a_receipt(tmp_path):
    header = '{"format":"agent-vault-receipt","version":1}\n'
    (tmp_path / "receipt").write_text(header + '{"cosigned":{}}\n' * 3_999_999)
    bundle = ("--bundle", "receipt", "--key", ROOT / "tests/fixtures/root.vkey")
    said = Vault(tmp_path).run("verify", *bundle, code=1).text
    (tmp_path / "receipt").unlink()
    # The last one leaves no room for an envelope.
    assert "line 4000000: the receipt exceeds the limit of 4,000,000 lines" in said


def test_the_ledgers_reserve(quick_vault):
    reserve = quick_vault.home / "ledger.reserve"
    eventually(lambda: reserve.exists() and reserve.stat().st_blocks, "the reserve")
    assert reserve.stat().st_blocks * 512 // MIB == 128
