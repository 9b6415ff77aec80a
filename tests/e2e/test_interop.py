"""Other people's verifiers accept what we write, and we read what they write."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, need

GO_LIBRARIES = Path("/usr/share/gocode")


def outside_python(program, *arguments, code=0):
    directory = os.environ.get("INTEROP_PYTHON")
    need(directory, "alethech and securesystemslib, which scripts/test installs")
    done = subprocess.run(
        [Path(directory, "bin", program), *arguments], capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def alethech(store, *arguments, code=0):
    return outside_python("alethech", "--store", store, *arguments, code=code)


@pytest.fixture(scope="module")
def task_id(vault):
    return vault.review(
        ROOT / "docs/samples/flawed.diff", "--chore", "containment-demo"
    )["task_id"]


def test_go_accepts_our_checkpoints_and_proofs(vault, task_id, tmp_path):
    need(
        shutil.which("go") and (GO_LIBRARIES / "src/golang.org/x/mod").is_dir(),
        "Go and golang-golang-x-mod-dev",
    )
    checker = tmp_path / "check_log"
    subprocess.run(
        ["go", "build", "-o", checker, ROOT / "tests/interop/check_log.go"],
        env=os.environ
        | {
            "GO111MODULE": "off",
            "GOPATH": str(GO_LIBRARIES),
            "GOCACHE": str(tmp_path / "cache"),
        },
        check=True,
    )

    def call(method, **body):
        return json.loads(
            vault.grpcurl("ledger", f"agentvault.v1.Ledger/{method}", body=body)
        )

    old = vault.json("checkpoint")
    vault.exec("true")
    commits = [entry["commit"] for entry in call("ListCommits")["entries"]]
    proved = call("GetInclusionProofs", positions=list(range(len(commits))))
    size = proved["checkpoint"]["note"].split("\n")[1]
    case = {
        "key": vault.json("key", "public", "--log")["key"],
        "old": old["note"],
        "new": proved["checkpoint"]["note"],
        "consistency": call("GetConsistencyProof", old_size=old["size"], new_size=size)[
            "hashes"
        ],
        "leaves": [
            base64.b64encode(
                base64.b64decode(commit["signature"]) + base64.b64decode(commit["data"])
            ).decode()
            for commit in commits
        ],
        "inclusions": [proof["hashes"] for proof in proved["proofs"]],
    }

    def check():
        return subprocess.run(
            [checker], input=json.dumps(case), capture_output=True, text=True
        )

    assert check().stdout == f"{len(commits)} proved\n"
    case["leaves"].reverse()
    assert "invalid transparency proof" in check().stderr


def test_securesystemslib_accepts_the_envelope(vault, task_id, tmp_path):
    receipt = tmp_path / "receipt"
    vault.run("export", task_id, "--content", "all", "--out", receipt)
    keys = {key["role"]: key["key"] for key in vault.json("key", "list")["keys"]}
    check = ("python", ROOT / "tests/interop/check_envelope.py", receipt)
    statement = json.loads(outside_python(*check, keys["ledger"]))
    outside_python(*check, keys["gateway"], code=1)

    lines = [json.loads(line) for line in receipt.read_bytes().splitlines()]
    blobs = [
        base64.b64decode(line["blob"].get("content", ""))
        for line in lines
        if "blob" in line
    ]
    by_hash = {hashlib.sha256(blob).hexdigest(): blob for blob in blobs}
    (subject,) = statement["subject"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert len(json.loads(by_hash[subject["digest"]["sha256"]])["findings"]) == 5


@pytest.mark.parametrize("whole", [False, True], ids=["task", "ledger"])
def test_alethech_accepts_our_export(vault, task_id, tmp_path, whole):
    store = tmp_path / "store"
    vault.run(
        "export",
        *([] if whole else [task_id]),
        "--format",
        "alethech",
        "--content",
        "all",
        "--out",
        store,
    )
    assert "result: OK" in alethech(store, "verify", "--strict")
    assert vault.json("verify", "--bundle", store)["evidence"] >= 4

    max((store / "artifacts").iterdir()).write_text("changed")
    assert "artifact_hash_mismatch" in alethech(store, "verify", code=1)
    assert (
        "artifact_hash_mismatch" in vault.run("verify", "--bundle", store, code=1).text
    )


@pytest.fixture
def their_store(tmp_path):
    store, content = tmp_path / "theirs", tmp_path / "content.json"
    content.write_text('{"fact": "é 😀", "weight": 1.5e-7}')
    alethech(store, "init")
    alethech(
        store,
        "evidence",
        "--tool",
        "ls",
        "--input",
        content,
        "--output",
        content,
        "--artifacts",
        content,
    )
    (evidence,) = (store / "evidence").iterdir()
    alethech(
        store,
        "commit",
        "--content",
        content,
        "--evidence",
        json.loads(evidence.read_text())["commit_id"],
    )
    return store


def test_we_read_alethechs_store_through_a_rotation(new_vault, their_store, tmp_path):
    vault = new_vault()
    assert vault.json("verify", "--bundle", their_store)["commits"] == 2
    alethech(their_store, "export", "--output", tmp_path / "package")
    vault.run("verify", "--bundle", tmp_path / "package")

    alethech(their_store, "migrate", "--to", "v0.2")
    alethech(their_store, "commit", "--content", tmp_path / "content.json")
    alethech(their_store, "key", "rotate", "--content", tmp_path / "content.json")
    assert "result: OK" in alethech(their_store, "verify")
    assert vault.json("verify", "--bundle", their_store)["commits"] == len(
        list((their_store / "commits").iterdir())
    )
    stranger = "did:alethech:" + "a" * 26
    assert (
        "wrong_agent"
        in vault.run("verify", "--bundle", their_store, "--key", stranger, code=1).text
    )


def test_we_catch_what_alethech_catches(new_vault, their_store, tmp_path):
    vault, kept = new_vault(), tmp_path / "checkpoint.json"
    alethech(their_store, "verify", "--emit-checkpoint", kept)
    vault.run("verify", "--bundle", their_store, "--checkpoint", kept)

    def both_say(code):
        assert code in alethech(their_store, "verify", "--checkpoint", kept, code=1)
        assert (
            code
            in vault.run(
                "verify", "--bundle", their_store, "--checkpoint", kept, code=1
            ).text
        )

    (head,) = (
        path
        for path in (their_store / "commits").iterdir()
        if "weight" in path.read_text()
    )
    record = json.loads(head.read_text())
    head.write_text(json.dumps(record | {"content": {}}))
    both_say("signature_invalid")
    head.unlink()
    (their_store / "HEAD").write_text(record["parents"][0] + "\n")
    both_say("rollback_detected")
