"""The diff reader and the review rules that run inside the sandbox."""

import pytest
from agent_tools import ToolError, diff, review

FLAW = "result = eval(request.args['q'])"


def change(path, *added, start=1):
    head = f"--- a/{path}\n+++ b/{path}\n@@ -{start},0 +{start},{len(added)} @@\n"
    return head + "".join(f"+{line}\n" for line in added)


def places(data):
    return [(found["path"], found["line"]) for found in review.report(data)["findings"]]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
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


def test_a_huge_line_is_listed_and_hides_nothing():
    data = (change("a.json", "x" * 150_000) + change("z.py", FLAW)).encode()
    assert places(data) == [("z.py", 1)]
    assert "a.json: 1 line past 2000 characters" in review.report(data)["skipped"]


def test_a_diff_that_is_cut_short_says_so():
    data = change("a.py", "one", "two").removesuffix("+two\n").encode()
    assert "cut short" in review.report(data)["skipped"][0]


@pytest.mark.parametrize("data", [b"", b"just words\n"])
def test_no_diff_is_an_error_and_not_a_clean_review(data):
    with pytest.raises(ToolError):
        diff.parse(data)
