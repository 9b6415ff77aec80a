"""Which bumps the `bump` chore tries, and how it finds those that work."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from audit_samples import advisory, write_databases
from harness import need
from packaging.version import Version

from chores.bump.advisories import Advisories
from chores.bump.bisection import Outcome, Verdict, find_working_set
from chores.bump.choose import DECLINED, choose, is_major
from chores.bump.rules import Rules
from sandbox import ToolError
from sandbox.ecosystems import cargo
from sandbox.ecosystems.npm import semver
from sandbox.ecosystems.python import ECOSYSTEM as PYTHON
from sandbox.ecosystems.updates import Bump, Candidates, IndexView, Release
from sandbox.ecosystems.versions import SemVer

NO_ADVISORIES = Advisories(Path("/nonexistent"), ())
PROJECT = SimpleNamespace(ecosystem=PYTHON, label="Python")
NEWER = [
    Release(Version(each), None, False, "", has_dated_index=False)
    for each in ("1.1", "1.2", "2.0", "3.0")
]


def chosen(declined=(), **bump):
    offer = Candidates("a-b", Version("1.0"), NEWER, {})
    choice = choose(
        [(PROJECT, offer)],
        Rules({"bump": bump, "declined": declined}),
        NO_ADVISORIES,
    )
    return [str(each.new) for each in choice.together], [
        str(each.new) for each in choice.majors
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, (["1.2"], ["3.0"])),
        ({"majors": "together"}, (["3.0"], [])),
        ({"ignore": ["A_B"]}, ([], [])),
        ({"ignore": ["a-*"]}, ([], [])),
        ({"ignore": ["a"]}, (["1.2"], ["3.0"])),
        ({"ignore": ["a.b >=1.2,<4"]}, (["1.1"], [])),
        ({"min_age_days": 1}, ([], [])),
        ({"declined": ["a_b@1.2.0"]}, ([], ["3.0"])),
        ({"declined": ["a-b@1.1"]}, (["1.2"], ["3.0"])),
        ({"declined": ["a-b@3.0"], "majors": "together"}, (["1.2"], [])),
    ],
)
def test_the_rules(rules, expected):
    assert chosen(**rules) == expected


def release(version, hours):
    published = hours and datetime.now(UTC) - timedelta(hours=hours)
    return Release(Version(version), published, False, "")


def choice_among(directory, ages, spans=(), **settings):
    """Version 1.0 of `a` is in use. Its newer ones have these ages, in hours."""
    records = [advisory(id, "PyPI", "a", span) for id, span in dict(spans).items()]
    write_databases(directory, records, ["PyPI"] * bool(spans))
    offer = Candidates("a", Version("1.0"), [release(*row) for row in ages.items()], {})
    advisories = Advisories(directory, [(PYTHON, "a")])
    return choose([(PROJECT, offer)], Rules(settings), advisories)


def versions(bumps):
    return " ".join(str(bump.new) for bump in bumps)


FIX = {"A": "introduced=0 fixed=1.2"}


@pytest.mark.parametrize(
    ("ages", "spans", "bump", "taken"),
    [
        ({"1.1": 1}, {}, {}, ""),
        ({"1.1": 73, "1.2": 71}, {}, {}, "1.1"),
        ({"1.1": 73, "1.2": None}, {}, {}, "1.1"),
        ({"1.1": 1}, {}, {"min_age_days": 0}, "1.1"),
        ({"1.1": 99, "1.2": 2, "1.3": 1}, FIX, {}, "1.2"),
        ({"1.2": 1}, FIX, {"min_age_days": 30}, "1.2"),
        ({"1.2": 99, "1.3": 1, "2.0": 1}, FIX, {}, "1.2"),
        ({"1.2": 99, "1.3": 1}, FIX | {"B": "introduced=0 fixed=1.3"}, {}, "1.3"),
        ({"2.0": 1}, FIX, {}, "2.0"),
        ({"1.1": 1}, FIX, {}, ""),
        ({"1.2": 1}, {"A": "introduced=1.1 fixed=1.2"}, {}, ""),
        ({"1.2": 1}, FIX | {"MAL-1": "introduced=1.2"}, {}, ""),
        ({"1.2": 1}, FIX, {"ignore": ["a"]}, ""),
    ],
)
def test_a_release_waits_three_days_unless_it_is_the_fix(
    tmp_path, ages, spans, bump, taken
):
    choice = choice_among(tmp_path, ages, spans, bump=bump)
    assert versions(choice.together + choice.majors) == taken


def test_it_is_said_when_neither_advisories_nor_dates_can_be_known(tmp_path):
    assert choice_among(tmp_path, {"1.1": 99}).database_errors == []
    assert choice_among(tmp_path, {"1.1": 1}).database_errors == [
        "no PyPI database is loaded"
    ]
    offer = Candidates("a", Version("1.0"), NEWER[:1], {})
    choice = choose([(PROJECT, offer)], Rules({}), NO_ADVISORIES)
    assert versions(choice.undated) == "1.1"


@pytest.mark.parametrize(
    ("version", "together", "again"),
    [("1.2", True, True), ("1.2", False, False), ("1.1", True, False)],
)
def test_only_a_fix_that_nobody_judged_alone_comes_back(
    tmp_path, version, together, again
):
    keys = [f"a@{version}"]
    choice = choice_among(
        tmp_path, {version: 99}, FIX, declined=keys, rejected_together=keys * together
    )
    assert (versions(choice.repeated_fixes), choice.together) == (version * again, [])
    assert choice.held == ({} if again else {f"a {version}": DECLINED})


def test_a_young_release_is_hidden_only_where_it_could_reach_the_patch():
    rules, young = Rules({}), release("1.1", 1)
    pinned = IndexView({"a": {Version("1.0")}}, pins_new_packages=False)
    assert rules.hides(PYTHON, "a", young, IndexView())
    assert rules.hides(PYTHON, "a", young, pinned)
    assert not rules.hides(PYTHON, "b", young, pinned)


def test_an_ignore_rule_may_have_an_npm_range():
    need(shutil.which("npm"), "npm")
    assert chosen(ignore=["a-b@3.x || ~1.2"]) == (["1.1"], ["2.0"])
    semver.stop()


@pytest.mark.parametrize(
    "bump", [{"ignore": ["a=>2"]}, {"ignore": [""]}, {"majors": "all"}]
)
def test_a_mistaken_setting_is_named(bump):
    with pytest.raises(ToolError, match=f"bump.{next(iter(bump))} in gateway.toml"):
        Rules({"bump": bump})


@pytest.mark.parametrize(
    ("old", "new", "major"),
    [
        ("1.0", "1.9", False),
        ("1.9", "2", True),
        ("0.1", "0.2", True),
        ("0.1", "0.1.5", False),
        ("2023.7", "2024.1", False),
    ],
)
def test_what_counts_as_a_major(old, new, major):
    assert is_major(Version(old), Version(new)) == major


def bisected(names, judge):
    trials = []

    def trial(bumps):
        trials.append({bump.name for bump in bumps})
        return Verdict(judge(trials[-1]))

    kept, dropped = find_working_set(
        [Bump(PYTHON, name, Version("1"), False, ()) for name in names], trial
    )
    assert not kept or {bump.name for bump in kept} in trials
    return {bump.name: dropped[bump].outcome for bump in dropped}, len(trials)


def test_one_trial_is_enough_when_all_is_well():
    assert bisected("abcdefgh", lambda _: Outcome.WORKS) == ({}, 1)


@pytest.mark.parametrize("culprit", "aip")
def test_one_that_breaks_among_sixteen_takes_at_most_nine_trials(culprit):
    dropped, trials = bisected(
        "abcdefghijklmnop", lambda s: Outcome.BREAKS if culprit in s else Outcome.WORKS
    )
    assert dropped == {culprit: Outcome.BREAKS} and trials <= 9


def test_two_that_break_only_together_are_not_both_kept():
    dropped, _ = bisected(
        "abcd", lambda s: Outcome.BREAKS if {"a", "d"} <= s else Outcome.WORKS
    )
    assert dropped == {"d": Outcome.BREAKS}


def test_two_that_resolve_only_together_are_both_kept():
    def judge(some):
        return (
            Outcome.CONFLICTS
            if "b" in some or len(some & {"a", "d"}) == 1
            else Outcome.WORKS
        )

    assert bisected("abcd", judge)[0] == {"b": Outcome.CONFLICTS}


def test_none_is_blamed_when_time_runs_out_before_the_culprit_is_found():
    dropped, _ = bisected(
        "abcd", lambda s: Outcome.BREAKS if len(s) == 4 else Outcome.OUT_OF_TIME
    )
    assert dropped == dict.fromkeys("abcd", Outcome.OUT_OF_TIME)


@pytest.mark.parametrize(
    "version", ["1.2.0+c.1", "v1.0.1-0.20200101000000-0123456789ab"]
)
def test_a_rule_applies_to_any_spelling_of_a_crate_and_any_semantic_version(version):
    for rule, applies in (("serde_json>1", True), ("serde_json<1", False)):
        rules = Rules({"bump": {"ignore": [rule]}})
        assert rules.ignores(cargo.ECOSYSTEM, "serde_json", SemVer(version)) == applies
