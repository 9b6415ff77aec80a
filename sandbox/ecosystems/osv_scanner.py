"""Runs osv-scanner, offline, on copies of files that we choose.

It never sees the repository, so no osv-scanner.toml, .gitignore or link reaches it.
"""

import json
import subprocess
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from sandbox.wording import one_line

PROGRAM = Path("/opt/osv-scanner/osv-scanner")
# So that nothing is looked up, and nothing is left out.
_FLAGS = (
    *("--offline", "--no-resolve", "--no-ignore", "--all-packages", "--all-vulns"),
    *("--experimental-plugins=lockfile", "--no-call-analysis=all"),
    *("--format=json", "--verbosity=error", "--config=settings.toml"),
)
# Go would size itself for the host, and not for the step.
_LIMITS = {"GOMAXPROCS": "1", "GOMEMLIMIT": "200MiB"}
_NO_PACKAGES = 128


class Failed(Exception):
    """Completes "osv-scanner ..."."""


def _run(
    osv_name: str,
    files: Mapping[str, str],
    records: list[Any],
    arguments: list[str],
    seconds: float,
) -> dict[str, list[Any]]:
    """The packages of each file, matched against `records`."""
    if not PROGRAM.exists():
        raise Failed("is not in the sandbox's image")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        try:
            for path, text in files.items():
                (folder / "files" / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / "files" / path).write_text(text, "utf-8", "replace")
            (folder / "settings.toml").touch()
            (database := folder / "osv-scanner" / osv_name).mkdir(parents=True)
            with zipfile.ZipFile(database / "all.zip", "w") as archive:
                for number, record in enumerate(records):
                    archive.writestr(f"{number}.json", json.dumps(record))
            done = subprocess.run(
                [PROGRAM, "scan", "source", *_FLAGS, *arguments],
                cwd=folder,
                env=_LIMITS | {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": name},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise Failed("ran out of time (a larger profile gives more)") from None
        except OSError as error:
            raise Failed(f"could not be run: {error.strerror}") from error
    if done.returncode == _NO_PACKAGES:
        return {}
    try:
        return {
            row["source"]["path"].removeprefix(f"{folder}/files/"): row["packages"]
            for row in json.loads(done.stdout)["results"] or ()
        }
    except (ValueError, LookupError) as error:
        said = one_line(done.stderr.decode(errors="replace"), 200)
        raise Failed(f"failed with status {done.returncode}: {said}") from error


def extract(
    osv_name: str, files: Mapping[str, str], seconds: float
) -> dict[str, list[tuple[str, str]]]:
    """The names and versions in each file. What it cannot read, it silently leaves out."""
    found = _run(osv_name, files, [], ["--recursive", "files"], seconds)
    return {
        path: [
            (package["name"], package["version"])
            for package in (row["package"] for row in rows)
            if package["ecosystem"] == osv_name
        ]
        for path, rows in found.items()
    }


def _sort_each(
    osv_name: str, lists: list[list[str]], seconds: float
) -> list[list[str]]:
    """It has no command for this, but prints a record with each range's events sorted."""
    package = {"name": "a", "ecosystem": osv_name}
    events = [[{"fixed": text} for text in texts] for texts in lists]
    ranges = [
        {"type": "ECOSYSTEM", "events": each}
        for each in [*events, [{"introduced": "0"}]]
    ]
    record = {"id": "A-1", "affected": [{"package": package, "ranges": ranges}]}
    query = {"results": [{"packages": [{"package": package | {"version": "1"}}]}]}
    files, arguments = {"a": json.dumps(query)}, ["--lockfile=osv-scanner:files/a"]
    try:
        ((row,),) = _run(osv_name, files, [record], arguments, seconds).values()
        ranges = row["vulnerabilities"][0]["affected"][0]["ranges"]
    except (ValueError, LookupError) as error:
        raise Failed(f"cannot order the versions of {osv_name}") from error
    return [[event["fixed"] for event in each["events"]] for each in ranges[:-1]]


def rank(osv_name: str, versions: Iterable[str], seconds: float) -> dict[str, int]:
    """Numbers the versions in OSV's order. Two spellings of one version get one number."""
    (ordered,) = _sort_each(osv_name, [sorted({*versions, "1"} - {""})], seconds / 2)
    # Sorting leaves two equal neighbours as they were given.
    pairs = [[high, low] for low, high in pairwise(ordered)]
    ranks = {ordered[0]: 0}
    for pair, after in zip(
        pairs, _sort_each(osv_name, pairs, seconds / 2), strict=True
    ):
        ranks[pair[0]] = ranks[pair[1]] + (pair != after)
    return ranks
