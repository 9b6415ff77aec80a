"""Runs the chore's own code on many changes.

Starting semgrep takes longer than scanning a file. So a review that needs a scan is
put off, the scans of many reviews run together, and their results are kept for as long
as the rules stay the same.
"""

import functools
import json
import math
import pickle
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chores import review
from chores.review import calls, changed_files, semgrep, semgrep_scan
from chores.review.coverage import Coverage
from chores.review.repository import Repository
from review.cases import Case, digest
from review.clones import CACHE, Clone
from sandbox import ToolError
from sandbox.diff import parse

_NO_LIMIT = 3600
_AT_ONCE = 40
_engine_scan = semgrep.scan

Change = tuple[bytes, dict[str, bytes]]


class _NotScanned(Exception):
    pass


def _stored(folder: str, key: str) -> Path:
    (CACHE / folder).mkdir(parents=True, exist_ok=True)
    return CACHE / folder / digest(key)


def _store(file: Path, value: object) -> None:
    """Another run may be reading it."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        pickle.dump(value, draft)
    Path(draft.name).replace(file)


def _change(case: Case) -> Change:
    """The diff, and the new version of each file in it."""
    revisions = case.base, case.head, "--", *case.lines
    file = _stored("changes", repr((case.repository, revisions)))
    if not file.exists():
        clone = Clone(case.repository)
        names = clone.diff(
            "--name-only", "-z", "--diff-filter=d", "--ignore-submodules", *revisions
        )
        paths = names.decode().split("\0")[:-1]
        files = {path: clone.run("show", f"{case.head}:{path}") for path in paths}
        _store(file, (clone.diff(*revisions), files))
    change: Change = pickle.loads(file.read_bytes())
    return change


@functools.cache
def _version(language: str) -> str:
    rules = [
        f
        for f in semgrep.rule_files()
        if any(language in r["languages"] for r in f["rules"])
    ]
    code = [Path(str(each.__file__)).read_text() for each in (semgrep, calls)]
    return digest(json.dumps([rules, code, semgrep.ENGINE.stat().st_size]))


class _Scans:
    def __init__(self) -> None:
        self._wanted: dict[Path, semgrep.Target] = {}
        self._done: dict[Path, semgrep.Target] = {}

    def look_up(self, targets: list[semgrep.Target], deadline: float) -> None:
        is_complete = True
        for target in targets:
            key = (
                _version(target.language),
                target.language,
                target.suffix,
                target.offset,
            )
            file = _stored("scans", repr((key, target.content)))
            if file in self._done:
                vars(target).update(vars(self._done[file]))
            elif file.exists():
                vars(target).update(pickle.loads(file.read_bytes()))
            else:
                self._wanted[file], is_complete = target, False
        if not is_complete:
            raise _NotScanned

    def run(self) -> None:
        _engine_scan(list(self._wanted.values()), time.monotonic() + _NO_LIMIT)
        for file, target in self._wanted.items():
            # Any other failure may be the fault of a busy machine.
            if target.failure in ("", semgrep.UNPARSED):
                kept = ("matches", "unparsed", "failure", "taint_timed_out")
                _store(file, {name: getattr(target, name) for name in kept})
        self._done |= self._wanted
        self._wanted = {}


def _report(change: Change) -> dict[str, Any]:
    diff, files = change
    with tempfile.TemporaryDirectory() as folder:
        for path, content in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
        # So that a review is put off before its other stages have run for nothing.
        coverage, repository = Coverage(), Repository(Path(folder))
        loaded = changed_files.load(parse(diff), repository, math.inf, coverage)
        snippets = [snippet for file in loaded for snippet in file.snippets]
        semgrep_scan.scan_all(snippets, math.inf, coverage)
        return review.report(diff, Path(folder), _NO_LIMIT)


def reports(cases: list[Case]) -> Iterator[tuple[Case, dict[str, Any] | None]]:
    """A case whose commits cannot be had gets None."""
    for start in range(0, len(cases), _AT_ONCE):
        waiting, scans = cases[start : start + _AT_ONCE], _Scans()
        semgrep.scan = scans.look_up
        while waiting:
            batch, waiting = waiting, []
            for case in batch:
                try:
                    change = _change(case)
                except LookupError:
                    yield case, None
                    continue
                try:
                    yield case, _report(change)
                except _NotScanned:
                    waiting.append(case)
                except ToolError as error:
                    # The chore refuses the diff, so the task fails with no finding.
                    yield case, {"findings": [], "incomplete": [str(error)]}
            scans.run()
