"""Shows a model who calls the functions that a change touches, and what tests them.

It goes by names alone, so it works for any language, and may list a namesake.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from chores.review import CONTEXT, parse_diff, versions
from chores.review.repository import Repository
from sandbox import ToolError, diff
from sandbox.change import FileChange
from sandbox.git import git
from sandbox.tools.checks.split import is_of_kind
from sandbox.wording import one_line

MAX_NAMES = 30
MAX_FILES = 300
# Of callers, and of tests, for each name.
MAX_PLACES = 6
_MAX_LINE = 300
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|function\*?|func(?: ?\([^()]*\))?) +(\w+)"
    r"|(\w+) *[=:] *(?:async +)?(?:function\b|\([^()]*\) *=>|\w+ *=>)"
    # A method in JavaScript, or a function in C.
    r"|^(?! *(?:\} *)?(?:if|for|while|switch|catch|else|return)\b)"
    r"(?:[\w *&:<>]*[ *&:])?(\w+) *\([^;=]*\{ *$"
)
# Its brace is on a later line. In another language, that would be a call.
_C_DEFINITION = re.compile(r"(?:\w[\w *&:<>]*[ *&:])?(\w+) *\([^;=]*$")
_C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp")


def _defined_in(path: str, line: str) -> str:
    found = _DEFINITION.search(line := line[:_MAX_LINE].expandtabs())
    if path.endswith(_C_SUFFIXES):
        found = found or _C_DEFINITION.match(line)
    return next(filter(None, found.groups())) if found else ""


def _enclosing(path: str, lines: list[str], number: int) -> str:
    """The name of the innermost definition that has that line."""
    depth = len(lines[number - 1]) + 1
    for line in reversed(lines[max(0, number - 2000) : number]):
        code = line.lstrip()
        # A closing bracket may end a long signature, and a brace may stand alone.
        if not code or code[0] in "){#" or len(line) - len(code) >= depth:
            continue
        if name := _defined_in(path, line):
            return name
        if not (depth := len(line) - len(code)):
            break
    return ""


def touched_names(changes: list[FileChange], repo: Repository) -> list[str]:
    names: dict[str, None] = {}
    for change in changes[:MAX_FILES]:
        if is_of_kind(change.path, "tests") or is_of_kind(change.path, "docs"):
            continue
        for piece in versions.load(change, repo).pieces:
            for side, lines, start in (
                (change.new, piece.new, piece.new_start),
                (change.old, piece.old, piece.old_start),
            ):
                for number in sorted(side.changed):
                    if 0 <= number - start < len(lines) and len(names) <= MAX_NAMES:
                        names[_enclosing(side.path, lines, number - start + 1)] = None
    return [x for x in names if len(x) > 2 and not x.startswith("__")][:MAX_NAMES]


def _uses(names: list[str], root: Path) -> Iterator[tuple[str, str, str]]:
    """Each name, with a path and the row that shows its use there."""
    patterns = [word for name in names for word in ("-e", name)]
    flags = ("-nIwFz", "--no-color", f"--max-count={MAX_NAMES * MAX_PLACES}")
    for row in git("grep", *flags, *patterns, repo=root).split("\n"):
        path, number, line = [*row.split("\0", 2), "", ""][:3]
        if len(line) <= _MAX_LINE and not is_of_kind(path, "docs"):
            shown = f"{one_line(path)}:{number}: {one_line(line, 160)}"
            words = {*re.findall(r"\w+", line)} - {_defined_in(path, line)}
            for name in words.intersection(names):
                yield name, path, shown


def callers_and_tests(changes: list[FileChange], repo: Repository) -> str:
    if not (names := touched_names(changes, repo)):
        return ""
    places: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for name, path, shown in _uses(names, repo.root):
        places[name, is_of_kind(path, "tests")].append(shown)
    rows = ["Where the functions that it touches are named:"]
    for name in names:
        for heading, is_test in (("Callers", False), ("Tests", True)):
            found = places[name, is_test]
            rows.append(f"{heading} of {name}: {len(found) or 'none'}")
            rows += (f"  {row}" for row in found[:MAX_PLACES])
    return "\n".join(rows)


def describe_change() -> str:
    text, repo = parse_diff(), Repository(Path.cwd())
    if not repo.is_given:
        return text
    try:
        more = callers_and_tests(diff.parse(CONTEXT.read_bytes()), repo)
    except ToolError as error:
        more = f"The callers could not be searched for: {error}"
    return f"{text}\n\n{more}".strip()
