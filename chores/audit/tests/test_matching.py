"""Which versions an OSV record covers, and how its advisory is reported."""

import pytest
from audit_samples import advisory, audit

from chores.audit import severity
from chores.audit.records import Record
from sandbox.ecosystems.python import ECOSYSTEM as PYTHON

CRITICAL = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
NETWORK_4 = "AV:N/AC:L/AT:N/PR:N/UI:N"
PIN = {"requirements.txt": "a==1.0\n"}


@pytest.mark.parametrize(
    ("span", "inside", "outside"),
    [
        ("introduced=0 fixed=1.0", "0.dev0 0.9 1.0rc1", "1.0 1.0.0 1.0.post1 1!0.1"),
        ("introduced=1 last_affected=2", "1 2.0 2+cpu", "0.9 2.0.1"),
        ("fixed=4 introduced=3 fixed=2 introduced=1", "1 3.5", "0.5 2 2.5 4"),
        ("introduced=2 introduced=1 fixed=2", "1 2 9", "0.5"),
        ("last_affected=1 introduced=1", "1", "0.9 1.1"),
        ("introduced=0 limit=2 limit=3", "2.5", "3 4"),
        ("introduced=1 limit=2 limit=*", "9", "0.5"),
    ],
)
def test_a_range_follows_the_schema(span, inside, outside):
    record = Record(advisory("A", "PyPI", "a", span), PYTHON, "a")
    expected = dict.fromkeys(inside.split(), True) | dict.fromkeys(
        outside.split(), False
    )
    assert {version: record.affects(version) for version in expected} == expected


def test_the_type_of_a_range_sets_the_order():
    answers = [
        Record(
            advisory("A", "PyPI", "a", "introduced=0 fixed=1.0.0", kind=kind),
            PYTHON,
            "a",
        ).affects("1.0.0-1")
        for kind in ("SEMVER", "ECOSYSTEM")
    ]
    assert answers == [True, False]


@pytest.mark.parametrize(
    ("record", "found", "gap"),
    [
        (advisory("A", "PyPI", "a", versions=["1.0.0"]), True, ""),
        (advisory("A", "PyPI", "a", versions=["1.1"]), False, ""),
        (advisory("A", "PyPI", "a", "introduced=2", versions=["1.0"]), True, ""),
        (advisory("A", "PyPI", "a", "introduced=0", withdrawn="2029-01-01"), False, ""),
        (advisory("A", "npm", "a", "introduced=0"), False, ""),
        (advisory("A", "PyPI", "a", "introduced=0", kind="GIT", versions=["v1.0"]), True, ""),
        (advisory("A", "PyPI", "a", "introduced=0", kind="GIT", versions=["2"]), False, "compared with A"),
        (advisory("A", "PyPI", "a", "introduced=0 fixed=next-year"), False, "compared with A"),
        (advisory("A", "PyPI", "a", "fixed=2"), False, "compared with A"),
        (advisory("A", "PyPI", "a", "introduced=0", severity=[1]), False, "malformed record"),
    ],
)  # fmt: skip
def test_a_record_matches_or_clears_or_is_named(tmp_path, record, found, gap):
    result = audit(tmp_path, PIN, [record])
    assert len(result["findings"]) == found
    assert [gap in row for row in result["skipped"]] == [True] * bool(gap)


def test_aliases_merge_through_a_third_record_and_upstream_does_not(tmp_path):
    span = "introduced=0 fixed=1.1 introduced=2 fixed=2.1"
    records = [
        advisory("PYSEC-1", "PyPI", "a", span, aliases=["CVE-1"]),
        advisory("GHSA-1", "PyPI", "a", span, database_specific={"severity": "HIGH"}),
        advisory(
            "X-1", "PyPI", "A", "introduced=0 fixed=1.2", aliases=["GHSA-1", "CVE-1"]
        ),
        advisory(
            "Y-1", "PyPI", "a", "introduced=0 last_affected=3", upstream=["CVE-1"]
        ),
    ]
    result = audit(tmp_path, PIN, records)
    use = (
        "Whether it is imported is unknown: no import of `a` was found, "
        "but its modules may have other names."
    )
    assert [(row["severity"], row["message"]) for row in result["findings"]] == [
        (
            "high",
            f"a 1.0: GHSA-1 (CVE-1, PYSEC-1, X-1). Fixed in 1.2. A flaw in a. {use}",
        ),
        (
            "medium",
            "a 1.0: Y-1 (CVE-1). No fixed version is named; the last affected one is 3. "
            f"A flaw in a. {use} The advisory gives no severity.",
        ),
    ]
    assert "2 advisories (1 high, 1 unrated)" in result["summary"]


@pytest.mark.parametrize(
    ("vector", "level"),
    [
        (CRITICAL, "critical"),
        ("CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N", "medium"),
        ("CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H/E:U", "critical"),
        ("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N", "info"),
        (f"CVSS:4.0/{NETWORK_4}/VC:L/VI:L/VA:L/SC:N/SI:N/SA:N", "medium"),
        (f"{NETWORK_4}/VC:L/VI:L/VA:L/SC:N/SI:N/SA:N", "medium"),
        (f"CVSS:4.0/{NETWORK_4}/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N", "high"),
        (f"CVSS:4.0/{NETWORK_4}/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:U/CR:X", "critical"),
        ("(AV:N/AC:L/Au:N/C:C/I:C/A:C)", "high"),
    ],
)
def test_a_vector_is_rated_by_its_base_score(vector, level):
    assert severity.rate([], [vector]) == level


@pytest.mark.parametrize("vector", ["CVSS:3.1/AV:N", "CVSS:4.0/AV:N", "9.8", "", "/:"])
def test_what_is_no_vector_is_unrated(vector):
    assert severity.rate([], [vector]) == ""


def test_a_label_wins_and_then_the_graver_vector():
    low_3 = "CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N"
    high_4 = f"CVSS:4.0/{NETWORK_4}/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N"
    assert severity.rate(["MODERATE"], [CRITICAL]) == "medium"
    assert severity.rate([""], [high_4, CRITICAL]) == "critical"
    assert severity.rate([""], [high_4, low_3]) == "high"


def test_malware_is_critical_and_a_notice_is_not_a_flaw(tmp_path):
    source = 'source = "registry+x/crates.io-index"'
    lock = "".join(
        f'[[package]]\nname = "{x}"\nversion = "1.0.0"\n{source}\n' for x in "abc"
    )
    title = "It is unmaintained"
    records = [
        advisory("MAL-1", "crates.io", "a", "introduced=0"),
        advisory("RUSTSEC-1", "crates.io", "b", "introduced=0", summary=title),
        advisory(
            "RUSTSEC-2",
            "crates.io",
            "c",
            "introduced=0",
            summary=title,
            aliases=["CVE-1"],
        ),
    ]
    result = audit(tmp_path, {"Cargo.lock": lock}, records)
    assert {row["rule"]: row["severity"] for row in result["findings"]} == {
        "MAL-1": "critical",
        "RUSTSEC-1": "info",
        "RUSTSEC-2": "medium",
    }
    assert "No longer maintained: `b`." in result["summary"]


def test_a_summary_loses_hidden_text_and_links_and_ends_at_a_word(tmp_path):
    summary = ("See\u202e\nhttps://a.invalid/x " + "lengthy " * 30)[:198]
    records = [advisory("A", "PyPI", "a", "introduced=0", summary=summary)]
    message = audit(tmp_path, PIN, records)["findings"][0]["message"]
    assert "See a.invalid/x lengthy" in message and " lengthy… " in message
