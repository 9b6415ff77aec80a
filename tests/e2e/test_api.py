"""REST and gRPC: good input, bad input, and who may call what."""

import base64
import json
import re
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import FLAWED_DIFF, ROOT, SERVICES, run_documented

LIMIT = 16 * 2**20


def test_rest_submits_and_reports(vault):
    response = vault.http(
        "POST", "/submit", {"task": "review this", "context": FLAWED_DIFF.read_text()}
    )
    assert uuid.UUID(response.json["task_id"]).version == 4
    task = vault.until(response.json["task_id"])
    assert len(task["proposal"]["findings"]) == 5
    assert task == vault.json("status", task["task_id"])
    assert vault.http("GET", "/health", token="").json == {"status": "ok"}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{}", 400, "missing or empty"),
        (
            b'{"task": "x", "repo": "https://forge.invalid/r"}',
            403,
            "gateway.toml does not list",
        ),
        (
            b'{"task": "x", "repo": "/nowhere"}',
            400,
            "does not appear to be a git repository",
        ),
        (b" " * (4 * LIMIT + 1), 413, "body exceeds the limit"),
    ],
    ids=["empty", "unlisted-repo", "no-repo", "too-large"],
)
def test_rest_names_what_is_wrong(vault, body, status, cause):
    response = vault.http("POST", "/submit", body)
    assert (response.status, cause in response.json["error"]) == (status, True), (
        response.json
    )


def test_rest_keeps_bytes_that_are_not_utf8(vault):
    context = b"a\xff\xe9\\r\\n\\ud83d\\ude00\\\\udc80"
    body = (
        b'\xef\xbb\xbf{"command": ["cat", "/input/context"], "context": "%s"}' % context
    )
    task = vault.until(vault.http("POST", "/submit", body).json["task_id"])
    assert (
        base64.b64decode(task["stdout_base64"])
        == b"a\xff\xe9\r\n\xf0\x9f\x98\x80\\udc80"
    )


@pytest.mark.parametrize(
    "path",
    [f"/status/{uuid.UUID(int=0)}", "/status/zz%FF", "/nothing", "/" + "a" * 5000],
)
def test_an_unknown_id_or_route_is_404(vault, path):
    assert vault.http("GET", path).status == 404


def test_a_request_id_makes_a_retry_safe(vault):
    body = {"command": ["true"], "request_id": "once"}
    with ThreadPoolExecutor(8) as pool:
        ids = set(
            pool.map(
                lambda _: vault.http("POST", "/submit", body).json["task_id"], range(8)
            )
        )
    assert len(ids) == 1
    other = vault.http("POST", "/submit", body | {"command": ["false"]})
    assert (other.status, "used for another task" in other.json["error"]) == (400, True)


def test_lists_are_paged_newest_first(new_vault):
    vault = new_vault().up()
    ids = [vault.json("submit", f"task {n}", "--wait")["task_id"] for n in range(5)]
    seen, token = [], ""
    for _ in range(3):
        page = vault.http("GET", f"/tasks?page_size=2&page_token={token}").json
        seen += [task["task_id"] for task in page["tasks"]]
        token = page["next_page_token"]
    assert (seen, token) == (ids[::-1], "")
    assert vault.http("GET", "/tasks?page_token=junk").status == 400
    assert vault.json("list", "--state", "failed")["tasks"] == []
    assert len(vault.json("list", "--since", "1h")["tasks"]) == 5
    assert vault.json("list", "--since", "2999-01-01T00:00:00Z")["tasks"] == []


def test_a_full_queue_says_when_to_retry_and_loses_nothing(new_vault):
    vault = new_vault(workers=2, queue_limit=2).up()
    running = [vault.start("sleep 300"), vault.start("sleep 300")]
    queued = [
        vault.http("POST", "/submit", {"command": ["true"]}).json["task_id"]
        for _ in range(2)
    ]
    refused = vault.http("POST", "/submit", {"command": ["true"]})
    assert (refused.status, refused.headers["Retry-After"]) == (429, "10")
    assert "queue is full" in refused.json["error"]

    assert vault.http("POST", f"/cancel/{queued[0]}").json["state"] == "cancelled"
    for task_id in running:
        task = vault.json("cancel", task_id)
        assert (task["state"], task["outcome"]) == ("cancelled", "cancelled")
    assert vault.until(queued[1])["state"] == "done"
    assert vault.json("cancel", running[0])["state"] == "cancelled"
    assert "already ended as done" in vault.run("cancel", queued[1], code=2).text
    vault.run("verify")


def test_the_grpcurl_commands_in_the_docs_work(vault):
    said = run_documented(vault, "docs/api.md", "## grpcurl")
    assert "TASK_STATE_DONE" in said and "sql-injection" in said
    assert '"ok": true' in said


