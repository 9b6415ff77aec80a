"""Downloads what a test environment needs, and makes one offline."""

import ensurepip
import os
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.mirror import Mirror, program
from sandbox.ecosystems.process import Finished, run_tool, trial_folder
from sandbox.ecosystems.python import archives, ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.python.setup.installing import version_variables
from sandbox.ecosystems.updates import IndexView
from sandbox.ecosystems.upstream import in_parallel
from sandbox.tools.checks import hooking
from sandbox.wording import one_line

# A source archive may need another one to build, and so on.
_MAX_BUILD_DEPTH = 2
_WRITE_PTH = 'cd "$1"/lib/python3*/site-packages && printf %s "$2" >_project.pth'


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
    known = (
        x
        for x in declared
        if ranges.applies(x.marker, index.python) and index.files(x.name)
    )
    lines = tuple(each.line(frozenset()) for each in known)
    if (key := (index.python, *lines)) not in index.fetched_tools:
        index.fetched_tools.add(key)
        with suppress(Conflict):
            view = IndexView(pins_new_packages=False)
            found = uv.resolve(lines, view, mirror, python=index.python)
            download(found.versions.items(), mirror, depth)


def variables(folder: Path, prefix: Path | None, mirror: Mirror) -> dict[str, str]:
    """Activates the folder's environment, and keeps pip, uv and Poetry to it and offline."""
    programs = [folder / ".venv/bin", *([prefix / "bin"] if prefix else [])]
    return {
        **dict.fromkeys(
            ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(folder / ".venv")
        ),
        "PATH": ":".join([*map(str, programs), os.environ["PATH"]]),
        # Or one module that cannot be imported keeps all the other tests from running.
        "PYTEST_ADDOPTS": "--continue-on-collection-errors",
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
    prefix: Path | None,
    mirror: Mirror,
) -> None:
    """Makes `folder`/.venv, with those packages and the repository's `own` ones. Its Python
    is that of the conda `prefix`, or else the image's."""
    env, venv = os.environ | variables(folder, prefix, mirror), folder / ".venv"
    uv_command = (program("uv"), "--quiet", "--no-config")

    def call(*command: str | Path, more: Mapping[str, str] = {}) -> Finished:
        deadline = mirror.deadline
        return run_tool(command, trial_folder(), {**env, **more}, deadline, True)

    def check(done: Finished) -> None:
        if done.code != 0:
            raise ToolError(f"uv: {one_line(done.output)}")

    pins = {name: f"{name}=={version}" for name, version in packages}
    python: list[str | Path] = ["--python", sys.executable]
    seeds = [seed for seed in _seeds() if seed.name.partition("-")[0] not in pins]
    if prefix:
        python, seeds = (
            ["--python", prefix / "bin/python3", "--system-site-packages"],
            [],
        )
    install = (*uv_command, "pip", "install", "--no-index", "--no-deps", "--no-sources")
    check(call(*uv_command, "venv", "--clear", "--no-project", *python, venv))
    if pins or seeds:
        check(call(*install, *seeds, *pins.values()))
    # Many folders with a pyproject.toml are no package, and their tests run all the same.
    on_path = [] if folder in own else [folder / "src"]
    for path in filter(Path.is_dir, own):
        if call(*install, "--editable", path, more=version_variables(path)).code != 0:
            on_path += [path / "src", path]
    # A package has run by now, so only a confined program may write here.
    lines = [*map(str, filter(Path.is_dir, on_path)), hooking.PTH_TEXT]
    call("sh", "-c", _WRITE_PTH, "sh", venv, "\n".join(lines))
