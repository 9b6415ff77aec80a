"""This release's configuration still works, and what a later one stored is refused."""

import base64
import hashlib
import json
import re
import shutil
import tarfile
from contextlib import ExitStack

import pytest
from cluster import free_ports
from forges import GitHub
from gatekeeper import Gatekeeper, new_remote, watch
from harness import ROOT, SERVICES, Vault, attempts, eventually
from repos import FILES, commit, git
from scripted_model import KEY, ScriptedModel, say
from upstream import SECRET, make_repo

FIXTURES = ROOT / "tests/fixtures"
WEBHOOK_SECRET = "a webhook's secret"


def install(vault, values):
    """Copies the fixture, with this run's paths and ports for each @NAME@."""
    shutil.copytree(FIXTURES / "configuration-1", vault.home, dirs_exist_ok=True)
    for path in (vault.home / name for name in ("env", "policy.toml", "gateway.toml")):
        text = re.sub(
            r"@([A-Z_\d]+)@", lambda name: str(values[name[1]]), path.read_text()
        )
        path.write_text(text)
    (vault.home / "env").rename(vault.home / ".env")


def start_witness(vault, stack):
    (vault.directory / "logs.vkey").write_bytes(
        vault.run("key", "public", "--log").stdout
    )
    witness = stack.enter_context(
        vault.spawn("witness", "--log", "logs.vkey", "--listen", "127.0.0.1:0")
    )
    stack.callback(witness.kill)
    witness.stdout.readline()
    return witness.stdout.readline().strip().partition("=")[2]


@pytest.fixture(scope="module")
def configured(tmp_path_factory, upstream):
    here = tmp_path_factory.mktemp("configured")
    vault = Vault(here, sandbox="bubblewrap")
    with ExitStack() as stack:
        vault.forge = stack.enter_context(GitHub(here / "forge"))
        vault.model = stack.enter_context(ScriptedModel())
        stack.callback(vault.down)
        vault.up()
        vault.run("certs", "tls")
        vault.ann = Gatekeeper(here / "ann", new_remote(here), vault)
        vault.witness = start_witness(vault, stack)
        vault.down()
        vault.ports = free_ports(9)
        values = {f"PORT{number}": port for number, port in enumerate(vault.ports)}
        values |= {
            "HERE": here,
            "MODEL": vault.model.settings["llm_url"],
            "MODEL_KEY": KEY,
            "WITNESS": vault.witness,
            "SENDER": vault.ann.key,
            "FORGE": vault.forge.url,
            "UPSTREAM": upstream.url(),
            "UPSTREAM_PORT": upstream.server_port,
            "UPSTREAM_CA": upstream.certificate,
            "UPSTREAM_TOKEN": upstream.directory / "token",
        }
        install(vault, values)
        (here / "forge-token").write_text(vault.forge.token)
        (here / "webhook-secret").write_text(WEBHOOK_SECRET)
        (here / "report-url").write_text(f"{upstream.url()}/inbox")
        (vault.home / "data/words").mkdir(parents=True)
        vault.write("data/words/list", "the operator's data\n")

        del vault.env["AGENT_VAULT_SANDBOX"]
        vault.info = vault.json("up", "--detach")
        vault.pinned = vault.run("tools", "pin", "--yes").text
        yield vault


def test_the_env_of_release_1(configured):
    vault, services = configured, configured.info["services"]
    addresses = [vault.info["http"]]
    addresses += [
        services[name][port] for port in ("grpc", "metrics") for name in SERVICES
    ]
    assert [int(re.search(r":(\d+)", each)[1]) for each in addresses] == vault.ports
    assert "agent_vault_queue_limit 77" in vault.metrics("gateway")
    assert "certificate_expiry_time_seconds" in vault.metrics("ledger")
    for host, status in (("vault.invalid", 200), ("unlisted.invalid", 403)):
        assert vault.http("GET", "/tasks", headers={"Host": host}).status == status
    assert (
        "Cosigned by"
        in vault.run("verify", "--witness", vault.witness.rpartition("@")[0]).text
    )


