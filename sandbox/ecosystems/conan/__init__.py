"""C and C++ packages from Conan: conan.lock."""

import re

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import Entry, Listing, Manifest
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scanned import ScannedEcosystem, parse_json


def _name(node: dict[str, str]) -> str:
    return (node.get("pref") or node.get("ref") or "").partition("/")[0]


def outline(text: str, listing: Listing) -> None:
    lock = parse_json(text)
    if "version" not in lock:
        raise ValueError("it has no version")
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for reference in re.findall(r'"([^"/]+/[^"]*)"', line):
            lines.setdefault(reference, number)
    # Conan 2 has lists, and Conan 1 a graph.
    for section in ("requires", "build_requires", "python_requires"):
        for reference in lock.get(section, ()):
            entry = Entry(reference.partition("/")[0], lines.get(reference, 1))
            entry.development = section != "requires"
            listing.entries.append(entry)
    nodes = lock.get("graph_lock", {}).get("nodes", {})
    direct = {
        x for node in nodes.values() if "path" in node for x in node.get("requires", ())
    }
    for key, node in nodes.items():
        if "path" not in node and _name(node):
            needs = [_name(nodes[x]) for x in node.get("requires", ()) if x in nodes]
            entry = Entry(
                _name(node), lines.get(node.get("pref") or node["ref"], 1), needs
            )
            entry.is_direct = key in direct
            listing.entries.append(entry)


class Conan(ScannedEcosystem):
    title = "Conan"
    lock_files = {"conan.lock": LockFormat(outline, "conan lock create")}
    manifests = dict.fromkeys(
        ("conanfile.txt", "conanfile.py"), lambda text: Manifest(has_unknown_needs=True)
    )
    has_rare_advisories = True
    imports = Imports(
        (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"),
        by_pattern(r"""^[ \t]*+#[ \t]*include[ \t]*[<"]([\w+-]+)"""),
        "/",
        lambda name: [name, name.removeprefix("lib")],
        are_guessed=True,
    )


ECOSYSTEM = Conan()
