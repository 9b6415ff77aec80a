"""Says what a patch fixes, what it leaves, and why. The summary opens with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chores.audit.fixing.recheck import Flawed, recheck
from chores.audit.summary import MAX_ROWS, code
from sandbox import plural
from sandbox.wording import first_few, listed, one_line

UNTESTED = (
    "**It is untested**: nothing was installed or run, so the new versions may need a "
    "newer runtime or other updates."
)


@dataclass
class Patch:
    """What is proposed, which may be nothing."""

    files: dict[str, bytes] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    # A sentence on how it was tested.
    testing: str = UNTESTED
    # A remark on a fix, by the package and its flawed version.
    remarks: dict[tuple[str, str], str] = field(default_factory=dict)
    # Paragraphs on what else it changes.
    changes: list[str] = field(default_factory=list)
    # Sentences on the fixes that an earlier decision keeps out.
    held_back: list[str] = field(default_factory=list)

    def write(self, root: Path) -> None:
        for path, content in self.files.items():
            (root / path).write_bytes(content)


def _cell(text: str) -> str:
    return one_line(text, 400).replace("|", "\\|")


def _where(paths: list[str], has_several: bool) -> str:
    return f" in {first_few(map(code, paths), 3)}" * has_several


def _fixed(
    rows: list[Flawed], remarks: Mapping[tuple[str, str], str], has_several: bool
) -> str:
    table = [
        [
            code(row.name) + _where(row.files_fixed, has_several),
            _cell(row.version),
            _cell(listed(row.successors) or "removed"),
            _cell(listed(row.cleared, 3)),
            _cell(remarks.get((row.package, row.version), "")),
        ]
        for row in rows[: 4 * MAX_ROWS]
    ]
    columns = 5 if any(cells[-1] for cells in table) else 4
    heading = ["Package", "From", "To", "Clears", "Notes"]
    lines = [f"| {' | '.join(cells[:columns])} |" for cells in (heading, *table)]
    lines.insert(1, "|---" * columns + "|")
    more = len(rows) - len(table)
    return "\n".join(lines + [f"\nAnd {more} more."] * (more > 0))


def _why_left(row: Flawed) -> str:
    reasons = [one_line(why, 500).rstrip(".") for why in dict.fromkeys(row.reasons)]
    if unfixed := row.unfixed & row.remaining:
        reasons.append(f"no fix is known for {listed(unfixed, 5)}")
    return "; ".join(reasons) or "the patched files still have a flawed version"


def _left(rows: list[Flawed], has_several: bool) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        where = _where([path for path, left in row.left.items() if left], has_several)
        name = f"{code(row.name)} {one_line(row.version, 60)}"
        if row.cleared or len(row.remaining) > 1:
            name += f" ({len(row.remaining)}{' left' * bool(row.cleared)})"
        groups.setdefault((where, _why_left(row)), []).append(name)
    lines = [
        f"- {first_few(names, 10)}{where}: {why}."
        for (where, why), names in list(groups.items())[:MAX_ROWS]
    ]
    more = len(groups) - MAX_ROWS
    return "\n".join(lines + [f"- And {more} more."] * (more > 0))


def _paragraphs(
    flawed: list[Flawed], brought: list[Flawed], patch: Patch
) -> Iterator[str]:
    has_several = len({path for row in flawed for path in row.files}) > 1
    cleared = {x for row in flawed for x in row.cleared}
    left = {x for row in flawed for x in row.remaining}
    if patch.files:
        some = f" ({len(cleared & left)} of them not everywhere)" * bool(cleared & left)
        yield (
            f"**The patch clears {plural(len(cleared), 'advisory')}**{some}, as an audit "
            f"of the patched files shows. {patch.testing}"
        )
        yield _fixed([x for x in flawed if x.cleared], patch.remarks, has_several)
        yield from patch.changes
    for row in brought[:MAX_ROWS]:
        yield (
            f"**It brings in {code(row.name)} {one_line(row.version, 60)}, which has "
            f"{listed(row.advisories, 5)}.**"
        )
    if left:
        start = "Left" if patch.files else "There is no patch. Left"
        yield f"**{start}: {plural(len(left), 'advisory')}.**"
        yield _left([row for row in flawed if row.remaining], has_several)


def _title(fixed: list[Flawed]) -> str:
    names = sorted(
        {x.name if x.name.lower() == x.package else x.package for x in fixed}
    )
    versions = {version for row in fixed for version in row.successors}
    what = " and ".join(names) if 0 < len(names) < 3 else f"{len(names)} dependencies"
    if len(names) == 1:
        what = f"{what} to {listed(versions)}" if versions else f"what needs {what}"
    count = len({x for row in fixed for x in row.cleared})
    return one_line(f"Update {what} to fix {plural(count, 'advisory')}", 200)


def describe(
    flawed: list[Flawed], patch: Patch, databases: Path
) -> tuple[list[str], dict[str, Any]]:
    """Paragraphs for the summary, and a report's other fields about the patch.

    Empties a patch that clears nothing.
    """
    brought = recheck(flawed, patch.files, databases)
    if not any(row.cleared for row in flawed):
        patch.files, brought = {}, []
    fields: dict[str, Any] = {
        "held_back": [one_line(each) for each in dict.fromkeys(patch.held_back)]
    }
    if patch.files:
        fields["title"] = _title([row for row in flawed if row.cleared])
        fields["keys"] = sorted(patch.keys)
    return list(_paragraphs(flawed, brought, patch)), fields
