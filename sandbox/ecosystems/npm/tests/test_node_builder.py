"""What the builder finds in a tree, and what it lets a fetch see."""

import json
import subprocess

import pytest

from sandbox.ecosystems.building import Needs, SetupError
from sandbox.ecosystems.npm.builder import BUILDER
from sandbox.ecosystems.npm.setup import checks, fetching, installed, versions
from sandbox.ecosystems.npm.setup.packages import Package
from sandbox.ecosystems.workflows import in_each
from sandbox.tools.setup.tree import FileTree

ANY_NODE = "nodejs 24.*|22.*|20.*|18.*|16.*"
BERRY_LOCK = "__metadata:\n  version: 8\n"


def manifest(**fields):
    plain = {"name": "app", "scripts": {"test": "jest"}, "dependencies": {"a": "^1"}}
    return json.dumps(plain | fields, indent=2)


def find_all(files=None, **fields):
    return BUILDER.find(
        FileTree.of({"package.json": manifest(**fields)} | (files or {}))
    )


def find(files=None, **fields):
    (project,) = find_all(files, **fields)
    return project


def commands(files=None, **fields):
    return {check.name: check.command for check in find(files, **fields).checks}


def workflow(*runs, node="[]"):
    job = f"    strategy: {{matrix: {{node-version: {node}}}}}\n    steps:\n"
    job += "".join(f"    - run: {run}\n" for run in runs)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  a:\n{job}"}


@pytest.mark.parametrize(
    ("files", "fields", "manager", "toolchain"),
    [
        ({}, {}, "npm", None),
        ({"yarn.lock": "# yarn lockfile v1\n"}, {}, "yarn", "yarn 1.*"),
        ({"yarn.lock": BERRY_LOCK}, {}, "yarn-berry", "yarn 4.*"),
        ({"yarn.lock": BERRY_LOCK.replace("8", "6")}, {}, "yarn-berry", "yarn 3.*"),
        ({}, {"packageManager": "yarn@4.1.0+sha224.ab"}, "yarn-berry", "yarn 4.*"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, {}, "pnpm", "pnpm 10.*|9.*"),
        ({"pnpm-lock.yaml": "lockfileVersion: 5.4"}, {}, "pnpm", "pnpm 7.*"),
        ({"pnpm-workspace.yaml": ""}, {"engines": {"pnpm": "^9"}}, "pnpm", "pnpm 9.*"),
        ({"yarn.lock": ""}, {"packageManager": "npm@10.0.0"}, "npm", None),
        (
            {"yarn.lock": "", "package-lock.json": ""} | workflow("npm ci"),
            {},
            "npm",
            None,
        ),
    ],
)
def test_the_manager(files, fields, manager, toolchain):
    needs = find(files, **fields).needs
    assert needs.manager == manager
    assert needs.toolchains == [ANY_NODE, *filter(None, [toolchain])]


@pytest.mark.parametrize(
    ("files", "fields", "node"),
    [
        ({".nvmrc": "# why\nv20.11.1\n"}, {"engines": {"node": "18"}}, "nodejs 20.*"),
        ({".nvmrc": "lts/Iron"}, {}, "nodejs 20.*"),
        ({".nvmrc": "lts/*"}, {}, ANY_NODE),
        ({".node-version": "23"}, {}, "nodejs 23.*"),
        ({".tool-versions": "ruby 3.1\nnodejs 18.2.0\n"}, {}, "nodejs 18.*"),
        ({}, {"volta": {"node": "22.1.0"}}, "nodejs 22.*"),
        ({}, {"engines": {"node": "^18.19 || >=22"}}, "nodejs 24.*|22.*|18.*"),
        ({}, {"engines": {"node": ">=25"}}, "nodejs 26.*"),
        (workflow(node="[8, 18.x]"), {}, "nodejs 18.*|16.*"),
        (workflow(node="[8]"), {}, "nodejs 16.*"),
        (workflow(node="[18, latest]"), {}, ANY_NODE),
    ],
)
def test_the_release_of_node(files, fields, node):
    assert find(files, **fields).needs.toolchains == [node]


