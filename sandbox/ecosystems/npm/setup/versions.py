"""Chooses the release of Node. Only its major version is followed, because conda-forge
does not have every release."""

import re
from collections.abc import Iterable, Iterator

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.npm.setup.packages import Package, at, table
from sandbox.ecosystems.workflows import newest_in_ci

# The default comes first. The solver takes a later one if the manager has no build for it.
_LTS = (24, 22, 20, 18, 16)
_OTHERS = (*range(26, 40), 25, 23, 21, 19, 17, 14, 12, 10)
_CODE_NAMES = {
    **{"dubnium": 10, "erbium": 12, "fermium": 14, "gallium": 16},
    **{"hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24},
}
_COMPARATOR = re.compile(r"([<>]=?|[=^~]?)\s*v?(\d{1,4})((?:\.[\dxX*]+)*)\S*")


def _allows(operator: str, bound: int, rest: str, major: int) -> bool:
    """Whether a comparator allows the last release of that major version."""
    is_whole = not re.search(r"\d", rest)
    match operator:
        case ">=":
            return major >= bound
        case ">":
            return major > bound if is_whole else major >= bound
        case "<=":
            return major <= bound if is_whole else major < bound
        case "<":
            return major < bound
    return major == bound


def majors_in(versions: object, majors: Iterable[int]) -> list[int]:
    """Those that an npm range allows. What is no range allows all."""
    text = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", str(versions or "")[:1000])
    choices = [_COMPARATOR.findall(choice) for choice in text.split("||")]
    return [
        major
        for major in majors
        if any(all(_allows(a, int(b), c, major) for a, b, c in x) for x in choices)
    ]


def _pins(tree: Tree, root: Package) -> Iterator[tuple[str, str]]:
    """The file and the version, nearest first."""
    folder = root.folder
    while True:
        for name in (".nvmrc", ".node-version"):
            text = re.sub(r"#.*", "", tree.text(at(folder, name)) or "")
            yield at(folder, name), text.strip()
        path = at(folder, ".tool-versions")
        if found := re.search(r"(?m)^\s*node(?:js)?[ \t]+(\S+)", tree.text(path) or ""):
            yield path, found[1]
        if folder == root.folder:
            yield root.path, str(table(root.data.get("volta")).get("node", ""))
        if folder == ".":
            return
        folder = at(folder, "..")


def node_majors(tree: Tree, root: Package, oldest: int) -> tuple[list[int], str]:
    """The acceptable ones, best first, and the file that pins one, if any does.

    A workflow's matrix cannot take the choice below `oldest`.
    """
    for path, version in _pins(tree, root):
        if found := re.match(r"v?(\d{1,3})\b", version):
            return [int(found[1])], path
        if major := _CODE_NAMES.get(version.lower().removeprefix("lts/")):
            return [major], path
    engine = table(root.data.get("engines")).get("node")
    majors = majors_in(engine, _LTS) or majors_in(engine, _OTHERS)[:1] or list(_LTS)
    if tested := newest_in_ci(tree, "node(js)?"):
        return [x for x in majors if x <= max(tested[0], oldest)] or majors, ""
    return majors, ""


def spec(name: str, majors: Iterable[int]) -> str:
    return f"{name} " + "|".join(f"{major}.*" for major in majors)
