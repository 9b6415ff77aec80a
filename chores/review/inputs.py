"""Finds where code reads outside input, by its words and with no parser."""

import re
from collections import Counter

from chores.review import kinds
from chores.review.outline import Outline, blank, essence
from chores.review.parts import Part
from chores.review.syntax_scan import SINKS

_REQUEST = r"\breq(?:uest)?\s*\.\s*"
# The sources of the rules that follow data, for each family of kinds.
INPUTS = {
    "python": re.compile(
        rf"{_REQUEST}(?:args|form|values|(?:get_)?(?:json|data)|cookies|headers|files"
        r"|body|(?:query|path)_params|query_string|view_args|user_agent|referrer)\b"
        r"|(?<!Method)\.(?:GET|POST|COOKIES|META|FILES)\b"
        # A route that has a parameter.
        r"""|@\w+\.\w+\(\s*["']/[^"'\n]{0,200}[<{](?!int:|float:|uuid:)\w+"""
    ),
    "js": re.compile(
        rf"(?:{_REQUEST}|\bctx\s*\.\s*)(?:query|params|body|cookies|headers|originalUrl)\b"
        r"|\breq\.(?:get|header)\(|\.(?:query|params|cookies)(?:\[|\.\w)"
        r"|\blocation\s*\.\s*(?:hash|search|href)\b(?!\s*=[^=])"
    ),
    "go": re.compile(
        r"\.\s*(?:URL\s*\.\s*Query|(?:Post)?FormValue|PathValue|Vars|URLParam|Param"
        r'|PostForm|GetHeader|Header\s*\.\s*Get)\s*\(|\b(?:c|ctx)\.Query\("\w+"\)'
    ),
    "c": re.compile(r"\bargv\s*\[|(?<![\w.>])(?:getenv|fgets|f?read|recv)\s*\("),
}
# The line ends that a formatter puts inside a statement.
_WRAPPED = re.compile(r"(?<=[(\[,=+%\\])\s*+|(?<!\s)\s*+(?=[+%.])")
_CALLED_OR_ASSIGNED = re.compile(r"\b(?!return\b)\w++(?=\s*(?:\(|[:+]?=(?!=)))")
# No more of a statement than this tells where its input goes.
_REACH = 300


def _reads(source: re.Pattern[str], text: str) -> Counter[tuple[str, ...]]:
    """Each read of input, after the names that it is passed or assigned to."""
    text = _WRAPPED.sub("", text)
    reads: Counter[tuple[str, ...]] = Counter()
    for read in source.finditer(text):
        before = text[max(0, read.start() - _REACH) : read.start()]
        statement = re.split(r"[;\n]", before)[-1]
        # What becomes of a risky call's result does not change what reaches the call.
        calls = [sink.start() for sink in SINKS.finditer(statement)]
        names = _CALLED_OR_ASSIGNED.findall(statement, max(calls, default=0))
        reads[*names, essence(read[0])] += 1
    return reads


def _readings(outline: Outline, family: str) -> tuple[str, str]:
    """A hunk may begin inside a string, so its lines are also taken one by one."""
    lines = (blank(family, line, strings=False) for line in outline.lines)
    return outline.bare, "\n".join(lines)


def is_newly_read(part: Part) -> bool:
    """The change reads more outside input, or gives it to another name or call."""
    family = "js" if part.new.kind == kinds.HTML else kinds.family(part.new.kind)
    source = INPUTS.get(family)
    if not source or not source.search("\n".join(part.new.lines)):
        return False
    before, after = (
        _readings(each, family) for each in (part.old_outline, part.new_outline)
    )
    return any(
        _reads(source, new) - _reads(source, old)
        for old, new in zip(before, after, strict=True)
    )
