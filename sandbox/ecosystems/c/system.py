"""What the readers of build systems share."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field

from sandbox.ecosystems.building import Tree

_MAX_BUILD_FILES = 500
_OTHERS_CODE = re.compile(
    r"(^|/)(third[_-]?party|3rd[_-]?party|vendor(ed)?|extern(al)?s?|deps|subprojects"
    r"|node_modules|contrib|examples?|samples?|docs?|bench(marks?)?|fuzz(ing|ers?)?)/",
    re.I,
)
_TEST_OPTION = re.compile(
    r"((build|enable|with)[_-])?(?P<owner>.*?)[_-]?((build|enable|with)[_-]?)?"
    r"(unit[_-]?)?(?<!g)test(s|ing)?",
    re.I,
)


@dataclass(frozen=True)
class Build:
    """One build system's way to build a folder."""

    manager: str
    origin: str
    # Conda packages.
    tools: list[str]
    build: str
    # It builds too. Empty if no test is declared.
    test: str = ""
    name: str = ""
    # The libraries that it looks for, and those of them that it cannot do without.
    libraries: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)


def path_in(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def own_paths(tree: Tree, folder: str) -> list[str]:
    """Those below the folder, without bundled libraries, examples and benchmarks."""
    start = "" if folder == "." else f"{folder}/"
    return [
        path
        for path in tree.paths
        if path.startswith(start) and not _OTHERS_CODE.search(path[len(start) :])
    ]


def read_all(tree: Tree, folder: str, names: str) -> str:
    """The project's files whose names match, shallowest first and without comments."""
    paths = [
        x for x in own_paths(tree, folder) if re.fullmatch(names, posixpath.basename(x))
    ]
    paths.sort(key=lambda path: path.count("/"))
    text = "\n".join(tree.text(path) or "" for path in paths[:_MAX_BUILD_FILES])
    return re.sub(r"(?m)(^|[ \t])#.*", "", text)


def build_directory(folder: str) -> str:
    """For the shell. The home directory lasts through a task, and is in no patch."""
    name = "build" if folder == "." else "build-" + folder.replace("/", "-")
    return "~/.cache/" + shlex.quote(name)


def turns_tests_on(option: str, project: str) -> bool:
    """True of FOO_BUILD_TESTS, and false of FOO_FUZZ_TESTS or DISABLE_TESTS."""
    found = _TEST_OPTION.fullmatch(option)
    if not found or not re.fullmatch(r"[\w-]+", option):
        return False
    owner, name = (re.sub(r"[\W_]", "", x).lower() for x in (found["owner"], project))
    if owner in ("no", "skip", "disable"):
        return False
    if owner in name or (name and owner in (f"lib{name}", f"{name}cpp")):
        return True
    # An abbreviation has its letters in the name's order.
    letters = iter(name)
    return owner[0] == name[:1] and all(letter in letters for letter in owner)
