"""npm's packages: package.json, and the lock files of npm, pnpm, Yarn and Bun."""

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.graph import Graph
from sandbox.ecosystems.imports import COMMENT_LINE, Imports, by_pattern
from sandbox.ecosystems.npm import (
    bun_lock,
    graphs,
    package_json,
    package_lock,
    pnpm_lock,
    yarn_lock,
)
from sandbox.ecosystems.scan import Scan

SOURCE_SUFFIXES = (
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".ts",
    ".tsx",
    ".mts",
    ".cts",
    ".vue",
    ".svelte",
)


class Npm(Ecosystem):
    title = "npm"
    lock_files = {
        **dict.fromkeys(
            package_lock.NAMES, LockFormat(package_lock.read, "npm update NAME")
        ),
        "pnpm-lock.yaml": LockFormat(pnpm_lock.read, "pnpm update --recursive NAME"),
        "yarn.lock": LockFormat(yarn_lock.read),
        "bun.lock": LockFormat(bun_lock.read, "bun update NAME"),
    }
    manifests = {"package.json": package_json.read}
    unsupported_files = r"bun\.lockb?|deno\.(lock|jsonc?)|shrinkwrap\.yaml|bower\.json"
    package_folder = "node_modules"
    imports = Imports(
        (*SOURCE_SUFFIXES, ".astro"),
        by_pattern(
            rf"""{COMMENT_LINE}|\b(?:from|import|require)\s*+\(?\s*+["']([@\w][^"'\s]*)["']"""
        ),
        "/",
    )

    def graph(self, listing: Listing, scan: Scan) -> Graph:
        return graphs.of(listing, scan)

    def normalize(self, name: str) -> str:
        """JSONStream and jsonstream are different packages."""
        return name


ECOSYSTEM = Npm()
