"""Tells code from prose and data where a file's name does not.

An interpreter or a compiler takes a file of any name, if other code names it.
"""

import re

from chores.review import kinds, sources
from chores.review.coverage import LIMIT, UNSUPPORTED, Coverage
from chores.review.inputs import INPUTS
from chores.review.syntax_scan import SINKS
from sandbox.change import FileChange

_FLAWED = "it is not named as code, but has outside input and a risky call"
# As PHP, Ruby, Perl and Java read a request.
_OTHER_INPUT = re.compile(
    r"\$_(?:GET|POST|REQUEST|COOKIE)\b|\bparams\[:|->param\(|\.getParameter\("
)
_INPUTS = (*INPUTS.values(), _OTHER_INPUT)
_RISKY_CALL = re.compile(
    r"\b(?:system|popen|eval|(?:shell_)?exec(?:Sync|ute)?|passthru|spawn(?:Sync)?|query"
    r"|Function|Command|get(?:status)?output|(?:subprocess|pickle|marshal|yaml)\.\w+"
    r"|document\.write|insertAdjacentHTML|open|send(?:_file|File)?|readFile(?:Sync)?"
    r"|strc(?:py|at)|s?printf)\s*\(|\.(?:inner|outer)HTML\s*\+?=|\bsystem +(?:params|\$)"
)
_PHP = re.compile(r"(?i)<\?(?:php\s|= ?\$)")
_SCRIPT = re.compile(r"(?i)<script[\s>]")
_NEVER_A_PAGE = (".txt", ".text", ".org", ".tex", ".pod", ".po", ".pot", ".qmd", ".rmd")
_FENCED = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`")
# Formats that are prose or data unless they have these: FreeMarker's directives, in a
# name that Fluent's translations have too, and the cells of Quarto and R Markdown.
_CODE_IN = {
    (".ftl",): re.compile(r"[<\[][#@]|[$#]\{"),
    (".qmd", ".rmd"): re.compile(r"` *\{\w|`r "),
}
_JSON_VALUE = re.compile(r'"[^"]*"|true|false|null|(?<=\d)[eE]')
_JSON_NAME = re.compile(r"(?i)\.(?:\w*json\w?|map|arb|excalidraw|xcstrings)$")
_SENTENCE = (
    r"[A-Z][a-z]+ (?!(?:if|i[ns]|and|or|not in|instanceof) )[a-z]+ [a-z]+\b(?!\()"
)
# What follows one of these may be in a string or a comment.
_QUOTING = re.compile(r"""[`\\]|"{3}|'{3}|/\*|#\s*if""")
_STATEMENT = re.compile(r"\w\((?!(?:e?s|\d)\)(?:[\s.,]|$))|[;{`]\s*$")
_REMARK = re.compile(rf"(?:^|\s)# .*|^\s*(?:[-*] [A-Za-z]+ [A-Za-z]|{_SENTENCE}).*")
_SHELL = re.compile(r"\$[({\w]|\|\s*\w*sh\b")
# Text up to a comment or a string, which can hold any bytes.
_OPENS_AS_CODE = re.compile(
    rb"""\s*+[#"'`]|[\t-\r -$&-~]*?(?:/[*/]|[=(;]\s{0,80}["'`])"""
)


def _is_json(lines: list[str]) -> bool:
    """It has only constants and brackets, so what looks like code is in a string."""
    rest = (_JSON_VALUE.sub("", re.sub(r"\\.", "_", line)) for line in lines)
    return not any(re.search(r"[^\s\d{}\[\]:,.+-]", each) for each in rest)


def _only_quotes_tags(path: str, lines: list[str]) -> bool:
    """In a page or a template, a tag counts even between quotes."""
    return kinds.is_markup(path) or bool(_JSON_NAME.search(path) and _is_json(lines))


def _opens_as_prose(start: str) -> bool:
    """It has a sentence or an underlined title where no parser would take one."""
    opening = _QUOTING.split(start[:2000], maxsplit=1)[0]
    return bool(re.search(rf"(?m)^(?:{_SENTENCE}|={{4,}}$)", opening))


def has_statements(lines: list[str]) -> bool:
    """Some line reads as code, in whatever language, and not as a remark about code."""
    if any(map(_SHELL.search, lines)):
        return True
    return not _is_json(lines) and any(
        _RISKY_CALL.search(line) or _STATEMENT.search(_REMARK.sub("", line))
        for line in lines
    )


def has_script(path: str, lines: list[str]) -> bool:
    has_tag = _SCRIPT.search("\n".join([*lines, ""]))
    is_text = path.lower().endswith(_NEVER_A_PAGE)
    return bool(has_tag) and not is_text and not _only_quotes_tags(path, lines)


def _busy_lines(text: str) -> str:
    """Those that could hold a call or an assignment. To search the rest takes seconds."""
    lines = text.split("\n")
    return "\n".join(
        each for each in lines if "(" in each or "=" in each or "system" in each
    )


def _joins_input_and_call(added: str, text: str) -> bool:
    """It has outside input and a risky call, and the change brings one of them."""
    return (
        bool(_RISKY_CALL.search(_busy_lines(text)))
        and any(each.search(text) for each in _INPUTS)
        and any(each.search(added) for each in (_RISKY_CALL, *_INPUTS))
    )


def check_data(
    change: FileChange, start: str, seen: list[str], lack: str, coverage: Coverage
) -> list[str]:
    """Returns the languages that a parser should try, and notes what looks flawed.

    That is a gap whatever the parser says, since code can be written to defeat one.
    `start` is the file's beginning, or "". `lack` says why `seen` is not all of it.
    """
    if change.path.lower().endswith(".mdx") and not lack:
        # What it does not quote is JavaScript.
        code = _FENCED.sub("", start)
        if _joins_input_and_call(code, code):
            coverage.gap(change.path, UNSUPPORTED, _FLAWED)
    if _opens_as_prose(start) or _is_json(seen):
        return []
    text = "\n".join([start, *seen]) if lack else start
    added = text if change.is_binary else "\n".join(row[1] for row in change.added)
    is_flawed = _joins_input_and_call(added, text)
    is_markup = kinds.is_markup(change.path)
    if is_markup and lack != sources.TOO_LARGE:
        return ["python", "js", "cpp"] if is_flawed and not lack else []
    if is_flawed:
        coverage.gap(change.path, UNSUPPORTED, _FLAWED)
    is_worth_a_try = lack and not is_markup and SINKS.search(_busy_lines(added))
    return kinds.suspected(text) if is_worth_a_try else []


def check_embedded(
    path: str, seen: list[str], content: bytes, coverage: Coverage
) -> None:
    """Notes code that a page, a template or binary data may hold, and no rule can read."""
    text = "\n".join([*seen, ""])
    signs = [sign for ends, sign in _CODE_IN.items() if path.lower().endswith(ends)]
    is_page = kinds.by_name(path) == kinds.HTML
    has_code = any(sign.search(text) for sign in (_PHP, *signs)) or (
        is_page and _OTHER_INPUT.search(text) and _RISKY_CALL.search(text)
    )
    if has_code and not _only_quotes_tags(path, seen):
        coverage.gap(path, UNSUPPORTED, "it holds code in a language that has no rules")
    if (
        len(content) > sources.MAX_BYTES
        and b"\0" in content
        and _OPENS_AS_CODE.match(content)
    ):
        coverage.gap(path, LIMIT, f"it begins as code can, and {sources.TOO_LARGE}")
