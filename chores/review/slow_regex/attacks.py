"""Looks for a text on which a regular expression's work grows faster than the text."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from chores.review.slow_regex.matcher import ALPHABET, Sequence, TooManySteps, steps

EXPONENTIAL = 99
MAX_TEXTS = 300
_MAX_SAMPLES = 6
_MAX_STEPS = 50_000
# Readable characters first.
_PREFERRED = "a0A _-./,"


class Attack(NamedTuple):
    """The work grows as the length to the power of `degree`."""

    degree: int
    prefix: str
    repeated: str
    suffix: str


def _sets(nodes: Sequence) -> Iterator[frozenset[str]]:
    for node in nodes:
        yield node.characters
        for body in node.bodies:
            yield from _sets(body)


class _Texts:
    def __init__(self, nodes: Sequence) -> None:
        sets = set(_sets(nodes))
        # One character stands for all that the expression cannot tell from it. Those
        # that more of its parts accept come first, since they cause backtracking.
        kinds: dict[tuple[bool, ...], str] = {}
        for character in [*_PREFERRED, *sorted(ALPHABET.union(*sets), reverse=True)]:
            kinds.setdefault(tuple(character in each for each in sets), character)
        self._characters = [kinds[k] for k in sorted(kinds, key=sum, reverse=True)]

    def _samples(self, nodes: Sequence) -> list[str]:
        """A few texts that match. The first is short, and each other differs in one part."""
        parts = []
        for node in nodes:
            inner = [self._samples(body) for body in node.bodies]
            texts = [
                t for row in itertools.zip_longest(*inner) for t in row if t is not None
            ]
            if node.kind == "set":
                texts = [each for each in self._characters if each in node.characters]
            elif node.kind.endswith("REPEAT"):
                texts = [
                    texts[0] * node.least,
                    *(t * max(1, node.least) for t in texts),
                ]
            elif node.kind.startswith("ASSERT"):
                texts = []
            parts.append(texts[:_MAX_SAMPLES] or [""])
        first = [part[0] for part in parts]
        varied = (
            "".join([*first[:at], part[rank], *first[at + 1 :]])
            for rank in range(1, _MAX_SAMPLES)
            for at, part in enumerate(parts)
            if rank < len(part)
        )
        return list(
            dict.fromkeys(["".join(first), *itertools.islice(varied, _MAX_SAMPLES)])
        )

    def candidates(
        self, nodes: Sequence, before: str
    ) -> Iterator[tuple[str, str, str]]:
        """For each repeat: what leads to it, what it takes, and what it may refuse."""
        for node in nodes:
            if node.kind.endswith("REPEAT") and node.most is None:
                taken = frozenset[str]().union(*_sets(node.bodies[0]))
                refused = [each for each in self._characters if each not in taken][-1:]
                samples = self._samples(node.bodies[0])
                for suffix in ["\n\0", *refused]:
                    yield from ((before, each, suffix) for each in samples if each)
                    # A search starts again wherever the way to the repeat does.
                    if before:
                        yield "", before, suffix
            for body in node.bodies:
                yield from self.candidates(body, before)
            before += self._samples((node,))[0]


def _degree(nodes: Sequence, parts: tuple[str, str, str], searches: bool) -> int:
    prefix, repeated, suffix = parts
    work = []
    for count in (5, 10, 20):
        try:
            work.append(
                steps(nodes, prefix + repeated * count + suffix, searches, _MAX_STEPS)
            )
        except TooManySteps:
            return (
                EXPONENTIAL
                if len(work) == 1 or (work and work[1] > 16 * work[0])
                else 3
            )
        except RecursionError:
            return 1
    # Doubling the text multiplies the added work by 2 to the power of the degree.
    growth = (work[2] - work[1]) / max(work[1] - work[0], 5)
    return (
        EXPONENTIAL if growth > 24 else 3 if growth > 4.5 else 2 if growth > 2.5 else 1
    )


def tries(nodes: Sequence, searches: bool) -> Iterator[Attack]:
    """`searches` says that a match is tried at each position, not only at the first."""
    candidates = itertools.islice(_Texts(nodes).candidates(nodes, ""), MAX_TEXTS)
    for parts in dict.fromkeys(candidates):
        yield Attack(_degree(nodes, parts, searches), *parts)
