"""Rust's crates: Cargo.toml and Cargo.lock."""

import re
import tomllib
from typing import Any

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.cargo import graphs
from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Listing,
    Manifest,
    locate,
    table_pins,
    toml_packages,
)
from sandbox.ecosystems.graph import Graph
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.versions import EXACT_SEMVER
from sandbox.wording import first_few

_PIN = re.compile(rf"\s*=\s*{EXACT_SEMVER}\s*")


def read_lock(text: str, listing: Listing) -> None:
    packages = list(toml_packages(tomllib.loads(text), text))
    needed = {
        wanted.split()[0]
        for package, _ in packages
        for wanted in package.get("dependencies", ())
    }
    for package, line in packages:
        name, source = package["name"], package.get("source", "")
        if source.startswith("git+"):
            listing.skip(name, NOT_FROM_REGISTRY)
        elif re.search(r"/crates\.io-index$|//index\.crates\.io/?$", source):
            listing.add(name, package.get("version"), line)
        elif source:
            listing.skip(name, "from another registry")
        elif name in needed:
            listing.skip(name, FROM_PATH)


def read_manifest(text: str) -> Manifest:
    manifest = tomllib.loads(text)

    def rows(*holders: dict[str, Any]) -> list[tuple[str, Any]]:
        return [
            (wanted.get("package", name) if isinstance(wanted, dict) else name, wanted)
            for holder in holders
            for section in ("dependencies", "dev-dependencies", "build-dependencies")
            for name, wanted in holder.get(section, {}).items()
            # The workspace's manifest names an inherited one, and may rename it.
            if not (isinstance(wanted, dict) and wanted.get("workspace"))
        ]

    needed = rows(manifest, *manifest.get("target", {}).values())
    from_registry = [
        (name, wanted)
        for name, wanted in needed + rows(manifest.get("workspace", {}))
        if not (isinstance(wanted, dict) and "path" in wanted)
    ]
    package = manifest.get("package", {})
    return Manifest(
        str(package.get("name", "")),
        str(package.get("version", "")),
        [name for name, _ in needed],
        locate(text, table_pins(from_registry, _PIN)),
    )


class Cargo(Ecosystem):
    title = "Cargo"
    lock_files = {"Cargo.lock": LockFormat(read_lock, "cargo update -p NAME")}
    manifests = {"Cargo.toml": read_manifest}
    imports = Imports(
        (".rs",),
        by_pattern(
            r"//.*|\b(?:use|extern crate) +(?:::)?(\w+)|(?<![\w:])([a-z]\w*+)::"
        ),
        "::",
        # A library rarely has another name than its crate, as md-5 has md5.
        lambda name: [name.replace("-", "_"), re.sub(r"^rust-|-rs$|-(?=\d)", "", name)],
    )

    def graph(self, listing: Listing, scan: Scan) -> Graph:
        if scan.reader(listing.path) is not read_lock:
            return super().graph(listing, scan)
        return graphs.of(listing, scan)

    def normalize(self, name: str) -> str:
        return name.replace("_", "-").lower()

    def finish_scan(self, scan: Scan) -> None:
        """Cargo.lock lists the members of a workspace like any crate from a path."""
        own = {self.normalize(x.name) for _, kind, x in scan.manifests if kind is self}
        for listing in (x for x in scan.listings.values() if x.ecosystem is self):
            names = listing.unchecked.get(FROM_PATH, [])
            if members := [name for name in names if self.normalize(name) in own]:
                listing.unchecked[FROM_PATH] = [x for x in names if x not in members]
                scan.skipped.append(
                    f"{listing.path}: the repository's own crates: {first_few(members)}"
                )


ECOSYSTEM = Cargo()
