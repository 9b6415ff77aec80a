"""Decides what there is to scan in each changed file, and what it is compared with."""

import fnmatch
import functools
import os
import posixpath
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from chores.review import disguises, kinds, reading, sources
from chores.review.coverage import LIMIT, UNREADABLE, UNSUPPORTED, Coverage
from chores.review.moves import Moves
from chores.review.parts import Part
from chores.review.sources import Unavailable, Versions
from sandbox.change import EXECUTABLE, LINK, SUBMODULE, FileChange

# No more source than this is held in memory. There is no time for more anyway.
MAX_TOTAL_BYTES = 20_000_000
_NO_REPOSITORY = "no repository was given"
_LFS = "version https://git-lfs.github.com/spec/"


@dataclass
class Subject:
    path: str
    # The lines in which a credential is new, unless it is in `removed` too.
    added: list[tuple[int, str]] = field(default_factory=list)
    removed: list[tuple[int, str]] = field(default_factory=list)
    # All that the diff shows of the new file, which tells what an added line is in.
    shown: dict[int, str] = field(default_factory=dict)
    # The whole file or its hunks, once for each language that it is in.
    parts: list[Part] = field(default_factory=list)
    # It has lines out of sight, for want of a repository.
    is_partly_seen: bool = False


def _text(lines: list[str]) -> str:
    return "\n".join(lines).replace("\r", "\n").replace("\0", " ")


def _comes_to_run(change: FileChange, before: list[str], after: list[str]) -> str:
    """Why none of the file's flaws can be let off as old, if that is so."""
    old, new = change.old, change.new
    named = kinds.by_name(new.path)
    if not old.exists or change.is_binary:
        return ""
    if change.is_copy:
        return "it is a copy"
    if old.mode == LINK:
        return "it was a symbolic link"
    if new.mode == EXECUTABLE != old.mode and not kinds.is_code(named):
        return "it became executable"
    if not any(map(kinds.is_code, after)):
        return ""
    if kinds.family(named) != kinds.family(kinds.by_name(old.path)):
        return "it was renamed to be code"
    if not set(map(kinds.family, after)) <= set(map(kinds.family, before)):
        return "it became code"
    if not kinds.let_off_words(old.path) <= kinds.let_off_words(new.path):
        return "it moved into the product's code"
    return ""


