"""Puts text that others wrote into a report."""

import re
from collections.abc import Iterable

MAX_NAMES = 20
# A summary this long may have been cut, at the end of a character.
CUT_BYTES = 197


def one_line(text: str, limit: int = 300) -> str:
    """Hidden characters or links would make the audit agent object to the proposal."""
    shown = "".join(c if c.isprintable() else " " for c in text[: 4 * limit])
    shown = " ".join(re.sub(r"(\b\w+:)?//(\S*@)?(?=\w)", "", shown).split())
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def sentence(summary: str) -> str:
    """A record with no summary has the first 200 bytes of its details instead."""
    text = one_line(summary)
    if not text or text.endswith((".", "…")):
        return text
    if len(summary.encode(errors="replace")) < CUT_BYTES:
        return text + "."
    return text.rpartition(" ")[0].rstrip(",.;:") + "…"


def code(text: str) -> str:
    """A Markdown code span that is safe in a table."""
    return "`" + re.sub(r"[`|]", "?", one_line(text, 120)) + "`"


def some(names: Iterable[str], limit: int = MAX_NAMES) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - limit} more" if len(unique) > limit else ""
    return ", ".join(one_line(name, 130) for name in unique[:limit]) + more


def advisories(count: int) -> str:
    return f"{count} {'advisory' if count == 1 else 'advisories'}"
