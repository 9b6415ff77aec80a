"""Scans snippets with semgrep, and records what it could not read."""

import itertools
import re
from dataclasses import dataclass, field

from chores.review import semgrep, versions
from chores.review.coverage import Coverage
from chores.review.findings import Match
from chores.review.semgrep import Target
from chores.review.snippet import Snippet
from chores.review.syntax import hunks
from chores.review.syntax.outline import mask
from chores.review.syntax.source import Source
from chores.review.taint import EXECUTING_CALL, SINK_WORDS, SOURCE_WORDS
from sandbox import plural
from sandbox.incomplete import Reason

# In these, semgrep sees all the code, and tells it from strings and constants.
# In C it does not see into macros, nor in shell into what is quoted.
_FULLY_PARSED = ("python", "js", "ts", "go")
_ONLY_PATTERNS = "checked only for patterns"


def _unparsed_lines(target: Target) -> set[int]:
    if target.failure == semgrep.UNPARSED:
        return set(range(target.offset + 1, target.offset + len(target.lines) + 1))
    return {line for span in target.unparsed for line in span}


def _matches(targets: list[Target]) -> list[Match]:
    """Returns each once, though a rule can match one call in several ways."""
    matches = (match for target in targets for match in target.matches)
    return list({(each.rule, each.start): each for each in matches}.values())


def _failure(targets: list[Target]) -> str:
    """Returns the first failure that is not a syntax error, or ""."""
    failures = (target.failure for target in targets)
    return next((each for each in failures if each not in ("", semgrep.UNPARSED)), "")


def _reason(failure: str) -> Reason:
    return Reason.LIMIT if failure in semgrep.LIMITS else Reason.STEP_FAILED


@dataclass
class Scan:
    snippet: Snippet
    # The whole file, or each of its functions, or each way to parse a hunk.
    new: list[Target] = field(default_factory=list)
    old: list[Target] = field(default_factory=list)
    is_split: bool = False

    def targets(self, source: Source) -> list[Target]:
        snippet, language = self.snippet, source.code_language
        lines = source.outline.lines
        suffix = "tsx" if snippet.path.lower().endswith(".tsx") else ""
        if not any(line.strip() for line in lines):
            return []
        if self.is_split:
            ends = [at for at, line in enumerate(lines, 1) if line.startswith("}")]
            return [
                Target(language, lines[start:end], start, suffix)
                for start, end in itertools.pairwise([0, *ends, len(lines)])
            ]
        if snippet.is_whole:
            return [Target(language, lines, suffix=suffix)]
        openers = [""]
        if snippet.new.numbers[0] != 1:
            old, new = snippet.old.outline.lines, snippet.new.outline.lines
            openers = hunks.possible_openers(language, old, new)
        return [
            Target(language, before + lines + after, -len(before), suffix)
            for before, after in (hunks.wrap(language, lines, each) for each in openers)
        ]

    def has(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.snippet.new.outline.text))

    def _unparsed(self) -> set[int]:
        each = [_unparsed_lines(target) for target in self.new]
        if self.snippet.is_whole:
            return set().union(*each)
        # The way that parses best is the right one, unless another has a risky call
        # as code: a stray quote can make a flaw look like a string.
        risky = (
            lines
            for lines, way in zip(each, self.new, strict=True)
            if lines
            and EXECUTING_CALL.search(mask(way.language, "\n".join(way.lines), True))
        )
        return min(each, key=len, default=set()).union(*risky)

    @property
    def is_wrong_guess(self) -> bool:
        return self.snippet.is_guess and bool(self._unparsed())

    @property
    def _is_fully_parsed(self) -> bool:
        return self.snippet.is_whole and self.snippet.new.language in _FULLY_PARSED

    def overrules(self, pattern: Match) -> bool:
        """Semgrep has read that line in the whole file, with a better rule for the flaw."""
        unparsed = (span for target in self.new for span in target.unparsed)
        return (
            self._is_fully_parsed
            and not self.is_split
            and pattern.flaw in semgrep.flaws_known(self.snippet.new.language)
            and not _failure(self.new)
            and not any(pattern.lines[0] in span for span in unparsed)
        )

    def new_matches(self) -> list[Match]:
        if self.is_wrong_guess:
            return []
        pairs = [(self.old, self.new)]
        if self.old and not self.snippet.is_whole:
            # Both versions of a hunk begin alike, so each way is compared with its like.
            pairs = [
                ([old], [new]) for old, new in zip(self.old, self.new, strict=True)
            ]
        found = [
            match
            for old, new in pairs
            for match in self.snippet.new_matches(_matches(old), _matches(new))
        ]
        if _failure(self.old):
            return [m for m in found if self.snippet.touched & {*m.lines, *m.trace}]
        return found

    def _risky_unparsed_lines(self) -> set[int]:
        """The lines that semgrep could not parse, if a new flaw could be in them."""
        if not (unparsed := self._unparsed()):
            return set()
        touched = self.snippet.touched
        has_sink = SINK_WORDS.search(self._text(unparsed))
        if has_sink and SOURCE_WORDS.search(self._text(touched)):
            # New input may reach a call that was there before.
            return unparsed & touched or unparsed
        if self._is_fully_parsed or has_sink or self.has(SOURCE_WORDS):
            return unparsed & touched
        return set()

    def _text(self, lines: set[int]) -> str:
        outline = self.snippet.new.outline
        return "".join(
            outline.text[outline.offset(line, 0) : outline.offset(line + 1, 0)]
            for line in sorted(lines)
        )

    def record(self, coverage: Coverage) -> None:
        snippet, path = self.snippet, self.snippet.path
        if failure := _failure(self.new):
            return coverage.gap(path, _reason(failure), f"{failure}; {_ONLY_PATTERNS}")
        if self.is_wrong_guess:
            return
        if lines := self._risky_unparsed_lines():
            first = snippet.new.number(min(lines))
            where = f"{plural(len(lines), 'line')}, the first at {first}"
            cause = f"{semgrep.UNPARSED}; {_ONLY_PATTERNS}"
            coverage.gap(path, Reason.UNREADABLE, cause, where)
        timed_out = any(target.taint_timed_out for target in self.new)
        if timed_out and self.has(SOURCE_WORDS):
            cause = "a function is too long for semgrep to follow data through"
            coverage.gap(path, Reason.LIMIT, cause)
        if failure := _failure(self.old):
            cause = f"{failure} on the old version, so only added lines count"
            coverage.gap(path, _reason(failure), cause)
        if not snippet.is_guess:
            what = "{} whole" if snippet.is_whole else "the hunks of {}"
            coverage.examine(path, f"Scanned {what} with semgrep.")


