"""One change, reviewed with its repository, with none, and with the wrong one."""

from pathlib import Path

import pytest

from chores import review
from sandbox.tests.git_helpers import commit, git

pytestmark = pytest.mark.usefixtures("real_semgrep")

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


def reviewed(change, checkout):
    return review.report(git(change, "diff", "HEAD~"), checkout, seconds=3600)


def found(report):
    return sorted((f["path"], f["line"], f["rule"]) for f in report["findings"])


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = tmp_path_factory.mktemp("repo")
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
            "big.py": f"x = 1{' ' * 1000}\n" * 400,
            "broken.go": "package p\nfunc f() { exec.Command(a, b) @@ )( }\n",
            "picture.png": "\0",
        },
    )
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


def test_a_review_has_what_the_change_brings_and_lists_the_rest(repo):
    report = reviewed(repo, repo)
    assert found(report) == sorted(
        [*IN_THE_HUNKS, *BEHIND_THE_LINK, ("view.py", 8, "command-injection")]
    )
    (tainted,) = (each for each in report["findings"] if each["path"] == "view.py")
    assert tainted["message"].startswith("This value reaches line 21.")
    for path, reason in [
        ("a.json", "prose or data"),
        ("picture.png", "binary"),
    ]:
        assert any(path in row and reason in row for row in report["skipped"]), path

    gaps = {gap["detail"].split()[0]: gap["reason"] for gap in report["incomplete"]}
    assert gaps == {"big.py:": "limit", "broken.go": "unreadable"}


def test_a_diff_alone_is_scanned_by_its_hunks_and_says_so(repo):
    report = reviewed(repo, Path("/nonexistent"))
    assert found(report) == IN_THE_HUNKS
    note = (
        "b é.c, view.py: no repository was given, so semgrep saw only the diff's hunks"
    )
    assert note in report["skipped"]


def test_a_repository_that_does_not_match_the_diff_is_not_trusted(repo, tmp_path):
    commit(tmp_path, {"view.py": "eval(other)\n" * 30})
    report = reviewed(repo, tmp_path)
    assert found(report) == IN_THE_HUNKS
    assert any(
        gap["detail"].startswith("view.py: the repository's version does not match")
        for gap in report["incomplete"]
    )
