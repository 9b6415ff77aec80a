"""`repo add`, `repo list` and `repo remove`, and what a repository's sources let a fetch reach."""

import json
import shlex
import signal
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from bumping import results
from harness import Pause
from ports import free_ports
from registries import wheel
from repos import configure, new_repo
from test_consent import assert_nothing_else_is_a_yes, at_a_terminal
from upstream import SECRET

# No ecosystem claims it, so nothing is fetched.
PLAIN = {"notes.txt": "one\n"}


@contextmanager
def listener(folder, redirect=lambda path: None):
    """Serves a folder on 127.0.0.1. Gives its URL, and the paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            asked.append(self.path)
            if not (location := redirect(self.path)):
                return super().send_head()
            self.send_response(302)
            self.send_header("Location", location)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    handler = partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def entry(vault, repo):
    rows = vault.json("repo", "list")["repos"]
    return next((row for row in rows if row["repo"] == str(repo)), None)


def test_only_a_yes_adds(gateway, tmp_path):
    add = ("repo", "add", new_repo(tmp_path, PLAIN), "--test", "true")
    assert_nothing_else_is_a_yes(gateway, *add)
    assert entry(gateway, add[2]) is None
    assert at_a_terminal(gateway, b"y\n", *add) == 0
    assert entry(gateway, add[2])["settings"]["test"] == "true"


def test_a_remote_admin_needs_only_the_gateway(gateway, tmp_path):
    repo = new_repo(tmp_path, PLAIN)
    (link := tmp_path / "link").symlink_to(repo)
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    remote = {
        "AGENT_VAULT_HOME": str(tmp_path / "elsewhere"),
        "AGENT_VAULT_URL": "grpc://" + gateway.info["grpc"],
        "AGENT_VAULT_TOKEN": gateway.info["token"],
        "AGENT_VAULT_LEDGER_ADDRESS": nowhere,
        "AGENT_VAULT_EXECUTOR_ADDRESS": nowhere,
    }
    run = partial(gateway.run, "repo", env=remote)
    said = run("add", repo, "-y", "--test", r"printf 'no \033[2Jluck'; false").text
    assert "does not pass on the base: test" in said
    assert "luck\n" in said and "\x1b" not in said

    # Another spelling keeps the earlier flags.
    again = json.loads(
        run("add", f"{link}/", "-y", "--check", "lint=true", "--json").stdout
    )
    assert [(x["name"], x["base"]) for x in again["checks"]] == [
        ("test", "failed"),
        ("lint", "passed"),
    ]
    before = entry(gateway, repo)["settings"]
    said = run("add", repo, "-y", "--setup", "echo broken; exit 3", code=1).text
    assert "broken" in said and "keeps its earlier" in said
    assert entry(gateway, repo)["settings"] == before

    assert f"{repo}\n" in run("list").text
    assert "repo/" not in gateway.run("tools", "pin", "--yes").text
    run("remove", link)
    assert entry(gateway, repo) is None
    assert "it is not added" in run("remove", repo, code=2).text


def test_only_an_admin_adds_and_then_a_submitter_may_use_it(gateway, tmp_path):
    body = {"repo": str(new_repo(tmp_path, PLAIN))}
    token = gateway.json("token", "create", "ci", "--role", "submitter")["token"]

    def call(method, request=body, **options):
        name = f"agentvault.v1.Gateway/{method}"
        return gateway.grpcurl("gateway", name, body=request, **options)

    def submit():
        return gateway.http(
            "POST", "/submit", body | {"command": ["true"]}, token
        ).status

    assert "PermissionDenied" in call("AddRepo", token=token)
    assert gateway.http("POST", "/repos/inspect", body, token).status == 403
    assert gateway.http("GET", "/repos", token=token).status == 403
    assert submit() == 403

    (task_id,) = json.loads(call("AddRepo")).values()
    assert gateway.until(task_id)["state"] == "done"
    assert body["repo"] in call("ListRepos", {})
    assert submit() == 200
    assert gateway.http("POST", "/repos/remove", body, token).status == 403
    assert gateway.http("POST", "/repos/remove", body).status == 200
    assert submit() == 403


def test_a_password_is_stored_nowhere(gateway, tmp_path):
    repo = new_repo(tmp_path, PLAIN)
    source = {"kind": "python", "url": f"https://me:{SECRET}@index.invalid/simple"}
    added = {"repo": str(repo), "sources": [source]}
    pin = {"name": "repo/0", "hash": "sha256:0", "definition": json.dumps(added)}
    for answer in (
        gateway.run(
            "repo", "add", repo, "--source", "python=" + source["url"], code=2
        ).text,
        gateway.http("POST", "/repos/add", added).json["error"],
        gateway.grpcurl("executor", "agentvault.v1.Executor/AcceptPin", body=pin),
    ):
        assert "[[secrets]]" in answer and SECRET not in answer
    assert not gateway.files_holding(SECRET)


def test_a_url_needs_no_listing(gateway, stand_in):
    configure(gateway, stand_in, repos="[]")
    repo = stand_in.create("acme/app", PLAIN)
    repo.commit("topic", {"notes.txt": "two\n"})
    pull = repo.open_pull("topic")
    added = gateway.json(
        "repo", "add", pull.url, "--yes", "--test", "grep one notes.txt"
    )
    assert [check["base"] for check in added["checks"]] == ["passed"]
    gateway.run("exec", "--repo", added["repo"] + ".git", "--", "true")
    gateway.run("repo", "remove", pull.url)
    assert (
        "does not list"
        in gateway.run("exec", "--repo", pull.url, "--", "true", code=2).text
    )


def test_ctrl_c_cancels_and_adds_nothing(gateway, tmp_path):
    repo, pause = new_repo(tmp_path, PLAIN), Pause()
    command = gateway.spawn("repo", "add", repo, "--yes", "--test", str(pause))
    pause.wait()
    command.send_signal(signal.SIGINT)
    assert "was not added" in command.communicate(timeout=60)[0]
    assert command.returncode == 130
    assert entry(gateway, repo) is None and not pause.pids()


def test_a_fetch_reaches_only_what_was_confirmed(gateway, tmp_path):
    repo = new_repo(tmp_path, PLAIN)
    (empty := tmp_path / "empty").mkdir()
    with (
        listener(empty) as (other, reached),
        # `repo add` itself reads only the channel's noarch part, and so sees no redirect.
        listener(empty, lambda path: "noarch" not in path and other + path) as (own, _),
    ):
        add = (
            "repo",
            "add",
            repo,
            "-y",
            "--package",
            "x",
            "--source",
            f"conda={own}/c",
        )
        task = gateway.json(*add, code=1)
        assert reached == [] and entry(gateway, repo) is None
        assert task["setup_error"] and not task["added"]
        (remedy,) = {block["remedy"] for block in task["blocks"]}
        assert remedy == f"agent-vault repo add {repo} --source files={other}/c"

        task = gateway.json(*add, *shlex.split(remedy)[-2:], code=1)
        assert reached and task["blocks"] == []


def test_bump_works_with_no_policy_and_no_settings(gateway, tmp_path):
    (page := tmp_path / "index/simple/lib").mkdir(parents=True)
    (files := tmp_path / "index/files").mkdir()
    links = ""
    for version in ("1.0", "1.1"):
        name = f"lib-{version}-py3-none-any.whl"
        metadata = f"Metadata-Version: 2.1\nName: lib\nVersion: {version}\n"
        (files / name).write_bytes(wheel("lib", version, metadata, ""))
        links += f'<a href="../../files/{name}">{name}</a>'
    (page / "index.html").write_text(links)
    test = "import unittest\nimport lib\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        pass\n"
    repo = new_repo(
        tmp_path,
        {
            "requirements.txt": "lib==1.0\n",
            "Makefile": "test:\n\tpython -m unittest\n",
            "test_lib.py": test,
        },
    )
    with listener(tmp_path / "index") as (url, _):
        # As the operator's own pip would be told.
        pip = {"PIP_INDEX_URL": f"{url}/simple"}
        added = gateway.json(
            "repo", "add", repo, "-y", "--test", "python -m unittest", env=pip
        )
        (source,) = (each for each in added["sources"] if each["kind"] == "python")
        assert (source["file_urls"], source["addresses"]) == (
            [f"{url}/files"],
            ["127.0.0.1"],
        )
        task = gateway.json("submit", "bump the dependencies", "--repo", repo, "--wait")
    assert results(task) == {"lib 1.1": "passed"} and task["blocks"] == []
    assert [(x["base"], x["patched"]) for x in task["checks"]] == [("passed", "passed")]
