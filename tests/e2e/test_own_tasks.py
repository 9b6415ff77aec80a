"""To a submitter, another's task does not exist, whichever way it asks."""

import json
import uuid

import pytest
from repos import new_repo, propose


def submitter(vault, name):
    return vault.json("token", "create", name, "--role", "submitter")["token"]


def as_(token):
    return {"AGENT_VAULT_TOKEN": token}


@pytest.fixture(scope="module")
def ann(quick_vault):
    return submitter(quick_vault, "ann")


@pytest.fixture(scope="module")
def bobs(quick_vault):
    env = as_(submitter(quick_vault, "bob"))
    return quick_vault.json("exec", "--", "sh", "-c", "echo > /etc/bobs", env=env)


def test_anothers_task_gets_the_answer_of_an_unknown_one(quick_vault, ann, bobs):
    vault = quick_vault
    blob = vault.json("log", bobs["task_id"])["commits"][0]["body"]["task"]["hash"]

    def answers(task_id):
        def rest(method, path, body=None):
            response = vault.http(method, path, body, token=ann)
            return response.status, response.json

        def rpc(service, method, **body):
            name = f"agentvault.v1.{service.title()}/{method}"
            return vault.grpcurl(service, name, body=body, token=ann)

        def tool(name):
            params = {"name": name, "arguments": {"task_id": task_id}}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            return rest("POST", "/mcp", call)

        found = [
            rest("GET", f"/blob/{task_id}/{blob}"),
            *(
                rest("GET", f"/{route}/{task_id}")
                for route in ("status", "trail", "verify", "receipt")
            ),
            *(
                rest("POST", f"/{route}/{task_id}", {})
                for route in ("cancel", "rerun", "preview")
            ),
        ]
        assert {status for status, _ in found} == {404}
        found += [
            tool("status"),
            tool("verify"),
            *(rpc("gateway", name, task_id=task_id) for name in ("Watch", "Cancel")),
            *(
                rpc("ledger", name, task_id=task_id)
                for name in ("FindTask", "Verify", "Export")
            ),
            *(
                rpc("ledger", name, topic=task_id)
                for name in ("ListCommits", "StreamCommits")
            ),
            rpc("ledger", "GetBlob", task_id=task_id, hash=blob),
            rpc("ledger", "GetBlobs", blobs=[{"task_id": task_id, "hash": blob}]),
        ]
        return json.dumps(found).replace(task_id, "ID")

    assert answers(bobs["task_id"]) == answers(str(uuid.uuid4()))


@pytest.mark.parametrize(
    "method",
    ["ListCommits", "StreamCommits", "Verify", "Export", "GetTallies", "FindRange"],
)
def test_the_whole_log_is_closed_to_a_submitter(quick_vault, ann, method):
    name = f"agentvault.v1.Ledger/{method}"
    assert "PermissionDenied" in quick_vault.grpcurl("ledger", name, body={}, token=ann)


def test_a_submitter_has_all_of_its_own_and_no_more(gateway, bobs, tmp_path):
    waiting = propose(gateway, new_repo(tmp_path))["task_id"]
    unreviewed = gateway.json("submit", "check this change", "--wait", code=None)
    env = as_(submitter(gateway, "cy"))
    own = gateway.json("exec", "--", "sh", "-c", "echo > /etc/cys", env=env)["task_id"]

    assert [task["task_id"] for task in gateway.json("list", env=env)["tasks"]] == [own]
    blocks = gateway.json("log", env=env)["blocks"]
    assert [block["target"] for block in blocks] == ["/etc/cys"]
    verdict = gateway.json("verify", own[:1], env=env)
    assert (verdict["ok"], verdict["blobs_withheld"]) == (True, 0)
    gateway.run("export", own, "--out", tmp_path / "receipt", env=env)

    report = gateway.json("report", env=env)
    tally = report["nights"][-1]["tally"]
    assert (tally["tasks"], tally["blocks"]) == ({"done": 1}, {"filesystem_escape": 1})
    assert (report["awaiting"], report["queue"]) == (0, [])
    assert report["verdict"]["commits"] == verdict["commits"]
    everyones = str(gateway.json("report"))
    for task_id in (waiting, unreviewed["task_id"]):
        assert task_id in everyones and task_id not in str(report)


def test_a_submitters_task_neither_cancels_nor_names_anothers(gateway, ann, tmp_path):
    repo = new_repo(tmp_path)
    gateway.write("gateway.toml", f'local_folders = ["{tmp_path}"]')
    rejected = propose(gateway, repo)["task_id"]
    gateway.run("reject", rejected)
    waiting = propose(gateway, repo, "echo other > new.txt")["task_id"]

    def change():
        ask = ("submit", "change it", "--chore", "change", "--repo", repo, "--wait")
        return gateway.json(*ask, env=as_(ann))

    first, second = change(), change()
    assert gateway.until(first["task_id"], lambda task: task["superseded_by"])
    assert gateway.json("status", waiting)["state"] == "awaiting_approval"
    assert rejected not in str(second) and waiting not in str(second)
