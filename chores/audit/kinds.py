"""Tells by a file's name how it is read. Letter case makes no difference."""

import posixpath
import re
from collections.abc import Callable
from enum import Enum, auto

from chores.audit.dependencies import CRATES, GO, NPM, PYPI, Listing
from chores.audit.readers import (
    go_mod,
    manifests,
    npm_lock,
    pnpm_lock,
    requirements,
    toml_locks,
    yarn_lock,
)

LOCKS: dict[str, tuple[str, Callable[[str, Listing], None]]] = {
    "poetry.lock": (PYPI, toml_locks.read_poetry),
    "uv.lock": (PYPI, toml_locks.read_uv),
    "package-lock.json": (NPM, npm_lock.read),
    "npm-shrinkwrap.json": (NPM, npm_lock.read),
    "pnpm-lock.yaml": (NPM, pnpm_lock.read),
    "yarn.lock": (NPM, yarn_lock.read),
    "cargo.lock": (CRATES, toml_locks.read_cargo),
    "go.mod": (GO, go_mod.read),
    "go.work": (GO, go_mod.read_workspace),
}
MANIFESTS = {
    "package.json": (NPM, manifests.read_package_json),
    "cargo.toml": (CRATES, manifests.read_cargo_toml),
    "pyproject.toml": (PYPI, manifests.read_pyproject),
    "pipfile": (PYPI, manifests.read_pipfile),
    "setup.py": (PYPI, manifests.read_setup_py),
    "setup.cfg": (PYPI, manifests.read_setup_cfg),
    "tox.ini": (PYPI, manifests.read_ini),
    "tox.toml": (PYPI, manifests.read_tool_toml),
    "hatch.toml": (PYPI, manifests.read_tool_toml),
    "uv.toml": (PYPI, manifests.read_tool_toml),
}
_NOT_READ = re.compile(
    r"(pipfile|pdm|pixi|bun|deno|gemfile|composer|mix|pubspec|podfile|conan|gopkg|glide"
    r"|renv|rebar|paket|shard|stack\.yaml|.+\.py)\.lock|bun\.lockb|gems\.locked"
    r"|pylock\.(.+\.)?toml|conda-lock\.ya?ml|shrinkwrap\.yaml|pom\.xml|pixi\.toml"
    r"|(.+[-_.])?environment([-_.](dev|test|docs?|ci|py\d+))?\.ya?ml"
    r"|.*gradle\.lockfile|build\.gradle(\.kts)?|libs\.versions\.toml|build\.sbt"
    r"|packages\.(lock\.json|config)|.+\.(cs|fs|vb)proj|directory\.packages\.props"
    r"|(package|cartfile)\.resolved|cabal\.project\.freeze|vcpkg\.json"
    r"|gemfile|podfile|mix\.exs|pubspec\.yaml|package\.swift|conanfile\.(txt|py)"
    r"|(composer|bower)\.json|deno\.jsonc?"
)
_REQUIREMENTS = re.compile(
    r"(^|/)((requirements[^/]*|[^/]*[-_.]requirements([-_.][^/]*)?"
    r"|requirements/(?!readme|license)[^/]+)\.txt|requirements\.(in|pip|lock))"
    r"(\.(j2|jinja2?|tm?pl|template|erb))?$"
)
_SUGGESTS_REQUIREMENTS = re.compile(r"requirement|constraint|(?<![a-z])reqs?(?![a-z])")
_SUGGESTS_PINS = re.compile(
    rf"{_SUGGESTS_REQUIREMENTS.pattern}|dependenc|freeze|frozen"
    r"|(?<![a-z])(deps?|pins?|pinned|pip|packages)(?![a-z])"
)
_PROSE = re.compile(
    r"(readme|licen[cs]e|change(s|log)|news|history|release[-_]?notes)\b"
    r"|.*\.(mdx?|markdown|rst|adoc)$"
)
# Source, markup and media. To open them all would take a large repository's time.
_OTHER_FORMAT = re.compile(
    r".*\.([cm]?[jt]sx?|go|rs|[ch](pp|xx)?|cc|java|kt|cs|rb|php|swift|sh|pyi|json|map"
    r"|snap|html?|xml|svg|s?css|po|mo|png|jpe?g|gif|webp|ico|pdf|woff2?|ttf|zip|gz)"
)
_CONDA_LIST = re.compile(r"""(?m)^["']?dependencies["']?[ \t]*:""")
# Helm, Dart and Ansible have such a list too, but none of these.
_CONDA_SIGN = re.compile(
    r"""(?m)^channels[ \t]*:|(?:-[ \t]|[\[,{])[ \t]*+["']?"""
    r"(?:pip[ \t]*:|[A-Za-z][\w.:-]{0,100}+ ?[<>=]=? ?\d)"
)


class Likelihood(Enum):
    """That a file is one of pip's, which can have any name."""

    NONE = auto()
    # It is if it has a pin, and pip would accept every line.
    REMOTE = auto()
    # It is also if it has as many unindented pins as lines that pip would refuse.
    POSSIBLE = auto()
    # One unindented pin is enough.
    SUGGESTED = auto()
    # It is if it has a pin, or pip would accept every line.
    LIKELY = auto()
    CERTAIN = auto()


def file_name(path: str) -> str:
    return posixpath.basename(path).lower()


def has_no_reader(path: str) -> bool:
    return bool(_NOT_READ.fullmatch(file_name(path)))


def is_pips_ending(path: str) -> bool:
    return path.lower().endswith((".txt", ".in", ".pip", ".lock"))


def may_be_script(path: str) -> bool:
    name = file_name(path)
    return name.endswith((".py", ".pyw")) or not ("." in name or _PROSE.match(name))


def is_conda_environment(path: str, text: str) -> bool:
    is_yaml = file_name(path).endswith((".yml", ".yaml"))
    return is_yaml and bool(_CONDA_LIST.search(text) and _CONDA_SIGN.search(text))


def of_requirements(path: str) -> Likelihood:
    lower, name = path.lower(), file_name(path)
    if name in LOCKS or name in MANIFESTS or has_no_reader(path):
        return Likelihood.NONE
    if _REQUIREMENTS.search(lower):
        return Likelihood.CERTAIN
    is_suggested = _SUGGESTS_PINS.search(name) or re.search(
        r"(^|/)(requirements|constraints|reqs|deps)/", lower
    )
    if _OTHER_FORMAT.fullmatch(name):
        return Likelihood.REMOTE if is_suggested else Likelihood.NONE
    if _PROSE.match(name) or name.endswith((".py", ".pyw")):
        return Likelihood.REMOTE
    if is_pips_ending(path) and _SUGGESTS_REQUIREMENTS.search(lower):
        return Likelihood.LIKELY
    return Likelihood.SUGGESTED if is_suggested else Likelihood.POSSIBLE


def is_requirements(text: str, likelihood: Likelihood) -> bool:
    """For a file whose name leaves it open."""
    if likelihood is Likelihood.LIKELY:
        return requirements.has_pin(text) or requirements.is_accepted(text)
    if not requirements.has_pin(text):
        return False
    pins = 0 if likelihood is Likelihood.REMOTE else requirements.unindented_pins(text)
    if pins and likelihood is Likelihood.SUGGESTED:
        return True
    return requirements.is_accepted(text, but=pins)
