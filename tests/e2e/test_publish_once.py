"""What is published goes out once, under our own name, and touches no one else's."""

import re
import shutil
import signal
import threading

import pytest
from forges import Gitea, GitHub, GitLab
from forges.gitea import BOT
from forges.hosted import User
from harness import eventually
from repos import FILES, configure, git, open_flawed, propose, review
from scripted_model import PLAN, call


class SlowWrite:
    """Holds the first POST to such a path, and notes what is read meanwhile."""

    def __init__(self, forge, pattern):
        self.pattern, self.posts, self.looks = pattern, 0, 0
        self.released = threading.Event()
        forge.before_request = self.before

    def before(self, method, target):
        if method == "GET" and re.search(r"/user$|state=all", target):
            self.looks += 1
        if method == "POST" and re.search(self.pattern, target):
            self.posts += 1
            if self.posts == 1:
                self.released.wait(100)

    def release_once_it_was_looked_for(self):
        self.looks = 0
        # One try looks at most twice before it writes.
        eventually(lambda: self.looks > 2 or self.posts > 1, "another look")
        self.released.set()


def approve(vault, task):
    assert vault.http("POST", f"/approve/{task['task_id']}", {}).status == 200


def outcome(vault, task):
    return vault.until(task["task_id"])["publication"]["outcome"]


@pytest.mark.parametrize(
    ("stand_in", "path"),
    [(GitHub, "reviews"), (GitLab, "discussions"), (GitHub, "pulls")],
    indirect=["stand_in"],
)
def test_a_write_that_outlasts_its_gateway_is_not_repeated(gateway, stand_in, path):
    repo, pull = open_flawed(gateway, stand_in)
    is_patch = path == "pulls"
    task = propose(gateway, repo.url) if is_patch else review(gateway, pull.url)
    slow = SlowWrite(stand_in, f"/{path}$")
    approve(gateway, task)
    eventually(lambda: slow.posts, "the write")
    gateway.kill("gateway")
    slow.release_once_it_was_looked_for()
    assert (outcome(gateway, task), slow.posts) == ("published", 1)
    assert (len(pull.summaries()), len(pull.line_comments()), len(repo.pulls())) == (
        (0, 0, 2) if is_patch else (1, 1, 1)
    )


@pytest.mark.parametrize("stand_in", [GitHub], indirect=True)
def test_a_write_that_outlasts_its_lease_is_not_repeated(cluster, stand_in):
    for service in ("ledger", "planner", "executor"):
        cluster.launch(service)
    _, pull = open_flawed(cluster, stand_in)

    def launch_gateway(number):
        node = cluster.add("gateway", number)
        shutil.copy(cluster.home / "gateway.toml", node.home)
        cluster.call(node.start().ready())
        return node

    first = launch_gateway(1)
    task = review(cluster, pull.url)
    slow = SlowWrite(stand_in, "/reviews$")
    approve(cluster, task)
    eventually(lambda: slow.posts, "the write")
    first.signal(signal.SIGSTOP)
    try:
        launch_gateway(2)
        slow.release_once_it_was_looked_for()
        assert outcome(cluster, task) == "published"
    finally:
        first.signal(signal.SIGCONT)
    assert (slow.posts, len(pull.summaries())) == (1, 1)
    cluster.run("verify")


