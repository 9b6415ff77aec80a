"""How versions are ordered."""

from sandbox.ecosystems import versions


def test_semver_precedence():
    rising = [
        "0.0.0-0",
        "v0.0.0-20290101000000-abcdef123456",
        "0.9.0",
        "1.0.0-2",
        "1.0.0-10",
        "1.0.0-alpha",
        "1.0.0-alpha.1",
        "1.0.0-alpha.beta",
        "1.0.0-rc.1",
        "1.0.0",
        "1.10",
        "v2.0.0+incompatible",
    ]
    assert sorted(reversed(rising), key=versions.semver) == rising
    assert versions.semver("v2.0.0+incompatible") == versions.semver("2.0.0")
