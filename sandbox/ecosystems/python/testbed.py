"""Chooses the Python and the packages that a project's tests get, and installs them."""

import posixpath
import re
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.errors import Conflict, Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import archives, environment, ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.planned import Planned
from sandbox.ecosystems.python.requirement_set import RequirementSet
from sandbox.ecosystems.python.setup import from_conda
from sandbox.ecosystems.updates import IndexView, Moves, Resolved

_NOT_FOR_TESTS = re.compile(r"\b(docs?|release|publish)\b", re.IGNORECASE)
# What Hatch and similar back ends ask for only once an editable build has begun.
_EDITABLE_BUILD = ["editables", "wheel"]


@dataclass
class Locked:
    """What the lock files say after some moves."""

    # The pins of the lists that the tests need.
    pins: list[str] = field(default_factory=list)
    versions: dict[str, Version] = field(default_factory=dict)


class Testbed:
    def __init__(self, planned: Planned, needs: str) -> None:
        """`needs` is the range of Pythons that the project admits."""
        self._planned, self._specs = planned, planned.toolchain
        self.python = planned.python or uv.PYTHON
        if not ranges.admits(needs, Version(self.python)) and not planned.options:
            self.python = next(iter(ranges.pythons(needs)), self.python)
            self._specs = [f"python={self.python.removesuffix('.99')}"]
        # The conda prefix, unless the image's own Python is used.
        self.prefix: Path | None = None
        self._tested: list[RequirementSet] = []
        self._tools: list[str] = []
        # The libraries that conda provides.
        self._provided: list[str] = []

    def set_up(self, mirror: Mirror) -> str:
        """Why the project's Python cannot be had, if it cannot."""
        if self._specs:
            try:
                self.prefix = mirror.toolchain(self._specs)
            except (Unsupported, SetupError) as error:
                return str(error)
            self.python = from_conda.python_version(self.prefix)
            self._provided = from_conda.names(self.prefix, self._planned.chosen)
        return ""

    def _index(self, mirror: Mirror) -> SimpleIndex:
        index = SimpleIndex.of(mirror)
        index.python = self.python
        return index

    def packages(
        self,
        moves: Moves,
        pin_moves: Moves,
        locked: Locked,
        view: IndexView,
        mirror: Mirror,
    ) -> set[tuple[str, str]]:
        """Raises Conflict. `choose` has been called."""
        self._index(mirror)
        wanted, limits = locked.pins + self._tools, []
        for source in self._tested:
            its_wanted, its_limits = source.lines(moves, pin_moves, self.python)
            wanted += its_wanted
            limits += its_limits
        options = self._planned.options
        overrides = self._planned.declared("overrides")
        found = uv.resolve(
            wanted,
            IndexView(view.in_use, installable=True, pins_new_packages=False),
            mirror,
            limits,
            locked.versions,
            self.python,
            [
                x.line(Moves())
                for x in overrides
                if ranges.applies(x.marker, self.python)
            ],
            [*options.get("own_names", ()), *self._provided],
        )
        return {(name, str(version)) for name, version in found.versions.items()}

    def choose(
        self,
        sources: Iterable[RequirementSet],
        test_lists: Set[str],
        locked: Locked,
        view: IndexView,
        mirror: Mirror,
    ) -> set[tuple[str, str]]:
        """Takes as many sources as resolve together, and returns the base's packages."""

        def resolve() -> set[tuple[str, str]]:
            return self.packages(Moves(), Moves(), locked, view, mirror)

        limits = self._planned.declared("constraints")
        wanted = [
            RequirementSet(key, self.python, declared, limits)
            for key in ("required", "optional")
            if (declared := self._planned.declared(key))
        ]
        # Two files may be alternatives. The shortest names come first, and win.
        for source in sorted(sources, key=lambda each: len(each.label)):
            name = posixpath.basename(source.label)
            if name in test_lists or (source.file and not _NOT_FOR_TESTS.search(name)):
                wanted.append(source)
        found = resolve()
        for source in wanted:
            self._tested.append(source)
            try:
                found = resolve()
            except Conflict:
                self._tested.pop()
        # The image's own pip is too old for a later Python.
        for tool in ["pip"] * bool(self.prefix) + ["pytest"]:
            if tool not in dict(found) and self._index(mirror).files(tool):
                self._tools.append(tool)
                try:
                    found = resolve()
                except Conflict:
                    self._tools.pop()
        return found

    def download(
        self, resolved: Resolved, builds: Iterable[list[str]], mirror: Mirror
    ) -> None:
        """`builds` has what each of the repository's own packages is built with."""
        self._index(mirror)
        packages = [(name, Version(text)) for name, text in sorted(resolved.packages)]
        resolved.built = environment.download(packages, mirror)
        planned = [each["build"] for each in self._planned.options.get("local", ())]
        # A fetch step cannot see a setup.py, so assume that there is one.
        for build in [*builds, *planned] or [[]]:
            tools = (build or archives.DEFAULT_BUILD) + _EDITABLE_BUILD
            environment.download_tools(tools, mirror)

    def install(
        self, resolved: Resolved, folder: Path, own: set[Path], mirror: Mirror
    ) -> None:
        own |= {folder / x["folder"] for x in self._planned.options.get("local", ())}
        packages = resolved.packages
        environment.create(folder, packages, sorted(own), self.prefix, mirror)
