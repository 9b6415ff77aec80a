"""Finds how a project runs its tests and its linters."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sandbox.ecosystems import makefile
from sandbox.ecosystems.building import Check, Tree
from sandbox.ecosystems.python.setup import commands, sessions
from sandbox.ecosystems.python.setup.package import Package, path_in
from sandbox.ecosystems.python.setup.sessions import Session

TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
# How many targets, environments and scripts are followed from one place.
_MAX_CALLED = 40


@dataclass(frozen=True)
class Found:
    check: Check
    # The package that has its program, if the project may not have listed one.
    program: str
    # Lines as in package.py: those that it is declared with, and those that CI installs.
    needs: Sequence[str] = ()
    ci_needs: Sequence[str] = ()


class Finder:
    def __init__(self, tree: Tree, package: Package, minor: int) -> None:
        self._tree, self._package, self._minor = tree, package, minor
        self._tox = sessions.Tox(tree, package)
        self._nox = sessions.nox_sessions(tree, package.folder)
        self._makefile, self._rules = makefile.read(tree, package.folder)
        workflows: dict[str, Session] = {}
        for path, folder, command in tree.ci_commands():
            if folder == package.folder:
                own = workflows.setdefault(path, Session(path))
                own.commands.append(sessions.split(command))
        self._workflows = list(workflows.values())

    def _target(self, name: str) -> Session:
        prerequisites, recipe = makefile.rule(self._rules, name) or ([], [])
        lines = (makefile.expand(self._rules, x) for x in recipe if x[0] != "-")
        own = (x for line in lines if "cd " not in line for x in line.split("&&"))
        return Session(
            self._makefile, [["make", *prerequisites], *map(sessions.split, own)]
        )

    def _called(self, words: list[str]) -> Iterator[Session]:
        """The targets, environments or script that a command names."""
        program, rest = commands.program_of(commands.unwrapped(words)[1])
        if program == "uvx":
            program = next((x for x in rest if x in ("tox", "nox")), "")
        chosen = re.findall(
            r" (?:-[es]|--session)[ =]?([\w.,-]+)", " ".join(["", *rest])
        )
        names = list(filter(None, ",".join(chosen).split(",")))[:_MAX_CALLED]
        if program == "make" and not {"-C", "-f"} & set(rest):
            yield from map(self._target, rest[:_MAX_CALLED])
        elif program == "tox" and self._tox.origin:
            yield from map(self._tox.session, names)
        elif program == "nox":
            yield from (self._nox[x] for x in names if x in self._nox)
        elif "/" in (
            name := rest[0] if program in ("bash", "sh") and rest else program
        ):
            yield sessions.shell_script(self._tree, path_in(self._package.folder, name))

    def _steps(
        self, session: Session, seen: list[Session] | None = None
    ) -> Iterator[tuple[Session, list[str]]]:
        """Its commands, with those that they call."""
        seen = seen or [session]
        for words in session.commands:
            yield session, words
            for each in self._called(words) if len(seen) < _MAX_CALLED else ():
                if each.commands and each not in seen:
                    seen.append(each)
                    joined = replace(each, needs=[*session.needs, *each.needs])
                    yield from self._steps(joined, seen)

    def _installed(self, session: Session) -> list[str]:
        """Up to its first run of the tests."""
        lines = []
        for _, words in self._steps(session):
            lines += commands.installed_by(words, self._package)
            if commands.as_test(commands.unwrapped(words)[1]):
                break
        return lines

    def _tests_in(self, outer: Session) -> Iterator[Found]:
        for session, words in self._steps(outer):
            variables, plain = commands.unwrapped(words)
            if command := commands.as_test(plain):
                text = commands.shell_text(
                    session.variables | variables, command, session.folder
                )
                program = "pytest" if "pytest" in command[:3] else ""
                check = Check("test", text, session.origin, runs_tests=True)
                own = [] if session in self._workflows else self._installed(session)
                yield Found(check, program, [*session.needs, *own])

    def test(self, test_files: Sequence[str]) -> Found | None:
        declared = [
            self._tox.test_sessions(self._minor),
            (
                self._nox[x]
                for x in ("tests", "test", "unit", "pytest")
                if x in self._nox
            ),
            map(self._target, ("test", "tests", "pytest", "check")),
        ]
        candidates = (x for each in declared for s in each for x in self._tests_in(s))
        in_ci = [(x, each) for each in self._workflows for x in self._tests_in(each)]
        # CI also runs parts of the tests, which takes more arguments.
        in_ci.sort(key=lambda pair: len(pair[0].check.command.split()))
        found = next(candidates, in_ci[0][0] if in_ci else self._usual(test_files))
        if not found or not in_ci:
            return found
        # A version is likely that of one job in a matrix.
        lines = [
            x for x in self._installed(in_ci[0][1]) if not re.search("[<=>]|doc", x)
        ]
        return replace(found, ci_needs=lines)

    def _usual(self, test_files: Sequence[str]) -> Found | None:
        if not test_files:
            return None
        folder = self._package.folder
        names = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py")
        texts = (self._tree.text(path_in(folder, name)) or "" for name in names)
        uses_pytest = bool(
            re.search(r"pytest[-_]django|DJANGO_SETTINGS", " ".join(texts))
        )
        for name in () if uses_pytest else ("manage.py", "*/manage.py"):
            pattern = re.escape(path_in(folder, name)).replace(r"\*", "[^/]+")
            for path in filter(re.compile(pattern).fullmatch, self._tree.paths):
                place = posixpath.relpath(posixpath.dirname(path) or ".", folder)
                if any(
                    x.startswith(path.removesuffix("manage.py")) for x in test_files
                ):
                    text = commands.shell_text(
                        {}, ["python", "manage.py", "test"], place
                    )
                    return Found(Check("test", text, path, runs_tests=True), "")
        # pytest does not look in a tests.py unless it is told to.
        unseen = [x for x in test_files if re.fullmatch(r"(.*/)?tests?\.py", x)]
        given = unseen[:20] if len(unseen) == len(test_files) else []
        words = [
            "python",
            "-m",
            "pytest",
            *(posixpath.relpath(x, folder) for x in given),
        ]
        text = commands.shell_text({}, words, ".")
        return Found(Check("test", text, test_files[0], runs_tests=True), "pytest")

    def linters(self) -> Iterator[Found]:
        """Only those that CI runs."""
        for workflow in self._workflows:
            for session, words in self._steps(workflow):
                variables, plain = commands.unwrapped(words)
                if linter := commands.as_linter(plain):
                    name, program, command = linter
                    text = commands.shell_text(variables, command, session.folder)
                    needs = [
                        *session.needs,
                        *commands.installed_by(words, self._package),
                    ]
                    yield Found(Check(name, text, session.origin), program, needs)
