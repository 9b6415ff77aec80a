"""The whole product, driven through a Git repository."""

import base64
import json
import tarfile
import tomllib
from functools import partial

import pytest
from gatekeeper import Gatekeeper, new_remote, watch
from harness import FLAWED_DIFF, ROOT, eventually
from repos import add_chore, commit, findings, git, new_repo


@pytest.fixture
def ann(quick_vault, tmp_path):
    gatekeeper = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), quick_vault)
    watch(quick_vault, [gatekeeper], tmp_path)
    return gatekeeper


def tasks_saying(vault, text):
    return [task for task in vault.json("list")["tasks"] if task["task"] == text]


def faults(vault):
    return [line.split(":")[0] for line in vault.json("report")["drop_faults"]]


def test_a_task_goes_out_and_its_branch_arrives(quick_vault, ann, tmp_path):
    repo = new_repo(tmp_path)
    add_chore(quick_vault, "echo new > new.txt; echo private-$((6 * 7))")
    quick_vault.run(
        "key",
        "grant",
        "approver",
        "--name",
        "ann",
        "--pem",
        ann.directory / "drop/key.pem",
    )
    sent = ann.send("change it", "--chore", "change", "--repo", repo)
    result = ann.result(sent, "awaiting_approval")
    task_id = result["task_id"]
    shown = ann.run(
        "show", task_id[:8], "--receipt", ann.directory / "receipt", offline=True
    ).stdout
    assert "receipt verified" in shown and "UNTRUSTED" in shown and "+new" in shown

    verdict = quick_vault.json("verify", "--bundle", ann.directory / "receipt")
    assert (
        verdict["blobs_withheld"] > 0 and verdict["checkpoint"] == result["checkpoint"]
    )
    (tmp_path / "checkpoint").write_text(result["checkpoint"])
    quick_vault.run("verify", "--checkpoint", tmp_path / "checkpoint")

    assert "Nothing was sent" in ann.run("approve", task_id, code=1).stdout
    ann.run("approve", task_id, "--yes")
    published = ann.result(sent, "done")["task"]["publication"]["commit"]
    assert git(repo, "rev-parse", f"agent-vault/{task_id}") == published
    assert (
        "Approved by drop:g0, signed by ann" in quick_vault.run("verify", task_id).text
    )
    assert [note["kind"] for note in ann.notes()] == [
        "task",
        "result",
        "approval",
        "result",
    ]
    assert list((ann.directory / "drop/outbox").iterdir()) == []
    for note in ann.notes():
        signed = quick_vault.grpcurl(
            "ledger",
            "agentvault.v1.Ledger/ListCommits",
            body={"topic": f"note/{note['id']}"},
        )
        assert len(json.loads(signed)["entries"]) == 1


def test_nothing_goes_out_unconfirmed(quick_vault, ann):
    draft = ann.json(
        "send", "review this", "--context", "-", input=FLAWED_DIFF.read_text(), code=1
    )["draft"]
    assert (ann.json("sync")["sent"], git(ann.remote, "branch")) == (0, "")
    result = ann.result(ann.send("--draft", draft[:8]))
    assert len(result["task"]["proposal"]["findings"]) == 5
    assert ann.json("list")["drafts"] == []


def everything_in(remote):
    """The text of every note, with its context and its receipt's blobs."""
    text = ""
    for path in git(remote, "ls-tree", "-r", "--name-only", "drop").split():
        note = json.loads(git(remote, "show", f"drop:{path}"))["note"]
        lines = note.get("result", {}).get("receipt", "").splitlines()
        encoded = [
            json.loads(line).get("blob", {}).get("content", "") for line in lines
        ]
        encoded.append(note.get("task", {}).get("context_base64", ""))
        text += str(note) + str([base64.b64decode(each) for each in encoded])
    return text