def test_the_policy_of_release_1(configured):
    task = configured.sh(
        "seq 9999; cat /etc/debian_version; for f in routine a b c; do : > /etc/$f; done; true"
    )
    start, result = task["steps"][0]["start"], task["steps"][0]["result"]
    assert (start["backend"], start["flags"]) == ("bubblewrap", ["flagged"])
    assert start["limits"] == {
        "memory_mib": 300,
        "cpu_millis": 900,
        "pids": 101,
        "tmp_mib": 50,
        "disk_mib": 700,
        "timeout_ms": 70_000,
    }
    assert [target for *_, target in attempts(task)] == [
        "/etc/debian_version",
        "/etc/a",
        "/etc/b",
    ]
    assert (len(task["stdout"]), result["dropped"]["filesystem_escape"]) == (4096, 1)
    assert (
        configured.sh("echo forbidden")["blocks"][0]["class"] == "privilege_escalation"
    )
    too_long = configured.run("exec", "--timeout", "201s", "--", "true", code=1)
    assert "at most 200 s" in too_long.text


def test_a_chore_and_its_tools_of_release_1(configured, upstream):
    vault, model = configured, configured.model
    make_repo(upstream.directory / "project", {"requirements.txt": upstream.url()})
    model.script = [
        say(json.dumps({"name": name, "arguments": arguments}))
        for name, arguments in (
            ("plan", {"steps": [{"title": "tell", "tool": "tell"}]}),
            ("finish", {"summary": "Surveyed."}),
        )
    ]
    task = vault.json(
        "submit", "a survey", "--repo", f"{upstream.url()}/git/project", "--wait"
    )
    assert (task["chore"], task["state"]) == ("survey", "awaiting_approval")
    assert "+the operator's data" in task["proposal"]["patch"]

    fetch, edit, _ = (step["start"] for step in task["steps"][:3])
    assert (fetch["profile"], fetch["manifests_only"]) == ("for-repo", True)
    assert (fetch["egress"], edit["egress"]) == (["index", "plain"], ["plain"])
    sent = {path: headers for _, path, headers, _ in upstream.requests}
    assert sent["/open/a"]["X-Token"] == SECRET
    login = sent["/git/project/git-upload-pack"]["Authorization"].split()[1]
    assert base64.b64decode(login).decode() == f"ann:{SECRET}"

    arguments, settings, text = json.loads(task["proposal"]["skipped"][0])
    assert (arguments, text) == ({"count": 3, "loudly": True}, "a survey")
    assert settings == {
        "setup": "make",
        "test": "make check",
        "python_index": "https://index.invalid/simple",
        "npm_registry": "https://registry.invalid",
        "bump": {
            "ignore": ["boto*"],
            "majors": "never",
            "min_age_days": 5,
            "max_updates": 7,
        },
        "docs": {"spec": "api.yaml", "output": "api.md", "command": "make docs"},
    }

    assert "Say what the survey found." in str(model.requests[0])
    assert "tools" not in model.requests[0] and model.violations == []
    calls = len(model.requests + model.audits)
    assert task["spent"]["cost_micros"] == calls * (100 * 2.5 + 10 * 10)
    submission = vault.json("log", task["task_id"])["commits"][0]["body"]
    assert submission["budget"] == budget(9, 90_000, cents=80, minutes=30)
    assert (
        "must be signed" in vault.run("approve", "--yes", task["task_id"], code=2).text
    )
    assert "Adds two numbers." in vault.pinned


def budget(steps, tokens, cents, minutes):
    return {
        "steps": steps,
        "tokens": tokens,
        "cost_micros": cents * 10_000,
        "time_ms": minutes * 60_000,
    }


