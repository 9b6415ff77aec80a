"""Go's modules: go.mod and go.work."""

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.go import go_mod
from sandbox.ecosystems.scan import Scan


class Go(Ecosystem):
    title = "Go"
    lock_files = {
        "go.mod": LockFormat(go_mod.read, "go get NAME@VERSION"),
        "go.work": LockFormat(go_mod.read_workspace),
    }
    unsupported_files = r"(gopkg|glide)\.lock"

    def format_version(self, version: str) -> str:
        """OSV leaves out the "v" that Go's tools want."""
        return f"v{version.removeprefix('v')}"

    def finish_scan(self, scan: Scan) -> None:
        caveat = "Go's standard library is checked only at a `toolchain` line."
        for listing in scan.listings.values():
            if listing.ecosystem is self and "stdlib" not in listing.packages:
                listing.caveat = caveat


ECOSYSTEM = Go()
