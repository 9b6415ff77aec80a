"""Which go.mod files are updated together, and which not at all."""

import pytest

from chores.bump.discover import discover
from chores.bump.planned_checks import planned_checks


def found(root, files):
    for folder, text in files.items():
        (root / folder).mkdir(exist_ok=True)
        (root / folder / "go.mod").write_text(f"module m.invalid/{folder}\n{text}\n")
    return discover(root)


def test_modules_that_reach_each_other_are_one_project(tmp_path):
    files = dict.fromkeys(("a", "c", "examples"), "go 1.21")
    result = found(tmp_path, files | {"b": "go 1.21\nreplace m.invalid/a => ../a"})
    assert sorted(sorted(each.originals) for each in result.projects) == [
        ["a/go.mod", "b/go.mod"],
        ["c/go.mod"],
    ]
    assert result.skipped == ["Among examples, docs or tests: examples/go.mod"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "a/go.mod has no `go` line"),
        ("go 1.21\nrequire (", "a/go.mod will not parse"),
        ("go 1.21\nrequire b.invalid main", "'main' is not a semantic version"),
        ("go 1.21\nrequire b v1.0.0\nreplace b => ../../b", "not a module in this"),
    ],
)
def test_a_module_that_cannot_be_updated_is_named(tmp_path, text, why):
    result = found(tmp_path, {"a": text})
    assert result.projects == [] and why in result.gaps[0].detail


def test_no_sum_is_written_through_a_link(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/go.sum").symlink_to("go.mod")
    (project,) = found(tmp_path, {"a": "go 1.21"}).projects
    assert project.unseen_lock(tmp_path) == "a/go.sum"


def test_a_module_in_a_folder_gets_the_planned_checks(tmp_path):
    projects = found(tmp_path, {"backend": "go 1.21"}).projects
    (tmp_path / "backend/a_test.go").write_text("package a\n")
    given = {"checks": [{"name": "lint", "command": "make lint"}]}
    (checks,) = planned_checks(projects, tmp_path, given).values()
    assert [check.name for check in checks] == ["test", "lint"]


def test_a_module_with_no_tests_is_built_beside_one_that_has_some(tmp_path):
    files = {"a": "go 1.21", "b": "go 1.21\nreplace m.invalid/a => ../a"}
    (project,) = found(tmp_path, files).projects
    (tmp_path / "a/a_test.go").write_text("package a\n")
    assert project.own_checks(tmp_path) == {
        "go build in b/": "cd ./b && go build -o /dev/null ./..."
    }
