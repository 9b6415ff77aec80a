"""Where a Python release's notes are found."""

from types import SimpleNamespace

import pytest
from packaging.version import Version
from registries import tarball

from sandbox.ecosystems.python import notes
from sandbox.ecosystems.updates import Notes

ABOUT = """Name: a
Home-page: https://home.invalid
Project-URL: Source Code, https://forge.invalid/a
Project-URL: Release notes, https://notes.invalid

# 1.1 in the description
"""


@pytest.mark.parametrize(
    ("files", "changelog"),
    [
        ({"a-1.1/CHANGES.rst": "1.1 at the top"}, "1.1 at the top"),
        ({"a-1.1/CHANGELOG": "See docs", "a-1.1/doc/en/news.md": "1.1"}, "1.1"),
        ({"a-1.1/vendor/CHANGES": "1.1"}, "# 1.1 in the description\n"),
    ],
)
def test_the_changelog_is_the_first_that_has_the_version(tmp_path, files, changelog):
    (archive := tmp_path / "a-1.1.tar.gz").write_bytes(tarball(files))
    index = SimpleNamespace(about=lambda *_: ABOUT, source_archive=lambda *_: archive)
    found = notes.release_notes("a", Version("1.1"), index)
    assert found == Notes("https://notes.invalid", changelog)
    assert notes.repository("a", Version("1.1"), index) == "https://forge.invalid/a"
