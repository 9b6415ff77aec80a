"""A gateway with a full disk waits, and loses no patch or publication."""

import resource
from contextlib import contextmanager

from harness import Pause
from repos import add_chore, new_repo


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
    pause = Pause()
    add_chore(gateway, f"{pause}; echo new > new.txt")
    task_id = submit(gateway, new_repo(tmp_path))
    pause.wait()
    with full_disk(gateway):
        pause.release()
        gateway.until(task_id, waits_for_room)
    assert gateway.until(task_id)["state"] == "awaiting_approval"
    with full_disk(gateway):
        assert gateway.http("POST", f"/approve/{task_id}", {}).status == 200
        gateway.until(task_id, waits_for_room)
    assert gateway.until(task_id)["publication"]["outcome"] == "published"