@pytest.mark.parametrize(
    ("text", "majors"),
    [
        ("*", [18, 20, 22]),
        (">= 18.12 < 22", [18, 20]),
        (">18", [20, 22]),
        (">18.1 <=20", [18, 20]),
        ("18.x || ~22.1", [18, 22]),
        ("16 - 20", [18, 20]),
    ],
)
def test_a_range_of_engines(text, majors):
    assert versions.majors_in(text, [18, 20, 22]) == majors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "files",
    [
        {"package-lock.json": "{\n}\n", ".npmrc": "legacy-peer-deps=true\n"},
        {"yarn.lock": BERRY_LOCK, ".yarnrc.yml": "compressionLevel: 0\n"},
        {"pnpm-workspace.yaml": "packages:\n- b\n", "b/package.json": "{\n}"},
    ],
)
def test_a_file_from_windows_works_like_a_clean_one(files, encoding):
    files = files | {"package.json": manifest(), ".nvmrc": "20\n"}
    saved = {k: v.replace("\n", "\r\n").encode(encoding) for k, v in files.items()}
    assert find(saved) == find(files)


def test_a_project_with_no_dependencies_needs_no_source():
    needs = find(dependencies={}).needs
    assert (needs.source, needs.files) == ("", {})


def test_an_edit_of_a_script_keeps_the_recipe():
    assert find(scripts={"test": "mocha"}, description="new").needs == find().needs


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        (
            {
                ".npmrc": "git=EVIL\nnode-options=EVIL\n_auth=EVIL\nhoist=${EVIL}\nhoist=false"
            },
            {},
        ),
        ({}, {"scripts": {"preinstall": "EVIL"}, "packageManager": "npm@EVIL"}),
        (
            {
                "pnpm-workspace.yaml": "pnpmfile: EVIL\nconfigDependencies: {EVIL: 1}\nhoist: false",
                ".pnpmfile.cjs": "EVIL",
            },
            {"pnpm": {"executionEnv": {"nodeVersion": "EVIL"}}},
        ),
        ({".yarnrc.yml": "yarnPath: EVIL\nplugins: [EVIL]\nnpmAuthToken: EVIL"}, {}),
        ({"yarn.lock": "", ".yarnrc": "yarn-path EVIL"}, {}),
        (
            {},
            {"dependencies": {"a": "git+https://a.invalid/EVIL", "b": "exec:EVIL.js"}},
        ),
    ],
)
def test_the_fetch_sees_nothing_that_names_code(files, fields):
    given = find(files, **fields).needs.files
    assert "package.json" in given and "EVIL" not in json.dumps(given)


def test_settings_that_shape_the_install_are_kept():
    npmrc = 'public-hoist-pattern[] = "*types*"\nnode-linker=pnp\nignore-scripts=true\n'
    needs = find({".npmrc": npmrc}).needs
    assert needs.files[".npmrc"] == 'public-hoist-pattern[]="*types*"\n'
    assert needs.options["built"] == []


def test_what_cannot_be_fetched_is_left_out_with_a_note():
    kept = {"a": "npm:^1", "b": "npm:c@2", "d": "catalog:", "e": "file:e"}
    specs = kept | {"f": "user/f#main", "g": "file:../g", "h": "file:h.tgz"}
    project = find({"e/package.json": "{}", "h.tgz": ""}, dependencies=specs)
    assert json.loads(project.needs.files["package.json"])["dependencies"] == kept
    assert project.needs.options["archives"] == {"node_modules/h": "h.tgz"}
    assert "e/package.json" in project.needs.files
    assert [note.split()[0] for note in project.notes[:3]] == ["f", "g", "h.tgz"]


