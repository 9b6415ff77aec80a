"""Wraps a hunk in just enough code for a parser to take it."""

import re

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_FUNCTION = {"c": "void f() {", "cpp": "void f() {", "go": "func f() {"}
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_NOT_CODE = re.compile(rf"//.*|/\*(?s:.*?)\*/|`[^`]*`|{_STRING}")
_NOT_PYTHON = re.compile(rf"""#.*|(?s:\"\"\".*?\"\"\"|'''.*?''')|{_STRING}""")


def _unmatched(code: str) -> tuple[list[str], list[str]]:
    """The brackets that close what came before, and those that it leaves open."""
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


def _python(lines: list[str]) -> tuple[list[str], list[str]]:
    code = [line for line in lines if line.strip()]
    if not code:
        return [], []
    closed, opened = _unmatched(_NOT_PYTHON.sub("", "\n".join(code)))
    first = _indent(code[0])
    outer = sorted({"", *map(_indent, code)} - {first}, key=len)
    before = [
        indent + ("if f:" if indent else "def f():")
        for indent in outer
        if len(indent) < len(first)
    ]
    if closed:
        openers = {closer: opener for opener, closer in _CLOSER.items()}
        before.append(first + "f" + "".join(openers[each] for each in reversed(closed)))
    after = ["".join(_CLOSER[each] for each in reversed(opened))]
    if code[-1].rstrip().endswith(":") and not opened:
        after.append(_indent(code[-1]) + " pass")
    return before, after


def _braces(language: str, lines: list[str]) -> tuple[list[str], list[str]]:
    text = "\n".join(lines)
    in_comment = "*/" in text and "/*" not in text.partition("*/")[0]
    closed, opened = _unmatched(_NOT_CODE.sub("", "/*" * in_comment + text))
    before = [{")": "f(", "]": "[", "}": "if (f) {"}[each] for each in reversed(closed)]
    after = ["".join(_CLOSER[each] for each in reversed(opened))]
    function = _FUNCTION.get(language, "async function f() {")
    if closed[-1:] == ["}"]:
        before[0] = function
    elif all(line[0] in " \t#" for line in lines if line):
        before.insert(0, function)
        after.append("}")
    return before + ["/*"] * in_comment, after


def surroundings(language: str, lines: list[str]) -> tuple[list[str], list[str]]:
    """The lines to put before the hunk and after it. They are a guess."""
    if language == "bash":
        return [], []
    return _python(lines) if language == "python" else _braces(language, lines)
