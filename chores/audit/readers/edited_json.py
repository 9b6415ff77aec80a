"""Reads JSON that someone has edited: it may have comments and trailing commas."""

import json
import re
from collections.abc import Iterator
from typing import Any

# The key under which each object gets the number of its first line.
LINE = "\0line"

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//.*|/\*[\s\S]*?(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_BRACE = re.compile(rf"{_STRING}|([{{}}])")


def _blank(token: re.Match[str]) -> str:
    """Keeps a string, and every position."""
    return re.sub(".", " ", token[1]) if token[1] else token[0]


def _opening_lines(text: str) -> Iterator[int]:
    """The line on which each object opens, in the order in which they close."""
    still_open, line, counted = [], 1, 0
    for token in _BRACE.finditer(text):
        if token[1] == "{":
            line += text.count("\n", counted, token.start())
            counted = token.start()
            still_open.append(line)
        elif token[1]:
            yield still_open.pop()


def _parse_strictly(text: str) -> Any:
    lines = _opening_lines(text)
    return json.loads(text, object_hook=lambda found: found | {LINE: next(lines)})


def parse(text: str) -> Any:
    try:
        return _parse_strictly(text)
    except json.JSONDecodeError:
        text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
    try:
        return _parse_strictly(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from error


def members(holder: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((key, value) for key, value in holder.items() if key != LINE)
