"""What an ecosystem must answer so that a repository's own build and tests can run.

A folder's `builder.py` defines BUILDER, a `Builder`. The executor runs its methods in
this order, each in a new sandbox:

    find     The whole tree, no network. It runs none of the tree's code.
    fetch    Only the recipe, the package sources, and a writable /env. It runs no code
             of the repository or of a package.
    install  Only the recipe and a writable /env. Packages may build themselves.
    prepare  The whole tree and a read-only /env, in each new workspace.

An environment is named by the hash of its recipe, and shared by every task that has the
same one. So `fetch` and `install` can depend on nothing else.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sandbox import ToolError


class SetupError(ToolError):
    """Its message names the cause, and the setting that would mend it."""


class LimitError(SetupError):
    """A program ran out of time, memory, processes or disk, which is not its fault."""


@dataclass(frozen=True)
class Check:
    # Such as "test" or "lint". The plan makes names unique across projects.
    name: str
    # For bash, in the project's folder.
    command: str
    # The file that it was found in.
    origin: str
    runs_tests: bool = False


@dataclass(frozen=True)
class Needs:
    """A project's part of the recipe. An edit that cannot change what is installed
    should not change it, and it must hold no source code: `fetch` has a network."""

    # Relative to the repository's root, which is ".".
    folder: str
    # Such as "uv" or "pnpm".
    manager: str
    # Conda packages, such as "python>=3.10,<3.14". All projects share one prefix.
    toolchains: list[str] = field(default_factory=list)
    # The kind of package source that `fetch` reads, if it reads any.
    source: str = ""
    # Texts by their paths from the root. They are written out for `fetch` and `install`.
    files: dict[str, str] = field(default_factory=dict)
    # Any other JSON.
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    needs: Needs
    # For people: the files that say what it needs, and one line on that.
    manifests: list[str]
    dependencies: str = ""
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Other ecosystems that its build drives, such as "cargo" for an extension in Rust.
    builds_with: list[str] = field(default_factory=list)


class Tree(Protocol):
    """The tracked regular files of the commit. No link is followed."""

    # From the root, sorted.
    paths: Sequence[str]

    def text(self, path: str) -> str | None:
        """Decoded, with Unix line ends. None if there is no such file."""

    def folders_with(self, name: str) -> list[str]:
        """The folders that have a file of this name or glob, shallowest first. Those of
        vendored code, examples, docs and test fixtures are left out."""

    def ci_commands(self) -> list[tuple[str, str, str]]:
        """(file, folder, command) for each plain command that CI workflows run."""


class Context(Protocol):
    """Where one project is fetched, installed or prepared."""

    # The conda prefix, and this project's own folder in /env.
    toolchain: Path
    store: Path
    # The names of the conda packages that the setting `packages` put in the prefix.
    chosen_packages: Sequence[str]
    # The project's folder in /repo. For `fetch` and `install` it has only `Needs.files`.
    folder: Path
    # The URL of its package source. Only `fetch` can reach it, and only there does it
    # have credentials, which must not end up in /env.
    source_url: str
    # All that its programs get.
    variables: Mapping[str, str]

    def run(
        self,
        *command: str | Path,
        cwd: Path | None = None,
        variables: Mapping[str, str] | None = None,
        hint: str = "",
        inherit: bool = True,
    ) -> str:
        """Runs it in `folder` with the environment's variables, logs its output, and
        returns its standard output. If it fails, raises SetupError with the end of
        that output and `hint`. Without `inherit`, it gets only `variables`."""

    def add_toolchains(self, specs: Sequence[str]) -> None:
        """Only in `fetch`, for a need that shows once a package is downloaded."""

    def log(self, line: str) -> None:
        """Adds to the step's log."""


class Builder:
    # Of its languages' files. They tell a repository's main language from a stray manifest.
    source_suffixes: tuple[str, ...] = ()

    def find(self, tree: Tree) -> list[Project]:
        """Raises SetupError if a manifest is broken."""
        raise NotImplementedError

    def default_source(self) -> str:
        """Where the image's own package manager points, if it has one."""
        return ""

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        """For every later sandbox. They keep its tools offline, and their caches in the
        home directory. A PATH goes before the toolchain's. They win over those that
        conda packages' activation scripts set, which `fetch` never gets. `fetch`
        overrides what it must."""
        return {}

    def fetch(self, needs: Needs, context: Context) -> None:
        """Downloads into `context.store`."""

    def install(self, needs: Needs, context: Context) -> None:
        """Does the slow offline work that every workspace would repeat."""

    def prepare(self, needs: Needs, context: Context) -> None:
        """Makes /repo and the home directory ready. It runs before every check, so it
        must be quick. Files that it adds to /repo are kept out of the patch."""
