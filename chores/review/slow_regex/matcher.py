"""A backtracking matcher that counts its steps, so that no verdict depends on a clock."""

import re
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

ALPHABET = frozenset(map(chr, [*range(128), 0xE9, 0x627]))
# A repeat that can run further than this counts as having no bound.
_MAX_BOUND = 1000
_CATEGORIES = {
    f"CATEGORY_{negation}{name}": frozenset(filter(re.compile(code).match, ALPHABET))
    for name, letter in (("DIGIT", "d"), ("SPACE", "s"), ("WORD", "w"))
    for negation, code in (("", rf"(?a)\{letter}"), ("NOT_", rf"(?a)\{letter.upper()}"))
}
_WORD = _CATEGORIES["CATEGORY_WORD"]


class Node(NamedTuple):
    """`kind` is "set", or else the name that Python's parser gives it."""

    kind: str
    characters: frozenset[str] = frozenset()
    # Its alternatives, each a sequence. Only a branch has several.
    bodies: tuple[tuple["Node", ...], ...] = ()
    least: int = 0
    # None if a repeat has no bound.
    most: int | None = None
    group: int | None = None


Sequence = tuple[Node, ...]


class TooManySteps(Exception):
    pass


def _characters(kind: str, value: Any) -> frozenset[str]:
    match kind:
        case "LITERAL":
            return frozenset(chr(value))
        case "NOT_LITERAL":
            return ALPHABET - {chr(value)}
        case "RANGE":
            inside = (each for each in ALPHABET if value[0] <= ord(each) <= value[1])
            return frozenset([chr(value[0]), *inside])
        case "CATEGORY":
            return _CATEGORIES[str(value)]
        case "IN":
            listed = frozenset[str]().union(*(_characters(str(k), v) for k, v in value))
            return ALPHABET - listed if str(value[0][0]) == "NEGATE" else listed
    return frozenset()


def _node(kind: str, value: Any, flags: int) -> Node:
    def body(items: Any) -> Sequence:
        return tuple(_node(str(each), argument, flags) for each, argument in items)

    match kind:
        case "ANY":
            return Node("set", ALPHABET if flags & re.DOTALL else ALPHABET - {"\n"})
        case "LITERAL" | "NOT_LITERAL" | "IN":
            return Node("set", _characters(kind, value))
        case "BRANCH":
            return Node(kind, bodies=tuple(map(body, value[1])))
        case "SUBPATTERN":
            return Node(kind, bodies=(body(value[3]),), group=value[0])
        case "ATOMIC_GROUP":
            return Node(kind, bodies=(body(value),))
        case "POSSESSIVE_REPEAT":
            return Node("ATOMIC_GROUP", bodies=((_node("MAX_REPEAT", value, flags),),))
        case "MAX_REPEAT" | "MIN_REPEAT":
            # On the short texts that are tried, a high bound would look like none.
            least = min(value[0], 4)
            most = (
                None if value[1] > _MAX_BOUND else least + min(value[1] - value[0], 3)
            )
            return Node(kind, bodies=(body(value[2]),), least=least, most=most)
        case "ASSERT" | "ASSERT_NOT" if value[0] > 0:
            return Node(kind, bodies=(body(value[1]),))
        case "ASSERT" | "ASSERT_NOT":
            width = value[1].getwidth()[0]
            return Node(kind, bodies=(body(value[1]),), least=width)
        case "AT":
            return Node(str(value))
        case "GROUPREF":
            return Node(kind, group=value)
    return Node(kind)


def parse(regex: str, flags: int) -> Sequence:
    """Raises `re.error`."""
    items = _parser.parse(regex, flags)
    return tuple(_node(str(kind), value, items.state.flags) for kind, value in items)


class _Run:
    def __init__(self, text: str, max_steps: int) -> None:
        self._text, self._max_steps = text, max_steps
        self._groups: dict[int | None, str] = {}
        self.steps = 0

    def ends(self, nodes: Sequence, at: int) -> Iterator[int]:
        """Yields where a match from `at` can end, in the order in which they are tried."""
        for index, node in enumerate(nodes):
            self.steps += 1
            if self.steps > self._max_steps:
                raise TooManySteps
            if node.kind != "set":
                for end in self._node_ends(node, at):
                    yield from self.ends(nodes[index + 1 :], end)
                return
            if self._text[at : at + 1] not in node.characters:
                return
            at += 1
        yield at

    def _repeat(self, node: Node, at: int, count: int) -> Iterator[int]:
        is_lazy = node.kind == "MIN_REPEAT"
        if is_lazy and count >= node.least:
            yield at
        if count != node.most:
            for end in self.ends(node.bodies[0], at):
                if end > at or count < node.least:
                    yield from self._repeat(node, end, count + 1)
        if not is_lazy and count >= node.least:
            yield at

    def _holds(self, node: Node, at: int) -> bool:
        text = self._text
        match node.kind:
            case "AT_BEGINNING" | "AT_BEGINNING_STRING":
                return at == 0
            case "AT_END" | "AT_END_STRING":
                return at == len(text)
            case "AT_BOUNDARY" | "AT_NON_BOUNDARY":
                is_edge = (text[at - 1 : at] in _WORD) != (text[at : at + 1] in _WORD)
                return is_edge == (node.kind == "AT_BOUNDARY")
            case "ASSERT" | "ASSERT_NOT":
                start = at - node.least
                found = start >= 0 and any(
                    True for _ in self.ends(node.bodies[0], start)
                )
                return found == (node.kind == "ASSERT")
        return False

    def _node_ends(self, node: Node, at: int) -> Iterator[int]:
        if node.kind.endswith("REPEAT"):
            yield from self._repeat(node, at, 0)
        elif node.kind in ("BRANCH", "SUBPATTERN", "ATOMIC_GROUP"):
            for body in node.bodies:
                for end in self.ends(body, at):
                    self._groups[node.group] = self._text[at:end]
                    yield end
                    if node.kind == "ATOMIC_GROUP":
                        return
        elif node.kind == "GROUPREF":
            if self._text.startswith(group := self._groups.get(node.group, ""), at):
                yield at + len(group)
        elif self._holds(node, at):
            yield at


def steps(nodes: Sequence, text: str, searches: bool, max_steps: int) -> int:
    """The work of finding the first match. Raises `TooManySteps`."""
    run = _Run(text, max_steps)
    for start in range(len(text) + 1 if searches else 1):
        if any(True for _ in run.ends(nodes, start)):
            break
    return run.steps
