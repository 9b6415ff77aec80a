"""Reads a CMake project, and stands in for what FetchContent would download."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.c.system import (
    Build,
    build_directory,
    path_in,
    read_all,
    turns_tests_on,
)

FILE = "CMakeLists.txt"

_PLAIN_PRESETS = ("default", "dev", "debug", "test", "tests", "linux", "gcc")
_NOT_PLAIN = re.compile(r"[$]|COMPILER|TOOLCHAIN|TIDY|CPPCHECK|SANITIZ|LAUNCHER", re.I)
# The names under which projects fetch a package whose own CMake name differs, or whose
# source tree they reach into.
_STAND_INS = {
    "GTest": ["googletest", "gtest"],
    "Catch2": ["catch2", "catch"],
    "benchmark": ["googlebenchmark"],
    "doctest": ["doctest"],
    "nlohmann_json": ["json"],
}
_STAND_IN = """\
# FetchContent would answer that the package is this folder.
set(CMAKE_FIND_PACKAGE_REDIRECTS_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
find_package(Installed@PACKAGE@ CONFIG REQUIRED GLOBAL NAMES @PACKAGE@)
foreach(name @TARGETS@)
  if(TARGET @PACKAGE@::${name} AND NOT TARGET ${name})
    add_library(${name} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(${name} INTERFACE @PACKAGE@::${name})
  endif()
endforeach()
"""


def _calls(text: str, command: str) -> Iterator[list[str]]:
    """The arguments of each call, up to its first closing parenthesis."""
    pattern = rf'(?im)^[ \t]*(?:{command})[ \t]*\(((?:"[^"]*"|[^")])*)'
    for found in re.finditer(pattern, text):
        if words := re.findall(r'"[^"]*"|[^\s"]+', found[1]):
            yield [word.strip('"') for word in words]


def read(tree: Tree, folder: str) -> Build | None:
    origin = path_in(folder, FILE)
    top = tree.text(origin) or ""
    project = next(_calls(top, "project"), None)
    if project is None:
        return None
    text = read_all(tree, folder, r"CMakeLists\.txt(\.in)?|.*\.cmake")
    name = project[0]
    for words in _calls(top, "set"):
        if name == f"${{{words[0]}}}" and words[1:]:
            name = words[1]

    settings = _preset(tree, folder) | dict.fromkeys(_test_options(text, name), "ON")
    if _needs_a_build_type(text):
        settings.setdefault("CMAKE_BUILD_TYPE", "Debug")
    directory = build_directory(folder)
    flags = "".join(f" {shlex.quote(f'-D{k}={v}')}" for k, v in settings.items())
    build = f"cmake -S . -B {directory} -G Ninja{flags} && cmake --build {directory}"
    test = (
        f"{build} && ctest --test-dir {directory} --output-on-failure --no-tests=error"
    )
    has_tests = re.search(
        r"(?i)\b(add_test|\w+_discover_tests|gtest_add_tests|enable_testing)\s*\(", text
    )
    libraries, required = _libraries(text)
    tools = [_cmake_for(top), "ninja"]
    if {"catch", "catch2"} & {each.lower() for each in libraries}:
        is_third = re.search(
            r"Catch2WithMain|Catch2\s+3|Catch2(\.git)?\s+GIT_TAG\s+v3", text
        )
        tools.append("catch2=3" if is_third else "catch2=2")
    return Build(
        "cmake",
        origin,
        tools,
        build,
        test if has_tests else "",
        name,
        libraries,
        required,
    )


def _cmake_for(text: str) -> str:
    """CMake 4 dropped the behaviour of versions before 3.5."""
    words = next(_calls(text, "cmake_minimum_required"), [])
    versions = re.findall(r"(?:^|\s|\.\.\.)(\d{1,3})\.(\d{1,3})", " ".join(words))
    is_old = not versions or tuple(map(int, versions[-1])) < (3, 5)
    return "cmake>=3.24,<4" if is_old else "cmake>=3.24"


def _needs_a_build_type(text: str) -> bool:
    """Unquoted, an empty one leaves a command an argument short."""
    has_default = any(words[0] == "CMAKE_BUILD_TYPE" for words in _calls(text, "set"))
    is_argument = re.search(r"[\s(]\$\{CMAKE_BUILD_TYPE\}[\s)]", text)
    return bool(is_argument) and not has_default


def _test_options(text: str, project: str) -> list[str]:
    text = re.sub(r"\$\{(CMAKE_)?PROJECT_NAME\}", lambda _: project, text)
    options = [
        words[0]
        for words in _calls(text, r"\w*option")
        if "".join(words[2:3]).upper() not in ("ON", "TRUE", "YES", "1")
    ]
    options += (
        words[0]
        for words in _calls(text, "set")
        if "BOOL" in words[2:4] and "FORCE" not in words
    )
    return [each for each in dict.fromkeys(options) if turns_tests_on(each, project)]


def _libraries(text: str) -> tuple[set[str], set[str]]:
    libraries, required = set(), set()
    for words in _calls(text, "find_package"):
        libraries.add(words[0])
        if "REQUIRED" in words:
            required.add(words[0])
    for words in _calls(text, "pkg_check_modules|pkg_search_module"):
        names = {re.split("[<>=]", word)[0] for word in words[1:] if not word.isupper()}
        libraries |= names
        if "REQUIRED" in words:
            required |= names
    required |= {words[0] for words in _calls(text, "FetchContent_Declare")}
    return libraries | required, {each for each in required if "$" not in each}


def _preset(tree: Tree, folder: str) -> dict[str, str]:
    """The cache variables behind a test preset, if it needs no tool that may be missing.
    They go into the command, so that a patch to the presets cannot change the check."""
    try:
        file = json.loads(tree.text(path_in(folder, "CMakePresets.json")) or "{}")
        presets = {each["name"]: each for each in file.get("configurePresets", [])}
        tested = {each.get("configurePreset") for each in file.get("testPresets", [])}
        for name in (each for each in _PLAIN_PRESETS if each in tested):
            variables = _variables(presets, name, set())
            if not any(_NOT_PLAIN.search(f"{k}={v}") for k, v in variables.items()):
                return variables
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        pass  # The project builds without its presets, too.
    return {}


def _variables(presets: dict[str, Any], name: str, seen: set[str]) -> dict[str, str]:
    if name in seen:
        return {}
    seen.add(name)
    preset, variables = presets[name], dict[str, str]()
    parents = preset.get("inherits", [])
    for parent in [parents] if isinstance(parents, str) else parents:
        variables = _variables(presets, parent, seen) | variables
    if "toolchainFile" in preset:
        variables["CMAKE_TOOLCHAIN_FILE"] = preset["toolchainFile"]
    for key, value in preset.get("cacheVariables", {}).items():
        value = value["value"] if isinstance(value, dict) else value
        if value is None:
            variables.pop(key, None)
        else:
            variables[key] = (
                str(value).upper() if isinstance(value, bool) else str(value)
            )
    return variables


def offline_file(store: Path) -> Path:
    return store / "offline.cmake"


def write_offline_file(toolchain: Path, store: Path) -> None:
    """Makes FetchContent use installed packages, and never try the network."""
    lines = [
        'set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")',
        'set(FETCHCONTENT_TRY_FIND_PACKAGE_MODE ALWAYS CACHE STRING "")',
    ]
    for package, names in _STAND_INS.items():
        folder = store / package
        (folder / "scripts").mkdir(parents=True)
        targets = "gtest gtest_main gmock gmock_main" if package == "GTest" else package
        (folder / FILE).write_text(
            _STAND_IN.replace("@PACKAGE@", package).replace("@TARGETS@", targets)
        )
        # Where the source trees of Catch2 and doctest keep their CMake modules.
        for place in ("extras", "contrib", "scripts/cmake"):
            for modules in toolchain.glob(f"*/cmake/{package}"):
                (folder / place).symlink_to(modules)
                break
        lines += (
            f'set(FETCHCONTENT_SOURCE_DIR_{name.upper()} "{folder}" CACHE PATH "")'
            for name in names
        )
    offline_file(store).write_text("\n".join(lines) + "\n")
