"""Reads and edits a requirements file."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from chores.bump.model import Moves
from chores.bump.python import archives, ranges
from chores.bump.python.ranges import Declared
from chores.bump.python.uv import PYTHON
from chores.bump.text import Edit, Text, lines, one_line
from sandbox import ToolError

_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")
_CONTINUATION = re.compile(r"\\[ \t]*(?=[\r\n]|$)")
_HASH = re.compile(r"--hash[= ]\s*\w+:\w+")
_INCLUDE = re.compile(r"(-[rc]|--requirement|--constraint)[\s=]*(\S+)")
_ITSELF = re.compile(
    r"""(?:(?:-e|--editable)[\s=]*)?["']?(?:file:)?\./?(?:\[(.*)\])?["']?"""
)
_ELSEWHERE = re.compile(r"-e|--editable|[./~$]|[^;]*(@|/|\.(whl|zip|tar\.gz)$)")
_COMPILED_FOR = re.compile(r"(?im)^#.*(?:with python |--python-version[= ])(3\.\d+)")

Hashes = Callable[[str, Version], list[str]]


@dataclass(frozen=True)
class Entry:
    declared: Declared
    start: int
    end: int
    # What pip-compile or uv said needs it.
    via: tuple[str, ...]


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def code_of(content: str) -> str:
    """With spaces for comments and continuations, so that positions stay."""
    return _CONTINUATION.sub(_blank, _COMMENT.sub(_blank, content))


def _statements(content: str) -> Iterator[tuple[int, int, int]]:
    """The line number, start and end of each, with its continuations."""
    first = None
    for number, line in enumerate(lines(content), 1):
        first = first or (number, line.start())
        goes_on = _COMMENT.sub("", line[0]).rstrip().endswith("\\")
        if not goes_on or line.end() == len(content):
            yield *first, line.end()
            first = None


def _via(content: str, start: int, end: int) -> tuple[str, ...]:
    notes = re.compile(r"(?:[ \t]+#[^\r\n]*\s?\n?)*").match(content, end)
    assert notes
    found = re.search(r"#\s+via\b(.*)", content[start : notes.end()], re.DOTALL)
    names = map(str.strip, re.split(r"[#,]", found[1] if found else ""))
    return tuple(name for name in names if name and not name.startswith("-c"))


class RequirementsFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, Text.read(data)
        self.entries: list[Entry] = []
        # Paths, and whether each only constrains.
        self.includes: list[tuple[str, bool]] = []
        # The extras that `-e .[a,b]` asks of the project itself.
        self.own_extras: set[str] = set()
        self.skipped: list[str] = []
        self._code = code_of(self.text.content)
        for number, start, end in _statements(self.text.content):
            self._read(number, start, end)
        self.is_constraints = posixpath.basename(path).startswith("constraints")
        self.has_hashes = bool(_HASH.search(self._code))
        # It lists every package that its install needs.
        self.is_closed = self.has_hashes or any(entry.via for entry in self.entries)
        found = _COMPILED_FOR.search(self.text.plain)
        self.python = f"{found[1]}.99" if found else None

    def _read(self, number: int, start: int, end: int) -> None:
        statement = " ".join(self._code[start:end].split())
        if include := _INCLUDE.fullmatch(statement):
            path = posixpath.join(posixpath.dirname(self.path), include[2].strip("'\""))
            self.includes.append((posixpath.normpath(path), "c" in include[1]))
        elif itself := _ITSELF.fullmatch(statement):
            self.own_extras |= set(re.findall(r"[\w.-]+", itself[1] or ""))
        elif requirement := archives.plain(statement.split(" --")[0]):
            via = _via(self.text.content, start, end)
            self.entries.append(Entry(Declared.of(requirement), start, end, via))
        elif re.match(r"-[if]|--(extra-index-url|index-url|find-links)", statement):
            self.skipped.append(f"{self.path}:{number}: only python_index is asked")
        elif _ELSEWHERE.match(statement) and not statement.startswith("--p"):
            self.skipped.append(
                f"{self.path}:{number}: a dependency from Git, a URL or a path "
                "is neither updated nor installed"
            )
        elif statement and not statement.startswith("--"):
            raise ToolError(
                f"{self.path}:{number} will not parse: {one_line(statement, 80)!r}"
            )

    def is_indirect(self, entry: Entry) -> bool:
        """It is there only because another package needs it."""
        names = {each.declared.name for each in self.entries}
        # A file that is compiled on top of another says `-r` of all the other's packages.
        reasons = [each for each in entry.via if not re.fullmatch(r"-r .*\.txt", each)]
        return bool(reasons) and all(
            canonicalize_name(each) in names for each in reasons
        )

    def edits(self, moves: Moves, pin_moves: Moves, hashes: Hashes) -> Iterator[Edit]:
        """`moves` change any range that shuts them out, and `pin_moves` only pins."""
        for entry in self.entries:
            declared = entry.declared
            found = ranges.REQUIREMENT.search(self._code, entry.start, entry.end)
            may_move = declared.pin or not self.is_constraints
            applies = ranges.applies(declared.marker, self.python or PYTHON)
            if not found or not may_move or not applies:
                continue
            for edit in ranges.following([found], pin_moves if declared.pin else moves):
                yield edit
                old = list(_HASH.finditer(self._code, entry.start, entry.end))
                if old and (new := Declared(declared.name, edit[2].strip()).pin):
                    gap = self._gap(old)
                    yield (
                        old[0].start(),
                        old[-1].end(),
                        gap.join(hashes(declared.name, new)),
                    )

    def _gap(self, hashes: list[re.Match[str]]) -> str:
        """What stands between two hashes here, or before the only one."""
        before = self.text.content[max(0, hashes[-1].start() - 80) : hashes[-1].start()]
        return before[len(before.rstrip(" \t\r\n\\")) :]

    def additions(
        self, new: dict[str, tuple[Version, list[str]]], hashes: Hashes
    ) -> Iterator[Edit]:
        """Pins, each with what needs it, in their alphabetical places."""
        content, newline = self.text.content, self.text.newline
        blocks: dict[int, str] = {}
        for name, (version, via) in sorted(new.items()):
            pin = [
                f"{name}=={version}",
                *(hashes(name, version) if self.has_hashes else ()),
            ]
            block = " \\\n    ".join(pin)
            if via and any(entry.via for entry in self.entries):
                block += "\n    # via" + (" " if len(via) == 1 else "\n    #   ")
                block += "\n    #   ".join(via)
            later = (
                entry.start for entry in self.entries if entry.declared.name > name
            )
            place = next(later, len(content.rstrip()))
            is_last = place == len(content.rstrip())
            blocks[place] = blocks.get(place, "") + (
                f"\n{block}" if is_last else f"{block}\n"
            )
        for place, text in blocks.items():
            yield place, place, text.replace("\n", newline)
