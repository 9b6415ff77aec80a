"""The scanners' matches, and the findings that are made of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

SEVERITIES = ("critical", "high", "medium", "low", "info")


@dataclass(frozen=True)
class Match:
    """Where a rule matched. Its lines count from 1 in the code that was scanned."""

    # "FLAW" for a pattern, and "FLAW.VARIANT" for one of semgrep's rules.
    rule: str
    severity: str
    message: str
    lines: range
    # The line and column at which the flawed expression starts and stops, such as a
    # shell's command without the call's other arguments.
    start: tuple[int, int]
    stop: tuple[int, int]
    # The lines that tainted data traced through, from its source on.
    trace: tuple[int, ...] = ()

    @property
    def flaw(self) -> str:
        return self.rule.partition(".")[0]


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    severity: str
    message: str
    rule: str
    # All the lines of the flawed code, which need not include `line`.
    span: range
    # The lines that tainted data traced through on its way there.
    trace: tuple[int, ...] = ()


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (_rank(each), each.path, each.line))


def deduplicate(findings: list[Finding]) -> list[Finding]:
    """Of two findings for one flaw, keeps the more severe one, or else the first."""
    kept = []
    taken: dict[tuple[str, str], set[int]] = defaultdict(set)
    traced: dict[tuple[str, str], set[int]] = defaultdict(set)
    for finding in sorted(findings, key=_rank):
        key, lines = (finding.path, finding.rule), {finding.line, *finding.span}
        if lines & taken[key] or (not finding.trace and lines & traced[key]):
            continue
        taken[key] |= lines
        traced[key].update(finding.trace)
        kept.append(finding)
    return kept


def by_priority(findings: list[Finding]) -> list[Finding]:
    """Sorts by severity. Rules and files take turns, so that no flood buries the rest."""

    def in_turns(ordered: list[Finding], by_file: bool) -> list[Finding]:
        seen: Counter[tuple[str, str, str]] = Counter()

        def turn(finding: Finding) -> tuple[int, int]:
            seen[key := (finding.severity, finding.rule, finding.path * by_file)] += 1
            return _rank(finding), seen[key]

        return sorted(ordered, key=turn)

    return in_turns(in_turns(by_severity(findings), True), False)
