"""Which bumps the `bump` chore tries, and how it finds those that work."""

import shutil
from types import SimpleNamespace

import pytest
from agent_tools import ToolError
from agent_tools.bump.choose import choose, is_major
from agent_tools.bump.model import Bump, Offer, Release
from agent_tools.bump.npm import semver
from agent_tools.bump.rules import Rules
from agent_tools.bump.sift import Outcome, Verdict, sift
from harness import need
from packaging.version import Version

PROJECT = SimpleNamespace(ecosystem="Python", label="Python")
NEWER = [
    Release(Version(each), None, False, "") for each in ("1.1", "1.2", "2.0", "3.0")
]


def chosen(declined=(), **bump):
    offer = Offer("a-b", Version("1.0"), NEWER, {})
    choice = choose([(PROJECT, offer)], Rules({"bump": bump, "declined": declined}))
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


def sifted(names, judge):
    trials = []

    def trial(bumps):
        trials.append({bump.name for bump in bumps})
        return Verdict(judge(trials[-1]))

    kept, dropped = sift(
        [Bump("Python", name, Version("1"), False, ()) for name in names], trial
    )
    assert not kept or {bump.name for bump in kept} in trials
    return {bump.name: dropped[bump].outcome for bump in dropped}, len(trials)


def test_one_trial_is_enough_when_all_is_well():
    assert sifted("abcdefgh", lambda _: Outcome.WORKS) == ({}, 1)


@pytest.mark.parametrize("culprit", "aip")
def test_one_that_breaks_among_sixteen_takes_at_most_nine_trials(culprit):
    dropped, trials = sifted(
        "abcdefghijklmnop", lambda s: Outcome.BREAKS if culprit in s else Outcome.WORKS
    )
    assert dropped == {culprit: Outcome.BREAKS} and trials <= 9


def test_two_that_break_only_together_are_not_both_kept():
    dropped, _ = sifted(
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

    assert sifted("abcd", judge)[0] == {"b": Outcome.CONFLICTS}


def test_none_is_blamed_when_time_runs_out_before_the_culprit_is_found():
    dropped, _ = sifted(
        "abcd", lambda s: Outcome.BREAKS if len(s) == 4 else Outcome.OUT_OF_TIME
    )
    assert dropped == dict.fromkeys("abcd", Outcome.OUT_OF_TIME)
