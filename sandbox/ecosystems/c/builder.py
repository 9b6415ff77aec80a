"""Builds and tests C and C++. Compilers and libraries are conda packages, so there is
nothing else to fetch."""

import platform
import posixpath
import re
from pathlib import Path

from sandbox.ecosystems.building import Builder, Check, Context, Needs, Project, Tree
from sandbox.ecosystems.c import autotools, cmake, make, meson, packages
from sandbox.ecosystems.c.system import Build, own_paths, path_in
from sandbox.wording import listed

# Of those in one folder, the first that declares tests is used.
_SYSTEMS = (cmake, meson, autotools, make)
_TOOLS = [packages.C_COMPILER, packages.CXX_COMPILER, "binutils", "make", "pkg-config"]
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")
# Other languages' manifests, with the endings of their sources.
_OTHER_LANGUAGES = {
    "Cargo.toml": (".rs",),
    "go.mod": (".go",),
    "package.json": (".js", ".mjs", ".cjs", ".ts"),
    "pyproject.toml": (".py", ".pyx"),
    "setup.py": (".py", ".pyx"),
}
_OTHER_RUNNERS = re.compile(
    r"\b(py\.?test|unittest|tox|nox|(cargo|go|npm|yarn) test)\b"
)


class CBuilder(Builder):
    source_suffixes = _SOURCES

    def find(self, tree: Tree) -> list[Project]:
        if not _count(tree, ".", _SOURCES):
            return []
        if build := _build_of(tree, "."):
            return [_project(".", build)]
        folders = {x for system in _SYSTEMS for x in tree.folders_with(system.FILE)}
        found: dict[str, Build] = {}
        for folder in sorted(folders - {"."}, key=lambda x: (x.count("/"), x)):
            is_inner = not found.keys().isdisjoint(_above(folder))
            if not is_inner and (build := _build_of(tree, folder)):
                found[folder] = build
        return [_project(folder, build) for folder, build in found.items()]

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        sysroot = toolchain / f"{platform.machine()}-conda-linux-gnu/sysroot/usr"
        # The compilers find the prefix's headers and libraries by themselves.
        variables = {"CMAKE_PREFIX_PATH": f"{toolchain}:{sysroot}"}
        if needs.manager == "cmake":
            variables["CMAKE_TOOLCHAIN_FILE"] = str(cmake.offline_file(store))
            # For bundled projects that are older than CMake 4 allows.
            variables["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"
        return variables

    def install(self, needs: Needs, context: Context) -> None:
        if needs.manager == "cmake":
            cmake.write_offline_file(context.toolchain, context.store)
        # conda's GCC puts the prefix before LD_LIBRARY_PATH. The tests of a library that
        # the prefix has too, such as zlib, would then run against the wrong copy.
        for specs in context.toolchain.glob("lib/gcc/*/*/*specs"):
            text = specs.read_text()
            specs.unlink()  # It may be a hard link.
            specs.write_text(text.replace("-disable-new-dtags", "-enable-new-dtags"))


def _build_of(tree: Tree, folder: str) -> Build | None:
    builds = [x for system in _SYSTEMS if (x := system.read(tree, folder))]
    builds.sort(key=lambda build: not build.test)
    return builds[0] if builds and _is_c_project(tree, folder, builds[0]) else None


def _above(folder: str) -> list[str]:
    return [str(each) for each in Path(folder).parents]


def _count(tree: Tree, folder: str, endings: tuple[str, ...]) -> int:
    return sum(path.endswith(endings) for path in own_paths(tree, folder))


def _is_c_project(tree: Tree, folder: str, build: Build) -> bool:
    """Not so for another language's helper Makefile, extension or bundled library."""
    sources = _count(tree, folder, _SOURCES)
    rivals = [
        (place, endings)
        for place in (folder, *_above(folder))
        for name, endings in _OTHER_LANGUAGES.items()
        if path_in(place, name) in tree.paths and _count(tree, place, endings)
    ]
    if not rivals:
        return sources > 0
    if not build.test or sources <= max(_count(tree, folder, x) for _, x in rivals):
        return False
    if build.manager == "make" and _OTHER_RUNNERS.search(tree.text(build.origin) or ""):
        return False
    # A library that was copied in brings its licence.
    return all(place == folder for place, _ in rivals) or not any(
        posixpath.dirname(path) == folder
        and re.match(r"(?i)licen[cs]e|copying", posixpath.basename(path))
        for path in tree.paths
    )


def _project(folder: str, build: Build) -> Project:
    tools = {re.split("[<>=]", each)[0] for each in build.tools}
    libraries = packages.for_libraries(build.libraries, build.name)
    notes = []
    if missing := packages.unknown(build.required, build.name):
        notes.append(
            f"{build.origin} may need {listed(missing, 8)}, and a build cannot download. "
            "The setting `packages` adds conda packages."
        )
    if build.test:
        check = Check("test", build.test, build.origin, runs_tests=True)
    else:
        check = Check("build", build.build, build.origin)
        notes.append(
            f"No tests were found in {build.origin}, so the check only builds. "
            "The setting `test` names a command that runs them."
        )
    return Project(
        Needs(
            folder, build.manager, [*_TOOLS, *build.tools, *sorted(libraries - tools)]
        ),
        [build.origin],
        f"{listed(libraries)}, from conda" if libraries else "no dependencies",
        [check],
        notes,
    )


BUILDER = CBuilder()
