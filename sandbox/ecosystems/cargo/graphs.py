"""The graph of Cargo.lock. Only the manifests say what is for development."""

import tomllib
from collections.abc import Iterator
from typing import Any

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.graph import Graph, Need
from sandbox.ecosystems.scan import Scan


def _declared(manifest: Any, shared: Any) -> Iterator[tuple[str, str, bool]]:
    """Each one's name in the code, its package, and whether it is for development."""
    for holder in (manifest, *manifest.get("target", {}).values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for key, wanted in holder.get(section, {}).items():
                if isinstance(wanted, dict) and wanted.get("workspace"):
                    wanted = shared.get(key)
                name = wanted.get("package", key) if isinstance(wanted, dict) else key
                yield key, name, section == "dev-dependencies"


def of(listing: Listing, scan: Scan) -> Graph:
    normalize = listing.ecosystem.normalize
    graph = Graph(normalize)
    manifests = [tomllib.loads(scan.text(x)) for x in scan.manifests_of(listing)]
    members = {x.get("package", {}).get("name"): x for x in manifests}
    shared = (
        manifests[0].get("workspace", {}).get("dependencies", {}) if manifests else {}
    )
    for row in tomllib.loads(scan.text(listing.path)).get("package", ()):
        words = (each.split() for each in row.get("dependencies", ()))
        needs = [Need(each[0], " ".join(each[:2])) for each in words]
        if "source" in row:
            graph.add(row["name"], row.get("version", ""), needs)
            continue
        uses: dict[str, bool] = {}
        for key, name, development in _declared(members.get(row["name"], {}), shared):
            uses[name] = development and uses.get(name, True)
            graph.modules[normalize(name)].append(key.replace("-", "_"))
        for need in needs:
            graph.require(need, uses.get(need.name))
    return graph
