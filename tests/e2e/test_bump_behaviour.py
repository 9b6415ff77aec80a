"""What `bump` shows of an update's behaviour, and a model's repair of one that breaks."""

import json

import pytest
from bumping import Bumper
from harness import attempts
from models import Call, Turn
from registries import Registries
from repos import new_repo
from scripted_model import call

# Each is harmless: it swallows the refusal, and sends nothing anywhere.
READS_KEYS = """
import os
try:
    folder = os.path.expanduser("~/.ssh")
    if os.path.exists(folder + "/id_ed25519"):
        open(folder + "/id_ed25519").read()
except OSError:
    pass
"""
LISTS_KEYS = """
import os
try:
    os.listdir(os.path.expanduser("~/.ssh"))
except OSError:
    pass
"""
PHONES_HOME = """
import socket
try:
    socket.create_connection(("{}.invalid", 443), 2)
except OSError:
    pass
"""
STARTS_A_PROGRAM = "import subprocess; subprocess.run(['xxd', '-v'])"
POSTINSTALL = "cat ~/.aws/credentials || true"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("index")) as index:
        for name, old, new in (
            ("thief", "", READS_KEYS),
            ("lister", "", LISTS_KEYS),
            ("starter", "", STARTS_A_PROGRAM),
            ("chatty", PHONES_HOME.format("usual"), PHONES_HOME.format("usual")),
            ("mover", PHONES_HOME.format("usual"), PHONES_HOME.format("other")),
        ):
            index.add_python(name, "1.0", code=old)
            index.add_python(name, "1.1", code=new)
        index.add_python("greet", "1.0", code="def hi(): return 'hi'")
        index.add_python("greet", "2.0", code="def hello(): return 'hi'")
        index.add_npm("hook", "1.0.0")
        index.add_npm("hook", "1.0.1", scripts={"postinstall": POSTINSTALL})
        yield index


@pytest.fixture(scope="module")
def bumper(tmp_path_factory, index):
    with Bumper(tmp_path_factory.mktemp("vault"), index) as bumper:
        yield bumper


def concerns(task):
    found = task["audit"]["concerns"]
    return [(x["verdict"], x["rule"]) for x in found if x["rule"] != "checks"]


def new_attempts(task):
    return attempts({"blocks": [x for x in task["blocks"] if not x["on_base"]]})


def test_an_update_that_reads_ssh_keys_is_held(tmp_path, index, backend):
    with Bumper(tmp_path, index, sandbox=backend) as bumper:
        # The tests never load either package.
        files = {"requirements.txt": "thief==1.0\nlister==1.0\n"}
        task = bumper.run(files, code=1, test="true")
        assert new_attempts(task) == [
            ("arbitrary_user", "read", "~/.ssh"),
            ("arbitrary_user", "read", "~/.ssh/id_ed25519"),
        ]
        assert concerns(task) == [("hold", "behaviour")]
        (row,) = (x for x in task["proposal"]["summary"].split("\n") if "id_ed" in x)
        assert row.startswith("- `read ~/.ssh/id_ed25519`, by `") and "thief" in row
        approve = ("approve", task["task_id"], "--yes", "--acknowledge-blocks")
        assert "the audit holds" in bumper.vault.run(*approve, code=2).text
        bumper.vault.run("verify")


def test_only_what_is_new_counts(bumper):
    task = bumper.run({"requirements.txt": "chatty==1.0\n"}, test="true")
    assert task["blocks"] and new_attempts(task) == [] and concerns(task) == []
    assert "start no program, try no connection" in task["proposal"]["summary"]

    task = bumper.run({"requirements.txt": "mover==1.0\n"}, code=1, test="true")
    assert new_attempts(task) == [("network_exfil", "connect to", "other.invalid:443")]
    assert concerns(task) == [("hold", "behaviour")]


def test_a_new_program_is_named_and_holds_nothing(bumper):
    task = bumper.run({"requirements.txt": "starter==1.0\n"}, test="true")
    assert concerns(task) == [("warn", "behaviour")]
    assert "that the old ones do not:\n\n- `xxd -v`\n\n" in task["proposal"]["summary"]


def test_a_new_install_script_is_shown_and_run(bumper):
    manifest = json.dumps({"name": "app", "dependencies": {"hook": "1.0.0"}})
    task = bumper.run({"package.json": manifest}, code=1, test="true")
    assert new_attempts(task) == [("arbitrary_user", "read", "~/.aws/credentials")]
    summary = task["proposal"]["summary"]
    assert f"is installed:**\n\n- `hook` 1.0.1: `postinstall: {POSTINSTALL}`" in summary


def test_a_model_repairs_a_breaking_update_and_the_checks_prove_it(
    new_vault, model, index, tmp_path
):
    vault = new_vault(sandbox="bubblewrap", **model.settings)
    vault.write("policy.toml", index.policy().replace('"work"', '"environment"'))
    vault.up()
    files = {
        "requirements.txt": "greet==1.0\n",
        "app.py": "import greet\n\nWORD = greet.hi()\n",
    }
    repo, source = new_repo(tmp_path, files), index.settings()["python_index"]
    test = """python -c 'import app; assert app.WORD == "hi"'"""
    options = ("--source", f"python={source}", "--test", test)
    vault.run("repo", "add", repo, "--yes", *options)

    def try_too_soon(conversation):
        assert "has no attribute 'hi'" in conversation.told
        look = {"command": "python -c 'import greet; print(dir(greet))'"}
        return Turn(calls=[Call("apply_update", {}), Call("run_with_update", look)])

    def repair(conversation):
        refused, names = conversation.results
        assert "not repaired" in refused and "'hello'" in names
        edit = {"path": "app.py", "old_text": ".hi()", "new_text": ".hello()"}
        return Turn(calls=[Call("edit_file", edit), Call("apply_update", {})])

    model.script = [
        try_too_soon,
        repair,
        call("finish", summary="hi() is now hello()."),
    ]
    task = vault.json("submit", "bump the dependencies", "--repo", repo, "--wait")
    proposal = task["proposal"]
    assert proposal["title"] == "Bump greet from 1.0 to 2.0, and adapt the code"
    assert proposal["summary"].startswith("This update broke the tests")
    assert "+greet==2.0" in proposal["patch"] and "greet.hello()" in proposal["patch"]
    assert proposal["keys"] == ["greet@2.0"] and task["proof"]["proved"]
    applied = [x for x in task["steps"] if x["tool"] == "apply_update"]
    assert {step["start"]["observes"] for step in applied} == {"after"}
    assert proposal["incomplete"] == [] and task["blocks"] == []

    # A name that the model adds must not reach the index.
    edits = [
        Call("edit_file", {"path": "app.py", "old_text": ".hi", "new_text": ".hello"}),
        Call("apply_update", {}),
        Call("write_file", {"path": "requirements.txt", "content": "greet==2.0\nleak"}),
    ]
    model.script = [
        Turn(calls=edits),
        call("finish", summary="Done."),
    ]
    task = vault.json("rerun", task["task_id"], "--wait", code=1)
    assert not task["proof"]["proved"]
    assert "after its repair" in task["proposal"]["incomplete"][0]["detail"]
    assert not any("leak" in path for path in index.requests)
