"""Compares the audit chore with osv-scanner, offline and on the same advisories.

--records is a folder with one folder of OSV records for each ecosystem, named as in OSV.
--projects is a folder of Git checkouts. docs/performance.md lists those that were used.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from chores.audit.check import check
from chores.audit.manifest_pins import add_manifests
from sandbox import ecosystems
from sandbox.ecosystems import osv_scanner
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan

BUILD = Path(__file__).parents[1] / "build"
SECONDS = 600
# The file, the package, its version, and the id of a record or "".
Row = tuple[str, str, str, str]


def load(records: Path, work: Path) -> None:
    """Gives both tools the same zips."""
    for folder in records.iterdir():
        (zipped := work / "osv-scanner" / folder.name).mkdir(parents=True)
        with zipfile.ZipFile(zipped / "all.zip", "w") as archive:
            for file in folder.glob("*.json"):
                archive.write(file, file.name)
    subprocess.run(
        [BUILD / "bin/agent-vault", "osv", "load", work / "osv-scanner"],
        env=os.environ | {"AGENT_VAULT_HOME": str(work)},
        stdout=sys.stderr,
        check=True,
    )
    for file in (work / "data/osv").iterdir():
        (work / f"osv-{file.name}").symlink_to(file)


def plain(version: str) -> str:
    """osv-scanner drops Go's "v", and writes `go 1.21` as 1.21.99."""
    return version.removeprefix("v").replace(".x", ".99")


def ours(project: Path, work: Path) -> set[Row]:
    with closing(Repository(project)) as repository:
        scan = Scan(repository, time.monotonic() + SECONDS)
        add_manifests(scan)
        outcome = check(scan, work, datetime.now(UTC), SECONDS)
    pins = (
        pin for listing in scan.listings.values() for pin in listing.pinned.values()
    )
    return {(x.path, x.package, plain(x.version), "") for x in pins} | {
        (place.path, place.package, plain(place.version), record.id)
        for verdict in outcome.affected
        for place in verdict.places
        for advisory in verdict.advisories
        for record in advisory.hits
    }


def theirs(project: Path, work: Path) -> set[Row] | None:
    """None if it crashed. A project's own osv-scanner.toml would hide advisories."""
    (settings := work / "settings.toml").touch()
    flags = [
        "--offline",
        "--no-resolve",
        "--no-ignore",
        "--all-packages",
        "--all-vulns",
    ]
    flags += ["--no-call-analysis=all", "--format=json", f"--config={settings}"]
    done = subprocess.run(
        [osv_scanner.PROGRAM, "scan", "source", *flags, "--recursive", project],
        env={"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(work)},
        capture_output=True,
    )
    if b"panic:" in done.stderr:
        return None
    normalize = {each.osv_name: each.normalize for each in ecosystems.every()}
    rows = set()
    for result in json.loads(done.stdout or '{"results": []}')["results"]:
        path = os.path.relpath(result["source"]["path"], project)
        for row in result["packages"]:
            package = row["package"]
            if package["ecosystem"] in normalize and package["version"]:
                name = normalize[package["ecosystem"]](package["name"])
                ids = ["", *(each["id"] for each in row.get("vulnerabilities", ()))]
                rows |= {(path, name, plain(package["version"]), each) for each in ids}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=Path, required=True)
    parser.add_argument("--projects", type=Path, required=True)
    options = parser.parse_args()
    osv_scanner.PROGRAM = BUILD / "osv-scanner/osv-scanner"
    table, total = [], Counter[int]()
    with tempfile.TemporaryDirectory() as name:
        load(options.records, work := Path(name))
        for project in sorted(options.projects.resolve().iterdir()):
            mine, other = ours(project, work), theirs(project, work)
            label = project.name + " (osv-scanner crashed)" * (other is None)
            other = other or set()
            for side, rows in ("audit", mine - other), ("osv-scanner", other - mine):
                for row in sorted(rows):
                    print(f"only {side}:", project.name, *row, file=sys.stderr)
            counts = [
                sum(bool(row[3]) == is_finding for row in rows)
                for is_finding in (False, True)
                for rows in (mine & other, mine - other, other - mine)
            ]
            total.update(dict(enumerate(counts)))
            table.append([label, *counts])
    heads = ["Project", "Packages: both", "Only audit", "Only osv-scanner"]
    heads += ["Matches: both", *heads[2:]]
    for cells in [heads, ["---"] * len(heads), *table, ["All", *total.values()]]:
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
