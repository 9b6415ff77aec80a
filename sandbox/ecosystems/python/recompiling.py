"""Keeps a compiled file's "# via" comments true, and removes the pins that nothing needs."""

import re
from collections.abc import Mapping

from sandbox.ecosystems.editable import Edit
from sandbox.ecosystems.python.requirements_editor import RequirementsFile, via_comment

# In the default style of pip-compile and uv, on lines of its own.
_VIA = re.compile(r"\s*?    # via(?: (\S[^\r\n]*)|((?:[\r\n]+    #   [^\r\n]+)+))")
_LINE_END = re.compile(r"[ \t]*\r?\n?")


def recompiled(
    file: RequirementsFile,
    edits: list[Edit],
    changed: Mapping[str, tuple[set[str], set[str]]],
) -> list[Edit]:
    """Adds to `edits`. `changed` has what no longer needs each package, and what now does."""
    content = file.text.content
    comments = {}
    reasons: dict[str, set[str]] = {}
    for entry in file.entries:
        end = len(content[: entry.end].rstrip())
        # A resolution for this platform cannot tell what another one needs.
        if (found := _VIA.match(content, end)) and not entry.declared.marker:
            comments[name := entry.declared.name] = entry, found
            lines = (found[1] or found[2]).strip().splitlines()
            reasons[name] = {line.strip().removeprefix("#").strip() for line in lines}
    old = dict(reasons)
    for name, (lost, gained) in changed.items():
        if name in reasons:
            reasons[name] = reasons[name] - lost | gained

    def is_unused(name: str) -> bool:
        return reasons[name] != old[name] and all(
            each.startswith("-c ") for each in reasons[name]
        )

    unused: set[str] = set()
    while more := set(filter(is_unused, reasons)) - unused:
        unused |= more
        reasons = {name: each - unused for name, each in reasons.items()}
    for name, (entry, found) in comments.items():
        if name in unused:
            line_end = _LINE_END.match(content, found.end())
            assert line_end
            edits = [x for x in edits if not entry.start <= x[0] < found.end()]
            edits.append((entry.start, line_end.end(), ""))
        elif reasons[name] != old[name]:
            text = via_comment(sorted(reasons[name])).replace("\n", file.text.newline)
            edits.append((*found.span(), text))
    return edits
