"""What is reported of the two observed sides of an update."""

import pytest

from chores.bump.behaviour import Seen, compare
from sandbox.incomplete import Reason


def side(name, loads=True, passes=True, **more):
    return Seen(name, loads={"a": loads}, tests_passed=[passes], **more)


def test_only_a_new_or_changed_install_script_is_shown():
    old = side("old", scripts={"a": ("1", "x"), "b": ("1", "y")})
    new = side("new", scripts={"a": ("2", "x"), "b": ("2", "`z`"), "c": ("1", "w")})
    report = compare(old, new, needs_repair=False)
    assert report["summary"].split("\n")[2:] == [
        "- `b` 2, changed: `'z'`",
        "- `c` 1: `w`",
    ]
    assert report["examined"] and not report["incomplete"]


@pytest.mark.parametrize(
    ("new", "why"),
    [
        (side("new", loads=False), "a no longer loads"),
        (side("new", passes=False), "the tests failed under the warden"),
    ],
)
def test_a_new_side_that_stops_early_is_no_all_clear(new, why):
    report = compare(side("old"), new, needs_repair=False)
    assert "examined" not in report and why in report["incomplete"][0]["detail"]


def test_what_fails_on_both_sides_is_named_and_is_no_gap():
    report = compare(side("old", False, False), side("new", False, False), False)
    assert report["examined"] and not report["incomplete"]
    assert report["skipped"] == [
        "Under the warden, these failed as they were loaded: a"
    ]


def test_nothing_is_compared_with_an_old_side_that_did_not_finish():
    (cut := side("old")).add_gap(Reason.LIMIT, "the tests ran out of time")
    for old in (cut, None):
        assert "examined" not in compare(old, side("new"), needs_repair=False)