def test_patches_are_given_to_the_fetch_but_no_other_file():
    files = {"pnpm-lock.yaml": "", "p/a.patch": "text", ".pnpmfile.cjs": ""}
    patched = find(files, pnpm={"patchedDependencies": {"a": "p/a.patch"}})
    assert patched.needs.files["p/a.patch"] == "text"
    with pytest.raises(SetupError, match=r"not a tracked \.patch"):
        find(files, pnpm={"patchedDependencies": {"a": ".pnpmfile.cjs"}})


def test_workspaces_follow_their_globs():
    folders = ("apps/a", "apps/a/fixture", "libs/x/y", "libs/old", "tools")
    files = {f"{x}/package.json": "{}" for x in folders}
    needs = find(files, workspaces=["./{apps,none}/*/", "libs/**", "!libs/old"]).needs
    assert needs.options["packages"] == [".", "apps/a", "libs/x/y"]


def test_further_projects_need_tests_and_share_the_first_one_s_tools():
    projects = find_all(
        {
            ".nvmrc": "20",
            "yarn.lock": "",
            "a/package.json": manifest(),
            "a/.nvmrc": "22",
            "b/package.json": manifest(scripts={}),
            "c/package.json": manifest(packageManager="yarn@4.0.0"),
            "d/package.json": "{",
        }
    )
    found = [(x.needs.folder, x.needs.toolchains[0]) for x in projects]
    assert found == [(".", "nodejs 20.*"), ("a", "nodejs 20.*")]
    notes = "\n".join(projects[0].notes)
    for note in (
        "a asks for Node 22",
        "c is left out",
        "d/package.json will not parse",
    ):
        assert note in notes


def test_an_addon_brings_a_compiler():
    assert "gxx" in find({"binding.gyp": ""}).needs.toolchains


@pytest.mark.parametrize(
    ("built", "unbuilt", "order"),
    [(None, [], ["addon", "a"]), (["a@1"], [], ["a"]), (None, ["a"], ["addon"])],
)
def test_allowed_scripts_run_after_those_of_dependencies(
    tmp_path, built, unbuilt, order
):
    for name, fields in {
        "a": {"scripts": {"postinstall": "x"}, "dependencies": {"between": "1"}},
        "between": {"scripts": {"prepare": "x"}, "dependencies": {"addon": "1"}},
        "addon": {},
    }.items():
        (folder := tmp_path / "node_modules" / name).mkdir(parents=True)
        (folder / "package.json").write_text(json.dumps(fields | {"name": name}))
    (folder / "binding.gyp").touch()
    needs = Needs(".", "npm", options={"built": built, "unbuilt": unbuilt})
    found = installed.to_build(tmp_path, needs)
    assert [package.name for package in found] == order
    assert any(map(installed.needs_compiler, found)) == ("addon" in order)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"package.json": "[]"}, "package.json will not parse"),
        ({"package.json": manifest(dependencies={"../a": "1"})}, "broken entry"),
        ({"pnpm-workspace.yaml": "a: ["}, "pnpm-workspace.yaml will not parse"),
        ({"pnpm-workspace.yaml": "catalog: &a [*a]"}, "cannot be used"),
    ],
)
def test_a_broken_manifest_is_named(files, complaint):
    with pytest.raises(SetupError, match=complaint):
        find(files)


@pytest.mark.parametrize(
    ("scripts", "end"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, None),
        ({"test": "echo start && " * 100 + "jest"}, "npm test"),
        ({"test": "jest --watchAll=false"}, "npm test"),
        ({"test": "jest --watch", "test:ci": "jest"}, "npm run test:ci"),
        ({"test": "jest --watchAll --ci"}, "sh -c 'jest --ci'"),
        ({"test": "vitest watch"}, "sh -c vitest"),
        ({"test": "ng test"}, "npm test -- --watch=false"),
    ],
)
def test_the_tests_never_watch(scripts, end):
    command = commands(scripts=scripts).get("test")
    assert command.endswith(end) if end else command is None


