"""Reads the plain rules of a Makefile, without running make."""

import posixpath
import re

from sandbox.ecosystems.building import Tree


def read(tree: Tree, folder: str) -> tuple[str, str]:
    """Its path, and its text with whole lines and no comments. Empty if there is none."""
    for name in ("GNUmakefile", "makefile", "Makefile"):
        path = posixpath.normpath(posixpath.join(folder, name))
        if (text := tree.text(path)) is not None:
            return path, re.sub(r"(?m)(^|[ \t])#.*", "", text.replace("\\\n", " "))
    return "", ""


def rule(text: str, target: str) -> tuple[list[str], list[str]] | None:
    """The target's prerequisites, and the lines of its recipe."""
    every = re.finditer(r"(?m)^([^\s:=][^:=\n]*)::?([^=\n]*)$((?:\n\t.*|\n$)*)", text)
    rules = [each for each in every if target in each[1].split()]
    if not rules:
        return None
    lines = (line.strip("\t @") for each in rules for line in each[3].split("\n"))
    return [x for each in rules for x in each[2].split()], [x for x in lines if x]


def expand(text: str, line: str) -> str:
    """Puts in the file's variables. Functions and the shell's variables stay."""
    values = dict(re.findall(r"(?m)^(?:export )?(\w+) *[:?]*= *(.*)", text))
    values["MAKE"] = "make"
    for _ in range(4):
        line = re.sub(r"\$[({](\w+)[)}]", lambda x: values.get(x[1], ""), line[:2000])
    return line
