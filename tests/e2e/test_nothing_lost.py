"""What a patch leaves out, and what an earlier decision withholds, is said by name."""

import json
import re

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


BUILD = """
echo 'int main() {}' > a.c; cc -MD --coverage -c a.c; cc --coverage a.o -o src/app; src/app
ar rc liba.a a.o; python3 -m compileall -q .
mkdir -p target/debug cm/CMakeFiles cm/sub node_modules/x a.egg-info build/lib coverage
touch target/CACHEDIR.TAG target/debug/log.txt cm/CMakeCache.txt cm/sub/Makefile .coverage
touch node_modules/x/index.js a.egg-info/PKG-INFO build/lib/b.py coverage/lcov.info coverage/a.html
"""


def changed(task):
    return re.findall(r"^diff --git a/(\S+)", task["proposal"]["patch"], re.M)


@pytest.mark.parametrize("ignored", ["", "*\n!*.c\n!*.py\n"], ids=["seen", "ignored"])
def test_a_builds_output_stays_out_whatever_the_project_ignores(
    gateway, tmp_path, ignored
):
    repo = new_repo(tmp_path, {"src/b.py": ""})
    commit(repo, {".gitignore": ignored + "!.gitignore\n"})
    proposal = (task := propose(gateway, repo, BUILD))["proposal"]
    assert (changed(task), proposal["incomplete"]) == (["a.c"], [])
    # A program or a library could have been meant, unless the project ignores it.
    named = [x.split()[0] for x in proposal["skipped"] if "not in the patch" in x]
    assert named == ([] if ignored else ["liba.a", "src/app"])


def test_what_only_looks_like_a_builds_output_is_kept(gateway, tmp_path):
    repo = new_repo(tmp_path, {"data/old.o": "", "data/node_modules/a.js": ""})
    task = propose(
        gateway,
        repo,
        "touch data/new.o data/node_modules/b.js a.pyc; install /dev/null run; mkdir .cache; "
        "touch .cache/junk; cat > .cache/mine <<X\nX",
    )
    assert changed(task) == [
        ".cache/mine",
        "data/new.o",
        "data/node_modules/b.js",
        "run",
    ]


# What becomes of the list of the set-up's files, and whether it still counts.
EXCLUDES = {
    "true": True,
    "seq -f '*%g*a*a*a*a*a*a*a*a*a*b' 200000 >> $list; truncate -s 100G $list": True,
    "rm $list; mkfifo $list": False,
    "ln -sf /etc/shadow $list": False,
    "rm $list; mkdir $list": False,
    "chmod 0 $list": False,
}


@pytest.mark.parametrize(("tampering", "counts"), EXCLUDES.items())
def test_the_set_ups_files_stay_out_in_silence(gateway, tmp_path, tampering, counts):
    task = propose(
        gateway,
        new_repo(tmp_path, {".gitignore": "local.cfg\n"}),
        r"list=~/.agent-vault/exclude; mkdir ~/.agent-vault made; printf '/made/\n/local.cfg\n' > $list; "
        f"touch work made/file; {'touch local.cfg; mkfifo made/pipe;' * counts} {tampering}",
    )
    assert changed(task) == ["made/file"] * (not counts) + ["work"]
    assert (left_out(task), task["blocks"]) == ([], [])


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


LARGE, NESTED = "would pass its size limit", "another repository"
# What is done after a real edit, and what is then left out, and why.
MESSES = {
    "seq 500000 > test.log": {"test.log": LARGE},
    "seq 200000 > a.log; seq 250000 > b.log": {"b.log": LARGE},
    "head -c 3000000 /dev/zero > zeros; truncate -s 100G sparse": {"sparse": LARGE, "zeros": LARGE},
    "seq 900000 >> lib/c.py": {"lib/c.py": LARGE},
    "mkdir many; cd many; seq 40000 | xargs touch": {"many/": LARGE},
    "git init -q sub; echo s > sub/s": {"sub/": NESTED},
    "git init -q sub; cd sub; echo s > s; git add s; git commit -qm s": {"sub/": NESTED},
    "echo s > s; mkdir d; chmod 0 s d lib": dict.fromkeys(("d", "lib", "s"), "cannot be read"),
    "rm lib/c.py .gitignore; mkfifo p lib/c.py .gitignore": dict.fromkeys((".gitignore", "lib/c.py", "p"), "a pipe"),
    "mkdir .GIT; echo s > .GIT/s": {".GIT/s": "refuses its name"},
    "mkdir -p node_modules/d; mkfifo node_modules/p; chmod 0 node_modules/d": {},
    "install -D /bin/false ~/.local/bin/git; cp /bin/false ~/.local/bin/sh": {},
    "chmod 0 ~ /repo": {},
    "rm -rf .git": {},
    "rm -rf .git; echo broken > .git; git init -q lib": {},
}  # fmt: skip


@pytest.mark.parametrize(("mess", "named"), MESSES.items())
def test_no_mess_costs_the_real_work(gateway, tmp_path, mess, named):
    files = {
        "a.py": "a\n",
        "gone": "g\n",
        "lib/c.py": "c\n",
        ".gitignore": "node_modules/\n",
    }
    work = "echo edit >> a.py; seq 99 > 'new é\\.py'; rm gone"
    task = propose(gateway, new_repo(tmp_path, files), f"{work}; {mess}")
    assert task["state"] == "awaiting_approval"
    patch = task["proposal"]["patch"]
    assert "+edit\n" in patch and "+99\n" in patch and "-g\n" in patch
    assert patch.count("diff --git") == 3 + ("a.log" in mess)
    assert left_out(task) == list(named)
    for gap, why in zip(task["proposal"]["incomplete"], named.values(), strict=True):
        assert why in gap["detail"]


def test_a_large_file_can_move_or_change_a_little(gateway, tmp_path):
    text = "".join(f"{number}\n" for number in range(500_000))
    repo = new_repo(tmp_path, {"a": text, "b": "b" + text, "c": "c\n" * 2_000_000})
    task = propose(gateway, repo, "mv a moved; echo more >> b; rm c")
    patch = task["proposal"]["patch"]
    assert "rename to moved" in patch and "+more" in patch and left_out(task) == ["c"]


def test_a_step_reads_the_output_of_an_earlier_one_that_it_mentions(quick_vault):
    commands = [
        "seq 100000; echo oh >&2",
        "ls /input",
        "wc -l < /input/step-1.stdout; cat /input/step-1.stderr /input/step-2.*",
    ]
    steps = ", ".join(
        f"{{ title = 'run', tool = 'run_command', arguments = '{json.dumps({'command': command})}' }}"
        for command in commands
    )
    quick_vault.write(
        "chores/loud.toml",
        f"scripted = true\ntools = ['run_command']\nmax_steps = 9\nsteps = [{steps}]",
    )
    task = quick_vault.json("submit", "print", "--chore", "loud", "--wait")
    blobs = quick_vault.json("log", task["task_id"], "--content")["blobs"]
    assert "100000\noh\ncontext\n" in blobs.values()
