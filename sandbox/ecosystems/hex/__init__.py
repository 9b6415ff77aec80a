"""Elixir's packages: mix.lock."""

import re
from collections.abc import Iterator

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import NOT_FROM_REGISTRY, Entry, Listing, Manifest
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem

_ENTRY = re.compile(r'"([^"]+)"\s*(?::|=>)\s*\{:(\w+),\s*(?::"?(\w+))?(.*)')


def outline(text: str, listing: Listing) -> None:
    if not (text.lstrip().startswith("%{") and text.rstrip().endswith("}")):
        raise ValueError("it is not a map of packages")
    for number, line in enumerate(text.split("\n"), 1):
        if found := _ENTRY.search(line):
            entry = Entry(found[1], number, re.findall(r"\{:(\w+),", found[4]))
            entry.skip = "" if found[2] == "hex" else NOT_FROM_REGISTRY
            # An application may have another name than its package.
            entry.registry_name = found[3] or ""
            listing.entries.append(entry)
    if len(listing.entries) < len(re.findall(r"\{\s*:(?:hex|git)\s*,", text)):
        raise ValueError("it does not have one package on each line")


class Hex(ScannedEcosystem):
    title = "Hex"
    lock_files = {"mix.lock": LockFormat(outline, "mix deps.update NAME")}
    # An umbrella's application names the umbrella's lock file.
    manifests = {
        "mix.exs": lambda text: Manifest(has_unknown_needs="../mix.lock" not in text)
    }
    unsupported_files = r"rebar\.lock"
    has_rare_advisories = True
    imports = Imports(
        (".ex", ".exs"),
        by_pattern(
            r'"""[\s\S]*?"""|"[^"\n]*"|#.*|(?<![\w.])([A-Z][\w.]*+)|:(\w++)\.[a-z]'
        ),
        ".",
        lambda name: [name, name.replace("_", ""), name.replace("_", ".")],
        are_guessed=True,
    )

    def copy_for_scanner(self, listing: Listing, scan: Scan) -> tuple[str, str]:
        """Older files have their first entry beside the brace, where it is not found."""
        path, text = super().copy_for_scanner(listing, scan)
        return path, text.replace('%{"', '%{\n  "', 1)

    def direct_dependencies(
        self, listing: Listing, scan: Scan
    ) -> Iterator[tuple[str, bool | None]]:
        for path in scan.manifests_of(listing):
            code = re.sub(r"(?m)^\s*#.*", "", scan.text(path))
            for name, options in re.findall(r"\{:(\w+),([^{}]*)\}", code):
                only = re.search(r"only:\s*(\[.*?\]|:\w+)", options)
                names = set(re.findall(r"\w+", only[1])) if only else {"prod"}
                yield name, names <= {"dev", "test", "docs", "bench"}


ECOSYSTEM = Hex()
