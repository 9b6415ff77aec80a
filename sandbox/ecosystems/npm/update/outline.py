"""An indented lock file as nested tables, which give back its text byte for byte.

The key "" of each table has its own lines, with the blank ones before them.
"""

import re
from collections.abc import Iterator
from typing import Any

Block = dict[str, Any]

MAX_DEPTH = 20
# YAML's "key: value", or else Yarn 1's "key value".
_LINE = re.compile(r"""(.*?):(?: +(.*))?|("[^"]*"|\S+) *(.*)""")


def unquoted(text: str) -> str:
    is_quoted = text[:1] in ("'", '"') and text[0] == text[-1] and len(text) > 1
    return text[1:-1] if is_quoted and text[0] not in text[1:-1] else text


def _split(line: str) -> tuple[str, str]:
    # YAML puts a long key after "? ", and its colon on the next line.
    found = _LINE.fullmatch(f"{line[2:]}:" if line.startswith("? ") else line)
    assert found
    return unquoted(found[1] or found[3] or ":"), unquoted(found[2] or found[4] or "")


def parse(text: str) -> Block:
    root: Block = {"": ""}
    stack, waiting = [(-1, root)], ""
    for line in text.rstrip("\n").split("\n"):
        shown = re.sub(r"^( *):( |$)", r"\1  ", line)
        if line.strip() == ":":
            stack[-1][1][""] += line + "\n"
            continue
        if not shown.strip() or shown.lstrip().startswith("#"):
            waiting += line + "\n"
            continue
        if len(root) == 1:
            # The file's heading does not belong to its first entry.
            root[""] = waiting.removesuffix("\n") if "\n\n" in waiting else waiting
            waiting = waiting.removeprefix(root[""])
        indent = len(shown) - len(shown.lstrip())
        while stack[-1][0] >= indent:
            stack.pop()
        key, parent = _split(shown.strip())[0] or line, stack[-1][1]
        if key in parent:
            key = f"{key}\n{len(parent)}"
        parent[key] = {"": waiting + line + "\n"}
        stack.append((indent, parent[key]))
        waiting = ""
        if len(stack) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    return root | ({"\n": {"": waiting}} if waiting else {})


def dump(block: Block) -> str:
    return "".join(x if isinstance(x, str) else dump(x) for x in block.values())


def children(block: Block, *keys: str) -> Iterator[tuple[str, Block]]:
    """Of the table that these keys lead to, if there is one."""
    for key in keys:
        block = block.get(key, {})
    return ((key, each) for key, each in block.items() if key.strip())


def value(block: Block, *keys: str) -> str:
    """Empty if there is none."""
    for key in keys:
        block = block.get(key, {})
    line = block.get("", "").strip().rpartition("\n")[2].strip().removeprefix(": ")
    return _split(line)[1] if line else ""


def insert(block: Block, key: str, child: Block) -> None:
    """Before the first key that sorts after it."""
    keys = list(block)
    later = next((n for n, each in enumerate(keys) if each > key), len(keys))
    block[key] = child
    for each in keys[later:]:
        block[each] = block.pop(each)
