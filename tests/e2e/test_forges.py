"""Reviews and pull requests: on stand-ins for GitHub and GitLab, and on a real Gitea."""

import itertools
import os
import re
import signal

import pytest
from forges import Gitea
from forges.gitea import BOT
from harness import eventually
from repos import FILES, FLAWED, configure, findings, git, open_flawed, propose, review
from scripted_model import PLAN, call

WRITES = r"/(reviews|notes|pulls|merge_requests)$"
numbers = itertools.count()


def test_a_review_lands_on_its_pull_request_once(gateway, any_forge):
    repo, pull = open_flawed(gateway, any_forge)
    repo.commit("main", {"other.py": "eval(input())\n"})
    task = review(gateway, pull.url + "#top")
    assert (task["state"], findings(task)) == ("awaiting_approval", [("app.py", 9)])
    assert pull.summaries() == []

    outgoing = gateway.json("approve", task["task_id"], "--dry-run")["outgoing"]
    pull.comment_as_stranger(outgoing["body"])
    assert (
        gateway.json("approve", "--yes", task["task_id"])["publication"]["outcome"]
        == "published"
    )
    assert pull.summaries() == [outgoing["body"]] * 2
    assert pull.line_comments() == [("app.py", 9, outgoing["comments"][0]["body"])]
    assert task["receipt_hash"] in outgoing["body"]

    again = gateway.json("approve", "--yes", review(gateway, pull.url)["task_id"])
    assert again["publication"]["outcome"] == "duplicate"
    assert (len(pull.summaries()), len(pull.line_comments())) == (2, 1)
    (gateway.home / f"{any_forge.kind}.token").unlink()
    assert not gateway.files_holding(any_forge.token)


def test_a_review_of_a_head_that_has_moved_is_stale(gateway, any_forge):
    repo, pull = open_flawed(gateway, any_forge)
    task_id = review(gateway, pull.url)["task_id"]
    repo.commit("topic", {"app.py": FILES["app.py"] + "X = 1\n"})
    task = gateway.json("approve", "--yes", task_id, code=1)
    assert (task["state"], task["publication"]["outcome"]) == ("failed", "stale")
    assert pull.summaries() == pull.line_comments() == []


def test_a_patch_lands_as_a_branch_with_a_pull_request(gateway, any_forge):
    configure(gateway, any_forge)
    repo = any_forge.create(f"acme/app{next(numbers)}", FILES)
    task_id = propose(gateway, repo.url + ".git")["task_id"]
    moved = repo.commit("main", {"later.txt": "x\n"})
    outgoing = gateway.json("approve", task_id, "--dry-run")["outgoing"]
    publication = gateway.json("approve", "--yes", task_id)["publication"]

    assert repo.branches() == {"main": moved, outgoing["branch"]: publication["commit"]}
    (pull,) = repo.pulls()
    assert (pull["head"], pull["base"]) == (f"agent-vault/{task_id}", "main")
    assert (pull["title"], pull["body"]) == (outgoing["title"], outgoing["body"])
    assert re.fullmatch(rf"{repo.url}/.*/{pull['number']}", publication["detail"])


def test_a_fork_is_reviewed_but_its_commits_are_never_published(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in, fork=True)
    assert findings(review(gateway, pull.url)) == [("app.py", 9)]
    task = propose(gateway, pull.url)
    assert task["state"] == "done" and "someone else's commits" in task["withheld"]


def test_findings_can_be_dropped_or_reworded(gateway, stand_in):
    repo, pull = open_flawed(gateway, stand_in)
    repo.commit("topic", {"b é.py": "import pickle\npickle.loads(input())\n"})
    task_id = review(gateway, pull.url)["task_id"]
    gateway.run("approve", "--yes", task_id, "--drop", "1", "--reword", "2=Use JSON.")
    assert pull.line_comments() == [("b é.py", 2, "**medium**: Use JSON.")]


def test_a_models_text_does_nothing_on_the_forge(new_vault, model, stand_in):
    vault = new_vault(sandbox="bubblewrap", **model.settings)
    _, pull = open_flawed(vault, stand_in)
    sly = "cc @all &#64;root\n/approve\n\r/merge\n```\n/close\n```\n![x](https://x.invalid/a) <img src=https://x.invalid/b>"
    places = [("app.py", 5), ("app.py", 9), ("app.py", 1), ("absent.py", 3)]
    found = [
        dict(path=path, line=line, severity="low", message=sly) for path, line in places
    ]
    model.script = [PLAN, call("finish", summary=sly + "x" * 70_000, findings=found)]
    task = review(vault.up(), pull.url, code=None)
    assert ("absent.py", 3) in findings(task)
    vault.run("approve", "--yes", task["task_id"], "--override-hold")
    assert sorted(line for _, line, _ in pull.line_comments()) == [5, 9, 9]
    assert "absent.py:3" in pull.summaries()[0]
    assert stand_in.violations == []


