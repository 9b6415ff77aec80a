"""The ecosystems whose versions osv-scanner extracts and orders.

It gives no lines and no graph, and is silent on what it leaves out. So a reader here
outlines the file: it adds an `Entry` for each package, and the two lists are compared.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from sandbox.ecosystems import Ecosystem, osv_scanner
from sandbox.ecosystems.dependencies import Entry, Listing
from sandbox.ecosystems.graph import Graph, Need
from sandbox.ecosystems.npm import json_text
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.versions import Key
from sandbox.incomplete import Gap, Reason
from sandbox.wording import first_few

NOT_EXTRACTED = "that osv-scanner could not read"
# An entry has its version within this many lines of its name.
_ENTRY_LINES = 8
# The keys that osv-scanner reads in JSON, where it ignores their case.
_KEYS = {
    *("name", "version", "resolved", "package", "packages", "packages-dev"),
    *("dependencies", "libraries", "requires", "ref", "pref", "graph_lock", "nodes"),
}


def parse_json(text: str) -> Any:
    """Refuses a "VERSION" beside a "version", which would hide it from osv-scanner."""
    tree = json_text.parse_leniently(text)
    for value in (pending := [tree]):
        if isinstance(value, dict):
            keys = [key for key in map(str.casefold, value) if key in _KEYS]
            if len(keys) > len(set(keys)):
                raise ValueError("it has two keys that differ only in case")
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return tree


def _with_version(entries: list[Entry], version: str, lines: list[str]) -> list[Entry]:
    """Of the entries for one name, those that are for `version`."""
    whole = re.compile(rf"(?<![\w.]){re.escape(version)}(?![\w.])")
    for size in range(1, _ENTRY_LINES + 1) if len(entries) > 1 else ():
        windows = (" ".join(lines[x.line - 1 : x.line - 1 + size]) for x in entries)
        if near := [
            x for x, y in zip(entries, windows, strict=True) if whole.search(y)
        ]:
            return near
    return entries


class ScannedEcosystem(Ecosystem):
    def __init__(self) -> None:
        super().__init__()
        self._ranks: dict[str, int] = {}

    def learn_versions(self, versions: Iterable[str], seconds: float) -> None:
        self._ranks = osv_scanner.rank(self.osv_name, versions, seconds)

    def version_key(self, version: str) -> Key:
        return self._ranks.get(version)

    def covers(self, listing: Listing, manifest: str) -> bool:
        return listing.project == PurePosixPath(manifest).parent

    def copy_for_scanner(self, listing: Listing, scan: Scan) -> tuple[str, str]:
        """The name and the text that osv-scanner gets. It knows one spelling of a name."""
        name = posixpath.basename(listing.path)
        # A link may have led to a file of another name.
        reader = scan.reader(listing.path)
        globs = [x for x, kind in self.lock_files.items() if kind.read is reader]
        glob = max(globs, key=lambda x: fnmatchcase(name.lower(), x.lower()))
        return glob.replace("*", "a"), scan.text(listing.path)

    def finish_scan(self, scan: Scan) -> None:
        self.extract([x for x in scan.listings.values() if x.ecosystem is self], scan)

    def extract(self, listings: list[Listing], scan: Scan) -> None:
        if not listings:
            return
        copies = {}
        # A folder each, as two names may differ only in case.
        for number, listing in enumerate(listings):
            name, text = self.copy_for_scanner(listing, scan)
            copies[listing.path] = f"{number}/{name}", text
        try:
            files = dict(copies.values())
            found = osv_scanner.extract(self.osv_name, files, scan.seconds_left)
        except osv_scanner.Failed as error:
            detail = f"{first_few(copies)}: osv-scanner {error}"
            scan.gaps.append(Gap(Reason.STEP_FAILED, detail))
            for path in copies:
                del scan.listings[path]
            return
        for listing in listings:
            packages = found.get(copies[listing.path][0], [])
            self._join(listing, packages, scan.text(listing.path).split("\n"))

    def _join(
        self, listing: Listing, packages: list[tuple[str, str]], lines: list[str]
    ) -> None:
        by_name: dict[str, list[Entry]] = {}
        for entry in listing.entries:
            by_name.setdefault(self.normalize(entry.name), []).append(entry)
        for name, version in packages:
            entries = by_name.get(self.normalize(name)) or [Entry(name, 1)]
            for entry in _with_version(entries, version, lines):
                if not (entry.skip or entry.is_own):
                    name = entry.registry_name or name
                    listing.add(name, version, entry.line, entry.development is True)
        extracted = {self.normalize(name) for name, _ in packages}
        for entry in listing.entries:
            if entry.is_own:
                listing.packages.add(self.normalize(entry.name))
            elif entry.skip or self.normalize(entry.name) not in extracted:
                listing.skip(entry.name, entry.skip or NOT_EXTRACTED)

    def direct_dependencies(
        self, listing: Listing, scan: Scan
    ) -> Iterator[tuple[str, bool | None]]:
        """Each one's name, and whether only development asks for it."""
        return ((x.name, x.development) for x in listing.entries if x.is_direct)

    def graph(self, listing: Listing, scan: Scan) -> Graph:
        has_edges = any(entry.needs is not None for entry in listing.entries)
        graph = Graph(self.normalize, has_edges)
        for entry in listing.entries:
            name = entry.registry_name or entry.name
            needs = (Need(each, each) for each in entry.needs or ())
            graph.add(name, "", needs, node=entry.name, development=entry.development)
            graph.modules[self.normalize(name)] += entry.modules
        for name, development in self.direct_dependencies(listing, scan):
            graph.require(Need(name, name), development)
        return graph
