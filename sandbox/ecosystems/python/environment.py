"""Downloads what a test environment needs, and makes one offline."""

import ensurepip
import os
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.mirror import Mirror, program
from sandbox.ecosystems.process import run_tool, trial_folder
from sandbox.ecosystems.python import archives, ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.updates import IndexView
from sandbox.ecosystems.upstream import in_parallel
from sandbox.wording import one_line

# A source archive may need another one to build, and so on.
_MAX_BUILD_DEPTH = 2


def download(
    packages: Iterable[tuple[str, Version]], mirror: Mirror, depth: int = 0
) -> set[str]:
    """Returns the names of those that have no wheel."""
    index, wanted = SimpleIndex.of(mirror), list(packages)
    paths = in_parallel(lambda package: index.download(*package), wanted)
    sources = {
        name: path
        for (name, _), path in zip(wanted, paths, strict=True)
        if path.suffix != ".whl"
    }
    for path in sources.values() if depth < _MAX_BUILD_DEPTH else ():
        download_tools([*archives.build_requirements(path), "wheel"], mirror, depth + 1)
    return set(sources)


def download_tools(texts: Iterable[str], mirror: Mirror, depth: int = 0) -> None:
    """If the index lacks them, the build that needs them will say so."""
    declared = (Declared.of(each) for each in map(parse_plain, texts) if each)
    index = SimpleIndex.of(mirror)
    known = (x for x in declared if ranges.applies(x.marker) and index.files(x.name))
    if (
        lines := tuple(each.line(frozenset()) for each in known)
    ) not in index.fetched_tools:
        index.fetched_tools.add(lines)
        with suppress(Conflict):
            found = uv.resolve(lines, IndexView(pins_new_packages=False), mirror)
            download(found.versions.items(), mirror, depth)


def variables(folder: Path, mirror: Mirror) -> dict[str, str]:
    """Activates the folder's environment, and keeps pip, uv and Poetry to it and offline."""
    return {
        "VIRTUAL_ENV": str(folder / ".venv"),
        "PATH": f"{folder / '.venv/bin'}:{os.environ['PATH']}",
        "UV_CACHE_DIR": str(trial_folder() / "uv-cache"),
        "UV_PYTHON_DOWNLOADS": "never",
        **dict.fromkeys(
            ("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(SimpleIndex.of(mirror).wheelhouse)
        ),
        **dict.fromkeys(("PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK"), "1"),
        **dict.fromkeys(("UV_OFFLINE", "UV_NO_SYNC"), "1"),
    }


def _seeds() -> list[Path]:
    """The pip and setuptools that `python -m venv` would install."""
    bundled = Path(ensurepip.__file__).parent / "_bundled"
    folder = Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)
    return [*folder.glob("pip-*.whl"), *folder.glob("setuptools-*.whl")]


def create(
    folder: Path,
    packages: Iterable[tuple[str, str]],
    own: Iterable[Path],
    mirror: Mirror,
) -> None:
    """Makes `folder`/.venv, with those packages and the repository's `own` ones."""
    env = os.environ | variables(folder, mirror)

    def call(*arguments: str | Path, check: bool = True) -> None:
        command = [program("uv"), "--quiet", "--no-config", *arguments]
        done = run_tool(command, trial_folder(), env, mirror.deadline, untrusted=True)
        if check and done.code != 0:
            raise ToolError(f"uv: {one_line(done.output)}")

    pins = {name: f"{name}=={version}" for name, version in packages}
    seeds = [seed for seed in _seeds() if seed.name.partition("-")[0] not in pins]
    install = ("pip", "install", "--no-index", "--no-deps", "--no-sources")
    call(
        "venv", "--clear", "--no-project", "--python", sys.executable, folder / ".venv"
    )
    call(*install, *seeds, *pins.values())
    # Many folders with a pyproject.toml are no package, and their tests run all the same.
    for path in own:
        call(*install, "--editable", path, check=False)
