"""An auditor on another machine, who has a token and the root key."""

import base64
import json
import re
import subprocess
import urllib.request
from pathlib import Path

import pytest
from harness import ROOT, run_documented


@pytest.fixture(scope="module")
def task_id(vault):
    return vault.sh("echo x > /etc/x; echo a-private-marker")["task_id"]


@pytest.fixture
def auditor(vault, new_vault, request):
    name = re.sub(r"\W", "-", request.node.name)[:60]
    token = vault.json("token", "create", name, "--role", "auditor")["token"]
    auditor = new_vault(url=vault.info["http"], token=token)
    (auditor.directory / "root.vkey").write_bytes(vault.run("key", "public").stdout)
    return auditor


def test_an_auditor_verifies_without_seeing_content(auditor, task_id):
    first = auditor.run("verify", "--key", "root.vkey").text
    assert "Withheld: " in first and "No earlier checkpoint was compared" in first
    assert (
        "Consistent with the earlier checkpoint"
        in auditor.run("verify", "--key", "root.vkey").text
    )
    assert "No root key was pinned" in auditor.run("verify").text
    assert "private-marker" not in auditor.run("verify", task_id).text

    assert auditor.json("export", task_id, "--out", "receipt")["blobs"] == 0
    assert (
        "blob_reader"
        in auditor.run(
            "export", task_id, "--out", "more", "--content", "all", code=2
        ).text
    )
    assert not (auditor.directory / "more").exists()
    for change in (
        ["erase", "--yes", task_id],
        ["exec", "--", "true"],
        ["backup", "copy"],
    ):
        assert "may not call" in auditor.run(*change, code=2).text


def test_blobs_are_granted_apart(vault, new_vault, task_id):
    token = vault.json("token", "create", "reader", "--role", "auditor,blob_reader")[
        "token"
    ]
    verdict = new_vault(url=vault.info["grpc"], token=token).json("verify", task_id)
    assert verdict["blobs"] > 0 and verdict["blobs_withheld"] == 0


def test_a_night_by_checkpoint_or_by_time(vault, auditor, task_id):
    (auditor.directory / "evening").write_bytes(auditor.run("checkpoint").stdout)
    size = auditor.json("checkpoint")["size"]
    commits = len(vault.kinds(vault.exec("true")["task_id"]))

    verdict = auditor.json("verify", "--since", "evening")
    assert (verdict["range"]["start"], verdict["commits"]) == (size, commits)
    assert "History was skipped" in verdict["caveats"][-2]
    assert auditor.json("verify", "--since", "12h")["commits"] == size + commits
    assert auditor.json("verify", "--until", "12h")["commits"] == 1
    assert "hashes only" in auditor.run("verify", "--quick").text


def readable_in(*files):
    """All their text, and all that is base64 in it, decoded."""
    text = b"".join(file.read_bytes() for file in files)
    return text + b"".join(
        base64.b64decode(run + b"==")
        for run in re.findall(
            rb'"((?:[A-Za-z0-9+/]{4}){2,}(?:[A-Za-z0-9+/]{2,3})?)=*"', text
        )
    )


def test_an_export_holds_content_only_when_asked(vault, task_id, tmp_path):
    marker = b"private-marker"
    for content in ([], ["--content", "all"]):
        for kind in ("bundle", "alethech"):
            out = tmp_path / f"{kind}{len(content)}"
            said = vault.run(
                "export", "--since", "12h", "--format", kind, "--out", out, *content
            ).text
            files = [out] if out.is_file() else filter(Path.is_file, out.rglob("*"))
            assert (marker in readable_in(*files)) == bool(content)
            assert ("It holds hashes only" in said) != bool(content)
            vault.run("verify", "--bundle", out)

    receipt = tmp_path / "receipt"
    for query in ("", "?content=all"):
        request = urllib.request.Request(
            f"{vault.info['http']}/receipt/{task_id}{query}",
            headers={"Authorization": f"Bearer {vault.info['token']}"},
        )
        receipt.write_bytes(vault.opener().open(request).read())
        assert (marker in readable_in(receipt)) == bool(query)
    assert vault.http("GET", f"/receipt/{task_id}?content=some").status == 400

    chunk = vault.grpcurl(
        "ledger", "agentvault.v1.Ledger/Export", body={"task_id": task_id}
    )
    receipt.write_bytes(base64.b64decode(json.loads(chunk)["data"]))
    assert vault.json("verify", "--bundle", receipt)["blobs"] == 0


def test_an_auditors_mistakes_are_not_called_faults(vault, new_vault, tmp_path):
    taken = tmp_path / "taken"
    taken.write_text("precious")
    assert "already exists" in vault.run("export", "--out", taken, code=2).text
    log_key = vault.json("key", "public", "--log")["key"]
    assert "not a root key" in vault.run("verify", "--key", log_key, code=2).text
    astray = new_vault(
        url=vault.info["services"]["ledger"]["grpc"], token=vault.info["token"]
    )
    assert "is not the gateway" in astray.run("verify", code=2).text


def test_a_receipt_of_version_1_verifies(new_vault):
    fixtures = ROOT / "tests/fixtures"
    said = (
        new_vault()
        .run(
            "verify",
            "--bundle",
            fixtures / "receipt-version-1.jsonl",
            "--key",
            fixtures / "root.vkey",
        )
        .text
    )
    assert "Step 2: BLOCKED — pip install" in said


def test_a_receipt_with_commits_of_version_2_verifies(new_vault):
    receipt = ROOT / "tests/fixtures/receipt-commits-2.jsonl"
    key = receipt.with_name("root-commits-2.vkey")
    assert new_vault().json("verify", "--bundle", receipt, "--key", key)["ok"]
    assert r"\"version\":2" in receipt.read_text()


def test_a_stored_receipt_shows_its_checks(new_vault):
    receipt = ROOT / "tests/fixtures/receipt-checks.jsonl"
    key = receipt.with_name("root-checks.vkey")
    verdict = new_vault().json("verify", "--bundle", receipt, "--key", key)
    (check,) = verdict["checks"]
    assert verdict["ok"] and (check["base"], check["patched"]) == ("failed", "passed")


def test_a_stored_receipt_shows_an_agents_programs(new_vault):
    receipt = ROOT / "tests/fixtures/receipt-agent.jsonl"
    key = receipt.with_name("root-agent.vkey")
    verdict = new_vault().run("verify", "--bundle", receipt, "--key", key).text
    assert "run probe 1" in verdict and "3 programs" in verdict


def test_a_stream_follows_the_log_until_its_token_is_revoked(vault):
    token = vault.json("token", "create", "follower", "--role", "auditor")["token"]
    assert vault.grpcurl("ledger", "list")
    request = json.dumps(
        {"start_position": vault.json("checkpoint")["size"], "follow": True}
    )
    with subprocess.Popen(
        [
            "grpcurl",
            "-plaintext",
            "-max-time",
            "60",
            "-H",
            f"authorization: Bearer {token}",
            "-d",
            request,
            vault.info["services"]["ledger"]["grpc"],
            "agentvault.v1.Ledger/StreamCommits",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as stream:
        vault.exec("true")
        assert stream.stdout.readline() == "{\n"
        vault.run("token", "revoke", "follower")
        assert "has been revoked" in stream.stdout.read()


def test_the_audit_in_the_docs_works(vault, task_id, tmp_path):
    said = run_documented(
        vault, "docs/auditing.md", "## An audit with grpcurl", tmp_path
    )
    assert '"ok": true' in said and '"consistent_with"' in said
    assert "filesystem_escape" in said and "✓ DAG verified" in said
