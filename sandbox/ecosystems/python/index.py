"""The mirror's copy of a Python index.

Resolvers get pages and metadata from it, and never an archive, so they have nothing to build.
"""

import hashlib
import json
import platform
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.tags import Tag, compatible_tags, cpython_tags, parse_tag
from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems.errors import Conflict, NotFound, Refused, Unavailable
from sandbox.ecosystems.mirror import Index, Server
from sandbox.ecosystems.python import archives, pages
from sandbox.ecosystems.python.pages import File
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.updates import IndexView, Release
from sandbox.ecosystems.versions import parse_time

# Ends the name of a wheel that does not exist. It carries the metadata of a source archive,
# which a resolver would otherwise want to build.
METADATA_WHEEL = "-0source-py3-none-any.whl"


@cache
def _ranks(python: str) -> dict[Tag, int]:
    version = Version(python).release[:2]
    name = "cp{}{}".format(*version)
    # Before 3.8, the name of the ABI ends with the allocator's letter.
    abi = name + "m" * (version < (3, 8))
    tags = [*cpython_tags(version, [abi]), *compatible_tags(version, name)]
    return {tag: rank for rank, tag in enumerate(tags)}


def _fit(file: File, python: str) -> int | None:
    """How well a wheel suits that Python: the lower the better."""
    tags = parse_tag("-".join(file.name.removesuffix(".whl").split("-")[-3:]))
    ranks = _ranks(python)
    return min((ranks[tag] for tag in tags if tag in ranks), default=None)


def _best_wheel(files: list[File], python: str) -> File | None:
    ranked = [(_fit(file, python), file) for file in files if file.is_wheel]
    usable = [(file.yanked, rank, file) for rank, file in ranked if rank is not None]
    return min(usable, key=lambda row: row[:2])[2] if usable else None


def _source(files: list[File]) -> File | None:
    return next((file for file in files if not file.is_wheel), None)


def _release(version: Version, files: list[File], has_dates: bool) -> Release:
    times = [time for file in files if (time := parse_time(file.uploaded))]
    return Release(
        version,
        min(times, default=None),
        all(file.yanked for file in files),
        next((file.requires_python for file in files if file.requires_python), ""),
        has_dates,
    )


