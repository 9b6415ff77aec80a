"""Cargo's requirements, by the examples of its reference."""

import pytest

from sandbox.ecosystems.cargo.requirements import admits, moved
from sandbox.ecosystems.versions import SemVer


@pytest.mark.parametrize(
    ("requirement", "inside", "outside"),
    [
        ("1.2.3", "1.2.3 1.9.0 1.2.3+a", "1.2.2 2.0.0 1.3.0-rc.1"),
        ("^0.2", "0.2.0 0.2.9", "0.1.9 0.3.0"),
        ("0.0.3", "0.0.3", "0.0.4"),
        ("0.0", "0.0.9", "0.1.0"),
        ("0", "0.9.0", "1.0.0"),
        ("~1.2.3", "1.2.9", "1.2.2 1.3.0"),
        ("~1", "1.9.0", "2.0.0"),
        ("1.2.*", "1.2.9", "1.3.0"),
        ("*", "0.0.1 9.0.0", "1.0.0-a"),
        ("= 1.2", "1.2.5", "1.3.0"),
        (">1.2, <=1.5", "1.3.0 1.5.9", "1.2.9 1.6.0"),
        ("1.0.0-beta.2", "1.0.0-beta.10 1.0.0 1.1.0", "1.0.0-beta.1 1.0.1-beta.3"),
    ],
)
def test_what_a_requirement_admits(requirement, inside, outside):
    assert all(admits(requirement, SemVer(each)) for each in inside.split())
    assert not any(admits(requirement, SemVer(each)) for each in outside.split())


@pytest.mark.parametrize(
    ("old", "version", "new"),
    [
        ("1.0.3", "1.5.0", "1.0.3"),
        ("1", "2.3.4", "2"),
        ("^0.8", "0.9.2", "^0.9"),
        ("0.0", "0.1.2", "0.1"),
        ("0.8.5", "0.9.2+c.1", "0.9.2"),
        ("= 1.2.3", "1.2.4", "= 1.2.4"),
        ("0.8.*", "0.9.2", "0.9.*"),
        (">=0.5, <0.8", "0.9.2", ">=0.5, <0.10"),
        (">=1.2.0, <2.0.0", "2.3.4", ">=1.2.0, <3.0.0"),
        (">=1, <=2.1", "2.3.4", ">=1, <=2.3"),
        ("=1.0.0-rc.1", "1.0.0", "=1.0.0"),
        ("1.0", "2.0.0-rc.1", "2.0.0-rc.1"),
    ],
)
def test_a_requirement_keeps_its_form(old, version, new):
    assert moved(old, SemVer(version)) == new and admits(new, SemVer(version))
