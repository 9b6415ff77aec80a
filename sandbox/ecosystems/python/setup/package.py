"""Reads the manifests of one folder.

Every list of requirements becomes lines of a requirements file, in which `--group NAME`
stands for one of the folder's dependency groups.
"""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from packaging.utils import canonicalize_name

from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.python.archives import DEFAULT_BUILD
from sandbox.ecosystems.python.manifests import (
    MAIN,
    poetry_requirements,
    requirement_lists,
)
from sandbox.ecosystems.python.pyproject import poetry_marker
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.setup import setup_py
from sandbox.wording import one_line

_LOCATIONS = {"git", "url", "path", "file", "workspace"}


def path_in(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def label(kind: str, name: str) -> str:
    """Of a list, where `kind` is "extra" or "group"."""
    return f"{kind} {canonicalize_name(name.strip())}"


def table(data: Mapping[str, Any], path: str) -> dict[str, Any]:
    """Such as "tool.uv". Empty if it is absent."""
    for key in path.split("."):
        data = data.get(key, {})
    return dict(data)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Names the file in whatever goes wrong with its content."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} will not parse: {one_line(str(error))}.") from None
    except (AttributeError, TypeError, KeyError) as error:
        raise SetupError(f"{path} has a value of the wrong form ({error}).") from None


