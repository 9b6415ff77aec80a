"""A Cargo.lock, as a graph of crates."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator

from sandbox.ecosystems.cargo.workspace import Table
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.versions import SemVer

Crate = tuple[str, SemVer]
_FIRST_ENTRY = "[[package]]"


class Lock:
    def __init__(self, path: str, text: str) -> None:
        self.text, data = text, tomllib.loads(text)
        if any(key.startswith("checksum ") for key in data.get("metadata", ())):
            raise Unsupported(
                f"{path} has the format of Rust before 1.41, which Cargo would rewrite"
            )
        self._entries: list[Table] = data["package"]
        # The crates from the registry, and those from a folder.
        self.versions: dict[str, set[SemVer]] = defaultdict(set)
        self.own = {x["name"] for x in self._entries if "source" not in x}
        for entry in self._entries:
            if "source" in entry:
                self.versions[entry["name"]].add(SemVer(entry["version"]))
        self.versions = dict(self.versions)

    @property
    def crates(self) -> set[Crate]:
        return {(name, x) for name, each in self.versions.items() for x in each}

    def _needs(self, entry: Table) -> Iterator[Crate]:
        for wanted in entry.get("dependencies", ()):
            # It has a version only if the name alone could mean several.
            name, *rest = wanted.split()
            for version in self.versions.get(name, ()):
                if rest[:1] in ([], [str(version)]):
                    yield name, version

    def needed_by_own(self, names: set[str]) -> set[Crate]:
        own = (x for x in self._entries if "source" not in x and x["name"] in names)
        return {crate for entry in own for crate in self._needs(entry)}

    def parents(self, crate: Crate) -> set[str]:
        """The crates of the registry that depend on it."""
        others = (entry for entry in self._entries if "source" in entry)
        return {entry["name"] for entry in others if crate in self._needs(entry)}

    def with_entries_of(self, other: "Lock") -> str:
        """Cargo raises the format's version, which an older Cargo then refuses. Since
        version 2, the formats differ only for crates from Git."""
        header = self.text.partition(_FIRST_ENTRY)[0]
        return header + "".join(other.text.partition(_FIRST_ENTRY)[1:])
