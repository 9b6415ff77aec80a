"""Decides which languages a changed file was in and is in, from all that is known of it."""

import re
from dataclasses import dataclass

from chores.review import hidden_code, languages
from chores.review.languages import DATA, HTML, OTHER, UNKNOWN, family, is_code
from chores.review.repository import Repository
from chores.review.versions import Content, Versions
from sandbox.change import EXECUTABLE, FileChange

_PROGRAMS = (b"\x7fELF", b"MZ\x90", b"\0asm", b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe")
_QT_TAG = re.compile(r"\s*(?:</?message>|<location [^<>]*/>)\s*")


@dataclass(frozen=True)
class FileType:
    before: list[str]
    after: list[str]
    # It is prose or data, apart from any `<script>` in it.
    is_data: bool

    @property
    def is_code(self) -> bool:
        return any(map(is_code, self.after))


def is_lfs_pointer(first_lines: list[str]) -> bool:
    first = "".join(first_lines[:1])
    return first.startswith("version https://git-lfs.github.com/spec/")


def is_binary(lines: list[str]) -> bool:
    """Git also calls text binary if it has one stray byte. This does not."""
    start = "".join(lines[:200])[:4000]
    odd = sum(not each.isprintable() and not each.isspace() for each in start)
    return odd > 4 + len(start) // 10


def _is_qt_translation(hunk: Versions) -> bool:
    """It has a Qt tag that TypeScript could only quote, and nothing that starts a quote."""
    may_quote = re.search(r"`|\$\{|/\*|\*/", "\n".join(hunk.old + hunk.new))
    return not may_quote and any(map(_QT_TAG.fullmatch, set(hunk.old) & set(hunk.new)))


def _is_page(path: str, lines: list[str]) -> bool:
    return hidden_code.has_script(path, lines) and not is_binary(lines)


def _detect(path: str, first_lines: list[str], repo: Repository) -> list[str]:
    """A file also runs under the name of each link to it."""
    found = languages.detect(path, first_lines)
    known = set(map(family, found))
    linked = set(map(languages.by_name, repo.links_to(path)))
    code = [*found, *sorted(each for each in linked if family(each) not in known)]
    return list(filter(is_code, code)) or found


def _guess(change: FileChange, named: str, start: list[str], is_whole: bool) -> str:
    """For a file whose name and first lines do not make it code."""
    is_executable = change.new.mode == EXECUTABLE
    shown = [*change.new.lines.values(), *change.old.lines.values()]
    if named == DATA:
        # The diff does not show whether it has a shebang.
        return OTHER if is_executable and hidden_code.has_statements(shown) else DATA
    if change.is_binary and (not is_whole or is_binary(start)):
        return OTHER
    if is_executable:
        # With no shebang, a shell runs it.
        return "bash" if start else OTHER
    has_code = is_lfs_pointer(start) or hidden_code.has_statements(shown or start)
    return OTHER if has_code else DATA


def classify(change: FileChange, content: Content, repo: Repository) -> FileType:
    start, pieces = content.first_lines, content.pieces
    before = _detect(change.old.path, content.top.old if content.top else start, repo)
    after = _detect(change.path, start, repo)
    if after == [UNKNOWN] or (after == [DATA] and not start):
        after = [_guess(change, after[0], start, content.is_whole)]
        before = before if any(map(is_code, before)) else after
    is_ts_hunks = after == before == ["ts"] and pieces and not start
    if is_ts_hunks and all(map(_is_qt_translation, pieces)):
        after = before = [DATA]
    if content.data.startswith(_PROGRAMS):
        after = [OTHER]
    is_data = after == [DATA]
    if is_data and _is_page(change.path, content.known_lines):
        after = [HTML]
        before = after if _is_page(change.old.path, content.known_lines) else before
    return FileType(before, after, is_data)