@pytest.mark.parametrize(
    ("method", "body", "answer"),
    [
        ("Submit", {}, "InvalidArgument\n  Message: task: is missing"),
        (
            "Submit",
            {"task": "x", "context": "x" * (LIMIT + 1)},
            "InvalidArgument\n  Message: context:",
        ),
        ("Submit", {"command": ["true"], "context": "x" * LIMIT}, "task_id"),
        ("Get", {"task_id": "zzz"}, "NotFound"),
        ("Watch", {}, "InvalidArgument"),
    ],
    ids=["empty", "past-the-limit", "at-the-limit", "unknown-id", "no-id"],
)
def test_grpc_names_what_is_wrong(vault, method, body, answer):
    assert answer in vault.grpcurl(
        "gateway", f"agentvault.v1.Gateway/{method}", body=body
    )


@pytest.mark.parametrize("service", SERVICES)
def test_only_health_reflection_and_metrics_are_open(vault, service):
    assert "SERVING" in vault.grpcurl(service, "grpc.health.v1.Health/Check", token="")
    assert "agent_vault_start_time_seconds" in vault.metrics(service)
    methods = vault.grpcurl(
        service, "list", f"agentvault.v1.{service.title()}", token=""
    ).split()
    assert methods and all(method.startswith("agentvault.v1.") for method in methods)
    for method in methods:
        for token in ("", "avt_wrong", "avpass1.x.ledger.9999999999.AAAA"):
            assert "Unauthenticated" in vault.grpcurl(
                service, method, body={}, token=token
            ), method


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/submit"),
        ("GET", "/status/a"),
        ("GET", "/tasks"),
        ("POST", "/cancel/a"),
        ("GET", "/endpoints"),
        ("GET", "/other"),
        ("DELETE", "/submit"),
    ],
)
def test_no_route_but_health_is_open(vault, method, path):
    for token in ("", "avt_wrong"):
        assert (
            vault.http(
                method, path, {"task": "x"} if method == "POST" else None, token
            ).status
            == 401
        )


@pytest.mark.parametrize(
    ("service", "method"),
    [
        ("ledger", "Ledger/AcquireLease"),
        ("planner", "Planner/NextMove"),
        ("executor", "Executor/RunStep"),
    ],
)
def test_not_even_an_admin_may_act_as_a_service(vault, service, method):
    assert "PermissionDenied" in vault.grpcurl(
        service, f"agentvault.v1.{method}", body={}
    )


def test_tokens_have_roles_and_each_change_is_a_commit(vault):
    size = vault.json("checkpoint")["size"]
    submitter = vault.json("token", "create", "ci", "--role", "submitter")["token"]
    auditor = vault.json("token", "create", "audit", "--role", "auditor")["token"]
    assert vault.json("checkpoint")["size"] >= size + 2
    for url in (
        vault.info["http"].replace("127.0.0.1", "localhost"),
        vault.info["grpc"],
    ):
        remote = {
            "AGENT_VAULT_URL": url,
            "AGENT_VAULT_TOKEN": submitter,
            "AGENT_VAULT_HOME": str(vault.directory / "remote"),
        }
        task = vault.json("exec", "--", "true", env=remote)
        assert task["submitter"] == "ci"
    assert ": root, admin" in vault.run("token", "list", env=remote, code=2).text
    assert (
        vault.http(
            "POST", "/submit", {"task": "x", "repo": str(ROOT)}, submitter
        ).status
        == 403
    )

    assert vault.http("POST", "/submit", {"task": "x"}, auditor).status == 403
    verdict = vault.json(
        "verify", task["task_id"], env=remote | {"AGENT_VAULT_TOKEN": auditor}
    )
    assert (verdict["ok"], verdict["blobs"], verdict["blobs_withheld"]) == (True, 0, 2)

    vault.run("token", "revoke", "ci")
    assert "revoked" in vault.http("GET", "/tasks", token=submitter).json["error"]
    assert "last admin" in vault.run("token", "revoke", "local", code=2).text
    listed = vault.grpcurl(
        "ledger", "agentvault.v1.Ledger/ListCommits", body={"topic": "tokens"}
    )
    commits = [
        base64.b64decode(entry["commit"]["data"])
        for entry in json.loads(listed)["entries"]
    ]
    assert [json.loads(commit)["kind"] for commit in commits] == ["token_grant"] * 3 + [
        "token_revocation"
    ]
    assert not vault.files_holding(submitter)


def test_everything_listens_on_loopback(vault):
    addresses = [vault.info["http"]]
    for service in vault.info["services"].values():
        addresses += [service["grpc"], service["metrics"]]
    ports = {int(re.search(r":(\d+)", address)[1]) for address in addresses}
    listening = {}
    for table in ("tcp", "tcp6"):
        with open(f"/proc/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[3] == "0A" and int(row[1][-4:], 16) in ports:
                    listening[row[1][-4:]] = socket.inet_ntoa(
                        bytes.fromhex(row[1][-13:-5])[::-1]
                    )
    assert list(listening.values()) == ["127.0.0.1"] * 9
