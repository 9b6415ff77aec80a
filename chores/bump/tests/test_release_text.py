"""What a proposal says of a release: its notes and its age."""

from datetime import UTC, datetime, timedelta

import pytest
from packaging.version import Version

from chores.bump.changelog import excerpt, shortened
from chores.bump.release_text import age_of, notes_paragraphs
from sandbox.ecosystems.python import ECOSYSTEM as PYTHON
from sandbox.ecosystems.updates import Bump


def between(text):
    return excerpt(text, Version("1.0"), Version("1.2"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "heading",
    [
        "## [{}] - 2020-01-02",
        "# v{}",
        "## widget {} (2020-01-02)",
        "Version {}\n-----------\n\nReleased 2020-01-02",
        "What's new in {}\n=================",
        "**{}**",
        "{} / 2020-01-02\n===",
    ],
)
def test_only_the_part_between_the_versions_is_taken(heading, newline):
    body = "\n\n### Drop Python 3.8\n\n- Change of\n  number {0}.\n* Other {0}\n\n  In more words.\n\n### Contributors\n\n- Some One\n\n"
    text = "# Changelog\n\nAll of it.\n\n" + "".join(
        (heading + body).replace("{}", "{0}").format(version)
        for version in ("2.0", "1.2", "1.1", "1.0")
    )
    assert between(text.replace("\n", newline)) == [
        f"{version}: {entry}"
        for version in ("1.2", "1.1")
        for entry in (f"Change of number {version}.", f"Other {version}")
    ]


@pytest.mark.parametrize(
    ("entry", "shown"),
    [
        ("Fixes #12 in [the parser](https://a.invalid/x).", "Fixes in the parser."),
        ("Use ``a`` (:issue:`3`, GH-4), see https://a.invalid", "Use a, see"),
        ("Let `f([1])` call `g()`", "Let f([1]) call g()"),
        ("[#1](u), [#2](u): Fix it, #3, #4, #5", "Fix it"),
        ("Closes a/b#1 [skip ci] now", "Closes skip ci now"),
        ("``` ends\u202e the block", "ends the block"),
    ],
)
def test_an_entry_can_neither_link_nor_act(entry, shown):
    assert between(f"# 1.1\n- {entry}\n") == [f"1.1: {shown}"]


def test_what_may_break_is_quoted_first():
    entries = ["A typo", "Faster", "Removed x", "Docs"]
    assert shortened(entries, 2) == ["A typo", "Removed x", "And 2 more."]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://a.invalid/b/releases", "- `a`: `a.invalid/b/releases`"),
        ("https://a.invalid/`[x](y)", "No release notes were found for `a`."),
        ("https://good.invalid@a.invalid/", "No release notes were found for `a`."),
        ("javascript:alert(1)", "No release notes were found for `a`."),
    ],
)
def test_an_address_stays_text(url, shown):
    bump = Bump(PYTHON, "a", Version("2"), False, ())
    assert list(notes_paragraphs([bump], {bump: (url, [])}))[-1] == shown


@pytest.mark.parametrize(
    ("days", "age"),
    [(0.5, "under a day"), (1, "1 day"), (99, "99 days"), (400, "13 months")],
)
def test_the_age(days, age):
    assert age_of(datetime.now(UTC) - timedelta(days=days)) == age


def test_a_version_in_a_block_of_code_starts_no_notes():
    readme = "# Tool\n\n```sh\n# A version:\nget /tool/1.2/setup\n```\n\nOr use pip."
    assert between(readme) == []
    notes = "1.2\n````\n\n- It is faster.\n\n```\n# 0.9\n```\n\n- It is smaller."
    assert between(notes) == ["1.2: It is faster.", "1.2: It is smaller."]


@pytest.mark.parametrize("rest", ["1.2.", "1.2**. It is old.", "1.2 or any later one."])
def test_a_wrapped_sentence_starts_no_notes(rest):
    text = f"1.2\n- It is new.\n0.2\nIt needs Rust\n{rest}\n\n- It is ancient."
    assert between(text) == ["1.2: It is new."]
