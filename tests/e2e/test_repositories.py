"""What a task may name, and what the gateway and the sandbox then read."""

import os

import pytest
from forges import GitHub
from harness import eventually
from repos import (
    FILES,
    FLAWED,
    commit,
    configure,
    findings,
    git,
    new_repo,
    open_flawed,
    propose,
    review,
)


def refusal(vault, repo, *options, **more):
    return vault.run(
        "submit", "review this", "--repo", repo, *options, code=2, **more
    ).text


def test_a_change_is_measured_from_a_merge_base_that_lies_deep(gateway, tmp_path):
    repo = new_repo(tmp_path)
    fork = git(repo, "rev-parse", "HEAD")
    git(repo, "checkout", "-qb", "topic")
    head = commit(repo, {"app.py": FLAWED})
    git(repo, "checkout", "-q", "main")
    for number in range(80):
        commit(repo, {"other.py": f"eval(input({number}))\n"})

    task = review(gateway, repo, "--base", "main", "--head", "topic")
    assert (task["commit"], task["merge_base"]) == (head, fork)
    assert findings(task) == [("app.py", 9)]
    assert task["state"] == "done"
    assert review(gateway, repo, "--head", "topic")["merge_base"] == fork
    assert findings(review(gateway, repo, "--base", "HEAD~1")) == [("other.py", 1)]


def test_nothing_in_a_repository_runs_here_or_hides_a_file(gateway, tmp_path):
    repo = new_repo(
        tmp_path,
        FILES
        | {".gitattributes": "* -diff ident text eol=crlf filter=x export-ignore\n"},
    )
    git(repo, "checkout", "-qb", "topic")
    commit(repo, {"app.py": FLAWED + "# $Id$\n"})
    trap, sprung = tmp_path / "trap", tmp_path / "sprung"
    trap.write_text(f"#!/bin/sh\ntouch {sprung}\n")
    trap.chmod(0o755)
    for hook in (
        "pre-receive",
        "update",
        "post-receive",
        "post-update",
        "reference-transaction",
    ):
        os.link(trap, repo / ".git/hooks" / hook)
    for setting in (
        "core.fsmonitor",
        "uploadpack.packObjectsHook",
        "filter.x.smudge",
        "diff.external",
        "core.alternateRefsCommand",
    ):
        git(repo, "config", setting, str(trap))

    assert findings(review(gateway, repo, "--base", "main")) == [("app.py", 9)]
    seen = gateway.exec("cat", "app.py", options=("--repo", repo))["stdout"]
    assert seen == FLAWED + "# $Id$\n"
    assert (
        gateway.json("approve", "--yes", propose(gateway, repo)["task_id"])["state"]
        == "done"
    )
    assert not sprung.exists()


@pytest.mark.parametrize(
    "attributes",
    [
        "text eol=crlf ident export-subst filter=x whitespace=trailing-space",
        "binary export-ignore working-tree-encoding=UTF-16LE",
    ],
)
def test_no_attribute_alters_what_is_seen_or_published(gateway, tmp_path, attributes):
    old, added = "$Id$ $Format:%H$\r\nlf\n", "$Id: x $ \r\nend \n"
    repo = new_repo(tmp_path, {"d/a.txt": old})
    for path in (".gitattributes", "d/.gitattributes"):
        (repo / path).write_text(f"*.txt {attributes}\n")
        git(repo, "add", path)
    git(repo, "commit", "-qm", "attributes")
    git(repo, "config", "core.autocrlf", "true")
    git(repo, "config", "filter.x.clean", "tr a-z A-Z")

    task = propose(gateway, repo, f"printf '{added}' >> d/a.txt; cp d/a.txt b.txt")
    assert "+$Id: x $ \r\n+end \n" in task["tree_diff"]["text"]
    published = gateway.json("approve", "--yes", task["task_id"])["publication"]
    wanted = git(repo, "hash-object", "--stdin", input=(old + added).encode())
    for path in ("d/a.txt", "b.txt"):
        assert git(repo, "rev-parse", f"{published['commit']}:{path}") == wanted


