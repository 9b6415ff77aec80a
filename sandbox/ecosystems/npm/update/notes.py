"""Finds a release's notes in its tarball."""

import json
import re
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from sandbox.ecosystems.npm.setup.packages import table
from sandbox.ecosystems.updates import Notes
from sandbox.text import decode

MAX_TEXT_BYTES = 1 << 20
_MAX_UNPACKED_BYTES = 256 << 20
_WANTED = re.compile(
    r"(?i)[^/]+/(package\.json|(change(s|[-_]?log)|history|release[-_]?notes)(\.(md|txt))?)"
)
_SHORTHAND = re.compile(r"(?:(github|gitlab|bitbucket):)?([\w.-]+/[\w.-]+)")
_REPOSITORY = re.compile(
    r"(?:[\w+]+://)?(?:[^@/]+@)?([\w.-]+\.\w+)(?::\d+/|[:/])([\w./~-]+?)(?:\.git)?/?(#.*)?"
)


def repository(manifest: dict[str, Any]) -> str:
    """As a page's address, or empty."""
    given = manifest.get("repository")
    url = str(given if isinstance(given, str) else table(given).get("url", ""))
    if (short := _SHORTHAND.fullmatch(url)) and "." not in short[2].partition("/")[0]:
        forge = short[1] or "github"
        url = f"{forge}.{'org' if forge == 'bitbucket' else 'com'}/{short[2]}"
    found = _REPOSITORY.fullmatch(url[:500])
    return f"https://{found[1]}/{found[2]}" if found else ""


def _link(manifest: dict[str, Any]) -> str:
    url, home = repository(manifest), manifest.get("homepage")
    if re.fullmatch(r"https://github\.com/[^/]+/[^/]+", url):
        return f"{url}/releases"
    return url or (home if isinstance(home, str) else "")


def release_notes(tarball: Path) -> Notes:
    """What cannot be read gives no notes, and is for the install to refuse."""
    url = changelog = ""
    with (
        suppress(tarfile.TarError, OSError, EOFError, zlib.error),
        tarfile.open(tarball, "r|*") as archive,
    ):
        for member in archive:
            found = _WANTED.fullmatch(member.name)
            if found and member.isfile() and (file := archive.extractfile(member)):
                with suppress(ValueError, RecursionError):
                    text = decode(file.read(MAX_TEXT_BYTES), "replace").content
                    if found[1] != "package.json":
                        changelog = changelog or text
                    else:
                        url = _link(table(json.loads(text)))
            if member.offset_data + member.size > _MAX_UNPACKED_BYTES:
                break
    return Notes(url, changelog)
