"""Listing, reading, searching and editing files."""

import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sandbox import ToolError, text

MAX_ROWS = 500
MAX_LINE = 2000


def walk(root: Path, but: str = ".git") -> Iterator[Path]:
    """The files below `root` in order, other than those in a folder named `but`."""
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = sorted(set(subdirectories) - {but})
        yield from (Path(directory, name) for name in sorted(names))


def _walk(root: Path) -> Iterable[Path]:
    if not root.exists():
        raise ToolError(f"{root} does not exist")
    return walk(root) if root.is_dir() else [root]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file:
        start = text.decode(file.peek(4096)[:4096])
        if start.is_binary:
            raise ToolError(f"{path} is a binary file")
        file.seek(len(start.encode("")))  # Past the byte-order mark.
        lines = io.TextIOWrapper(file, start.encoding, "replace", newline="\n")
        for number, line in enumerate(lines, 1):
            yield number, line.rstrip("\r\n")


def _clip(line: str) -> str:
    return line if len(line) <= MAX_LINE else line[:MAX_LINE] + " [cut]"


def _table(rows: Iterable[str], if_none: str, limit: int = MAX_ROWS) -> str:
    shown = list(itertools.islice(rows, limit + 1))
    if len(shown) > limit:
        shown[limit] = f"[there are more than {limit}]"
    return "\n".join(shown).encode(errors="replace").decode() or if_none


def list_files(path: str = ".") -> str:
    rows = (f"{file}  {file.lstat().st_size}" for file in _walk(Path(path)))
    return _table(rows, "There are no files.")


def read_file(path: str, start_line: int = 1, line_count: int = 400) -> str:
    rows = (
        f"{number}\t{_clip(line)}"
        for number, line in _lines(Path(path))
        if number >= start_line
    )
    return _table(rows, "There are no such lines.", min(max(line_count, 1), 5000))


def search(pattern: str, path: str = ".") -> str:
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise ToolError(f"the pattern is not valid: {error}") from error

    def matches() -> Iterator[str]:
        for file in _walk(Path(path)):
            # A link could lead a search to what the agent never asked for.
            if file.is_symlink() or not file.is_file():
                continue
            try:
                for number, line in _lines(file):
                    if wanted.search(line):
                        yield f"{file}:{number}: {_clip(line)}"
            except ToolError:
                continue
            except OSError as error:
                yield f"{file}: not searched: {error.strerror}"

    return _table(matches(), "Nothing matches.")


def edit_file(path: str, new_text: str, old_text: str = "") -> str:
    file = Path(path)
    if not old_text:
        if file.is_file() and file.stat().st_size > 0:
            raise ToolError(f"{path} exists; give old_text to change it")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(new_text.encode())
        return f"Wrote {path}."
    saved = text.decode(file.read_bytes(), "surrogateescape")
    content = saved.content
    # The agent saw the file without its carriage returns.
    if 0 < content.count("\r\n") == content.count("\n"):
        old_text, new_text = (re.sub(r"\r?\n", "\r\n", t) for t in (old_text, new_text))
    if (count := content.count(old_text)) != 1:
        raise ToolError(f"old_text occurs {count} times in {path}; it must occur once")
    file.write_bytes(saved.encode(content.replace(old_text, new_text)))
    return f"Edited {path}."
