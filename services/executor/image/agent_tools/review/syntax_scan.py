"""Finds, with semgrep, the flaws that a change brings."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .. import plural
from ..change import FileChange
from . import fragments, semgrep, sources
from .findings import Finding, Results, essence, uncommented
from .semgrep import Match, Target

# No more source than this is held in memory. There is no time for more anyway.
MAX_TOTAL_BYTES = 20_000_000
_ONLY_PATTERNS = "checked only for patterns"


@dataclass
class FileScan:
    change: FileChange
    language: str
    # The whole new file, or else parts of it.
    targets: list[Target] = field(default_factory=list)
    # The whole old file. None if the new one is scanned in parts.
    baseline: Target | None = None

    @property
    def matches(self) -> list[Match]:
        return [match for target in self.targets for match in target.matches]

    def understood(self, line: int) -> bool:
        """Semgrep has read that line as part of the whole file."""
        if self.baseline is None:
            return False
        (target,) = self.targets
        return not target.failure and not any(line in span for span in target.unparsed)


def _prepare(change: FileChange, repo: Path, results: Results) -> FileScan | None:
    first_line = change.new.lines.get(1, "")
    versions, lack = None, ""
    try:
        versions = sources.whole(change, repo)
        first_line = "".join(versions.new[:1])
    except sources.Unavailable as reason:
        lack = str(reason)
    if not (language := semgrep.language_of(change.path, first_line)):
        return None
    scan = FileScan(change, language)
    suffix = "tsx" if change.path.lower().endswith(".tsx") else ""
    if versions:
        scan.targets = [Target(language, versions.new, suffix=suffix)]
        scan.baseline = Target(language, versions.old, suffix=suffix)
        return scan
    if lack == sources.ABSENT and not any(repo.glob("*")):
        lack = "no repository was given"
    results.skip(change.path, f"{lack}, so semgrep saw only the diff's hunks")
    for start, lines in sources.hunks(change.new):
        if sum(map(len, lines)) + len(lines) > sources.MAX_BYTES:
            results.skip(
                change.path, f"a hunk is {sources.TOO_LARGE}; {_ONLY_PATTERNS}"
            )
            continue
        before, after = fragments.surroundings(language, lines)
        offset = start - 1 - len(before)
        scan.targets.append(Target(language, before + lines + after, offset, suffix))
    return scan


def _split(scan: FileScan) -> list[Target]:
    """One `#if` can make a whole file fail to parse, though most of its functions would."""
    (whole,) = scan.targets
    ends = [at for at, line in enumerate(whole.lines, 1) if line.startswith("}")]
    scan.baseline = None
    scan.targets = [
        Target(scan.language, whole.lines[start:end], start, whole.suffix)
        for start, end in itertools.pairwise([0, *ends, len(whole.lines)])
        if not scan.change.new.changed.isdisjoint(range(start + 1, end + 1))
    ]
    return scan.targets


def _changed_line(match: Match, change: FileChange) -> int | None:
    lines = (*match.lines, *match.trail)
    return next((line for line in lines if line in change.new.changed), None)


def _brought(scan: FileScan) -> list[Match]:
    """The matches that the old file did not have."""
    change, baseline = scan.change, scan.baseline
    if baseline is None or baseline.failure:
        old = change.old
        removed = {essence(uncommented(old.lines[line])) for line in old.changed}
        fresh = {
            n for n, text in change.added if essence(uncommented(text)) not in removed
        }
        return [each for each in scan.matches if fresh & {*each.lines, *each.trail}]
    before = Counter((match.rule, essence(match.text)) for match in baseline.matches)
    brought = []
    # Of equal matches, those that the change did not touch are the old ones.
    for match in sorted(
        scan.matches, key=lambda each: bool(_changed_line(each, change))
    ):
        before[key := (match.rule, essence(match.text))] -= 1
        # An old file that parsed badly may have hidden what was there all along.
        if before[key] < 0 and (not baseline.unparsed or _changed_line(match, change)):
            brought.append(match)
    return brought


def _finding(match: Match, change: FileChange) -> Finding:
    line = _changed_line(match, change) or match.lines[0]
    message = match.message
    if line not in match.lines:
        message = f"This value reaches line {match.lines[0]}. {message}"
    flaw = semgrep.flaw_of(match.rule)
    return Finding(
        change.path, line, match.severity, message, flaw, match.lines, match.trail
    )


def _note_gaps(scan: FileScan, results: Results) -> None:
    change = scan.change
    unparsed: set[int] = set()
    for target in scan.targets:
        spans = target.unparsed
        if target.failure == semgrep.UNPARSED:
            spans = [range(target.offset + 1, target.offset + len(target.lines) + 1)]
        elif target.failure:
            results.skip(change.path, f"{target.failure}; {_ONLY_PATTERNS}")
        unparsed.update(*(change.new.changed.intersection(span) for span in spans))
    if unparsed:
        where = f"{plural(len(unparsed), 'added line')}, the first at {min(unparsed)}"
        results.skip(
            f"{change.path} ({where})", f"semgrep could not parse it; {_ONLY_PATTERNS}"
        )
    if scan.baseline and scan.baseline.failure:
        reason = (
            f"{scan.baseline.failure} on the old version, so only added lines count"
        )
        results.skip(change.path, reason)


def scan_all(
    changes: list[FileChange], repo: Path, deadline: float, results: Results
) -> list[FileScan]:
    """Adds to `results`, and returns the files that semgrep has rules for."""
    scans = []
    size = 0
    for change in changes:
        if size > MAX_TOTAL_BYTES:
            results.skip(change.path, f"the change is too large; {_ONLY_PATTERNS}")
        elif scan := _prepare(change, repo, results):
            scans.append(scan)
            size += sum(len(target.content) for target in scan.targets)
    semgrep.scan([target for scan in scans for target in scan.targets], deadline)
    unparsed = [
        s for s in scans if s.baseline and s.targets[0].failure == semgrep.UNPARSED
    ]
    semgrep.scan([part for scan in unparsed for part in _split(scan)], deadline)
    baselines = [scan.baseline for scan in scans if scan.matches]
    semgrep.scan([old for old in baselines if old and old.lines], deadline)
    for scan in scans:
        results.findings += [_finding(match, scan.change) for match in _brought(scan)]
        _note_gaps(scan, results)
    return scans
