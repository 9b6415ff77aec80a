"""Finds a project's checks among its scripts."""

import posixpath
import re
import shlex
from graphlib import CycleError, TopologicalSorter

from sandbox.ecosystems.building import Check, Tree
from sandbox.ecosystems.npm import SOURCE_SUFFIXES
from sandbox.ecosystems.npm.setup.packages import Package, at, strings
from sandbox.ecosystems.workflows import in_each

_TEST_SCRIPTS = (
    "test",
    "test:ci",
    "test-ci",
    "ci:test",
    "test:run",
    "test:unit",
    "tests",
)
_BUILD_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublishOnly")
_PLACEHOLDER = re.compile(
    r"""\s*+((echo\b("[^"]*"|'[^']*'|[^&;|"'])*+|exit \d|true|:)\s*+(&&|;|$)\s*+)*+"""
)
_WATCH = re.compile(
    r"\s--watch(All)?(=true)?(?=\s|$)(?!\s+false)|(?<=\bvitest)\s+(watch|dev|--ui)\b"
    r"|(?:(?<=\bmocha)|(?<=\bvitest)|(?<=\bava))\s+-w\b"
)
_GIT_HOOKS = re.compile(r"husky|git-?hooks|lefthook|hooksPath|\bpre-commit\b")
_FINISHES_INSTALL = re.compile(
    r"patch-package|ts-patch|svelte-kit sync|nux[it] prepare"
)
_INSTALLS_MORE = re.compile(
    r"\b(npm|pnpm|yarn|playwright|cypress|lerna)\b[^&;|]* (install|i|ci|bootstrap)\b"
    r"|collective"
)
_STATIC = re.compile(r"lint|type|tsc|\bcheck\b", re.IGNORECASE)
_NOT_A_CHECK = re.compile(r"fix|write|build|gen|commit|audit|outdated|links?\b")
_SCRIPT_CALL = re.compile(
    r"(?:npm run(?:-script)?|(?:pnpm|yarn)(?: run)?)(?: -s| --silent)? ([\w:.-]+)(?: --if-present)?"
)
_TOOL_CALL = re.compile(
    r"(?:npx|pnpm(?: exec)?|yarn(?: exec)?) ((tsc|vue-tsc|eslint)\b.*)"
)
_TEST_FILE = re.compile(r"(^|/)(tests?|specs?|__tests__)[/.-]|[._-](test|spec)\.")
_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*['"]([^'"\n]+)['"]""")
_LOCAL_PROGRAMS = 'export PATH="$PWD/node_modules/.bin:$PATH" && '
_MAX_TEST_FILES = 300


def _run(program: str, script: str) -> str:
    return (
        f"{program} test"
        if script == "test"
        else f"{program} run {shlex.quote(script)}"
    )


def _test_command(package: Package, program: str) -> str:
    scripts = package.scripts
    names = [x for x in _TEST_SCRIPTS if not _PLACEHOLDER.fullmatch(scripts.get(x, ""))]
    for name in names:
        called = (scripts.get(x, "") for x in _SCRIPT_CALL.findall(scripts[name]))
        if not any(map(_WATCH.search, (scripts[name], *called))):
            is_angular = re.search(r"\bng test\b[^&|;]*$", scripts[name])
            flags = f"{' --' * (program == 'npm')} --watch=false" if is_angular else ""
            return _run(program, name) + flags
    for name in names:
        if _WATCH.search(scripts[name]):
            once = shlex.quote(_WATCH.sub("", scripts[name]))
            return f"{_LOCAL_PROGRAMS}sh -c {once}"
    return ""


def _build_script(package: Package) -> str:
    scripts = package.scripts
    names = (x for x in _BUILD_SCRIPTS if x in scripts)
    return next((x for x in names if not _GIT_HOOKS.search(scripts[x])), "")


class _Outputs:
    """Tells whose build the tests need: they import a file that only it makes."""

    def __init__(self, tree: Tree, packages: list[Package]) -> None:
        self._tree, self._packages = tree, packages
        self._tracked = {"."}
        for path in tree.paths:
            self._tracked.add(posixpath.splitext(path)[0])
            while path and path not in self._tracked:
                self._tracked.add(path)
                path = posixpath.dirname(path)

    def _unbuilt(self, package: Package) -> list[str]:
        entries = strings([package.data.get(x) for x in ("main", "exports", "bin")])
        paths = (at(package.folder, x.partition("*")[0]) for x in entries)
        return [x for x in paths if x not in self._tracked and ".d." not in x]

    def _tests_import(self, package: Package) -> bool:
        prefix = f"{package.folder}/".removeprefix("./")
        tests = [
            path
            for path in self._tree.paths
            if path.startswith(prefix)
            and path.endswith(SOURCE_SUFFIXES)
            and _TEST_FILE.search(path.removeprefix(prefix))
        ]
        entries = (path.removeprefix(prefix) for path in self._unbuilt(package))
        tops = {posixpath.splitext(path.split("/")[0])[0] for path in entries}
        for path in tests[:_MAX_TEST_FILES]:
            for name in _IMPORT.findall(self._tree.text(path) or ""):
                if f"{name}/".startswith(f"{package.name}/"):
                    return True
                target = at(posixpath.dirname(path), name) if name[0] == "." else ""
                top = posixpath.splitext(target.removeprefix(prefix).split("/")[0])[0]
                is_tracked = posixpath.splitext(target)[0] in self._tracked
                if target == package.folder or (top in tops and not is_tracked):
                    return True
        return False

    def needed(self) -> list[Package]:
        """Each comes after those that it depends on."""
        used = {name for each in self._packages for name in each.dependencies}
        found = {
            each.name or each.folder: each
            for each in self._packages
            if self._unbuilt(each) and (each.name in used or self._tests_import(each))
        }
        graph = {x: sorted(found.keys() & found[x].dependencies.keys()) for x in found}
        try:
            return [found[name] for name in TopologicalSorter(graph).static_order()]
        except CycleError:
            return list(found.values())


def _build_command(tree: Tree, packages: list[Package], program: str) -> str:
    root = packages[0]
    own = " ".join(root.scripts.get(name, "") for name in ("pretest", "test"))
    if re.search(r"\b(build|compile)\b", own):
        return ""
    needed = _Outputs(tree, packages).needed()
    if (
        needed
        and (script := _build_script(root))
        and (root in needed or script == "build")
    ):
        return _run(program, script)
    steps = (
        in_each([posixpath.relpath(each.folder, root.folder)], _run(program, script))
        for each in needed
        if (script := _build_script(each))
    )
    return " && ".join(f"({step})" for step in steps)


def _tests(packages: list[Package], program: str) -> str:
    root, *members = packages
    if command := _test_command(root, program):
        return command
    folders: dict[str, list[str]] = {}
    for member in members:
        if command := _test_command(member, program):
            folder = posixpath.relpath(member.folder, root.folder)
            folders.setdefault(command, []).append(folder)
    commands = [in_each(folders[command], command) for command in folders]
    return (
        " && ".join(f"({x})" for x in commands) if commands[1:] else "".join(commands)
    )


def _static_checks(tree: Tree, root: Package, program: str) -> list[Check]:
    found: dict[str, Check] = {}
    for file, folder, command in tree.ci_commands():
        if folder != root.folder:
            continue
        if (call := _SCRIPT_CALL.fullmatch(command)) and call[1] in root.scripts:
            name = call[1]
            changes_files = re.search(r"--(fix|write)\b", root.scripts[name])
            if _STATIC.search(name) and not (
                _NOT_A_CHECK.search(name) or changes_files
            ):
                found.setdefault(name, Check(name, _run(program, name), file))
        elif (call := _TOOL_CALL.fullmatch(command)) and "--fix" not in command:
            name = "lint" if call[2] == "eslint" else "types"
            found.setdefault(name, Check(name, _LOCAL_PROGRAMS + call[1], file))
    return list(found.values())


def find_checks(tree: Tree, packages: list[Package], program: str) -> list[Check]:
    """`packages` are the root and its workspaces."""
    checks = _static_checks(tree, packages[0], program)
    if tests := _tests(packages, program):
        checks.insert(0, Check("test", tests, packages[0].path, runs_tests=True))
    # In the check and not in `prepare`, so that a patch that breaks the build fails it.
    build = _build_command(tree, packages, program) if checks else ""
    return [
        Check(x.name, f"{build} && {_grouped(x.command)}", x.origin, x.runs_tests)
        if build and (x.runs_tests or (packages[1:] and "format" not in x.name))
        else x
        for x in checks
    ]


def _grouped(command: str) -> str:
    return f"({command})" if ";" in command else command


def own_install_scripts(package: Package) -> list[str]:
    """Those that finish an install, as patch-package does, and can work offline."""
    return [
        name
        for name, text in package.scripts.items()
        if name in ("install", "postinstall", "prepare")
        and not _INSTALLS_MORE.search(text)
        and (
            _FINISHES_INSTALL.search(text)
            or not (name == "prepare" or _GIT_HOOKS.search(text))
        )
    ]