class SimpleIndex(Index):
    setting = "python_index"
    prefix = ".python"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # The version that files are chosen for.
        self.python = platform.python_version()
        self.wheelhouse = self.folder / "wheelhouse"
        for name in ("pages", "metadata", "wheelhouse"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        # The sets of build tools that are in the wheelhouse.
        self.fetched_tools: set[tuple[str, ...]] = set()
        self._files: dict[str, dict[Version, list[File]]] = {}
        self._answers: dict[tuple[str, tuple[Version, ...]], bytes] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)

    def files(self, name: str) -> dict[Version, list[File]]:
        """Empty for a package that the index does not have. The name is normalized."""
        with self._locks[name]:
            if name not in self._files:
                found = defaultdict(list)
                for version, row in self._page(name):
                    found[Version(version)].append(File(*row))
                self._files[name] = dict(found)
        return self._files[name]

    def _page(self, name: str) -> list[Any]:
        path = self.folder / "pages" / name
        if path.exists():
            return list(json.loads(path.read_bytes()))
        if not self.upstream:
            return []
        url = f"{self.upstream.url}{name}/"
        try:
            found = pages.read(name, *self.upstream.page(url, pages.ACCEPT))
            rows = [(str(version), astuple(file)) for version, file in found]
        except NotFound:
            rows = []
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Unavailable(
                f"{url} is not a package's page. {self.upstream.advice}"
            ) from None
        path.write_text(json.dumps(rows))
        return rows

    def releases(self, name: str) -> dict[Version, Release]:
        every = self.files(name)
        has_dates = any(file.uploaded for files in every.values() for file in files)
        return {each: _release(each, files, has_dates) for each, files in every.items()}

    def hash_options(self, name: str, version: Version) -> list[str]:
        """As a requirements file has them."""
        digests = {file.sha256 for file in self.files(name)[version]}
        if "" in digests:
            raise Conflict(f"python_index gives no SHA-256 hashes for {name} {version}")
        return [f"--hash=sha256:{digest}" for digest in sorted(digests)]

    def _save(self, file: File) -> Path:
        path = self.wheelhouse / file.name
        with self._locks[file.name]:
            if not path.exists():
                if not self.upstream:
                    raise NotFound(f"{file.name} was not fetched")
                self.upstream.save(file.url, path)
                with path.open("rb") as content:
                    digest = hashlib.file_digest(content, "sha256").hexdigest()
                if file.sha256 and digest != file.sha256:
                    path.unlink()
                    raise Unavailable(
                        f"{file.name} does not have the hash that the index gives"
                    )
        return path

    def _installable(
        self, name: str, version: Version, hashes: Set[str] = frozenset()
    ) -> File | None:
        files = self.files(name).get(version, [])
        for choices in ([file for file in files if file.sha256 in hashes], files):
            if file := _best_wheel(choices, self.python) or _source(choices):
                return file
        return None

    def download(
        self, name: str, version: Version, hashes: Set[str] = frozenset()
    ) -> Path:
        """Prefers a file that has one of the `hashes`."""
        file = self._installable(name, version, hashes)
        if not file:
            raise NotFound(f"{name} {version} has no file for this Python")
        return self._save(file)

    def source_archive(self, name: str, version: Version, limit: int) -> Path | None:
        """To read, and not to install. None if it has more than `limit` bytes."""
        file = _source(self.files(name).get(version, []))
        if not file or not self.upstream or (file.size or 0) > limit:
            return None
        if not (path := self.wheelhouse / file.name).exists():
            self.upstream.save(
                file.url, path := self.folder / "read" / file.name, limit
            )
        return path

    def about(self, name: str, version: Version) -> str:
        """The release's metadata, whole."""
        path = self.folder / "metadata" / f"{name}@{version}"
        with self._locks[name, version]:
            if not path.exists():
                files = self.files(name).get(version)
                if not files or not self.upstream:
                    raise NotFound(f"{name} {version} was not fetched")
                file = _best_wheel(files, self.python) or min(
                    files, key=lambda each: (not each.is_wheel, each.size or 0)
                )
                if file.has_metadata and file.is_wheel:
                    page = self.upstream.page(file.url + ".metadata", "*/*")
                    text = page[0].decode(errors="replace")
                else:
                    text = archives.metadata(self._save(file))
                path.write_text(text)
            return path.read_text()

    def metadata(self, name: str, version: Version) -> str:
        """As a resolver gets it."""
        sanitized = archives.sanitized(name, str(version), self.about(name, version))
        if not sanitized:
            raise Refused(
                f"{name} {version} depends on a URL, which a fetch step may not follow"
            )
        return sanitized

    def requirements(self, name: str, version: Version) -> list[Requirement]:
        texts = re.findall(r"(?m)^Requires-Dist: (.*)", self.metadata(name, version))
        return list(filter(None, map(parse_plain, texts)))

    def _shown(self, name: str, release: Release, view: IndexView) -> bool:
        version = release.version
        if version > view.ceilings.get(name, version):
            return False
        is_shown = self.shows(name, version, release, view)
        if not is_shown or self.upstream or not view.installable:
            return is_shown
        file = self._installable(name, version)
        return bool(file and (self.wheelhouse / file.name).exists())

    def _rows(self, name: str, version: Version) -> Iterable[dict[str, Any]]:
        files = self.files(name)[version]
        named = [(file.name, file) for file in files]
        is_pure = any(file.name.endswith("py3-none-any.whl") for file in files)
        if not is_pure and (source := _source(files)):
            named.append(
                (f"{name.replace('-', '_')}-{version}{METADATA_WHEEL}", source)
            )
        for filename, file in named:
            yield {
                "filename": filename,
                "url": f"/{self.prefix}/files/{name}/{version}/{filename}",
                "hashes": {"sha256": file.sha256} if file.sha256 else {},
                "requires-python": file.requires_python or None,
                "yanked": file.yanked,
                "core-metadata": filename.endswith(".whl"),
                **({"size": file.size} if file.size else {}),
                **({"upload-time": file.uploaded} if file.uploaded else {}),
            }

    def serve(self, path: str, mirror: Server) -> tuple[bytes, str]:
        kind, given, *rest = (path.strip("/") + "/").split("/")
        name = canonicalize_name(given)
        if kind == "files" and path.endswith(".whl.metadata"):
            return self.metadata(name, Version(rest[0])).encode(), "text/plain"
        if kind != "simple" or not parse_plain(name) or not self.files(name):
            raise NotFound(path)
        releases = self.releases(name).values()
        shown = tuple(
            each.version for each in releases if self._shown(name, each, mirror.view)
        )
        if (name, shown) not in self._answers:
            rows = [row for version in shown for row in self._rows(name, version)]
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": rows}
            self._answers[name, shown] = json.dumps(page).encode()
        return self._answers[name, shown], "application/vnd.pypi.simple.v1+json"