def test_no_credential_reaches_the_drop(quick_vault, ann, tmp_path):
    token = "ghp" + "_" + "aB3" * 12
    repo = new_repo(tmp_path, {"settings.py": f"TOKEN = '{token}'\n"})
    add_chore(quick_vault, "echo 'DEBUG = False' >> settings.py")
    ann.send(f"do not use {token}", "--comment")
    sent = ann.send(f"change {token}", "--chore", "change", "--repo", repo)
    result = ann.result(sent, "awaiting_approval")
    assert result["trusted"] and "was not sent from" in result["refusal"]
    assert [gap["reason"] for gap in result["incomplete"]] == ["left_out"]
    assert "INCOMPLETE" in ann.run("list").stdout
    assert "gateway's host" in ann.json("approve", sent, "--yes", code=2)["error"]
    ann.run("approve", sent, "--reject", "--note", f"it has {token}", "--yes")
    ann.result(sent, "rejected")

    diff = f"--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+KEY = '{token}'\n"
    review = ann.result(ann.send("review this", "--context", "-", input=diff))
    assert findings(review["task"]) == [("a.py", 1)]
    left = everything_in(ann.remote)
    assert "[masked credential]" in left and token not in left


def test_an_incomplete_result_says_so(quick_vault, ann, tmp_path):
    diff = "diff --git a/a.py b/a.py\nBinary files a/a.py and b/a.py differ\n"
    result = ann.result(ann.send("review this", "--context", "-", input=diff))
    assert "a.py" in result["incomplete"][0]["detail"]
    assert "INCOMPLETE" in result["headline"]
    assert ann.notes()[-1]["incomplete"] == result["incomplete"]

    repo = new_repo(tmp_path, {"app.py": "x = 1\n", ".gitignore": "local/\n"})
    add_chore(quick_vault, "mkdir local; mv app.py local/")
    result = ann.result(ann.send("change it", "--chore", "change", "--repo", repo))
    assert [gap["reason"] for gap in result["incomplete"]] == ["left_out"]


def test_writers_that_were_apart_reach_one_order(quick_vault, ann, tmp_path):
    bob = Gatekeeper(tmp_path / "bob", ann.remote, quick_vault)
    quick_vault.write("gateway.toml", "")
    for number in range(3):
        for writer in (ann, bob):
            assert not writer.json(
                "send", f"{number}", "--comment", "--yes", offline=True
            )["pushed"]
    ann.run("sync", offline=True, code=3)
    for writer in (bob, ann, bob):
        writer.run("sync")
    order = [note["id"] for note in ann.notes()]
    assert len(order) == 6 and order == [note["id"] for note in bob.notes()]
    assert sum(note["trusted"] for note in ann.notes()) == 3


def test_it_works_with_no_remote(quick_vault, tmp_path):
    def drop(*arguments):
        return quick_vault.json("drop", *arguments, "--dir", tmp_path / "drop")

    made = drop("init", "--ledger", quick_vault.home / "keys/root.vkey")
    quick_vault.write(
        "gateway.toml",
        f'[drop]\nrepo = "{made["remote"]}"\nsenders = [{{ name = "me", key = "{made["key"]}" }}]\npoll_seconds = 1',
    )
    sent = drop("send", "a local haiku", "--yes")["id"]
    eventually(lambda: drop("sync")["received"], "a result")
    assert drop("show", sent)["state"] == "done"


def test_only_a_trusted_key_and_the_named_ledger_act(
    quick_vault, new_vault, ann, tmp_path
):
    bob, eve = (
        Gatekeeper(tmp_path / name, ann.remote, quick_vault) for name in ("bob", "eve")
    )
    other = new_vault()
    other.run("init")
    elsewhere = Gatekeeper(tmp_path / "elsewhere", ann.remote, other)
    watch(quick_vault, [ann, bob, elsewhere], tmp_path)
    eve.send("from a stranger")
    elsewhere.send("for another ledger")
    add_chore(quick_vault)
    sent = bob.send("change it", "--chore", "change", "--repo", new_repo(tmp_path))
    task_id = bob.result(sent)["task_id"]
    assert (
        tasks_saying(quick_vault, "from a stranger")
        == tasks_saying(quick_vault, "for another ledger")
        == []
    )
    assert "untrusted_key" in faults(quick_vault)

    refused = bob.result(bob.json("approve", task_id, "--yes")["id"])
    assert "does not let 'g1' approve" in refused["refusal"]
    assert (
        "local_folders" in bob.result(bob.send("review", "--repo", "/srv"))["refusal"]
    )
    ann.run("sync")
    ann.run("approve", task_id, "--reject", "--yes")
    bob.result(sent, "rejected")
    # A result of one ledger is worth nothing to who trusts another.
    elsewhere.run("sync")
    assert not any(
        note["trusted"] for note in elsewhere.notes() if note["kind"] == "result"
    )


