"""Reads a project that uses Autoconf and Automake."""

import re

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.c.system import Build, build_directory, path_in, read_all

FILE = "configure.ac"


def read(tree: Tree, folder: str) -> Build | None:
    origin = path_in(folder, FILE)
    text = tree.text(origin)
    if text is None:
        return None
    name = re.search(r"AC_INIT\(\s*\[?([\w+-]+)", text)
    modules = re.findall(r"PKG_CHECK_MODULES\([^,]*,\s*\[?([^],)]*)", text)
    libraries = re.findall(r"AC_CHECK_LIB\(\s*\[?([\w-]+)", text)
    directory = build_directory(folder)
    build = (
        f"autoreconf --install && top=$PWD && mkdir -p {directory} && cd {directory}"
        ' && "$top/configure" && make -j$(nproc)'
    )
    has_tests = re.search(
        r"(?m)^(TESTS\s*\+?=|check(-local)?\s*:)",
        read_all(tree, folder, r"Makefile\.in|.*\.am"),
    )
    return Build(
        "autotools",
        origin,
        ["autoconf", "automake", "libtool"],
        build,
        f"{build} && make -k check VERBOSE=1" if has_tests else "",
        name[1] if name else "",
        {*libraries, *" ".join(modules).split()},
    )
