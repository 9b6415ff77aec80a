"""Chooses the Rust release, and the conda packages that well-known crates build with."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.c.packages import C_COMPILER, CXX_COMPILER
from sandbox.ecosystems.cargo.workspace import Workspace, below, read_toml
from sandbox.wording import one_line

# The first release whose Cargo reads a sparse index.
_OLDEST = 68
_FOR_CRATE = {
    "alsa-sys": ["alsa-lib", "pkg-config"],
    "cc": ["binutils", CXX_COMPILER],
    "cmake": ["cmake", CXX_COMPILER],
    "libdbus-sys": ["dbus", "pkg-config"],
    "libsqlite3-sys": ["libsqlite", "pkg-config"],
    "libudev-sys": ["libudev", "pkg-config"],
    "native-tls": ["openssl", "pkg-config"],
    "openssl": ["openssl", "pkg-config"],
    "openssl-src": ["perl"],
    "openssl-sys": ["openssl", "pkg-config"],
    "pkg-config": ["pkg-config"],
    "pq-sys": ["libpq", "pkg-config"],
    "prost-build": ["libprotobuf"],
    "pyo3": ["python"],
}


@dataclass(frozen=True)
class Toolchain:
    spec: str = "rust"
    # The file that asks for it, if any does.
    origin: str = ""
    # It is the release that the project names, so its lints are the project's too.
    is_pinned: bool = False
    wants_nightly: bool = False
    note: str = ""


def _minor(version: str) -> int | None:
    found = re.match(r"1\.(\d{1,4})(\.\d+)?($|-)", version)
    return int(found[1]) if found else None


def _channel(tree: Tree, folder: str) -> tuple[str, str]:
    """The nearest toolchain file, as rustup finds it, and the channel that it names."""
    for name in ("rust-toolchain", "rust-toolchain.toml"):
        path = below(folder, name)
        if (text := tree.text(path)) is None:
            continue
        if re.fullmatch(r"[\w.-]+", text.strip()):
            return path, text.strip()
        table = (read_toml(tree, path) or {}).get("toolchain", {})
        return path, str(table.get("channel", "stable"))
    if folder == ".":
        return "", "stable"
    return _channel(tree, posixpath.dirname(folder) or ".")


def choose(workspaces: list[Workspace]) -> Toolchain:
    """One for them all, since they share a prefix. The first pin decides."""
    files = [_channel(each.tree, each.root) for each in workspaces]
    origin, channel = next(
        (x for x in files if not x[1].startswith("stable")), files[0]
    )
    if (minor := _minor(channel)) is not None:
        if minor < _OLDEST:
            note = (
                f"{origin} asks for Rust 1.{minor}, which cannot read a sparse index, "
                f"so Rust 1.{_OLDEST} is used."
            )
            return Toolchain(f"rust=1.{_OLDEST}", origin, note=note)
        # conda-forge lacks some patch releases.
        spec = f"rust=1.{minor}"
        if others := [path for path, x in files if _minor(x) not in (None, minor)]:
            note = f"{others[0]} is not followed: all crates use Rust 1.{minor}."
            return Toolchain(spec, origin, note=note)
        return Toolchain(spec, origin, is_pinned=True)
    floors = [
        _minor(each.package_value(folder, "rust-version")) or 0
        for each in workspaces
        for folder in each.members
    ]
    spec = f"rust>=1.{max([_OLDEST, *floors])}"
    if channel.startswith("stable"):
        return Toolchain(spec, origin)
    wants_nightly = channel.startswith("nightly")
    note = (
        f"{origin} asks for Rust '{one_line(channel, 40)}', which conda-forge lacks, so "
        f"the newest stable release is used{', with unstable features on' * wants_nightly}."
    )
    return Toolchain(spec, origin, wants_nightly=wants_nightly, note=note)


def packages_for(crates: Iterable[str]) -> list[str]:
    """rustc links with the C compiler, so that is always one of them."""
    return sorted(
        {C_COMPILER, *(x for crate in crates for x in _FOR_CRATE.get(crate, []))}
    )
