"""Decides what to scan in each changed file, and what to compare it with."""

import fnmatch
import functools
import posixpath
import time
from dataclasses import dataclass, field
from pathlib import Path

from chores.review import classify, hidden_code, languages, moves, versions
from chores.review.classify import FileType
from chores.review.coverage import LIMIT, UNREADABLE, UNSUPPORTED, Coverage
from chores.review.languages import BUILD_FILE, DATA, HTML, OTHER
from chores.review.repository import MAX_FILE_BYTES, Repository
from chores.review.snippet import Snippet
from chores.review.syntax import source
from chores.review.versions import NO_REPOSITORY, TOO_LARGE, Content, Versions
from sandbox.change import LINK, SUBMODULE, FileChange

# No more source than this is held in memory. There is no time for more anyway.
MAX_TOTAL_BYTES = 20_000_000
_NO_RULES = "there are no rules for its language"
_LINK_TO_DATA = "the symbolic link leads to prose or data"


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


class _Loader:
    """Loads one file after another."""

    def __init__(
        self, changes: list[FileChange], repo: Repository, coverage: Coverage
    ) -> None:
        self._changes = {change.path: change for change in changes}
        self._repo, self._coverage = repo, coverage
        self._size = 0
        self._moves = moves.Moves(changes, repo)
        self._reencoded_in = functools.cache(self._read_attributes)

    def load(self, change: FileChange) -> ChangedFile:
        self._change, self._file = change, ChangedFile(change.path)
        self._gap = functools.partial(self._coverage.gap, change.path)
        self._skip = functools.partial(self._coverage.skip, change.path)
        if change.unread:
            self._gap(UNREADABLE, change.unread)
        if not change.new.exists:
            return self._file
        self._file.added, self._file.shown = change.added, change.new.lines
        if change.new.mode == SUBMODULE:
            self._gap(UNREADABLE, "it is a submodule, whose code is not in the diff")
        elif change.new.mode == LINK:
            self._load_link(change.path, change.new.lines.get(1))
        else:
            self._load_file(change, self._file)
        return self._file

    def _load_link(self, path: str, text: str | None) -> None:
        """Its target can run under the link's name, so all of the target is new."""
        if (target := self._repo.resolve_link(path, text)) is None:
            if set(map(languages.by_name, (path, text or ""))) <= {DATA, BUILD_FILE}:
                return self._skip(_LINK_TO_DATA)
            return self._gap(UNREADABLE, "the symbolic link's target was not given")
        if (self._repo.root / target).is_dir():
            if all(languages.by_name(each) == DATA for each in self._repo.walk(target)):
                return self._skip(_LINK_TO_DATA)
            return self._gap(UNREADABLE, "the symbolic link leads to a folder of code")
        data = self._repo.read(target) or b""
        content = Content([Versions([], versions.decode_lines(data))])
        if target in self._changes and len(data) <= MAX_FILE_BYTES:
            # The repository may be at the base.
            content = versions.load(self._changes[target], self._repo)
            if why := content.why_partial:
                return self._gap(UNREADABLE, f"the link's target is unreadable: {why}")
        lines = content.known_lines
        found = {*languages.detect(path, lines), *languages.detect(target, lines)}
        if not (code := sorted(filter(languages.is_code, found))):
            return self._skip(_LINK_TO_DATA)
        if len(data) > MAX_FILE_BYTES:
            self._gap(LIMIT, TOO_LARGE)
        elif OTHER in code:
            self._gap(UNSUPPORTED, _NO_RULES)
        elif hidden_code.is_undecoded(lines, is_code=True):
            self._gap(UNREADABLE, hidden_code.UNDECODED)
        self._add_snippets(code, content, set(), is_all_new=True)

    def _load_file(self, change: FileChange, file: ChangedFile) -> None:
        old, new = change.old, change.new
        content = versions.load(change, self._repo)
        file_type = classify.classify(change, content, self._repo)
        why_all_new = moves.why_all_new(change, file_type)
        is_all_new = bool(why_all_new) or self._moves.may_activate(old.path, new.path)
        if not is_all_new:
            file.removed = [(n, old.lines[n]) for n in sorted(old.changed)]
        needs_every_line = content.is_whole and (change.is_binary or why_all_new)
        lines = content.known_lines
        if needs_every_line and (file_type.is_code or not classify.is_binary(lines)):
            file.added = list(enumerate(lines, 1))
        if posixpath.basename(new.path) == ".gitattributes":
            patterns = _reencoded_patterns([line for _, line in change.added])
            if not set(map(languages.by_name, patterns)) <= {DATA, OTHER}:
                self._gap(UNSUPPORTED, "it makes Git re-encode code at checkout")
        is_edited = new.changed or old.changed or change.is_binary or not old.exists
        if not (is_edited or is_all_new):
            return

        if not content.is_whole and (file_type.is_code or why_all_new):
            self._note_partial(content.why_partial, why_all_new, file_type.after)
        if content.why_partial == NO_REPOSITORY:
            file.is_partly_shown = not versions.diff_shows_every_line(change)
        after = file_type.after
        if OTHER not in after and hidden_code.is_undecoded(lines, file_type.is_code):
            self._gap(UNREADABLE, hidden_code.UNDECODED)
        if guesses := self._check_hidden_code(content, file_type):
            self._add_snippets(guesses, content, new.changed, is_all_new, is_guess=True)
        if file_type.is_code:
            self._check_readable(new.path, content, after)
            self._add_snippets(after, content, new.changed, is_all_new)
        elif change.is_binary:
            self._skip("the file is a picture or other binary data")
        elif new.changed:
            self._skip("the file is prose or data; checked only for credentials")

    def _check_hidden_code(self, content: Content, file_type: FileType) -> list[str]:
        """Returns further languages that the file is in if it parses as them."""
        if not set(file_type.after) <= {DATA, BUILD_FILE, HTML, "bash"}:
            return []
        found = []
        if content.is_whole:
            found += languages.candidates(languages.as_text(content.first_lines))
        if file_type.is_data or file_type.after == [BUILD_FILE]:
            found += hidden_code.check_data(self._change, content, self._coverage)
        if file_type.is_data or HTML in file_type.after:
            hidden_code.check_embedded(self._change.path, content, self._coverage)
        return list(dict.fromkeys(found))

    def _check_readable(self, path: str, content: Content, found: list[str]) -> None:
        why, top = content.why_partial, content.top
        if OTHER in found and (content.first_lines or languages.by_name(path) == OTHER):
            self._gap(UNSUPPORTED, _NO_RULES)
        elif OTHER in found:
            self._gap(UNSUPPORTED, f"the diff does not show its language, and {why}")
        elif classify.is_lfs_pointer(content.first_lines):
            self._gap(UNREADABLE, "its content is in Git LFS")
        elif any(
            fnmatch.fnmatch(posixpath.basename(path), pattern)
            for folder in Path(path).parents
            for pattern in self._reencoded_in(str(folder))
        ):
            self._gap(UNSUPPORTED, "Git changes its encoding at checkout")
        if why and top and "python" in found:
            # A new encoding changes the meaning of the lines that are not shown, too.
            before, after = map(source.declared_encoding, (top.old, top.new))
            if after not in ("", before):
                self._gap(UNREADABLE, f"its encoding changed, and {why}")

    def _read_attributes(self, folder: str) -> list[str]:
        data = self._repo.read(posixpath.join(folder, ".gitattributes"))
        return _reencoded_patterns(versions.git_lines(data or b""))

    def _note_partial(self, why: str, why_all_new: str, found: list[str]) -> None:
        reason = LIMIT if why == TOO_LARGE else UNREADABLE
        if self._change.is_binary:
            self._gap(reason, f"Git calls the file binary, and {why}")
        elif why_all_new:
            self._gap(reason, f"{why_all_new}, so all of it is new, and {why}")
        elif set(found) <= {BUILD_FILE, OTHER}:
            return
        elif why == NO_REPOSITORY:
            self._skip(f"{why}, so semgrep saw only the diff's hunks")
        else:
            self._gap(reason, f"{why}, so semgrep did not see the whole file")

    def _add_snippets(
        self,
        found: list[str],
        content: Content,
        changed: set[int],
        is_all_new: bool,
        is_guess: bool = False,
    ) -> None:
        if self._size > MAX_TOTAL_BYTES:
            return self._gap(LIMIT, "the change is too large")
        for language in found:
            read = functools.partial(source.read, language, content.is_whole)
            top = content.top if language == "python" else None
            declared = source.declared_encoding(top.new) if top else ""
            for piece in content.pieces:
                self._size += sum(map(len, piece.new)) + len(piece.new)
                new = read(piece.new, piece.new_start, declared)
                old = read([] if is_all_new else piece.old, piece.old_start, declared)
                if new.has_bad_encoding:
                    self._gap(UNREADABLE, "the encoding that it declares is unknown")
                if old.has_bad_encoding:
                    old = read([], 1, "")  # Python refused it, so none of it ran.
                if new.lines:
                    snippet = Snippet(self._file.path, old, new, changed, is_guess)
                    self._file.snippets.append(snippet)


def load(
    changes: list[FileChange], repo: Repository, deadline: float, coverage: Coverage
) -> list[ChangedFile]:
    loader = _Loader(changes, repo, coverage)
    files = []
    for change in changes:
        if time.monotonic() > deadline:
            coverage.gap(change.path, LIMIT, "time ran out before the file was read")
        else:
            files.append(loader.load(change))
    return files
