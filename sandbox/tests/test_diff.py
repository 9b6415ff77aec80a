"""The diff parser, on written cases and on what Git prints for random changes."""

import random
from itertools import groupby

import pytest

from sandbox import ToolError, diff
from sandbox.tests.git_helpers import commit, git, insertion_diff, new_file_diff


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


def test_a_cut_in_a_new_files_last_line_is_told_from_a_lost_line_end(tmp_path):
    commit(tmp_path, {"a": "abc\n"})
    data = git(tmp_path, "show", "--format=")
    assert (faults(data[:-1]), faults(data[:-2])) == ([], CUT)


def test_a_commits_message_cannot_make_a_diff_count_as_coloured():
    data = "\x1b[1mdiff \n" + insertion_diff("a.py", "a = '\x1b[m'")
    assert diff.parse(data.encode())[0].added == [(1, "a = '\x1b[m'")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "context is empty"),
        (b"just words\n", "no unified diff"),
        (EDIT.encode("utf-16le"), "UTF-16 with a byte-order mark"),
        (EDIT.encode("utf-16be"), "UTF-16 with a byte-order mark"),
        (EDIT.encode("utf-32"), "UTF-16 with a byte-order mark"),
        (EDIT.encode() + EDIT.encode("utf-16"), "NUL bytes outside its hunks"),
        (EDIT.encode("utf-16")[:-1], "not valid UTF-16"),
    ],
    ids=["empty", "prose", "utf-16le", "utf-16be", "utf-32", "mixed", "cut utf-16"],
)
def test_what_is_not_a_readable_diff_is_an_error(data, cause):
    with pytest.raises(ToolError, match=cause):
        diff.parse(data)


def test_a_diff_may_have_500000_lines():
    def lines(count):
        return new_file_diff("a.txt", [""] * (count - 3)).encode()

    (change,) = diff.parse(lines(500_000))
    assert len(change.new.changed) == 500_000 - 3
    with pytest.raises(ToolError, match="more than 500000 lines"):
        diff.parse(lines(500_001))


def test_hunks_that_overlap_are_not_called_reviewed():
    data = insertion_diff("a.py", "f()") + "@@ -1,0 +1 @@\n+pass\n"
    assert faults(data.encode()) == ["its hunks overlap"]


NAMES = [
    "a.py",
    "a b",
    "é",
    'q"q',
    "t\tt",
    "b/b",
    "x b/y",
    "back\\slash",
    "a and b",
    "-",
]
LINES = [
    *("", " ", "a", "b", "c", "-- a/x", "++ b/x", "- ", "\f", "a\rb", "é", "\udce9"),
    *("@@ -1 +1 @@", "diff --git a/x b/x", "\\ No newline at end of file"),
    *(f"From {'1' * 40} Mon Sep 17 00:00:00 2001", "Binary files a and b differ"),
]


def edited(rng, lines):
    lines = list(lines)
    for _ in range(rng.randrange(4)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randrange(3)] = rng.choices(LINES, k=rng.randrange(4))
    return lines


@pytest.fixture(scope="module", params=range(4), ids="seed={}".format)
def history(request, tmp_path_factory):
    """A repository with four random commits, and the files of each."""
    rng, repo = random.Random(request.param), tmp_path_factory.mktemp("history")
    paths = [f"{folder}/{name}" for folder in "abcd" for name in NAMES]
    trees = [{path: rng.choices(LINES, k=rng.randrange(30)) for path in paths[5:]}]
    for _ in range(3):
        kept = [path for path in paths if rng.random() < 0.9]
        trees.append({path: edited(rng, trees[-1].get(path, [])) for path in kept})
    for tree in trees:
        for path in paths:
            (repo / path).unlink(missing_ok=True)
        files = {
            path: "\n".join(lines) + "\n" * (lines[-1:] == [""] or bool(len(lines) % 5))
            for path, lines in tree.items()
        }
        commit(repo, {path: diff.raw(content) for path, content in files.items()})
    return repo, trees


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD~3",
        "diff HEAD~3 -U0",
        "diff HEAD~3 --color --patience",
        "format-patch --stdout -3",
        "format-patch --stdout -3 -U1",
        "log -p -3",
    ],
)
def test_a_parsed_diff_tells_exactly_how_the_files_differ(history, command):
    repo, trees = history
    before, after = trees[0], trees[-1]
    changes = diff.parse(git(repo, *command.split(), "--no-renames"))
    by_path = {change.path: change for change in changes}
    for path in before.keys() | after.keys() | by_path.keys():
        states = [key for key, _ in groupby(repr(tree.get(path)) for tree in trees)]
        if command.startswith("log") and len(set(states)) < len(states):
            continue  # A commit and its revert read the same in either order.
        assert sum(change.path == path for change in changes) <= 1, path
        if not (change := by_path.get(path)):
            assert before.get(path) == after.get(path), path
            continue
        assert change.unread == "", path
        unchanged = []
        for side, tree in ((change.old, before), (change.new, after)):
            lines = dict(enumerate(tree.get(path, []), 1))
            assert side.exists == (path in tree), path
            assert side.lines.items() <= lines.items(), path
            unchanged.append([lines[n] for n in lines if n not in side.changed])
        assert unchanged[0] == unchanged[1], path
