"""What else has to change with a package, and what is said of the places that do not."""

import json

import pytest
from audit_lock_files import SAVED
from packaging.version import Version

from chores.bump.discover import discover
from sandbox.ecosystems.python import installed, ranges
from sandbox.ecosystems.python.candidates import foreign
from sandbox.ecosystems.python.lock_file import holders_of
from sandbox.ecosystems.python.pyproject import Pyproject
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.recompiling import recompiled
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.updates import Move
from sandbox.tools.setup import layout

MOVES = frozenset({Move("a", Version("1.2"), Version("2.1"))})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("^1.2", ">=1.2,<3"),
        ("~1.2", ">=1.2,<2.2"),
        ("~=1.2", ">=1.2,<3"),
        ("~=1.2.0", ">=1.2.0,<2.2"),
        ("==1.*", ">=1,<3"),
        (">=1,<2", ">=1,<3"),
        (">=1", ">=1"),
        ("==1.2", "==2.1"),
    ],
)
def test_a_widened_range_keeps_its_lower_bound(text, expected):
    assert ranges.widened(text, Version("2.1")) == expected


@pytest.mark.parametrize(
    ("classifier", "public"), [("Topic :: X", "a>=1.2,<3"), ("Private :: No", "a~=2.1")]
)
def test_only_what_a_library_asks_of_its_users_is_widened(classifier, public):
    text = (
        f'[build-system]\nrequires = ["b"]\n[project]\nclassifiers = ["{classifier}"]\n'
        'dependencies = ["a~=1.2"]\n[dependency-groups]\ndev = ["a~=1.2"]\n'
    )
    data = Pyproject("p", text.encode()).edited(MOVES).data
    assert data["project"]["dependencies"] == [public]
    assert data["dependency-groups"]["dev"] == ["a~=2.1"]


def test_the_places_that_keep_the_old_version_are_named(tmp_path):
    files = {
        "pyproject.toml": '[build-system]\nrequires = ["a<2"]\n[project]\ndependencies = ["a==1.2"]\n',
        "tox.ini": "[testenv]\ndeps =\n  a==1.2\n  old: a==0.9\n  # a<1.9\n",
        "noxfile.py": 'session.install("a>=1", "ba==1.2")\n',
        ".pre-commit-config.yaml": "- repo: https://a.invalid/x/mirrors-a\n  rev: v1.2\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (project,) = discover(tmp_path).projects
    assert project.left_behind(MOVES, tmp_path) == [
        "pyproject.toml still asks for a<2",
        "tox.ini still asks for a==1.2",
        ".pre-commit-config.yaml still asks for a==1.2",
    ]


def test_a_planned_range_holds_unless_it_is_one_that_can_be_edited():
    planned = [Declared("a", text) for text in (">=1.2,<2.0", "<1.5", "")]
    versions = map(Version, ("1.0", "1.2", "1.6", "2.0"))
    assert foreign(planned, [Declared("a", "^1.2")], versions) == [planned[1]]


@pytest.mark.parametrize(
    ("toolchains", "needs", "python"),
    [
        (["python=3.13", "rust"], "", "3.13.99"),
        (["python=3.12.4"], ">=3.9", "3.12.4"),
        (None, ">=3.14", "3.14.99"),
    ],
)
def test_the_tests_get_the_projects_own_python(
    tmp_path, monkeypatch, toolchains, needs, python
):
    monkeypatch.setattr(layout, "RECIPE", tmp_path / "recipe.json")
    if toolchains:
        own = {"folder": ".", "manager": "pip", "options": {"required": ["a"]}}
        parts = [{"ecosystem": "python", "needs": own}]
        recipe = {"toolchains": toolchains, "parts": parts, "sources": {}, "chosen": []}
        layout.RECIPE.write_text(json.dumps(recipe))
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nrequires-python = "{needs}"\n'
    )
    (project,) = discover(tmp_path).projects
    assert project.testbed.python == python
    assert project.takes_planned_tests == bool(toolchains)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_compiled_file_loses_what_nothing_needs(save):
    app = "app==1\n    # via -r requirements.in\n"
    kept = "kept==1\n    # via\n    #   -r requirements.in\n    #   app\n"
    gone = "gone==1 \\\n    --hash=sha256:0\n    # via\n    #   -c c.txt\n    #   app\n"
    rest = "x==1 ; os_name == 'nt'\n    # via app\nz==1\n    # via\n    #   app\n    #   kept\n"
    before = f"{app}{gone}inner==1\n    # via gone\n{kept}{rest.partition('z==')[0]}z==1\n    # via kept\n"
    file = RequirementsFile("requirements.txt", save(before))
    lost = dict.fromkeys(("gone", "kept", "x"), ({"app"}, set()))
    edits = recompiled(file, [], lost | {"z": (set(), {"app"})})
    after = f"{app}kept==1\n    # via -r requirements.in\n{rest}"
    assert file.text.edited(edits) == save(after)


def test_what_an_installed_package_runs_and_offers(tmp_path):
    site = tmp_path / ".venv/lib/python3.13/site-packages"
    (site / "A_b-1.0.dist-info").mkdir(parents=True)
    paths = "a/__init__.py a/x/__init__.py ns/b/__init__.py c.abi3.so tests/__init__.py"
    paths += " a.pth a.libs/d.so ../../../bin/e.py"
    (site / "A_b-1.0.dist-info/RECORD").write_text(paths.replace(" ", ",,\n") + ",,\n")
    (site / "a.pth").write_text("/some/folder\nimport a\n")
    package = installed.packages(tmp_path)["a-b"]
    assert package.modules == ["a", "c", "ns.b"]
    assert site / "a/__pycache__/__init__.cpython-313.pyc" in package.files
    assert package.scripts(is_built=True).splitlines() == [
        "a build from source",
        "a.pth, at every start of Python: import a",
    ]


def test_dynamic_dependencies_are_a_gap(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\ndynamic = ["dependencies"]\n')
    (project,) = discover(tmp_path).projects
    assert [gap.reason for gap in project.gaps] == ["unsupported"]


def test_the_packages_that_hold_another_back_are_found():
    needs = {
        "tight": {"A": ">=1,<2"},
        "loose": {"a": "*", "b": "<2"},
        "split": {"a": [{"version": ">=1"}, {"version": "<2", "python": "<3.9"}]},
        "in-uv": [{"name": "a"}],
    }
    lock = {"package": [{"name": x, "dependencies": needs[x]} for x in needs]}
    assert list(holders_of(min(MOVES), lock)) == ["tight", "split", "in-uv"]
