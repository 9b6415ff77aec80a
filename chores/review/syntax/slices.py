"""Semgrep loses track of data at a slice, such as `path[1:]`, but not at an index."""

import re

from chores.review.syntax.outline import mask

_SLICE = re.compile(r"(?<=[\w\])])\[([^][:,{\n]{0,200}):(?!=)([^][:,\n]{0,200})\]")
_BETWEEN_BOUNDS = {"python": ",", "go": "|"}


def as_indexes(language: str, text: str) -> str:
    """Replaces each simple slice's colon, so that nothing moves."""
    if language not in _BETWEEN_BOUNDS or not _SLICE.search(text):
        return text
    characters = list(text)
    for found in _SLICE.finditer(mask(language, text, strings=True)):
        bounds = sum(bool(bound.strip()) for bound in found.groups())
        characters[found.end(1)] = ("0", " ", _BETWEEN_BOUNDS[language])[bounds]
    return "".join(characters)
