"""Go's modules: go.mod and go.work."""

import re

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.go import go_mod
from sandbox.ecosystems.go.imports import GO_ITSELF, IMPORTS, graph_of
from sandbox.ecosystems.graph import Graph
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.versions import Key, semver


class Go(Ecosystem):
    title = "Go"
    lock_files = {
        "go.mod": LockFormat(go_mod.read, "go get NAME@VERSION"),
        "go.work": LockFormat(go_mod.read_workspace),
    }
    unsupported_files = r"(gopkg|glide)\.lock"
    imports = IMPORTS

    def format_version(self, version: str) -> str:
        """OSV leaves out the "v" that Go's tools want."""
        return f"v{version.removeprefix('v')}"

    def version_key(self, version: str) -> Key:
        """`go 1.21` names no patch release, and stands for the latest."""
        return semver(re.sub(r"\.x$", ".999", version))

    def finish_scan(self, scan: Scan) -> None:
        for listing in (x for x in scan.listings.values() if x.ecosystem is self):
            go_mod.add_standard_library(scan.text(listing.path), listing)
            why = "it comes with Go, so build with a release that has the fix, and name that in a `toolchain` line"
            listing.why_it_stays = dict.fromkeys(GO_ITSELF, why)

    def graph(self, listing: Listing, scan: Scan) -> Graph:
        return graph_of(listing, scan.text(listing.path))


ECOSYSTEM = Go()
