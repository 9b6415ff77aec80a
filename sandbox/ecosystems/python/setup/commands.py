"""Tells what a command of CI, tox, nox or a Makefile installs, tests or lints."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile

from sandbox.ecosystems.python.setup.package import Package

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*")
_PYTHON = re.compile(r"(.*/)?python[\d.]*")
_WRAPPERS = ("uv", "poetry", "pipenv", "pdm")
# Options of those, and of pip, whose value is the next word.
_WITH_VALUE = re.compile(
    r"-[rcefipEG]|--(requirement|constraint|editable|(only-|no-)?(group|extra)|extras|only"
    r"|with(out|-requirements)?|python|package|(extra-)?index(-url)?|find-links|resolution"
    r"|(no|only)-binary|upgrade-strategy|progress-bar|cache-dir|directory|project|env-file)"
)
# What only drives or reports on a run.
_CI_TOOLS = re.compile(
    r"(tox|nox|poetry|hatch|pdm|pipenv|uv|pip|twine|build|flit|wheel|virtualenv|codecov"
    r"|coveralls|pre-commit|cibuildwheel|pytest-github-actions-annotate-failures)(-.*)?"
)
# Reports, parallel runs and early stops, none of which says which tests there are.
_PYTEST_NOISE = re.compile(
    r"-(v+|q+|x|s|r\w+|n\w+)|--(verbose|quiet|exitfirst|(no-)?cov(-branch|-append)?)"
    r"|--(cov[\w-]*|junit-?xml|html|basetemp|durations|color|tb|maxfail|dist|numprocesses)=.*"
)
_PYTEST_NOISE_WITH_VALUE = re.compile(
    r"-[nr]|--(cov(-report|-config|-fail-under|-context)?|junit-?xml|html|basetemp|durations"
    r"|color|tb|maxfail|dist|numprocesses)"
)
_NOT_LITERAL = re.compile(r"[{}$`]|^[;|&<>]|^\d>|;$")
_IGNORED_VARIABLES = re.compile(
    r"COV.*|PIP_.*|UV_.*|.*COLORS?|PATH|HOME|VIRTUAL_?ENV.*|PYTHONDONTWRITEBYTECODE"
)


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value. An argument is the value of the option ""."""
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            yield "", word
        elif _WITH_VALUE.fullmatch(word):
            yield word, next(rest, "")
        elif word.startswith("--"):
            yield word.partition("=")[::2]
        else:
            yield word[:2], word[2:]


