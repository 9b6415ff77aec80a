"""Which go.mod files are updated together, and which not at all."""

import pytest

from chores.bump.discover import discover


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
