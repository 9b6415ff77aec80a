"""Finds a tree's Python projects, and what each needs to run its checks."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sandbox import plural
from sandbox.ecosystems.building import Needs, Project, Tree
from sandbox.ecosystems.python.manifests import MAIN
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.python.setup import backends, checks, locks, version
from sandbox.ecosystems.python.setup.package import Package, path_in, table
from sandbox.ecosystems.python.setup.wanted import Wanted
from sandbox.wording import listed

_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "tox.ini",
    "manage.py",
)
_OTHER_MANIFESTS = (
    "Cargo.toml",
    "go.mod",
    "package.json",
    "CMakeLists.txt",
    "meson.build",
)
_REQUIREMENTS = re.compile(
    r"(?:requirements/(?P<a>[\w.-]+)|(?:(?P<b>[\w.-]+)[-_./])?requirements(?:[-_.](?P<c>[\w.-]+))?)"
    r"\.(?:txt|in|pip)"
)
_FOR_RUNNING = ("", "base", "common", "main", "requirements")
_FOR_TESTS = ("test", "tests", "testing", "pytest", "unittest")
_FOR_DEVELOPMENT = ("dev", "develop", "development", "local", "ci")
_PLUGINS = {"--cov": "pytest-cov", "-n ?(auto|\\d)": "pytest-xdist"}


@dataclass
class _Root:
    package: Package
    lock: locks.Lock
    members: list[str]
    # The files below its folder that are no other project's.
    paths: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def test_files(self) -> list[str]:
        return list(filter(checks.TEST_FILE.fullmatch, self.paths))


def _below(paths: Sequence[str], folder: str) -> list[str]:
    return [x for x in paths if folder == "." or x.startswith(f"{folder}/")]


def _members(tree: Tree, package: Package) -> list[str]:
    def matches(folder: str, globs: list[str]) -> bool:
        return any(
            fnmatch.fnmatchcase(folder, x)
            and (x.count("/") == folder.count("/") or "**" in x)
            for x in globs
        )

    folders = (
        posixpath.dirname(x) for x in tree.paths if x.endswith("/pyproject.toml")
    )
    return [
        x
        for x in folders
        if matches(x, package.members) and not matches(x, package.non_members)
    ]


def _candidates(tree: Tree) -> list[str]:
    folders = {
        x
        for name in (*_MANIFESTS, "*requirements*.txt")
        for x in tree.folders_with(name)
    }
    folders = {
        posixpath.dirname(x) or "." if x.endswith("requirements") else x
        for x in folders
    }
    # Scripts with tests, and nothing else, are a project too.
    is_other = any(name in tree.paths for name in _OTHER_MANIFESTS)
    if any(x.startswith("requirements/") for x in tree.paths) or (
        not folders
        and not is_other
        and any(map(checks.TEST_FILE.fullmatch, tree.paths))
    ):
        folders.add(".")
    return sorted(folders, key=lambda x: (x != ".", x.count("/"), x))


def _roots(tree: Tree, notes: list[str]) -> list[_Root]:
    roots: list[_Root] = []
    for folder in _candidates(tree):
        paths = _below(tree.paths, folder)
        outer = next((x for x in reversed(roots) if paths[0] in x.paths), None)
        if outer and folder in outer.members:
            continue
        # Inside a project, only a package that has tests of its own is another one.
        if outer and _is_project(outer):
            names = {path_in(folder, x) for x in ("pyproject.toml", "setup.py")}
            if not names & set(paths):
                continue
            if not any(map(checks.TEST_FILE.fullmatch, paths)):
                notes.append(
                    f"The Python package in {folder} has no tests, so it is no project."
                )
                continue
        package = Package(tree, folder)
        if outer and _is_project(outer) and not package.name and package.build is None:
            continue
        roots.append(
            _Root(package, locks.read(tree, folder), _members(tree, package), paths)
        )
        if outer:
            outer.paths = sorted(set(outer.paths) - set(paths))
    return [x for x in roots if x.test_files or _is_project(x)]


def _is_project(root: _Root) -> bool:
    """As opposed to a folder with the settings of a linter."""
    package = root.package
    has_needs = any(package.lists.values()) or any(_requirement_files(root))
    has_code = any(path.endswith((".py", ".pyi", ".pyx")) for path in root.paths)
    return bool(
        package.name or package.build or root.members or (has_needs and has_code)
    )


def _requirement_files(root: _Root) -> Iterator[tuple[str, str]]:
    """Each one's purpose, as its name gives it, and its path."""
    prefix = f"{root.package.folder}/".removeprefix("./")
    for path in root.paths:
        found = _REQUIREMENTS.fullmatch(path.removeprefix(prefix))
        if found and not (path.endswith(".in") and f"{path[:-3]}.txt" in root.paths):
            yield "-".join(filter(None, found.groups())).lower(), path


