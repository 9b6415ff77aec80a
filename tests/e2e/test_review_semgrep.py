"""Semgrep in the real sandbox, within the default limits."""

import json
import subprocess

import pytest
from semgrep_cases import CASES

from chores.review import semgrep

SCAN_CASES = """
import json, sys, time
sys.path.insert(0, "/opt/agent-vault/tools")
from chores.review import semgrep
targets = [semgrep.Target(language, code.split("\\n")) for language, code in {cases!r}]
semgrep.scan(targets, time.monotonic() + 50)
print(json.dumps([[t.failure or bool(t.unparsed), [m.rule for m in t.matches]] for t in targets]))
"""
VIEW = """\
import os
from flask import request

def old(text):
    {old}

def view():
    name = {name}
    command = "ls " + name
{padding}
    os.system(command)
"""
PADDING = "".join(f"    step_{number}()\n" for number in range(10))


def git(repo, *arguments):
    who = ["-c", "user.name=n", "-c", "user.email=n@example.org"]
    return subprocess.run(
        ["git", *who, *arguments], cwd=repo, capture_output=True, check=True
    ).stdout


def commit(repo, files):
    for name, content in files.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(content)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Edit")


def found(task):
    assert task["blocks"] == []
    return sorted(
        (each["path"], each["line"], each["rule"])
        for each in task["proposal"]["findings"]
    )


def test_each_rule_matches_the_flawed_cases_and_none_of_the_sound(vault):
    assert sorted(CASES) == sorted(rule["id"] for rule in semgrep.rules())
    assert all(flawed and sound for _, flawed, sound in CASES.values())
    cases = [
        (rule, language, code, code in flawed)
        for rule, (language, flawed, sound) in CASES.items()
        for code in flawed + sound
    ]
    task = vault.python(SCAN_CASES.format(cases=[case[1:3] for case in cases]))
    assert (task["exit_code"], task["blocks"]) == (0, []), task["stderr"]
    wrong = [
        (rule, code)
        for (rule, _, code, flawed), (failed, rules) in zip(
            cases, json.loads(task["stdout"]), strict=True
        )
        if failed or (rule in rules) != flawed
    ]
    assert wrong == []


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = tmp_path_factory.mktemp("repo")
    git(repo, "init", "-q", "-b", "main")
    c_lines = ["void f(char *p) {", *(f"  step_{n}();" for n in range(2, 60)), "}", ""]
    view = VIEW.format(old="eval(text)", name="'reports'", padding=PADDING)
    commit(repo, {"a.c": "\n".join(c_lines), "view.py": view})
    (repo / "a.c").unlink()
    (repo / "link.py").symlink_to("view.py")
    c_lines[49] = "  free(p); free(p);"
    commit(
        repo,
        {
            "b é.c": "\n".join(c_lines),
            "view.py": VIEW.format(
                old="eval( text )", name="request.args['n']", padding=PADDING
            ),
            "a.json": "[" + "1," * 75_000 + "1]",
            "z.c": "int main(int argc, char **argv) {\n  system(argv[1]);\n}\n",
            ".semgrepignore": "*\n",
            "--help.py": "import pickle as p\np.loads(data)  # nosemgrep\n'eval(text)'\n",
            "bin/tool": '#!/bin/sh\nrm -rf "$dir"/*\n',
            "big.py": "x = 1\n" * 70_000,
            "broken.go": "package p\nfunc f() { exec.Command(a, b) @@ )( }\n",
            "picture.png": "\0",
        },
    )
    (repo / ".git/change.diff").write_bytes(git(repo, "diff", "HEAD~"))
    return repo


IN_THE_HUNKS = [
    ("--help.py", 2, "unsafe-deserialization"),
    ("b é.c", 50, "use-after-free"),
    ("bin/tool", 2, "unsafe-removal"),
    ("z.c", 2, "command-injection"),
]


BEHIND_THE_LINK = [
    ("link.py", 5, "code-injection"),
    ("link.py", 21, "command-injection"),
]


def test_a_review_has_what_the_change_brings_and_lists_the_rest(vault, repo):
    task = vault.json(
        "submit",
        "review",
        "--repo",
        repo,
        "--base",
        "main~1",
        "--head",
        "main",
        "--wait",
    )
    assert found(task) == sorted(
        [*IN_THE_HUNKS, *BEHIND_THE_LINK, ("view.py", 8, "command-injection")]
    )
    (tainted,) = (
        each for each in task["proposal"]["findings"] if each["path"] == "view.py"
    )
    assert tainted["message"].startswith("This value reaches line 21.")
    for path, reason in [
        ("a.json", "prose or data"),
        ("picture.png", "binary"),
    ]:
        assert any(
            path in row and reason in row for row in task["proposal"]["skipped"]
        ), path

    gaps = {
        gap["detail"].split()[0]: gap["reason"]
        for gap in task["proposal"]["incomplete"]
    }
    assert gaps == {"big.py:": "limit", "broken.go": "unreadable"}


def test_a_diff_alone_is_scanned_by_its_hunks_and_says_so(vault, repo):
    task = vault.review(repo / ".git/change.diff")
    assert found(task) == IN_THE_HUNKS
    note = (
        "b é.c, view.py: no repository was given, so semgrep saw only the diff's hunks"
    )
    assert note in task["proposal"]["skipped"]


def test_a_repository_that_does_not_match_the_diff_is_not_trusted(
    vault, repo, tmp_path
):
    git(tmp_path, "init", "-q", "-b", "main")
    commit(tmp_path, {"view.py": "eval(other)\n" * 30})
    task = vault.review(repo / ".git/change.diff", "--repo", tmp_path)
    assert found(task) == IN_THE_HUNKS
    assert any(
        gap["detail"].startswith("view.py: the repository's version does not match")
        for gap in task["proposal"]["incomplete"]
    )
