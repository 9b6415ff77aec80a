"""Edits of a Cargo.toml."""

import tomllib

import pytest

from sandbox.ecosystems.cargo.manifest import declarations, edited

MANIFEST = """[package]
version = "0.2" # view = "0.2"
[dependencies]
other = "0.2"
own = { path = "own", package = "view", version = "0.2" }
shown = { package = "view", version = "OLD" }
[target.'cfg(unix)'.build-dependencies]
view.version = 'OLD'"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_requirements_change_however_it_was_saved(encoding, newline):
    old, new = (MANIFEST.replace("OLD", each) for each in ("0.2", "0.10"))
    found = [x for x in declarations(".", tomllib.loads(old)) if x.name == "view"]
    before, after = (x.replace("\n", newline).encode(encoding) for x in (old, new))
    assert edited("Cargo.toml", before, dict.fromkeys(found, "0.10")) == after
