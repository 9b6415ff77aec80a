"""What a model is shown of a change, and how its suggested change is tried."""

import json
import sys

import pytest

from chores.review import context, trials
from chores.review.repository import Repository
from sandbox import ToolError, diff
from sandbox.tests.git_helpers import commit, git


def shown(tmp_path, before, after):
    repo = commit(tmp_path / "repo", before)
    commit(repo, after)
    changes = diff.parse(git(repo, "diff", "HEAD~1"))
    return context.callers_and_tests(changes, Repository(repo))


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "class A:\n    def total(\n        self,\n    ):\n        if x:\n            OLD\n"),
        ("a.js", "export async function total(a) {\n  if (x) {\n    OLD;\n  }\n}\n"),
        ("a.js", "const total = async (a) => {\n  OLD;\n};\n"),
        ("a.ts", "class A {\n  private total(a: number): void {\n    OLD;\n  }\n}\n"),
        ("a.go", "func (s *Shop) total(a int) int {\n\tOLD\n}\n"),
        ("a.c", "static int *total(int a)\n{\n\twhile (a) {\n\t\tOLD;\n\t}\n}\n"),
        ("a.rs", "impl A {\n    pub fn total(&self) {\n        OLD\n    }\n}\n"),
    ],
)  # fmt: skip
def test_callers_and_tests_of_the_changed_function_are_listed(tmp_path, path, code):
    others = {
        "use.txt.in": "total(1)\nsubtotal(2)\n",
        "tests/test_a.py": "assert total(3)\n",
        "README.md": "The total.\n",
    }
    text = shown(tmp_path, {path: code} | others, {path: code.replace("OLD", "NEW")})
    assert text.split("\n")[1:] == [
        "Callers of total: 1",
        "  use.txt.in:1: total(1)",
        "Tests of total: 1",
        "  tests/test_a.py:1: assert total(3)",
    ]


def test_a_deleted_function_shows_who_still_calls_it(tmp_path):
    before = {"a.py": "def gone():\n    pass\n", "b.py": "gone()\n"}
    text = shown(tmp_path, before, {"a.py": "\n"})
    assert "Callers of gone: 1\n  b.py:1: gone()\nTests of gone: none" in text


@pytest.fixture
def head(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trials, "CHECKS", tmp_path / "checks.json")
    return tmp_path


@pytest.mark.parametrize(
    ("before", "lines", "text", "after"),
    [
        (b"a\nb\nc\n", (2, 2), "x\ny", b"a\nx\ny\nc\n"),
        (b"a\nb\nc\n", (1, 2), "x\n", b"x\nc\n"),
        (b"a\nb\nc\n", (2, 2), "", b"a\nc\n"),
        (b"a\nb", (2, 2), "x\n", b"a\nx"),
        (b"\xef\xbb\xbfa\r\nb\r\n", (1, 1), "x\ny", b"\xef\xbb\xbfx\r\ny\r\nb\r\n"),
        (b"a\x0cb\nc\n", (2, 2), "x", b"a\x0cb\nx\n"),
    ],
)
def test_lines_are_replaced_as_a_forge_would(head, before, lines, text, after):
    (head / "f").write_bytes(before)
    trials.replace_lines("f", *lines, text)
    assert (head / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("path", "lines", "text", "why"),
    [
        ("f", (0, 1), "x", "from 1 to 2"),
        ("f", (2, 3), "x", "from 1 to 2"),
        ("f", (1, 1), "a", "are already"),
        ("f", (1, 1), "key = [masked credential]", "a credential"),
        ("link", (1, 1), "x", "behind a link"),
        ("../f", (1, 1), "x", "not a file of the repository"),
    ],
)
def test_a_bad_suggestion_is_refused(head, path, lines, text, why):
    (head / "f").write_text("a\nb\n")
    (head / "link").symlink_to("f")
    with pytest.raises(ToolError, match=why):
        trials.replace_lines(path, *lines, text)


def suggest(head, text, command="", **check):
    (head / "test_f.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_old(self): self.fail()\n    def test_new(self): pass\n"
    )
    test = {"name": "test", "command": f"{sys.executable} -B -m unittest"}
    (head / "checks.json").write_text(json.dumps({"checks": [test | check]}))
    return trials.try_suggestion("test_f.py", 4, 4, text, command)


def test_a_check_that_fails_on_the_head_may_get_no_worse(head):
    known = {
        "patched": "failed",
        "patched_tests": {"passed": "1"},
        "still_failing": ["test_f.T.test_old"],
    }
    fine = "    def test_new(self): assert self"
    assert suggest(head, fine, "true", **known) == (
        "With it, these pass: the reproduction. "
        "These fail, as they do without it: 'test'."
    )
    for text, command, why in (
        (fine, "", "Nothing vouches"),
        (fine, "false", "the reproduction still fails"),
        ("    def test_new(self): self.fail()", "true", "fails test_f.T.test_new"),
        ("", "true", "passes fewer tests"),
    ):
        with pytest.raises(ToolError, match=why):
            suggest(head, text, command, **known)
