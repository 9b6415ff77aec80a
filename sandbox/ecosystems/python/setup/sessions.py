"""Reads the environments of tox and the sessions of nox, without running either."""

import ast
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.python.setup import setup_py
from sandbox.ecosystems.python.setup.package import Package, path_in, table

_MAX_NAMES = 500
_MAX_TEXT = 20_000
# Factors of environments that test unusual versions of the dependencies.
_UNUSUAL = re.compile(r"min|low|old|main|master|dev|latest|pre|nightly|pypy|stress")
# What could not be substituted, and the tools that only install the rest.
_NOT_NEEDED = re.compile(r"\{|^(poetry|pdm|pipenv)(?![\w-])")
# In a script: the folder of a program, and the script's own arguments.
_PASSED_ON = re.compile(r'^\$\{\w+\}(?=\w)|"?\$\{?[@*]\}?"?')
_ROOT = ("toxinidir", "toxroot", "tox_root")
_PLACES = {
    **dict.fromkeys(("envpython", "env_python"), "python"),
    "/": "/",
    ":": ":",
}


@dataclass
class Session:
    """Commands, with what they need."""

    origin: str
    commands: list[list[str]] = field(default_factory=list)
    # Lines of a requirements file, as in package.py.
    needs: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = "."


def split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def expanded(text: str) -> list[str]:
    """The names in a list such as "py{38,39}-a, py3{10-12}"."""
    names = re.findall(r"(?:\{[^{}]*\}|[^\s,{}])+", text[:_MAX_TEXT])
    done: list[str] = []
    while names and len(done) < _MAX_NAMES:
        name = names.pop(0)
        if not (group := re.search(r"\{([^{}]*)\}", name)):
            done.append(name)
            continue
        choices = [x.strip() for x in group[1].split(",")]
        if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", group[1]):
            choices = [str(x) for x in range(int(span[1]), int(span[2]) + 1)]
        names[:0] = (name.replace(group[0], x, 1) for x in choices or [""])
    return done


def _holds(condition: str, name: str) -> bool:
    factors = set(name.split("-"))
    return any(
        all((x.lstrip("!") in factors) != x.startswith("!") for x in choice.split("-"))
        for choice in expanded(condition)
    )


class Tox:
    def __init__(self, tree: Tree, package: Package) -> None:
        self.origin, self._tree, self._folder = "", tree, package.folder
        # As in the INI format, with a list or a table for a value that came from TOML.
        self._sections: dict[str, dict[str, Any]] = {}
        for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
            text = tree.text(path := path_in(package.folder, name))
            with suppress(ValueError, TypeError, AttributeError):
                sections = self._parse(name, text or "", package)
                if not self.origin and any(x.startswith("testenv") for x in sections):
                    self.origin, self._sections = path, sections

    @staticmethod
    def _parse(name: str, text: str, package: Package) -> dict[str, dict[str, Any]]:
        if not name.endswith(".toml"):
            return setup_py.parse_ini(text)
        own = name == "tox.toml"
        data = tomllib.loads(text) if own else table(package.pyproject, "tool.tox")
        if "legacy_tox_ini" in data or not data:
            return setup_py.parse_ini(data.get("legacy_tox_ini", ""))
        envs = {f"testenv:{k}": dict(v) for k, v in table(data, "env").items()}
        return envs | {"tox": data, "testenv": table(data, "env_run_base")}

    def _substituted(self, text: str, name: str, root: str) -> str:
        def value(found: re.Match[str]) -> str:
            key, _, default = found[1].partition(":")
            if other := re.fullmatch(r"\[(.+)\](\w+)", found[1]):
                given = self._sections.get(other[1], {}).get(other[2], "")
                return "\n".join(self._lines(str(given), name))
            if key in ("posargs", "env"):
                return default if key == "posargs" else default.partition(":")[2]
            return root if key in _ROOT else _PLACES.get(found[1], found[0])

        text = re.sub(r"\{env_?bin_?dir\}/| \[\](?= |$)", " ", text)
        for _ in range(3):
            text = re.sub(r"\{([^{}]*)\}", value, text[:_MAX_TEXT])
        return text

    @staticmethod
    def _lines(text: str, name: str) -> Iterator[str]:
        for line in text.replace("\\\n", " ").split("\n"):
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            conditional = re.fullmatch(r"([\w{}.,! -]+?) *:(?:\s+(.*))?", line)
            if not conditional or re.search(r"(?<!,) ", conditional[1]):
                yield line
            elif _holds(conditional[1], name):
                yield conditional[2] or ""

    def _values(self, name: str, *keys: str, root: str = ".") -> list[str]:
        """`root` is the way to the project's folder."""
        titles = [
            x for x in self._sections if x[:8] == "testenv:" and name in expanded(x[8:])
        ]
        sections = (self._sections.get(x, {}) for x in [*titles, "testenv"])
        given = next((x[key] for x in sections for key in keys if key in x), "")
        if isinstance(given, dict):
            given = [f"{k}={v}" for k, v in given.items() if isinstance(v, str)]
        if isinstance(given, list):
            given = "\n".join(map(_toml_line, given))
        text = self._substituted("\n".join(self._lines(str(given), name)), name, root)
        return [line.strip() for line in text.split("\n") if line.strip()]

    def session(self, name: str) -> Session:
        def names(*keys: str) -> list[str]:
            return re.findall(r"[\w.-]+", " ".join(self._values(name, *keys)))

        needs = [x for x in self._values(name, "deps") if not _NOT_NEEDED.search(x)]
        needs += [f".[{x}]" for x in names("extras")]
        needs += [f"--group {x}" for x in names("dependency_groups")]
        folder = posixpath.normpath(
            [*self._values(name, "changedir", "change_dir"), "."][0]
        )
        # Often it is an empty one, so that only the installed package can be imported.
        prefix = f"{path_in(self._folder, folder)}/"
        if not any(path.startswith(prefix) for path in self._tree.paths):
            folder = "."
        root = "." if folder == "." else posixpath.relpath(".", folder)
        pairs = (
            x.partition("=") for x in self._values(name, "setenv", "set_env", root=root)
        )
        commands = [
            *self._values(name, "commands_pre", root=root),
            *self._values(name, "commands", root=root),
        ]
        return Session(
            self.origin,
            [split(x) for x in commands if not x.startswith("-")],
            needs,
            {k.strip(): v.strip() for k, _, v in pairs},
            folder,
        )

    def test_sessions(self, minor: int) -> Iterator[Session]:
        """Those that may run the tests on that Python, the likeliest first."""
        top = self._sections.get("tox") or self._sections.get("tox:tox", {})
        given = top.get("envlist") or top.get("env_list", "")
        text = (
            "\n".join(map(_toml_line, given)) if isinstance(given, list) else str(given)
        )
        names = expanded(re.sub(r"#.*", "", text))
        names.sort(key=lambda x: bool(_UNUSUAL.search(x)))
        own = re.compile(rf"(?<![^-])(py)?3\.?{minor}(?![^-])")
        likely = [
            *filter(own.search, names),
            f"py3{minor}",
            "test",
            "tests",
            *names[:20],
        ]
        yield from map(self.session, dict.fromkeys(likely) if self.origin else ())


