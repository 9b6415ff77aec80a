"""The mirror's copy of an npm registry."""

import json
import re
import threading
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from packaging.version import Version

from sandbox import ToolError, only
from sandbox.ecosystems.errors import Conflict, NotFound, PageTooLarge, Unavailable
from sandbox.ecosystems.mirror import Index, Server
from sandbox.ecosystems.npm.locations import NAME, from_registry, tarball_path
from sandbox.ecosystems.updates import IndexView, Release
from sandbox.ecosystems.versions import parse_time, parse_version

_RELEASE = r"\d+\.\d+\.\d+"
_VERSION = rf"{_RELEASE}[\w.+-]*"
_TARBALL = re.compile(rf"(?:.*?/)??({NAME})/-/(?:@[^/]+/)?([^/]+)\.tgz")
_INSTALLED = ("dependencies", "optionalDependencies", "peerDependencies")
# What a manager resolves with, or writes into a lock file.
_KEPT = (
    *_INSTALLED,
    *("name", "version", "peerDependenciesMeta", "bundleDependencies", "bin", "os"),
    *("bundledDependencies", "cpu", "libc", "engines", "license", "funding"),
    *("deprecated", "hasInstallScript", "_hasShrinkwrap", "workspaces"),
    *("dependenciesMeta", "directories", "repository"),
)
_INSTALL_SCRIPTS = {"preinstall", "install", "postinstall"}


@dataclass(frozen=True)
class View(IndexView):
    """Both have names and versions."""

    # All that is shown of a package whose document is too large.
    known: Set[tuple[str, str]] = frozenset()
    hidden: Set[tuple[str, str]] = frozenset()


def _slim(manifest: Mapping[str, Any]) -> dict[str, Any]:
    kept = only(manifest, *_KEPT)
    scripts = manifest.get("scripts")
    for event, text in scripts.items() if isinstance(scripts, dict) else ():
        if event in _INSTALL_SCRIPTS:
            kept["hasInstallScript"] = True
        # Yarn locks node-gyp for a package with any such script.
        if event in _INSTALL_SCRIPTS or re.search(
            "node-gyp|prebuild-install", str(text)
        ):
            kept.setdefault("scripts", {})[event] = text
    return kept | {"dist": only(manifest["dist"], "tarball", "integrity", "shasum")}


def _needs_only_registry(manifest: Mapping[str, Any]) -> bool:
    sections = (manifest.get(section) for section in _INSTALLED)
    return all(
        from_registry(spec)
        for section in sections
        if isinstance(section, dict)
        for spec in section.values()
    )


def _has_dates(packument: Mapping[str, Any]) -> bool:
    return not packument["time"].keys().isdisjoint(packument["versions"])