class _Reader:
    def __init__(
        self, changes: list[FileChange], repo: Path, coverage: Coverage
    ) -> None:
        self._changes = {change.path: change for change in changes}
        self._repo = repo
        self._has_repo = any(repo.glob("*"))
        self._coverage = coverage
        self._size = 0
        self._moves = Moves(changes, repo)
        self._recoded_in = functools.cache(self._read_attributes)

    @functools.cached_property
    def _links(self) -> dict[str, list[str]]:
        """For a file's real path, the kinds of code that links to it are named as."""
        found = defaultdict(list)
        for path in sources.paths_below(self._repo):
            link = f"{self._repo}/{path}"
            if os.path.islink(link) and kinds.is_code(kind := kinds.by_name(path)):
                found[os.path.realpath(link)].append(kind)
        return found

    def _start(self, path: str) -> bytes:
        try:
            return sources.start_of(self._repo, path)
        except Unavailable:
            return b""

    def _read_attributes(self, folder: str) -> list[str]:
        lines = sources.lines_of(self._start(posixpath.join(folder, ".gitattributes")))
        return _recoded(lines)

    def _is_recoded(self, path: str) -> bool:
        return any(
            fnmatch.fnmatch(posixpath.basename(path), pattern)
            for folder in Path(path).parents
            for pattern in self._recoded_in(str(folder))
        )

    def _kinds(self, path: str, start: list[str]) -> list[str]:
        found = kinds.of(path, _text(start))
        linked = self._links.get(f"{self._repo}/{path}", [])
        known = set(map(kinds.family, found))
        found += sorted({kind for kind in linked if kinds.family(kind) not in known})
        return list(filter(kinds.is_code, found)) or found

    def read(self, change: FileChange) -> Subject:
        subject = Subject(change.path)
        if change.unread:
            self._coverage.gap(change.path, UNREADABLE, change.unread)
        if not change.new.exists:
            return subject
        subject.added, subject.shown = change.added, change.new.lines
        if change.new.mode == SUBMODULE:
            cause = "it is a submodule, whose code is not in the diff"
            self._coverage.gap(change.path, UNREADABLE, cause)
        elif change.new.mode == LINK:
            self._read_link(change, subject)
        else:
            self._read_file(change, subject)
        return subject

    def _read_link(self, change: FileChange, subject: Subject) -> None:
        """What it leads to can run under the link's name, so all of that is new."""
        path, named = change.path, kinds.by_name(change.path)
        try:
            target = sources.link_target(change, self._repo)
        except Unavailable:
            ends = {named, kinds.by_name(change.new.lines.get(1, ""))}
            if ends <= {kinds.DATA, kinds.RECIPE}:
                return self._coverage.skip(
                    path, "it is a symbolic link to prose or data"
                )
            cause = "it is a symbolic link to something that was not given"
            return self._coverage.gap(path, UNREADABLE, cause)
        if (self._repo / target).is_dir():
            below = sources.paths_below(self._repo, target)
            if all(kinds.by_name(each) == kinds.DATA for each in below):
                return self._coverage.skip(
                    path, "it is a symbolic link to prose or data"
                )
            cause = "it is a symbolic link to a folder of code"
            return self._coverage.gap(path, UNREADABLE, cause)
        content = self._start(target)
        lines = sources.wide_lines_of(content)
        if target in self._changes and len(content) <= sources.MAX_BYTES:
            # The repository may be at the base.
            whole, lack = self._whole(self._changes[target])
            if not whole:
                return self._coverage.gap(path, UNREADABLE, f"where it leads, {lack}")
            lines = whole.new
        found = {*kinds.of(path, _text(lines)), *kinds.of(target, _text(lines))}
        if not (code := sorted(filter(kinds.is_code, found))):
            self._coverage.skip(path, "it is a symbolic link to prose or data")
        elif len(content) > sources.MAX_BYTES:
            self._coverage.gap(path, LIMIT, sources.TOO_LARGE)
        elif kinds.OTHER in code:
            self._coverage.gap(path, UNSUPPORTED, "there are no rules for its language")
        self._add_parts(subject, code, [Versions([], lines)], set(), is_whole=True)

    def _whole(self, change: FileChange) -> tuple[Versions | None, str]:
        try:
            return sources.whole(change, self._repo), ""
        except Unavailable as error:
            is_alone = str(error) == sources.ABSENT and not self._has_repo
            return None, _NO_REPOSITORY if is_alone else str(error)

    def _read_file(self, change: FileChange, subject: Subject) -> None:
        old, new, path = change.old, change.new, change.path
        whole, lack = self._whole(change)
        pieces = [whole] if whole else sources.hunks(change)
        content = self._start(path) if change.is_binary or not whole else b""
        top = next((each for each in pieces if each.new_start == 1), None)
        start = top.new if top else sources.wide_lines_of(content) if content else []
        before = self._kinds(old.path, top.old if top else start)
        after = self._kinds(path, start)
        if after == [kinds.UNKNOWN] or (after == [kinds.DATA] and not start):
            after = [_guess(change, after[0], start, is_whole=bool(whole))]
            before = after if not any(map(kinds.is_code, before)) else before
        if after == before == ["ts"] and not start and _are_qt_hunks(pieces):
            after = before = [kinds.DATA]
        if kinds.is_program(content):
            after = [kinds.OTHER]
        is_named_data = after == [kinds.DATA]
        seen = [line for each in pieces for line in each.new] or start
        if is_named_data and _is_page(path, seen):
            after = [kinds.HTML]
            before = after if _is_page(old.path, seen) else before

        arrival = _comes_to_run(change, before, after)
        moved = self._moves.may_bring_to_life(old.path, path)
        is_edited = bool(
            new.changed or old.changed or change.is_binary or not old.exists
        )
        if arrival or moved:
            pieces = [Versions([], each.new, 1, each.new_start) for each in pieces]
        else:
            subject.removed = [(n, old.lines[n]) for n in sorted(old.changed)]
        if whole and (change.is_binary or arrival) and not _is_opaque(whole.new, after):
            subject.added = list(enumerate(whole.new, 1))
        if posixpath.basename(path) == ".gitattributes":
            self._check_attributes(change)
        if not (is_edited or arrival or moved):
            return

        is_code = any(map(kinds.is_code, after))
        if not whole and (is_code or arrival):
            self._note_lack(change, lack, arrival, after)
        if lack == _NO_REPOSITORY:
            subject.is_partly_seen = not sources.is_all_shown(change)
        if set(after) <= {kinds.DATA, kinds.RECIPE, kinds.HTML, "bash"}:
            guesses = kinds.suspected(_text(start)) if whole else []
            if is_named_data or after == [kinds.RECIPE]:
                guesses += disguises.check_data(
                    change, _text(start), seen, lack, self._coverage
                )
            guesses = list(dict.fromkeys(guesses))
            self._add_parts(subject, guesses, pieces, new.changed, bool(whole), True)
            if is_named_data or kinds.HTML in after:
                disguises.check_embedded(path, seen, content, self._coverage)
        if not is_code:
            return self._pass_over(change)
        if kinds.OTHER in after:
            cause = "there are no rules for its language"
            if not start and kinds.by_name(path) != kinds.OTHER:
                cause = f"its language cannot be told from the diff, and {lack}"
            self._coverage.gap(path, UNSUPPORTED, cause)
        elif start and start[0].startswith(_LFS):
            self._coverage.gap(path, UNREADABLE, "its content is in Git LFS")
        elif self._is_recoded(path):
            self._coverage.gap(
                path, UNSUPPORTED, "Git changes its encoding at checkout"
            )
        if not whole and "python" in after and top and _changes_coding(top):
            self._coverage.gap(path, UNREADABLE, f"its encoding changed, and {lack}")
        self._add_parts(subject, after, pieces, new.changed, bool(whole))

    def _check_attributes(self, change: FileChange) -> None:
        for pattern in _recoded([line for _, line in change.added]):
            if kinds.by_name(pattern) not in (kinds.DATA, kinds.OTHER):
                cause = "it has Git change the encoding of code at checkout"
                self._coverage.gap(change.path, UNSUPPORTED, cause)

    def _note_lack(
        self, change: FileChange, lack: str, arrival: str, found: list[str]
    ) -> None:
        path, reason = change.path, LIMIT if lack == sources.TOO_LARGE else UNREADABLE
        if change.is_binary:
            self._coverage.gap(path, reason, f"Git calls it binary, and {lack}")
        elif arrival:
            self._coverage.gap(
                path, reason, f"{arrival}, so all of it is new, and {lack}"
            )
        elif not set(found) - {kinds.RECIPE, kinds.OTHER}:
            return
        elif lack == _NO_REPOSITORY:
            self._coverage.skip(path, f"{lack}, so semgrep saw only the diff's hunks")
        else:
            self._coverage.gap(path, reason, f"{lack}, so semgrep did not see it whole")

    def _pass_over(self, change: FileChange) -> None:
        if change.is_binary:
            self._coverage.skip(change.path, "it is a picture or other binary data")
        elif change.new.changed:
            cause = "it is prose or data; checked only for credentials"
            self._coverage.skip(change.path, cause)

    def _add_parts(
        self,
        subject: Subject,
        found: list[str],
        pieces: list[Versions],
        changed: set[int],
        is_whole: bool,
        is_guess: bool = False,
    ) -> None:
        if found and self._size > MAX_TOTAL_BYTES:
            return self._coverage.gap(subject.path, LIMIT, "the change is too large")
        for kind in found:
            coding = ""
            if kind == "python" and pieces and pieces[0].new_start == 1:
                coding = reading.coding_of(pieces[0].new)
            for piece in pieces:
                self._size += sum(map(len, piece.new)) + len(piece.new)
                try:
                    new = reading.read(kind, piece.new, piece.new_start, coding)
                except reading.Undecodable as error:
                    self._coverage.gap(subject.path, UNREADABLE, str(error))
                    new = reading.read(kind, piece.new, piece.new_start)
                if new.lines:
                    old = _old_code(kind, piece, coding)
                    subject.parts.append(
                        Part(subject.path, old, new, changed, is_whole, is_guess)
                    )


