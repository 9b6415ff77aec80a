"""`repo add` with the real npm, pnpm, Yarn and go, against a registry of our own."""

import json

import node_go_projects as projects
import pytest
from registries import Registries
from repos import new_repo


@pytest.fixture
def registries(tmp_path):
    with Registries(tmp_path) as running:
        projects.publish(running)
        yield running


@pytest.fixture
def add(new_vault, registries, tmp_path):
    """Returns how many tests passed in each check, and all that the steps printed."""
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", registries.policy().replace('"work"', '"environment"'))
    vault.up()

    def run(kind, files):
        url = registries.settings()["npm_registry"].replace("/npm", f"/{kind}")
        repo = new_repo(tmp_path, files)
        # With no limit, since a busy host takes minutes over Go's standard library.
        flags = ("--yes", "--source", f"{kind}={url}")
        printed, errors = vault.spawn(
            "--json", "repo", "add", repo, *flags
        ).communicate()
        assert printed, errors
        added = json.loads(printed)
        output = vault.run("log", added["task_id"], "--content").text
        assert {check["base"] for check in added["checks"]} == {"passed"}, output
        assert added["blocks"] == []
        return {x["name"]: x["base_tests"]["passed"] for x in added["checks"]}, output

    return run


def test_npm_pnpm_and_yarn_run_scripts_only_offline(add, registries):
    made = (projects.npm, projects.pnpm, projects.yarn)
    passed, output = add("npm", {k: v for x in made for k, v in x(registries).items()})
    assert passed == {"test": 4, "test-pnpm": 5, "test-yarn": 4}
    assert "the install scripts of downloads failed" in output


def test_a_later_yarn_runs_scripts_only_offline(add):
    assert add("npm", projects.berry())[0] == {"test": 5}


def test_go_fetches_through_the_proxy_alone(add, registries):
    assert add("go", projects.go())[0] == {"test": 1}
    assert all("/lib.invalid/answer/@v/" in path for path in registries.requests)
