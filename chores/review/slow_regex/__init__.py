"""Finds new regular expressions that a short text can keep busy (ReDoS).

Only Python and JavaScript backtrack. A finding names a text that was seen to do it.
"""

import ast
import json
import re
import time
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from chores.review.findings import Match
from chores.review.slow_regex import attacks, matcher
from chores.review.slow_regex.attacks import EXPONENTIAL, Attack
from chores.review.snippet import Snippet
from chores.review.syntax.outline import Outline

MAX_LENGTH = 2000
_JS_LITERAL = re.compile(
    r"(?:[=(,:!&|?;{\[>]|\breturn)\s*+"
    r"/(?![*/])((?:\\.|\[(?:\\.|[^]\\\n]){0,500}+\]|[^/\\\n]){1,2000}+)/([a-z]*)"
)
_JS_STRING = re.compile(
    r"""\bRegExp\(\s*("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')\s*[,)]"""
)
_PYTHON_CALL = re.compile(r"\bre\.(compile|search|match|fullmatch|sub|split|find\w+)\(")
_READS_NETWORK = re.compile(r"\breq(?:uest)?\.|[hH]eaders\b")
# What Python's parser writes in another way.
_JS_SYNTAX = [
    (re.compile(old), new)
    for old, new in (
        (r"(?<!\\)\(\?<(?=\w)", "(?P<"),
        (r"\\k<(\w+)>", r"(?P=\1)"),
        (r"(?<!\\)\[\^\]", r"[\\s\\S]"),
        (r"\\p\{[\w=]+\}", r"\\w"),
    )
]


class _Regex(NamedTuple):
    text: str
    flags: int
    searches: bool


def _string(code: str) -> str:
    """The value of a literal, or "" for anything else."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        value = ast.literal_eval(f"({code})")
        return value.decode("latin-1") if isinstance(value, bytes) else "" + value
    return ""


def _in_python(outline: Outline) -> Iterator[tuple[int, _Regex]]:
    for call in _PYTHON_CALL.finditer(outline.masked):
        limit = min(call.end() + MAX_LENGTH, len(outline.masked))
        comma, end = (outline.find(each, call.end(), limit) for each in (",", ""))
        text = _string(outline.text[call.end() : comma])
        names = re.findall(r"\bre\.(X|VERBOSE|S|DOTALL)\b", outline.masked[comma:end])
        flags = sum({int(re.RegexFlag[name]) for name in names})
        # How a compiled expression is used is not known, so the cheaper way is assumed.
        searches = call[1] not in ("compile", "match", "fullmatch")
        yield call.start(), _Regex(text, flags, searches)


def _in_javascript(outline: Outline) -> Iterator[tuple[int, _Regex]]:
    found = [(each, each[1], each[2]) for each in _JS_LITERAL.finditer(outline.text)]
    found += [
        (each, _string(each[1]), "") for each in _JS_STRING.finditer(outline.text)
    ]
    for place, text, flags in found:
        if outline.masked[place.start()] == place[0][0]:
            for old, new in _JS_SYNTAX:
                text = old.sub(new, text)
            yield (
                place.start(1),
                _Regex(text, re.DOTALL * ("s" in flags), "y" not in flags),
            )


def _regexes(outline: Outline) -> dict[_Regex, int]:
    find = {"python": _in_python, "js": _in_javascript}.get(outline.language)
    return {regex: offset for offset, regex in find(outline)} if find else {}


def _worst(regex: _Regex, searches: bool, deadline: float) -> Attack:
    worst = Attack(1, "", "", "")
    with suppress(re.error, OverflowError, RecursionError):
        for attack in attacks.tries(matcher.parse(regex.text, regex.flags), searches):
            if time.monotonic() > deadline:
                raise TimeoutError
            worst = attack if attack.degree > worst.degree else worst
            if worst.degree == EXPONENTIAL:
                break
    return worst


def _message(attack: Attack) -> str:
    growth = {2: "with the square of", 3: "at least with the cube of"}
    start = f"{json.dumps(attack.prefix[:60])}, then " if attack.prefix else ""
    return (
        f"This regular expression's time grows {growth.get(attack.degree, 'exponentially with')} "
        f"the length of a text such as {start}{json.dumps(attack.repeated[:60])} many times, "
        f"then {json.dumps(attack.suffix)}. If a user supplies the text, that stalls the "
        "program. Let no two repeats take the same characters, or limit the text's length."
    )


def new_matches(snippet: Snippet, deadline: float) -> list[Match]:
    """Raises TimeoutError."""
    outline, found = snippet.new.outline, []
    with warnings.catch_warnings(action="ignore"):
        new = _regexes(outline)
        old = _regexes(snippet.old.outline) if new else {}
        is_exposed = bool(new and _READS_NETWORK.search(outline.masked))
        for regex in (each for each in new if each not in old):
            attack = _worst(regex, regex.searches, deadline)
            if attack.degree == 2 and regex.searches and not is_exposed:
                # Even /\s+$/ is quadratic when each position is tried in turn.
                attack = _worst(regex, False, deadline)
            if attack.degree > 1:
                line = bisect_right(outline.starts, new[regex])
                at = line, new[regex] - outline.starts[line - 1]
                severity = "medium" if attack.degree > 2 else "low"
                lines, message = range(line, line + 1), _message(attack)
                found.append(Match("slow-regex", severity, message, lines, at, at))
    return found
