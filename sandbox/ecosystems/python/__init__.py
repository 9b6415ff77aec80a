"""Python's packages: requirements files, pyproject.toml, and lock files."""

from functools import cache

from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox.ecosystems import Ecosystem, LockFormat
from sandbox.ecosystems.dependencies import Dependency, Listing, PinEdits
from sandbox.ecosystems.graph import Graph
from sandbox.ecosystems.python import graphs, other_locks, pinned, search
from sandbox.ecosystems.python import manifests as readers
from sandbox.ecosystems.python.imports import IMPORTS
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.versions import Key, parse_version


@cache
def _pep440(text: str) -> Version | None:
    version = parse_version(text)
    # 2.0+cpu is a build of 2.0, and has its flaws.
    return Version(version.public) if version and version.local else version


class Python(Ecosystem):
    title = "Python"
    lock_files = {
        "poetry.lock": LockFormat(readers.read_poetry_lock, "poetry update NAME"),
        "uv.lock": LockFormat(readers.read_uv_lock, "uv lock --upgrade-package NAME"),
        "Pipfile.lock": LockFormat(other_locks.read_pipfile_lock, "pipenv update NAME"),
        "pdm.lock": LockFormat(other_locks.read_pdm_lock, "pdm update NAME"),
        **dict.fromkeys(
            ("pylock.toml", "pylock.*.toml"), LockFormat(other_locks.read_pylock)
        ),
    }
    manifests = {
        "pyproject.toml": readers.read_pyproject,
        "Pipfile": readers.read_pipfile,
        "setup.py": readers.read_setup_py,
        "setup.cfg": readers.read_setup_cfg,
        "tox.ini": readers.read_ini,
        **dict.fromkeys(("tox.toml", "hatch.toml", "uv.toml"), readers.read_tool_toml),
    }
    unsupported_files = (
        r"(pipfile|pdm|pixi|.+\.py)\.lock|pylock\.(.+\.)?toml|pixi\.toml|conda-lock\.ya?ml"
        r"|(.+[-_.])?environment([-_.](dev|test|docs?|ci|py\d+))?\.ya?ml"
    )

    imports = IMPORTS

    def graph(self, listing: Listing, scan: Scan) -> Graph:
        return graphs.of(listing, scan)

    def normalize(self, name: str) -> str:
        return canonicalize_name(name)

    def version_key(self, version: str) -> Key:
        return _pep440(version)

    def scan_other_file(self, path: str, scan: Scan) -> None:
        if search.has_requirements_name(path):
            pinned.read_with_includes(path, self, scan)

    def finish_scan(self, scan: Scan) -> None:
        search.read_by_content(self, scan)
        pinned.cross_check(scan)

    def pin_edits(self, pins: list[Dependency], target: str, scan: Scan) -> PinEdits:
        return pinned.pin_edits(pins, target, scan)


ECOSYSTEM = Python()
