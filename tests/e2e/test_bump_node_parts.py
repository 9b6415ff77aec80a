"""The parts of Node updates that need Node.js, but no manager."""

import json
import subprocess

import pytest
from packaging.version import Version

from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.npm import semver
from sandbox.ecosystems.npm.update import loading
from sandbox.ecosystems.npm.update.workspace import Workspace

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


@pytest.fixture(scope="module")
def moved():
    """The other sections of a manifest, after its `a` has gone from ^1.2.0 to 2.1.0."""

    def move(sections):
        manifest = {"devDependencies": {"a": "^1.2.0"}, **sections}
        workspace = Workspace(
            ".", {"package.json": json.dumps(manifest).encode()}, False
        )
        uses = list(workspace.declarations())
        specs = workspace.moved("a", Version("1.2.0"), Version("2.1.0"), uses)
        after = json.loads(workspace.edited(specs)["package.json"])
        assert after.pop("devDependencies") == {"a": "^2.1.0"}
        return after

    yield move
    semver.stop()


def nested(keys, spec):
    return {keys[0]: nested(keys[1:], spec)} if keys else spec


@pytest.mark.parametrize(
    ("keys", "old", "new"),
    [
        (["dependencies", "a"], "~1.2.0", "~2.1.0"),
        (["peerDependencies", "a"], "^1.0.0", "^1.0.0 || ^2.1.0"),
        (["peerDependencies", "a"], "0.x||1.x", "0.x||1.x||2.x"),
        (["peerDependencies", "a"], "1.2.0", "2.1.0"),
        (["peerDependencies", "a"], ">=1", ">=1"),
        (["overrides", "a"], "^1.2.0", "^2.1.0"),
        (["overrides", "a"], "$a", "$a"),
        (["overrides", "a", "."], "1.2.0", "2.1.0"),
        (["overrides", "b", "a"], "1.2.0", "2.1.0"),
        (["overrides", "b", "a"], "1.0.0", "1.0.0"),
        (["overrides", "@b/a"], "1.2.0", "1.2.0"),
        (["resolutions", "**/a"], "1.2.0", "2.1.0"),
        (["resolutions", "@b/c/a"], "1.2.0", "2.1.0"),
        (["pnpm", "overrides", "b@1>a"], "1.2.0", "2.1.0"),
        (["pnpm", "overrides", "a@<1.2.0"], "^1.2.0", "^1.2.0"),
    ],
)
def test_other_sections_stay_in_step(moved, keys, old, new):
    assert moved(nested(keys, old)) == nested(keys, new)


@pytest.mark.parametrize(
    ("keys", "spec", "why"),
    [
        (["peerDependencies", "a"], ">=1 <2", "outside the peer range >=1 <2"),
        (["resolutions", "a"], "<2", "fixed by an override in package.json"),
        (["overrides", "a"], "^1.0.0", "fixed by an override in package.json"),
    ],
)
def test_a_section_that_cannot_follow_is_named(moved, keys, spec, why):
    with pytest.raises(Conflict, match=why):
        moved(nested(keys, spec))
