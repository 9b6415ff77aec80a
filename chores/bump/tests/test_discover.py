"""Which projects the `bump` chore finds, and which files it names as not checked."""

import pytest

from chores.bump.discover import discover, report_unseen
from chores.bump.planned_checks import planned_checks
from sandbox.tests.git_helpers import write, write_all


def test_no_manifest_goes_ahead_of_a_lock_file_that_cannot_follow(tmp_path):
    files = {
        "js/package.json": "{}",
        "js/pnpm-lock.yaml": "",
        "js/packages/a/package.json": "{}",
        "npm/package.json": "{}",
        "npm/package-lock.json": "<<<<<<<",
        "py/pyproject.toml": "",
        "py/uv.lock": "<<<<<<<",
        "py/member/pyproject.toml": "",
        "requirements/dev.txt": "",
        "requirements/tests-min.txt": "",
        "tests/fixtures/package.json": "{}",
    }
    write_all(tmp_path, files)
    found = discover(tmp_path)
    assert [list(each.originals) for each in found.projects] == [
        ["requirements/dev.txt"]
    ]
    assert [each.split()[2] for each in found.errors] == [
        "py/uv.lock",
        "js/pnpm-lock.yaml",
        "npm/package-lock.json",
    ]
    assert {(gap.reason, gap.detail.split(" ")[0]) for gap in found.gaps} >= {
        ("unsupported", "js/packages/a/package.json"),
        ("unsupported", "py/member/pyproject.toml"),
        ("unreadable", "Not"),
    }
    assert sorted(found.skipped) == [
        "Old on purpose, by the name: requirements/tests-min.txt",
        "Vendored, or test data: tests/fixtures/package.json",
    ]


def test_nested_requirements_are_the_projects_and_other_kinds_are_named(tmp_path):
    for name in (
        "requirements/ci/3.12.txt",
        "ci-requirements-3.12.txt",
        "requirements/ci/3.12.in",
        "requirements.in",
        "Cartfile.resolved",
    ):
        write(tmp_path / name, "a==1")
    found = discover(tmp_path)
    report_unseen(tmp_path, found)
    (project,), (gap,) = found.projects, found.gaps
    assert set(project.originals) == {
        "ci-requirements-3.12.txt",
        "requirements/ci/3.12.txt",
    }
    assert gap.detail.endswith(": Cartfile.resolved, requirements.in")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"package.json": '{"dependencies": {"a": "git+https://git.invalid/a"}}'}, "package.json takes a from Git"),
        ({"package.json": '{"dependencies": {'}, "package.json will not parse"),
        ({"package.json": "{}", "yarn.lock": ""}, "yarn.lock will not parse"),
        ({"Cargo.toml": '[dependencies]\na.git = "https://git.invalid"'}, "Cargo.toml needs a (from Git)"),
    ],
)  # fmt: skip
def test_what_cannot_be_updated_is_named(tmp_path, files, words):
    write_all(tmp_path, files)
    found = discover(tmp_path)
    assert found.projects == [] and words in found.gaps[-1].detail


def test_the_planned_checks_are_the_projects_own_and_the_operators(tmp_path):
    files = {
        "app/requirements.txt": "a==1\n",
        "app/Makefile": "test:\n\tpytest unit\n",
        "app/unit/test_a.py": "",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    given = {"checks": [{"name": "docs", "command": "make docs"}]}
    found = planned_checks(discover(tmp_path).projects, tmp_path, given)
    assert [(x.name, x.command) for x in found["Python in app/"]] == [
        ("test", "cd app && pytest unit"),
        ("docs", "make docs"),
    ]


@pytest.mark.parametrize(
    ("lock", "text", "named", "kind"),
    [
        ("package-lock.json", '{"lockfileVersion": 3, "packages": {"": {}}}', "yarn@1.22", "NpmProject"),
        ("yarn.lock", "# yarn lockfile v1\n", "pnpm@9.0.0", "ClassicProject"),
    ],
)  # fmt: skip
def test_the_lock_file_decides_on_the_manager(tmp_path, lock, text, named, kind):
    write_all(
        tmp_path, {"package.json": f'{{"packageManager": "{named}"}}', lock: text}
    )
    (project,) = discover(tmp_path).projects
    assert type(project).__name__ == kind and not project.takes_planned_tests