def _are_qt_hunks(pieces: list[Versions]) -> bool:
    return bool(pieces) and all(kinds.is_qt_hunk(each.old, each.new) for each in pieces)


def _is_page(path: str, lines: list[str]) -> bool:
    return disguises.has_script(path, lines) and not _is_opaque(lines, [])


def _changes_coding(top: Versions) -> bool:
    """The lines that are out of sight then have another meaning too."""
    return reading.coding_of(top.new) not in ("", reading.coding_of(top.old))


def _old_code(kind: str, piece: Versions, coding: str) -> reading.Code:
    if kind == "python" and piece.old_start == 1:
        coding = reading.coding_of(piece.old)
    try:
        return reading.read(kind, piece.old, piece.old_start, coding)
    except reading.Undecodable:
        return reading.read(kind, [])


def _recoded(attributes: list[str]) -> list[str]:
    """Patterns for the names that .gitattributes gives a working-tree-encoding."""
    patterns = (
        line.split()[0]
        for line in attributes
        if "working-tree-encoding=" in line and not line.startswith("#")
    )
    # A macro or a quoted pattern could stand for any name.
    return ["*" if each[0] in '["' else posixpath.basename(each) for each in patterns]


def _is_opaque(lines: list[str], found: list[str]) -> bool:
    """It is binary in fact, and not text with a stray byte."""
    start = "".join(lines[:200])[:4000]
    odd = sum(not each.isprintable() and not each.isspace() for each in start)
    return not any(map(kinds.is_code, found)) and odd > 4 + len(start) // 10


def _guess(change: FileChange, named: str, start: list[str], is_whole: bool) -> str:
    """For a file whose name and first lines do not make it code."""
    is_executable = change.new.mode == EXECUTABLE
    edited = [*change.new.lines.values(), *change.old.lines.values()]
    if named == kinds.DATA:
        # Its shebang, if it has one, is out of sight.
        return (
            kinds.OTHER if is_executable and disguises.has_statements(edited) else named
        )
    if change.is_binary and (not is_whole or _is_opaque(start, [])):
        return kinds.OTHER
    if is_executable:
        # With no shebang, a shell runs it.
        return "bash" if start else kinds.OTHER
    is_lfs = bool(start) and start[0].startswith(_LFS)
    return (
        kinds.OTHER
        if is_lfs or disguises.has_statements(edited or start)
        else kinds.DATA
    )


def read(
    changes: list[FileChange], repo: Path, deadline: float, coverage: Coverage
) -> list[Subject]:
    reader = _Reader(changes, repo, coverage)
    subjects = []
    for change in changes:
        if time.monotonic() > deadline:
            coverage.gap(change.path, LIMIT, "time ran out before it was read")
        else:
            subjects.append(reader.read(change))
    return subjects
