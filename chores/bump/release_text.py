"""Words what is known of the new releases: their age and their notes."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from chores.bump.changelog import shortened
from sandbox import plural
from sandbox.ecosystems.updates import Bump
from sandbox.wording import fenced, listed

# The entries that are quoted in all, and the fewest and the most for one release.
_ENTRIES, _FEWEST, _MOST = 40, 3, 10
_MAX_QUOTED = 30
_ADDRESS = re.compile(
    r"https?://((?:[a-z\d-]+\.)+[a-z]+(?:/[\w./~%+#-]{0,130})?)", re.ASCII
)


def age_of(published: datetime | None) -> str:
    if not published:
        return "not known"
    days = (datetime.now(UTC) - published).days
    if days < 1:
        return "under a day"
    return plural(days, "day") if days < 100 else plural(days // 30, "month")


def notes_paragraphs(
    bumps: list[Bump], notes: Mapping[Bump, tuple[str, list[str]]]
) -> Iterator[str]:
    """An address is given as code and not as a link, since the package's author chose it."""
    with_entries = [bump for bump in bumps if notes.get(bump, ("", []))[1]]
    quoted = with_entries[:_MAX_QUOTED]
    limit = max(_FEWEST, min(_MOST, _ENTRIES // max(1, len(quoted))))
    blocks, rows, unknown = [], [], []
    for bump in bumps:
        url, entries = notes.get(bump, ("", []))
        found, name = _ADDRESS.fullmatch(url), f"`{bump.name}`"
        # A fragment of digits would read as an issue's number.
        address = f"`{re.sub(r'#[0-9].*', '', found[1])}`" if found else ""
        if bump in quoted:
            heading = f"{name} (more at {address}):" if address else f"{name}:"
            blocks.append(fenced(heading, shortened(entries, limit)))
        elif address:
            rows.append(f"- {name}: {address}")
        else:
            unknown.append(name)
    if blocks or rows:
        yield "Release notes, in their authors' words:"
    yield from blocks
    if rows:
        yield "\n".join(rows)
    if unknown:
        yield f"No release notes were found for {listed(unknown, 50)}."
