"""Formats the names and the advisories' text in the audit's report."""

import re

from sandbox.wording import one_line

# A summary this long may have been cut, at the end of a character.
CUT_BYTES = 197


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


def advisories(count: int) -> str:
    return f"{count} {'advisory' if count == 1 else 'advisories'}"
