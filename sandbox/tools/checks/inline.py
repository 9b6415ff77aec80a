"""Tells the tests from the code in a file that has both."""

import difflib
import re
from collections.abc import Collection

RUST_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"""
    r"|(?P<test>\#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b))|[{}\[\]();]",
    re.DOTALL,
)
ABOUT_TESTS = re.compile(r"(?i)(?<![a-z])(g|c|unit)?test|\bcheck_[A-Z]")


def rust_test_lines(text: str) -> dict[int, bool]:
    """The lines of test-only items, from 0, and whether each item is at the top level."""
    lines = text.split("\n")
    found = {}
    depth = line = offset = 0
    item: tuple[int, int] | None = None
    for token in RUST_TOKEN.finditer(text):
        line += text.count("\n", offset, token.start())
        offset = token.start()
        if token["test"]:
            item = item or (line, depth)
            depth += token[0].count("(") + 1
        elif token[0] in ("{", "[", "("):
            depth += 1
        elif token[0] in ("}", "]", ")"):
            depth -= 1
        if item and depth < item[1]:
            # It was a field or an argument.
            item = None
        elif item and depth == item[1] and token[0] in ("}", ";"):
            first = item[0]
            while first > 0 and lines[first - 1].lstrip().startswith(("#[", "///")):
                first -= 1
            found.update(dict.fromkeys(range(first, line + 1), depth == 0))
            item = None
    return found


def split_rust(base: str, patched: str) -> tuple[str, bool]:
    """The base's code with the patch's tests, and whether the patch changes the code."""
    old_tests, new_tests = rust_test_lines(base), rust_test_lines(patched)
    old_lines, new_lines = base.split("\n"), patched.split("\n")
    old = [line for at, line in enumerate(old_lines) if at not in old_tests]
    new = [line for at, line in enumerate(new_lines) if at not in new_tests]
    has_fix = list(filter(str.strip, old)) != list(filter(str.strip, new))
    if [old_lines[at] for at in old_tests] == [new_lines[at] for at in new_tests]:
        return base, has_fix
    # A nested item goes after the nearest line before it that the base has too.
    places = {}
    for a, b, size in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
        places.update({b + step: a + step for step in range(size)})
    after: dict[int, list[str]] = {}
    place = code = 0
    for at, line in enumerate(new_lines):
        if at in new_tests:
            after.setdefault(len(old) - 1 if new_tests[at] else place, []).append(line)
        else:
            place = places.get(code, place)
            code += 1
    merged = [
        each for at, line in enumerate(old) for each in (line, *after.get(at, ()))
    ]
    return "\n".join(merged or new_lines) + "\n", has_fix


def split_build_file(
    base: str, patched: str, tests: Collection[str], sources: Collection[str]
) -> tuple[str, bool]:
    """The same for a build file. `tests` and `sources` name the patch's new files."""
    old, new = base.splitlines(keepends=True), patched.splitlines(keepends=True)
    merged = []
    for tag, a, a_end, b, b_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        added = "".join(new[b:b_end])
        if tag == "equal" or not (
            ABOUT_TESTS.search(added) or any(name in added for name in tests)
        ):
            merged += old[a:a_end]
            continue
        # The fix's own files will not be there.
        for name in sources:
            added = re.sub(
                rf"""['"]?[\w./${{}}-]*\b{re.escape(name)}\b['"]?,?""", "", added
            )
        merged.append(added)
    return "".join(merged), "".join(merged) != patched
