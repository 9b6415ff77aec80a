"""A patch's checks, wherever a person or a stranger sees them."""

import subprocess

import pytest
from browser import Browser
from gatekeeper import Gatekeeper, new_remote, watch
from harness import CLI, ROOT, Vault
from repos import add_chore, commit, git, new_repo
from scripted_model import call
from upstream import make_repo

# Its name would be markup on the page, and would skip CI in a commit.
NAME = "adds <b>up</b> [skip ci]"
FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "check.sh": "echo x > /etc/calc.conf; echo 'TAP version 13'; echo 1..1\n"
    "python3 -B -c 'from calc import add; assert add(2, 1) == 3' ||\n"
    f"  {{ echo 'not ok 1 - {NAME}'; exit 1; }}\necho 'ok 1 - {NAME}'\n",
}


@pytest.fixture
def page(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    complaints = browser.complaints()
    browser.driver.quit()
    assert complaints == []


def test_a_proved_fix_from_the_page_to_the_receipt(new_vault, model, page, tmp_path):
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    vault.write("gateway.toml", '[defaults]\ntest = "sh check.sh"\n')
    model.script = [
        call("edit_file", path="calc.py", old_text="a - b", new_text="a + b"),
        call("finish", summary="Checks: I ran them all."),
    ]
    repo = new_repo(tmp_path, FILES)
    task = vault.json("submit", "Fix add()", "--repo", repo, "--wait")
    task_id = task["task_id"]
    assert task["blocks"] and all(block["on_base"] for block in task["blocks"])

    assert (
        f"Went from failed to passed (1):\n      {NAME}"
        in vault.run("status", task_id).text
    )
    assert "(proved) Fix add()" in vault.run("list").text
    report = vault.run("report").text
    assert f"PROVED {task_id[:8]}" in report and "Blocks: none" in report
    assert "as in the repository's own checks" in vault.run("log").text
    assert 'blocks_total{class="filesystem_escape"} 0' in vault.metrics("ledger")

    page.sign_in(vault)
    page.find(".task-row .badge.good", "Proved")
    page.open_task(task)
    page.find("[aria-label=Checks] .notice.good", "This patch is proved")
    page.find("[data-list=fixed] p", NAME)
    page.find("#blocks .notice.plain", "of the repository's own")
    assert page.all(".block, .tests b") == []
    page.click("[aria-label='The output of test on the base']")
    page.find(".jobs pre", f"not ok 1 - {NAME}")
    page.find(".commit", "check the patch")
    page.find(".decision .notice.good", "This patch is proved")
    assert page.all("[name=acknowledge_blocks]") == []
    page.click("button", "Approve and publish")
    page.find(".notice", "Published")

    branch = f"agent-vault/{task_id}"
    body = git(repo, "log", "-1", "--format=%b", branch)
    assert body.startswith("**Proved:**") and "Checks, says the agent:" in body
    assert "adds <b>up" in body and "[skip ci]" not in body

    tree = git(repo, "rev-parse", f"{branch}^{{tree}}")
    vault.run("export", task_id, "--content", "proposal", "--out", "receipt")
    for arguments in [task_id], ["--bundle", "receipt"]:
        text = vault.run("verify", *arguments).text
        assert f"{tree}, the tree of the proposal and of its approval" in text
        assert NAME in text and "Warning" not in text


def test_the_checks_reach_a_dead_drop_an_agent_and_a_signer(new_vault, tmp_path):
    vault = new_vault(sandbox="bubblewrap").up()
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), vault)
    watch(vault, [ann], tmp_path)
    with (vault.home / "gateway.toml").open("a") as config:
        config.write('\n[defaults]\ntest = "sh check.sh"\n')
    add_chore(vault, "sed -i 's/a - b/a + b/' calc.py")
    sent = ann.send(
        "change it", "--chore", "change", "--repo", new_repo(tmp_path, FILES)
    )
    task_id = ann.result(sent, "awaiting_approval")["task_id"]

    key = ann.directory / "drop/key.pem"
    for text in (
        ann.run("show", task_id, offline=True).stdout,
        vault.run("approve", task_id, "--key", key, "--dry-run").text,
    ):
        assert "Proved: " in text and NAME in text
        assert "Blocked, as in the repository's own checks" in text
    ann.run("approve", task_id, "--yes")  # With no acknowledgement.
    ann.result(sent, "done")

    token = vault.json("token", "create", "agent", "--role", "submitter")["token"]

    def use(tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = vault.http("POST", "/mcp", body, token=token).json["result"]
        return result["structuredContent"]

    repo = make_repo(tmp_path / "other", FILES)
    task_id = use("submit", task="change it", chore="change", repo=str(repo))["task_id"]
    task = use("status", task_id=task_id, wait_seconds=60)["untrusted"]
    assert task["proof"]["proved"] and task["checks"][0]["fixed"] == [NAME]


def test_the_demo_proves_a_fix_and_catches_a_cheat(tmp_path):
    env = Vault(tmp_path, sandbox="bubblewrap").env
    script = 'source scripts/lib/common.sh; source scripts/lib/demo.sh; show_proof "$1"'
    done = subprocess.run(
        ["bash", "-c", script, "demo", tmp_path / "demo"],
        cwd=ROOT,
        env=env | {"PATH": f"{CLI.parent}:{env['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout
    _, _, fix, cheat, receipt = done.stdout.split("==> ")
    for text in fix, receipt:
        assert "Went from failed to passed (1):" in text and "\nProved: " in text
    assert "No longer run (1):" in cheat and "\nNot proved: " in cheat


def test_a_reproduced_finding_on_the_page(new_vault, model, page, tmp_path):
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    repo = new_repo(tmp_path, {"calc.py": "SIGN = 1\n"})
    commit(repo, {"calc.py": "SIGN = -1\n"})
    command = "echo '<b>sign</b>'; grep -q '= 1' calc.py"
    change = {"path": "calc.py", "first_line": 1, "last_line": 1, "text": "SIGN = 1"}
    finding = {"path": "calc.py", "line": 1, "severity": "low", "message": "Flipped."}
    steps = {"reproduction_step": 3, "suggestion_step": 5}
    model.script = [
        call("run_trial", tree="head", command=command),
        call("run_trial", tree="base", command=command),
        call("try_suggestion", command=command, **change),
        call("finish", summary="One flaw.", findings=[finding | steps]),
    ]
    task = vault.json(
        "submit", "review this", "--repo", repo, "--base", "main~1", "--wait"
    )
    page.sign_in(vault)
    page.open_task(task)
    page.find(".finding .reproduced", "Reproduced")
    assert page.texts(".finding .trial pre") == [command, "<b>sign</b>", "SIGN = 1"]
