"""Takes from a changelog what lies between two versions. All of it is a stranger's text."""

import re
from collections.abc import Iterator

from packaging.version import Version

from sandbox.ecosystems.versions import parse_version
from sandbox.wording import one_line

MAX_CHARACTERS = 1 << 20
_MAX_ENTRIES = 300
_MAX_ENTRY = 200
_VERSION = (
    r"v?(\d+(?:\.\d+)+(?:[-.]?(?:a|b|rc|alpha|beta|post|dev)\.?\d*)?)(?![\w.]*\w)"
)
_ANY_VERSION = re.compile(rf"(?<![\w.]){_VERSION}")
_STARTS_WITH_VERSION = re.compile(
    rf"(?i)(?:[*\[`]{{0,3}}(?:version |release )?|[-*] :release:`){_VERSION}"
)
_RULE = re.compile(r"\s*([-=~^*+#_\"'`.])\1{2,}\s*")
_GOES_ON = re.compile(r"^[\d.]*\d[*`]*(?:[.,]\W*(?: |$)| [a-z]+ [a-z]+)")
_BULLET = re.compile(r"\s*[-*+•]\s+")
# Markup, and what a forge would act on: in a commit's message, even code is no shelter.
_NOISE = re.compile(
    r"(?i)<?\b(?:https?://|www\.)\S*|:(?:issue|pr|pull|gh\w*|user):`[^`]*`"
    r"|(?:[\w./-]*[#!]|\bgh-)\d+|:[\w:]+:(?=`)|[\w+/-]{100,}|`_*|\*\*"
    r"|\bcontributed by .*"
)
_LINK = re.compile(r"\[([^][]*)\]\([^()\s]*\)")
_ORDER = re.compile(r"(?i)\[+(\w+[ _-](?:skip|ci|actions))\]+")
_EMPTY_BRACKETS = re.compile(r"(?<!\w)\((?:[\s,<>]|and)*\)")
# The spaces and commas that stood around what was removed.
_LEFT_OVER = re.compile(r"[ ,]+(?=[.,:](?: |$))")
_NO_NEWS = re.compile(
    r"(?i)\.\. |<!--|released? (on|date|\d)|.* made their first contribution"
)
_CREDITS = re.compile(r"(?i)\W*(acknowledg|(new )?contributors|thanks|credits)")
_MATTERS = re.compile(
    r"(?i)\b(break|incompat|remov|drop|deprecat|secur|vulnerab|cve-|ghsa-|no longer)"
)


def _heading(before: str, line: str, after: str) -> Version | None:
    is_title = line.startswith("#") or (_RULE.fullmatch(after) and line[:1].strip())
    found = _STARTS_WITH_VERSION.match(line)
    # A wrapped sentence may go on with a number.
    if not is_title and before.strip() and _GOES_ON.search(line):
        return None
    # Such as "## attrs 25.1.0", but not "### Drop support for Python 3.8".
    if is_title and not found and (found := _ANY_VERSION.search(line)):
        words = re.findall(r"[A-Za-z][\w'-]*", line[: found.start()])
        if words[-1:] == ["Python"] or (len(words) > 2 and "in" not in words):
            return None
    return parse_version(found[1]) if found else None


def _without_code(lines: list[str]) -> Iterator[str]:
    """A version in a command is no heading. In reStructuredText, backticks underline."""
    is_code, before = False, ""
    for line in lines:
        is_underline = before.strip() and _RULE.fullmatch(line) and len(line) > 3
        if line.lstrip().startswith("```") and (is_code or not is_underline):
            is_code, line = not is_code, ""
        before = line
        yield "" if is_code else line


def _entries(text: str, old: Version, new: Version) -> Iterator[tuple[Version, str]]:
    lines = [line[:2000] for line in text[:MAX_CHARACTERS].splitlines()]
    lines = list(_without_code(lines))
    version, entry, is_credits = None, "", False
    padded = ["", *lines, "", ""]
    for before, line, after in zip(padded, padded[1:], padded[2:], strict=False):
        heading = _heading(before, line, after)
        is_title = heading or line.startswith("#") or _RULE.fullmatch(after)
        is_text = line.strip() and not is_title and not _RULE.fullmatch(line)
        if not is_text or _BULLET.match(line):
            if entry and version and old < version <= new:
                yield version, entry
            entry = ""
        version = heading or version
        if is_title and line.strip():
            is_credits = bool(_CREDITS.match(line))
        if is_text and not is_credits and len(entry) < 2000:
            bullet = _BULLET.match(line)
            # An entry's later paragraphs and its code are indented.
            if bullet or entry or not line[0].isspace():
                entry += " " + line[bullet.end() if bullet else 0 :]


def excerpt(text: str, old: Version, new: Version) -> list[str]:
    """One plain line for each entry, which starts with its version."""
    found = []
    for version, entry in _entries(text, old, new):
        plain = _NOISE.sub("", _LINK.sub(r"\1", " ".join(entry.split())))
        plain = _ORDER.sub(r"\1", " ".join(_EMPTY_BRACKETS.sub("", plain).split()))
        plain = one_line(_LEFT_OVER.sub("", plain).strip(",:; "), _MAX_ENTRY)
        if len(plain.split()) > 1 and not _NO_NEWS.match(plain):
            found.append(f"{version}: {plain}")
        if len(found) == _MAX_ENTRIES:
            break
    return found


def shortened(entries: list[str], limit: int) -> list[str]:
    """Keeps first those that speak of breaking changes or security."""
    ranked = sorted(range(len(entries)), key=lambda i: not _MATTERS.search(entries[i]))
    shown, more = [entries[i] for i in sorted(ranked[:limit])], len(entries) - limit
    return shown + [f"And {more} more."] * (more > 0)
