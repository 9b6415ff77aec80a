"""Finds, with semgrep, the flaws that a change brings."""

import itertools
import re
from dataclasses import dataclass, field

from chores.review import fragments, kinds, semgrep, sources
from chores.review.coverage import LIMIT, STEP_FAILED, UNREADABLE, Coverage
from chores.review.findings import Match
from chores.review.outline import blank
from chores.review.parts import Part
from chores.review.semgrep import Target
from sandbox import plural

# No rule can match code that has none of these words, whether or not it parses.
SOURCES = re.compile(
    r"\breq(?:uest)?\s*\.|\bctx\s*\.\s*(?:query|params|body|cookies|request)|\blocation\b"
    r"|\.URL\b|Value\(|\bVars\b|URLParam|gin\.Context|\bargv\b|getenv|fgets|\b(?:f?read|recv)\s*\("
    r"|\.(?:GET|POST|COOKIES|META|Header|GetHeader)\b"
    r"""|\.(?:route|get|post|put|patch|delete|all|use|websocket)\(\s*["'`]/"""
)
SINKS = re.compile(
    r"(?i)\b(?:system|popen|eval|exec(?:file)?(?:sync)?|spawn(?:sync)?|free|curl|wget|rm|sizeof|nan)\b"
    r"|get(?:status)?output|subprocess|child_?process|shell\s*[=:]|new\s+function"
    r"|sh[\"']\s*,"
    r"|pickle|marshal|dill|yaml\b|verify|cert_none|unverified|insecure|unauthorized"
    r"|(?:inner|outer|adjacent|__)html|document\.write|c_str|\bdefer\b.*\bbody"
    r"|[\"'`]\s*(?:select|insert\s+into|update\s+\S+\s+set|delete\s+from)\s|=\s*(?:\[\]|\{\})\s*[,)]"
)
_RISKY_CALL = re.compile(
    r"\b(?:system|popen|eval|exec(?:Sync)?|spawn|Function|get(?:status)?output"
    r"|Command(?:Context)?|(?:subprocess|pickle|yaml)\.\w+|execute|query)\s*\("
)
_LIMITS = (semgrep.OUT_OF_TIME, semgrep.OUT_OF_MEMORY, semgrep.TOO_MANY)
# In these, semgrep sees all the code, and tells it from strings and constants.
# In C it does not see into macros, nor in shell into what is quoted.
_DECIDES = ("python", "js", "ts", "go")
_ONLY_PATTERNS = "checked only for patterns"


def _lines(target: Target) -> range:
    return range(target.offset + 1, target.offset + len(target.lines) + 1)


def _unparsed(target: Target) -> set[int]:
    spans = [_lines(target)] if target.failure == semgrep.UNPARSED else target.unparsed
    return {line for span in spans for line in span}


def _matches(targets: list[Target]) -> list[Match]:
    """Each once, though a rule can match one call in several ways."""
    matches = (match for target in targets for match in target.matches)
    return list({(each.rule, each.start): each for each in matches}.values())


@dataclass
class Scan:
    part: Part
    language: str
    # The whole file, or its functions, or the ways to read a hunk.
    new: list[Target] = field(default_factory=list)
    old: list[Target] = field(default_factory=list)
    is_split: bool = False

    def targets(self, lines: list[str]) -> list[Target]:
        suffix = "tsx" if self.part.path.lower().endswith(".tsx") else ""
        if not any(line.strip() for line in lines):
            return []
        if self.is_split:
            ends = [at for at, line in enumerate(lines, 1) if line.startswith("}")]
            return [
                Target(self.language, lines[start:end], start, suffix)
                for start, end in itertools.pairwise([0, *ends, len(lines)])
            ]
        if self.part.is_whole:
            return [Target(self.language, lines, suffix=suffix)]
        return [
            Target(self.language, before + lines + after, -len(before), suffix)
            for opener in self._openers()
            for before, after in [fragments.surroundings(self.language, lines, opener)]
        ]

    def _openers(self) -> list[str]:
        part = self.part
        if part.new.numbers[0] == 1:
            return [""]
        return fragments.openers(
            self.language, part.old_outline.lines, part.new_outline.lines
        )

    def has(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.part.new_outline.text))

    def unparsed(self) -> set[int]:
        each = [_unparsed(target) for target in self.new]
        if self.part.is_whole:
            return set().union(*each)
        # The reading that parses best is the right one, unless another has a
        # risky call as code: a stray quote can make a flaw look like a string.
        risky = (
            lines
            for lines, target in zip(each, self.new, strict=True)
            if lines
            and _RISKY_CALL.search(blank(self.language, "\n".join(target.lines), True))
        )
        return min(each, key=len, default=set()).union(*risky)

    def failure(self) -> str:
        failures = (target.failure for target in self.new)
        return next(
            (each for each in failures if each and each != semgrep.UNPARSED), ""
        )

    def overrules(self, pattern: Match) -> bool:
        """Semgrep has read that line in the whole file, with a better rule for the flaw."""
        return (
            self.part.is_whole
            and self.part.new.kind in _DECIDES
            and pattern.flaw in semgrep.flaws_known(self.language)
            and not self.failure()
            and not any(
                pattern.lines[0] in span for each in self.new for span in each.unparsed
            )
            and not self.is_split
        )

    def brought(self) -> list[Match]:
        if self.part.is_guess and self.unparsed():
            return []
        pairs = [(self.old, self.new)]
        if self.old and not self.part.is_whole:
            # Both versions of a hunk begin alike, so each reading is compared with its like.
            pairs = [
                ([old], [new]) for old, new in zip(self.old, self.new, strict=True)
            ]
        found = [
            match
            for old, new in pairs
            for match in self.part.brought(_matches(old), _matches(new))
        ]
        if self.old_failure():
            return [m for m in found if self.part.touched & {*m.lines, *m.trail}]
        return found

    def old_failure(self) -> str:
        failures = (target.failure for target in self.old)
        return next(
            (each for each in failures if each and each != semgrep.UNPARSED), ""
        )

    def hidden(self) -> list[int]:
        """The lines that semgrep could not parse, if a new flaw could be in them."""
        if self.part.is_guess or not (unparsed := self.unparsed()):
            return []
        touched, text = self.part.touched, self._text(unparsed)
        if SINKS.search(text) and SOURCES.search(self._text(touched)):
            # New input may reach a call that was there before.
            return sorted(unparsed & touched or unparsed)
        is_strict = self.part.is_whole and self.part.new.kind in _DECIDES
        if is_strict or SINKS.search(text) or self.has(SOURCES):
            return sorted(unparsed & touched)
        return []

    def _text(self, lines: set[int]) -> str:
        outline = self.part.new_outline
        return "".join(
            outline.text[outline.offset(line, 0) : outline.offset(line + 1, 0)]
            for line in sorted(lines)
        )


