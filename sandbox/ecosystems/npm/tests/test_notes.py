"""Where a release's notes are."""

import json

import pytest
from registries import tarball

from sandbox.ecosystems.npm.update.notes import release_notes
from sandbox.ecosystems.updates import Notes


@pytest.mark.parametrize(
    ("repository", "url"),
    [
        ("a/b", "https://github.com/a/b/releases"),
        (
            {"url": "git+ssh://git@github.com/a/b.js.git"},
            "https://github.com/a/b.js/releases",
        ),
        ("git@forge.invalid:a/b.git", "https://forge.invalid/a/b"),
        (["no"], "https://home.invalid"),
    ],
)
def test_notes_come_from_the_tarball(tmp_path, repository, url):
    manifest = {"repository": repository, "homepage": "https://home.invalid"}
    files = {
        "package/lib/CHANGELOG.md": "another's",
        "package/History.md": "## 2.0.0",
        "package/package.json": json.dumps(manifest),
    }
    (path := tmp_path / "a.tgz").write_bytes(tarball(files))
    assert release_notes(path) == Notes(url, "## 2.0.0")
