"""Each form of a diff gives the same findings, and the same files with a repository."""

import quopri
from pathlib import Path

import pytest

from chores import review
from chores.review import versions
from chores.review.repository import Repository
from sandbox import diff
from sandbox.tests.git_helpers import insertion_diff, run

pytestmark = pytest.mark.usefixtures("no_semgrep")

FLAW = "result = eval(request.args['q'])"


def report(data):
    return review.report(data, Path("/nonexistent"), seconds=3600)


def places(data):
    return [(found["path"], found["line"]) for found in report(data)["findings"]]


def shell(folder, script):
    """`diff` exits with 1 when the files differ."""
    return run(folder, "bash", "-c", f"{script}; (($? <= 1))")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_line_ends_and_encodings_do_not_move_a_finding(newline, encoding):
    text = insertion_diff("a.py", "# café", FLAW, start=7).replace("\n", newline)
    assert places(text.encode(encoding)) == [("a.py", 8)]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda data: data.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda data: b"\xef\xbb\xbf" + data, id="bom"),
        pytest.param(lambda data: data.decode().encode("utf-16"), id="utf-16"),
        pytest.param(
            lambda data: data.replace(b"import sqlite3", b"import caf\xe9\xff\0"),
            id="not-utf-8",
        ),
    ],
)
def test_the_sample_has_the_same_findings_however_it_was_saved(save):
    sample = (Path(__file__).parents[3] / "docs/samples/flawed.diff").read_bytes()
    assert places(save(sample)) == places(sample) != []


def test_a_renamed_file_has_its_new_path():
    quoted = r'"b/b \303\251.py"'
    text = f"diff --git a/a.py {quoted}\n--- a/a.py\n+++ {quoted}\n@@ -50 +50 @@\n-x\n+{FLAW}\n"
    assert places(text.encode()) == [("b é.py", 50)]


def test_content_cannot_pass_for_a_header():
    text = f"--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n--- a/x.md\n+++ b/x.md\n+{FLAW}\n"
    assert places(text.encode()) == [("a.py", 2)]


def test_a_huge_line_hides_nothing():
    data = insertion_diff("a.json", "x" * 150_000) + insertion_diff(
        "z.py", "x;" * 75_000 + FLAW
    )
    assert places(data.encode()) == [("z.py", 1)]


def test_a_cut_in_prose_is_incomplete_since_code_may_have_followed():
    result = report(
        insertion_diff("a.md", "one", "two").removesuffix("+two\n").encode()
    )
    assert result["incomplete"] == [
        {
            "reason": "unreadable",
            "detail": "a.md: the diff is cut short or miscounted here",
        }
    ]


OLD = [f"line_{number}()" for number in range(1, 61)]
MIDDLE = ["first()", *OLD[:40], "eval(gone)", "eval(kept)", *OLD[40:]]
NEW = ["top()", "top()", *OLD[:9], *OLD[10:40], "eval(kept)", *OLD[40:]]


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Three commits, of which each moves the lines of the one before."""
    repo = tmp_path_factory.mktemp("series")
    shell(repo, "git init -q -b main && mkdir src")
    for lines in (OLD, MIDDLE, NEW):
        (repo / "src/a.py").write_text("\n".join(lines) + "\n")
        shell(
            repo,
            "git add . && git commit -qm $'Edit\\n\\n+ a list\\n@@ -1 +1 @@\\n+eval(x)'",
        )
    shell(
        repo, "for at in 0 2; do mkdir v$at; git archive HEAD~$at | tar -xC v$at; done"
    )
    return repo


@pytest.mark.parametrize(
    "command",
    [
        "git diff HEAD~2",
        "git diff HEAD~2 -U0 --no-prefix --color",
        "git format-patch --stdout -2",
        "git format-patch --stdout -2 -U0",
        "git log -p -2",
        "git log -p -2 --reverse",
        "diff -ru v2 v0",
        "diff -u $PWD/v2/src/a.py $PWD/v0/src/a.py",
        "diff -u v2/src/a.py src/a.py",
    ],
)
@pytest.mark.parametrize("checkout", ["v0", "v2"])
def test_each_form_of_a_change_gives_the_same_files_and_finding(
    series, command, checkout
):
    data = shell(series, command)
    assert places(data) == [("src/a.py", NEW.index("eval(kept)") + 1)]
    (only,) = diff.parse(data)
    assert only.unread == ""
    assert versions.load(only, Repository(series / checkout)) == versions.Content(
        [versions.Versions(OLD, NEW)]
    )


def test_a_mail_that_a_server_encoded_is_decoded():
    head = b"From: n@example.org\nContent-Transfer-Encoding: quoted-printable\n\n"
    body = quopri.encodestring(insertion_diff("a.py", "#" * 200, FLAW).encode())
    assert places(head + body) == [("a.py", 2)]


def test_a_series_follows_a_rename_and_forgets_what_it_deleted(tmp_path):
    data = shell(
        tmp_path,
        """git init -q -b main; seq 9 >a.py; git add .; git commit -qm 0
        echo 'eval(x)' | tee b.py >>a.py; git add .; git commit -qm 1
        git mv a.py 'c é.py'; git rm -q b.py; git commit -qm 2
        git format-patch --stdout -2""",
    )
    assert places(data) == [("c é.py", 10)]


def test_parse_diff_lists_each_file(tmp_path, monkeypatch):
    shell(
        tmp_path,
        """git init -q -b main; seq 9 >a; echo x >b; git add .; git commit -qm 0
        git mv a c; echo 10 >>c; rm b; printf '\\0' >d; ln -s c e; git add .
        git diff --cached >context""",
    )
    monkeypatch.setattr(review, "CONTEXT", tmp_path / "context")
    assert review.parse_diff().split("\n") == [
        "The diff changes 4 files (+2 -1).",
        "b  +0 -1  deleted",
        "c  +1 -0  from a",
        "d  +0 -0  binary",
        "e  +1 -0  symbolic link",
    ]


def test_a_repository_at_the_base_is_not_taken_for_the_head(tmp_path):
    data = shell(
        tmp_path,
        """git init -q -b main; seq 5 >a.py; git add .; seq 4 >a.py
        git diff; git checkout -q .""",
    )
    assert versions.load(diff.parse(data)[0], Repository(tmp_path)).known_lines == list(
        "1234"
    )


def test_a_repository_at_another_revision_is_noticed(series, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_text("\n".join(MIDDLE))
    (only,) = diff.parse(shell(series, "git diff HEAD~2"))
    assert versions.load(only, Repository(tmp_path)).why_partial == versions.MISMATCH


@pytest.mark.parametrize("path", ["link.py", "folder/a.py", "../a.py"])
def test_no_name_leads_out_of_the_repository(tmp_path, path):
    repo = tmp_path / "repo"
    repo.mkdir()
    (tmp_path / "a.py").write_text("pass\n")
    (repo / "link.py").symlink_to(tmp_path / "a.py")
    (repo / "folder").symlink_to(tmp_path)
    (only,) = diff.parse(insertion_diff(path, "pass").encode())
    assert versions.load(only, Repository(repo)).why_partial == versions.ABSENT
