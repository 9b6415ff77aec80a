"""Reads and edits JSON by position, which the json module does not keep."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from sandbox import ToolError
from sandbox.ecosystems.editable import Edit

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//.*|/\*[\s\S]*?(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_BRACE = re.compile(rf"{_STRING}|([{{}}])")
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]:]")


class Object(dict[str, Any]):
    # The line of its opening brace.
    line: int


def _blank(token: re.Match[str]) -> str:
    """Turns group 1 into spaces, so that positions hold. A string stays."""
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

    def located(pairs: list[tuple[str, Any]]) -> Object:
        found = Object(pairs)
        found.line = next(lines)
        return found

    return json.loads(text, object_pairs_hook=located)


def parse_leniently(text: str) -> Any:
    """Allows comments and trailing commas. Each object is an `Object`."""
    try:
        return _parse_strictly(text)
    except json.JSONDecodeError:
        text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
    try:
        return _parse_strictly(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from error


def parse_object(path: str, text: str) -> dict[str, Any]:
    """As strict as npm, for a file that npm will be given."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"{path} will not parse: {error}") from None
    if not isinstance(found, dict):
        raise ToolError(f"{path} will not parse: it is not a JSON object")
    return found


def string_edits(text: str, values: Mapping[tuple[str, ...], str]) -> Iterator[Edit]:
    """Replaces the strings that those paths of keys lead to, in valid JSON."""
    keys: list[str] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        if token[0] in "{[":
            keys.append("")
        elif token[0] in "}]":
            keys.pop()
        elif token[0] == ":":
            keys[-1] = json.loads(previous)
        elif previous == ":" and tuple(keys) in values:
            yield token.start(), token.end(), json.dumps(values[tuple(keys)])
        previous = token[0]
