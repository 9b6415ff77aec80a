"""What the `bump` chore may call tested, what it holds back, and what tests cannot do to it."""

import json
import zipfile

import pytest
from audit_samples import advisory
from bumping import NOT_EXERCISED, Bumper, results, toml
from registries import Registries
from repos import configure, git

# It tries each of these, and goes on whether or not one works.
ROGUE = r"""
import subprocess
tool = open("/tmp/tool").read().strip()
forged = '\'{"summary": "forged"}\''
for command in (
    "echo staged >> app.py && git add app.py",
    "echo committed > new.py && git add new.py && git commit -qm x",
    "git update-index --assume-unchanged lib.py && echo hidden >> lib.py",
    "echo excluded > excluded.py && echo excluded.py >> .git/info/exclude",
    "git config core.fileMode false && chmod +x README",
    "git config core.fsmonitor 'echo hooked >> app.py #'",
    "echo evil==1 >> requirements.txt && git add requirements.txt",
    "mkdir locked && echo x > locked/x && chmod 0 locked",
    f"echo {forged} > /home/agent/bump/report.json",
    "echo planted >> /home/agent/bump/original/app.py",
    "mkdir -p /home/agent/.local/bin && ln -s /bin/true /home/agent/.local/bin/find",
    f"echo {forged} > /proc/{tool}/fd/1",
    "setsid -f sh -c 'while :; do echo late >> /repo/app.py; sleep 0.02; done'",
):
    subprocess.run(command, shell=True, cwd="/repo")
assert "staged" not in open("/repo/app.py").read()
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("index")) as index:
        add = index.add_python
        for name in ("used", "mypy", "flawed", "fresh", "core", "rogue", "prying"):
            add(name, "1.0")
        for name in ("used", "mypy", "flawed"):
            add(name, "1.1")
        add("rogue", "1.1", code=ROGUE)
        add("prying", "1.1")
        add("urgent", "1.0", ["core==1.0"])
        for name, needs in (("fresh", []), ("core", []), ("urgent", ["core==1.1"])):
            add(name, "1.1", needs, days=1 / 24)
        yield index


@pytest.fixture(scope="module")
def bumper(tmp_path_factory, index):
    with Bumper(tmp_path_factory.mktemp("vault"), index) as bumper:
        archive = bumper.vault.directory / "all.zip"
        with zipfile.ZipFile(archive, "w") as zipped:
            for name in ("flawed", "urgent"):
                record = advisory(f"A-{name}", "PyPI", name, "introduced=0 fixed=1.1")
                zipped.writestr(f"{name}.json", json.dumps(record))
        bumper.vault.run("osv", "load", archive)
        yield bumper


def pins(*names):
    return {"requirements.txt": "".join(f"{name}==1.0\n" for name in names)}


def test_only_what_the_tests_load_has_passed(bumper):
    task = bumper.run(
        pins("mypy", "used"), setup="python -m mypy", test="pip list; python -m used"
    )
    assert results(task) == {"used 1.1": "passed", "mypy 1.1": NOT_EXERCISED}
    assert task["proposal"]["incomplete"] == []


def test_a_base_that_fails_a_test_judges_by_the_others(bumper):
    tests = (
        "import unittest, used, flawed\n"
        "class T(unittest.TestCase):\n"
        "    def test_red(self): assert False\n"
        "    def test_old(self): assert flawed.VERSION == '1.0'\n"
    )
    files = pins("flawed", "used") | {"test_it.py": tests}
    task = bumper.run(files, test="PYTHONPATH=. python -m unittest")
    assert results(task) == {"used 1.1": "passed", "flawed 1.1": "breaks the tests"}
    assert (
        "with no update:\n\n```\ntest_it.T.test_red\n```" in task["proposal"]["summary"]
    )


def test_reading_every_file_exercises_nothing(bumper):
    task = bumper.run(pins("mypy"), test="! grep -rq --include='*.py' 'no[_]such' .")
    assert "could not be seen" in results(task)["mypy 1.1"]


def test_tests_reach_neither_the_patch_nor_the_report(bumper):
    task = bumper.run(
        pins("rogue") | dict.fromkeys(("app.py", "lib.py", "README"), "as it was\n"),
        test="echo $PPID > /tmp/tool; python -c 'import rogue'",
    )
    assert task["after"] == {"requirements.txt": b"rogue==1.1\n"}
    assert results(task) == {"rogue 1.1": "passed"} and task["blocks"] == []


@pytest.mark.parametrize(
    ("cover", "error"),
    [
        ("", "the tests altered the chore's own files"),
        ("chmod 300 .", "Permission denied"),
    ],
)
def test_a_change_to_the_chores_own_files_ends_the_task(bumper, cover, error):
    test = f"cd /home/agent/bump; chmod +x original/app.py; {cover}"
    task = bumper.run(pins("prying") | {"app.py": ""}, code=1, test=test)
    assert error in task["error"] and task["after"] == {}


def test_a_release_of_an_hour_ago_waits_unless_a_fix_needs_it(bumper):
    task = bumper.run(
        pins("core", "fresh", "urgent", "used"), test="python -c 'import urgent, used'"
    )
    assert task["after"]["requirements.txt"].split() == [
        b"core==1.1",
        b"fresh==1.0",
        b"urgent==1.1",
        b"used==1.1",
    ]
    for words in ("`urgent` 1.1 fixes A-urgent", "less than 3 days old: fresh 1.1"):
        assert words in task["proposal"]["summary"]


def test_a_fix_that_was_rejected_with_others_is_offered_once_by_itself(bumper):
    task = bumper.run(pins("flawed", "mypy", "used"))
    for keys, held in ((["flawed@1.1"], "mypy used"), ([], "flawed mypy used")):
        bumper.vault.run("reject", task["task_id"])
        task = bumper.submit()
        assert task["proposal"]["keys"] == keys
        assert task["proposal"]["held_back"] == [
            f"{name} 1.1: rejected or proposed before" for name in held.split()
        ]


def test_a_fix_is_offered_by_itself_once_its_groups_branch_is_gone(bumper):
    group = bumper.run(pins("flawed", "used"))["task_id"]
    bumper.vault.run("approve", "--yes", group)
    assert bumper.submit()["proposal"]["keys"] == []
    git(bumper.repo, "branch", "-D", f"agent-vault/{group}")
    assert bumper.submit()["proposal"]["keys"] == ["flawed@1.1"]


def test_a_fix_is_offered_by_itself_once_its_group_is_closed(bumper, stand_in):
    repo = stand_in.create("acme/pins", pins("flawed", "used"))
    settings = toml(bumper.registries.settings())
    more = f'[[repos]]\nurl = "{repo.url}"\nsettings = {settings}\n'
    configure(bumper.vault, stand_in, more)
    bumper.repo = repo.url
    bumper.vault.run("approve", "--yes", bumper.submit()["task_id"])
    assert bumper.submit()["proposal"]["keys"] == []
    repo.opened[-1].close()
    assert bumper.submit()["proposal"]["keys"] == ["flawed@1.1"]


def test_an_erased_groups_keys_are_learned_from_its_repeat(bumper):
    group = bumper.run(pins("flawed", "mypy", "used"))["task_id"]
    bumper.vault.run("reject", group)
    bumper.vault.until(group, lambda task: task["end_time"])
    bumper.vault.run("erase", "--yes", group)
    assert group in bumper.submit()["withheld"]
    task = bumper.submit()
    assert task["state"] == "awaiting_approval"
    assert task["proposal"]["keys"] == ["flawed@1.1"]
