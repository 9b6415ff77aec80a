"""What comes from conda: Python, and the libraries that the setting `packages` names."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems.building import Context, SetupError

_DISTRIBUTION = re.compile(
    r"lib/python[^/]+/site-packages/([^/-]+)-[^/]+\.(dist|egg)-info(/|$)"
)


def python_version(toolchain: Path) -> str:
    for path in (toolchain / "conda-meta").glob("python-3*.json"):
        return Version(json.loads(path.read_bytes())["version"]).base_version
    raise SetupError("The toolchain has no Python 3. Check the setting `packages`.")


def _libraries(
    toolchain: Path, chosen: Sequence[str]
) -> Iterator[tuple[set[str], list[str]]]:
    """The index's names for each, and its files. A conda package may have another name,
    as `pytorch` does, or only depend on the one with the files, as `matplotlib` does."""
    for path in (toolchain / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        found = filter(None, map(_DISTRIBUTION.match, record["files"]))
        held: set[str] = {canonicalize_name(each[1]) for each in found}
        if held and not {record["name"], *held}.isdisjoint(chosen):
            yield held, record["files"]


def names(toolchain: Path, chosen: Sequence[str]) -> list[str]:
    return sorted(name for held, _ in _libraries(toolchain, chosen) for name in held)


def copy_scripts(context: Context, venv: Path) -> None:
    """With the toolchain's own Python, one such as `pytest` would not find the project."""
    for _, files in _libraries(context.toolchain, context.chosen_packages):
        for name in (each for each in files if re.fullmatch("bin/[^/]+", each)):
            first, _, rest = (context.toolchain / name).read_bytes().partition(b"\n")
            if re.fullmatch(rb"#!.*python[\d.]*", first):
                (venv / name).write_bytes(b"#!%b/bin/python\n%b" % (bytes(venv), rest))
                (venv / name).chmod(0o755)
