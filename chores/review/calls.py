"""Follows a request's data through calls to functions of the same file.

Semgrep's free engine stays within one function. So each rule about requests gets a
companion that reports the pieces of a longer flow, and they are joined here.
"""

import dataclasses
import re
from collections import defaultdict
from typing import Any, NamedTuple

from chores.review.findings import Match
from chores.review.syntax.outline import Outline

SUFFIX = "-calls"
MAX_BYTES = 100_000
_FUNCTIONS = {
    "python": ["def $FUNCTION(..., $INPUT, ...):\n  ..."],
    "js": [
        "function $FUNCTION(..., $INPUT, ...) {...}",
        "$FUNCTION = function (..., $INPUT, ...) {...}",
    ],
    "go": [
        "func $FUNCTION(..., $INPUT string, ...) {...}",
        "func ($SELF $OWNER) $FUNCTION(..., $INPUT string, ...) {...}",
    ],
}
# How a method names its own object.
_OWN_OBJECT = {"python": "(self|cls)", "js": "this", "go": "(?!os|io)[a-z]{1,2}"}
_SELF_FIRST = re.compile(r"\s*(?:self|cls)\s*,")

# A function's name, with a parameter's position or name.
_Parameter = tuple[str, int | str]


class Piece(NamedTuple):
    """Data goes from a request or a parameter to a call's argument or a sink."""

    match: Match
    # Empty for a request.
    origins: tuple[_Parameter, ...]
    # None for a sink.
    callee: _Parameter | None


def companion(rule: dict[str, Any]) -> dict[str, Any] | None:
    """Takes a rule about requests. One that uses labels gets no companion."""
    if any("requires" in sink for sink in rule["pattern-sinks"]):
        return None
    language = rule["languages"][0]
    calls = ["$CALLEE(..., $ARGUMENT, ...)"]
    if language == "python":
        calls.append("$CALLEE(..., $KEYWORD=$ARGUMENT, ...)")
    parameter = [
        {"pattern-either": [{"pattern": each} for each in _FUNCTIONS[language]]},
        {"focus-metavariable": "$INPUT"},
    ]
    callee = rf"({_OWN_OBJECT[language]}\.)?\w+$"
    argument = [
        {"pattern-either": [{"pattern": each} for each in calls]},
        {"metavariable-regex": {"metavariable": "$CALLEE", "regex": callee}},
        {"focus-metavariable": "$ARGUMENT"},
    ]
    return rule | {
        "id": rule["id"] + SUFFIX,
        # The engine drops a match whose place and message it has seen.
        "message": "$FUNCTION $INPUT $CALLEE",
        "pattern-sources": [*rule["pattern-sources"], {"patterns": parameter}],
        "pattern-sinks": [*rule["pattern-sinks"], {"patterns": argument}],
    }


def _position(language: str, between: str) -> int:
    """Counts the items from a function's name up to one of its parameters or arguments."""
    listed = between.partition("(")[2]
    outline, at, count = Outline(language, listed.split("\n")), 0, 0
    while (at := outline.find(",", at, len(listed)) + 1) <= len(listed):
        count += 1
    return count - bool(_SELF_FIRST.match(listed))


def piece(match: Match, bound: dict[str, Any], language: str, content: bytes) -> Piece:
    """`bound` has the metavariables of a companion's match."""

    def text(name: str) -> str:
        return str(bound[name]["abstract_content"]).rpartition(".")[2]

    def position(function: str, item: str) -> int:
        start, stop = bound[function]["end"]["offset"], bound[item]["start"]["offset"]
        return _position(language, content[start:stop].decode(errors="replace"))

    origins: tuple[_Parameter, ...] = ()
    callee: _Parameter | None = None
    if "$INPUT" in bound:
        name = text("$FUNCTION")
        origins = (name, position("$FUNCTION", "$INPUT")), (name, text("$INPUT"))
    if "$KEYWORD" in bound:
        callee = text("$CALLEE"), text("$KEYWORD")
    elif "$CALLEE" in bound:
        callee = text("$CALLEE"), position("$CALLEE", "$ARGUMENT")
    return Piece(match, origins, callee)


def join(pieces: list[Piece]) -> list[Match]:
    """Returns the sinks that a request reaches through one call or more."""
    following = defaultdict(list)
    for each in pieces:
        for origin in each.origins:
            following[each.match.rule, origin].append(each)
    found = []
    reached = [each for each in pieces if each.callee and not each.origins]
    for match, _, callee in reached:
        if not callee:
            found.append(match)
            continue
        # Each piece is taken once, so recursion ends.
        for each in following.pop((match.rule, callee), []):
            trace = (*match.trace, *match.lines, *each.match.trace)
            reached.append(
                each._replace(match=dataclasses.replace(each.match, trace=trace))
            )
    return found