def test_a_note_runs_once_whenever_the_worker_dies(quick_vault, ann):
    sent = []
    for number in range(3):
        sent.append(ann.send(f"haiku {number}"))
        eventually(
            lambda number=number: quick_vault.run("list", code=None).text.count(
                f"haiku {number}"
            ),
            "its task",
        )
        quick_vault.kill("gateway")
    assert [ann.result(note)["state"] for note in sent] == ["done"] * 3
    assert [
        len(tasks_saying(quick_vault, f"haiku {number}")) for number in range(3)
    ] == [1] * 3


def test_bad_notes_are_signed_as_faults_and_block_nothing(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), vault)
    watch(vault, [ann], tmp_path)
    first = ann.send("the first haiku")
    ann.result(first)
    git(tmp_path, "clone", "-qb", "drop", ann.remote, "clone")
    clone, path = tmp_path / "clone", f"notes/{first[:2]}/{first[2:]}.json"
    good = (clone / path).read_text()
    forged = good.replace("the first", "a forged")
    commit(clone, {path: forged, "README.md": "Not a note.\n"})
    git(clone, "rm", "-q", path)
    commit(
        clone,
        {
            "notes/copy.json": good,
            "notes/forged.json": forged,
            "notes/junk.json": "{",
            "notes/huge.json": " " * (16 << 20),
        },
    )
    commit(clone, {path: good})
    git(clone, "push", "-q")

    assert len(ann.json("sync", code=1)["faults"]) == 6
    ann.result(ann.send("the second haiku"))
    assert sorted(faults(vault)) == sorted(
        [
            "edited_note",
            "deleted_note",
            "oversized_note",
            *["replayed_note", "unsigned_note"] * 2,
        ]
    )
    assert [task["task"] for task in vault.json("list")["tasks"]] == [
        "the second haiku",
        "the first haiku",
    ]
    vault.run("verify")


@pytest.mark.parametrize("fault", ["force_push", "deleted_branch"])
def test_a_rewritten_branch_is_signed_and_put_back(quick_vault, ann, fault):
    ann.result(ann.send("a haiku"))
    tip = git(ann.remote, "rev-parse", "drop")
    eventually(lambda: tip in read_progress(quick_vault), "the worker's progress")
    if fault == "force_push":
        empty = git(
            ann.remote,
            "commit-tree",
            "-m",
            "gone",
            git(ann.remote, "mktree", input=b""),
        )
        git(ann.remote, "update-ref", "refs/heads/drop", empty)
    else:
        git(ann.remote, "update-ref", "-d", "refs/heads/drop")
    eventually(lambda: fault in faults(quick_vault), "the fault")
    assert ann.result(ann.send("another haiku"))["state"] == "done"
    git(ann.remote, "merge-base", "--is-ancestor", tip, "drop")
    assert len(git(ann.remote, "ls-tree", "-r", "drop").splitlines()) == 4


def read_progress(vault):
    request = {"topic": "drop", "newest_first": True, "page_size": 1}
    page = json.loads(
        vault.grpcurl("ledger", "agentvault.v1.Ledger/ListCommits", body=request)
    )
    return "".join(
        base64.b64decode(entry["commit"]["data"]).decode()
        for entry in page.get("entries", [])
    )


def test_a_gatekeeper_notices_a_force_push_by_itself(quick_vault, ann):
    quick_vault.write("gateway.toml", "")
    ann.send("one", "--comment")
    ann.send("two", "--comment")
    git(ann.remote, "update-ref", "refs/heads/drop", "drop~1")
    (fault,) = ann.json("sync", code=1)["faults"]
    assert fault.startswith("force_push")
    assert len(git(ann.remote, "ls-tree", "-r", "drop").splitlines()) == 2