def _add_for(wanted: Wanted, root: _Root, purposes: Sequence[str]) -> bool:
    """Adds the lists and the files of those names, and says whether there are any."""
    has_any = False
    for package in (
        wanted.local[x]
        for x in [root.package.folder, *root.members]
        if x in wanted.local
    ):
        for name in package.lists:
            if name[6:] in purposes and name != MAIN and package.lists[name]:
                wanted.add_list(package, name)
                has_any = True
    for purpose, path in _requirement_files(root):
        if purpose in purposes:
            wanted.add_file(root.package, path)
            has_any = True
    return has_any


def _add_required(
    tree: Tree, wanted: Wanted, root: _Root, test: checks.Found | None
) -> None:
    package = root.package
    # A member is named by others, so all must be known before any list is followed.
    for member in [package, *filter(None, map(wanted.package_at, root.members))]:
        wanted.add_list(member, MAIN)
    # Beside a manifest, requirements.txt has pins or tools, which tox may choose otherwise.
    if not root.lock.path and not (package.lists.get(MAIN) and test and test.needs):
        has_file = _add_for(wanted, root, _FOR_RUNNING)
        if package.has_dynamic_needs and not has_file:
            root.notes.append(
                f"Only running {package.files[-1]} could list its dependencies, so some may "
                "be missing. A requirements.txt beside it would be used."
            )
    wanted.is_strict = False
    if test and test.needs:
        wanted.add_lines(package, test.needs)
    # What tox or nox installs for the tests is enough for them.
    if test and "pytest" not in wanted.names:
        wanted.is_strict = True
        has_list = _add_for(wanted, root, _FOR_TESTS)
        wanted.is_strict = False
        if not has_list:
            _add_for(wanted, root, _FOR_DEVELOPMENT)
    if test and test.program:
        wanted.requirements.add(test.program)
        names = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
        texts = "\n".join(tree.text(path_in(package.folder, x)) or "" for x in names)
        given = " ".join(re.findall(r"(?m)^addopts *=.*(?:\n[ \t].*)*", texts))
        wanted.requirements |= {v for k, v in _PLUGINS.items() if re.search(k, given)}


def _pinned(wanted: Wanted, lock: locks.Lock) -> set[str]:
    declared = (
        Declared.of(Requirement(x)) for x in wanted.requirements | wanted.constraints
    )
    return {x.name for x in declared if x.pin} | {pin.name for pin in lock.pins}


def _add_optional(
    wanted: Wanted,
    root: _Root,
    test: checks.Found | None,
    linters: Iterator[checks.Found],
) -> list[checks.Found]:
    """Adds what a developer would have. Returns the linters that can be checks."""
    package = root.package
    for name in package.default_groups:
        if "doc" not in name:
            wanted.add_list(package, name)
    wanted.add_lines(package, test.ci_needs if test else [])
    kept: dict[str, checks.Found] = {}
    for linter in linters:
        trial = wanted.copy()
        trial.add_lines(package, linter.needs)
        # Each release of a linter finds new faults, so it must be the one that CI has.
        is_usable = linter.program in trial.names & _pinned(trial, root.lock)
        if is_usable and kept.setdefault(linter.check.name, linter) is linter:
            wanted.add_lines(package, linter.needs)
    return list(kept.values())