def test_a_tag_stands_in_for_neither_base_nor_head(gateway, stand_in):
    repo, _ = open_flawed(gateway, stand_in)
    main, topic = (repo.branches()[name] for name in ("main", "topic"))
    git(repo.remote, "tag", "main", topic)
    git(repo.remote, "tag", "topic", main)
    task = review(gateway, repo.url, "--base", "main", "--head", "topic")
    assert (task["merge_base"], task["commit"]) == (main, topic)
    git(repo.remote, "branch", main, topic)
    said = refusal(gateway, repo.url, "--base", main, "--head", "topic")
    assert f"the commit {main} and refs/heads/{main}" in said


def test_submodules_and_lfs_files_are_named(gateway, tmp_path):
    pointer = (
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    )
    repo = new_repo(
        tmp_path, FILES | {".gitattributes": "*.bin filter=lfs\n", "big.bin": pointer}
    )
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    git(repo, "commit", "-qm", "a submodule")

    task = propose(gateway, repo)
    assert task["proposal"]["skipped"] == [
        "vendor/lib: a submodule, which was not fetched",
        "big.bin: a Git LFS file, which was not fetched",
    ]
    assert [file["path"] for file in task["tree_diff"]["files"]] == ["new.txt"]


def test_a_patch_keeps_modes_renames_binaries_and_line_ends(gateway, tmp_path):
    files = {"old.txt": "same\n" * 20, "run.sh": "true\n", ".gitignore": "*.log\n"}
    repo = new_repo(tmp_path, files | {"r.txt": "a==1.0\r\nb==2.0"})
    change = (
        "mv old.txt 'b é.txt'; chmod +x run.sh; printf '\\211PNG\\0\\1' > logo.png; "
        "sed -i s/1.0/1.1/ r.txt; ln -s run.sh link; echo x > debug.log"
    )
    task = propose(gateway, repo, change)
    assert {file["path"]: file["flags"] for file in task["tree_diff"]["files"]} == {
        "b é.txt": [],
        "link": ["symbolic link"],
        "logo.png": ["binary"],
        "old.txt": [],
        "r.txt": [],
        "run.sh": ["mode 100644 to 100755"],
    }
    assert "rename from old.txt" in task["proposal"]["patch"]
    git(repo, "apply", "--index", input=task["proposal"]["patch"].encode())
    assert (repo / "r.txt").read_bytes() == b"a==1.1\r\nb==2.0"
    preview = gateway.json("approve", task["task_id"], "--dry-run")
    assert preview["change"]["tree"] == git(repo, "write-tree")


@pytest.mark.parametrize("files", [3, 1100], ids=["in place", "aside"])
def test_unpacking_leaves_a_plain_checkout_and_a_watched_step(sandbox, tmp_path, files):
    names = {f"d/{number}": str(number) for number in range(files)}
    repo = new_repo(tmp_path, names | {".source.pack": "the user's own"})
    task = sandbox.sh(
        "git fsck && git status -sb && git ls-files | wc -l; ls -A /tmp ~;"
        "cat .source.pack; echo x > /etc/planted",
        "--repo",
        repo,
    )
    assert task["stdout"] == (
        f"## main\n{files + 1}\n/home/agent:\n\n/tmp:\nthe user's own"
    )
    assert [block["target"] for block in task["blocks"]] == ["/etc/planted"]


def test_a_task_that_changed_nothing_has_no_patch(gateway, tmp_path):
    task = propose(gateway, new_repo(tmp_path), "touch app.py")
    assert (task["state"], task["proposal"]["patch"]) == ("done", "")
    sources = gateway.home / "gateway/sources"
    eventually(lambda: not any(sources.glob(task["task_id"] + "*")), "its clone to go")


