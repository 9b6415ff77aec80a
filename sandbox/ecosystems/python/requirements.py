"""Parses pip's requirements files into statements, which keep their positions."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from packaging.requirements import InvalidRequirement, Requirement

MAX_LINE = 2000
# pip splits with str.splitlines(), so a form feed or U+2028 ends a comment too.
_COMMENT = re.compile(r"(?<!\S)#[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*")
_CONTINUATION = re.compile(r"\\[ \t]*(?=[\r\n]|$)")
# pip takes these after any other option, and any prefix that fits only one.
_INCLUDE = re.compile(
    r"""(?:^|\s)["']?(-[rc]|--requirem\w*|--cons\w*)["']?[\s=]*("[^"]*"|'[^']*'|.+?(?=\s-|$))"""
)
_EDITABLE = re.compile(r"(?:^|\s)(?:-e|--ed\w*)[\s=]*")
_OWN_PROJECT = re.compile(r"""["']?(?:file:)?\./?(\[.*\])?["']?""")
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz)$", re.IGNORECASE)


class Kind(Enum):
    # A package from an index.
    PACKAGE = auto()
    # -r or -c.
    INCLUDE = auto()
    # Such as `-e .[test]`.
    OWN_PROJECT = auto()
    # A package from Git, a URL or a path.
    LOCATION = auto()
    OPTION = auto()
    INVALID = auto()


@dataclass
class Statement:
    # The number of its first line, and its span in the file's content.
    line: int
    start: int
    end: int
    # On one line, without comments.
    text: str
    kind: Kind = Kind.INVALID
    # What it asks to install, without options such as -e and --hash.
    target: str = ""
    requirement: Requirement | None = None
    # Each name as it is written, and whether that file only constrains versions.
    includes: list[tuple[str, bool]] = field(default_factory=list)


def _parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        return None


def parse_plain(text: str) -> Requirement | None:
    """The requirement, if no installer could take it for a URL or a file."""
    found = _parse_requirement(text)
    return None if not found or found.url or _ARCHIVE.search(found.name) else found


def logical_lines(content: str) -> Iterator[Statement]:
    """Joins continued lines and drops comments. The statements are not classified."""
    parts: list[str] = []
    number, offset = 1, 0
    for line in content.splitlines(keepends=True):
        if not parts:
            first, start = number, offset
        number += line.endswith(("\n", "\r"))
        offset += len(line)
        code = _COMMENT.sub("", line).rstrip()
        parts.append(code.removesuffix("\\"))
        if not code.endswith("\\") or offset == len(content):
            if text := " ".join("".join(parts).split()):
                yield Statement(first, start, offset, text)
            parts = []


def _classify(statement: Statement) -> Kind:
    text, is_option = statement.text, statement.text[0] == "-"
    target = text.partition(" --")[0]
    if len(text if is_option else target) > MAX_LINE:
        return Kind.INVALID
    editable = _EDITABLE.search(text) if is_option else None
    if editable:
        target = text[editable.end() :].partition(" --")[0]
    elif is_option and (includes := _INCLUDE.findall(text)):
        statement.includes = [(x.strip("\"'"), "c" in flag) for flag, x in includes]
        return Kind.INCLUDE
    elif re.match(r"--\w|-[if]", target):
        return Kind.OPTION
    statement.target = target
    location = target.partition(";")[0].strip()
    if _OWN_PROJECT.fullmatch(location):
        return Kind.OWN_PROJECT
    if editable or re.search(r"^\.|[/\\]", location) or _ARCHIVE.search(location):
        return Kind.LOCATION
    statement.requirement = found = _parse_requirement(target)
    if not found:
        return Kind.INVALID
    return Kind.LOCATION if found.url else Kind.PACKAGE


def parse(content: str) -> Iterator[Statement]:
    for statement in logical_lines(content):
        statement.kind = _classify(statement)
        yield statement


def included_path(including: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(including), name.replace("\\", "/"))


def blank_comments(content: str) -> str:
    """With spaces in place of comments and continuations, so that positions hold."""
    for pattern in (_COMMENT, _CONTINUATION):
        content = pattern.sub(lambda found: " " * len(found[0]), content)
    return content
