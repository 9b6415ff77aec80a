"""Only a yes at a terminal, or a flag, publishes, erases or reopens."""

import os
import pty
import shutil
import subprocess

from harness import CLI
from repos import git, new_repo, propose


def at_a_terminal(vault, answer, *arguments):
    """Types the answer once the question is there. Returns the exit code."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [CLI, *arguments], env=vault.env, stdin=theirs, stdout=theirs, stderr=theirs
    ) as command:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"[y/N] "):
            shown += os.read(ours, 65536)
        os.write(ours, answer)
        code = command.wait(60)
    os.close(ours)
    return code


def assert_nothing_else_is_a_yes(vault, *arguments):
    ours, terminal = pty.openpty()
    silent, writer = os.pipe()
    os.write(ours, b"y\n")
    for flags, how in (
        ([], {"input": b"y\n"}),
        ([], {"stdin": silent}),
        ([], {"stdin": subprocess.DEVNULL}),
        (["--json"], {"stdin": terminal}),
    ):
        assert "; pass --yes" in vault.run(*arguments, *flags, code=2, **how).text
    for descriptor in (ours, terminal, silent, writer):
        os.close(descriptor)
    for answer in (b"n\n", b"\n", b"yikes\n", b"\x04"):
        assert at_a_terminal(vault, answer, *arguments) == 1


def test_approving(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task_id = propose(gateway, repo)["task_id"]
    before = gateway.kinds(task_id)
    assert_nothing_else_is_a_yes(gateway, "approve", task_id)
    assert gateway.kinds(task_id) == before
    assert at_a_terminal(gateway, b"y\n", "approve", task_id) == 0
    assert git(repo, "show", f"agent-vault/{task_id}:new.txt") == "new"


def test_trying_a_publication_again(gateway, tmp_path):
    repo = new_repo(tmp_path)
    task_id = propose(gateway, repo)["task_id"]
    digest = gateway.json("approve", task_id, "--dry-run")["digest"]
    git(repo, "branch", f"agent-vault/{task_id}")
    gateway.run("approve", task_id, "--digest", digest, code=1)
    assert at_a_terminal(gateway, b" Yes\n", "approve", task_id) == 1
    assert gateway.kinds(task_id).count("publication") == 2
    git(repo, "branch", "-D", f"agent-vault/{task_id}")

    assert_nothing_else_is_a_yes(gateway, "approve", task_id)
    other = "sha256:" + "0" * 64
    assert (
        "another digest"
        in gateway.run("approve", task_id, "--digest", other, code=2).text
    )
    assert gateway.kinds(task_id).count("publication") == 2
    assert gateway.json("approve", task_id, "--digest", digest)["state"] == "done"


def test_erasing(gateway):
    task_id = gateway.exec("echo", "kept")["task_id"]
    assert_nothing_else_is_a_yes(gateway, "erase", task_id)
    assert gateway.json("status", task_id)["stdout"] == "kept\n"
    assert at_a_terminal(gateway, b"y\n", "erase", task_id) == 0
    assert gateway.json("status", task_id)["stdout"] == "[erased]"


def test_reopening(new_vault):
    vault = new_vault(sandbox="bubblewrap").up()
    vault.run("verify")
    vault.down()
    shutil.rmtree(vault.home / "ledger")
    assert_nothing_else_is_a_yes(vault, "reopen")
    assert not (vault.home / "archive").exists()
    assert at_a_terminal(vault, b"y\n", "reopen") == 0
    assert (vault.home / "ledger/bootstrap.pb").exists()
