"""Finds JavaScript that lets a key such as `__proto__` lead a write into a prototype.

That takes two steps with keys from outside: one into an object, and one to write there.
They lie in different turns of a loop or a recursion, where taint rules do not follow.
"""

import functools
import re
import time
from bisect import bisect_right
from collections.abc import Iterator

from chores.review.baseline.header import Header
from chores.review.findings import Match
from chores.review.syntax.outline import Block, Outline

MAX_FUNCTION = 20_000
_NAME = r"[a-zA-Z_$][\w$]*+"
# A key that is neither a constant nor, by its name, a number.
_KEY = rf"\[\s*+(?!(?:[ijn]|idx|\w*[iI]ndex|\w*[lL]ength|pos)\s*[]+-]|[A-Z_]+\s*\])(?P<key>{_NAME}(?:\[[^][]{{1,40}}\]|\.(?:shift|pop)\(\))?)\s*\]"
_WRITE = re.compile(rf"(?<![\w$.])(?P<object>{_NAME}){_KEY}\s*(?:\|\||\?\?)?=(?![=>])")
_MERGES = r"(?<!Object\.)[\w$]*(?i:merge|extend|mixin|deep|assign)[\w$]*"
# The code names the key, or asks a function about it.
_GUARD = re.compile(r"""["'`/|(]__proto__\b""")
_CHECK = re.compile(
    r"(?i)\b\w*(?:(?:valid|safe|allowed)\w*(?:key|prop|path)|pollut)\w*\("
)
_ADVICE = (
    "so a key '__proto__' or 'constructor' from a user changes every object in the "
    "program. Refuse those keys."
)


def _walks_path(code: str, target: str) -> bool:
    """A variable steps into its own member, as in `node = node[key]`."""
    step = rf"(?<![\w$.]){target}\s*=\s*\(?\s*{target}{_KEY}"
    if re.search(step, code):
        return True
    inner = re.search(rf"({_NAME})\s*=\s*{target}{_KEY}\s*[;,\n]", code)
    if inner and re.search(
        rf"[;\n]\s*{target}\s*=\s*{re.escape(inner[1])}\s*[;\n]", code
    ):
        return True
    folded = rf"\.reduce\(\s*(?:function\s*)?\(\s*{target}\b"
    return bool(
        re.search(folded, code) and re.search(rf"return\s*\(?{target}{_KEY}", code)
    )


def _recursion(code: str, target: str, key: str, functions: list[str]) -> int | None:
    """Finds where what the target has under the key is passed on to be merged."""
    member = rf"{target}\[\s*{key}\s*\]"
    held = {member}
    # What it holds may pass through two variables on its way.
    for _ in range(2):
        assigned = rf"(?<![\w$.])({_NAME})\s*=(?!=)[^;\n]{{0,200}}?(?<![\w$.])(?:{'|'.join(held)})(?![\w$])"
        held |= {re.escape(name) for name in re.findall(assigned, code)[:5]}
    callee = "|".join([_MERGES, *map(re.escape, functions)])
    call = rf"(?<![\w$])(?<!function )(?:{callee})\((?:[\w$]+\s*,)?\s*(?:{'|'.join(held)})\s*(?:\|\|[^,]{{1,40}})?,"
    found = re.search(call, code)
    return found.start() if found else None


def matches(outline: Outline, deadline: float) -> Iterator[Match]:
    """Raises TimeoutError."""
    if outline.language != "js" or _GUARD.search(outline.text):
        return

    @functools.cache
    def functions(block: Block | None) -> list[tuple[str, Block]]:
        """Those that the block is in, from the inside out."""
        found = []
        while block and block.parent and block.stop - block.header.start < MAX_FUNCTION:
            if (header := Header(outline, block.header)).opens_function():
                found.append((header.name(), block))
            block = block.parent
        return found

    reported = set()
    for write in _WRITE.finditer(outline.masked):
        if time.monotonic() > deadline:
            raise TimeoutError
        around = functions(outline.locate(write.start())[0])
        if not around:
            continue
        block = next((each for name, each in around if name), around[0][1])
        code = outline.masked[block.header.start : block.stop]
        target, key = re.escape(write["object"]), re.escape(write["key"])
        if _CHECK.search(code) or re.search(
            rf"{target}\s*=\s*Object\.create\(null", code
        ):
            continue
        start, names = write.start(), [name for name, _ in around if name]
        if _walks_path(code, target):
            kind, what = "path", "This follows a path of keys and writes at its end"
        elif (at := _recursion(code, target, key, names)) is not None:
            start = block.header.start + at
            kind, what = "merge", "This copies into nested objects key by key"
        else:
            continue
        if block not in reported:
            reported.add(block)
            line = bisect_right(outline.starts, start)
            column = start - outline.starts[line - 1]
            yield Match(
                f"prototype-pollution.{kind}",
                "medium",
                f"{what}, {_ADVICE}",
                range(line, line + 1),
                (line, column),
                (line, column),
            )
