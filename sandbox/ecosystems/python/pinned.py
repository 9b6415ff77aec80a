"""Lists the exact pins of requirements files, and tells which can be raised offline."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Dependency,
    Listing,
    PinEdits,
    is_test_data,
)
from sandbox.ecosystems.python import requirements
from sandbox.ecosystems.python.requirements import Kind, Statement
from sandbox.ecosystems.scan import Scan
from sandbox.incomplete import Gap, Reason
from sandbox.wording import first_few, one_line

_CODING = re.compile(r"\A(?:.*\n)?#.*coding[:=]\s*([-\w.]+)")
# The encodings in which a requirement has the same bytes as in UTF-8.
_ASCII_CODING = re.compile(
    r"utf[-_]?8.*|(us-)?ascii|latin.*|iso[-_]?8859.*|(cp|windows-)125\d", re.IGNORECASE
)
# What pip took before PEP 440, such as "pytz==2013d".
_LEGACY_PIN = re.compile(r"([\w.-]+)\s*(?:\[.*\])?\s*==\s*(\w[\w.+-]*)\s*(;.*)?")
_GENERATED = re.compile(
    r"^#.*(auto-?generated|generated (by|with|from)|do not edit)",
    re.IGNORECASE | re.MULTILINE,
)
_OLD_PYTHON = re.compile(r'python(_full)?_version (<=?|==) "[23]')


@dataclass(eq=False)
class Line:
    """One requirement that names a package on an index."""

    number: int
    name: str
    specifier: SpecifierSet
    marker: str
    # The exact version, as it is written, or "".
    pin: str
    # The pin's column, if it is on the requirement's first line.
    column: int | None = None

    @property
    def package(self) -> str:
        return canonicalize_name(self.name)


@dataclass(eq=False)
class RequirementsListing(Listing):
    lines: list[Line] = field(default_factory=list)
    included_paths: list[str] = field(default_factory=list)
    # The paths of the files that pip can be given along with it, and its own.
    used_with: dict[str, None] = field(default_factory=dict)
    has_hashes: bool = False
    is_generated: bool = False
    # Only its content says that it is a requirements file.
    is_guessed: bool = False

    @property
    def is_source(self) -> bool:
        """Whether another file is compiled from it."""
        return self.path.lower().endswith(".in")

    @property
    def project(self) -> PurePosixPath:
        parents = PurePosixPath(self.path).parents
        above = (each.parent for each in parents if each.name.lower() == "requirements")
        return next(above, parents[0])


def _line(statement: Statement) -> Line | None:
    if not (wanted := statement.requirement):
        old = _LEGACY_PIN.fullmatch(statement.target)
        return Line(statement.line, old[1], SpecifierSet(), "", old[2]) if old else None
    pins = [
        clause.version
        for clause in wanted.specifier
        if clause.operator in ("==", "===") and not clause.version.endswith("*")
    ]
    marker, pin = str(wanted.marker or ""), min(pins, default="")
    return Line(statement.line, wanted.name, wanted.specifier, marker, pin)


def is_refused(statement: Statement) -> bool:
    """Whether no version of pip would accept it."""
    return statement.kind is Kind.INVALID and not _line(statement)


def _skip_location(statement: Statement, listing: Listing) -> None:
    text = statement.target.partition(";")[0].strip()
    # A URL can hold a token, so only a name is ever shown.
    named = re.match(r"([\w.-]+)\s*(?:\[.*?\])?\s*@\s*\S+:", text) or re.search(
        r"[#&]egg=([\w.-]+)", text
    )
    if ":" in text and "file:" not in text:
        listing.skip(named[1] if named else f"line {statement.line}", NOT_FROM_REGISTRY)
    else:
        listing.skip(named[1] if named else text, FROM_PATH)


def _include(name: str, file: RequirementsListing, scan: Scan) -> None:
    try:
        path = scan.repository.resolve(requirements.included_path(file.path, name))
        file.included_paths.append(path)
    except ValueError:
        shown = "a URL" if "://" in name else one_line(name)
        why = f"it includes {shown}, which is not in the repository"
        file.gaps.append(Gap(Reason.UNREADABLE, why))


def _read(text: str, file: RequirementsListing, scan: Scan) -> None:
    if not text.strip():
        raise ValueError("it is empty")
    file.is_generated = bool(_GENERATED.search(text[:1000]))
    if not file.is_generated:
        file.caveat = (
            "What a requirement depends on is checked only if it is listed too."
        )
    physical_lines, refused = text.split("\n"), []
    for each in requirements.parse(text):
        file.has_hashes |= "--hash" in each.text or each.text == "--require-hashes"
        for name, _ in each.includes:
            _include(name, file, scan)
        if each.kind is Kind.LOCATION:
            _skip_location(each, file)
        elif is_refused(each):
            refused.append(str(each.line))
        elif line := _line(each):
            file.lines.append(line)
            if line.pin:
                file.add(line.name, line.pin, line.number)
                written = rf"[^=#]*===?\s*({re.escape(line.pin)})"
                if found := re.match(written, physical_lines[line.number - 1]):
                    line.column = found.start(1)
    if refused:
        why = f"these lines are not requirements: {first_few(refused)}"
        file.gaps.append(Gap(Reason.UNREADABLE, why))
    if (coding := _CODING.match(text)) and not _ASCII_CODING.fullmatch(coding[1]):
        why = f"it tells pip to decode it as {one_line(coding[1], 130)}"
        file.gaps.append(Gap(Reason.UNREADABLE, why))


def read_with_includes(path: str, python: Ecosystem, scan: Scan) -> None:
    paths = [path]

    def use(real: str, text: str) -> None:
        _read(text, file := RequirementsListing(real, python), scan)
        scan.listings[real] = file
        paths.extend(file.included_paths)

    for each in paths:
        scan.read(each, _read, use)


def _files(scan: Scan) -> dict[str, RequirementsListing]:
    every = scan.listings.values()
    return {x.path: x for x in every if isinstance(x, RequirementsListing)}


def cross_check(scan: Scan) -> None:
    """Notes which files are used together, and skips each name that none of them pins."""
    files = _files(scan)

    def with_includes(path: str) -> list[RequirementsListing]:
        found = [files[path]]
        for file in found:
            included = (files[x] for x in file.included_paths if x in files)
            found.extend(each for each in included if each not in found)
        return found

    for path, file in files.items():
        group = with_includes(path)
        for member in group:
            member.used_with |= dict.fromkeys(each.path for each in group)
        # A constraint installs nothing.
        if "constraint" in posixpath.basename(path).lower():
            continue
        compiled = posixpath.splitext(path)[0] + ".txt"
        if file.is_source and compiled in files:
            group += with_includes(compiled)
        elif file.is_source:
            # Several files are compiled from it, or it is a part of another source.
            generated = (each for each in files.values() if each.is_generated)
            group += [each for each in generated if each.project == file.project]
        pinned = {
            line.package
            for other in group
            for line in other.lines
            if line.pin and (other is not file or not line.marker)
        }
        for line in file.lines:
            if not line.pin and line.package not in pinned:
                file.skip(line.name, "not pinned to one version")


def _why_pin_stays(file: RequirementsListing, line: Line) -> str:
    if is_test_data(file.path):
        return "the file is test data"
    if file.is_source:
        return "another file is compiled from it, so change it and compile again"
    if file.is_guessed:
        return "the file's name does not say that it holds requirements"
    if file.has_hashes:
        return "the file has hashes, which cannot be made offline"
    if file.is_generated:
        return "the file is generated, so update it with its generator"
    if len(line.specifier) != 1 or line.column is None:
        return "the requirement is more than a plain pin"
    return "the pin is for an older Python" if _OLD_PYTHON.search(line.marker) else ""


def _objection(
    changed: dict[Line, str], pins: list[Dependency], target: str, scan: Scan
) -> str:
    old = Version(pins[0].version)
    if Version(target).is_prerelease and not old.is_prerelease:
        return "the lowest fixed version is a pre-release"
    if old.local:
        return "the pin names a local build"
    # Files that are used together must still agree after the patch.
    files = _files(scan)
    for line, path in changed.items():
        for lock in (pin.path for pin in pins if pin.path not in files):
            if posixpath.dirname(lock) == posixpath.dirname(path):
                return f"{lock} has that version too, and must change first"
        for file in (files[each] for each in files[path].used_with):
            if file.has_hashes:
                return f"it is installed with {file.path}, which has hashes"
            for other in file.lines:
                if (
                    other not in changed
                    and other.package == line.package
                    and other.specifier.contains(line.pin, prereleases=True)
                    and not other.specifier.contains(target, prereleases=True)
                ):
                    return f"{file.path}:{other.number} rules out the fix"
    return ""


def pin_edits(pins: list[Dependency], target: str, scan: Scan) -> PinEdits:
    """Only requirements files are edited, since a lock file's hashes need an index."""
    edits, changed = PinEdits(), {}
    for pin in pins:
        file = scan.listings[pin.path]
        if not isinstance(file, RequirementsListing):
            continue
        for line in file.lines:
            if (line.pin, line.package) != (pin.version, pin.package):
                continue
            if why := _why_pin_stays(file, line):
                edits.refusals.append(why)
            else:
                changed[line] = pin.path
                edits.positions.append((pin.path, line.number, line.column or 0))
    if changed:
        edits.objection = _objection(changed, pins, target, scan)
    return edits
