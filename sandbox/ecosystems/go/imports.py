"""What Go's code imports, and which modules go.mod requires directly."""

import re
from collections.abc import Iterator

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.graph import Graph, Need
from sandbox.ecosystems.imports import Imports

_DECLARATION = re.compile(r"(?m)^import\s*(\((?://.*|[^)])*+|.*)")
_PATH = re.compile(r"""//.*|["`]([^"`\s]+)["`]""")
# In OSV, these stand for Go itself.
GO_ITSELF = ("stdlib", "toolchain")


def _find(text: str) -> Iterator[tuple[str, int]]:
    for declaration in _DECLARATION.finditer(text):
        for found in _PATH.finditer(text, *declaration.span(1)):
            if found[1]:
                yield found[1], found.start()


IMPORTS = Imports((".go",), _find, "/", lambda name: [name] * (name not in GO_ITSELF))


def graph_of(listing: Listing, text: str) -> Graph:
    """go.mod says neither what its modules need, nor which only tests use."""
    graph, lines = Graph(listing.ecosystem.normalize, has_edges=False), text.split("\n")
    indirect = set(re.findall(r'(?m)([^\s"]+)"? +\S+ +// *indirect\b', text))
    for pin in listing.pinned.values():
        is_go = pin.name in GO_ITSELF
        graph.add(pin.name, pin.version, development=False if is_go else None)
        # A replacement has another name than the module that it stands for.
        if is_go or not (pin.name in indirect or "=>" in lines[pin.line - 1]):
            graph.require(Need(pin.name))
    return graph