def _toml_line(item: Any) -> str:
    """A command's tables stand for arguments that the caller may give."""
    if not isinstance(item, list):
        return item if isinstance(item, str) else ""
    words = (x.get("default", []) if isinstance(x, dict) else x for x in item)
    return shlex.join(x for each in words for x in setup_py.requirement_lines(each))


def shell_script(tree: Tree, path: str) -> Session:
    """Only the lines that are not indented, since the others depend on a condition."""
    session, text = Session(path), (tree.text(path) or "")[:_MAX_TEXT]
    if not (path.endswith(".sh") or re.match(r"#!.*sh\b", text)):
        return session
    for line in re.findall(r"(?m)^[^\s#].*", text.replace("\\\n", " ")):
        words = split(_PASSED_ON.sub("", line))
        if words[:1] == ["cd"]:
            break
        if words[:1] == ["export"]:
            session.variables |= dict(x.partition("=")[::2] for x in words[1:])
        else:
            session.commands.append(words)
    return session


def nox_sessions(tree: Tree, folder: str) -> dict[str, Session]:
    """What a session does only under a condition is left out."""
    module = setup_py.parse_python(
        tree.text(path := path_in(folder, "noxfile.py")) or ""
    )
    names = setup_py.assignments(module.body) if module else {}
    return {
        node.name: _nox_session(path, node, names)
        for node in (module.body if module else ())
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }


def _nox_session(path: str, node: ast.FunctionDef, names: Mapping[str, Any]) -> Session:
    session, known = Session(path), {**names, **setup_py.assignments(node.body)}
    for call in (x.value for x in node.body if isinstance(x, ast.Expr)):
        if not isinstance(call, ast.Call):
            continue
        values = setup_py.evaluate(ast.List(call.args), known)
        words = [x for x in values if isinstance(x, str)]
        # Groups that are looked up in pyproject.toml, as nox's manual shows.
        for inner in (x for x in ast.walk(call) if isinstance(x, ast.Call)):
            if setup_py.called_name(inner) == "dependency_groups":
                groups = setup_py.evaluate(ast.List(inner.args[1:]), known)
                session.needs += [f"--group {x}" for x in groups if isinstance(x, str)]
        if setup_py.called_name(call) == "install":
            session.commands.append(["pip", "install", *words])
        elif setup_py.called_name(call) in ("run", "run_install", "run_always"):
            session.commands.append(words)
    return session
