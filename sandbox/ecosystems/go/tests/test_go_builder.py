"""What the builder finds in a tree."""

import subprocess

import pytest

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.go.builder import BUILDER
from sandbox.ecosystems.workflows import in_each
from sandbox.tools.setup.tree import FileTree

NEEDS_ONE = "module a\n\ngo 1.22.3\n\nrequire (\n\tb.invalid/b v1.0.0 // indirect\n)\n"
ROOT = {"go.mod": NEEDS_ONE, "go.sum": "sums\n", "a.go": "", "a_test.go": ""}
TEST = "go test -count=1 ./..."


def find(files):
    (project,) = BUILDER.find(FileTree.of(files))
    return project


def commands(files):
    return {check.name: check.command for check in find(files).checks}


def workflow(versions="[]", run="true"):
    job = (
        f"    strategy: {{matrix: {{go: {versions}}}}}\n    steps:\n    - run: {run}\n"
    )
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  a:\n{job}"}


def test_the_fetch_gets_only_the_manifests():
    needs = find(ROOT).needs
    assert needs.files == {"go.mod": NEEDS_ONE, "go.sum": "sums\n"}
    assert (needs.source, needs.options) == ("go", {"roots": ["."]})
    assert commands(ROOT) == {"test": TEST}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_works_like_a_clean_one(encoding):
    files = ROOT | workflow("[1.23]", "go vet ./...")
    saved = {k: v.replace("\n", "\r\n").encode(encoding) for k, v in files.items()}
    assert find(saved) == find(files)


@pytest.mark.parametrize(
    "files",
    [
        {"go.mod": "module a\n"},
        {"vendor/modules.txt": "", "vendor/b.invalid/b/go.mod": ""},
        {"go.mod": NEEDS_ONE + "replace b.invalid/b => ./b\n", "b/go.mod": "module b"},
    ],
)
def test_no_source_is_needed_for_what_the_repository_has(files):
    needs = find(ROOT | files).needs
    assert (needs.source, needs.files) == ("", {})


@pytest.mark.parametrize(
    ("files", "toolchains"),
    [
        ({}, ["go-nocgo>=1.22.3"]),
        ({"go.mod": "module a\ngo 1.13\n"}, ["go-nocgo>=1.21"]),
        ({"go.mod": NEEDS_ONE + "toolchain go1.24.2\n"}, ["go-nocgo>=1.22.3,<1.25"]),
        ({"go.mod": NEEDS_ONE + "toolchain default\n"}, ["go-nocgo>=1.22.3"]),
        (workflow("[1.9, 1.23.x, 1.20]"), ["go-nocgo>=1.22.3,<1.24"]),
        (workflow("[1.23, stable]"), ["go-nocgo>=1.22.3"]),
        (workflow("[1.x]"), ["go-nocgo>=1.22.3"]),
        (workflow("[1.20]"), ["go-nocgo>=1.22.3"]),
        ({"bridge.cc": ""}, ["go-nocgo>=1.22.3", "gxx"]),
    ],
)
def test_the_toolchain(files, toolchains):
    assert find(ROOT | files).needs.toolchains == toolchains


def test_a_workspace_is_fetched_once_and_each_module_is_tested():
    project = find(
        {
            "go.work": "go 1.23\nuse (\n\t./a\n\t./b\n)\n",
            "a/go.mod": NEEDS_ONE + "require c.invalid/c v1.0.0\n",
            "b/go.mod": "module b.invalid/b\n",
            "c/go.mod": "module c\n",
            **dict.fromkeys(("a/a_test.go", "b/x/b_test.go", "c/c_test.go"), ""),
        }
    )
    assert list(project.needs.files) == ["go.work", "a/go.mod", "b/go.mod"]
    assert project.needs.options == {"roots": ["."]}
    assert project.dependencies == "1 module, from go.mod"
    assert project.checks[0].command == in_each(["a", "b"], TEST)
    assert project.notes == ["c/go.mod is left out, since go.work does not use it."]


def test_only_the_further_modules_with_tests_are_set_up():
    more = {"tools/go.mod": NEEDS_ONE, "v2/go.mod": NEEDS_ONE, "v2/a_test.go": ""}
    assert find(ROOT | more).needs.options == {"roots": [".", "v2"]}


def test_a_module_with_no_tests_is_only_built():
    (check,) = find({"cmd/go.mod": NEEDS_ONE, "cmd/testdata/a_test.go": ""}).checks
    assert check.command == "cd ./cmd && go build -o /dev/null ./..."
    assert not check.runs_tests


def test_vet_is_a_check_where_ci_runs_it():
    assert commands(ROOT | workflow(run="go vet ./..."))["vet"] == "go vet ./..."


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"go.mod": "require (\n"}, "go.mod will not parse"),
        ({"go.work": "use ./gone\n"}, "gone, which has no tracked go.mod"),
        ({"go.mod": NEEDS_ONE + "replace b.invalid/b => ../b\n"}, "with ../b, which"),
    ],
)
def test_a_broken_manifest_is_named(files, complaint):
    with pytest.raises(SetupError, match=complaint):
        find(ROOT | files)


def test_a_failure_in_one_folder_fails_the_command_after_all_have_run(tmp_path):
    folders = ["$(a) b", "-c"]
    for name in folders:
        (tmp_path / name).mkdir()
    command = in_each(folders, 'touch ran && [ "${PWD##*/}" = -c ]')
    assert subprocess.run(["bash", "-c", command], cwd=tmp_path).returncode == 1
    assert len(list(tmp_path.glob("*/ran"))) == 2
