"""The docs chore: a repository goes in, and a patch comes out unless it is current."""

import pytest
from repos import new_repo

from sandbox.tests.git_helpers import commit, git

SPEC = """\
openapi: 3.1.0
info: {title: Cups, version: '1'}
paths:
  /cups:
    get:
      summary: List the cups
      responses:
        200: {$ref: 'https://specs.invalid/cups.yaml'}
"""


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path, {"openapi.yaml": SPEC})
    return tmp_path


def regenerate(vault, repo):
    task = vault.json("submit", "update the API docs", "--repo", repo, "--wait")
    assert (task["chore"], task["blocks"]) == ("docs", [])
    return task


def test_a_reference_is_proposed_and_once_applied_is_current(vault, repo):
    task = regenerate(vault, repo)
    assert task["state"] == "awaiting_approval"
    assert (
        "https://specs.invalid/cups.yaml: a remote $ref is never fetched"
        in task["proposal"]["skipped"]
    )
    git(repo, "apply", stdin=task["proposal"]["patch"].encode())
    assert "### `GET /cups`" in (repo / "docs/api-reference.md").read_text()

    commit(repo, {})
    task = regenerate(vault, repo)
    assert (task["state"], task["proposal"]["patch"]) == ("done", "")
    assert "is current" in task["proposal"]["summary"]


def test_the_operators_generator_runs_after_the_set_up(vault, repo):
    vault.write(
        "gateway.toml",
        f"""
        [[repos]]
        url = "{repo}"
        settings = {{ setup = "echo made >tool", docs = {{ command = "cp tool out.md" }} }}
        """,
    )
    git(repo, "apply", stdin=regenerate(vault, repo)["proposal"]["patch"].encode())
    assert (repo / "out.md").read_text() == "made\n"
    assert not (repo / "tool").exists()


@pytest.mark.parametrize(
    ("words", "chore"),
    [
        ("update the API docs", "docs"),
        ("update our dependencies", "bump"),
        ("check the dependencies for CVEs", "audit"),
        ("update the README", "general"),
    ],
)
def test_a_tasks_words_choose_its_chore(vault, tmp_path, words, chore):
    task_id = vault.json("submit", words, "--repo", new_repo(tmp_path))["task_id"]
    vault.run("cancel", task_id, code=None)
    assert vault.json("status", task_id)["chore"] == chore
