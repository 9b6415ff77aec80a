"""What is found in C and C++ repositories, and what is not taken for one."""

import json
import subprocess

import pytest

from sandbox import ecosystems
from sandbox.ecosystems.c.builder import BUILDER
from sandbox.ecosystems.c.system import turns_tests_on
from sandbox.tools.setup.tree import FileTree

CMAKE = """\
cmake_minimum_required(VERSION 3.14)
project(Widget C)
option(${PROJECT_NAME}_BUILD_TESTS "Build (all) tests" OFF)
option(WIDGET_FUZZ_TESTS "" OFF)
# find_package(Boost REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_package(Rare REQUIRED)
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET libssl>=3)
FetchContent_Declare(
  googletest URL https://forge.invalid/g.zip)
add_test(NAME a COMMAND a)
"""
MESON = {
    "meson.build": "project('widget', 'c')\ndependency('libcurl')\nsubdir('tests')\n",
    "tests/meson.build": "foreach x : all\n  test(x, exe)\nendforeach\n",
    "meson.options": "option('tests',\n type: 'feature')\noption('docs', type: 'boolean')",
}
MAKE = "test: a.c\n\t$(CC) a.c -lz -o t \\\n\t  -lm\n\t./t\n"
AUTOTOOLS = {
    "configure.ac": "AC_INIT([w], [1])\nPKG_CHECK_MODULES([X], [expat >= 2])\n",
    "tests/Makefile.am": "TESTS = a\n",
}


def find_all(files):
    return BUILDER.find(FileTree.of(files))


def find(files):
    (project,) = find_all({"a.c": ""} | files)
    return project


def added_packages(project):
    return project.needs.toolchains[5:]


def test_cmake_gets_its_tests_turned_on_and_its_libraries():
    project = find({"CMakeLists.txt": CMAKE})
    assert project.checks[0].command == (
        "cmake -S . -B ~/.cache/build -G Ninja -DWidget_BUILD_TESTS=ON"
        " && cmake --build ~/.cache/build"
        " && ctest --test-dir ~/.cache/build --output-on-failure --no-tests=error"
    )
    assert added_packages(project) == [
        "cmake>=3.24",
        "ninja",
        "gmock",
        "openssl",
        "zlib",
    ]
    (note,) = project.notes
    assert "may need Rare," in note and "`packages`" in note
    assert (project.needs.files, project.needs.source) == ({}, "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "files", [{"CMakeLists.txt": CMAKE}, MESON, {"Makefile": MAKE}, AUTOTOOLS]
)
def test_files_from_windows_are_read_like_clean_ones(files, encoding):
    saved = {k: v.replace("\n", "\r\n").encode(encoding) for k, v in files.items()}
    assert find(saved) == find(files) and find(saved).checks[0].runs_tests


@pytest.mark.parametrize(
    ("version", "is_old"), [("2.8.12", True), ("3.0...3.20", False), ("3.10", False)]
)
def test_an_old_project_gets_cmake_3(version, is_old):
    project = find({"CMakeLists.txt": CMAKE.replace("3.14", version)})
    assert ("cmake>=3.24,<4" in project.needs.toolchains) == is_old


@pytest.mark.parametrize(
    ("line", "spec"),
    [("find_package(Catch2 3)", "catch2=3"), ("find_package(Catch2)", "catch2=2")],
)
def test_catch2_has_the_major_version_in_use(line, spec):
    specs = find({"CMakeLists.txt": CMAKE + line}).needs.toolchains
    assert [each for each in specs if "catch" in each] == [spec]


@pytest.mark.parametrize(
    ("lines", "gets_one"),
    [
        ("add_test(b ctest -C ${CMAKE_BUILD_TYPE} --build-and-test)", True),
        ("if(${CMAKE_BUILD_TYPE} STREQUAL Debug)", True),
        ('if("${CMAKE_BUILD_TYPE}" STREQUAL Debug)', False),
        ("set(CMAKE_BUILD_TYPE Release)\nf(${CMAKE_BUILD_TYPE})", False),
    ],
)
def test_a_project_that_cannot_do_without_a_build_type_gets_one(lines, gets_one):
    (check,) = find({"CMakeLists.txt": CMAKE + lines}).checks
    assert ("-DCMAKE_BUILD_TYPE=Debug" in check.command) == gets_one


def test_a_library_is_not_installed_for_its_own_tests():
    project = find({"CMakeLists.txt": CMAKE.replace("Widget", "zlib")})
    assert "zlib" not in project.needs.toolchains


