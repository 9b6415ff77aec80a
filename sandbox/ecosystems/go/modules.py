"""Finds a repository's Go modules, and what they need. They make one project together,
because a sandbox has one module cache."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sandbox import plural
from sandbox.ecosystems.building import Check, Needs, Project, SetupError, Tree
from sandbox.ecosystems.go.go_mod import directives
from sandbox.ecosystems.workflows import in_each, newest_in_ci

BUILD = "go build -o /dev/null ./..."
# The first release to understand `toolchain` lines. It builds all older modules.
_OLDEST = (1, 21)
_LOCAL = re.compile(r"\.\.?(/|$)|/")
# The go command itself leaves these folders out of "./...".
_IGNORED = re.compile(r"(^|/)(testdata|vendor|[._][^/]+)/")


def _at(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def _version(text: str) -> tuple[int, ...]:
    found = re.match(r"(?:go)?(1\.\d{1,4}(\.\d{1,4})?)", text)
    return tuple(map(int, found[1].split("."))) if found else ()


@dataclass
class _File:
    """A go.mod or a go.work."""

    path: str
    name: str = ""
    go: tuple[int, ...] = ()
    toolchain: tuple[int, ...] = ()
    required: set[str] = field(default_factory=set)
    # Folders from the repository's root: a workspace's, and by the module they replace.
    used: list[str] = field(default_factory=list)
    replaced: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path) or "."


def _read(tree: Tree, path: str) -> _File:
    file = _File(path)
    try:
        for _, verb, words in directives(tree.text(path) or ""):
            match verb, words:
                case "module", [name]:
                    file.name = name
                case "go", [version]:
                    file.go = _version(version)
                case "toolchain", [version]:
                    file.toolchain = _version(version)
                case "require", [name, _]:
                    file.required.add(name)
                case "use", [folder]:
                    file.used.append(_at(file.folder, folder))
                case "replace", [name, *_, "=>", folder] if _LOCAL.match(folder):
                    file.replaced[name] = _at(file.folder, folder)
    except ValueError as error:
        raise SetupError(f"{path} will not parse: {error}.") from None
    return file


class Modules:
    """The go.mod and go.work files that were added, and all that they reach."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.paths = tree, set(tree.paths)
        self.notes: list[str] = []
        # By path. Those that the go command will read.
        self.files: dict[str, _File] = {}
        # The folders to download in, and the modules to check.
        self.roots: list[str] = []
        self.modules: list[str] = []
        self.remote: set[str] = set()
        self.sources = [x for x in tree.paths if x.endswith(".go")]
        self.tested = {
            self._owner(path, "go.mod")
            for path in self.sources
            if path.endswith("_test.go") and not _IGNORED.search(path)
        }

    def _owner(self, path: str, name: str) -> str | None:
        """The nearest folder above the path that has a file of this name."""
        while path:
            path = posixpath.dirname(path)
            if _at(path, name) in self.paths:
                return path or "."
        return None

    def _members(self, top: _File) -> Iterator[_File]:
        for folder in top.used:
            if _at(folder, "go.mod") not in self.paths:
                raise SetupError(
                    f"{top.path} uses {folder}, which has no tracked go.mod."
                )
            yield _read(self.tree, _at(folder, "go.mod"))

    def add(self, path: str) -> None:
        top = _read(self.tree, path)
        members = list(self._members(top)) or [top]
        files = {file.path: file for file in (top, *members)}
        required = {name for file in members for name in file.required}
        if _at(top.folder, "vendor/modules.txt") not in self.paths:
            local = {file.name for file in members}
            for file in (top, *members):
                for name, folder in file.replaced.items():
                    if (target := _at(folder, "go.mod")) in self.paths:
                        local.add(name)
                        files.setdefault(target, _read(self.tree, target))
                    elif name in required:
                        raise SetupError(
                            f"{file.path} replaces {name} with {folder}, which is not "
                            "a module in this repository."
                        )
            if remote := {x for file in files.values() for x in file.required} - local:
                self.remote |= remote
                self.roots.append(top.folder)
        self.files |= files
        self.modules += [x.folder for x in members if x.folder not in self.modules]

    def add_all(self) -> None:
        for folder in self.tree.folders_with("go.work"):
            self.add(_at(folder, "go.work"))
        for folder in self.tree.folders_with("go.mod"):
            path, is_first = _at(folder, "go.mod"), not self.modules
            # A further module with no tests usually only lists tools.
            is_wanted = folder == "." or folder in self.tested or not self.tested
            if folder in self.modules or not is_wanted:
                continue
            if self._owner(path, "go.work"):
                self.notes.append(f"{path} is left out, since go.work does not use it.")
                continue
            try:
                self.add(path)
            except SetupError as error:
                if is_first:
                    raise
                self.notes.append(f"{error} That module is left out.")

    def toolchains(self) -> list[str]:
        """The release that it names or tests with, and otherwise the newest."""
        lowest = max(_OLDEST, *(file.go for file in self.files.values()))
        named = max(file.toolchain for file in self.files.values())
        series = (named or newest_in_ci(self.tree, "go(lang)?"))[:2]
        # This build has no compiler of its own, and does cgo with the image's.
        spec = f"go-nocgo>={'.'.join(map(str, lowest))}"
        if len(series) == 2 and series >= lowest[:2]:
            spec += f",<{series[0]}.{series[1] + 1}"
        packages = {posixpath.dirname(path) for path in self.sources}
        has_cxx = any(
            path.endswith((".cc", ".cpp", ".cxx"))
            and posixpath.dirname(path) in packages
            for path in self.tree.paths
        )
        return [spec, "gxx"] if has_cxx else [spec]

    def main_check(self) -> Check:
        origin = next(iter(self.files))
        if tested := [folder for folder in self.modules if folder in self.tested]:
            command = in_each(tested, "go test -count=1 ./...")
            return Check("test", command, origin, runs_tests=True)
        command = in_each(self.modules, BUILD)
        return Check("build", command, origin)

    def left_unbuilt(self) -> list[str]:
        """The modules that the main check passes over."""
        untested = [folder for folder in self.modules if folder not in self.tested]
        return untested if untested != self.modules else []

    def checks(self) -> list[Check]:
        checks = [self.main_check()]
        tested = [folder for folder in self.modules if folder in self.tested]
        for file, _, command in self.tree.ci_commands():
            if re.search(r"(^|\s)go vet\b", command):
                vet = in_each(tested or self.modules, "go vet ./...")
                return [*checks, Check("vet", vet, file)]
        return checks


def find(tree: Tree) -> list[Project]:
    found = Modules(tree)
    found.add_all()
    if not found.modules:
        return []
    sums = (x.removesuffix(".mod") + ".sum" for x in found.files)
    manifests = [*found.files, *(path for path in sums if path in found.paths)]
    is_vendored = any(file.required for file in found.files.values())
    needs = Needs(
        ".",
        "go",
        found.toolchains(),
        "go" if found.roots else "",
        {path: tree.text(path) or "" for path in manifests if found.roots},
        {"roots": found.roots},
    )
    dependencies = "all in the repository" if is_vendored else "no dependencies"
    if found.remote:
        dependencies = f"{plural(len(found.remote), 'module')}, from go.mod"
    return [Project(needs, manifests, dependencies, found.checks(), found.notes)]