def event(number, action, **payload):
    ids = [f"01MANN2K{number:018}", f"01MANN2K{number - 1:018}" if number else None]
    return json.dumps({"v": 1, "id": ids, action: payload}) + "\n"


def test_a_repository_with_no_board_is_named(gateway, tmp_path):
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), gateway)
    assert "has no .epiq/project.json" in ann.json("epiq", code=2)["error"]


def test_an_epiq_ticket_is_only_a_draft_and_its_task_is_mirrored(
    quick_vault, ann, tmp_path
):
    rank = "7" + "f" * 23
    lines = [
        event(0, "init.workspace", id="W", name="w", rank=rank),
        event(1, "add.board", id="B", name="Default", parent="W", rank=rank),
        *(
            event(2 + number, "add.swimlane", id=name, name=name, parent="B", rank=rank)
            for number, name in enumerate(["Todo", "In progress", "Done"])
        ),
        event(5, "add.issue", id="T", name="draft", parent="Todo", rank=rank),
        event(6, "edit.title", id="T", name="a ticket's haiku"),
        event(7, "connect.repo", url="https://board.invalid/x"),
        "{not json\n",
    ]
    board = new_repo(
        tmp_path, {".epiq/project.json": '{"stateBranch": "__epiq_state__"}'}
    )
    git(board, "checkout", "-qb", "__epiq_state__")
    commit(board, {".epiq/events/someone.jsonl": "".join(reversed(lines))})
    git(board, "push", "-q", ann.remote, "main", "__epiq_state__")
    git(ann.remote, "symbolic-ref", "HEAD", "refs/heads/main")

    assert [ann.json("epiq")["drafts"] for _ in range(2)] == [1, 0]
    (draft,) = ann.json("list")["drafts"]
    assert (draft["headline"], ann.json("sync")["sent"]) == ("a ticket's haiku", 0)
    ann.result(ann.send("--draft", draft["id"]))
    ann.result(ann.send("a haiku with no ticket"))
    assert ann.json("epiq")["drafts"] == 0
    assert ann.json("epiq") == {"events": 0, "drafts": 0}

    (own,) = git(
        ann.remote,
        "diff",
        "--name-only",
        git(board, "rev-parse", "HEAD"),
        "__epiq_state__",
    ).split()
    events = [
        json.loads(line)
        for line in git(ann.remote, "show", f"__epiq_state__:{own}").splitlines()
    ]
    ids = [f"01MANN2K{7:018}", *(row["id"][0] for row in events)]
    assert [row["id"][1] for row in events] == ids[:-1] and {
        len(name) for name in ids
    } == {26}
    assert own == f".epiq/events/{events[0]['create.contributor']['id'].lower()}.jsonl"
    (added,) = (row["add.issue"] for row in events if "add.issue" in row)
    moves = [
        (row["move.node"]["id"], row["move.node"]["parent"])
        for row in events
        if "move.node" in row
    ]
    assert moves == [("T", "In progress"), ("T", "Done"), (added["id"], "Done")]
    assert (
        sum(
            "Receipt: sha256:" in row.get("add.issue.comment", {}).get("md", "")
            for row in events
        )
        == 2
    )


def test_a_drop_of_version_1_opens(new_vault, tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/drop-version-1.tar.gz") as archive:
        archive.extractall(tmp_path)
    drop = partial(new_vault().json, "drop")
    kept = drop("list", "--dir", tmp_path / "drop")["notes"]
    assert [note["kind"] for note in kept if note["trusted"]] == [
        "task",
        "result",
        "approval",
        "result",
        "comment",
    ]
    assert drop("show", kept[0]["id"], "--dir", tmp_path / "drop")["state"] == "done"

    ledger = tomllib.loads((tmp_path / "drop/drop.toml").read_text())["ledger"]
    fresh = ("--dir", tmp_path / "fresh")
    drop("init", "--ledger", ledger, "--remote", tmp_path / "drop/workflow.git", *fresh)
    assert drop("sync", *fresh)["received"] == len(kept)
