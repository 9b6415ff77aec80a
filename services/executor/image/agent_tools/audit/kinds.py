"""Tells by a file's name how it is read. Letter case makes no difference."""

import posixpath
import re
from collections.abc import Callable
from enum import Enum, auto

from .dependencies import CRATES, GO, NPM, PYPI, Listing
from .readers import go_mod, manifests, npm_lock, pnpm_lock, toml_locks, yarn_lock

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
    r"|requirements/(?!readme|license)[^/]+)\.txt|requirements\.(in|pip|lock))$"
)
_SUGGESTS_REQUIREMENTS = re.compile(r"requirement|constraint|(?<![a-z])reqs?(?![a-z])")
_IN_REQUIREMENTS_FOLDER = re.compile(r"(^|/)requirements/(.*/)?[^./]+$")


class Likelihood(Enum):
    """That a file is one of pip's, which can have any name."""

    NONE = auto()
    # It is if it has a pin, and pip would accept every line.
    POSSIBLE = auto()
    # It is if it has a pin, or pip would accept every line.
    LIKELY = auto()
    CERTAIN = auto()


def file_name(path: str) -> str:
    return posixpath.basename(path).lower()


def has_no_reader(path: str) -> bool:
    return bool(_NOT_READ.fullmatch(file_name(path)))


def of_requirements(path: str) -> Likelihood:
    lower = path.lower()
    if file_name(path) in LOCKS or has_no_reader(path):
        return Likelihood.NONE
    if _REQUIREMENTS.search(lower):
        return Likelihood.CERTAIN
    if lower.endswith((".txt", ".in", ".pip", ".lock")):
        is_suggested = _SUGGESTS_REQUIREMENTS.search(lower)
        return Likelihood.LIKELY if is_suggested else Likelihood.POSSIBLE
    is_bare = _IN_REQUIREMENTS_FOLDER.search(lower) or _SUGGESTS_REQUIREMENTS.search(
        file_name(path)
    )
    return Likelihood.POSSIBLE if is_bare else Likelihood.NONE
