"""How projects and settings become one plan."""

import json

import pytest

from sandbox.ecosystems.building import Builder, Check, Needs, Project, SetupError
from sandbox.tools.setup import conda, planning, recipe
from sandbox.tools.setup.tree import FileTree


class Made(Builder):
    """Its manifest, NAME.json, lists toolchains and the names of checks."""

    def __init__(self, name):
        self.name, self.source_suffixes = name, (f".{name}",)

    def find(self, tree):
        return [self.read(tree, x) for x in tree.folders_with(f"{self.name}.json")]

    def read(self, tree, folder):
        path = f"{folder}/{self.name}.json"
        try:
            given = json.loads(tree.text(path))
        except ValueError:
            raise SetupError(f"{path} will not parse") from None
        needs = Needs(folder, "tool", given.get("toolchains", []), self.name)
        checks = [
            Check(x, f"run {x}", path, x == "test")
            for x in given.get("checks", ["test"])
        ]
        return Project(needs, [path], checks=checks, builds_with=given.get("with", []))

    def default_source(self):
        return f"https://{self.name}.invalid"

    def variables(self, needs, toolchain, store):
        return {"PATH": f"{store}/bin", self.name.upper(): needs.folder}


MADE = {name: Made(name) for name in ("aa", "bb")}
MAIN = {"bb.json": "{}", **{f"src/{number}.bb": "" for number in range(9)}}


@pytest.fixture(autouse=True)
def made_up_ecosystems(monkeypatch):
    monkeypatch.setattr(recipe, "builder_of", MADE.__getitem__)
    monkeypatch.setattr(conda, "default_channel", lambda: "https://conda.invalid")
    monkeypatch.setenv("PATH", "/bin")


def plan(files, **settings):
    return planning.plan_tree(FileTree.of(files), settings, MADE)


def checks(plan):
    return [(check["name"], check["command"]) for check in plan["checks"]]


def ecosystems(plan):
    return [project["ecosystem"] for project in plan["projects"]]


def test_the_main_language_leads():
    made = plan(MAIN | {"my web/aa.json": '{"toolchains": ["n"]}', "my web/x.aa": ""})
    assert checks(made) == [
        ("test", "run test"),
        ("test-my-web", "cd 'my web' && run test"),
    ]
    assert [source["kind"] for source in made["sources"]] == ["conda", "bb", "aa"]
    path = dict(x.split("=", 1) for x in made["variables"])["PATH"].split(":")
    assert (path[0], path[2:]) == ("/env/bb/bin", ["/env/toolchain/bin", "/bin"])


def test_a_second_project_of_one_kind_gets_its_own_variables():
    made = plan(MAIN | {"sub/bb.json": "{}"})
    assert "BB=." in made["variables"]
    assert checks(made)[1][1].startswith("cd sub && export PATH=/env/bb-")
    assert checks(made)[1][1].endswith(" BB=sub && run test")


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"docs/aa.json": "{"}, "vendored code: docs/aa.json"),
        ({"aa.json": "{", "x.aa": ""}, "passed over: ./aa.json will not parse"),
        ({"aa.json": "{}", "lint.config.aa": ""}, "which has no code of its own"),
        ({"aa.json": '{"checks": []}', "x.aa": ""}, "which has no tests"),
    ],
)
def test_a_stray_manifest_is_passed_over(files, note):
    made = plan(MAIN | files)
    assert ecosystems(made) == ["bb"]
    assert note in " ".join(made["notes"])


def test_what_the_main_project_builds_with_is_kept():
    made = plan(MAIN | {"bb.json": '{"with": ["aa"]}', "aa.json": '{"checks": []}'})
    assert ecosystems(made) == ["bb", "aa"]


def test_the_main_languages_broken_manifest_is_an_error():
    with pytest.raises(SetupError, match="bb.json will not parse"):
        plan(MAIN | {"bb.json": "{", "aa.json": "{}"})


