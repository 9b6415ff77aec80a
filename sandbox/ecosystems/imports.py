"""How a language's source code names the packages that it uses."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

# Gives each module that a file's text imports, with its offset.
Finder = Callable[[str], Iterable[tuple[str, int]]]

# A line of a comment in C's family. Match it first, to pass over it.
COMMENT_LINE = r"^[ \t]*+(?://|/?\*).*"


@dataclass(frozen=True)
class Imports:
    suffixes: tuple[str, ...]
    find: Finder
    # What stands between a module and a part of it.
    separator: str
    # The modules that a package of that name has.
    modules: Callable[[str], Iterable[str]] = lambda name: [name]
    # A package may choose others, so finding none of these shows nothing.
    are_guessed: bool = False


def by_pattern(pattern: str) -> Finder:
    """The module is the last group that matched. A match with no group is passed over."""

    def find(text: str) -> Iterator[tuple[str, int]]:
        for found in re.finditer(pattern, text, re.MULTILINE):
            if found.lastindex:
                yield found[found.lastindex], found.start(found.lastindex)

    return find
