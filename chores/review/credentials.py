"""Finds credentials by the rules in sandbox/credentials.toml, which the services share."""

import functools
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RULES = Path(__file__).parents[2] / "sandbox/credentials.toml"
# How much of the text on each side of a secret an exemption sees.
_CONTEXT = 160
_ESCAPE = re.compile(r"\\{1,8}([nrt])")


@dataclass(frozen=True)
class Credential:
    # "private-key", "access-token" or "hardcoded-secret".
    finding: str
    # Such as "GitHub token".
    name: str
    secret: str


@functools.cache
def _rules() -> dict[str, Any]:
    return tomllib.loads(RULES.read_text())


def _expand(regex: str) -> str:
    return re.sub(
        r"\{\{(\w+)\}\}",
        lambda part: f"(?:{_expand(_rules()['parts'][part[1]])})",
        re.sub(r"(?m)^ +|\n", "", regex),
    )


@functools.cache
def _compile(regex: str) -> re.Pattern[str]:
    return re.compile(_expand(regex), re.ASCII)


def _unescape(text: str) -> str:
    """Reads JSON's escapes for white space. Every offset stays the same."""
    spaces = {"n": "\n", "r": "\r", "t": "\t"}
    return _ESCAPE.sub(lambda escape: spaces[escape[1]] * len(escape[0]), text)


def _spans(regex: str, text: str) -> Iterator[tuple[int, int]]:
    """Yields the spans of the one group. Each search starts where it last ended, as in C++."""
    pattern, end = _compile(regex), 0
    while match := pattern.search(text, end):
        start, end = match.span(1)
        yield start, end


def _is_exempt(text: str, start: int, end: int) -> bool:
    texts = {
        "secret": text[start:end],
        "before": text[max(0, start - _CONTEXT) : start],
        "after": text[end : end + _CONTEXT],
    }
    return any(
        all(
            bool(_compile(regex).search(texts[condition.removesuffix("_lacks")]))
            != condition.endswith("_lacks")
            for condition, regex in exemption.items()
        )
        for exemption in _rules()["exemptions"]
    )


def find(text: str) -> Iterator[Credential]:
    """Yields each credential once, under the first rule that matches. Keys are in find_keys."""
    text = _unescape(text)
    placeholder = _compile(_rules()["placeholder"])
    taken = bytearray(len(text))
    for rule in _rules()["rules"]:
        for start, end in _spans(rule["regex"], text):
            if any(taken[start:end]) or placeholder.search(text[start:end]):
                continue
            if rule.get("guesses") and _is_exempt(text, start, end):
                continue
            taken[start:end] = b"\1" * (end - start)
            yield Credential(rule["finding"], rule["name"], text[start:end])


def _key_blocks(text: str) -> Iterator[tuple[int, int]]:
    rule = _rules()["private_key"]
    searched = 0
    for _, header_end in _spans(rule["header"], text):
        start, limit = max(header_end, searched), header_end + rule["max_bytes"]
        footer_at = text.find("-----END ", start, limit)
        searched = limit if footer_at < 0 else footer_at
        yield start, searched
    searched = 0
    for footer_at, _ in _spans(rule["footer"], text):
        start = max(searched, footer_at - rule["max_bytes"])
        searched = footer_at
        yield max(start, text.rfind("-----", start, searched)), searched


def _key_lines(block: str) -> list[tuple[int, int]]:
    rule = _rules()["private_key"]
    # By their ends, since two regexes can match one line.
    starts = {
        end: start
        for start, end in _spans(rule["line"], block)
        if end - start >= rule["min_length_with_no_digit"]
        or re.search(r"[0-9]", block[start:end])
    }
    for regex in rule["last_lines"]:
        for start, end in _spans(regex, block):
            starts[end] = min(start, starts.get(end, start))
    return sorted((start, end) for end, start in starts.items())


def find_keys(text: str) -> Iterator[dict[int, Credential]]:
    """Yields each private key, as its lines by their offsets."""
    text = _unescape(text)
    rule = _rules()["private_key"]
    taken: set[int] = set()
    for at, block_end in _key_blocks(text):
        block = text[at:block_end]
        key = {
            at + start: Credential(rule["finding"], rule["name"], block[start:end])
            for start, end in _key_lines(block)
        }
        if key and taken.isdisjoint(key):
            taken.update(key)
            yield key