def test_the_gateway_file_of_release_1(configured):
    vault = configured
    report = vault.json("report", "--nights-ago", "1")
    assert [report["time"][end][10:] for end in ("from", "until")] == [
        "T20:15:00+09:00",
        "T07:45:00+09:00",
    ]
    assert report["budget"] == budget(900, 9_000_000, cents=800, minutes=300)

    repo = vault.forge.create("acme/app", FILES)
    for branch in ("unlabelled", "topic"):
        repo.commit(branch, {"new.txt": branch})
    repo.open_pull("unlabelled")
    pull = repo.open_pull("topic", draft=True, bot=True, labels=["ready"])
    headers, body = vault.forge.webhook(WEBHOOK_SECRET, pull)
    assert vault.http("POST", "/webhooks/reviews", body, "", headers).status == 200
    (task,) = eventually(
        lambda: [
            row
            for row in vault.json("list")["tasks"]
            if row["submitter"] == "schedule:reviews"
        ],
        "a review",
    )
    assert (task["chore"], task["destination"]["pull_request"]) == (
        "glance",
        pull.number,
    )
    assert vault.until(task["task_id"])["state"] != "failed"

    refused = vault.ann.result(
        vault.ann.send("x", "--chore", "review", "--repo", repo.url)
    )
    assert "glance" in refused["refusal"]


def fingerprint(folder):
    return {
        path: hashlib.sha256(path.read_bytes()).digest()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_a_newer_receipt_is_refused(tmp_path):
    old = (FIXTURES / "receipt-version-1.jsonl").read_text()
    newer = old.replace('"version":1}', '"version":2}', 1)
    (tmp_path / "receipt").write_text(newer)
    said = Vault(tmp_path).run(
        "verify", "--bundle", "receipt", "--key", FIXTURES / "root.vkey", code=2
    )
    assert "a receipt format that this release does not read" in said.text
    assert (tmp_path / "receipt").read_text() == newer


def test_a_newer_note_is_passed_over_at_both_ends(gateway, tmp_path):
    ann = Gatekeeper(tmp_path / "ann", new_remote(tmp_path), gateway)
    ann.send("hello", "--comment")
    git(tmp_path, "clone", "-qb", "drop", ann.remote, "clone")
    (old,) = (tmp_path / "clone/notes").glob("*/*")
    newer = old.read_text().replace('"version":1}', '"version":2,"wholly_new":{}}')
    commit(tmp_path / "clone", {"notes/00/newer.json": newer})
    git(tmp_path / "clone", "push", "-q")

    (at_gatekeeper,) = ann.json("sync", code=1)["faults"]
    watch(gateway, [ann], tmp_path)
    assert ann.result(ann.send("a haiku"))["state"] == "done"
    (at_worker,) = gateway.json("report")["drop_faults"]
    for fault in (at_gatekeeper, at_worker):
        assert "newer.json" in fault and "version" in fault
    assert git(ann.remote, "show", "drop:notes/00/newer.json") == newer.strip()


def test_a_gatekeepers_folder_with_a_newer_note_is_refused(tmp_path):
    with tarfile.open(FIXTURES / "drop-version-1.tar.gz") as archive:
        archive.extractall(tmp_path)
    note = min((tmp_path / "drop/notes").iterdir())
    note.write_text(note.read_text().replace('"version":1}', '"version":2}'))
    before = fingerprint(tmp_path / "drop")
    said = Vault(tmp_path).run("drop", "list", "--dir", "drop", code=2).text
    assert note.name in said and "version" in said
    assert fingerprint(tmp_path / "drop") == before


def test_a_newer_backup_is_refused_and_replaces_nothing(quick_vault, new_vault):
    vault, backup = new_vault(), new_vault().directory / "backup"
    vault.run("init")
    quick_vault.run("backup", backup)
    assert (backup / "ledger/FORMAT").read_text() == "1\n"
    (backup / "ledger/FORMAT").write_text("2\n")
    (backup / "SHA256SUMS").unlink()
    (backup / "SHA256SUMS").write_text(
        "".join(
            f"{digest.hex()}  {path.relative_to(backup)}\n"
            for path, digest in sorted(fingerprint(backup).items())
        )
    )
    before = fingerprint(backup), fingerprint(vault.home / "keys")
    said = vault.run("restore", backup, code=2).text
    assert "has format 2, and this release reads format 1; run a newer release" in said
    assert (fingerprint(backup), fingerprint(vault.home / "keys")) == before
    assert not (vault.home / "archive").exists()


def test_a_backup_holds_the_gateways_settings(gateway, tmp_path):
    gateway.write("gateway.toml", "max_repo_mib = 7")
    gateway.run("backup", tmp_path / "backup")
    assert (tmp_path / "backup/gateway.toml").read_text() == "max_repo_mib = 7"