@pytest.mark.parametrize(
    ("option", "project", "expected"),
    [
        ("BUILD_TESTING", "a", True),
        ("ENABLE_CJSON_TEST", "cJSON", True),
        ("JSON_BuildTests", "nlohmann_json", True),
        ("YAML_CPP_BUILD_TESTS", "YAML_CPP", True),
        ("gtest_build_tests", "googletest-distribution", True),
        ("unit-tests", "a", True),
        ("FMT_CUDA_TEST", "FMT", False),
        ("DISABLE_TESTS", "a", False),
        ("NO_TESTS", "nano", False),
        ("USE_SYSTEM_GTEST", "a", False),
        ("$(x)_TESTS", "x", False),
    ],
)
def test_only_the_option_for_ordinary_tests_is_turned_on(option, project, expected):
    assert turns_tests_on(option, project) == expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"B": True}, "Ninja '-DA=x y' -DB=TRUE -DW"),
        ({"CMAKE_C_COMPILER": "cl"}, "Ninja -DW"),
    ],
)
def test_a_plain_preset_gives_its_variables(variables, expected):
    presets = {
        "configurePresets": [
            {
                "name": "base",
                "inherits": "dev",
                "cacheVariables": {"A": {"value": "x y"}},
            },
            {"name": "dev", "inherits": ["base"], "cacheVariables": variables},
        ],
        "testPresets": [{"name": "t", "configurePreset": "dev"}],
    }
    project = find({"CMakeLists.txt": CMAKE, "CMakePresets.json": json.dumps(presets)})
    assert expected in project.checks[0].command


def test_the_build_system_that_has_tests_is_used():
    files = {"CMakeLists.txt": "project(widget)"}
    alone, beside = find(files), find(files | MESON)
    assert (alone.checks[0].name, alone.checks[0].runs_tests) == ("build", False)
    assert "only builds" in alone.notes[0]
    assert "--wrap-mode=nodownload -Dtests=enabled && " in beside.checks[0].command
    assert added_packages(beside) == ["meson>=1.3", "ninja", "libcurl"]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test:\n\t$(CC) a.c -o t\n\t./t\n", "test/data": ""},
        {"Makefile": "test: a.c\n\t$(CC) a.c -o $@\n"},
        {"Makefile": "tests: a.c\n\tcc a.c -o runner\n"},
        {"Makefile": "a-test: a.c\n\tcc -o a-test a.c\n\t@echo 'Now run it'\n"},
        {"GNUmakefile": "all: a\na: a.c\ncheck:\n\t./a\n"},
        {"Makefile": "a: a.c\n", "tests/Makefile": "check:\n\t../a\n"},
    ],
    ids=["folder", "program", "other name", "own name", "needs all", "inner"],
)
def test_makes_check_really_runs_the_tests(tmp_path, files):
    files = files | {"a.c": '#include <stdio.h>\nint main() { puts("RAN"); return 1; }'}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    command = ["bash", "-c", find(files).checks[0].command]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0 and "RAN\n" in done.stdout


PYTHON = {"pyproject.toml": "", "a.py": "", "b.py": ""}


@pytest.mark.parametrize(
    "files",
    [
        PYTHON | {"Makefile": "test:\n\tpytest\n"},
        PYTHON | {"CMakeLists.txt": CMAKE, "extension.c": ""},
        PYTHON
        | {"Makefile": "a: a.c\ntest:\n\tpytest", "a.c": "", "b.c": "", "c.c": ""},
        {"go.mod": "", "a.go": "", "cgo.c": "", "Makefile": MAKE},
        {
            "Cargo.toml": "",
            "a.rs": "",
            "z/CMakeLists.txt": CMAKE,
            "z/a.c": "",
            "z/LICENSE": "",
        },
        {"third_party/z/CMakeLists.txt": CMAKE, "third_party/z/a.c": ""},
        {"Makefile": "test:\n\t./spell-check\n", "snippet.c": ""},
    ],
)
def test_helpers_extensions_and_bundled_libraries_are_no_projects(files):
    assert find_all(files) == []


def test_a_c_project_may_have_bindings_or_be_one_of_several():
    sources = {"a.c": "", "b.c": "", "c.c": ""}
    assert find(PYTHON | sources | {"CMakeLists.txt": CMAKE}).needs.manager == "cmake"
    inner = {
        "my lib/CMakeLists.txt": CMAKE,
        "my lib/a.c": "",
        "my lib/x/Makefile": MAKE,
    }
    (project,) = find_all(PYTHON | inner | {"my lib/x/a.c": ""})
    assert "-B ~/.cache/'build-my lib' " in project.checks[0].command


def test_a_folder_with_only_a_builder_is_not_audited():
    assert "sandbox.ecosystems.c" not in {x.__module__ for x in ecosystems.every()}