def _plain(lines: Sequence[str]) -> list[str]:
    return sorted({str(x) for x in map(parse_plain, map(str.strip, lines)) if x})


def _installed_packages(root: _Root, wanted: Wanted) -> list[dict[str, Any]]:
    package, lock = root.package, root.lock
    # uv installs only a project that says how it is built.
    is_virtual = lock.manager == "uv" and not table(package.pyproject, "tool.uv").get(
        "package"
    )
    return [
        {
            "folder": posixpath.relpath(x.folder, package.folder),
            "name": x.name,
            "build": _plain(backends.for_editable(x.build, x.backend)),
            "may_fail": x.may_not_build,
        }
        for x in wanted.local.values()
        if x.build is not None
        and not (x is package and is_virtual and "build-system" not in x.pyproject)
    ]


def _compilers(tree: Tree, root: _Root, wanted: Wanted) -> list[str]:
    code = [
        x for x in root.paths if not re.search(r"(^|/)(docs?|tests?|examples?)/", x)
    ]
    texts = (tree.text(path) or "" for x in wanted.local.values() for path in x.files)
    compiles = any(map(backends.COMPILES.search, texts))
    return backends.compilers(code) if compiles else []


def _project(tree: Tree, root: _Root, minor: int, choices: version.Choices) -> Project:
    package, lock = root.package, root.lock
    finder = checks.Finder(tree, package, minor)
    test = finder.test(root.test_files)
    wanted = Wanted(tree, package, minor)
    _add_required(tree, wanted, root, test)
    required = set(wanted.requirements)
    linters = _add_optional(wanted, root, test, finder.linters())
    if wanted.foreign:
        root.notes.append(
            "These are not installed, since they come from Git, a URL or outside the "
            f"repository, which a fetch may not follow: {listed(wanted.foreign, 8)}. Tests "
            "that import them will fail, unless the setting `packages` has them from conda."
        )
    local = _installed_packages(root, wanted)
    builds = {
        canonicalize_name(Requirement(x).name) for each in local for x in each["build"]
    }
    options = {
        "required": sorted(required),
        "optional": sorted(wanted.requirements - required),
        "constraints": _plain([*wanted.constraints, *package.constraints]),
        "overrides": _plain(package.overrides),
        "pins": [list(pin) for pin in sorted([*lock.pins, *wanted.pins])],
        "local": local,
        # For `bump`, which must not propose a release that has left this one behind.
        "oldest_python": f"3.{choices.oldest}",
        "own_names": sorted(x.name for x in wanted.local.values() if x.name),
    }
    toolchains = [choices.toolchain(minor), *_compilers(tree, root, wanted)]
    count = plural(len(wanted.names), "requirement")
    how = f"at the versions in {lock.path}" if lock.path else "with no lock file"
    manifests = [*package.files, lock.path, *wanted.files]
    return Project(
        Needs(package.folder, lock.manager, toolchains, "python", options=options),
        list(dict.fromkeys(filter(None, manifests))),
        f"{count}, {how}",
        [each.check for each in [test, *linters] if each],
        root.notes,
        builds_with=["cargo"] if builds & backends.FOR_RUST else [],
    )


def find(tree: Tree) -> list[Project]:
    notes: list[str] = []
    roots = _roots(tree, notes)
    if roots:
        roots[0].notes += notes
    every = [version.choices(tree, x.package, x.lock, x.notes) for x in roots]
    return [
        _project(tree, root, minor, choices)
        for root, choices, minor in zip(
            roots, every, version.common(every), strict=True
        )
    ]