def test_workspaces_are_tested_and_first_built_if_they_use_each_other():
    built = {"main": "dist/index.js", "scripts": {"build": "tsc", "test": "jest"}}
    files = {
        "a/package.json": manifest(name="a", dependencies={"b": "*"}, **built),
        "b/package.json": manifest(name="b", dependencies={}, **built),
        "c/package.json": manifest(name="c", scripts={}),
    }
    assert commands(files, workspaces=["*"], scripts={}, dependencies={}) == {
        "test": "(cd ./b && npm run build) && (cd ./a && npm run build) && "
        f"({in_each(['a', 'b'], 'npm test')})"
    }


@pytest.mark.parametrize(
    ("imported", "more", "is_built"),
    [
        ("../src", {}, False),
        ("../dist/app.js", {}, True),
        ("..", {}, True),
        ("app/lite", {}, True),
        ("..", {"dist/app.js": ""}, False),
    ],
)
def test_a_project_is_built_only_if_its_tests_need_that(imported, more, is_built):
    files = {"src/index.js": "", "test/a.js": f"import a from '{imported}'"} | more
    scripts = {"build": "tsc", "test": "jest"}
    command = commands(files, main="./dist/app.js", scripts=scripts)["test"]
    assert command == "npm run build && " * is_built + "npm test"


def test_static_checks_are_those_that_ci_runs():
    scripts = {
        "lint": "eslint .",
        "lint:fix": "",
        "typecheck": "tsc",
        "check": "a --write",
    }
    runs = ("npm run lint", "npm run lint:fix", "npm run check", "npx tsc --noEmit")
    found = commands(workflow(*runs), scripts=scripts)
    assert list(found) == ["lint", "types"]
    assert found["lint"] == "npm run lint" and found["types"].endswith(
        "&& tsc --noEmit"
    )


@pytest.mark.parametrize(
    ("name", "script", "is_run"),
    [
        ("postinstall", "patch-package", True),
        ("postinstall", "husky install", False),
        ("postinstall", "cd web && npm ci", False),
        ("prepare", "svelte-kit sync", True),
        ("prepare", "npm run build", False),
    ],
)
def test_a_project_s_own_install_scripts(name, script, is_run):
    package = Package(".", {"scripts": {name: script}})
    assert checks.own_install_scripts(package) == [name] * is_run


@pytest.mark.parametrize(
    ("locked", "asked"),
    [
        ('"https://a.invalid/b/-/b-1.0.0.tgz#abc"', '"URL/b/-/b-1.0.0.tgz#abc"'),
        ("http://a.invalid:1/x/y/@s%2fb/-/@s/b-1.0.0.tgz}", "URL/@s/b/-/b-1.0.0.tgz}"),
        ('https://a.invalid/b/download/b-1.0.0.tgz?c=0"', 'URL/b/-/b-1.0.0.tgz"'),
        ("https://a.invalid/b/releases/download/b.tgz", None),
    ],
)
def test_a_locked_address_leads_to_the_operator_s_source(locked, asked):
    assert fetching.with_registry(locked, "URL") == (asked or locked)


@pytest.mark.parametrize("call", ["spawn", "execFileSync", "execSync", "fork"])
def test_a_manager_can_start_no_program_in_a_fetch(tmp_path, call):
    script = f"{fetching.NO_PROGRAMS} require('child_process').{call}('true')"
    done = subprocess.run(["node", "-e", script], capture_output=True, cwd=tmp_path)
    assert b"Error: a fetch starts no programs" in done.stderr


def test_installed_packages_are_found_in_each_layout_but_not_through_links(tmp_path):
    for place in ("a", "@s/b", "a/node_modules/c", ".pnpm/d@1/node_modules/d", "a/lib"):
        (folder := tmp_path / "x/node_modules" / place).mkdir(parents=True)
        (folder / "package.json").write_text(json.dumps({"name": folder.name}))
    (tmp_path / "x/node_modules/link").symlink_to("a")
    assert sorted(x.name for x in installed.packages_below(tmp_path)) == list("abcd")