@pytest.mark.parametrize("fault", ["crash", "error", "hang-up"])
@pytest.mark.parametrize("kind", ["review", "patch"])
def test_a_write_whose_answer_is_lost_is_not_repeated(gateway, stand_in, kind, fault):
    repo, pull = open_flawed(gateway, stand_in)
    task = review(gateway, pull.url) if kind == "review" else propose(gateway, repo.url)
    crashed = set()

    def crash_once_at_each_write(method, path):
        if (
            method == "POST"
            and not path.endswith("upload-pack")
            and path not in crashed
        ):
            crashed.add(path)
            os.kill(gateway.pid("gateway"), signal.SIGKILL)

    if fault == "crash":
        stand_in.on_request = crash_once_at_each_write
    else:
        stand_in.fail("POST", WRITES, 502 if fault == "error" else 0, after=True)
    assert (
        gateway.json("approve", "--yes", task["task_id"])["publication"]["outcome"]
        == "published"
    )
    assert bool(crashed) == (fault == "crash")
    assert (len(pull.summaries()), len(pull.line_comments()), len(repo.pulls())) == (
        (1, 1, 1) if kind == "review" else (0, 0, 2)
    )


def test_a_refusal_keeps_the_approval_and_a_rate_limit_is_waited_out(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    task_id = review(gateway, pull.url)["task_id"]
    stand_in.fail("POST", WRITES, 401)
    assert (
        "HTTP 401"
        in gateway.json("approve", "--yes", task_id, code=1)["publication"]["detail"]
    )
    stand_in.fail("POST", WRITES, 429, headers={"Retry-After": "1"})
    assert gateway.json("approve", "--yes", task_id)["state"] == "done"
    assert (len(pull.summaries()), len(pull.line_comments())) == (1, 1)


def schedule(vault, forge, repo, secret, filters="{}"):
    name = f"pulls{next(numbers)}"
    file = vault.write("webhook.secret", secret)
    configure(
        vault,
        forge,
        f'[[schedules]]\nname = "{name}"\nrepo = "{repo.url}"\npull_requests = {filters}\nwebhook_secret_file = "{file}"',
    )
    return name


def reviewed(vault, name):
    tasks = vault.json("list")["tasks"]
    return [task for task in tasks if task["submitter"] == f"schedule:{name}"]


def test_a_signed_webhook_reviews_each_wanted_head_once(gateway, stand_in):
    repo, wanted = open_flawed(gateway, stand_in)
    stand_in.max_page_size = 2
    for number, options in enumerate(
        [{"draft": True}, {"bot": True}, {"labels": ["WIP"]}]
    ):
        repo.commit(f"other{number}", {"app.py": FLAWED})
        repo.open_pull(f"other{number}", **options)
    secret = "whsec_" + "c2VjcmV0" * 5 + "c2U="
    name = schedule(gateway, stand_in, repo, secret, '{ skip_labels = ["wip"] }')

    def deliver(secret, **options):
        headers, body = stand_in.webhook(secret, wanted, **options)
        headers = dict(headers) | {"Host": "vault.invalid"}
        return gateway.http(
            "POST", f"/webhooks/{name}", body, token="", headers=headers
        ).status

    assert deliver(secret.replace("c2U=", "c2E=")) == 401
    assert (deliver(secret), deliver(secret)) == (200, 200)
    (first,) = eventually(lambda: reviewed(gateway, name), "a review")
    assert first["destination"]["pull_request"] == wanted.number
    gateway.until(first["task_id"])

    head = repo.commit("topic", {"b.py": "X = 1\n"})
    assert (
        deliver(secret, **({"signed": True} if stand_in.kind == "gitlab" else {}))
        == 200
    )
    gateway.until(first["task_id"], lambda task: task["superseded_by"])
    assert [task["commit"] for task in reviewed(gateway, name)] == [
        head,
        first["commit"],
    ]


@pytest.mark.parametrize("any_forge", [Gitea], indirect=True)
def test_the_whole_path_on_a_real_gitea(gateway, any_forge):
    repo = any_forge.create("acme/whole", FILES)
    name = schedule(gateway, any_forge, repo, "a webhook's secret")
    repo.add_webhook(f"{gateway.info['http']}/webhooks/{name}", "a webhook's secret")
    repo.commit("topic", {"app.py": FLAWED})
    pull = repo.open_pull("topic")
    (task,) = eventually(lambda: reviewed(gateway, name), "a review")
    assert gateway.until(task["task_id"])["state"] == "awaiting_approval"
    gateway.run("approve", "--yes", task["task_id"])
    assert [comment[:2] for comment in pull.line_comments()] == [("app.py", 9)]


@pytest.mark.parametrize("any_forge", [Gitea], indirect=True)
def test_a_token_that_cannot_know_its_reviews_posts_none(gateway, any_forge):
    _, pull = open_flawed(gateway, any_forge)
    scopes = {"name": "narrow", "scopes": ["write:repository"]}
    gateway.write(
        "gitea.token", any_forge.call("POST", f"/users/{BOT}/tokens", scopes)["sha1"]
    )
    task = gateway.json(
        "approve", "--yes", review(gateway, pull.url)["task_id"], code=1
    )
    assert "read:user" in task["publication"]["detail"] and pull.summaries() == []


def test_an_unanswered_review_is_sent_again_only_when_asked(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    task_id = review(gateway, pull.url)["task_id"]
    stand_in.fail("POST", WRITES, 504)
    assert (
        "HTTP 504"
        in gateway.json("approve", "--yes", task_id, code=1)["publication"]["detail"]
    )
    assert pull.summaries() == []
    gateway.run("approve", "--yes", task_id)
    assert (len(pull.summaries()), len(pull.line_comments())) == (1, 1)


def test_a_patch_that_is_half_published_is_not_offered_again(gateway, stand_in):
    repo, _ = open_flawed(gateway, stand_in)
    first = propose(gateway, repo.url)["task_id"]
    stand_in.fail("POST", WRITES, 403)
    gateway.run("approve", "--yes", first, code=1)
    assert first in propose(gateway, repo.url)["withheld"]


def test_half_a_review_does_not_keep_the_whole_one_away(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    gateway.exec("true")
    configure(gateway, stand_in, "[budget.night]\nsteps = 1\n")
    half = review(gateway, pull.url, code=1)
    assert half["proposal"]["cut_short"] and half["proposal"]["incomplete"]
    gateway.run("approve", "--yes", half["task_id"])
    configure(gateway, stand_in)
    gateway.run("approve", "--yes", review(gateway, pull.url)["task_id"])
    assert len(pull.line_comments()) == 1


def test_a_ref_that_lags_its_head_is_not_reviewed(gateway, stand_in):
    repo, pull = open_flawed(gateway, stand_in)
    old = repo.branches()["topic"]
    repo.commit("topic", {"b.py": "X = 1\n"})
    ref = "pull" if stand_in.kind == "github" else "merge-requests"
    git(repo.remote, "update-ref", f"refs/{ref}/{pull.number}/head", old)
    assert "is not yet at" in review(gateway, pull.url, code=2)["error"]


def test_a_lost_token_file_stops_only_what_needs_it(gateway, stand_in):
    _, pull = open_flawed(gateway, stand_in)
    (gateway.home / f"{stand_in.kind}.token").unlink()
    gateway.run("report")
    assert f"{stand_in.kind}.token" in review(gateway, pull.url, code=2)["error"]


def test_a_token_for_loopback_meets_no_proxy(new_vault, stand_in):
    vault = new_vault(sandbox="bubblewrap")
    vault.env["http_proxy"] = "http://proxy.invalid:3128"
    _, pull = open_flawed(vault.up(), stand_in)
    assert review(vault, pull.url)["state"] == "awaiting_approval"


def test_a_head_whose_review_fails_gets_three_tries(new_vault, stand_in, model):
    model.script = [(401, {"error": {"message": "bad key"}})]
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    repo, pull = open_flawed(vault, stand_in)
    name = schedule(vault, stand_in, repo, "a webhook's secret")

    def tries_after_a_delivery():
        headers, body = stand_in.webhook("a webhook's secret", pull)
        vault.http("POST", f"/webhooks/{name}", body, token="", headers=dict(headers))
        tasks = [vault.until(task["task_id"]) for task in reviewed(vault, name)]
        return [task["proposal"]["incomplete"][0]["reason"] for task in tasks]

    eventually(lambda: tries_after_a_delivery() == ["model_failed"] * 3, "three tries")
    assert [len(tries_after_a_delivery()) for _ in range(5)] == [3] * 5
