"""Which of a project's own dependencies bring a package, and what for."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Need(NamedTuple):
    name: str
    # The node that meets it. If there is no such node, every version of `name` does,
    # so that a doubt never makes a package one for development.
    node: str = ""


@dataclass(frozen=True)
class Reach:
    """How a project comes to have one version of a package. None is unknown."""

    is_direct: bool | None = None
    # The other direct dependencies that lead to it, those for production first.
    through: tuple[str, ...] = ()
    development_only: bool | None = None
    # The project asks for the package, and gets another version of it.
    is_second_copy: bool = False


def only_development(answers: Iterable[bool | None]) -> bool | None:
    """Of several ways to one package."""
    found = set(answers)
    if False in found:
        return False
    return True if found == {True} else None


class Graph:
    """Fill it first, and then ask it."""

    def __init__(self, normalize: Callable[[str], str], has_edges: bool = True) -> None:
        """Without `has_edges`, the file does not say what its packages need."""
        self._normalize, self._has_edges = normalize, has_edges
        self._labels: dict[str, tuple[str, str]] = {}
        self._by_package: dict[str, list[str]] = defaultdict(list)
        self._needs: list[tuple[str, Need]] = []
        self._marks: dict[str, set[bool]] = defaultdict(set)
        self._required: list[tuple[Need, bool | None]] = []
        # What code imports a package as, where the files say. By normalized name.
        self.modules: dict[str, list[str]] = defaultdict(list)

    def add(
        self,
        name: str,
        version: str = "",
        needs: Iterable[Need] = (),
        *,
        node: str = "",
        development: bool | None = None,
    ) -> None:
        """With no version, it stands for all. `development` outranks the edges."""
        node = node or f"{name} {version}"
        self._labels[node] = name, version
        self._by_package[self._normalize(name)].append(node)
        self._needs += ((node, need) for need in needs)
        if development is not None:
            self._marks[node].add(development)

    def require(self, need: Need, development: bool | None = None) -> None:
        """Adds one of the project's own dependencies."""
        self._required.append((need, development))

    def _meeting(self, need: Need) -> list[str]:
        if need.node in self._labels:
            return [need.node]
        return self._by_package.get(self._normalize(need.name), [])

    @cached_property
    def _dependents(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for node, need in self._needs:
            for other in self._meeting(need):
                found[other].append(node)
        return found

    @cached_property
    def _roots(self) -> dict[str, set[bool | None]]:
        found = defaultdict(set)
        for need, development in self._required:
            for node in self._meeting(need):
                found[node].add(development)
        return dict(found)

    def _roots_above(self, nodes: list[str]) -> list[str]:
        """The nearest first."""
        queue, seen = list(nodes), set(nodes)
        for node in queue:
            for other in self._dependents.get(node, ()):
                if other not in seen:
                    seen.add(other)
                    queue.append(other)
        return [node for node in queue if node in self._roots]

    def reach(self, name: str, version: str) -> Reach:
        copies = self._by_package.get(self._normalize(name), [])
        nodes = [node for node in copies if self._labels[node][1] in ("", version)]
        roots = self._roots_above(nodes)
        development = None
        if nodes and all(node in self._marks for node in nodes):
            development = only_development(x for n in nodes for x in self._marks[n])
        elif self._has_edges or any(False in self._roots[node] for node in roots):
            development = only_development(x for n in roots for x in self._roots[n])
        is_placed = roots or (nodes and self._roots and not self._has_edges)
        if not is_placed:
            return Reach(development_only=development)
        is_direct = any(node in self._roots for node in nodes)
        roots.sort(key=lambda node: self._roots[node] == {True})
        through = dict.fromkeys(self._labels[x][0] for x in roots if x not in copies)
        is_second = not is_direct and any(node in self._roots for node in copies)
        return Reach(is_direct, tuple(through), development, is_second)
