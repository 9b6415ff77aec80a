"""The limits that the `bump` chore's page states: at each one, and just past it."""

import gzip
import io
from datetime import timedelta
from types import SimpleNamespace

import pytest
from audit_samples import NOW
from packaging.version import Version

from chores.bump import discover, fetch, rules
from chores.bump.bisection import Outcome, Verdict
from chores.bump.plan import Plan
from sandbox.ecosystems import upstream
from sandbox.ecosystems.errors import Unavailable
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.python import ECOSYSTEM as PYTHON
from sandbox.ecosystems.updates import Bump, Release
from sandbox.tests.limit_helpers import at_and_past, names

MIB = 2**20


@at_and_past
def test_bump_projects(tmp_path, past):
    for number in range(30 + past):
        (tmp_path / f"p{number}").mkdir()
        (tmp_path / f"p{number}/requirements.txt").write_text("a==1\n")
    found = discover.discover(tmp_path)
    assert len(found.projects) == 30
    assert names("Past the limit of 30 projects", map(str, found.gaps)) == past


@at_and_past
def test_bump_a_manifest(tmp_path, past):
    (tmp_path / "package.json").write_text("{}".ljust(16 * MIB + past))
    found = discover.discover(tmp_path)
    assert len(found.projects) == 1 - past
    assert names("larger than 16 MiB: package.json", map(str, found.gaps)) == past


@at_and_past
def test_bump_the_age_of_a_release(monkeypatch, past):
    monkeypatch.setattr(rules, "datetime", SimpleNamespace(now=lambda _: NOW))
    published = NOW - timedelta(days=7, seconds=-past)
    why = rules.Rules({"bump": {"min_age_days": 7}}).too_young(
        Release(None, published, False, "")
    )
    assert why == "less than 7 days old" * past


def test_bump_majors_that_are_made_ready(monkeypatch):
    monkeypatch.setattr(fetch, "resolve", lambda *_: Verdict(Outcome.WORKS))
    monkeypatch.setattr(fetch, "download", lambda *_: None)
    project = SimpleNamespace(moves=bool, repository=lambda *_: "")
    monkeypatch.setattr(fetch, "_moves_others", lambda *_: False)
    plan = Plan(discover.Discovery([project]), rounds=[["the minor updates"]])
    majors = [Bump(PYTHON, name, Version("2"), True, ()) for name in "abcdefghi"]
    plan.choice.majors = majors
    fetch._prepare_majors(plan, None)
    assert plan.rounds[1:] == [[major] for major in majors[:8]]


@pytest.fixture
def index():
    return upstream.Upstream("python_index", "https://index.invalid", Deadline())


def test_bump_an_index_page_counts_unpacked(index, monkeypatch):
    def page(size):
        response = io.BytesIO(gzip.compress(bytes(size), 1))
        response.headers, response.url = {"Content-Encoding": "gzip"}, ""
        monkeypatch.setattr(index, "_get", lambda url, headers, read: read(response))
        return index.page("https://index.invalid/a", "*/*")[0]

    assert len(page(64 * MIB)) == 64 * MIB
    with pytest.raises(Unavailable, match="larger than 64 MiB"):
        page(64 * MIB + 1)


def test_bump_a_package(index, tmp_path):
    def download_last_byte(size):
        """What comes before it is a hole in the file."""
        source = SimpleNamespace(read=io.BytesIO(b"x").read, length=0)
        with (tmp_path / "a.whl").open("wb") as file:
            file.seek(size - 1)
            index._copy(source, file, "a.whl")

    download_last_byte(2**30)
    with pytest.raises(Unavailable, match="a.whl is larger than 1024 MiB"):
        download_last_byte(2**30 + 1)
    (tmp_path / "a.whl").unlink()
