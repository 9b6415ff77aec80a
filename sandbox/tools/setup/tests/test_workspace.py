"""Preparing a workspace, and the steps' failures."""

import json
import subprocess

import pytest
from upstream import make_repo

from sandbox import settings
from sandbox.tools import setup
from sandbox.tools.setup import activation, layout
from sandbox.tools.setup.context import Runner
from sandbox.tools.setup.recipe import Recipe


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    for name, path in vars(layout).copy().items():
        if name.isupper():
            monkeypatch.setattr(layout, name, tmp_path / path.relative_to("/"))
    monkeypatch.setattr(settings, "FILE", tmp_path / "settings.json")
    monkeypatch.setenv("HOME", str(tmp_path))
    return make_repo(layout.REPO, {"kept": "old", "gone": "old"})


def exit_code(job):
    with pytest.raises(SystemExit) as ended:
        job()
    return ended.value.code


def test_what_the_setup_does_stays_out_of_the_patch(repo, tmp_path, capsys):
    command = "mkdir made; touch made/x '[a] *'; echo new > kept; rm gone"
    settings.FILE.write_text(json.dumps({"setup": command}))
    assert exit_code(setup.prepare) == 0
    (repo / "a b").touch()
    status = subprocess.check_output(["git", "status", "-sz"], cwd=repo, text=True)
    assert status == "?? a b\0"
    assert (tmp_path / ".agent-vault/exclude").read_text() == "/\\[a]\\ \\*\n/made/\n"
    assert "Put back what the set-up changed: gone, kept" in capsys.readouterr().err


def test_an_ignored_file_that_the_setup_makes_is_listed_as_its_own(repo, tmp_path):
    (repo / ".gitignore").write_text("*.lock\n")
    settings.FILE.write_text(json.dumps({"setup": "touch a.lock"}))
    assert exit_code(setup.prepare) == 0
    assert (tmp_path / ".agent-vault/exclude").read_text() == "/a.lock\n"


def test_a_failed_setup_gives_its_cause_on_standard_output(capsys):
    settings.FILE.write_text(json.dumps({"setup": "echo no luck >&2; exit 3"}))
    assert exit_code(setup.prepare) == 1
    cause = capsys.readouterr().out
    assert "the setting `setup`, bash failed with exit code 3:\nno luck" in cause


@pytest.mark.parametrize(
    ("url", "mend"),
    [
        ("", "`--source conda=URL`"),
        ("https://me:$UNSET@h.invalid", "profile `environment`"),
    ],
)
def test_a_fetch_with_no_usable_source_says_how_to_give_one(url, mend, capsys):
    layout.RECIPE.parent.mkdir()
    layout.RECIPE.write_text(Recipe(["python"], [], {"conda": url}).text())
    assert exit_code(setup.fetch) == 1
    assert mend in capsys.readouterr().out


def test_activation_reaches_only_the_outermost_shell_and_yields_to_the_plan(repo):
    (scripts := layout.TOOLCHAIN / "etc/conda/activate.d").mkdir(parents=True)
    (scripts / "a.sh").write_text("export CC='a $b' PLANNED=theirs PATH=/x:$PATH")
    variables = {"PATH": "/usr/bin:/bin", "PLANNED": "ours"}
    runner = Runner("a test", repo, variables)
    activation.store(runner, variables)
    script = """echo "$CC $PLANNED $PATH"; CC=mine bash -c 'echo $CC'"""
    said = runner.run(
        "bash", "-c", script, variables={"BASH_ENV": str(layout.ACTIVATION_SCRIPT)}
    )
    assert said == "a $b ours /usr/bin:/bin\nmine\n"
