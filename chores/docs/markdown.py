"""The pieces of Markdown that a reference is made of."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from sandbox import ToolError

# The limit on a patch is a little higher.
MAX_BYTES = 2 * 2**20
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_INVISIBLE = re.compile(
    "[\0-\b\v-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)


def too_large() -> ToolError:
    return ToolError(f"the reference would be larger than {MAX_BYTES // 2**20} MiB")


def _backticks(content: str, at_least: int) -> str:
    """Returns a run of backticks that is longer than any in `content`."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", content))])


def code(value: str) -> str:
    value = " ".join(value.split()) or '""'
    ticks = _backticks(value, 1)
    return f"{ticks} {value} {ticks}" if "`" in value else f"`{value}`"


def escape(value: str) -> str:
    """Makes one line of text that is not meant as Markdown, though it may hold code."""
    parts = re.split(r"(`[^`]*`)", " ".join(value.split()))
    parts[::2] = [re.sub(r"([<*])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def as_json(value: Any, limit: int, indent: int | None = None) -> str:
    """Returns "" past `limit`. A few YAML aliases can make a value huge."""
    encoder = json.JSONEncoder(
        ensure_ascii=False, indent=indent, default=str, skipkeys=True
    )
    written = ""
    try:
        for piece in encoder.iterencode(value):
            written += piece
            if len(written) > limit:
                return ""
    except ValueError:
        return ""
    return written


def literal(value: Any) -> str:
    """Returns "" for a value that is too long for a table."""
    shown = value if isinstance(value, str) else as_json(value, 100)
    return code(shown) if len(shown) <= 100 and (shown or value == "") else ""


def prose(description: str) -> str:
    """Turns a description's headings into bold text, and closes its code fences."""
    lines, fence = [], ""
    for line in textwrap.dedent(description).split("\n"):
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        elif not fence and (heading := re.match(r" {0,3}#{1,6} +(.*?)[ #]*$", line)):
            line = f"\n**{heading[1].strip('*')}**\n"
        if line.strip() or fence:
            lines += line.rstrip(" \t\r").split("\n")
        else:
            lines.append("")
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*lines, fence])).strip("\n")


def sentences(*parts: str) -> str:
    """Joins them, with a full stop between two that lack one."""
    present = [part for part in parts if part]
    stopped = [part + "." * bool(re.search(r"[\w)`]$", part)) for part in present[:-1]]
    return " ".join(stopped + present[-1:])


def _cell(content: str) -> str:
    content = re.sub(r"(?s)```[\w-]*\n(.*?)```", lambda block: code(block[1]), content)
    content = re.sub(r"(?m)^ *#{1,6} +(.*)", r"**\1**", content.strip())
    content = re.sub(r"\s*\n(?:\s*\n\s*|\s*(?=[-*+] |\d+\. ))", "<br>", content)
    return " ".join(content.split()).replace("\\|", "|").replace("|", "\\|")


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out each column that is empty, and is empty itself with no rows."""
    cells = [[_cell(content) for content in row] for row in rows]
    used = [at for at in range(len(headers)) if any(row[at] for row in cells)]
    lines = [headers, ["---"] * len(headers), *cells] if used else []
    return "\n".join(
        "| " + " | ".join(line[at] for at in used) + " |" for line in lines
    )


def fenced(content: str, language: str) -> str:
    fence = _backticks(content, 3)
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def page(blocks: Iterable[str]) -> str:
    kept, size = [], 0
    for block in filter(None, blocks):
        kept.append(_INVISIBLE.sub("", block))
        size += len(kept[-1].encode()) + 2
        if size > MAX_BYTES:
            raise too_large()
    return "\n\n".join(kept) + "\n"


class Anchors:
    """Makes unique anchors, since each renderer gives headings different ids."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, words: str) -> str:
        stem = anchor = re.sub(r"[\W_]+", "-", words.lower()).strip("-")
        count = 1
        while anchor in self._taken:
            count += 1
            anchor = f"{stem}-{count}"
        self._taken.add(anchor)
        return anchor


def heading(level: int, title: str, anchor: str) -> str:
    return f'<a id="{anchor}"></a>\n\n{"#" * level} {title}'
