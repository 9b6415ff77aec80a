"""Which updates go together, and which smaller steps stand in for one that fails."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.version import Version

from chores.bump import fetch
from chores.bump.advisories import Advisories
from chores.bump.bisection import Outcome, Verdict, find_working_set
from chores.bump.choose import Choice, choose
from chores.bump.families import in_step, related
from chores.bump.plan import Plan
from chores.bump.rules import Rules
from sandbox import ecosystems
from sandbox.ecosystems.python import ECOSYSTEM as PYTHON
from sandbox.ecosystems.updates import Bump, Candidates, Discovery, Release


def bumps(text):
    """Each goes from 1 to 2, or to the version after its colon."""
    rows = (word.partition(":") for word in text.replace("|", " ").split())
    uses = (("Python", Version("1")),)
    return [
        Bump(PYTHON, name, Version(new or "2"), True, uses) for name, _, new in rows
    ]


def groups(text):
    return [bumps(part) for part in text.split("|")]


@pytest.mark.parametrize(
    "text",
    [
        "boto3 botocore | bottle",
        "react react-dom | react-router:7",
        "@babel/core @babel/cli | @other/core",
        "@types/node | @types/react:3 react",
        "@babel/core @types/babel__core:3",
        "requests types-requests:3 | types-six",
        "django django-stubs:5",
        "pyyaml | pytest | py",
    ],
)
def test_what_is_never_parted(text):
    assert in_step(bumps(text)) == groups(text)


@pytest.mark.parametrize(
    "text",
    [
        "pytest pytest-cov:7 pytest-mock:4 | ruff",
        "django-cors:3 | django-filter:4",
        "@babel/core @babel/cli:3 | @types/a | @types/b",
    ],
)
def test_which_majors_share_a_patch(text):
    assert related(bumps(text), {}) == groups(text)


def test_majors_of_one_repository_share_a_patch():
    every = bumps("a b:3 c:4 d:5")
    repositories = dict(zip(every, ("forge/x/y", "forge/x/y", "", ""), strict=True))
    assert related(every, repositories) == groups("a b:3 | c:4 | d:5")


@pytest.mark.parametrize(
    ("culprit", "kept"),
    [
        ("botocore", "six types-six"),
        ("six", "boto3 botocore"),
        ("types-six", "boto3 botocore six"),
    ],
)
def test_bisection_parts_only_a_package_from_its_broken_types(culprit, kept):
    def trial(some):
        is_broken = any(bump.name == culprit for bump in some)
        return Verdict(Outcome.BREAKS if is_broken else Outcome.WORKS)

    found, _ = find_working_set(bumps("boto3 botocore six types-six"), trial)
    assert found == bumps(kept)


def test_the_smaller_steps_are_the_series_before_and_the_nearest():
    versions = [
        "1.0.1",
        "1.0.2",
        "1.1.0",
        "1.2.0",
        "1.2.1",
        "1.3.0",
        "1.3.1",
        "2.0",
        "2.5",
        "3.0",
        "3.1rc1",
    ]
    newer = [Release(Version(each), None, False, "", False) for each in versions]
    offer = Candidates("a", Version("1.0.0"), newer, {Version("1.2.1"): "unfit"})
    project = SimpleNamespace(ecosystem=PYTHON, label="Python")
    choice = choose([(project, offer)], Rules({}), Advisories(Path("/none"), ()))
    assert {
        str(bump.new): [str(step.new) for step in steps]
        for bump, steps in choice.older.items()
    } == {"1.3.1": ["1.2.0", "1.0.2"], "3.0": ["2.5"]}


def test_each_ecosystem_gets_a_patch_and_the_longest_waiting_goes_first(monkeypatch):
    monkeypatch.setattr(fetch, "_resolving", lambda _, bumps, mirror: bumps)
    rounds = []
    monkeypatch.setattr(fetch, "_add_round", lambda _, x, *rest: rounds.append(x))
    first, second, *_ = ecosystems.every()
    a, b, c = (
        Bump(ecosystem, name, Version("1.1"), False, ())
        for ecosystem, name in ((first, "a"), (first, "b"), (second, "c"))
    )
    published = {(second, "c", c.new): datetime(2020, 1, 1, tzinfo=UTC)}
    plan = Plan(Discovery(), Choice([a, b, c], published=published))
    fetch._prepare_together(plan, Rules({}), None)
    assert rounds == [[c], [a, b]]
