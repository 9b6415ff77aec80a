"""Telling a patch's tests from its fix."""

import pytest

from sandbox.tests.git_helpers import Link, commit, git, write_all
from sandbox.tools.checks import keep_only_tests
from sandbox.tools.checks.split import has_tests_and_fix


@pytest.fixture
def divide(tmp_path, monkeypatch):
    """Gives `has_tests_and_fix`, and the files that `keep_only_tests` leaves."""

    def run(base, patch, deleted=()):
        commit(tmp_path, base)
        for path in deleted:
            git(tmp_path, "rm", "-q", path)
        write_all(tmp_path, patch)
        git(tmp_path, "add", "-A")
        monkeypatch.chdir(tmp_path)
        has_both = has_tests_and_fix("HEAD")
        keep_only_tests("HEAD")
        paths = git(tmp_path, "ls-files", "-z").decode().split("\0")[:-1]
        return has_both, {p: git(tmp_path, "show", f":{p}").decode() for p in paths}

    return run


def test_tests_of_every_language_stay_and_the_fix_goes(divide):
    tests = [
        *("tests/data/a b.md", "pkg/test_a.py", "conftest.py", "a_test.go", "test.js"),
        *("pkg/testdata/in.txt", "src/a.spec.ts", "src/__tests__/a.js", "xmltest.cpp"),
        *("src/a/tests.rs", "src/FooTest.cc", "go.mod"),
    ]
    base = {"a.py": "old", "latest.py": "old", "gone": "old", "link": Link("a.py")}
    patch = {"a.py": "new", "latest.py": "new", "gone/new.py": "", "NEWS.md": "new"}
    has_both, files = divide(base, patch | dict.fromkeys(tests, "t"), ["gone", "link"])
    assert has_both
    assert files == base | {"link": "a.py"} | dict.fromkeys(tests, "t")


@pytest.mark.parametrize(
    "patch", [{"a.py": "new"}, {"test_a.py": "new", "docs/a.rst": "", "CHANGES": ""}]
)
def test_a_patch_may_lack_either_part(divide, patch):
    assert not divide({"a.py": "old"}, patch)[0]


RUST = """\
fn f() -> &'static str { "%s" }
mod inner {
    fn g() -> char { '{' }
    #[test]
    fn nested() { %s }
}
#[allow(unused)]
#[cfg(test)]
mod tests {
    // }
    #[test]
    fn t() { assert_eq!(f(), r#"}"%s"#); }
}
fn last() {}
"""


def test_rust_gets_the_bases_code_with_the_patchs_tests(divide):
    has_both, files = divide({"a.rs": RUST % (1, 1, 1)}, {"a.rs": RUST % (2, 2, 2)})
    assert has_both
    wanted = (RUST % (1, 2, 2)).replace("fn last() {}\n", "")
    assert files["a.rs"] == wanted.replace("#[allow", "fn last() {}\n\n#[allow")


@pytest.mark.parametrize("values", [(2, 1, 1), (1, 2, 2)])
def test_rust_may_change_only_its_code_or_its_tests(divide, values):
    assert not divide({"a.rs": RUST % (1, 1, 1)}, {"a.rs": RUST % values})[0]


def test_a_new_test_stays_registered(divide):
    build = "add_library(a a.c%s)\n\nset(cases\n  old\n%s)\n"
    patch = {
        "CMakeLists.txt": build % (" b.c", "  wrap\n"),
        "tests/wrap.c": "",
        "b.c": "",
    }
    has_both, files = divide({"CMakeLists.txt": build % ("", "")}, patch)
    assert has_both
    assert files == {"CMakeLists.txt": build % ("", "  wrap\n"), "tests/wrap.c": ""}
