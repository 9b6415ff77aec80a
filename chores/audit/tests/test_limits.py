"""The limits that the audit's page states: at each one, and just past it."""

from datetime import timedelta

import pytest
from audit_samples import NOW, advisory, audit, rerun

from chores.audit import report as audit_report
from sandbox import ToolError
from sandbox.ecosystems import scan
from sandbox.tests.limit_helpers import at_and_past, names, stop_clock


def test_audit_its_share_of_the_step(tmp_path, monkeypatch):
    audit(tmp_path, {"requirements.txt": "a==1\n"})
    stop_clock(monkeypatch, audit_report, 0)
    stop_clock(monkeypatch, scan, 40)
    assert rerun(tmp_path, seconds=100)["skipped"] == []
    stop_clock(monkeypatch, scan, 40.1)
    with pytest.raises(ToolError, match="not read in time.*requirements.txt"):
        rerun(tmp_path, seconds=100)


@at_and_past
def test_audit_the_age_of_a_database(tmp_path, past):
    newest = NOW - timedelta(days=7, seconds=past)
    result = audit(tmp_path, {"requirements.txt": "a==1\n"}, newest=newest)
    assert names("database is stale", result["skipped"]) == past


@at_and_past
def test_audit_findings_rows_and_gaps(tmp_path, past):
    packages = [f"p{number}" for number in range(50 + past)]
    records = [
        advisory(
            f"A-{number}", "PyPI", packages[number % len(packages)], "introduced=0"
        )
        for number in range(1000 + past)
    ]
    files = {f"d{number}/yarn.lock": "" for number in range(100 + past)}
    files["requirements.txt"] = "".join(f"{name}==1\n" for name in packages)
    result = audit(tmp_path, files, records)
    assert len(result["findings"]) == 1000
    assert result["summary"].count("\n| `p") == 50
    assert ("| and 1 more |" in result["summary"]) == past
    gaps = [row for row in result["skipped"] if "yarn.lock" in row]
    counted = [row for row in result["skipped"] if row not in gaps]
    assert len(gaps) == 100
    assert counted == ["1 more findings are not listed", "and 1 more"] * past
