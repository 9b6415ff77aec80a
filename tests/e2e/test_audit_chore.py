"""The audit chore, from loading advisories to a patch that applies."""

import subprocess

import audit_scanned_files as scanned
from audit_lock_files import FILES, PLACES, RECORDS
from audit_samples import advisory, commit, load, places


def audit(vault, repo, *options, code=0):
    task = "check our dependencies for known vulnerabilities"
    return vault.json("submit", task, "--repo", repo, "--wait", *options, code=code)


def test_every_format_is_matched_and_the_patch_applies(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    pins = FILES["pip/requirements.txt"].replace("\n", "\r\n").rstrip()
    repo = commit(tmp_path, FILES | {"pip/requirements.txt": pins})
    load(vault, RECORDS)

    task = audit(vault, repo)
    assert (task["state"], task["blocks"]) == ("awaiting_approval", [])
    proposal = task["proposal"]
    assert (places(proposal), proposal["skipped"]) == (PLACES, [])
    subprocess.run(
        ["git", "apply"], cwd=repo, input=proposal["patch"].encode(), check=True
    )
    patched = pins.replace("==1.9", "==1.10").encode()
    assert (repo / "pip/requirements.txt").read_bytes() == patched
    vault.run("verify", task["task_id"])


def test_osv_scanner_reads_each_format_and_tries_nothing(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    repo = commit(tmp_path, scanned.FILES | scanned.STEERING, force=True)
    for record in scanned.RECORDS:
        load(vault, [record])

    task = audit(vault, repo)
    assert (task["state"], task["blocks"]) == ("done", [])
    assert (places(task["proposal"]), task["proposal"]["skipped"]) == (
        scanned.PLACES,
        scanned.GAPS,
    )


def test_an_ecosystem_with_no_database_is_never_clean(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    repo = commit(tmp_path, {x: FILES[x] for x in ("go/go.mod", "uv/uv.lock")})

    task = audit(vault, repo, code=1)
    assert task["state"] == "failed" and "agent-vault osv load" in task["error"]

    load(vault, [record for record in RECORDS if record["id"] == "GO-1"])
    task = audit(vault, repo)
    assert task["state"] == "done" and not task["proposal"].get("patch")
    assert [row["rule"] for row in task["proposal"]["findings"]] == ["GO-1"]
    detail = "uv/uv.lock: no PyPI database is loaded; run `agent-vault osv load`"
    assert task["proposal"]["skipped"] == [detail]
    assert task["proposal"]["incomplete"] == [{"reason": "no_data", "detail": detail}]


def test_no_database_for_npm_fails_the_gate_until_one_is_loaded(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    files = {
        "requirements.txt": "safe==1.0",
        "yarn.lock": 'safe@^1:\n  version "1.0.0"',
    }
    repo = commit(tmp_path, files)
    for ecosystem, reasons in (("PyPI", ["no_data"]), ("npm", [])):
        load(vault, [advisory("A", ecosystem, "other", "introduced=0")])
        task = audit(vault, repo, "--fail-on", "info", code=len(reasons))
        assert [gap["reason"] for gap in task["proposal"]["incomplete"]] == reasons
