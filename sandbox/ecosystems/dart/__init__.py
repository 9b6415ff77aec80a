"""Dart's packages: pubspec.lock."""

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Entry,
    Listing,
    Manifest,
)
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.npm.yaml_leaves import leaves
from sandbox.ecosystems.scanned import ScannedEcosystem

_SKIPS = {"hosted": "", "sdk": "", "path": FROM_PATH}


def outline(text: str, listing: Listing) -> None:
    entries: dict[str, Entry] = {}
    sections = set()
    for keys, lines, value in leaves(text):
        sections.update(keys[:1])
        if len(keys) > 2 and keys[0] == "packages":
            entry = entries.setdefault(keys[1], Entry(keys[1], lines[1]))
            if keys[2:] == ["source"]:
                entry.skip = _SKIPS.get(value, NOT_FROM_REGISTRY)
                # The SDK brings these, and they have no version of their own.
                entry.is_own = value == "sdk"
            elif keys[2:] == ["dependency"]:
                entry.is_direct = value.startswith("direct")
                # The file has no graph, so production may need a "direct dev" one too.
                entry.development = False if value == "direct main" else None
    if "packages" not in sections:
        raise ValueError("it has no list of packages")
    listing.entries += entries.values()


def read_manifest(text: str) -> Manifest:
    """A workspace's member has the workspace's lock file."""
    rows = ((keys, value) for keys, _, value in leaves(text))
    return Manifest(has_unknown_needs=(["resolution"], "workspace") not in rows)


class Dart(ScannedEcosystem):
    title = "Dart"
    lock_files = {"pubspec.lock": LockFormat(outline, "dart pub upgrade NAME")}
    manifests = {"pubspec.yaml": read_manifest}
    has_rare_advisories = True
    imports = Imports(
        (".dart",), by_pattern(r"""^(?:import|export)\s+["']package:(\w+)"""), "/"
    )


ECOSYSTEM = Dart()
