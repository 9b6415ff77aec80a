"""What a patch leaves out, and what an earlier decision withholds, is said by name."""

import pytest
from repos import commit, git, new_repo, propose

PARAMETER = (
    "    get:\n"
    + "      note: same\n" * 4
    + "      required: false\n"
    + "      note: same\n" * 4
)
SPEC = {"api.yaml": f"  /cats:\n{PARAMETER}  /dogs:\n{PARAMETER}"}


def require_on(path):
    return f"sed -i '\\|{path}|,/required/s/false/true/' api.yaml"


def left_out(task):
    gaps = task["proposal"]["incomplete"]
    assert {gap["reason"] for gap in gaps} <= {"left_out"}
    return [gap["detail"].split(" is not in the patch")[0] for gap in gaps]


def test_the_same_lines_at_another_place_are_another_patch(gateway, tmp_path):
    repo = new_repo(tmp_path, SPEC)
    cats = propose(gateway, repo, require_on("/cats"))["task_id"]
    gateway.run("approve", "--yes", cats)
    assert propose(gateway, repo, require_on("/dogs"))["state"] == "awaiting_approval"
    git(repo, "merge", "-q", f"agent-vault/{cats}")
    assert propose(gateway, repo, require_on("/dogs"))["state"] == "awaiting_approval"


@pytest.mark.parametrize("erased", [False, True])
def test_a_rejected_patch_stays_declined_and_is_reported(gateway, tmp_path, erased):
    repo = new_repo(tmp_path, SPEC)
    first = propose(gateway, repo, require_on("/cats"))["task_id"]
    gateway.run("reject", first)
    gateway.until(first, lambda task: task["end_time"])
    if erased:
        gateway.run("erase", "--yes", first)
    assert first in propose(gateway, repo, require_on("/cats"))["withheld"]
    commit(repo, {"api.yaml": "title: Pets\n" + SPEC["api.yaml"], "other": "a"})
    again = propose(gateway, repo, require_on("/cats"))
    assert again["state"] == "done" and first in again["withheld"]
    report = gateway.run("report").text
    assert first in report.split(f"Withheld\n  {again['task_id'][:8]}")[1]
    assert propose(gateway, repo, require_on("/dogs"))["state"] == "awaiting_approval"


def test_files_that_git_would_not_take_are_named(sandbox, tmp_path):
    ignored = {
        ".gitignore": "build/\nlocal/\n.cache/\n",
        "a+b.py": "a",
        "c.py": "c",
        "h.py": "h",
    }
    repo = new_repo(tmp_path, ignored)
    head = git(repo, "rev-parse", "HEAD")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{head},vendor/a lib")
    git(repo, "commit", "-qm", "Add a submodule")
    task = propose(
        sandbox,
        repo,
        "mkdir build local; cp a+b.py build; rm a+b.py; mv c.py build/d.py; "
        "echo e > 'local/e é.py'; echo f > 'vendor/a lib/f.py'; echo g > build/g.js; "
        "mkdir -p .cache src/build; mv h.py .cache/; echo i > src/build/i.py",
    )
    assert left_out(task) == [
        ".cache/h.py",
        "build/a+b.py",
        "build/d.py",
        "local/e é.py",
        "src/build/i.py",
        "vendor/a lib/f.py",
    ]
    assert task["state"] == "awaiting_approval"


def test_caches_and_build_output_make_no_noise(gateway, tmp_path):
    ignored = "__pycache__/\n.pytest_cache/\nnode_modules/\ndist/\n*.o\n*.log\n.coverage\napp\n"
    repo = new_repo(tmp_path, {".gitignore": ignored, "a.py": "", "index.js": ""})
    task = propose(
        gateway,
        repo,
        "python3 -m compileall -q a.py; mkdir -p .pytest_cache/v node_modules/x dist; rm index.js; cp /bin/true app; "
        "touch .pytest_cache/v/a node_modules/x/index.js dist/app.js a.o test.log .coverage",
    )
    assert left_out(task) == [] and "index.js" in task["proposal"]["patch"]


# A command, and the files that it leaves out.
TUCKED_AWAY = {
    "cp tools/a.py bin/deploy; rm tools/a.py": ["bin/deploy"],
    "cd bin; cat > run <<X\ntrue\nX": ["bin/run"],
    "mkdir .cache; mv tools/ .cache/": [".cache/tools/a.py"],
    "mkdir new; echo b > new/b; mv new bin": ["bin/new/b"],
    "cd sub; touch coverage.xml a.log; cp /bin/true .": ["sub/a.log", "sub/coverage.xml", "sub/true"],
    "mkdir lib; touch lib/a.js lib/mine": ["lib/mine"],
}  # fmt: skip


@pytest.mark.parametrize(("command", "named"), TUCKED_AWAY.items())
def test_work_is_named_however_it_got_there(gateway, tmp_path, command, named):
    repo = new_repo(
        tmp_path, {".gitignore": "bin/\nlib/\n.cache/\n", "tools/a.py": "a"}
    )
    head = git(repo, "rev-parse", "HEAD")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{head},sub")
    git(repo, "commit", "-qm", "Add a submodule")
    assert left_out(propose(gateway, repo, f"mkdir bin; {command}")) == named


def test_a_folder_that_looks_built_is_noted_and_is_no_gap(gateway, tmp_path):
    files = {"src/index.ts": "", "a/__init__.py": "", "b/__init__.py": ""}
    ignored = "lib/\nsite/\nenv/\nbuild/\n_version.py\n"
    task = propose(
        gateway,
        new_repo(tmp_path, files | {".gitignore": ignored}),
        "mkdir -p lib site build; cp -r a b build; rm a/__init__.py; python3 -m venv --without-pip env; "
        "touch lib/index.js lib/index.d.ts b/_version.py $(seq -f site/%g.html 30)",
    )
    assert left_out(task) == []
    noted = [line.split()[0] for line in task["proposal"]["skipped"] if "Git" in line]
    assert noted == ["lib/", "site/"]


def test_an_incomplete_result_with_no_patch_supersedes_none(gateway, tmp_path):
    repo = new_repo(tmp_path, {".gitignore": "local/\n"})
    whole = propose(gateway, repo)["task_id"]
    assert left_out(propose(gateway, repo, "mkdir local; echo a > local/a")) == [
        "local/a"
    ]
    newer = propose(gateway, repo, "echo b > b")["task_id"]
    assert gateway.until(whole, lambda task: task["end_time"])["superseded_by"] == newer
