"""Reads pnpm-lock.yaml, versions 5, 6 and 9."""

import posixpath
import re

from sandbox.ecosystems.dependencies import FROM_PATH, NOT_FROM_REGISTRY, Listing
from sandbox.ecosystems.npm.locations import split_name
from sandbox.ecosystems.npm.yaml_leaves import leaves

_NAME = r"((?:@[^/@]+/)?[^/@]+)"
_VERSION = r"(\d+\.\d+\.\d[\dA-Za-z.+-]*)"
# A registry's package. Before version 9 its key starts with the registry's host, or
# with nothing. Its peers may follow.
_KEYS = {
    "5": re.compile(rf"[^/:]*/{_NAME}/{_VERSION}(_.*)?"),
    "6": re.compile(rf"[^/:]*/{_NAME}@{_VERSION}(\(.*)?"),
    "9": re.compile(rf"{_NAME}@{_VERSION}(\(.*)?"),
}
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")


def read(text: str, listing: Listing) -> None:
    format_version = ""
    # The line, and some of the fields, of each package.
    entries: dict[str, tuple[int, dict[str, str]]] = {}
    importers = {"."}
    # The name and the folder of each "link:".
    links: list[tuple[str, str]] = []
    needs_packages = False
    for keys, lines, value in leaves(text):
        if keys == ["lockfileVersion"]:
            format_version = value.partition(".")[0]
        elif len(keys) < 2:
            continue
        elif keys[0] == "packages":
            _, fields = entries.setdefault(keys[1], (lines[1], {}))
            if keys[2:] in (["name"], ["dev"]):
                fields[keys[2]] = value
        elif keys[0] == "importers" or keys[0] in _SECTIONS:
            importer, *rest = keys[1:] if keys[0] == "importers" else [".", *keys]
            importers.add(importer)
            if len(rest) > 1 and rest[0] in _SECTIONS and rest[2:] in ([], ["version"]):
                if value.startswith("link:"):
                    links.append((rest[1], posixpath.join(importer, value[5:])))
                else:
                    needs_packages = True
    if format_version not in _KEYS:
        raise ValueError("its lockfileVersion is not 5, 6 or 9")
    if needs_packages and not entries:
        raise ValueError("it has dependencies, but no list of packages")
    for key, (line, fields) in entries.items():
        if found := _KEYS[format_version].fullmatch(key):
            listing.add(found[1], found[2], line, fields.get("dev") == "true")
        else:
            name = fields.get("name") or split_name(key)[0]
            listing.skip(name, FROM_PATH if "file:" in key else NOT_FROM_REGISTRY)
    for name, folder in links:
        if posixpath.normpath(folder) not in importers:
            listing.skip(name, FROM_PATH)
