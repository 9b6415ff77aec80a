"""Calls to the ledger that no command makes."""

import base64
import json
import shutil
import subprocess
from datetime import UTC, datetime

from harness import need


def ledger(vault, method, **body):
    return vault.grpcurl("ledger", f"agentvault.v1.Ledger/{method}", body=body)


def over_tls(cluster, method, **body):
    need(shutil.which("grpcurl"), "grpcurl")
    done = subprocess.run(
        [
            *["grpcurl", "-cacert", cluster.tls / "ca.crt", "-d", json.dumps(body)],
            *["-H", f"authorization: Bearer {cluster.info['token']}"],
            cluster.env["AGENT_VAULT_LEDGER_ADDRESS"],
            f"agentvault.v1.Ledger/{method}",
        ],
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.stdout + done.stderr


def commits_of(vault, topic, call=ledger):
    entries = json.loads(call(vault, "ListCommits", topic=topic)).get("entries", [])
    return [json.loads(base64.b64decode(row["commit"]["data"])) for row in entries]


def sign(vault, role, kind, body):
    """A commit of no task, by that role's key in the vault's home."""

    def openssl(*arguments):
        return subprocess.check_output(["openssl", *arguments])

    def encoded(data):
        return base64.b64encode(data).decode()

    key, file = vault.home / f"keys/{role}.pem", vault.directory / "commit"
    public = openssl("pkey", "-in", key, "-pubout", "-outform", "DER")[-32:]
    commit = {
        "author": f"ed25519:{encoded(public)}",
        "body": body,
        "kind": kind,
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
        "version": 1,
    }
    file.write_text(json.dumps(commit, sort_keys=True, separators=(",", ":")))
    signature = openssl("pkeyutl", "-sign", "-rawin", "-inkey", key, "-in", file)
    return {"data": encoded(file.read_bytes()), "signature": encoded(signature)}
