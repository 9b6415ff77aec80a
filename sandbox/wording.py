"""Puts text that others wrote, such as names and error messages, into a report."""

import re
from collections.abc import Iterable


def one_line(text: str, limit: int = 300) -> str:
    """Also drops hidden characters, and a URL's scheme and credentials.

    The audit agent would object to a proposal that has them.
    """
    shown = "".join(c if c.isprintable() else " " for c in text[: 4 * limit])
    shown = " ".join(re.sub(r"(\b\w+:)?//(\S*@)?(?=\w)", "", shown).split())
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def first_few(names: Iterable[str], limit: int = 20) -> str:
    """Such as "a, b and 3 more", in the order given and without repeats."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - limit} more" if len(unique) > limit else ""
    return ", ".join(one_line(name, 130) for name in unique[:limit]) + more


def listed(names: Iterable[str], limit: int = 12) -> str:
    """The first few in alphabetical order."""
    return first_few(sorted(names), limit)


def fenced(heading: str, lines: Iterable[str]) -> str:
    """A block of code that none of its lines can end."""
    shown = (one_line(line, 220).replace("```", "'''") for line in lines)
    return "\n".join([heading, "", "```", *shown, "```"])