@pytest.mark.parametrize("stand_in", [GitHub], indirect=True)
def test_a_second_task_waits_for_the_review_that_is_on_its_way(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    first = review(gateway, pull.url)
    slow = SlowWrite(stand_in, "/reviews$")
    approve(gateway, first)
    eventually(lambda: slow.posts, "the write")
    second = review(gateway, pull.url)
    approve(gateway, second)
    eventually(lambda: "publication" in gateway.kinds(second["task_id"]), "its intent")
    gateway.exec("true")
    slow.released.set()
    assert (outcome(gateway, first), outcome(gateway, second)) == (
        "published",
        "duplicate",
    )
    assert len(pull.summaries()) == 1


@pytest.mark.parametrize("stand_in", [GitHub], indirect=True)
def test_a_branch_that_went_with_its_pull_request_stays_gone(gateway, stand_in):
    repo, _ = open_flawed(gateway, stand_in)
    task = propose(gateway, repo.url)
    branch = f"agent-vault/{task['task_id']}"

    def close_it_at_once(method, target):
        if method == "POST" and target.endswith("/pulls"):
            repo.opened[-1].close()
            git(repo.remote, "branch", "-D", branch)

    stand_in.on_request = close_it_at_once
    stand_in.fail("POST", "/pulls$", 502, after=True)
    approve(gateway, task)
    assert outcome(gateway, task) == "published"
    assert branch not in repo.branches()


@pytest.mark.parametrize("stand_in", [GitHub], indirect=True)
def test_with_an_apps_token_another_bots_marker_does_not_count(gateway, stand_in):
    stand_in.user = User(9, "vault[bot]", True)
    _, pull = open_flawed(gateway, stand_in)
    task = review(gateway, pull.url)
    body = gateway.json("approve", task["task_id"], "--dry-run")["outgoing"]["body"]
    pull.post(stand_in.other_bot, body)
    approve(gateway, task)
    assert outcome(gateway, task) == "published"
    assert [post.author for post in pull.posts] == [stand_in.other_bot, stand_in.user]

    approve(gateway, again := review(gateway, pull.url))
    assert outcome(gateway, again) == "duplicate"


def test_a_marker_that_our_own_post_quotes_does_not_count(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    task = review(gateway, pull.url)
    body = gateway.json("approve", task["task_id"], "--dry-run")["outgoing"]["body"]
    pull.post(stand_in.user, f"```\n{body}\n```\nThat was a quotation.")
    if stand_in.kind == "gitlab":
        position = {"position": {"new_path": "app.py", "new_line": 1}}
        pull.post(stand_in.user, body, is_summary=False, extra=position)
    approve(gateway, task)
    assert outcome(gateway, task) == "published"
    assert pull.summaries()[1:] == [body]


@pytest.mark.parametrize("any_forge", [Gitea], indirect=True)
def test_only_our_own_draft_is_removed_on_gitea(gateway, any_forge):
    _, pull = open_flawed(gateway, any_forge)
    task = review(gateway, pull.url)
    outgoing = gateway.json("approve", task["task_id"], "--dry-run")["outgoing"]
    ours = outgoing["comments"][0]["body"]

    def as_owner(method, path="", fields=None):
        return any_forge.call(method, f"{pull.api}/reviews{path}", fields, BOT)

    def draft(*bodies):
        comments = [{"path": "app.py", "new_position": 9, "body": b} for b in bodies]
        return as_owner(
            "POST", "", {"event": "PENDING", "body": "Hm.", "comments": comments}
        )

    def fail_midway(*bodies):
        """Gitea adds the comments first, and then finds that it cannot submit."""
        comments = [{"path": "app.py", "new_position": 9, "body": b} for b in bodies]
        fields = {"event": "REQUEST_CHANGES", "body": "x", "comments": comments}
        pull.close()
        with pytest.raises(AssertionError, match="HTTP Error 422"):
            as_owner("POST", "", fields)
        any_forge.call("PATCH", pull.api, {"state": "open"})
        (left,) = as_owner("GET")
        return left

    for make in (draft, fail_midway):
        persons = f"/{make(ours, 'I should ask Ann.')['id']}"
        before = as_owner("GET"), as_owner("GET", persons + "/comments")
        refused = gateway.json("approve", "--yes", task["task_id"], code=1)
        assert "has a draft review" in refused["publication"]["detail"]
        assert (as_owner("GET"), as_owner("GET", persons + "/comments")) == before
        as_owner("DELETE", persons)

    assert fail_midway(ours)["state"] == "PENDING"
    gateway.run("approve", "--yes", task["task_id"])
    assert pull.line_comments() == [("app.py", 9, ours)]


@pytest.mark.parametrize("stand_in", [GitHub], indirect=True)
def test_an_incomplete_review_with_a_new_finding_is_posted(new_vault, model, stand_in):
    vault = new_vault(sandbox="bubblewrap", **model.settings)
    configure(vault, stand_in)
    repo = stand_in.create("acme/lua", FILES)
    repo.commit("topic", {"a.lua": "os.execute(x)\n"})
    pull = repo.open_pull("topic")
    vault.up()
    flaw = dict(path="a.lua", line=1, severity="critical", message="An injection.")
    finds = [PLAN, call("finish", summary="One flaw.", findings=[flaw])]
    for script, expected in (
        ([(401, {"error": {"message": "no credit"}})], "published"),
        (finds, "published"),
        (finds, "duplicate"),
    ):
        model.script = list(script)
        task = review(vault, pull.url, code=None)
        assert task["proposal"]["incomplete"]
        sent = vault.json("approve", "--yes", task["task_id"], "--override-hold")
        assert sent["publication"]["outcome"] == expected
    assert pull.line_comments() == [("a.lua", 1, "**critical**: An injection.")]
