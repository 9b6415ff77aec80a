"""A repository in Rust and C++, with real toolchains and a real crate."""

import shutil

from harness import attempts, need
from repos import new_repo
from scripted_model import call, run

FILES = {
    ".gitignore": "Cargo.lock\n",
    "rust/Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "3"\n',
    "rust/crates/app/Cargo.toml": """\
[package]
name = "app"
version = "0.1.0"
edition = "2024"

[dependencies]
itoa = "1"
sums = { path = "../sums", version = "0.1" }
""",
    "rust/crates/app/src/lib.rs": """\
pub fn show(a: i32, b: i32) -> String { itoa::Buffer::new().format(sums::add(a, b)).into() }
#[test] fn zero() { assert_eq!(show(1, 0), "1"); }
""",
    "rust/crates/sums/Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\n',
    "rust/crates/sums/src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n",
    "cpp/CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.14)
project(sums CXX)
option(SUMS_BUILD_TESTS "Build the tests" OFF)
if(SUMS_BUILD_TESTS)
  find_package(ZLIB REQUIRED)
  find_library(MATH m REQUIRED)
  include(FetchContent)
  FetchContent_Declare(googletest GIT_REPOSITORY https://forge.invalid/googletest)
  FetchContent_MakeAvailable(googletest)
  enable_testing()
  add_executable(sums_test sums_test.cc)
  target_link_libraries(sums_test gtest_main ZLIB::ZLIB ${MATH})
  add_test(NAME sums COMMAND sums_test)
endif()
""",
    "cpp/sums_test.cc": """\
#include <gtest/gtest.h>
#include <zlib.h>
TEST(Sums, Empty) { EXPECT_EQ(adler32(0, nullptr, 0), 1u); }
""",
}
NEW_TEST = '#[test] fn two() { assert_eq!(app::show(1, 1), "2"); }\n'
# A library of the project's own must win over the toolchain's of the same name.
OWN_ZLIB = """cd /tmp
echo 'int own(void) { return 0; }' | cc -xc - -shared -Wl,-soname,libz.so.1 -o libz.so.1
echo 'int own(void); int main(void) { return own(); }' | cc -xc - -xnone libz.so.1
LD_LIBRARY_PATH=. ./a.out"""


def test_a_fix_is_proved_and_no_build_reaches_the_patch(new_vault, model, tmp_path):
    need(shutil.which("cargo"), "cargo, to say where crates come from")
    vault = new_vault(sandbox="bubblewrap", **model.settings).up()
    repo = new_repo(tmp_path, FILES)
    added = vault.json("repo", "add", repo, "--yes")
    assert [check["base"] for check in added["checks"]] == ["passed", "passed"]
    assert attempts(added) == []

    sums = "rust/crates/sums/src/lib.rs"
    model.script = [
        call("write_file", path="rust/crates/app/tests/two.rs", content=NEW_TEST),
        call("edit_file", path=sums, old_text="a - b", new_text="a + b"),
        run("cd rust && sed -i s/0.1.0/0.1.1/ crates/app/Cargo.toml && cargo test"),
        run(OWN_ZLIB),
        call("finish", summary="Fixed."),
    ]
    task = vault.json("submit", "Fix add()", "--chore", "fix", "--repo", repo, "--wait")
    built = model.told(3)
    assert "Compiling sums" in built and "Compiling itoa" not in built
    own_steps = [step for step in task["steps"] if not step.get("job")]
    assert {step["exit_code"] for step in own_steps} == {0}
    assert task["proposal"]["patch"].count("diff --git") == 3
    assert "INCOMPLETE" not in vault.run("status", task["task_id"]).text

    rust, cpp = task["checks"]
    assert (rust["patched"], rust["without_fix"]) == ("passed", "failed")
    (mended,) = rust["fail_without_fix"]
    assert mended.endswith("two") and cpp["patched"] == "passed"
    assert task["proof"]["proved"] and attempts(task) == []
