"""PHP's packages: composer.lock."""

import json
import re
from collections.abc import Iterator

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import FROM_PATH, Entry, Listing, Manifest
from sandbox.ecosystems.imports import COMMENT_LINE, Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem, parse_json


def outline(text: str, listing: Listing) -> None:
    lock, lines = parse_json(text), text.split("\n")
    for development, rows in (
        (False, lock["packages"]),
        (True, lock.get("packages-dev")),
    ):
        for row in rows or ():
            # The name is the first field, on the line after the brace.
            line = row.line + ('"name"' not in lines[row.line - 1])
            entry = Entry(row["name"], line, list(row.get("require") or ()))
            entry.development = development
            if (row.get("dist") or {}).get("type") == "path":
                entry.skip = FROM_PATH
            elif re.search(r"^dev-|x-dev$", row.get("version", "")):
                entry.skip = "from a branch"
            autoload = row.get("autoload") or {}
            prefixes = [*(autoload.get("psr-4") or ()), *(autoload.get("psr-0") or ())]
            entry.modules = [x.strip("\\") for x in prefixes if x]
            listing.entries.append(entry)
            for section in ("replace", "provide"):
                listing.packages.update(map(str.lower, row.get(section) or ()))


def _required(text: str) -> Iterator[tuple[str, bool]]:
    manifest = json.loads(text)
    for section in ("require", "require-dev"):
        # PHP itself and its extensions have no vendor.
        names = (name for name in manifest.get(section) or () if "/" in name)
        yield from ((name, section == "require-dev") for name in names)


class Php(ScannedEcosystem):
    title = "PHP"
    lock_files = {"composer.lock": LockFormat(outline, "composer update NAME")}
    manifests = {
        "composer.json": lambda text: Manifest(needs=list(dict(_required(text))))
    }
    imports = Imports(
        (".php",),
        by_pattern(
            rf"{COMMENT_LINE}|^use\s+(?:function\s+)?\\?([\w\\]+)|(?<![\w\\])\\(\w+\\[\w\\]+)"
        ),
        "\\",
        lambda name: [],
    )

    def direct_dependencies(
        self, listing: Listing, scan: Scan
    ) -> Iterator[tuple[str, bool | None]]:
        return _required(scan.beside(listing, "composer.json") or "{}")


ECOSYSTEM = Php()