def _note(scan: Scan, coverage: Coverage) -> None:
    part, path = scan.part, scan.part.path
    if failure := scan.failure():
        reason = LIMIT if failure in _LIMITS else STEP_FAILED
        return coverage.gap(path, reason, f"{failure}; {_ONLY_PATTERNS}")
    if part.is_guess and scan.unparsed():
        return
    if hidden := scan.hidden():
        where = (
            f"{plural(len(hidden), 'line')}, the first at {part.new.number(hidden[0])}"
        )
        coverage.gap(path, UNREADABLE, f"{semgrep.UNPARSED}; {_ONLY_PATTERNS}", where)
    if any(target.gave_up for target in scan.new) and scan.has(SOURCES):
        coverage.gap(
            path, LIMIT, "semgrep could not follow data through so long a function"
        )
    if failure := scan.old_failure():
        reason = LIMIT if failure in _LIMITS else STEP_FAILED
        coverage.gap(
            path, reason, f"{failure} on the old version, so only added lines count"
        )
    if not part.is_guess:
        what = "{} whole" if part.is_whole else "the hunks of {}"
        coverage.examine(path, f"Scanned {what} with semgrep.")


def _run(scans: list[Scan], deadline: float) -> None:
    semgrep.scan([target for scan in scans for target in scan.new], deadline)
    again = []
    for scan in scans:
        # One `#if` can make a whole file fail to parse, though most of its functions would.
        failed = [each for each in scan.new if each.failure == semgrep.UNPARSED]
        if failed and scan.part.is_whole and not scan.part.is_guess:
            scan.is_split = True
            scan.new = scan.targets(scan.part.new_outline.lines)
            again += scan.new
    semgrep.scan(again, deadline)
    for scan in scans:
        if _matches(scan.new) and not (scan.part.is_guess and scan.unparsed()):
            scan.old = scan.targets(scan.part.old_outline.lines)
    semgrep.scan([target for scan in scans for target in scan.old], deadline)


def scan_all(
    parts: list[Part], deadline: float, coverage: Coverage
) -> dict[Part, Scan]:
    """Scans the parts that semgrep has rules for."""
    scans = []
    for part in parts:
        language = "ts" if part.new.kind == kinds.HTML else part.new.kind
        if language not in semgrep.LANGUAGES:
            continue
        if sources.is_too_large(part.new.lines) and not part.is_whole:
            coverage.gap(part.path, LIMIT, f"a hunk is too large; {_ONLY_PATTERNS}")
            continue
        scan = Scan(part, language)
        if not part.is_guess or scan.has(SINKS) or scan.has(SOURCES):
            scan.new = scan.targets(part.new_outline.lines)
            scans.append(scan)
    # If time runs out, let it be on the files that are least likely to have a flaw.
    if (
        sum(len(each.content) + 1000 for s in scans for each in s.new)
        > semgrep.BATCH_BYTES
    ):
        likely = [scan.has(SOURCES) and scan.has(SINKS) for scan in scans]
    else:
        likely = [True] * len(scans)
    _run(list(itertools.compress(scans, likely)), deadline)
    _run(
        [scan for scan, is_done in zip(scans, likely, strict=True) if not is_done],
        deadline,
    )
    for scan in scans:
        _note(scan, coverage)
    return {scan.part: scan for scan in scans}
