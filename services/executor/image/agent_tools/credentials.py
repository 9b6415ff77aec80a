"""Finds credentials by the rules in credentials.toml, which the services share."""

import functools
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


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
def _load() -> tuple[re.Pattern[str], list[_Rule]]:
    file = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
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
    """Each one once, under the first rule that matches it."""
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
