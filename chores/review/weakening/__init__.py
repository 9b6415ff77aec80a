"""Finds the guards that a change removes or weakens.

`edits` pairs each touched function with its new version, and `moved` those that went
elsewhere. `conditions` and `calls` list the guards of both. Of the lost ones, `judging`
drops those that moved or were replaced, `survival` those whose code went too, and
`needless` those with nothing left to do. `swaps` and `bypasses` find the other losses.
"""

import itertools
from collections.abc import Iterable

from chores.review import production
from chores.review.coverage import LIMIT, Coverage
from chores.review.findings import SEVERITIES, Finding
from chores.review.repository import Repository
from chores.review.weakening import bypasses, edits, moved, swaps, wording
from chores.review.weakening.edits import Edit, File
from chores.review.weakening.guard import Loss
from chores.review.weakening.judging import Judge
from sandbox.change import FileChange

_OUT_OF_TIME = "time ran out before it was searched for weakened guards"


def _finding(edit: Edit, loss: Loss) -> Finding:
    assert edit.old and edit.new
    severity, what, risk = wording.KINDS[loss.kind]
    message = f"The change {loss.action} {what}"
    if number := loss.protected:
        message += f" that protected {wording.line(edit.new, number)} on line {number}"
    elif edit.old.name:
        message += f" in {wording.code(edit.old.name)}"
    line = loss.line
    message += f". {risk}. Restore it, unless other code now does its work."
    return Finding(
        edit.change.path,
        line,
        severity,
        message,
        loss.kind.value,
        range(line, line + 1),
    )


def _load(
    changes: Iterable[FileChange], repo: Repository, deadline: float, coverage: Coverage
) -> list[File]:
    files = []
    for change in changes:
        try:
            files.append(edits.load(change, repo, deadline))
        except TimeoutError:
            coverage.gap(change.path, LIMIT, _OUT_OF_TIME)
    return files


def scan(
    changes: list[FileChange], repo: Repository, deadline: float, coverage: Coverage
) -> list[Finding]:
    # A test's checks guard nothing. The author did not choose the old name.
    changes = [
        each
        for each in changes
        if not (production.is_test(each.old.path) and production.is_test(each.path))
    ]
    files = _load((c for c in changes if c.old.exists), repo, deadline, coverage)
    if any(edit.lost for file in files for edit in file.edits):
        # A new file matters only as a place to which code can move.
        added = (each for each in changes if not each.old.exists)
        files += _load(added, repo, deadline, coverage)
    every = [edit for file in files for edit in file.edits]
    try:
        moves = list(moved.rejoined(every))
    except TimeoutError:
        moves = []
        for edit in (each for each in every if not each.old):
            coverage.gap(edit.change.path, LIMIT, _OUT_OF_TIME)
    arrived = {edit.new for edit in moves}
    every = [edit for edit in every if edit.new and edit.new not in arrived] + moves
    judge = Judge(files, every)
    found: dict[tuple[str, int], Finding] = {}
    for edit in (each for each in every if each.old):
        path = edit.change.path
        try:
            for loss in itertools.chain(
                swaps.losses(edit), bypasses.losses(edit), judge.losses(edit)
            ):
                if (path, loss.line) not in found:
                    found[path, loss.line] = _finding(edit, loss)
        except TimeoutError:
            coverage.gap(path, LIMIT, _OUT_OF_TIME)
        else:
            coverage.examine(path, "Compared the guards of {} before and after.")
    return list(found.values())


def unreported(weakened: list[Finding], others: list[Finding]) -> list[Finding]:
    """Drops those on a line where a rule has already found as severe a flaw."""
    reported = {
        (each.path, each.line, severity)
        for each in others
        for severity in SEVERITIES[SEVERITIES.index(each.severity) :]
    }
    return [f for f in weakened if (f.path, f.line, f.severity) not in reported]
