"""`repo add` on Python projects, with toolchains from the host's own conda channel."""

import pytest
from environment_volumes import environments_of
from harness import eventually
from registries import PUBLIC, Registries
from repos import commit, new_repo, propose
from upstream import SECRET

PROJECT = {
    "pyproject.toml": """
[project]
name = "calc"
version = "1"
description = "Adds."
requires-python = ">=3.13"
dependencies = ["idna"]
scripts = { calc = "calc:main" }

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
""",
    "src/calc.py": "import idna\n\n\ndef main():\n    print(2 - 1)\n",
    "tests/test_calc.py": """
import os, subprocess, sys

def test_sum():
    assert subprocess.check_output("calc") == b"3\\n"

def test_the_environment():
    assert sys.version_info[:2] == (3, 13)
    assert os.statvfs("/env").f_flag & os.ST_RDONLY
""",
}


def jobs(task):
    return [step["job"]["kind"] for step in task["steps"] if step["job"]]


def test_an_added_project_runs_its_tests_in_every_task(sandbox, tmp_path):
    repo = new_repo(tmp_path, PROJECT)
    added = sandbox.json("repo", "add", repo, "--yes")
    (check,) = added["checks"]
    assert (check["command"], check["base"]) == ("python -m pytest", "failed")
    assert (check["base_tests"]["passed"], check["base_tests"]["failed"]) == (1, 1)
    assert {"fetch", "install"} < set(jobs(added)) and added["blocks"] == []

    fix = "sed -i 's/2 - 1/2 + 1/' src/calc.py && uv run pytest -q"
    task = propose(sandbox, repo, fix)
    assert not {"fetch", "install"} & set(jobs(task))
    assert [x["exit_code"] for x in task["steps"] if x["tool"] == "run_command"] == [0]
    assert [file["path"] for file in task["tree_diff"]["files"]] == ["src/calc.py"]
    assert task["proof"]["proved"] and task["blocks"] == []


def test_a_library_in_the_setting_packages_replaces_the_indexs(quick_vault, tmp_path):
    test = """
import calc, idna, pytest

def test_versions():
    assert (idna.__version__, pytest.__version__) == ("3.10", "8.3.5")
"""
    repo = new_repo(tmp_path, PROJECT | {"tests/test_calc.py": test})
    chosen = ("--package", "idna=3.10", "--package", "pytest=8.3.5")
    added = quick_vault.json("repo", "add", repo, "--yes", "--test", "pytest", *chosen)
    (check,) = added["checks"]
    assert (check["base"], check["base_tests"]["passed"]) == ("passed", 1)


@pytest.fixture
def index(tmp_path):
    with Registries(tmp_path) as running:
        yield running


def locked(digest):
    return {
        "uv.lock": f'version = 1\n[[package]]\nname = "lib"\nversion = "1.0"\n'
        f'source = {{ registry = "{PUBLIC}/simple" }}\n'
        f'sdist = {{ url = "{PUBLIC}/lib-1.0.tar.gz", hash = "sha256:{digest}" }}\n'
    }


def test_a_locked_source_archive_is_checked_and_built_offline(
    new_vault, index, tmp_path
):
    # Its build fails wherever there is a proxy.
    index.add_python("lib", "1.0", source=True)
    index.add_python("lib", "2.0")
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", index.policy().replace('"work"', '"environment"'))
    vault.up()
    manifest = '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n'
    repo = new_repo(tmp_path, {"pyproject.toml": manifest, **locked("0" * 64)})
    test = (
        """python -c 'import lib; assert lib.VERSION == "1.0"' """
        f"&& ! grep -rsF --include='*.json' --include='*.txt' -e me: -e {SECRET} /env/*.* /env/python"
    )
    source = f"python={index.settings()['python_index']}"
    add = ("repo", "add", repo, "--yes", "--source", source, "--test", test)

    said = vault.run(*add, code=1).text
    assert "lib-1.0.tar.gz does not have the hash that is locked" in said
    assert "--source python=URL" in said
    eventually(lambda: not environments_of(vault.home), "the half-built one go")

    commit(repo, locked(index.sha256("lib-1.0.tar.gz")))
    added = vault.json(*add)
    assert [check["base"] for check in added["checks"]] == ["passed"]
    assert added["blocks"] == [] and len(environments_of(vault.home)) == 1
