"""Looks for code in files whose name or encoding says that they have none.

An interpreter or a compiler takes a file of any name, if other code names it.
"""

import re

from chores.review import languages, taint, versions
from chores.review.coverage import LIMIT, UNSUPPORTED, Coverage
from chores.review.languages import JSON, MARKUP, PLAIN_TEXT, has_extension
from chores.review.repository import MAX_FILE_BYTES
from chores.review.taint import RISKY_CALL
from chores.review.versions import Content
from sandbox.change import FileChange

UNDECODED = "the file is neither UTF-8 nor UTF-16 with a byte-order mark"
_LOOKS_FLAWED = "the file is not named as code, but has outside input and a risky call"
_PHP = re.compile(r"(?i)<\?(?:php\s|= ?\$)")
# These formats are prose or data unless they have FreeMarker's directives (Fluent's
# translations have the same extension), or the cells of Quarto and R Markdown.
_EMBEDDED_CODE = {
    "ftl": re.compile(r"[<\[][#@]|[$#]\{"),
    "qmd rmd": re.compile(r"` *\{\w|`r "),
}
_QUOTED_CODE = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`")
_JSON_VALUE = re.compile(r'"[^"]*"|true|false|null|(?<=\d)[eE]')
_SENTENCE = (
    r"[A-Z][a-z]+ (?!(?:if|i[ns]|and|or|not in|instanceof) )[a-z]+ [a-z]+\b(?!\()"
)
# What follows one of these may be in a string or a comment.
_QUOTE_START = re.compile(r"""[`\\]|"{3}|'{3}|/\*|#\s*if""")
_STATEMENT = re.compile(r"\w\((?!(?:e?s|\d)\)(?:[\s.,]|$))|[;{`]\s*$")
_PROSE = re.compile(rf"(?:^|\s)# .*|^\s*(?:[-*] [A-Za-z]+ [A-Za-z]|{_SENTENCE}).*")
_SHELL = re.compile(r"\$[({\w]|\|\s*\w*sh\b")
# Text up to a comment or a string, which can hold any bytes.
_STARTS_AS_CODE = re.compile(
    rb"""\s*+[#"'`]|[\t-\r -$&-~]*?(?:/[*/]|[=(;]\s{0,80}["'`])"""
)
# What is left of UTF-16 or UTF-32 that was not decoded.
_WIDE_TEXT = re.compile(r"[\0\udcfe\udcff]{0,7}(?:[\t-~]\0{1,3}){4}")


def _is_json(lines: list[str]) -> bool:
    """It has only constants and brackets, so what looks like code is in a string."""
    rest = (_JSON_VALUE.sub("", re.sub(r"\\.", "_", line)) for line in lines)
    return not any(re.search(r"[^\s\d{}\[\]:,.+-]", each) for each in rest)


def _only_quotes_tags(path: str, lines: list[str]) -> bool:
    """In a page or a template, a tag counts even between quotes."""
    is_json = has_extension(path, JSON) and _is_json(lines)
    return is_json or has_extension(path, MARKUP)


def _starts_as_prose(start: str) -> bool:
    """It has a sentence or an underlined title where no parser would take one."""
    opening = _QUOTE_START.split(start[:2000], maxsplit=1)[0]
    return bool(re.search(rf"(?m)^(?:{_SENTENCE}|={{4,}}$)", opening))


def has_statements(lines: list[str]) -> bool:
    """Some line reads as code, in whatever language, and not as prose about code."""
    if any(map(_SHELL.search, lines)):
        return True
    return not _is_json(lines) and any(
        RISKY_CALL.search(line) or _STATEMENT.search(_PROSE.sub("", line))
        for line in lines
    )


def has_script(path: str, lines: list[str]) -> bool:
    if not re.search(r"(?i)<script[\s>]", "\n".join([*lines, ""])):
        return False
    return not has_extension(path, PLAIN_TEXT) and not _only_quotes_tags(path, lines)


def _calls_and_assignments(text: str) -> str:
    """Keeps the lines that could hold one. To search the rest takes seconds."""
    lines = text.split("\n")
    return "\n".join(
        each for each in lines if "(" in each or "=" in each or "system" in each
    )


def _looks_flawed(added: str, text: str) -> bool:
    """It has outside input and a risky call, and the change adds one of them."""
    sources = [*taint.sources().values(), taint.SOURCE_WITHOUT_RULES]
    return (
        bool(RISKY_CALL.search(_calls_and_assignments(text)))
        and any(each.search(text) for each in sources)
        and any(each.search(added) for each in (RISKY_CALL, *sources))
    )


def check_data(change: FileChange, content: Content, coverage: Coverage) -> list[str]:
    """Records a gap if the data looks like flawed code. Returns languages to parse it as.

    The gap stands whatever a parser says, since code can be written to defeat one.
    """
    start, known = languages.as_text(content.first_lines), content.known_lines
    if has_extension(change.path, "mdx") and content.is_whole:
        # What it does not quote is JavaScript.
        code = _QUOTED_CODE.sub("", start)
        if _looks_flawed(code, code):
            coverage.gap(change.path, UNSUPPORTED, _LOOKS_FLAWED)
    if _starts_as_prose(start) or _is_json(known):
        return []
    text = start if content.is_whole else "\n".join([start, *known])
    added = text if change.is_binary else "\n".join(row[1] for row in change.added)
    is_flawed = _looks_flawed(added, text)
    is_markup = has_extension(change.path, MARKUP)
    if is_markup and content.why_partial != versions.TOO_LARGE:
        return ["python", "js", "cpp"] if is_flawed and content.is_whole else []
    if is_flawed:
        coverage.gap(change.path, UNSUPPORTED, _LOOKS_FLAWED)
    if content.is_whole or is_markup:
        return []
    has_sink = taint.SINK_WORDS.search(_calls_and_assignments(added))
    return languages.candidates(text) if has_sink else []


def check_embedded(path: str, content: Content, coverage: Coverage) -> None:
    """Records a gap for code in a page, a template or binary data that no rule can read."""
    known, data = content.known_lines, content.data
    text = "\n".join([*known, ""])
    signs = [sign for ends, sign in _EMBEDDED_CODE.items() if has_extension(path, ends)]
    has_code = any(sign.search(text) for sign in (_PHP, *signs)) or (
        languages.by_name(path) == languages.HTML
        and taint.SOURCE_WITHOUT_RULES.search(text)
        and RISKY_CALL.search(text)
    )
    if has_code and not _only_quotes_tags(path, known):
        cause = "the file holds code in a language that has no rules"
        coverage.gap(path, UNSUPPORTED, cause)
    if len(data) > MAX_FILE_BYTES and b"\0" in data and _STARTS_AS_CODE.match(data):
        coverage.gap(path, LIMIT, f"{versions.TOO_LARGE}, and begins like code")


def is_undecoded(lines: list[str], is_code: bool) -> bool:
    """The text has wider characters than it was decoded with."""
    text = "\n".join(lines)
    # Fonts and pictures have wide text too, but not at their start.
    find = _WIDE_TEXT.search if is_code else _WIDE_TEXT.match
    return "\0" in text and bool(find(text))
