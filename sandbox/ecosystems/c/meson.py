"""Reads a Meson project."""

import re

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.c.system import (
    Build,
    build_directory,
    path_in,
    read_all,
    turns_tests_on,
)

FILE = "meson.build"

_ON = {"boolean": "true", "feature": "enabled"}


def read(tree: Tree, folder: str) -> Build | None:
    origin = path_in(folder, FILE)
    project = re.search(r"(?m)^project\s*\(\s*'([^']*)'", tree.text(origin) or "")
    if not project:
        return None
    options = read_all(tree, folder, r"meson_options\.txt|meson\.options")
    flags = ""
    for option in re.split(r"\boption\s*\(", options)[1:]:
        name = re.match(r"\s*'([^']+)'", option)
        kind = re.search(r"\btype\s*:\s*'(boolean|feature)'", option)
        if name and kind and turns_tests_on(name[1], project[1]):
            flags += f" -D{name[1]}={_ON[kind[1]]}"

    text = read_all(tree, folder, r"meson\.build")
    wanted = re.findall(r"\b(?:dependency|find_library)\s*\(\s*'([^']+)'([^)]*)", text)
    directory = build_directory(folder)
    setup = f"meson setup {directory} --wrap-mode=nodownload{flags}"
    # `meson test` passes when there is no test.
    test = (
        f"{setup} && meson test -C {directory} --print-errorlogs"
        f" && meson introspect {directory} --tests | grep -q name"
    )
    return Build(
        "meson",
        origin,
        ["meson>=1.3", "ninja"],
        f"{setup} && meson compile -C {directory}",
        test if re.search(r"(?m)^[ \t]*test\s*\(", text) else "",
        project[1],
        {name for name, _ in wanted},
        {name for name, rest in wanted if not re.search("required|fallback", rest)},
    )