def unwrapped(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Its variables, and the command without `uv run`, `coverage run` and the like."""
    rest, variables = list(words), {}
    while rest:
        program = rest[0].rpartition("/")[2]
        if _ASSIGNMENT.fullmatch(rest[0]):
            name, _, value = rest.pop(0).partition("=")
            variables[name] = value
        elif program in ("env", "time", "xvfb-run"):
            del rest[0]
        elif program in _WRAPPERS and rest[1:2] == ["run"]:
            del rest[:2]
            while rest and rest[0].startswith("-"):
                del rest[: 1 + bool(_WITH_VALUE.fullmatch(rest[0]))]
        elif _PYTHON.fullmatch(rest[0]):
            rest = ["python", *_without_flags(rest[1:])]
            if rest[1:3] != ["-m", "coverage"]:
                break
            del rest[:2]
        elif program == "coverage" and rest[1:2] == ["run"]:
            starts = (
                i for i, x in enumerate(rest) if re.fullmatch(r"-m|[^-*]*\.py", x)
            )
            rest = ["python", *rest[next(starts, len(rest)) :]]
        else:
            if re.match(r"(\./)?\.?v?env\w*/bin/", rest[0]):
                rest[0] = program
            break
    return variables, rest


def _without_flags(words: list[str]) -> list[str]:
    """Python's own, such as -Wd."""
    while words and words[0].startswith("-") and words[0] not in ("-m", "-c"):
        if re.fullmatch(r"-[A-Za-z]+m", words[0]) and words[0][1] not in "WX":
            return ["-m", *words[1:]]
        words = words[2:] if words[0] in ("-W", "-X") else words[1:]
    return words


def program_of(command: Sequence[str]) -> tuple[str, list[str]]:
    """The same for `python -m NAME` as for `NAME`, with its arguments."""
    words = command[2:] if list(command[:2]) == ["python", "-m"] else command
    return (words[0], list(words[1:])) if words else ("", [])


def installed_by(words: Sequence[str], package: Package) -> list[str]:
    """Lines as in package.py."""
    start = next((i for i, x in enumerate(words) if not _ASSIGNMENT.fullmatch(x)), 0)
    program, rest = program_of(words[start:])
    if program not in _WRAPPERS:
        program, rest = program_of(unwrapped(words)[1])
    if program == "uv" and rest[:1] == ["pip"]:
        program, rest = "pip", rest[1:]
    is_pip = program in ("pip", "pip3") and rest[:1] == ["install"]
    if not is_pip and not (
        program in _WRAPPERS and rest[:1] in (["sync"], ["install"], ["run"])
    ):
        return []
    options = _options(rest[1:])
    lines = []
    for option, value in (
        options if rest[0] != "run" else takewhile(lambda x: x[0], options)
    ):
        values = re.findall(r"[\w.-]+", value)
        if _NOT_LITERAL.search(value):
            continue
        if option in ("-r", "--requirement", "--with-requirements"):
            lines.append(f"-r {value}")
        elif option in ("--extra", "--extras", "-E"):
            lines += (f".[{x}]" for x in values)
        elif option in ("--all-extras", "--all-groups"):
            kind = option[6:-1]
            names = (
                x[6:] for x in package.lists if x.startswith(kind) and "doc" not in x
            )
            lines += (f".[{x}]" if kind == "extra" else f"--group {x}" for x in names)
        elif option in ("--group", "--only-group", "-G") or (
            program == "poetry" and option in ("--with", "--only")
        ):
            lines += (f"--group {x}" for x in values)
        elif option in ("-e", "--editable", "--with") or (is_pip and not option):
            lines += [] if values and _CI_TOOLS.fullmatch(values[0]) else [value]
    return lines


def _pytest_arguments(words: list[str]) -> Iterator[str]:
    while words:
        word = words.pop(0)
        if _PYTEST_NOISE_WITH_VALUE.fullmatch(word):
            if words and not words[0].startswith("-"):
                del words[0]
        elif not _PYTEST_NOISE.fullmatch(word):
            yield word


def as_test(command: list[str]) -> list[str] | None:
    """The command as a check, if it runs tests. It is `unwrapped`."""
    program, arguments = program_of(command)
    head = command[: len(command) - len(arguments)]
    script = arguments[0] if program == "python" and arguments else program
    if program in ("pytest", "py.test"):
        head[-1], arguments = "pytest", list(_pytest_arguments(arguments))
        if {"--collect-only", "--co", "--version", "--codspeed"} & set(arguments):
            return None
        if any(map(_NOT_LITERAL.search, arguments)):
            return head
    elif re.fullmatch(r"(.*/)?(manage\.py|django(-admin)?)", script):
        if "test" not in arguments[:2]:
            return None
    elif program != "unittest" and not re.fullmatch(r"(.*/)?run_?tests\.py", script):
        return None
    # That runner only writes a report, and prints no names of tests.
    if found := re.search(
        r"(?m)^--testrunner[=\n]xmlrunner.*", text := "\n".join(arguments)
    ):
        arguments = [x for x in text.replace(found[0], "").split("\n") if x]
    if head == [script] and script.endswith(".py"):
        head.insert(0, "python")
    return None if any(map(_NOT_LITERAL.search, arguments)) else head + arguments


def as_linter(command: list[str]) -> tuple[str, str, list[str]] | None:
    """The check's name, the package and the command, if it only reads the code."""
    program, arguments = program_of(command)
    if any(map(_NOT_LITERAL.search, arguments)) or any(
        re.match(r"--(exit-zero|install-types|version|.*-report)", x) for x in arguments
    ):
        return None
    if program == "ruff" and arguments[:1] == ["check"]:
        rest = (
            x for x in arguments[1:] if not re.search(r"^--.*(fix|output-format=)", x)
        )
        return "lint", program, ["ruff", "check", "--no-fix", *rest]
    arguments = [
        "--check" if x == "--exit-non-zero-on-format" else x for x in arguments
    ]
    only_reads = bool({"--check", "--check-only"} & set(arguments))
    if program in ("black", "ruff", "isort") and only_reads:
        name = "imports" if program == "isort" else "format"
    else:
        name = {"mypy": "types", "flake8": "lint"}.get(program, "")
    return (name, program, [program, *arguments]) if name else None


def shell_text(variables: dict[str, str], command: Sequence[str], folder: str) -> str:
    def quoted(word: str) -> str:
        """A glob stays one, as it was in the shell that ran it."""
        is_glob = re.fullmatch(r"[\w.][\w./-]*\*[\w./*-]*", word) and "/" in word
        return word if is_glob else shlex.quote(word)

    words = [
        f"{name}={shlex.quote(value)}"
        for name, value in variables.items()
        if _ASSIGNMENT.fullmatch(f"{name}={value}")
        and not (_IGNORED_VARIABLES.fullmatch(name) or _NOT_LITERAL.search(value))
        and value
    ]
    text = " ".join([*words, *map(quoted, command)])
    return text if folder == "." else f"cd {shlex.quote(folder)} && {text}"
