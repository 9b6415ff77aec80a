"""What a person rejected stays declined, and a full disk at the gate decides nothing."""

import resource
from contextlib import contextmanager

import pytest
from repos import add_chore, commit, new_repo, propose


@contextmanager
def full_disk(vault):
    """For the gateway alone."""
    pid = vault.pid("gateway")
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def submit(vault, repo):
    request = {"task": "change it", "chore": "change", "repo": str(repo)}
    return vault.http("POST", "/submit", request).json["task_id"]


def waits_for_room(task):
    assert task["state"] == "running"
    return "no room on the disk" in task["waiting"]


def test_a_patch_and_its_publication_wait_for_room(gateway, tmp_path):
    add_chore(gateway, "sleep 2; echo new > new.txt")
    task_id = submit(gateway, new_repo(tmp_path))
    gateway.until(task_id, lambda task: task["steps"] and task["steps"][0]["start"])
    with full_disk(gateway):
        gateway.until(task_id, waits_for_room)
    assert gateway.until(task_id)["state"] == "awaiting_approval"
    with full_disk(gateway):
        assert gateway.http("POST", f"/approve/{task_id}", {}).status == 200
        gateway.until(task_id, waits_for_room)
    assert gateway.until(task_id)["publication"]["outcome"] == "published"


@pytest.mark.parametrize("erased", [False, True])
def test_a_rejection_outlasts_a_change_to_the_next_line(gateway, tmp_path, erased):
    repo = new_repo(tmp_path, {"f": "cats\nfalse\n1\ndogs\nfalse\n1\n"})
    first = propose(gateway, repo, "sed -i 2s/false/true/ f")["task_id"]
    gateway.run("reject", first)
    gateway.until(first, lambda task: task["end_time"])
    if erased:
        gateway.run("erase", "--yes", first)
    commit(repo, {"f": "cats\nfalse\n2\ndogs\nfalse\n2\n"})
    assert first in propose(gateway, repo, "sed -i 2s/false/true/ f")["withheld"]
    dogs = propose(gateway, repo, "sed -i 5s/false/true/ f")
    assert dogs["state"] == "awaiting_approval"


def test_a_rejection_outlasts_400_later_tasks(gateway, tmp_path):
    repo = new_repo(tmp_path)
    first = propose(gateway, repo)["task_id"]
    gateway.run("reject", first)
    for _ in range(400):
        gateway.http("POST", f"/cancel/{submit(gateway, repo)}", {})
    assert first in propose(gateway, repo)["withheld"]
