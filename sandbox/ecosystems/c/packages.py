"""The conda packages for compilers, and for libraries that build files often ask for."""

import re
from collections.abc import Iterable

# GCC 15 reads C as C23 by default, which much older code is not.
C_COMPILER = "gcc=14"
CXX_COMPILER = "gxx=14"

# By the lower-case name in CMake, Meson, pkg-config or `-l`, without any leading "lib".
_PACKAGES = {
    "absl": "libabseil",
    "archive": "libarchive",
    "benchmark": "benchmark",
    "bison": "bison",
    "boost": "libboost-devel",
    "bz2": "bzip2",
    "bzip2": "bzip2",
    "catch": "catch2",
    "catch2": "catch2",
    "catch2-with-main": "catch2",
    "cli11": "cli11",
    "cmocka": "cmocka",
    "crypto": "openssl",
    "curl": "libcurl",
    "curses": "ncurses",
    "doctest": "doctest",
    "eigen3": "eigen",
    "event": "libevent",
    "expat": "expat",
    "ffi": "libffi",
    "flex": "flex",
    "fmt": "fmt",
    "gflags": "gflags",
    "glib-2.0": "glib",
    "gmock": "gmock",
    "gmp": "gmp",
    "googlebenchmark": "benchmark",
    "googletest": "gmock",
    "gtest": "gmock",
    "gtest_main": "gmock",
    "icu": "icu",
    "icu-uc": "icu",
    "jpeg": "libjpeg-turbo",
    "json": "nlohmann_json",
    "lz4": "lz4-c",
    "lzma": "xz",
    "ncurses": "ncurses",
    "nlohmann_json": "nlohmann_json",
    "openssl": "openssl",
    "pcre2-8": "pcre2",
    "perl": "perl",
    "png": "libpng",
    "protobuf": "libprotobuf",
    "readline": "readline",
    "sodium": "libsodium",
    "spdlog": "spdlog",
    "sqlite3": "libsqlite",
    "ssl": "openssl",
    "uv": "libuv",
    "yaml-0.1": "yaml",
    "yaml-cpp": "yaml-cpp",
    "z": "zlib",
    "zlib": "zlib",
    "zstd": "zstd",
}
# The compiler or the image has these.
_PRESENT = re.compile(r"threads|m|dl|rt|openmp|git|pkgconfig|python(3|interp)?|")


def _key(name: str) -> str:
    return name.lower().removeprefix("lib")


def for_libraries(names: Iterable[str], own_name: str) -> set[str]:
    """Never the project's own package, which its tests might then use in its place."""
    found = {_PACKAGES.get(_key(name), "") for name in names}
    return found - {"", _PACKAGES.get(_key(own_name))}


def unknown(names: Iterable[str], own_name: str) -> set[str]:
    return {
        name
        for name in names
        if _key(name) not in (*_PACKAGES, _key(own_name))
        and not _PRESENT.fullmatch(_key(name))
    }