class Registry(Index):
    setting = "npm_registry"
    # npm replaces only the host of an address in a lock file, so any path can come.
    prefix = ""
    # Only the full document has the dates of releases.
    accept = "application/json"
    # A popular package's document takes 100 MB once parsed.
    _parsing = threading.Lock()

    def packument(self, name: str) -> dict[str, Any]:
        if not re.fullmatch(NAME, name, re.ASCII):
            raise NotFound(f"{name} is not a package's name")
        path = self.folder / "packuments" / quote(name, safe="")
        if not path.exists():
            if not self.upstream:
                raise NotFound(f"{name} was not fetched")
            url = self.upstream.url + name.replace("/", "%2f")
            try:
                content = self.upstream.page(url, self.accept)[0]
            except PageTooLarge:
                self._unlisted(name).mkdir(parents=True, exist_ok=True)
                content = b"{}"
            self._store(content, url, path, self.upstream.advice)
        with self._parsing:
            found: dict[str, Any] = json.loads(path.read_bytes())
        return found

    def _unlisted(self, name: str) -> Path:
        """Has single versions of a package whose document is too large."""
        return self.folder / "unlisted" / quote(name, safe="")

    def is_listed(self, name: str) -> bool:
        return not self._unlisted(name).exists()

    def _single_versions(self, name: str, view: IndexView) -> dict[str, Any]:
        known = view.known if isinstance(view, View) else ()
        wanted = [version for each, version in known if each == name]
        found = {}
        for version in wanted + ["latest"] * (not wanted or not view.pins_new_packages):
            path = self._unlisted(name) / quote(version, safe="")
            with suppress(NotFound, FileNotFoundError):
                if self.upstream and not path.exists():
                    url = f"{self.upstream.url}{name.replace('/', '%2f')}/{path.name}"
                    path.write_bytes(self.upstream.page(url, "application/json")[0])
                manifest = _slim(json.loads(path.read_bytes()))
                found[manifest["version"]] = manifest
        return found

    def failure(self, message: str) -> ToolError:
        """For a manager that could not resolve, and said this."""
        for path in self.folder.glob("unlisted/*"):
            name = unquote(path.name)
            if re.search(rf"(?<![\w/.-]){re.escape(name)}(?![\w/-])", message):
                return PageTooLarge(
                    f"the list of the releases of {name} is too large to read"
                )
        return Conflict(message)

    def versions_of(self, names: Iterable[str]) -> set[tuple[str, str]]:
        return {
            (name, x) for name in set(names) for x in self.packument(name)["versions"]
        }

    def _store(self, content: bytes, url: str, path: Path, advice: str) -> None:
        with self._parsing:
            try:
                whole = json.loads(content)
                versions = whole.get("versions", {})
                slim = {
                    "latest": whole.get("dist-tags", {}).get("latest"),
                    "dist-tags": whole.get("dist-tags", {}),
                    "time": dict(whole.get("time", {})),
                    "versions": {key: _slim(versions[key]) for key in versions},
                }
            except (ValueError, TypeError, KeyError, AttributeError):
                raise Unavailable(
                    f"{url} is not a package's document. {advice}"
                ) from None
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(slim))

    def releases(self, name: str) -> dict[Version, tuple[Release, dict[str, Any]]]:
        """With their manifests. One above the `latest` tag is not released yet."""
        packument, found = self.packument(name), {}
        if not self.is_listed(name):
            raise NotFound(f"the releases of {name} are not known")
        latest, has_dates = parse_version(packument["latest"]), _has_dates(packument)
        for text, manifest in packument["versions"].items():
            if re.fullmatch(_RELEASE, text):
                engines = manifest.get("engines")
                release = Release(
                    Version(text),
                    parse_time(packument["time"].get(text)),
                    bool(manifest.get("deprecated"))
                    or bool(latest and Version(text) > latest),
                    str(engines.get("node", "")) if isinstance(engines, dict) else "",
                    has_dates,
                )
                found[release.version] = release, manifest
        return found

    def tarball(self, name: str, version: str) -> Path:
        path = self.folder / "tarballs" / quote(f"{name}@{version}", safe="")
        if path.exists():
            return path
        if not self.upstream or not re.fullmatch(
            f"{NAME}@{_VERSION}", f"{name}@{version}"
        ):
            raise NotFound(f"{name} {version} was not fetched")
        try:
            self.upstream.save(self.upstream.url + tarball_path(name, version), path)
        except NotFound:
            # Some registries keep their files under other paths.
            manifest = self.packument(name)["versions"].get(version, {"dist": {}})
            url = manifest["dist"].get("tarball", "")
            if urlsplit(url).netloc != self.upstream.host:
                raise
            self.upstream.save(url, path)
        return path

    def serve(self, path: str, mirror: Server) -> tuple[bytes | Path, str]:
        if found := _TARBALL.fullmatch(path):
            version = found[2].removeprefix(found[1].rpartition("/")[2] + "-")
            return self.tarball(found[1], version), "application/octet-stream"
        packument = self.packument(path)
        versions, has_dates = {}, _has_dates(packument)
        hidden = mirror.view.hidden if isinstance(mirror.view, View) else ()
        if not self.is_listed(path):
            # As if they had lost their dates, so that a minimum age holds.
            has_dates = True
            packument["versions"] = self._single_versions(path, mirror.view)
        for version, manifest in packument["versions"].items():
            number = parse_version(version.partition("-")[0]) or Version("0")
            time = parse_time(packument["time"].get(version))
            release = Release(number, time, False, "", has_dates)
            is_shown = self.shows(path, version, release, mirror.view)
            if (
                is_shown
                and (path, version) not in hidden
                and _needs_only_registry(manifest)
            ):
                manifest["dist"]["tarball"] = (
                    f"{mirror.url}/{tarball_path(path, version)}"
                )
                versions[version] = manifest
        tags = {tag: to for tag, to in packument["dist-tags"].items() if to in versions}
        if "latest" not in tags and (latest := parse_version(packument["latest"])):
            # Yarn asks for node-gyp by this tag.
            older = (
                x for x in versions if re.fullmatch(_RELEASE, x) and Version(x) < latest
            )
            if newest := max(older, key=Version, default=""):
                tags["latest"] = newest
        answer = {"name": path, "dist-tags": tags, "versions": versions}
        return json.dumps(answer).encode(), "application/json"
