"""Chooses the version of Python."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.python import ranges
from sandbox.ecosystems.python.setup.locks import Lock
from sandbox.ecosystems.python.setup.package import Package, path_in
from sandbox.ecosystems.python.setup.sessions import expanded

# Minor versions of Python 3. A project that supports newer ones may still depend on
# packages with no wheels for them, so those are chosen only when it asks.
_OLDEST, _USUAL, _NEWEST = 8, 12, 13
_VERSION_FILES = {
    ".python-version": r"(?m)^[ \t]*(?:[a-z]+[@-]?)?3\.(\d+)",
    ".python-version-default": r"(?m)^[ \t]*3\.(\d+)",
    ".tool-versions": r"(?m)^python +3\.(\d+)",
    "runtime.txt": r"python-3\.(\d+)",
}
_CLASSIFIED = re.compile(r"Python :: 3\.(\d+)")
_IN_TOX = re.compile(r"(?m)^env_?list *=.*(?:\n[ \t].*)*")
_WORKFLOW = re.compile(
    r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml"
)
_TESTS = re.compile(r"(?i)\b((py|unit)?test|tox|nox)")
_IN_CI = re.compile(r"(?im)python[-_a-z]*[\"']?:.*(?:\n[ -]*[\"']?(?:pypy|\d).*)*")


@dataclass(frozen=True)
class Choices:
    # Minor versions, the best first.
    minors: list[int]
    # The one release of a minor version that the range admits, where it is that narrow.
    exact: dict[int, str]
    # The oldest that the project supports, as far as can be told.
    oldest: int

    def toolchain(self, minor: int) -> str:
        return f"python={self.exact.get(minor, f'3.{minor}')}"


def _named(tree: Tree, folder: str) -> tuple[str, int] | None:
    for place in dict.fromkeys((folder, ".")):
        for name, pattern in _VERSION_FILES.items():
            if found := re.search(
                pattern, tree.text(path := path_in(place, name)) or ""
            ):
                return path, int(found[1])
    return None


def _supported(tree: Tree, package: Package) -> set[int]:
    """What its CI tests, or else what it says of itself."""
    workflows = (tree.text(x) or "" for x in tree.paths if _WORKFLOW.fullmatch(x))
    in_ci = (
        x for text in workflows if _TESTS.search(text) for x in _IN_CI.findall(text)
    )
    tested = re.findall(r"(?<![\w.])3\.(\d\d?)\b", " ".join(in_ci))
    texts = " ".join(tree.text(path) or "" for path in package.files)
    envs = " ".join(
        _IN_TOX.findall(tree.text(path_in(package.folder, "tox.ini")) or "")
    )
    in_tox = re.findall(r"(?:\bpy3\.?| 3\.)(\d\d?)\b", " ".join(expanded(envs)))
    return set(map(int, [*tested, *in_tox] or _CLASSIFIED.findall(texts)))


def choices(tree: Tree, package: Package, lock: Lock, notes: list[str]) -> Choices:
    admitted = [x.split(".") for x in ranges.pythons(package.python)]
    exact = {int(x[1]): ".".join(x) for x in admitted if x[0] == "3" and x[2] != "99"}
    minors = sorted({int(x[1]) for x in admitted if x[0] == "3"})
    if not minors:
        raise SetupError(
            f"{package.files[0]} asks for Python {package.python}, and only Python 3.5 "
            "and later can be set up."
        )
    supported = _supported(tree, package)
    known = supported.intersection(minors) | set(minors[:1] if package.python else ())
    if named := _named(tree, package.folder):
        if named[1] in minors:
            return Choices([named[1]], exact, min(known | {named[1]}))
        notes.append(
            f"{named[0]} names Python 3.{named[1]}, but the project requires "
            f"{package.python or 'a later one'}, so that file was not followed."
        )
    wanted = max(
        (x for x in supported if x <= _NEWEST), default=min(supported or [_USUAL])
    )

    def cost(minor: int) -> tuple[bool, int, bool, int]:
        builds = sum(minor not in each for each in lock.compiled_for.values())
        return minor < _OLDEST, builds, minor not in supported, abs(minor - wanted)

    return Choices(sorted(minors, key=cost), exact, min(known, default=_USUAL))


def common(every: Sequence[Choices]) -> list[int]:
    """One for each project, and the same for all if that can be, as they share a prefix."""
    for minor in every[0].minors if every else ():
        if all(minor in each.minors for each in every):
            return [minor] * len(every)
    return [each.minors[0] for each in every]