def test_settings_replace_add_and_remove_checks():
    files = MAIN | {"bb.json": '{"checks": ["lint", "types", "test"]}'}
    given = [
        {"name": "lint"},
        {"name": "types", "command": "t"},
        {"name": "e2e", "command": "e"},
    ]
    made = plan(files, test="mine", checks=given)
    assert checks(made) == [("test", "mine"), ("types", "t"), ("e2e", "e")]
    assert [check["runs_tests"] for check in made["checks"]] == [True, False, False]
    with pytest.raises(SetupError, match="has the name 'A b'"):
        plan(files, checks=[{"name": "A b", "command": "x"}])


def test_removing_its_checks_leaves_a_lesser_project_out():
    files = MAIN | {"aa.json": "{}", "x.aa": ""}
    assert ecosystems(plan(files, checks=[{"name": "test-aa"}])) == ["bb"]
    assert ecosystems(plan(files, checks=[{"name": "test"}])) == ["bb", "aa"]


def test_found_checks_yield_to_the_limit():
    files = {"bb.json": json.dumps({"checks": ["X y"] * 16 + ["test"]})}
    made = plan(files, checks=[{"name": "mine", "command": "x"}])
    names = [name for name, _ in checks(made)]
    assert (len(set(names)), names[:3], names[-1]) == (
        16,
        ["test", "x-y", "x-y-bb"],
        "mine",
    )
    assert "so these are not: x-y-bb-14, x-y-bb-15." in made["notes"][0]


def test_a_conflict_of_toolchains_names_the_setting_that_mends_it():
    files = {
        "bb.json": '{"toolchains": ["n=1.2"]}',
        "s/bb.json": '{"toolchains": ["n=1.3"]}',
    }
    with pytest.raises(
        SetupError, match="root needs n=1.2.*in s needs n=1.3.*`packages"
    ):
        plan(files)
    assert plan(files, packages=["n=1.4", "more"])["toolchains"] == ["n=1.4", "more"]


@pytest.mark.parametrize(
    "spec", ["other::n", "https://h.invalid/n.conda", "n[channel=x]", ""]
)
def test_a_package_cannot_name_a_channel(spec):
    with pytest.raises(SetupError, match="is not a conda package's name"):
        plan({}, packages=[spec])


def test_the_recipe_has_only_what_decides_the_environment():
    sources = [{"kind": "bb", "url": "https://one.invalid"}]
    first = plan(MAIN, sources=sources)["recipe"]
    unused = [*sources, {"kind": "aa", "url": "https://two.invalid"}]
    assert plan(MAIN | {"new.bb": ""}, sources=unused, test="x")["recipe"] == first
    assert plan(MAIN)["recipe"] not in ("", first)
    nothing = plan({"README": ""}, test="x")
    assert (nothing["recipe"], nothing["variables"], nothing["sources"]) == ("", [], [])


def test_only_plain_commands_for_linux_are_taken_from_ci():
    github = """
on: {pull_request: }
jobs:
  a:
    defaults: {run: {working-directory: app}}
    steps:
      - run: |
          one \\
            --flag  # why
          cd sub && two
          three | tee log
          four ${{ matrix.x }}
      - run: "if true; then\\n five\\nfi"
      - {run: six, continue-on-error: true}
      - {run: seven, if: "runner.os == 'Windows'"}
      - {run: eight, if: "runner.os != 'Windows'"}
  b: {runs-on: macos-14, steps: [{run: nine}]}
"""
    tree = FileTree.of(
        {
            ".github/workflows/a.yml": github,
            ".github/workflows/broken.yml": "{",
            ".github/workflows/tag.yml": "on: {push: {tags: [v]}}\njobs: {a: {steps: [{run: x}]}}",
            ".gitlab-ci.yml": "a: {script: [ten]}\n.b: {script: x}\nc: {script: x, allow_failure: true}",
        }
    )
    assert [row[1:] for row in tree.ci_commands()] == [
        ("app", "one --flag"),
        ("app/sub", "two"),
        ("app", "eight"),
        (".", "ten"),
    ]
