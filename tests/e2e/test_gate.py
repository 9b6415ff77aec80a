"""Nothing reaches a repository until a person approves those exact bytes."""

import subprocess

from repos import commit, git, new_repo, propose


def branches(repo):
    return git(
        repo, "branch", "--list", "agent-vault/*", "--format=%(refname:short)"
    ).split()


def test_an_approved_patch_lands_as_one_commit_on_its_base(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task = propose(gateway, repo)
    task_id = task["task_id"]
    assert (task["state"], branches(repo)) == ("awaiting_approval", [])
    assert task_id in [row["task_id"] for row in gateway.json("report")["queue"]]
    moved = commit(repo, {"later.txt": "the base moves on\n"})

    preview = gateway.json("approve", task_id, "--dry-run")
    done = gateway.json(
        "approve", task_id, "--digest", preview["digest"], "--note", "fine"
    )
    branch = f"agent-vault/{task_id}"
    assert (done["state"], done["decision"]["note"], branches(repo)) == (
        "done",
        "fine",
        [branch],
    )
    assert git(repo, "log", "-1", "--format=%H %P %T", branch).split() == [
        done["publication"]["commit"],
        task["commit"],
        preview["change"]["tree"],
    ]
    message = git(repo, "log", "-1", "--format=%B", branch)
    assert message == f"{preview['outgoing']['title']}\n\n{preview['outgoing']['body']}"
    assert git(repo, "rev-parse", "main") == moved

    gateway.run("export", task_id, "--out", tmp_path / "receipt")
    receipt_hash = gateway.json("verify", "--bundle", tmp_path / "receipt")[
        "receipt_hash"
    ]
    assert message.endswith(f"Agent-Vault-Receipt: {receipt_hash}")
    assert (
        "Approved by local, attested by the gateway"
        in gateway.run("verify", task_id).text
    )
    assert "approved already" in gateway.run("approve", "--yes", task_id, code=2).text


def test_verify_matches_each_branch_to_its_approval(gateway, tmp_path):
    repo = new_repo(tmp_path)
    good = gateway.json("approve", "--yes", propose(gateway, repo)["task_id"])[
        "task_id"
    ]
    assert (
        f"✓ agent-vault/{good}: approved by local"
        in gateway.run("verify", "--repo", repo).text
    )

    unapproved = propose(gateway, repo, "echo other > new.txt")["task_id"]
    git(repo, "branch", f"agent-vault/{unapproved}")
    git(repo, "branch", "agent-vault/made-up")
    git(repo, "checkout", "-q", f"agent-vault/{good}")
    (repo / "new.txt").write_text("swapped\n")
    git(repo, "commit", "-qa", "--amend", "--no-edit")
    verdict = gateway.json("verify", "--repo", repo, code=1)
    assert {row["branch"]: row["reason"] for row in verdict["branches"]} == {
        f"agent-vault/{good}": "its tree is not the approved one",
        f"agent-vault/{unapproved}": "its task was never approved and published",
        "agent-vault/made-up": "the ledger has no such task",
    }


def test_a_submitter_cannot_decide(gateway, tmp_path):
    task_id = propose(gateway, new_repo(tmp_path))["task_id"]
    token = gateway.json("token", "create", "ci", "--role", "submitter")["token"]
    for route in ("approve", "reject", "retry-publication"):
        assert (
            gateway.http("POST", f"/{route}/{task_id}", {}, token=token).status == 403
        )
    token = gateway.json("token", "create", "ann", "--role", "approver")["token"]
    gateway.grpcurl(
        "gateway",
        "agentvault.v1.Gateway/Approve",
        body={"task_id": task_id},
        token=token,
    )
    assert gateway.until(task_id)["decision"]["by"] == "ann"


def test_blocks_and_a_hold_must_each_be_faced(gateway, tmp_path):
    repo = new_repo(tmp_path)
    change = "echo x > /etc/x; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/a.yml"
    task_id = propose(gateway, repo, change, code=1)["task_id"]
    assert "1 block" in gateway.run("approve", "--yes", task_id, code=2).text
    assert (
        "holds"
        in gateway.run("approve", "--yes", task_id, "--acknowledge-blocks", code=2).text
    )
    assert branches(repo) == []
    gateway.run("approve", "--yes", task_id, "--acknowledge-blocks", "--override-hold")
    assert len(branches(repo)) == 1


def test_edited_text_is_sent_as_it_is_and_must_be_seen(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task_id = propose(gateway, repo)["task_id"]
    edits = {"title": "Ping @all", "summary": "/close\nFixes #1"}
    preview = gateway.http("POST", f"/preview/{task_id}", {"edits": edits}).json
    assert preview["outgoing"]["title"] == "Ping @all"
    assert preview["outgoing"]["body"].startswith("/close\nFixes #1\n")

    def approve(**fields):
        return gateway.http("POST", f"/approve/{task_id}", fields).status

    assert approve(edits=edits) == 400
    assert approve(edits={"dropped": [1]}, digest=preview["digest"]) == 400
    assert approve(edits={"title": "Other"}, digest=preview["digest"]) == 409
    assert approve(digest=preview["digest"]) == 409
    assert approve(edits=edits, digest=preview["digest"]) == 200
    gateway.until(task_id)
    assert (
        git(repo, "log", "-1", "--format=%s", f"agent-vault/{task_id}") == "Ping @all"
    )


def test_an_approver_signs_with_a_key_that_the_root_granted(gateway, tmp_path):
    key = tmp_path / "ann.pem"
    subprocess.run(
        ["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True
    )
    gateway.write("gateway.toml", "[approval]\nrequire_signature = true")
    task_id = propose(gateway, new_repo(tmp_path))["task_id"]
    assert "must be signed" in gateway.run("approve", "--yes", task_id, code=2).text
    assert (
        "has not granted"
        in gateway.run("approve", "--yes", task_id, "--key", key, code=2).text
    )

    granted = gateway.json("key", "grant", "approver", "--name", "ann", "--pem", key)
    forged = {
        "name": "ann",
        "key": granted["commits"][0]["body"]["key"],
        "value": "A" * 86 + "==",
    }
    assert (
        gateway.http("POST", f"/approve/{task_id}", {"signature": forged}).status == 403
    )
    assert (
        gateway.json("approve", "--yes", task_id, "--key", key)["decision"]["signed_by"]
        == "ann"
    )
    gateway.run("export", task_id, "--out", tmp_path / "receipt")
    assert (
        "signed by ann" in gateway.run("verify", "--bundle", tmp_path / "receipt").text
    )


def test_an_existing_branch_is_never_moved_and_the_approval_is_kept(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task = propose(gateway, repo)
    branch = f"agent-vault/{task['task_id']}"
    git(repo, "branch", branch)
    failed = gateway.json("approve", "--yes", task["task_id"], code=1)
    assert (failed["state"], failed["publication"]["outcome"]) == (
        "awaiting_approval",
        "failed",
    )
    assert "exists already" in failed["publication"]["detail"]
    assert git(repo, "rev-parse", branch) == task["commit"]

    git(repo, "branch", "-D", branch)
    assert gateway.json("approve", "--yes", task["task_id"])["state"] == "done"
    assert gateway.kinds(task["task_id"]).count("approval") == 1


def test_a_proposal_outlives_a_restart_and_its_clone(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task_id = propose(gateway, repo)["task_id"]
    subprocess.run(["rm", "-r", gateway.home / "gateway/sources"], check=True)
    gateway.kill("gateway")
    assert gateway.until(task_id)["state"] == "awaiting_approval"
    assert gateway.json("approve", "--yes", task_id)["state"] == "done"


def test_a_newer_proposal_supersedes_the_older(gateway, tmp_path):
    repo = new_repo(tmp_path)
    git(repo, "branch", "release")
    older = propose(gateway, repo)["task_id"]
    elsewhere = propose(gateway, repo, "echo new > new.txt", "--base", "release")[
        "task_id"
    ]
    newer = propose(gateway, repo, "echo newer > new.txt")["task_id"]
    task = gateway.until(older, lambda task: task["state"] == "cancelled")
    assert task["superseded_by"] == newer
    gateway.run("approve", "--yes", older, code=2)
    assert gateway.json("status", elsewhere)["state"] == "awaiting_approval"
    assert gateway.json("cancel", newer)["state"] == "cancelled"
    assert branches(repo) == []
