"""Made-up advisories in OSV's format, and repositories to audit."""

import gzip
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from chores.audit import report
from sandbox.decisions import Decisions
from sandbox.ecosystems import every, osv_scanner
from sandbox.tests.git_helpers import commit

NOW = datetime(2030, 1, 10, tzinfo=UTC)
# scripts/test puts it there.
osv_scanner.PROGRAM = Path(__file__).parents[2] / "build/osv-scanner/osv-scanner"


def osv_names():
    return [ecosystem.osv_name for ecosystem in every()]


def events(text):
    """Reads "introduced=0 fixed=1.0"."""
    return [dict([pair.split("=")]) for pair in text.split()]


def advisory(id, ecosystem, name, span="", *, kind=None, versions=(), **fields):
    kind = kind or (
        "SEMVER" if ecosystem in ("npm", "crates.io", "Go") else "ECOSYSTEM"
    )
    entry = {"package": {"ecosystem": ecosystem, "name": name}}
    if span:
        entry["ranges"] = [{"type": kind, "events": events(span)}]
    if versions:
        entry["versions"] = list(versions)
    return {"id": id, "summary": f"A flaw in {name}", "affected": [entry]} | fields


def write_databases(directory, records, ecosystems=None, newest=NOW, **header):
    """In the format that the loader gives a step."""
    for ecosystem in osv_names() if ecosystems is None else ecosystems:
        about = {"ecosystem": ecosystem, "newest": newest.isoformat()}
        lines = [json.dumps(about | header)]
        for record in [
            advisory("OTHER-1", ecosystem, "other", "introduced=0"),
            *records,
        ]:
            package = record["affected"][0]["package"]
            if package["ecosystem"] == ecosystem:
                lines.append(f"{package['name']}\t{json.dumps(record)}")
        content = "".join(line + "\n" for line in lines).encode()
        (directory / f"osv-{ecosystem}.gz").write_bytes(gzip.compress(content))


def load(vault, records):
    """As OSV publishes them: a flat zip, with one file for each record."""
    archive = vault.directory / "all.zip"
    modified = {"modified": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    with zipfile.ZipFile(archive, "w") as zipped:
        for record in records:
            zipped.writestr(f"{record['id']}.json", json.dumps(record | modified))
    vault.run("osv", "load", archive)


def rerun(directory, declined=(), seconds=3600, together=()):
    decisions = Decisions({"declined": declined, "rejected_together": together})
    return report.run(directory / "repo", directory, decisions, NOW, seconds)


def audit(directory, files, records=(), declined=(), **databases):
    """Runs the tool with no sandbox, on `files` committed to directory/repo."""
    commit(directory / "repo", files, force=True)
    write_databases(directory, records, **databases)
    return rerun(directory, declined)


def places(result):
    return sorted((row["path"], row["line"], row["rule"]) for row in result["findings"])


CHECKABLE = {"ok/requirements.txt": "safe==1.0\n"}
GIT, PATH = "1 package from Git or a URL: a", "1 package from a local path: a"
FLAWED = [
    advisory(f"A-{ecosystem}", ecosystem, "a", "introduced=0 fixed=2.0.0")
    for ecosystem in osv_names()
]
# Each has the fixed version, and must not speak for a manifest that has another.
DECOYS = {
    "requirements.txt": "a==2.0.0",
    "yarn.lock": 'a@^2:\n  version "2.0.0"',
    "decoy/package.json": '{"name": "a"}',
    ".gitignore": "*",
    ".gitattributes": "* export-ignore binary",
}


def toml_lock(source):
    return f'[[package]]\nname = "a"\nversion = "1.0"\n{source}\n'


def reasons(result):
    return [row["reason"] for row in result["incomplete"]]


def only_gap(directory, path, text):
    """What the audit says that it could not check, if that is one thing about the file."""
    result = audit(directory, CHECKABLE | {path: text})
    (skipped,) = result["skipped"]
    assert path in skipped
    assert [row["detail"] for row in result["incomplete"]] == [skipped]
    assert result["summary"].startswith("**The audit is incomplete**")
    return skipped


def flawed_lines(directory, path, text):
    """Where the audit finds a version of the package `a` that is below 2.0.0."""
    findings = audit(directory, DECOYS | {path: text}, FLAWED)["findings"]
    assert {finding["severity"] for finding in findings} <= {"medium"}
    return [(finding["path"], finding["line"]) for finding in findings]
