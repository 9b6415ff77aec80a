"""Reads a project's page of the simple repository API, as JSON or as HTML."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems.versions import parse_version

ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_WHEEL = re.compile(r"([\w.]+)-([\w.!+]+)(?:-\d[\w.]*)?(?:-[\w.]+){3}\.whl", re.ASCII)
_SDIST = re.compile(r"(\w[\w.-]*)-([\w.!+]+)\.(?:tar\.gz|tar\.bz2|zip)", re.ASCII)


@dataclass(frozen=True)
class File:
    name: str
    url: str
    sha256: str
    size: int | None
    uploaded: str | None
    requires_python: str
    yanked: bool
    # The index serves its metadata as a file of its own.
    has_metadata: bool

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[str, Any]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name.removeprefix("data-"): value for name, value in attrs}
        if tag == "a" and (link := given.get("href")):
            url, fragment = urldefrag(link)
            row = given | {
                "url": url,
                "filename": unquote(urlsplit(url).path.rpartition("/")[2]),
                "hashes": dict([fragment.partition("=")[::2]]),
                "yanked": "yanked" in given,
                "size": None,
            }
            self.rows.append(row)


def _rows(content: bytes) -> list[dict[str, Any]]:
    if content.lstrip().startswith(b"{"):
        return list(json.loads(content)["files"])
    links = _Links()
    links.feed(content.decode(errors="replace"))
    return links.rows


def read(package: str, content: bytes, url: str) -> Iterator[tuple[Version, File]]:
    """The package's wheels and source archives. Eggs and installers are left out."""
    for row in _rows(content):
        parts = _WHEEL.fullmatch(row["filename"]) or _SDIST.fullmatch(row["filename"])
        if not parts or canonicalize_name(parts[1]) != package:
            continue
        if version := parse_version(parts[2]):
            is_absolute = row["url"].startswith("https://")
            address = row["url"] if is_absolute else urljoin(url, row["url"])
            file = File(
                row["filename"],
                address.partition("#")[0],
                row["hashes"].get("sha256", "").lower(),
                row.get("size"),
                row.get("upload-time"),
                row.get("requires-python") or "",
                bool(row.get("yanked")),
                bool(row.get("core-metadata") or row.get("dist-info-metadata")),
            )
            yield version, file
