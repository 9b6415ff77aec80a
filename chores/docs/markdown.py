"""The pieces of Markdown that a reference is made of."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from chores.docs.values import INVISIBLE, quoted
from sandbox import ToolError

# The limit on a patch is a little higher.
MAX_BYTES = 2 * 2**20
CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)"
# GitHub would take the backtick into the address, and the code would be read as markup.
URL_BEFORE_CODE = r"(?P<bare>(?:://|www\.)[^\s`]*)(?=`)"
_PLAIN = re.compile(
    rf"{CODE_SPAN}|{URL_BEFORE_CODE}|[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|^[#>+=-]|#$|(?<=^\d)[.)](?= )"
)
# A line that cannot share a paragraph with a sentence.
_BLOCK = re.compile(r"(?m)^ *(?:[-*+] |\d+[.)] |[>|]|`{3,}[\w-]*$|[-*_]{3,}$)")


class TooLarge(ToolError):
    def __init__(self) -> None:
        super().__init__(f"the reference would be larger than {MAX_BYTES // 2**20} MiB")


def _backticks(content: str, at_least: int) -> str:
    """Returns a run of backticks that is longer than any in `content`."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", content))])


def code(value: str) -> str:
    """Quotes a value as JSON does if a reader could not see all of it otherwise."""
    if not value or value != " ".join(value.split()) or INVISIBLE.search(value):
        # A browser would show a run of spaces as one.
        value = quoted(value).replace("  ", " \\u0020")
    ticks = _backticks(value, 1)
    return f"{ticks} {value} {ticks}" if "`" in value else f"`{value}`"


def codes(values: Iterable[str]) -> str:
    return ", ".join(map(code, values))


def escape(value: str) -> str:
    """Makes one line of text that is not meant as Markdown, though it may hold code."""
    line = " ".join(INVISIBLE.sub("", " ".join(value.split())).split())
    return _PLAIN.sub(_escaped, line)


def _escaped(found: re.Match[str]) -> str:
    if found["bare"]:
        return _PLAIN.sub(_escaped, found[0]) + " "
    return "&lt;" if found[0] == "<" else "\\" * (not found["code"]) + found[0]


def link(words: str, url: str) -> str:
    """Shows the address as text unless it is relative, for the web or for mail."""
    if re.match(r"(?i)(?!https?:|mailto:)[^/?#]*:", url):
        return f"{words} ({code(url)})"
    address = quote(url, safe="%/:?#@!$&'*+,;=", errors="replace")
    return f"[{words}]({address})" if url else words


def sentences(*parts: str) -> str:
    """Joins them, with a full stop between two that lack one."""
    joined = ""
    for part in filter(None, parts):
        if not joined:
            joined = part
        elif _BLOCK.search(joined.rpartition("\n\n")[2]) or _BLOCK.match(part):
            joined += f"\n\n{part}"
        else:
            # A full stop would become a part of an address.
            is_open = re.match(r"(?!https?://)\S*[\w)`]$", joined.rsplit(None, 1)[-1])
            joined += f"{'.' * bool(is_open)} {part}"
    return joined


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def one_line(content: str) -> str:
    content = re.sub(
        r"(?ms)^ *(`{3,})[\w-]*\n(.*?)^ *\1$",
        lambda block: f"\n{code(' '.join(block[2].split()))}\n",
        content,
    )
    content = re.sub(r"(?m)^[ :|-]*\|[ :|-]*\n|(?<!\\)\\$", "", content.strip())
    content = re.sub(r" *\n(?:\s*\n *| *(?=[-*+] |\d+\. |\|))", "<br>", content)
    return re.sub(r" *\n *", " ", content)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out each column that is empty, and is empty itself with no rows."""
    cells = [[one_line(content).replace("|", "\\|") for content in row] for row in rows]
    used = [at for at in range(len(headers)) if any(row[at] for row in cells)]
    lines = [headers, ["---"] * len(headers), *cells] if used else []
    return "\n".join(
        "| " + " | ".join(line[at] for at in used) + " |" for line in lines
    )


def fenced(content: str, language: str) -> str:
    fence = _backticks(content, 3)
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def folded(label: str, content: str) -> str:
    """`label` must be the page's own words, since it is HTML."""
    return f"<details><summary>{label}</summary>\n\n{content}\n\n</details>"


def page(blocks: Iterable[str]) -> str:
    kept, size = [], 0
    for block in filter(None, blocks):
        kept.append(block)
        size += len(block.encode()) + 2
        if size > MAX_BYTES:
            raise TooLarge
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
