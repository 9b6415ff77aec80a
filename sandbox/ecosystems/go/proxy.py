"""The mirror's copy of a Go module proxy."""

import hashlib
import json
import re
import zipfile
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.version import Version

from sandbox.ecosystems.compiling import CHANGELOG, MAX_MEMBER_BYTES, BuildCache
from sandbox.ecosystems.errors import NotFound, Unavailable
from sandbox.ecosystems.mirror import Index, Server
from sandbox.ecosystems.updates import Release
from sandbox.ecosystems.versions import SemVer, parse_time

_MAJOR = re.compile(r"(gopkg\.in/.*\.v|.*/v)(\d{1,6})")
# On these forges, the rest of a module's path is a folder in the repository.
_FORGE = re.compile(r"(github\.com|bitbucket\.org|codeberg\.org)/[^/]+/[^/]+")
_MAX_LATER_MAJORS = 20


def _escaped(text: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", text)


class Proxy(Index):
    """It hides no version, since the go command takes only those that a go.mod names."""

    prefix = ".go"

    @cached_property
    def builds(self) -> BuildCache:
        return BuildCache()

    def _file(self, path: str) -> Path:
        if "/@" not in path or ".." in path.split("/"):
            raise NotFound(f"{path} is not a module's file")
        file = self.folder / "files" / hashlib.sha256(path.encode()).hexdigest()
        if self.upstream:
            self.upstream.save(self.upstream.url + quote(path, safe="/@!+~"), file)
        if not file.exists():
            raise NotFound(f"{path} was not fetched")
        return file

    def file(self, name: str, version: object, suffix: str) -> Path:
        return self._file(_escaped(f"{name}/@v/{version}.{suffix}"))

    def _info(self, name: str, version: Version) -> dict[str, Any]:
        try:
            return dict(json.loads(self.file(name, version, "info").read_bytes()))
        except (ValueError, TypeError):
            raise Unavailable(
                f"the go source's answer for {name} {version} is not a module proxy's"
            ) from None

    def release(self, name: str, version: SemVer) -> Release | None:
        """Its `runtime` is its `go` line."""
        try:
            time = parse_time(self._info(name, version).get("Time"))
            text = self.file(name, version, "mod").read_text(errors="replace")
        except NotFound:
            return None
        go = re.search(r"(?m)^\s*go\s+(\d\S*)", text)
        return Release(version, time, False, go[1] if go else "", time is not None)

    def later_major(self, name: str, current: Version) -> str:
        """Such as "example.org/a/v3 v3.1.0", for the last that has a release."""
        found = _MAJOR.fullmatch(name)
        start, newest = found[1] if found else f"{name}/v", ""
        first = max(current.major, 0 if found else 1) + 1
        # Nothing depends on the answer, and some proxies refuse what they do not have.
        with suppress(Unavailable):
            for major in range(first, first + _MAX_LATER_MAJORS):
                page = self._file(_escaped(f"{start}{major}/@v/list"))
                versions = map(SemVer.parse, page.read_text(errors="replace").split())
                if not (released := [x for x in versions if x and not x.is_prerelease]):
                    break
                newest = f"{start}{major} {max(released)}"
        return newest

    def repository(self, name: str, version: Version) -> str:
        origin = self._info(name, version).get("Origin")
        if isinstance(origin, dict) and origin.get("URL"):
            return str(origin["URL"])
        found = _FORGE.match(name)
        return f"https://{found[0] if found else name}"

    def changelog(self, name: str, version: Version) -> str:
        damaged = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
        with (
            suppress(*damaged),
            zipfile.ZipFile(self.file(name, version, "zip")) as archive,
        ):
            for path in archive.namelist():
                if re.fullmatch(CHANGELOG, path.removeprefix(f"{name}@{version}/")):
                    with archive.open(path) as file:
                        return file.read(MAX_MEMBER_BYTES).decode(errors="replace")
        return ""

    def serve(self, path: str, mirror: Server) -> tuple[Path, str]:
        return self._file(path), "application/octet-stream"
