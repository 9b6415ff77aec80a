"""Reads a Makefile that a person wrote."""

import posixpath
import re
import shlex

from sandbox.ecosystems import makefile
from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.c.system import Build, path_in

FILE = "*[Mm]akefile"

_COMPILER = r"(\$[({](CC|CXX)[)}]|g?cc|[cg]\+\+|clang(\+\+)?)(?=\s)"
_COMPILES = re.compile(
    rf"(?m)^\t[@ ]*{_COMPILER}|\b(CC|CXX|CFLAGS|CXXFLAGS)\b|\.(o|c|cc|cpp)\b"
)


def _test_command(tree: Tree, folder: str, text: str) -> str:
    programs = []
    named = re.findall(r"(?m)^(\w[\w-]*[_-]tests?|unit_?tests?)[ \t]*:(?!=)", text)
    # Of several with names of their own, none is known to be the whole suite.
    for target in ("test", "check", "tests", *named * (len(named) == 1)):
        if (rule := makefile.rule(text, target)) is None:
            continue
        prerequisites, recipe = rule
        if program := _only_builds(target, prerequisites, recipe):
            programs.append(f"make {target} && {shlex.quote(f'./{program}')}")
            continue
        words = ["make", "-k", target]
        # Make would take a folder of that name for the target, and run nothing.
        path = path_in(folder, target)
        if target not in (makefile.rule(text, ".PHONY") or ([], []))[0] and any(
            f"{each}/".startswith(f"{path}/") for each in tree.paths
        ):
            words.insert(1, f"--eval=.PHONY:{target}")
        first = (
            "make all && " if not prerequisites and makefile.rule(text, "all") else ""
        )
        return first + shlex.join(words)
    return programs[0] if programs else ""


def _only_builds(target: str, prerequisites: list[str], recipe: list[str]) -> str:
    """The program that the rule makes, if it does not run it too."""
    recipe = [line for line in recipe if not re.fullmatch(r"echo\b[^;&|`]*", line)]
    if not recipe:
        is_linked = any(re.search(r"\.(o|c|cc|cpp)$", each) for each in prerequisites)
        return target if is_linked else ""
    if not all(re.fullmatch(rf"{_COMPILER}[^;&|]*", line) for line in recipe):
        return ""
    output = re.search(r"\s-o\s*([\w./-]+)(\s|$)", recipe[-1])
    return output[1] if output else target


def read(tree: Tree, folder: str) -> Build | None:
    origin, text = makefile.read(tree, folder)
    if not _COMPILES.search(text):
        return None
    test = _test_command(tree, folder, text)
    for name in () if test else ("test", "tests"):
        path, inner = makefile.read(tree, path_in(folder, name))
        if command := _test_command(tree, posixpath.dirname(path), inner):
            origin, text, test = (
                path,
                f"{text}\n{inner}",
                f"make && cd {name} && {command}",
            )
            break
    libraries = re.findall(r"(?<![\w-])-l([\w-]+)", text)
    for arguments in re.findall(r"(?i)pkg.config\)?([^)`\n]*)", text):
        libraries += arguments.split()
    own = re.findall(r"\blib([\w-]+)\.(?:a|so)\b", text)
    return Build("make", origin, [], "make", test, libraries=set(libraries) - set(own))
