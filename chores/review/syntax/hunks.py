"""Wraps a hunk in just enough code for a parser to accept it.

An opener, such as "/*", starts the string or comment that a hunk begins inside.
"""

import re

from chores.review.languages import BUILD_FILE
from chores.review.syntax.outline import mask

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_FUNCTION = {"c": "void f() {", "cpp": "void f() {", "go": "func f() {"}
_CALLBACK = {"c": "{", "cpp": "[]() {", "go": "func() {"}
_LONG_STRINGS = {"python": ('"""', "'''"), "js": ("`",), "ts": ("`",), "go": ("`",)}


def _unmatched_brackets(code: str) -> tuple[list[str], list[str]]:
    """Returns the brackets that close earlier code, and those that stay open."""
    closed: list[str] = []
    opened: list[str] = []
    for bracket in re.findall(r"[][(){}]", code):
        if bracket in _CLOSER:
            opened.append(bracket)
        elif opened:
            opened.pop()
        else:
            closed.append(bracket)
    return closed, opened


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _wrap_python(lines: list[str], opener: str) -> tuple[list[str], list[str]]:
    masked = mask("python", opener + "\n".join(lines), strings=True)
    code = [line for line in masked.replace("\\\n", " ").split("\n") if line.strip()]
    if not code:
        return [], []
    closed, opened = _unmatched_brackets(masked)
    # Lines inside brackets have any indentation, so only statements count.
    statements, depth = [], len(closed)
    for line in code:
        if not depth or (depth == 1 and closed and line.lstrip()[0] in ")]}"):
            statements.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    if opener and not closed:
        ending = next(line for line in [*lines, opener] if opener in line)
        statements[0] = _indent(ending) + "f"
    first = _indent(statements[0] if statements else code[0])
    before: list[str] = []
    # Each block that the hunk leaves gets a header that fits what follows it.
    narrowest = len(first) + 1
    for line in statements:
        if len(_indent(line)) < narrowest:
            narrowest = len(_indent(line))
            header = "try:" if re.match(r"\s*(?:except|finally)\b", line) else "if f:"
            if narrowest < len(first):
                before.insert(0, _indent(line) + header)
            elif re.match(r"\s*(?:except|finally|else|elif)\b", line):
                before.insert(0, f"{first}{header} pass")
    if first and narrowest:
        before.insert(0, "def f():")
    if closed:
        call = "".join("([{"[")]}".index(each)] for each in reversed(closed))
        inside = code[: code.index(statements[0]) + 1] if statements else []
        start = "f"
        if inside and inside[-1].rstrip().endswith(":"):
            has_parameters = re.search(r"->|\w: |\*,", "\n".join(inside))
            start = "def f" if has_parameters else "if f"
        before.append(first + start + call)
    if opener:
        before.append(first + opener)
    last = statements[-1] if statements else code[-1]
    after = [_string_closer("python", opener, lines)]
    after[0] += "".join(_CLOSER[each] for each in reversed(opened))
    if opened and re.match(r"\s*(?:async|def|class|if|elif|while|for|with)\b", last):
        after[0] += ": pass"
    elif last.lstrip().startswith("@"):
        after.append(_indent(last) + "def f(): pass")
    elif code[-1].rstrip().endswith(":") and not opened:
        after.append(_indent(last) + " pass")
    return before, after


def _string_closer(language: str, opener: str, lines: list[str]) -> str:
    """Returns what closes the string or comment that the hunk ends inside, or ""."""
    text = opener + "\n".join(lines) + "\n"
    for closer in ("", *_LONG_STRINGS.get(language, ()), "*/"):
        if mask(language, f"{text}{closer};", strings=True).endswith(";"):
            return closer
    return ""


def _wrap_braces(
    language: str, lines: list[str], opener: str
) -> tuple[list[str], list[str]]:
    closed, opened = _unmatched_brackets(
        mask(language, opener + "\n".join(lines), strings=True)
    )
    before = [{")": "f(", "]": "[", "}": "if (f) {"}[each] for each in reversed(closed)]
    for at in range(1, len(before)):
        # A block inside a call is a function's.
        if before[at] == "if (f) {" and before[at - 1] in ("f(", "["):
            before[at] = _CALLBACK.get(language, "() => {")
    closers = "".join(_CLOSER[each] for each in reversed(opened))
    after = [_string_closer(language, opener, lines) + closers]
    function = _FUNCTION.get(language, "async function f() {")
    if closed[-1:] == ["}"]:
        before[0] = function
    elif all(line[0] in " \t#" for line in lines if line):
        before.insert(0, function)
        after.append("}")
    return before + [opener] * bool(opener), after


def leading_comment_lines(language: str, lines: list[str]) -> int:
    """Counts the first lines of a hunk that look like the inside of a block comment."""
    if language in ("python", "bash", BUILD_FILE):
        return 0
    for at, line in enumerate(lines):
        if not re.fullmatch(r"\s*\*(?:/\s*|\s(?:(?!\*/).)*(?:\*/\s*)?|)", line):
            # Code can go on with "* x", but then no "*/" follows.
            return at if at and lines[at - 1].rstrip().endswith("*/") else 0
    return len(lines)


def possible_openers(language: str, old: list[str], new: list[str]) -> list[str]:
    """A hunk may begin in code (""), or in a string or a comment that it closes."""
    if leading_comment_lines(language, old) and leading_comment_lines(language, new):
        return ["/*"]
    text = "\n".join(old + new)
    found = ["", *(each for each in _LONG_STRINGS.get(language, ()) if each in text)]
    before_any = ("\n".join(side).partition("/*")[0] for side in (old, new))
    if language not in ("python", "bash") and any("*/" in each for each in before_any):
        found.append("/*")
    return found


def wrap(language: str, lines: list[str], opener: str) -> tuple[list[str], list[str]]:
    """Guesses the lines to put before the hunk and after it."""
    if language == "bash":
        return [], []
    if language == "python":
        return _wrap_python(lines, opener)
    return _wrap_braces(language, lines, opener)
