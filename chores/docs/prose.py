"""Keeps a description's Markdown, but not its power over the rest of the page."""

import functools
import re
import textwrap
from collections.abc import Iterator

from chores.docs import markdown as md
from chores.docs.values import INVISIBLE

_FENCE = re.compile(r"( *)(`{3,}(?!.*`)|~{3,}) *([\w-]*)")
_ITEM = re.compile(r" *(?:[-*+]|\d+[.)]) ")
_MARGIN = r"(?m)^((?:[ >]|[-*+] |\d+[.)] )*)"
_DEFINITION = re.compile(r"(?m)^ {0,3}\[([^\[\]^\n]+)\]: *<?([^\s<>]+)>? *$")
_INLINE = re.compile(
    rf"(?s)\\[^<\n]|{md.CODE_SPAN}|{md.URL_BEFORE_CODE}|<(?:https?://|mailto:)[^\s<>`]*>"
    r"""|<a\s[^<>]*?href=["'](?P<url>[^"'<>]*)["'][^<>]*>(?P<words>.{0,500}?)</a>"""
    r"|<(?P<style>b|strong|i|em|code|kbd|sub|sup)>(?P<styled>.{1,500}?)</(?P=style)>"
    r"|<(?P<end>/?)(?P<tag>\w+)(?:\s[^<>]*|/)?>"
    r"|\[(?P<label>[^\[\]`]+)\](?:\[(?P<name>[^\[\]]*)\])?(?![(:])"
    r"|(?P<stray>\\?<|`|~(?=~~))"
)
# HTML that lays text out becomes Markdown. Any other tag is shown as text.
_LAYOUT = {"br": "<br>", "li": "\n- ", "tr": "\n- ", "td": " · ", "th": " · "}
_LAYOUT |= dict.fromkeys(("span", "nobr", "thead", "tbody"), "")
_LAYOUT |= dict.fromkeys(
    ("p", "div", "ul", "ol", "table", "details", "summary", "h1", "h2", "h3", "h4"),
    "\n\n",
)


def _blocks(description: str) -> Iterator[tuple[bool, str]]:
    """Yields each paragraph and each block of code, after whether it is code."""
    lines, at, in_list = description.split("\n"), 0, False
    while at < len(lines):
        start, at = at, at + 1
        if fence := _FENCE.match(lines[start]):
            closing = re.compile(rf" *{fence[2]}{fence[2][0]}* *$")
            while at < len(lines) and not closing.match(lines[at]):
                at += 1
            content = textwrap.dedent("\n".join(lines[start + 1 : at]))
            # With at most three spaces it is a fence, whether or not a list is open.
            yield True, textwrap.indent(md.fenced(content, fence[3]), fence[1][:3])
            at += 1
        elif lines[start].startswith("    ") and not in_list:
            while at < len(lines) and not lines[at][:4].strip():
                at += 1
            yield True, md.fenced(textwrap.dedent("\n".join(lines[start:at])), "")
        elif lines[start].strip():
            while at < len(lines) and lines[at].strip() and not _FENCE.match(lines[at]):
                at += 1
            in_list &= lines[start].startswith(" ")
            in_list |= any(map(_ITEM.match, lines[start:at]))
            yield False, "\n".join(lines[start:at])


class _Paragraphs:
    def __init__(self, description: str) -> None:
        # A definition would hold for the whole page, so each use gets the address.
        self._urls = {
            name.lower(): url for name, url in _DEFINITION.findall(description)
        }
        self._used = {
            name for name in self._urls if description.lower().count(f"[{name}]") > 1
        }
        # One that is never closed is a placeholder, as in "/rows/<table>".
        self._tags = {"br", "p", "li", *re.findall(r"</(\w+)>", description.lower())}
        self._is_table = False

    def _inline(self, text: str) -> str:
        return _INLINE.sub(self._piece, text)

    def _line(self, text: str) -> str:
        line = " ".join(self._inline(text).split())
        # A backslash would escape the tag or the bracket that follows.
        return line + " " * line.endswith("\\")

    def _piece(self, found: re.Match[str]) -> str:
        if found["code"]:
            span = re.sub(r"\s*\n\s*", " ", found[0])
            return re.sub(r"(?<!\\)\|", r"\\|", span) if self._is_table else span
        if found["bare"]:
            return self._inline(found[0]) + " "
        if found["url"] is not None:
            return md.link(self._line(found["words"]), found["url"])
        if style := found["style"]:
            return f"<{style}>{self._line(found['styled'])}</{style}>"
        if tag := (found["tag"] or "").lower():
            if tag not in _LAYOUT or tag not in self._tags:
                return "&lt;" + self._inline(found[0][1:])
            is_item_end = found["end"] and tag in ("li", "tr", "td", "th")
            return "" if is_item_end else _LAYOUT[tag]
        if found["label"]:
            if url := self._urls.get((found["name"] or found["label"]).lower()):
                return md.link(self._line(found["label"]), url)
            return "[" + self._inline(found[0][1:])
        if stray := found["stray"]:
            return "&lt;" if "<" in stray else f"\\{stray}"
        return found[0]

    def clean(self, text: str) -> str:
        text = _DEFINITION.sub(lambda d: d[0] * (d[1].lower() not in self._used), text)
        self._is_table = bool(re.search(r"(?m)^(?=.*\|)(?=.*-)[ >:|-]+$", text))
        text = self._inline(text).replace("\n-  · ", "\n- ")
        # Alone on a line, a tag would turn the lines after it into raw HTML.
        text = re.sub(_MARGIN + r"(?:<br> *)+$", r"\1", text)
        text = re.sub(_MARGIN + r"\[(?=[^\]]*\]:)", r"\1\\[", text)
        text = re.sub(r"(?m)^([^\s|>*-].*)\n {0,3}(?:=+|-+) *$", r"# \1", text)
        text = re.sub(r"(?m)^([ >]*)(=+|-+) *$", r"\1\n\1\2", text)
        text = re.sub(_MARGIN + r"#{1,6}(?: +(.*))?$", _bold, text)
        return re.sub(r"\n\s*\n", "\n\n", re.sub(r"(?m) +$", "", text)).strip("\n")


def _bold(heading: re.Match[str]) -> str:
    words = (heading[2] or "").rstrip(" #").strip("*")
    bold = words and f"**{words}**"
    return heading[1] + bold if bold and heading[1].strip() else f"\n{bold}\n"


@functools.lru_cache(4096)
def prose(description: str) -> str:
    """Headings become bold text, fences are closed, and unknown HTML becomes text."""
    lines = (INVISIBLE.sub("", line) for line in description.splitlines())
    description = textwrap.dedent("\n".join(lines).expandtabs(4))
    paragraphs = _Paragraphs(description)
    return md.paragraphs(
        *(
            text if is_code else paragraphs.clean(text)
            for is_code, text in _blocks(description)
        )
    )
