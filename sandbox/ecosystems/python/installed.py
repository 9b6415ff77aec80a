"""Reads what is installed in a test environment, without running any of it."""

import importlib.metadata
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from packaging.utils import canonicalize_name

_MAX_PTH_BYTES = 1 << 16
# What some wheels put beside their package by mistake.
_STRAY = {"test", "tests", "doc", "docs", "example", "examples", "setup", "conftest"}
# One module that cannot be imported must not keep the others from being seen.


@dataclass(frozen=True)
class Package:
    site: Path
    # From `site`, without those that only describe it.
    paths: list[PurePath]

    @property
    def files(self) -> set[Path]:
        """Its code, data and programs."""
        found = {Path(os.path.normpath(self.site / path)) for path in self.paths}
        # Python reads the bytecode instead, if the set-up has left any.
        tag = self.site.parent.name.replace("python", "cpython-").replace(".", "")
        return found | {
            file.parent / "__pycache__" / f"{file.stem}.{tag}.pyc"
            for file in found
            if file.suffix == ".py"
        }

    @property
    def modules(self) -> list[str]:
        """The topmost ones. In a namespace package, those are further down."""
        packages = {path.parent for path in self.paths if path.name == "__init__.py"}
        found = {
            path.parent.parts
            if path.name == "__init__.py"
            else (*path.parent.parts, path.name.partition(".")[0])
            for path in self.paths
            if path.suffix in (".py", ".so")
            and packages.isdisjoint(
                path.parents[1:] if path.name == "__init__.py" else path.parents
            )
        }
        return sorted(
            ".".join(parts)
            for parts in found
            if parts and parts[0] not in _STRAY and all(map(str.isidentifier, parts))
        )

    def scripts(self, is_built: bool) -> str:
        """What runs without anyone importing it."""
        found = ["a build from source"] * is_built
        for path in self.paths:
            file = self.site / path
            if len(path.parts) == 1 and path.suffix == ".pth" and file.is_file():
                with file.open(errors="replace") as text:
                    lines = text.read(_MAX_PTH_BYTES).splitlines()
                code = [x for x in lines if x.startswith(("import ", "import\t"))]
                found += [f"{path.name}, at every start of Python: {x}" for x in code]
        hooks = {"sitecustomize", "usercustomize"}.intersection(self.modules)
        return "\n".join(
            found + [f"{x}, at every start of Python" for x in sorted(hooks)]
        )

    def load_command(self, python: Path) -> str:
        """The command line of each import is short, so that a block shows its module."""
        imports = (
            shlex.join([str(python), "-I", "-c", f"__import__({name!r})"])
            for name in self.modules
        )
        lines = ["failed=0", *(f"{each} || failed=1" for each in imports)]
        return "\n".join([*lines, "exit $failed"])


def packages(folder: Path) -> dict[str, Package]:
    """Those in `folder`/.venv, by name."""
    found: dict[str, Package] = {}
    for site in folder.glob(".venv/lib/python*/site-packages"):
        for info in site.glob("*.dist-info"):
            # A package's own code may have damaged its metadata.
            with suppress(OSError, ValueError, TypeError):
                files = importlib.metadata.Distribution.at(info).files or ()
                paths = [PurePath(x) for x in files if x.parts[0] != info.name]
                name = canonicalize_name(info.stem.rpartition("-")[0])
                found[name] = Package(site, paths)
    return found
