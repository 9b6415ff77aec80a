"""Removed and weakened guards, on the cases in weakening_cases.py and harmless_cases.py."""

import math
from dataclasses import replace

import pytest

from chores import review
from chores.review import weakening
from chores.review.coverage import Coverage
from chores.review.repository import Repository
from chores.review.tests.harmless_cases import QUIET
from chores.review.tests.weakening_cases import FLAGGED
from sandbox import diff
from sandbox.tests.git_helpers import write

MARK = "<<<"
# The reverse of this takes the guard from another function.
NOT_REVERSIBLE = {"decorator that moved to an unrelated view"}


def files(case):
    for part in case.split("\n=== "):
        path, *rows = part.replace(MARK, "").splitlines()
        yield path, rows


def as_diff(case, end="\n"):
    text = ""
    for path, rows in files(case):
        old, new = (sum(row[0] != sign for row in rows) for sign in "+-")
        text += f"--- a/{path}\n+++ b/{path}\n@@ -{min(old, 1)},{old} +1,{new} @@\n"
        text += "".join(row + end for row in rows)
    return text.encode()


def check_out(case, folder, end="\n"):
    for path, rows in files(case):
        write(folder / path, "".join(row[1:] + end for row in rows if row[0] != "-"))
    return folder


def scan(case, folder, end="\n"):
    changes = diff.parse(as_diff(case, end))
    return weakening.scan(changes, Repository(folder), math.inf, Coverage())


def reverse(case):
    signs = {"+": "-", "-": "+"}
    return "".join(signs.get(row[0], row[0]) + row[1:] for row in case.splitlines(True))


def expected(name):
    rule, case = FLAGGED[name]
    rows = [row for row in case.splitlines()[1:] if row[0] != "-"]
    return [(f"weakened-{rule}", 1 + [MARK in row for row in rows].index(True))]


def places(found):
    return [(each.rule, each.line) for each in found]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FLAGGED)
def test_a_weakened_guard_is_found(tmp_path, name, end):
    case = FLAGGED[name][1]
    assert places(scan(case, check_out(case, tmp_path, end), end)) == expected(name)


@pytest.mark.parametrize("name", FLAGGED)
def test_a_diff_alone_shows_it(tmp_path, name):
    assert places(scan(FLAGGED[name][1], tmp_path)) == expected(name)


@pytest.mark.parametrize("name", sorted(FLAGGED.keys() - NOT_REVERSIBLE))
def test_the_fix_is_quiet(tmp_path, name):
    fix = reverse(FLAGGED[name][1])
    assert scan(fix, tmp_path) == scan(fix, check_out(fix, tmp_path)) == []


@pytest.mark.parametrize("name", QUIET)
def test_a_change_that_weakens_nothing_is_quiet(tmp_path, name):
    case = QUIET[name]
    assert scan(case, tmp_path) == scan(case, check_out(case, tmp_path)) == []


def test_the_report_quotes_the_guard_and_what_it_protected(tmp_path, no_semgrep):
    report = review.report(as_diff(FLAGGED["length"][1]), tmp_path)
    assert report["findings"] == [
        {
            "path": "a.c",
            "line": 2,
            "severity": "medium",
            "rule": "weakened-bounds-check",
            "message": "The change removes `n > sizeof(buffer)`, a bounds check that "
            "protected `memcpy(buffer, from, n);` on line 2. A size or an index may now "
            "be out of range. Restore it, unless other code now does its work.",
        }
    ]


def test_only_the_dropped_part_of_a_condition_is_quoted(tmp_path):
    (found,) = scan(FLAGGED["dropped conjunct"][1], tmp_path)
    assert "removes `c.User.IsAdmin()`," in found.message


def test_a_quote_has_no_credential_backtick_or_hidden_character(tmp_path):
    token = "ghp_" + "Zq8xK2mW7vB4nR9tY1cL5dF3gH6jP0sA8eUo"
    case = (
        f'a.py\n def f():\n-    check_token("{token}", "`\u202e")\n     erase(disk)\n'
    )
    (found,) = scan(case, tmp_path)
    assert """`check_token("…", "'?")`""" in found.message


def test_renaming_a_file_as_a_test_hides_nothing(tmp_path):
    header = b"diff --git a/a.py b/tests/test_a.py\nrename from a.py\nrename to tests/test_a.py\n"
    body = as_diff(FLAGGED["plain call"][1]).replace(b"b/a.py", b"b/tests/test_a.py")
    changes = diff.parse(header + body)
    found = weakening.scan(changes, Repository(tmp_path), math.inf, Coverage())
    assert [(each.path, each.line) for each in found] == [("tests/test_a.py", 2)]


def test_a_file_that_time_ran_out_for_is_incomplete(tmp_path):
    changes, coverage = diff.parse(as_diff(FLAGGED["length"][1])), Coverage()
    assert weakening.scan(changes, Repository(tmp_path), 0, coverage) == []
    assert coverage.paths_with_gaps == {"a.c"}


@pytest.mark.parametrize(
    ("severity", "count"), [("high", 0), ("medium", 0), ("low", 1)]
)
def test_only_as_severe_a_finding_on_its_line_replaces_it(tmp_path, severity, count):
    (found,) = scan(FLAGGED["length"][1], tmp_path)
    other = replace(found, rule="other", severity=severity)
    assert len(weakening.unreported([found], [other])) == count