def _run(scans: list[Scan], deadline: float) -> None:
    semgrep.scan([target for scan in scans for target in scan.new], deadline)
    for scan in scans:
        # One `#if` can make a whole file fail to parse, though most of its functions would.
        failed = any(each.failure == semgrep.UNPARSED for each in scan.new)
        if failed and scan.snippet.is_whole and not scan.snippet.is_guess:
            scan.is_split = True
            scan.new = scan.targets(scan.snippet.new)
    semgrep.scan([each for s in scans if s.is_split for each in s.new], deadline)
    for scan in scans:
        if _matches(scan.new) and not scan.is_wrong_guess:
            scan.old = scan.targets(scan.snippet.old)
    semgrep.scan([target for scan in scans for target in scan.old], deadline)


def scan_all(
    snippets: list[Snippet], deadline: float, coverage: Coverage
) -> dict[Snippet, Scan]:
    """Scans the snippets whose language has rules."""
    scans = []
    for snippet in snippets:
        if not semgrep.flaws_known(snippet.new.code_language):
            continue
        scan = Scan(snippet)
        if not snippet.is_whole and versions.is_too_large(snippet.new.lines):
            cause = f"a hunk is too large; {_ONLY_PATTERNS}"
            coverage.gap(snippet.path, Reason.LIMIT, cause)
        elif not snippet.is_guess or scan.has(SINK_WORDS) or scan.has(SOURCE_WORDS):
            scan.new = scan.targets(snippet.new)
            scans.append(scan)
    # If time runs out, let it be on the files that are least likely to have a flaw.
    is_small = sum(t.cost for scan in scans for t in scan.new) <= semgrep.BATCH_COST
    first: list[Scan] = []
    last: list[Scan] = []
    for scan in scans:
        is_likely = is_small or (scan.has(SOURCE_WORDS) and scan.has(SINK_WORDS))
        (first if is_likely else last).append(scan)
    _run(first, deadline)
    _run(last, deadline)
    for scan in scans:
        scan.record(coverage)
    return {scan.snippet: scan for scan in scans}
