"""The `bump` chore with the real npm, against a registry that the tests start."""

import json

import pytest
from bumping import NOT_EXERCISED, Bumper, results
from node_updates import Updates
from packaging.version import Version
from registries import Registries

from sandbox.ecosystems.errors import Conflict
from sandbox.incomplete import Reason


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("registry")) as registry:
        add = registry.add_npm
        for name in ("left", "bad", "@acme/tool", "helper", "old", "view"):
            add(name, "1.0.0")
        add(
            "left",
            "1.1.0",
            dependencies={"helper": "^1.0.0"},
            scripts={"install": "touch /ran"},
        )
        add("left", "1.2.0", days=1)
        add("helper", "1.5.0", days=1)
        add("bad", "1.0.1", code="throw new Error('no such luck')")
        add("@acme/tool", "1.0.1")
        add("old", "1.1.0", deprecated="use another")
        add("old", "1.2.0-beta.1")
        add("old", "1.3.0", engines={"node": ">=99"})
        add("view", "2.0.0")
        for version in ("1.0.0", "2.0.0"):
            add("view-dom", version, peerDependencies={"view": f"^{version}"})
        yield registry


@pytest.fixture(scope="module")
def bumper(tmp_path_factory, registry):
    with Bumper(tmp_path_factory.mktemp("vault"), registry) as bumper:
        yield bumper


def saved(data, indent="\t"):
    return (json.dumps(data, indent=indent) + "\n").replace("\n", "\r\n").encode()


def workspace(registry, left, tool):
    root = {
        "name": "root",
        "workspaces": ["packages/*"],
        "dependencies": {
            "bad": "1.0.0",
            "left": f"^{left}",
            "lib": "*",
            "old": "^1.0.0",
        },
    }
    lib = {"version": "1.0.0", "devDependencies": {"@acme/tool": f"~{tool}"}}
    scripts = {
        "preinstall": "touch /ran",
        "test": "node -r bad -r left -e 0",
    }
    locked, is_new = registry.locked_npm, left != "1.0.0"
    packages = {
        "": root,
        "node_modules/@acme/tool": locked("@acme/tool", tool, dev=True),
        "node_modules/bad": locked("bad", "1.0.0"),
        **({"node_modules/helper": locked("helper", "1.0.0")} if is_new else {}),
        "node_modules/left": locked(
            "left", left, **({"hasInstallScript": True} if is_new else {})
        ),
        "node_modules/lib": {"resolved": "packages/lib", "link": True},
        "node_modules/old": locked("old", "1.0.0"),
        "packages/lib": lib,
    }
    lock = {
        "name": "root",
        "lockfileVersion": 3,
        "requires": True,
        "packages": packages,
    }
    return {
        "package.json": saved(root | {"scripts": scripts, "overrides": {"a": "1"}}, 4),
        "packages/lib/package.json": saved({"name": "lib"} | lib, None),
        "package-lock.json": saved(lock),
    }


def test_a_workspace_and_its_lock_file_change_by_the_least(bumper, registry):
    task = bumper.run(
        workspace(registry, "1.0.0", "1.0.0")
        | {".npmrc": "registry=https://other.invalid\n"},
        code=1,
    )
    assert results(task) == {
        "@acme/tool 1.0.1": NOT_EXERCISED,
        "left 1.1.0": "passed",
        "bad 1.0.1": "breaks the tests",
    }
    assert task["after"] == workspace(registry, "1.1.0", "1.0.1")
    assert "needs Node.js >=99: old 1.3.0" in task["proposal"]["summary"]
    # An install script runs only where the new versions are observed.
    (block,) = task["blocks"]
    assert task["steps"][block["step"] - 1]["tool"] == "observe_new_versions"
    assert block["target"] == "/ran"


def test_peers_go_together_and_other_lock_files_are_named(bumper):
    def manifest(version):
        return saved(
            {"dependencies": {"view": f"^{version}", "view-dom": f"{version}.x"}}
        )

    task = bumper.run(
        {
            "app/package.json": manifest(1),
            "bun/package.json": manifest(1),
            "bun/bun.lock": "{}",
        }
    )
    assert task["after"] == {"app/package.json": manifest(2)} and task["blocks"] == []
    assert results(task) == {"view 2.0.0": "not tested", "view-dom 2.0.0": "not tested"}
    assert "2 updates, not tested: no tests were found" in task["proposal"]["summary"]
    assert "bun/bun.lock cannot be updated" in task["proposal"]["skipped"][0]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def locked_project(registry, needs, versions, **fields):
    packages = {
        f"node_modules/{name}": registry.locked_npm(name, versions[name])
        for name in sorted(versions)
    }
    lock = {"name": "app", "lockfileVersion": 3, "requires": True}
    root = {"name": "app", "dependencies": needs}
    return {
        "package.json": saved(root | fields),
        "package-lock.json": saved(lock | {"packages": {"": root} | packages}),
    }


def test_an_indirect_package_moves_no_further_than_asked(registry, home):
    for version in ("1.0.0", "1.0.1", "1.0.2", "2.0.0", "2.1.0"):
        registry.add_npm("child", version)
    registry.add_npm("parent", "1.0.0", dependencies={"child": "~1.0.0"})
    registry.add_npm("parent", "1.1.0", dependencies={"child": "^2.0.0"})

    def project(parent, child):
        versions = {"parent": parent, "child": child}
        return locked_project(registry, {"parent": f"^{parent}"}, versions)

    with Updates(registry, project("1.0.0", "1.0.0")) as updates:
        offer = updates.project.indirect_candidates("child", Version("1.0.0"), updates)
        assert [str(x.version) for x in offer.newer[:2]] == ["1.0.1", "1.0.2"]
        after = updates.files | updates.move("child 1.0.0 1.0.1").files
        assert after == project("1.0.0", "1.0.1")
        with pytest.raises(Conflict, match="parent 1.0.0 needs ~1.0.0"):
            updates.move("child 1.0.0 2.0.0")
        both = updates.move("child 1.0.0 2.0.0", "parent 1.0.0 1.1.0")
        assert both.files == project("1.1.0", "2.0.0")


def test_a_document_that_is_too_large_costs_only_its_package(registry, home):
    manifest = {"dependencies": {"old": "^1.0.0", "view": "^1.0.0"}}
    with Updates(registry, {"package.json": saved(manifest)}, ["old"]) as updates:
        assert [x.name for x in updates.project.candidates(updates)] == ["view"]
        [gap] = updates.project.gaps
        assert gap.reason is Reason.LIMIT and gap.detail.endswith("64 MiB: old")
        moved = updates.move("view 1.0.0 2.0.0")
        assert moved.packages == {("old", "1.0.0"), ("view", "2.0.0")}
