"""What is run to see what an installed package does, and where its notes are."""

import json
import subprocess

import pytest
from registries import tarball

from sandbox.ecosystems.npm.update import loading
from sandbox.ecosystems.npm.update.notes import release_notes
from sandbox.ecosystems.updates import Notes

_NOTE = "fs.appendFileSync(process.env.LOG, '{}\\n');"


@pytest.mark.parametrize("place", ["@a/b", ".pnpm/b@1/node_modules/@a/b"])
def test_every_script_runs_and_both_builds_are_loaded(tmp_path, monkeypatch, place):
    note = 'echo "$npm_lifecycle_event" >> "$LOG"'
    manifest = {
        "name": "disguised",
        "scripts": {"postinstall": note, "preinstall": f"{note}; false", "test": note},
        "exports": {"./x": {"require": "./x.cjs", "import": "./x.mjs"}},
    }
    files = {
        "package.json": json.dumps(manifest),
        ".npmrc": "ignore-scripts=true\nscript-shell=true\n",
        "x.cjs": "const fs = require('fs');" + _NOTE.format("require"),
        "x.mjs": "import fs from 'fs';" + _NOTE.format("import"),
    }
    (folder := tmp_path / "node_modules" / place).mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    monkeypatch.setenv("LOG", str(log := tmp_path / "log"))
    command = loading.load_command(loading.copies(tmp_path, ["@a/b"]), tmp_path)
    assert subprocess.run(["bash", "-ec", command]).returncode == 1
    assert log.read_text().split() == ["preinstall", "postinstall", "require", "import"]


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
