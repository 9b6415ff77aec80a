"""The mirror's copy of a sparse Cargo registry."""

import json
import re
import tarfile
import tomllib
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sandbox.ecosystems.compiling import CHANGELOG, MAX_MEMBER_BYTES, BuildCache
from sandbox.ecosystems.errors import NotFound, Unavailable
from sandbox.ecosystems.mirror import Index, Server
from sandbox.ecosystems.updates import Notes, Release
from sandbox.ecosystems.versions import SemVer, parse_time

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


class _Entry(NamedTuple):
    release: Release
    checksum: str
    # For Cargo. Empty if it needs a crate from another registry.
    line: str


def _folders(name: str) -> str:
    if len(name) > 3:
        return f"{name[:2]}/{name[2:4]}"
    return f"3/{name[0]}" if len(name) == 3 else str(len(name))


def _entries(content: bytes) -> dict[SemVer, _Entry]:
    rows = [json.loads(line) for line in content.splitlines() if line.strip()]
    has_dates, found = any(row.get("pubtime") for row in rows), {}
    for row in rows:
        if version := SemVer.parse(row["vers"]):
            time, oldest = parse_time(row.get("pubtime")), row.get("rust_version") or ""
            release = Release(version, time, bool(row.get("yanked")), oldest, has_dates)
            is_foreign = any(
                each.get("registry") and each.get("kind") != "dev"
                for each in row["deps"]
            )
            line = "" if is_foreign else json.dumps(row)
            found[version] = _Entry(release, row["cksum"], line)
    return found


class Registry(Index):
    prefix = ".cargo"

    @cached_property
    def builds(self) -> BuildCache:
        return BuildCache()

    @cached_property
    def _parsed(self) -> dict[str, dict[SemVer, _Entry]]:
        return {}

    def _entries(self, name: str) -> dict[SemVer, _Entry]:
        if not _NAME.fullmatch(name := name.lower()):
            raise NotFound(f"{name} is not a crate's name")
        if name not in self._parsed:
            path = self.folder / "index" / name
            if self.upstream:
                self.upstream.save(
                    f"{self.upstream.url}{_folders(name)}/{name}", path, 64 << 20
                )
            try:
                self._parsed[name] = _entries(path.read_bytes())
            except FileNotFoundError:
                raise NotFound(f"{name} was not fetched") from None
            except (ValueError, TypeError, KeyError, AttributeError):
                raise Unavailable(
                    f"the cargo source's page for {name} is not that of a sparse index"
                ) from None
        return self._parsed[name]

    def releases(self, name: str) -> dict[SemVer, Release]:
        """None if the index does not know the crate."""
        try:
            return {key: entry.release for key, entry in self._entries(name).items()}
        except NotFound:
            return {}

    @cached_property
    def _download_url(self) -> str:
        assert self.upstream
        content, url = self.upstream.page(f"{self.upstream.url}config.json", "*/*")
        try:
            template: str = json.loads(content)["dl"].rstrip("/")
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Unavailable(f"{url} does not say where the crates are") from None
        return template if "{" in template else template + "/{crate}/{version}/download"

    def archive(self, name: str, version: SemVer) -> Path:
        if not (entry := self._entries(name).get(version)):
            raise NotFound(f"the index does not have {name} {version}")
        path = self.folder / "crates" / f"{name}@{entry.release.version}"
        if self.upstream and not path.exists():
            values = {
                "crate": name,
                "version": str(entry.release.version),
                "prefix": _folders(name),
                "lowerprefix": _folders(name.lower()),
                "sha256-checksum": entry.checksum,
            }
            url = self._download_url
            for marker, value in values.items():
                url = url.replace(f"{{{marker}}}", value)
            self.upstream.save(url, path)
        if not path.exists():
            raise NotFound(f"{name} {version} was not fetched")
        return path

    def notes(self, name: str, version: SemVer) -> Notes:
        about: dict[str, Any] = {}
        changelog = ""
        damaged = tarfile.TarError, zlib.error, EOFError, OSError, ValueError, KeyError
        with suppress(*damaged), tarfile.open(self.archive(name, version)) as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                is_wanted = path == "Cargo.toml" or re.fullmatch(CHANGELOG, path)
                if (
                    is_wanted
                    and member.isfile()
                    and (file := archive.extractfile(member))
                ):
                    text = file.read(MAX_MEMBER_BYTES).decode(errors="replace")
                    if path == "Cargo.toml":
                        about = dict(tomllib.loads(text)["package"])
                    else:
                        changelog = changelog or text
        return Notes(
            str(about.get("repository") or about.get("homepage") or ""), changelog
        )

    def serve(self, path: str, mirror: Server) -> tuple[bytes | Path, str]:
        if path == "config.json":
            config = {"dl": f"{mirror.url}/{self.prefix}/crates"}
            return json.dumps(config).encode(), "application/json"
        match path.split("/"):
            case ["crates", name, text, "download"] if version := SemVer.parse(text):
                return self.archive(name, version), "application/octet-stream"
        name = path.rpartition("/")[2]
        # Cargo asks in lower case, and a lock file has the crate's own spelling.
        name = next((x for x in mirror.view.in_use if x.lower() == name), name)
        lines = [
            f"{entry.line}\n"
            for version, entry in self._entries(name).items()
            if entry.line and self.shows(name, version, entry.release, mirror.view)
        ]
        return "".join(lines).encode(), "text/plain"

    def _marker(self, name: str, version: object) -> Path:
        return super()._marker(name.lower(), version)
