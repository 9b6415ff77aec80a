"""Decides what to scan in each changed file, and what to compare it with."""

import fnmatch
import functools
import posixpath
import time
from dataclasses import dataclass, field
from pathlib import Path

from chores.review import classify, hidden_code, languages, moves, versions
from chores.review.coverage import Coverage
from chores.review.languages import BUILD_FILE, DATA, HTML, OTHER
from chores.review.repository import MAX_FILE_BYTES, Repository
from chores.review.snippet import Snippet
from chores.review.syntax import source
from chores.review.versions import NO_REPOSITORY, TOO_LARGE, Content, Versions
from sandbox.change import LINK, SUBMODULE, FileChange
from sandbox.incomplete import Reason

# No more source than this is held in memory. There is no time for more anyway.
MAX_TOTAL_BYTES = 20_000_000
_NO_RULES = "there are no rules for its language"
_LINK_TO_DATA = "the file is a symbolic link to prose or data"


@dataclass
class ChangedFile:
    path: str
    # A credential is new if it is in these lines, and not in `removed`.
    added: list[tuple[int, str]] = field(default_factory=list)
    removed: list[tuple[int, str]] = field(default_factory=list)
    # Every line of the new file that the diff shows.
    shown: dict[int, str] = field(default_factory=dict)
    # The whole file or its hunks, once for each language that it is in.
    snippets: list[Snippet] = field(default_factory=list)
    # There is no repository, and the diff leaves out some lines.
    is_partly_shown: bool = False


def _reencoded_patterns(attributes: list[str]) -> list[str]:
    """Returns the patterns to which .gitattributes gives a working-tree-encoding."""
    patterns = (
        line.split()[0]
        for line in attributes
        if "working-tree-encoding=" in line and not line.startswith("#")
    )
    # A macro or a quoted pattern could stand for any name.
    return ["*" if each[0] in '["' else posixpath.basename(each) for each in patterns]


def _changes_encoding(top: Versions) -> bool:
    """The lines that the diff does not show then have another meaning too."""
    old, new = map(source.declared_encoding, (top.old, top.new))
    return new not in ("", old)


