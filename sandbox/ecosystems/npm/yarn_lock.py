"""Reads yarn.lock: the format of Yarn 1, and the YAML of later versions."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NO_VERSION,
    NOT_FROM_REGISTRY,
    Listing,
)
from sandbox.ecosystems.npm.locations import add_tarball, foreign_source, split_name
from sandbox.ecosystems.npm.yaml_leaves import leaves

_CLASSIC_VERSION = re.compile(r'\s+"?version"?\s+"?([^"\s]*)"?')


@dataclass
class _Entry:
    # The first of the "name@range" that it satisfies.
    descriptor: str
    line: int
    # Its version in Yarn 1, and its resolution later.
    value: str = ""
    # Its address in Yarn 1.
    resolved: str = ""


def _classic_entries(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    field_indent = 0
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        if indent == 0 and content.endswith(":"):
            entries.append(_Entry(content[:-1].split(",")[0].strip('"'), number))
            field_indent = 0
        elif indent == 0 or not entries:
            raise ValueError(f"line {number} is not part of an entry")
        else:
            # Deeper lines are dependencies, and one can be named "version".
            field_indent = field_indent or indent
            if indent == field_indent and (found := _CLASSIC_VERSION.match(line)):
                entries[-1].value = found[1]
            elif indent == field_indent and content.lstrip('"').startswith("resolved"):
                entries[-1].resolved = content
    return entries


def _read_classic(text: str, listing: Listing) -> None:
    for entry in _classic_entries(text):
        name, wanted = split_name(entry.descriptor)
        if re.match(r"npm:[@A-Za-z]|npm:.+@", wanted):
            name, wanted = split_name(wanted.removeprefix("npm:"))
        is_location = re.search(r"[:/]", wanted.removeprefix("npm:"))
        if is_location and (source := foreign_source(wanted)):
            listing.skip(name, source)
        else:
            listing.add(name, entry.value, entry.line)
            add_tarball(entry.resolved, entry.line, listing)


def _read_berry(text: str, listing: Listing) -> None:
    entries: dict[str, _Entry] = {}
    for keys, lines, value in leaves(text):
        if keys and keys[0] != "__metadata":
            entry = entries.setdefault(keys[0], _Entry(keys[0], lines[0]))
            if keys[1:] == ["resolution"]:
                entry.value = value
    for entry in entries.values():
        if not entry.value:
            listing.skip(split_name(entry.descriptor)[0], NO_VERSION)
            continue
        name, source = split_name(entry.value)
        # A patched package is checked as the release that it patches.
        while source.startswith("patch:"):
            name, source = split_name(unquote(source[6:].partition("#")[0]))
        if source.startswith("npm:"):
            listing.add(name, source[4:].partition("::")[0], entry.line)
        elif source.startswith(("file:", "link:", "portal:")):
            listing.skip(name, FROM_PATH)
        elif not source.startswith("workspace:"):
            listing.skip(name, NOT_FROM_REGISTRY)


def read(text: str, listing: Listing) -> None:
    is_berry = re.search(r'^"?__metadata"?:', text, re.MULTILINE)
    (_read_berry if is_berry else _read_classic)(text, listing)
