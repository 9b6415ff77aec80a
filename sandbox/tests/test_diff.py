"""The diff reader, and how a file is rebuilt from a diff and a repository."""

import quopri
import subprocess
from pathlib import Path

import pytest

from chores import review
from chores.review import sources
from sandbox import ToolError, diff

FLAW = "result = eval(request.args['q'])"


def change(path, *added, start=1):
    head = f"--- a/{path}\n+++ b/{path}\n@@ -{start},0 +{start},{len(added)} @@\n"
    return head + "".join(f"+{line}\n" for line in added)


def report(data):
    return review.report(data, Path("/nonexistent"))


def places(data):
    return [(found["path"], found["line"]) for found in report(data)["findings"]]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1"]
)
def test_line_ends_and_encodings_do_not_move_a_finding(newline, encoding):
    text = change("a.py", "# café", FLAW, start=7).replace("\n", newline)
    assert places(text.encode(encoding)) == [("a.py", 8)]


def test_a_renamed_file_has_its_new_path():
    quoted = r'"b/b \303\251.py"'
    text = f"diff --git a/a.py {quoted}\n--- a/a.py\n+++ {quoted}\n@@ -50 +50 @@\n-x\n+{FLAW}\n"
    assert places(text.encode()) == [("b é.py", 50)]


def test_content_cannot_pass_for_a_header():
    text = f"--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n--- a/x.md\n+++ b/x.md\n+{FLAW}\n"
    assert places(text.encode()) == [("a.py", 2)]


def test_a_huge_line_hides_nothing():
    data = change("a.json", "x" * 150_000) + change("z.py", "x;" * 75_000 + FLAW)
    assert places(data.encode()) == [("z.py", 1)]


def faults(data):
    return [each.unread for each in diff.parse(data) if each.unread]


CUT = ["the diff is cut short or miscounted here"]
EDIT = """\
diff --git a/a.md b/a.md
index 1111111..2222222 100644
--- a/a.md
+++ b/a.md
@@ -1,4 +1,4 @@
-one
+two
 three
-four
+five
 six
"""


def test_a_diff_that_is_cut_anywhere_in_a_file_says_so():
    data = (EDIT + EDIT.replace("a.md", "b.md")).encode()
    cuts = range(len(EDIT) + 1, len(data) - len(" six"))
    assert [at for at in cuts if faults(data[:at]) != CUT] == []
    assert faults(data) == faults(data[:-1]) == []


def test_a_cut_in_prose_is_incomplete_since_code_may_have_followed():
    result = report(EDIT.removesuffix("-four\n+five\n six\n").encode())
    assert result["incomplete"] == [
        {"reason": "unreadable", "detail": f"a.md: {CUT[0]}"}
    ]


def test_a_cut_in_a_new_files_last_line_is_told_from_a_lost_line_end(tmp_path):
    data = run(
        tmp_path, "git init -q -b main; echo abc >a; git add a; git diff --cached"
    )
    assert (faults(data[:-1]), faults(data[:-2])) == ([], CUT)


def test_a_commits_message_cannot_make_a_diff_count_as_coloured():
    data = "\x1b[1mdiff \n" + change("a.py", "a = '\x1b[m'")
    assert diff.parse(data.encode())[0].added == [(1, "a = '\x1b[m'")]


@pytest.mark.parametrize("data", [b"", b"just words\n"])
def test_no_diff_is_an_error_and_not_a_clean_review(data):
    with pytest.raises(ToolError):
        diff.parse(data)


def test_a_diff_past_the_limit_is_named():
    with pytest.raises(ToolError, match="more than 500000 lines"):
        diff.parse(b"+\n" * 500_001)


def test_hunks_that_overlap_are_not_called_reviewed():
    data = change("a.py", FLAW) + "@@ -1,0 +1 @@\n+pass\n"
    assert faults(data.encode()) == ["its hunks overlap"]


OLD = [f"line_{number}()" for number in range(1, 61)]
MIDDLE = ["first()", *OLD[:40], "eval(gone)", "eval(kept)", *OLD[40:]]
NEW = ["top()", "top()", *OLD[:9], *OLD[10:40], "eval(kept)", *OLD[40:]]


def run(folder, command):
    who = "-c user.name=n -c user.email=n@example.org"
    script = f'git() {{ command git {who} "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True)
    assert not done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Three commits, of which each moves the lines of the one before."""
    repo = tmp_path_factory.mktemp("series")
    run(repo, "git init -q -b main && mkdir src")
    for lines in (OLD, MIDDLE, NEW):
        (repo / "src/a.py").write_text("\n".join(lines) + "\n")
        run(
            repo,
            "git add . && git commit -qm $'Edit\\n\\n+ a list\\n@@ -1 +1 @@\\n+eval(x)'",
        )
    run(repo, "for at in 0 2; do mkdir v$at; git archive HEAD~$at | tar -xC v$at; done")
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
    data = run(series, command)
    assert places(data) == [("src/a.py", NEW.index("eval(kept)") + 1)]
    (only,) = diff.parse(data)
    assert only.unread == ""
    assert sources.whole(only, series / checkout) == sources.Versions(OLD, NEW)


def test_a_mail_that_a_server_encoded_is_decoded():
    head = b"From: n@example.org\nContent-Transfer-Encoding: quoted-printable\n\n"
    body = quopri.encodestring(change("a.py", "#" * 200, FLAW).encode())
    assert places(head + body) == [("a.py", 2)]


def test_a_series_follows_a_rename_and_forgets_what_it_deleted(tmp_path):
    data = run(
        tmp_path,
        """git init -q -b main; seq 9 >a.py; git add .; git commit -qm 0
        echo 'eval(x)' | tee b.py >>a.py; git add .; git commit -qm 1
        git mv a.py 'c é.py'; git rm -q b.py; git commit -qm 2
        git format-patch --stdout -2""",
    )
    assert places(data) == [("c é.py", 10)]


def test_a_repository_at_the_base_is_not_taken_for_the_head(tmp_path):
    data = run(
        tmp_path,
        """git init -q -b main; seq 5 >a.py; git add .; seq 4 >a.py
        git diff; git checkout -q .""",
    )
    assert sources.whole(diff.parse(data)[0], tmp_path).new == list("1234")


def test_a_repository_at_another_revision_is_noticed(series, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_text("\n".join(MIDDLE))
    (only,) = diff.parse(run(series, "git diff HEAD~2"))
    with pytest.raises(sources.Unavailable, match="does not match"):
        sources.whole(only, tmp_path)


@pytest.mark.parametrize("path", ["link.py", "folder/a.py", "../a.py"])
def test_no_name_leads_out_of_the_repository(tmp_path, path):
    repo = tmp_path / "repo"
    repo.mkdir()
    (tmp_path / "a.py").write_text("pass\n")
    (repo / "link.py").symlink_to(tmp_path / "a.py")
    (repo / "folder").symlink_to(tmp_path)
    (only,) = diff.parse(change(path, "pass").encode())
    with pytest.raises(sources.Unavailable, match="not in the repository"):
        sources.whole(only, repo)
