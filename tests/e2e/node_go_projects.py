"""Made-up Node and Go projects, and the packages that they need."""

import json

from registries import PUBLIC

# It notes where it ran. A fetch installs in /repo, and the offline step in /env.
_NOTE_RUN = """node -e "require('fs').appendFileSync('runs', process.cwd() + '\\n')" """
_TEST = """
const assert = require("assert"), fs = require("fs"), { test } = require("node:test");
test("the locked version", () => assert.equal(require("plain").version, "1.0.0"));
test("a script ran once, offline", () => {
  const runs = fs.readFileSync(require.resolve("scripted/runs"), "utf8");
  assert.match(runs, /^\\/env\\/.*\\n$/);
});
test("the repository's own package", () => assert.equal(require("own"), "from /repo"));
test("caches can be written", () => fs.mkdirSync("node_modules/.cache/a", { recursive: true }));
"""
_PATCHED = 'test("a patch", () => assert(require("plain").patched));\n'
PATCH = """diff --git a/index.js b/index.js
--- a/index.js
+++ b/index.js
@@ -1,2 +1,2 @@
 exports.version = '1.0.0'; //
-exports.patched = false;
+exports.patched = true;
"""
_BIN = {"plain": "index.js"}
THROWS = 'throw new Error("the code of the repository ran")'


def publish(registries):
    for version in ("1.0.0", "1.1.0"):
        registries.add_npm("plain", version, "//\nexports.patched = false;\n", bin=_BIN)
    registries.add_npm("scripted", "1.0.0", scripts={"postinstall": _NOTE_RUN})
    download = "curl -fsS https://downloads.invalid/extra"
    registries.add_npm("downloads", "1.0.0", scripts={"install": download})
    registries.add_go("lib.invalid/answer", "v1.0.0", "package answer\nconst Is = 42\n")


def _project(folder, needs, files, test=_TEST, **fields):
    manifest = {
        "name": "app",
        "private": True,
        "scripts": {"test": "node --test test.js", "preinstall": "exit 1"},
        "dependencies": {"plain": "^1.0.0", "scripted": "^1.0.0", **needs},
        **fields,
    }
    own = {"name": "own", "version": "1.0.0", "scripts": {"prepare": "exit 1"}}
    files |= {
        "package.json": json.dumps(manifest),
        "test.js": test,
        "own/package.json": json.dumps(own),
        "own/index.js": "module.exports = 'from ' + __dirname.slice(0, 5);",
    }
    return {folder + name: text for name, text in files.items()}


def npm(registries):
    """A workspace, a lock file from another registry, and a script that fails."""
    names = ("plain", "scripted", "downloads")
    packages = {
        "": {"name": "app", "workspaces": ["own"]},
        "own": {"version": "1.0.0"},
        "node_modules/own": {"resolved": "own", "link": True},
        **{f"node_modules/{x}": registries.locked_npm(x, "1.0.0") for x in names},
    }
    files = {
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}),
        ".npmrc": f"registry={PUBLIC}\nignore-scripts=false\n",
    }
    return _project("", {"downloads": "1.0.0"}, files, workspaces=["own"])


def pnpm(registries):
    """A workspace, a patch that the lock file does not know yet, and hooks."""
    lock = {"lockfileVersion": "9.0", "packages": {}, "snapshots": {}}
    needs = {"own": {"specifier": "workspace:*", "version": "link:own"}}
    for name in ("plain", "scripted"):
        integrity = registries.locked_npm(name, "1.0.0")["integrity"]
        needs[name] = {"specifier": "^1.0.0", "version": "1.0.0"}
        lock["packages"][f"{name}@1.0.0"] = {"resolution": {"integrity": integrity}}
        lock["snapshots"][f"{name}@1.0.0"] = {}
    lock["importers"] = {".": {"dependencies": needs}, "own": {}}
    files = {
        "pnpm-lock.yaml": json.dumps(lock),
        "pnpm-workspace.yaml": "packages: [own]\npatchedDependencies:\n  plain@1.0.0: a.patch\n",
        "a.patch": PATCH,
        ".pnpmfile.cjs": f"exports.hooks = {{ readPackage() {{ {THROWS} }} }}",
    }
    needs = {"own": "workspace:*"}
    return _project(
        "pnpm/", needs, files, _TEST + _PATCHED, packageManager="pnpm@9.0.0"
    )


def yarn(registries):
    """A folder that Yarn 1 copies, and a Yarn of the repository's own."""
    lock = '"own@file:own":\n  version "1.0.0"\n'
    for name in ("plain", "scripted"):
        entry = registries.locked_npm(name, "1.0.0")
        lock += (
            f'\n{name}@^1.0.0:\n  version "1.0.0"\n  resolved "{entry["resolved"]}"\n'
        )
        lock += f"  integrity {entry['integrity']}\n"
    files = {"yarn.lock": lock, ".yarnrc": 'yarn-path "./y.js"\n', "y.js": THROWS}
    return _project("yarn/", {"own": "file:own"}, files)


def berry():
    """Plug'n'Play, a Yarn of the repository's own, and a program in a patched package.

    The patch's hash is not this Yarn's, as happens with those that are built in.
    """
    patched = "patch:plain@npm%3A1.0.0#~/a.patch"
    needs = {"own": "workspace:*", "plain": patched, "scripted": "npm:^1.0.0"}
    lock = {"__metadata": {"version": 8}}
    for key, resolution, more in (
        ("app@workspace:.", "", {"dependencies": needs, "linkType": "soft"}),
        (
            "own@workspace:*, own@workspace:own",
            "own@workspace:own",
            {"linkType": "soft"},
        ),
        ("scripted@npm:^1.0.0", "scripted@npm:1.0.0", {}),
        ("plain@npm:1.0.0", "", {}),
        (
            f"plain@{patched}",
            f"plain@{patched}::version=1.0.0&hash=000000",
            {"bin": _BIN},
        ),
    ):
        entry = {
            "resolution": resolution or key,
            "version": "1.0.0",
            "linkType": "hard",
        }
        lock[key] = entry | more
    files = {
        "yarn.lock": "".join(f'"{x}": {json.dumps(lock[x])}\n' for x in lock),
        ".yarnrc.yml": f"yarnPath: y.js\nnpmRegistryServer: {PUBLIC}\n",
        "y.js": THROWS,
        "a.patch": PATCH,
    }
    scripts = {"test": "plain && node --test test.js"}
    return _project(
        "", needs, files, _TEST + _PATCHED, workspaces=["own"], scripts=scripts
    )


def go():
    """No go.sum, a module in a folder, and cgo."""
    return {
        "go.mod": "module app.invalid\n\ngo 1.21\n\nrequire (\n\tlib.invalid/answer v1.0.0\n"
        "\town.invalid v0.0.0\n)\n\nreplace own.invalid => ./cgo\n",
        "cgo/go.mod": "module own.invalid\n",
        "cgo/own.go": 'package own\n\n// #define ANSWER 42\nimport "C"\n\nconst Is = C.ANSWER\n',
        "app_test.go": 'package app\n\nimport (\n\t"lib.invalid/answer"\n\t"own.invalid"\n'
        '\t"testing"\n)\n\nfunc TestAnswer(t *testing.T) {\n\tif answer.Is != own.Is {\n'
        "\t\tt.Fail()\n\t}\n}\n",
    }
