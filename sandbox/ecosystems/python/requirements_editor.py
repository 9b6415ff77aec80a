"""Changes the versions and the hashes in a requirements file."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.editable import Edit, EditableFile
from sandbox.ecosystems.python import ranges, requirements
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import Kind, Statement
from sandbox.ecosystems.python.uv import PYTHON
from sandbox.ecosystems.updates import Moves
from sandbox.wording import one_line

_HASH = re.compile(r"--hash[= ]\s*\w+:\w+")
_INDEX_OPTION = re.compile(r"(^| )(-[if]|--(extra-index-url|index-url|find-links))")
# It may be a location once pip or a shell has expanded it.
_EXPANDED = re.compile(r"[~$]|[^;]*@")
_COMPILED_FOR = re.compile(r"(?im)^#.*(?:with python |--python-version[= ])(3\.\d+)")

Hashes = Callable[[str, Version], list[str]]


@dataclass(frozen=True)
class Entry:
    declared: Declared
    start: int
    end: int
    # The packages and files that need it, from the "# via" comment of pip-compile or uv.
    via: tuple[str, ...]


def _via(content: str, start: int, end: int) -> tuple[str, ...]:
    notes = re.compile(r"(?:[ \t]+#[^\r\n]*\s?\n?)*").match(content, end)
    assert notes
    found = re.search(r"#\s+via\b(.*)", content[start : notes.end()], re.DOTALL)
    names = map(str.strip, re.split(r"[#,]", found[1] if found else ""))
    return tuple(name for name in names if name and not name.startswith("-c"))


def via_comment(names: list[str]) -> str:
    """With the line end before it."""
    between = "\n    #   "
    return "\n    # via" + (" " if len(names) == 1 else between) + between.join(names)


class RequirementsFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, EditableFile(path, data)
        self.entries: list[Entry] = []
        # Paths, and whether each only constrains.
        self.includes: list[tuple[str, bool]] = []
        # The extras that `-e .[a,b]` asks of the project itself.
        self.own_extras: set[str] = set()
        self.skipped: list[str] = []
        self._code = requirements.blank_comments(self.text.content)
        for statement in requirements.parse(self.text.content):
            self._add(statement)
        self.is_constraints = posixpath.basename(path).startswith("constraints")
        self.has_hashes = bool(_HASH.search(self._code))
        self.declared = [entry.declared for entry in self.entries]
        self.has_via = any(entry.via for entry in self.entries)
        # It lists every package that its install needs.
        self.is_exhaustive = self.has_hashes or self.has_via
        found = _COMPILED_FOR.search(self.text.plain)
        self.python = f"{found[1]}.99" if found else None

    def _add(self, statement: Statement) -> None:
        kind, where = statement.kind, f"{self.path}:{statement.line}"
        if kind is Kind.INCLUDE:
            for name, constrains in statement.includes:
                path = requirements.included_path(self.path, name)
                self.includes.append((posixpath.normpath(path), constrains))
        elif kind is Kind.OWN_PROJECT:
            extras = statement.target.partition("[")[2].partition("]")[0]
            self.own_extras |= set(re.findall(r"[\w.-]+", extras))
        elif kind is Kind.PACKAGE and (
            plain := requirements.parse_plain(statement.target)
        ):
            span = statement.start, statement.end
            via = _via(self.text.content, *span)
            self.entries.append(Entry(Declared.of(plain), *span, via))
        elif kind is Kind.OPTION:
            if _INDEX_OPTION.search(statement.text):
                self.skipped.append(f"{where}: only python_index is asked")
        elif kind is Kind.LOCATION or _EXPANDED.match(statement.text):
            self.skipped.append(
                f"{where}: a dependency from Git, a URL or a path "
                "is neither updated nor installed"
            )
        else:
            raise ToolError(f"{where} will not parse: {one_line(statement.text, 80)!r}")

    def is_indirect(self, entry: Entry) -> bool:
        """It is there only because another package needs it."""
        names = {each.name for each in self.declared}
        # A file that is compiled on top of another says `-r` of all the other's packages.
        reasons = [each for each in entry.via if not re.fullmatch(r"-r .*\.txt", each)]
        return bool(reasons) and names.issuperset(map(canonicalize_name, reasons))

    def edits(
        self, moves: Moves, pin_moves: Moves, hashes: Hashes, python: str = PYTHON
    ) -> Iterator[Edit]:
        """`moves` change any range that excludes them, and `pin_moves` only pins."""
        for entry in self.entries:
            declared = entry.declared
            found = ranges.REQUIREMENT.search(self._code, entry.start, entry.end)
            may_move = declared.pin or not self.is_constraints
            applies = ranges.applies(declared.marker, self.python or python)
            if not found or not may_move or not applies:
                continue
            allowed = pin_moves if declared.pin else moves
            for edit in ranges.version_edits([found], allowed):
                yield edit
                old = list(_HASH.finditer(self._code, entry.start, entry.end))
                if old and declared.pin:
                    new = hashes(declared.name, Version(edit[2]))
                    yield old[0].start(), old[-1].end(), self._separator(old).join(new)

    def _separator(self, hashes: list[re.Match[str]]) -> str:
        """What stands between two hashes here, or before the only one."""
        before = self.text.content[max(0, hashes[-1].start() - 80) : hashes[-1].start()]
        return before[len(before.rstrip(" \t\r\n\\")) :]

    def additions(
        self, new: dict[str, tuple[Version, list[str]]], hashes: Hashes
    ) -> Iterator[Edit]:
        """Pins, each with what needs it, in their alphabetical places."""
        end = len(self.text.content.rstrip())
        blocks: dict[int, str] = {}
        for name, (version, via) in sorted(new.items()):
            options = hashes(name, version) if self.has_hashes else []
            block = " \\\n    ".join([f"{name}=={version}", *options])
            if via and self.has_via:
                block += via_comment(via)
            place = next((x.start for x in self.entries if x.declared.name > name), end)
            block = f"\n{block}" if place == end else f"{block}\n"
            blocks[place] = blocks.get(place, "") + block
        for place, text in blocks.items():
            yield place, place, text.replace("\n", self.text.newline)
