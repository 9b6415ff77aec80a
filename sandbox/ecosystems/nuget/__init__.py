""".NET's packages: packages.lock.json, packages.config and NAME.deps.json."""

from sandbox.ecosystems import LockFormat, xml_text
from sandbox.ecosystems.dependencies import Entry, Listing, Manifest
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem, parse_json


def outline_lock(text: str, listing: Listing) -> None:
    for packages in parse_json(text)["dependencies"].values():
        for name, row in packages.items():
            entry = Entry(name, row.line, list(row.get("dependencies", ())))
            entry.is_own = row.get("type") == "Project"
            entry.is_direct = row.get("type") in ("Direct", "Project")
            listing.entries.append(entry)


def outline_config(text: str, listing: Listing) -> None:
    for row in xml_text.each(xml_text.parse(text, "packages"), "package"):
        development = True if row.get("developmentDependency") == "true" else None
        listing.entries.append(
            Entry(row.attrib["id"], row.line, development=development)
        )


def outline_deps(text: str, listing: Listing) -> None:
    """It lists what a built program loads."""
    deps = parse_json(text)
    needs = {
        key: list(row.get("dependencies", ()))
        for target in deps.get("targets", {}).values()
        for key, row in target.items()
    }
    own = {
        key for key, row in deps["libraries"].items() if row.get("type") == "project"
    }
    direct = {name for key in own for name in needs.get(key, ())}
    for key, row in deps["libraries"].items():
        name = key.partition("/")[0]
        entry = Entry(name, row.line, needs.get(key), is_own=key in own)
        entry.is_direct, entry.development = name in direct, False
        listing.entries.append(entry)


def read_project(text: str) -> Manifest:
    rows = xml_text.each(xml_text.parse(text, "Project"), ".//PackageReference")
    names = [name for row in rows for name in row.get("Include", "").split(";") if name]
    # One under a condition is rightly missing from the lock file.
    return Manifest(has_unknown_needs=bool(names))


class NuGet(ScannedEcosystem):
    title = "NuGet"
    lock_files = {
        "packages.lock.json": LockFormat(outline_lock, "dotnet add package NAME"),
        "packages.config": LockFormat(outline_config, "nuget update -Id NAME"),
        "*.deps.json": LockFormat(outline_deps),
    }
    manifests = dict.fromkeys(("*.csproj", "*.fsproj", "*.vbproj"), read_project)
    unsupported_files = r"paket\.lock"
    imports = Imports(
        (".cs", ".fs", ".vb", ".cshtml", ".razor"),
        by_pattern(
            r"^[ \t]*+(?:global )?(?:@?using|open|Imports) +(?:static +|\w+ *= *)?([A-Z][\w.]*)"
        ),
        ".",
        are_guessed=True,
    )

    def copy_for_scanner(self, listing: Listing, scan: Scan) -> tuple[str, str]:
        name, text = super().copy_for_scanner(listing, scan)
        if name == "packages.config":
            text = xml_text.written(xml_text.parse(text, "packages"))
        return name, text


ECOSYSTEM = NuGet()