def test_a_token_follows_no_redirect(gateway, tmp_path_factory):
    with (
        GitHub(tmp_path_factory.mktemp("a")) as forge,
        GitHub(tmp_path_factory.mktemp("b")) as other,
    ):
        repo = forge.create("acme/app", FILES)
        configure(gateway, forge)
        forge.redirect_to = other.url
        for named in (repo.url, repo.url + "/pull/1"):
            said = refusal(gateway, named)
            assert "301" in said and forge.token not in said
        assert other.requests == []


def test_a_submitter_is_held_to_its_folders_repositories_and_chores(gateway, tmp_path):
    (tmp_path / "listed").mkdir()
    inside, outside = new_repo(tmp_path / "listed"), new_repo(tmp_path)
    (tmp_path / "listed/link").symlink_to(outside)
    gateway.write("gateway.toml", f'local_folders = ["{tmp_path}/listed"]')

    def as_submitter(name, *limits):
        token = gateway.json("token", "create", name, "--role", "submitter", *limits)[
            "token"
        ]
        return {"AGENT_VAULT_TOKEN": token}

    plain = as_submitter("plain")
    others = gateway.json("exec", "--repo", inside, "--", "true", env=plain)["task_id"]
    for repo in (outside, tmp_path / "listed/link", f"{tmp_path}/listed/../repo"):
        assert "local_folders" in refusal(gateway, repo, env=plain)

    narrow = as_submitter("narrow", "--repo", f"{inside}-only/*", "--chore", "review")
    assert "limited to the repositories" in refusal(gateway, inside, env=narrow)
    assert (
        "limited to the chores"
        in gateway.run("exec", "--", "true", env=narrow, code=2).text
    )
    own = gateway.json("submit", "review", "--context", "-", input=b"x", env=narrow)[
        "task_id"
    ]
    assert [task["task_id"] for task in gateway.json("list", env=narrow)["tasks"]] == [
        own
    ]
    for command in (
        ["status", others],
        ["cancel", others],
        ["log", others],
        ["report"],
    ):
        gateway.run(*command, env=narrow, code=2)


def test_a_repository_has_its_own_settings_and_size(new_vault, tmp_path):
    repo = new_repo(tmp_path)
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", f'[repo_profiles]\n"{tmp_path}/*" = "large"')
    vault.write(
        "gateway.toml",
        f'[defaults]\nsetup = "make"\ntest = "false"\n[[repos]]\nurl = "{repo}"\nsettings = {{ test = "true" }}',
    )
    task = vault.up().exec("cat", "/input/settings.json", options=("--repo", repo))
    assert task["stdout"] == '{"setup":"make","test":"true"}'
    assert task["steps"][0]["start"]["profile"] == "large"


def test_a_mistake_in_the_file_is_named_with_its_line(new_vault):
    vault = new_vault()
    vault.write(
        "gateway.toml", '\n[[schedules]]\nname = "a"\ncron = "61 * * * *"\ntask = "x"'
    )
    said = vault.run("up", "--detach", "--port", "0", code=2).text
    assert "gateway.toml:4: schedules[0].cron: '61' is not a minute" in said


def test_rerun_takes_the_refs_as_they_are_now(gateway, tmp_path):
    repo = new_repo(tmp_path)
    git(repo, "checkout", "-qb", "topic")
    commit(repo, {"app.py": FLAWED})
    first = review(gateway, repo, "--base", "main", "--fail-on", "medium", code=1)
    review(gateway, repo, "--base", "main", "--fail-on", "critical")
    fixed = commit(repo, {"app.py": FILES["app.py"] + "X = 1\n"})
    again = gateway.json("rerun", first["task_id"][:8], "--wait")
    assert (again["rerun_of"], again["commit"], findings(again)) == (
        first["task_id"],
        fixed,
        [],
    )
    review(gateway, repo, "--base", "main", "--fail-on", "info")
