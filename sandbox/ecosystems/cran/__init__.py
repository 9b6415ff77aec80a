"""R's packages: renv.lock."""

import json
import re

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import Entry, Listing
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem, parse_json

# Posit's mirror of CRAN has had all these names.
_CRAN = re.compile(r"CRAN|RSPM|PPM|P3M|https?://\S*\bcran\b\S*", re.IGNORECASE)


def outline(text: str, listing: Listing) -> None:
    for row in parse_json(text)["Packages"].values():
        is_cran = _CRAN.fullmatch(row.get("Repository", ""))
        skip = "" if is_cran else "from elsewhere than CRAN"
        listing.entries.append(Entry(row["Package"], row.line, skip=skip))


class Cran(ScannedEcosystem):
    title = "R"
    lock_files = {"renv.lock": LockFormat(outline, "renv::update('NAME')")}
    has_rare_advisories = True
    imports = Imports(
        (".r", ".rmd", ".qmd"),
        by_pattern(
            r"""#.*|\b(?:library|require|requireNamespace)\(["']?([\w.]+)"""
            r"|(?<![\w.])([\w.]++)::|^[ \t]*+([\w.]++)\[[\w., ]*\],?$"
        ),
        "::",
    )

    def normalize(self, name: str) -> str:
        return name

    def copy_for_scanner(self, listing: Listing, scan: Scan) -> tuple[str, str]:
        """osv-scanner does not know CRAN's mirrors."""
        path, text = super().copy_for_scanner(listing, scan)
        lock = parse_json(text)
        for row in lock["Packages"].values():
            row["Repository"] = "CRAN"
        return path, json.dumps(lock)


ECOSYSTEM = Cran()
