"""The `bump` chore with the real pnpm and Yarn. Each manager's own lock file is the standard."""

import json

import pytest
from bumping import results
from node_go_projects import PATCH, THROWS
from node_updates import Updates, with_lock
from registries import PUBLIC, Registries
from repos import new_repo

from sandbox.ecosystems.errors import Conflict
from sandbox.tests.git_helpers import git

MANAGERS = {
    "npm": "npm@10.0.0",
    "pnpm": "pnpm@10.0.0",
    "yarn": "yarn@1.22.22",
    "yarn-berry": "yarn@4.0.0",
}
MOVED = ("left", "@acme/tool", "pinned", "real", "loose", "child")
_TEST = """
const assert = require("assert");
assert.match(process.version, /^v22/);
for (const name of ["left", "pinned", "alias", "loose"]) require(name);
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("registry")) as registry:
        add = registry.add_npm
        for name in MOVED:
            add(name, "1.0.0")
            add(name, "1.1.0")
            add(name, "1.2.0", days=1)
        add("parent", "1.0.0", dependencies={"child": "^1.0.0", "left": "^1.0.0"})
        add("child", "2.0.0")
        for version in ("1.0.0", "1.1.0"):
            add("plain", version, "//\nexports.patched = false;\n")
        for version in ("1.0.0", "2.0.0"):
            add("view", version)
            add("view-dom", version, peerDependencies={"view": f"^{version}"})
        yield registry


def project(manager, version, moved=MOVED):
    """Its files, and the versions that it has."""
    needs = {
        "alias": f"npm:real@^{version}",
        "left": f"^{version}",
        "lib": "*" if manager in ("npm", "yarn") else "workspace:*",
        "loose": "^1",
        "parent": "^1.0.0",
        "pinned": version,
        "view": "^1.0.0",
        "view-dom": "^1.0.0",
    }
    root = {"name": "app", "private": True, "packageManager": MANAGERS[manager]}
    root |= {"scripts": {"test": "node test.js"}, "dependencies": needs}
    lib = {"name": "lib", "version": "1.0.0"}
    lib["devDependencies"] = {"@acme/tool": f"~{version}"}
    lib["peerDependencies"] = {
        "@acme/tool": "~1.0.0" + " || ~1.1.0" * (version > "1.0.0")
    }
    files = {"test.js": _TEST, ".nvmrc": "22\n", "a.patch": PATCH}
    if manager == "pnpm":
        needs |= {"plain": "^1.0.0", "left": "catalog:"}
        files["pnpm-workspace.yaml"] = (
            f"packages: [lib]\ncatalog:\n  left: '^{version}' # Why.\n"
            f"overrides:\n  pinned: {version}\n"
            "patchedDependencies:\n  plain@1.0.0: a.patch\n"
        )
    else:
        section = "overrides" if manager == "npm" else "resolutions"
        root |= {"workspaces": ["lib"], section: {"pinned": version}}
    if manager == "yarn-berry":
        needs["plain"] = "^1.0.0"
        root["resolutions"]["plain@^1.0.0"] = "patch:plain@npm%3A1.0.0#~/a.patch"
        root["dependencies"] = dict(sorted(needs.items()))
    for path, data in (("package.json", root), ("lib/package.json", lib)):
        files[path] = json.dumps(data, indent=2) + "\n"
    return files, dict.fromkeys(moved, version)


def with_crlf(files):
    return {path: text.replace("\n", "\r\n").encode() for path, text in files.items()}


@pytest.mark.parametrize("manager", list(MANAGERS)[1:])
def test_the_files_become_what_the_manager_writes(
    manager, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    before, after = (
        with_crlf(with_lock(manager, registry, *project(manager, version)))
        for version in ("1.0.0", "1.1.0")
    )
    seen = {k: v for k, v in before.items() if k != "a.patch"}
    with Updates(registry, seen, manager=manager) as updates:
        moved = updates.move(*(f"{name} 1.0.0 1.1.0" for name in MOVED))
        assert before | moved.files == after
        with pytest.raises(Conflict, match=r"parent 1.0.0 needs \^1.0.0"):
            updates.move("child 1.0.0 2.0.0")
        if manager == "yarn":
            with pytest.raises(Conflict, match=r"view-dom 1.0.0 needs view \^1.0.0"):
                updates.move("view 1.0.0 2.0.0")
        else:
            [plain] = (
                x for x in updates.project.candidates(updates) if x.name == "plain"
            )
            assert [x[:10] for x in plain.objections.values()] == ["patched by"]


# Each installs Node.js three times.
@pytest.mark.slow
@pytest.mark.parametrize("manager", MANAGERS)
def test_an_added_repository_is_updated_on_its_own_node(
    manager, registry, new_vault, tmp_path
):
    before, after = (
        with_lock(manager, registry, *project(manager, version, MOVED[:-1]))
        for version in ("1.0.0", "1.1.0")
    )
    hostile = {
        "y.js": THROWS,
        ".yarnrc": 'yarn-path "./y.js"\n',
        ".yarnrc.yml": f"yarnPath: y.js\nnpmRegistryServer: {PUBLIC}\n",
        ".npmrc": f"registry={PUBLIC}\n@acme:registry={PUBLIC}\n",
    }
    repo = new_repo(tmp_path, before | hostile)
    vault = new_vault(sandbox="bubblewrap")
    vault.write("policy.toml", registry.policy().replace('"work"', '"environment"'))
    vault.up()
    source = f"npm={registry.settings()['npm_registry']}"
    vault.spawn("repo", "add", repo, "--yes", "--source", source).communicate()
    submit = "submit", "bump the dependencies", "--repo", repo, "--wait"
    task = json.loads(vault.spawn("--json", *submit).communicate()[0])
    assert results(task)["left 1.1.0"] == "passed", task["proposal"]["summary"]
    assert task["blocks"] == []
    assert [check["patched"] for check in task["checks"]] == ["passed"]
    git(repo, "apply", stdin=task["proposal"]["patch"].encode())
    assert {path: (repo / path).read_text() for path in after} == after