class Package:
    def __init__(self, tree: Tree, folder: str) -> None:
        self.folder, self.name, self.python = folder, "", ""
        self.files: list[str] = []
        self.pyproject: dict[str, Any] = {}
        # By MAIN or `label`.
        self.lists: dict[str, list[str]] = {}
        # Those that its own package manager installs unasked.
        self.default_groups = ["group dev"]
        # The tables of the dependencies that do not come from an index.
        self.sources: dict[str, dict[str, Any]] = {}
        self.constraints: list[str] = []
        self.overrides: list[str] = []
        self.members: list[str] = []
        self.non_members: list[str] = []
        # What builds it. None if it is not installed.
        self.build: list[str] | None = None
        self.backend = ""
        # If its build fails, its folder is put on the path instead.
        self.may_not_build = False
        # Only running its build could list its dependencies.
        self.has_dynamic_needs = False

        for name, read in (
            ("pyproject.toml", self._read_pyproject),
            ("setup.cfg", lambda x: self._read_setup(setup_py.setup_cfg_arguments(x))),
            ("setup.py", self._read_setup_py),
            ("Pipfile", self._read_pipfile),
        ):
            if (text := tree.text(path := path_in(folder, name))) is not None:
                self.files.append(path)
                with reading(path):
                    read(text)
        if table(self.pyproject, "tool.uv").get("package") is False:
            self.build = None

    def _add(self, name: str, lines: Any) -> None:
        if not isinstance(lines, list) or not all(isinstance(x, str) for x in lines):
            raise TypeError(f"{name} is not a list of requirements")
        name = name if name == MAIN else label(*name.split(" ", 1))
        self.lists.setdefault(name, []).extend(lines)

    def _read_pyproject(self, text: str) -> None:
        self.pyproject = data = tomllib.loads(text)
        project, poetry = table(data, "project"), table(data, "tool.poetry")
        self.name = canonicalize_name(project.get("name") or poetry.get("name", ""))
        self.python = str(
            project.get("requires-python")
            or table(poetry, "dependencies").get("python", "")
        )
        for name, items in requirement_lists(data):
            if isinstance(items, list):
                items = [
                    f"--group {x['include-group']}" if isinstance(x, dict) else x
                    for x in items
                ]
            self._add(name, items)
        self._read_uv(table(data, "tool.uv"))
        self._read_poetry(poetry)
        self._read_other_tools()

        system = table(data, "build-system")
        self.backend = str(system.get("build-backend", ""))
        if self.name and poetry.get("package-mode") is not False:
            self.build = ["poetry-core"] if poetry else list(DEFAULT_BUILD)
            self.may_not_build = not system
        if "requires" in system and (self.build or not poetry):
            self.build = [x.strip() for x in system["requires"]]
            # `poetry new` writes this table for applications too, and others copy it.
            # With no settings, Hatchling builds only a folder of the project's name.
            is_bare = self.backend == "hatchling.build" and not table(
                data, "tool.hatch"
            )
            self.may_not_build = not self.name or bool(poetry) or is_bare
        for hooks in ("tool.hatch.build.hooks", "tool.hatch.build.targets.wheel.hooks"):
            for hook in table(data, hooks).values():
                if self.build and hook.get("enable-by-default", True):
                    self.build += [x.strip() for x in hook.get("dependencies", [])]
        is_dynamic = "dependencies" in project.get("dynamic", [])
        self.has_dynamic_needs = is_dynamic and not self.lists[MAIN]

    def _read_uv(self, uv: Mapping[str, Any]) -> None:
        groups = uv.get("default-groups", ["dev"])
        if groups == "all":
            groups = list(table(self.pyproject, "dependency-groups"))
        self.default_groups = [label("group", name) for name in groups]
        self.constraints = [x.strip() for x in uv.get("constraint-dependencies", [])]
        self.overrides = [
            x for x in uv.get("override-dependencies", []) if isinstance(x, str)
        ]
        workspace = table(uv, "workspace")
        self.members = [path_in(self.folder, x) for x in workspace.get("members", [])]
        self.non_members = [
            path_in(self.folder, x) for x in workspace.get("exclude", [])
        ]
        for name, given in table(uv, "sources").items():
            for source in given if isinstance(given, list) else [given]:
                if _LOCATIONS & source.keys():
                    self.sources[canonicalize_name(name)] = source

    def _read_poetry(self, poetry: Mapping[str, Any]) -> None:
        extras = {
            label("extra", extra): set(map(canonicalize_name, names))
            for extra, names in table(poetry, "extras").items()
        }
        # Beside the standard list, Poetry's only says where those come from.
        is_standard = bool(self.lists[MAIN])
        for name, given, spec in poetry_requirements(self.pyproject):
            package = canonicalize_name(given)
            if _LOCATIONS & spec.keys():
                self.sources[package] = spec
            version = spec.get("version", "")
            # A requirement cannot say "or", so it keeps the lowest bound.
            if "|" in version:
                lowest = re.search(r"\d[\d.]*\d|\d", version)
                version = f">={lowest[0]}" if lowest else ""
            declared = Declared(package, version, extras=tuple(spec.get("extras", [])))
            line = declared.line(frozenset())
            if marker := poetry_marker(spec):
                line += f"; {marker}"
            if spec.get("optional") and name == MAIN:
                for extra in (x for x in extras if package in extras[x]):
                    self._add(extra, [line])
            elif name != MAIN or not is_standard:
                self._add(name, [line])
        for name, group in table(poetry, "group").items():
            included = group.get("include-groups", [])
            self._add(f"group {name}", [f"--group {x}" for x in included])
            if not group.get("optional"):
                self.default_groups.append(label("group", name))

    def _read_other_tools(self) -> None:
        tools = table(self.pyproject, "tool")
        for name, lines in table(tools, "pdm.dev-dependencies").items():
            self._add(f"group {name}", lines)
            self.default_groups.append(label("group", name))
        for name, env in table(tools, "hatch.envs").items():
            if name in ("default", "test", "tests", "hatch-test"):
                lines = env.get("dependencies", []) + env.get("extra-dependencies", [])
                lines += [f".[{extra}]" for extra in env.get("features", [])]
                own = "group dev" if name == "default" else "group test"
                self._add(own, [x for x in lines if "{" not in x])
        flit = table(tools, "flit.metadata")
        self._add(MAIN, flit.get("requires", []))
        for name, lines in table(flit, "requires-extra").items():
            self._add(f"extra {name}", lines)

        dynamic = table(tools, "setuptools.dynamic")
        files = {
            f"extra {k}": v for k, v in table(dynamic, "optional-dependencies").items()
        }
        for name, given in (files | {MAIN: table(dynamic, MAIN)}).items():
            paths = given.get("file", [])
            self._add(name, [f"-r {x}" for x in setup_py.requirement_lines(paths)])

    def _read_setup_py(self, text: str) -> None:
        self.build = self.build or list(DEFAULT_BUILD)
        # An old script may not run with today's setuptools. Only extensions need it to.
        is_old = "build-system" not in self.pyproject
        self.may_not_build = is_old and "ext_modules" not in text
        self._read_setup(setup_py.setup_arguments(text))
        if is_old:
            self.build += setup_py.implied_build_requirements(text)

    def _read_setup(self, given: Mapping[str, Any]) -> None:
        if not self.name and isinstance(given.get("name"), str):
            self.name = canonicalize_name(given["name"])
            self.build = self.build or list(DEFAULT_BUILD)
        if not self.python and isinstance(given.get("python_requires"), str):
            self.python = given["python_requires"]
        required = given.get("install_requires", [])
        self._add(MAIN, setup_py.requirement_lines(required))
        items = required if isinstance(required, list) else [required]
        if self.lists[MAIN]:
            self.has_dynamic_needs = setup_py.UNKNOWN in items
        elif setup_py.UNKNOWN in items and "project" not in self.pyproject:
            self.has_dynamic_needs = True
        self._add("group test", setup_py.requirement_lines(given.get("tests_require")))
        extras = given.get("extras_require")
        for key, value in extras.items() if isinstance(extras, dict) else ():
            name, _, marker = key.partition(":")
            lines = filter(None, map(str.strip, setup_py.requirement_lines(value)))
            marked = [f"{x}; {marker}" if marker and ";" not in x else x for x in lines]
            self._add(f"extra {name}" if name else MAIN, marked)
        if self.build is not None:
            self.build += setup_py.requirement_lines(given.get("setup_requires"))

    def _read_pipfile(self, text: str) -> None:
        data = tomllib.loads(text)
        if version := table(data, "requires").get("python_version"):
            self.python = self.python or f"=={version}.*"
        for section, name in (("packages", MAIN), ("dev-packages", "group dev")):
            for given, value in table(data, section).items():
                spec = value if isinstance(value, dict) else {"version": value}
                package = canonicalize_name(given)
                if _LOCATIONS & spec.keys():
                    self.sources[package] = spec
                extras = tuple(spec.get("extras", []))
                line = Declared(package, spec.get("version", ""), None, extras).line(
                    frozenset()
                )
                self._add(
                    name, [f"{line}; {spec['markers']}" if "markers" in spec else line]
                )
