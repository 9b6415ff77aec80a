"""Ruby's gems: Gemfile.lock."""

import re
from collections.abc import Iterator

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import (
    FROM_PATH,
    NOT_FROM_REGISTRY,
    Entry,
    Listing,
    Manifest,
)
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem

_SKIPS = {"GEM": "", "PATH": FROM_PATH}
_DEVELOPMENT = {"development", "test", "doc", "docs", "lint"}
_OPENS_BLOCK = re.compile(r"^(if|unless|case|begin|def|while)\b|\bdo(\s*\|.*\|)?$")


def outline(text: str, listing: Listing) -> None:
    if not re.search(r"(?m)^DEPENDENCIES$", text):
        raise ValueError("it has no DEPENDENCIES section")
    section, is_own, direct = "", False, set()
    needs: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        indent, name = len(line) - len(line.lstrip(" ")), line.strip().partition(" ")[0]
        if name and indent == 0:
            section, is_own = line, False
        elif section == "DEPENDENCIES":
            direct.add(name.rstrip("!"))
        elif name == "remote:":
            is_own = section == "PATH" and line.split()[1:] == ["."]
        elif name and indent == 4:
            skip, needs = _SKIPS.get(section, NOT_FROM_REGISTRY), []
            listing.entries.append(Entry(name, number, needs, skip, is_own))
        elif name and indent == 6:
            needs.append(name)
    direct |= {
        x for entry in listing.entries if entry.is_own for x in entry.needs or ()
    }
    for entry in listing.entries:
        entry.is_direct = entry.name in direct and not entry.is_own


def _gems(gemfile: str) -> Iterator[tuple[str, bool]]:
    """Those that it names plainly, and whether all their groups are for development."""
    blocks: list[list[str]] = []
    for line in re.sub(r",\s*\n", ", ", re.sub(r"(?m)(^|\s)#.*", "", gemfile)).split(
        "\n"
    ):
        line = line.strip()
        if gem := re.match(r"""gem[\s(]+["']([^"']+)["'](.*)""", line):
            own = re.search(r"groups?(?::|\s*=>)\s*(?:%[iw])?(\[.*?\]|[^,]+)", gem[2])
            groups = re.findall(r"\w+", own[1] if own else "") + sum(blocks, [])
            yield gem[1], bool(groups) and _DEVELOPMENT.issuperset(groups)
        elif _OPENS_BLOCK.search(line):
            is_group = re.match(r"group\b", line)
            blocks.append(re.findall(r"""[:"'](\w+)""", line) if is_group else [])
        elif line == "end":
            del blocks[-1:]


class Ruby(ScannedEcosystem):
    title = "Ruby"
    lock_files = dict.fromkeys(
        ("Gemfile.lock", "gems.locked"), LockFormat(outline, "bundle update NAME")
    )
    # A Gemfile is a program, so only its lock file says what it needs.
    manifests = dict.fromkeys(
        ("Gemfile", "gems.rb"), lambda text: Manifest(has_unknown_needs=True)
    )
    imports = Imports(
        (".rb", ".rake", ".ru"),
        by_pattern(r"""^[ \t]*+require[ (]+["']([\w./-]+)"""),
        "/",
        lambda name: [name, name.replace("-", "/"), re.sub("^active", "active_", name)],
        # Bundler also loads the Gemfile's gems with no `require`.
        are_guessed=True,
    )

    def direct_dependencies(
        self, listing: Listing, scan: Scan
    ) -> Iterator[tuple[str, bool | None]]:
        gems = list(_gems(scan.beside(listing, "Gemfile", "gems.rb")))
        gems += [(x, False) for e in listing.entries if e.is_own for x in e.needs or ()]
        yield from gems
        named = dict(gems)
        yield from (
            (x.name, None)
            for x in listing.entries
            if x.is_direct and x.name not in named
        )


ECOSYSTEM = Ruby()
