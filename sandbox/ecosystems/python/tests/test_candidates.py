"""Which newer releases of an index suit a project."""

import json
from types import SimpleNamespace

import pytest
from packaging.version import Version

from chores.bump.advisories import Advisories
from chores.bump.choose import choose
from chores.bump.discover import discover
from chores.bump.rules import Rules
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.uv import PYTHON

OLD = {"upload-time": "2020-01-01T00:00:00Z"}


def choice(directory, requirement, releases, **bump):
    """`releases` has the fields of each version of `a` on the index's page."""
    files = [
        {"filename": f"a-{version}.tar.gz", "url": "a", "hashes": {}} | fields
        for version, fields in ({"1.0": OLD} | releases).items()
    ]
    page = json.dumps({"files": files}).encode()
    upstream = SimpleNamespace(
        url="https://a.invalid/", page=lambda url, _: (page, url)
    )
    mirror = SimpleNamespace(
        indexes={SimpleIndex.prefix: SimpleIndex(directory, upstream, None)}
    )
    (directory / "requirements.txt").write_text(requirement)
    (project,) = discover(directory).projects
    (found,) = project.candidates(mirror)
    return found, choose(
        [(project, found)], Rules({"bump": bump}), Advisories(directory, ())
    )


@pytest.mark.parametrize(
    ("version", "fields", "why"),
    [
        ("1.2", OLD | {"yanked": True}, ""),
        ("1.2rc1", OLD, ""),
        ("1.2", OLD | {"requires-python": ">=3.99"}, f"not for Python {PYTHON.rpartition('.')[0]}"),
        ("1.2", {}, "of unknown age, as the index gives none"),
        ("1.2", {"upload-time": "2999-01-01T00:00:00Z"}, "less than 7 days old"),
    ],
)  # fmt: skip
def test_an_unsuitable_release_is_passed_over(tmp_path, version, fields, why):
    _, chosen = choice(
        tmp_path, "a==1.0", {"1.1": OLD, version: fields}, min_age_days=7
    )
    assert [str(bump.new) for bump in chosen.together] == ["1.1"]
    assert chosen.held == ({f"a {version}": why} if why else {})


def test_a_range_that_admits_the_newest_release_is_up_to_date(tmp_path):
    found, chosen = choice(tmp_path, "a>=1", {"2.0": OLD})
    assert (found.current, chosen.together, chosen.majors) == (Version("2.0"), [], [])