class _Loader:
    def __init__(
        self, changes: list[FileChange], repo: Repository, coverage: Coverage
    ) -> None:
        self._changes = {change.path: change for change in changes}
        self._repo = repo
        self._coverage = coverage
        self._size = 0
        self._moves = moves.Moves(changes, repo)
        self._reencoded_in = functools.cache(self._read_attributes)

    def load(self, change: FileChange) -> ChangedFile:
        file = ChangedFile(change.path)
        if change.unread:
            self._coverage.gap(change.path, Reason.UNREADABLE, change.unread)
        if not change.new.exists:
            return file
        file.added, file.shown = change.added, change.new.lines
        if change.new.mode == SUBMODULE:
            cause = "it is a submodule, whose code is not in the diff"
            self._coverage.gap(change.path, Reason.UNREADABLE, cause)
        elif change.new.mode == LINK:
            self._load_link(change, file)
        else:
            self._load_file(change, file)
        return file

    def _load_link(self, change: FileChange, file: ChangedFile) -> None:
        """Its target can run under the link's name, so all of the target is new."""
        path, coverage, text = change.path, self._coverage, change.new.lines.get(1)
        if (target := self._repo.resolve_link(path, text)) is None:
            if set(map(languages.by_name, (path, text or ""))) <= {DATA, BUILD_FILE}:
                return coverage.skip(path, _LINK_TO_DATA)
            cause = "the file is a symbolic link to something that was not given"
            return coverage.gap(path, Reason.UNREADABLE, cause)
        if (self._repo.root / target).is_dir():
            if all(languages.by_name(each) == DATA for each in self._repo.walk(target)):
                return coverage.skip(path, _LINK_TO_DATA)
            cause = "the file is a symbolic link to a folder of code"
            return coverage.gap(path, Reason.UNREADABLE, cause)
        data = self._repo.read(target) or b""
        lines = versions.decode_lines(data)
        if target in self._changes and len(data) <= MAX_FILE_BYTES:
            # The repository may be at the base.
            content = versions.load(self._changes[target], self._repo)
            if not content.is_whole:
                cause = f"the link's target cannot be read: {content.why_partial}"
                return coverage.gap(path, Reason.UNREADABLE, cause)
            lines = content.pieces[0].new
        found = {*languages.detect(path, lines), *languages.detect(target, lines)}
        if not (code := sorted(filter(languages.is_code, found))):
            return coverage.skip(path, _LINK_TO_DATA)
        if len(data) > MAX_FILE_BYTES:
            coverage.gap(path, Reason.LIMIT, TOO_LARGE)
        elif OTHER in code:
            coverage.gap(path, Reason.UNSUPPORTED, _NO_RULES)
        else:
            hidden_code.check_encoding(path, lines, True, coverage)
        self._add_snippets(file, code, Content([Versions([], lines)]), set())

    def _load_file(self, change: FileChange, file: ChangedFile) -> None:
        old, new = change.old, change.new
        content = versions.load(change, self._repo)
        file_type = classify.classify(change, content, self._repo)
        why_all_new = moves.why_all_new(change, file_type)
        is_all_new = bool(why_all_new) or self._moves.may_activate(old.path, new.path)
        if not is_all_new:
            file.removed = [(n, old.lines[n]) for n in sorted(old.changed)]
        if content.is_whole and (change.is_binary or why_all_new):
            lines = content.known_lines
            if file_type.is_code or not classify.is_binary(lines):
                file.added = list(enumerate(lines, 1))
        if posixpath.basename(new.path) == ".gitattributes":
            self._check_attributes(change)
        is_edited = new.changed or old.changed or change.is_binary or not old.exists
        if not (is_edited or is_all_new):
            return

        if not content.is_whole and (file_type.is_code or why_all_new):
            self._note_partial(
                change, content.why_partial, why_all_new, file_type.after
            )
        if content.why_partial == NO_REPOSITORY:
            file.is_partly_shown = not versions.diff_shows_every_line(change)
        if suspected := self._check_hidden_code(change, content, file_type):
            self._add_snippets(file, suspected, content, new.changed, is_all_new, True)
        if file_type.is_code:
            self._check_readable(change.path, content, file_type.after)
            self._add_snippets(file, file_type.after, content, new.changed, is_all_new)
        elif change.is_binary:
            self._coverage.skip(new.path, "the file is a picture or other binary data")
        elif new.changed:
            cause = "the file is prose or data; checked only for credentials"
            self._coverage.skip(new.path, cause)

    def _check_hidden_code(
        self, change: FileChange, content: Content, file_type: classify.FileType
    ) -> list[str]:
        """Returns further languages that the file is in if it parses as them."""
        path, after, coverage = change.path, file_type.after, self._coverage
        if OTHER not in after:
            lines = content.known_lines
            hidden_code.check_encoding(path, lines, file_type.is_code, coverage)
        if not set(after) <= {DATA, BUILD_FILE, HTML, "bash"}:
            return []
        found = []
        if content.is_whole:
            found += languages.candidates(languages.as_text(content.first_lines))
        if file_type.is_data or after == [BUILD_FILE]:
            found += hidden_code.check_data(change, content, coverage)
        if file_type.is_data or HTML in after:
            hidden_code.check_embedded(path, content, coverage)
        return list(dict.fromkeys(found))

    def _check_readable(self, path: str, content: Content, found: list[str]) -> None:
        gap, why_partial = self._coverage.gap, content.why_partial
        if OTHER in found:
            cause = _NO_RULES
            if not content.first_lines and languages.by_name(path) != OTHER:
                cause = f"its language cannot be told from the diff, and {why_partial}"
            gap(path, Reason.UNSUPPORTED, cause)
        elif classify.is_lfs_pointer(content.first_lines):
            gap(path, Reason.UNREADABLE, "its content is in Git LFS")
        elif any(
            fnmatch.fnmatch(posixpath.basename(path), pattern)
            for folder in Path(path).parents
            for pattern in self._reencoded_in(str(folder))
        ):
            gap(path, Reason.UNSUPPORTED, "Git changes its encoding at checkout")
        top = content.top
        if why_partial and "python" in found and top and _changes_encoding(top):
            gap(path, Reason.UNREADABLE, f"its encoding changed, and {why_partial}")

    def _read_attributes(self, folder: str) -> list[str]:
        data = self._repo.read(posixpath.join(folder, ".gitattributes"))
        return _reencoded_patterns(versions.git_lines(data or b""))

    def _check_attributes(self, change: FileChange) -> None:
        for pattern in _reencoded_patterns([line for _, line in change.added]):
            if languages.by_name(pattern) not in (DATA, OTHER):
                cause = "the file makes Git change the encoding of code at checkout"
                self._coverage.gap(change.path, Reason.UNSUPPORTED, cause)

    def _note_partial(
        self, change: FileChange, why: str, why_all_new: str, found: list[str]
    ) -> None:
        path, coverage = change.path, self._coverage
        reason = Reason.LIMIT if why == TOO_LARGE else Reason.UNREADABLE
        if change.is_binary:
            coverage.gap(path, reason, f"Git calls the file binary, and {why}")
        elif why_all_new:
            coverage.gap(path, reason, f"{why_all_new}, so all of it is new, and {why}")
        elif set(found) <= {BUILD_FILE, OTHER}:
            return
        elif why == NO_REPOSITORY:
            coverage.skip(path, f"{why}, so semgrep saw only the diff's hunks")
        else:
            coverage.gap(path, reason, f"{why}, so semgrep did not see the whole file")

    def _add_snippets(
        self,
        file: ChangedFile,
        found: list[str],
        content: Content,
        changed: set[int],
        is_all_new: bool = False,
        is_guess: bool = False,
    ) -> None:
        if self._size > MAX_TOTAL_BYTES:
            return self._coverage.gap(
                file.path, Reason.LIMIT, "the change is too large"
            )
        for language in found:
            read = functools.partial(source.read, language, content.is_whole)
            top = content.top if language == "python" else None
            encoding = source.declared_encoding(top.new) if top else ""
            for piece in content.pieces:
                self._size += sum(map(len, piece.new)) + len(piece.new)
                try:
                    new = read(piece.new, piece.new_start, encoding)
                except UnicodeError:
                    cause = "the encoding that the file declares cannot be read"
                    self._coverage.gap(file.path, Reason.UNREADABLE, cause)
                    new = read(piece.new, piece.new_start)
                old_encoding = encoding
                if language == "python" and piece.old_start == 1:
                    old_encoding = source.declared_encoding(piece.old)
                try:
                    old = read(
                        [] if is_all_new else piece.old, piece.old_start, old_encoding
                    )
                except UnicodeError:
                    old = read([])
                if new.lines:
                    file.snippets.append(
                        Snippet(file.path, old, new, changed, is_guess)
                    )


def load(
    changes: list[FileChange], repo: Repository, deadline: float, coverage: Coverage
) -> list[ChangedFile]:
    loader = _Loader(changes, repo, coverage)
    files = []
    for change in changes:
        if time.monotonic() > deadline:
            cause = "time ran out before the file was read"
            coverage.gap(change.path, Reason.LIMIT, cause)
        else:
            files.append(loader.load(change))
    return files
