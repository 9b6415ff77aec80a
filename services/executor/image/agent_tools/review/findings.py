"""What both scanners report, and how their reports become one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .. import plural

SEVERITIES = ("critical", "high", "medium", "low", "info")
# Where a flaw is seldom the product's own.
_ASIDES = {
    "a test": r"(?:^|/)(?:tests?|__tests__|testdata|fixtures|e2e)/|(?:^|[/._-])(?:test|spec)\.\w+$"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py)$",
    "documentation": r"\.(?:md|mdx|rst|adoc)$",
    "third-party code": r"(?:^|/)(?:vendor|third_party|node_modules)/|\.min\.js$",
}
_NAMES_IN_A_ROW = 20


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    severity: str
    message: str
    rule: str
    # All the lines of the flawed code, which need not include `line`.
    span: range
    # The lines that tainted data passed through on its way there.
    trail: tuple[int, ...] = ()


@dataclass
class Results:
    findings: list[Finding] = field(default_factory=list)
    # The paths that were not fully reviewed, by reason.
    gaps: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def skip(self, path: str, reason: str) -> None:
        self.gaps[reason].append(path)

    def skipped(self) -> list[str]:
        rows = []
        for reason, repeated in self.gaps.items():
            paths = list(dict.fromkeys(repeated))
            for at in range(0, len(paths), _NAMES_IN_A_ROW):
                rows.append(f"{', '.join(paths[at : at + _NAMES_IN_A_ROW])}: {reason}")
        return rows

    def ranked(self) -> list[Finding]:
        """The gravest first. Of two reports of one flaw, the graver or earlier stays."""
        kept = []
        taken: dict[tuple[str, str], set[int]] = defaultdict(set)
        passed: dict[tuple[str, str], set[int]] = defaultdict(set)
        for finding in sorted(self.findings, key=_gravity):
            key, lines = (finding.path, finding.rule), {finding.line, *finding.span}
            if lines & taken[key] or (not finding.trail and lines & passed[key]):
                continue
            taken[key] |= lines
            passed[key].update(finding.trail)
            kept.append(finding)
        return sorted(_play_down(kept), key=lambda f: (_gravity(f), f.path, f.line))


def essence(code: str) -> str:
    """What is left of code that no formatter would change."""
    return re.sub(r"[\s,;]", "", code).replace("'", '"')


def uncommented(line: str) -> str:
    """Without a closing comment, if that cannot be part of a string or hold a call."""
    return re.sub(r"""\s(?:#|//)[^"'`()]*$""", "", line)


def _gravity(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)


def _play_down(findings: list[Finding]) -> Iterator[Finding]:
    """In tests and the like, all of a file's findings of one rule become one note."""
    groups: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda each: each.line):
        kinds = [
            kind for kind, path in _ASIDES.items() if re.search(path, finding.path)
        ]
        # A provider's token works wherever it is written.
        if kinds and finding.rule != "access-token":
            groups[kinds[0], finding.path, finding.rule].append(finding)
        else:
            yield finding
    for (kind, _, _), (first, *others) in groups.items():
        message = f"In {kind}: {first.message}"
        if others:
            lines = ", ".join(str(each.line) for each in others[:_NAMES_IN_A_ROW])
            more = ", …" * (len(others) > _NAMES_IN_A_ROW)
            message += f" Also on {plural(len(others), 'other line')}: {lines}{more}."
        yield replace(first, severity="info", message=message)
