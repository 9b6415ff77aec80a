"""A repository is unpacked while the model chooses the first step."""

import uuid

import pytest
from harness import eventually, live_paths
from images import CACHE
from repos import new_repo
from scripted_model import FINISH, PLAN, run


class Work:
    """A task whose repository has a file that no other has."""

    def __init__(self, vault, directory):
        self.vault, self.name = vault, uuid.uuid4().hex
        self.repo = new_repo(directory, {self.name: "first\n"})

    def is_unpacked(self):
        return bool(live_paths(CACHE, f"workspaces/*/repo/{self.name}"))

    def once_unpacked(self, reply, then=lambda: None):
        def answer():
            eventually(self.is_unpacked, "the repository", seconds=20)
            then()
            return reply

        return answer

    def do(self):
        return self.vault.json(
            "submit", "look", "--chore", "general", "--repo", self.repo, "--wait"
        )


@pytest.fixture
def work(new_vault, model, tmp_path):
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    yield Work(vault, tmp_path)
    vault.run("verify")


def test_steps_share_the_files_and_not_the_sandbox(work, model):
    step = f"mkdir /dev/shm/once && wc -l < {work.name} >> {work.name}"
    model.script = [
        work.once_unpacked(PLAN),
        *(run(f"{step} # {number}") for number in range(3)),
        FINISH,
    ]
    task = work.do()
    assert [step["exit_code"] for step in task["steps"]] == [0] * 4
    assert task["proposal"]["patch"].endswith(" first\n+1\n+2\n+3\n")


def test_a_task_with_no_step_leaves_no_files(work, model):
    model.script = [work.once_unpacked(PLAN), FINISH]
    assert work.do()["steps"] == []
    # Sooner than the executor would look for itself.
    eventually(lambda: not work.is_unpacked(), "their removal", seconds=15)


def test_losing_them_before_the_first_step_costs_no_restart(work, model):
    model.script = [
        work.once_unpacked(PLAN, then=lambda: work.vault.kill("executor")),
        run(f"grep first {work.name}"),
        FINISH,
    ]
    task = work.do()
    assert [step["exit_code"] for step in task["steps"]] == [0, 0]
    assert "restart" not in work.vault.kinds(task["task_id"])
