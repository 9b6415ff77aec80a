"""Reads what a wheel or a source archive needs, without running or unpacking it."""

import re
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from email import message_from_string
from pathlib import Path

from sandbox.ecosystems.errors import Unavailable

DEFAULT_BUILD = ["setuptools", "wheel"]
_MAX_MEMBER = 4 << 20


def member(path: Path, pattern: str) -> str:
    """The start of the first file whose path matches. Empty if there is none."""
    try:
        if path.suffix in (".whl", ".zip"):
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    if re.fullmatch(pattern, name):
                        data = archive.open(name).read(_MAX_MEMBER)
                        return data.decode(errors="replace")
            return ""
        with tarfile.open(path) as tar:
            for entry in tar:
                if re.fullmatch(pattern, entry.name) and entry.isfile():
                    source = tar.extractfile(entry)
                    assert source
                    return source.read(_MAX_MEMBER).decode(errors="replace")
        return ""
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error) as error:
        raise Unavailable(f"{path.name} is damaged: {error}") from None


def top_file(path: Path, name: str) -> str:
    """Of a source archive. Empty if it has none."""
    return member(path, rf"[^/]+/{re.escape(name)}")


def names(path: Path) -> list[str]:
    """Of a source archive that `top_file` has read."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    with tarfile.open(path) as tar:
        return tar.getnames()


def _egg_requirements(text: str) -> Iterator[str]:
    markers: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            markers = [f"({marker})"] if marker else []
            if extra:
                markers.append(f'extra == "{extra}"')
                yield f"Provides-Extra: {extra}"
        else:
            suffix = f"; {' and '.join(markers)}" if markers else ""
            yield f"Requires-Dist: {line}{suffix}"


def metadata(path: Path) -> str:
    """For a source archive, what its last build declared, which is nearly always right."""
    if path.suffix == ".whl":
        return member(path, r"[^/]+\.dist-info/METADATA")
    info = member(path, r"[^/]+/PKG-INFO")
    if "\nRequires-Dist:" in info:
        return info
    requires = member(path, r"[^/]+/([^/]+/)?[^/]+\.egg-info/requires\.txt")
    return "".join(line + "\n" for line in _egg_requirements(requires)) + info


def sanitized(name: str, version: str, text: str) -> str | None:
    """Only what a resolver needs. None if installing it would take a URL or a path."""
    message = message_from_string(text)
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    for field in ("Summary", "Requires-Python", "Provides-Extra", "Requires-Dist"):
        for given in message.get_all(field, []):
            value = " ".join(str(given).split())
            if field != "Requires-Dist" or not re.search(
                r"[@/\\]", value.split(";")[0]
            ):
                lines.append(f"{field}: {value}")
            elif "extra" not in value.rpartition(";")[2]:
                return None
    return "\n".join(lines) + "\n"


def build_requirements(path: Path) -> list[str]:
    try:
        given = tomllib.loads(top_file(path, "pyproject.toml"))
        return [str(each) for each in given["build-system"]["requires"]]
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        return DEFAULT_BUILD
