"""Finds credentials by the rules in credentials.toml, which the services share."""

import functools
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Credential:
    # "private-key", "access-token" or "hardcoded-secret".
    finding: str
    # Such as "GitHub token".
    name: str
    secret: str


@dataclass(frozen=True)
class _Rule:
    finding: str
    name: str
    regex: re.Pattern[str]
    needs_digit: bool
    min_length: int


@functools.cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


@functools.cache
def _load() -> tuple[re.Pattern[str], list[_Rule]]:
    file = _file()
    return re.compile(file["placeholder"], re.ASCII), [
        _Rule(
            rule["finding"],
            rule["name"],
            re.compile(rule["regex"], re.ASCII),
            rule.get("needs_digit", False),
            rule.get("min_length", 0),
        )
        for rule in file["rules"]
    ]


def find(text: str) -> Iterator[Credential]:
    """Each one once, under the first rule that matches it. See find_keys too."""
    placeholder, rules = _load()
    taken: list[range] = []
    for rule in rules:
        for match in rule.regex.finditer(text):
            secret, (start, end) = match[1], match.span(1)
            if any(start < span.stop and span.start < end for span in taken):
                continue
            if len(secret) < rule.min_length or placeholder.search(secret):
                continue
            if rule.needs_digit and not re.search(r"[0-9]", secret):
                continue
            taken.append(range(start, end))
            yield Credential(rule.finding, rule.name, secret)


def _key_blocks(text: str) -> Iterator[tuple[int, int]]:
    rule = _file()["private_key"]
    searched = 0
    for header in re.finditer(rule["header"], text, re.ASCII):
        start, limit = max(header.end(), searched), header.end() + rule["max_bytes"]
        footer_at = text.find("-----END ", start, limit)
        searched = limit if footer_at < 0 else footer_at
        yield start, searched
    searched = 0
    for footer in re.finditer(rule["footer"], text, re.ASCII):
        start = max(searched, footer.start() - rule["max_bytes"])
        searched = footer.start()
        yield max(start, text.rfind("-----", start, searched)), searched


def find_keys(text: str) -> Iterator[dict[int, Credential]]:
    """For each private key, its lines by their offsets. A key spans lines."""
    rule = _file()["private_key"]
    line = re.compile(rule["line"], re.ASCII)
    taken: set[int] = set()
    for start, end in _key_blocks(text):
        key = {
            match.start(1): Credential(rule["finding"], rule["name"], match[1])
            for match in line.finditer(text, start, end)
            if len(match[1]) >= rule["min_length_with_no_digit"]
            or re.search(r"[0-9]", match[1])
        }
        if key and taken.isdisjoint(key):
            taken.update(key)
            yield key
