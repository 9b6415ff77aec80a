"""Reads pip's requirements files."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from chores.audit.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    PYPI,
    Listing,
    normalise,
)
from chores.audit.wording import some
from sandbox.incomplete import Gap, Reason

MAX_LINE = 2000
# pip takes these after any other option, and any prefix that fits only one.
_INCLUDE = re.compile(
    r"""(?:^|\s)["']?(?:-[rc]|--requirem\w*|--cons\w*)["']?[\s=]*("[^"]*"|'[^']*'|.+?(?=\s-|$))"""
)
_EDITABLE = re.compile(r"(?:^|\s)(?:-e|--ed\w*)[\s=]*")
_CODING = re.compile(r"\A(?:.*\n)?#.*coding[:=]\s*([-\w.]+)")
# Those in which a requirement is the same bytes as in UTF-8.
_PLAIN_CODING = re.compile(
    r"utf[-_]?8.*|(us-)?ascii|latin.*|iso[-_]?8859.*|(cp|windows-)125\d", re.IGNORECASE
)
# A line that could be a pin. Most text files have none, and need no parsing.
_PIN_LINE = re.compile(
    r"^[ \t]*+[A-Za-z0-9][\w.-]*+[\s\\]*+(\[[^\]]{0,200}\])?[\s\\(]*+"
    r"([<>!~]=?[\w .*]++,[ \t]*+)*+===?[\s\\]*+v?\d",
    re.MULTILINE,
)
_PLAIN_PIN = re.compile(
    r"^[A-Za-z0-9][\w.-]*+(?:\[[^\]]{0,200}\])?(?:===?v?\d+\.| ===? \d+\.\d+\.)\d",
    re.MULTILINE,
)
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)
# What pip took before PEP 440, such as "pytz==2013d".
_OLD_PIN = re.compile(r"([\w.-]+)\s*(?:\[.*\])?\s*==\s*(\w[\w.+-]*)\s*(;.*)?")
_GENERATED = re.compile(
    r"^#.*(auto-?generated|generated (by|with|from)|do not edit)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass
class Line:
    """One requirement that names a package on an index."""

    number: int
    name: str
    specifier: SpecifierSet
    marker: str
    # The exact version, as it is written, or "".
    pin: str
    # The pin's column, if it is on the requirement's first line.
    pin_at: int | None = None

    @property
    def package(self) -> str:
        return normalise(PYPI, self.name)


@dataclass
class RequirementsFile:
    listing: Listing
    lines: list[Line] = field(default_factory=list)
    # What its -r and -c name: as written, then as paths in the repository.
    includes: list[str] = field(default_factory=list)
    included_paths: list[str] = field(default_factory=list)
    has_hashes: bool = False
    is_generated: bool = False
    # Only its content says that it is a requirements file.
    is_guessed: bool = False

    @property
    def is_source(self) -> bool:
        """Another file is compiled from it."""
        return self.listing.path.lower().endswith(".in")


def _logical_lines(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Joins continued lines and drops comments."""
    parts: list[str] = []
    first = 1
    for number, physical in enumerate([*lines, ""], 1):
        # For pip, a form feed or U+2028 ends a line too, and with it a comment.
        for line in physical.splitlines() or [""]:
            first = first if parts else number
            content = re.sub(r"(^|\s)#.*", "", line).rstrip()
            parts.append(content.removesuffix("\\"))
            if not content.endswith("\\"):
                if joined := " ".join("".join(parts).split()):
                    yield first, joined
                parts = []


def _parse(number: int, text: str) -> Line | None:
    try:
        wanted = Requirement(text)
    except (InvalidRequirement, RecursionError):
        old = _OLD_PIN.fullmatch(text)
        return Line(number, old[1], SpecifierSet(), "", old[2]) if old else None
    pins = [
        clause.version
        for clause in wanted.specifier
        if clause.operator in ("==", "===") and not clause.version.endswith("*")
    ]
    marker = str(wanted.marker or "")
    return Line(number, wanted.name, wanted.specifier, marker, min(pins, default=""))


def _skip_location(number: int, text: str, listing: Listing) -> None:
    if re.fullmatch(r"\./?(\[.*\])?", text):
        return  # The project itself.
    # A URL can hold a token, so only a name is ever shown.
    named = re.match(r"([\w.-]+)\s*(?:\[.*?\])?\s*@\s*\S+:", text) or re.search(
        r"[#&]egg=([\w.-]+)", text
    )
    if ":" in text and "file:" not in text:
        listing.skip(named[1] if named else f"line {number}", NOT_FROM_REGISTRY)
    else:
        listing.skip(named[1] if named else text, FROM_PATH)


def read(text: str, listing: Listing) -> RequirementsFile:
    file = RequirementsFile(listing, is_generated=bool(_GENERATED.search(text[:1000])))
    unread = []
    physical_lines = text.split("\n")
    for number, content in _logical_lines(physical_lines):
        file.has_hashes |= "--hash" in content or content == "--require-hashes"
        wanted = content.partition(" --")[0]
        location = wanted.partition(";")[0].strip()
        if len(content if content[0] == "-" else wanted) > MAX_LINE:
            unread.append(str(number))
        elif content[0] == "-" and (editable := _EDITABLE.search(content)):
            target = content[editable.end() :].partition(" --")[0]
            _skip_location(number, target, listing)
        elif content[0] == "-" and (includes := _INCLUDE.findall(content)):
            file.includes += [name.strip("\"'") for name in includes]
        elif re.match(r"--\w|-[if]", wanted):
            continue
        elif re.search(r"^\.|[/\\]", location) or _ARCHIVE.search(location):
            _skip_location(number, location, listing)
        elif line := _parse(number, wanted):
            file.lines.append(line)
            if line.pin:
                listing.add(line.name, line.pin, number)
                written = rf"[^=#]*===?\s*({re.escape(line.pin)})"
                if found := re.match(written, physical_lines[number - 1]):
                    line.pin_at = found.start(1)
        else:
            unread.append(str(number))
    if unread:
        why = f"these lines are not requirements: {some(unread)}"
        listing.gaps.append(Gap(Reason.UNREADABLE, why))
    if (coding := _CODING.match(text)) and not _PLAIN_CODING.fullmatch(coding[1]):
        why = f"it tells pip to decode it as {some([coding[1]])}"
        listing.gaps.append(Gap(Reason.UNREADABLE, why))
    return file


def has_pin(text: str) -> bool:
    return "==" in text and bool(_PIN_LINE.search("\n".join(text.splitlines())))


def unindented_pins(text: str) -> int:
    """Prose indents a pin that it quotes, and code spaces a comparison out."""
    return len(_PLAIN_PIN.findall(text))


def is_accepted(text: str, but: int = 0) -> bool:
    """Pip would refuse no more than `but` of its lines."""
    lines = (content for _, content in _logical_lines(text.split("\n")))
    refused = (line for line in lines if read(line, Listing("", PYPI)).listing.gaps)
    return next(itertools.islice(refused, but, None), None) is None
