"""Resolves a project's requirements, and downloads their files. No package's code runs.

uv resolves against the mirror, which gives it metadata and never an archive.
"""

import hashlib
import re
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from packaging.markers import Marker
from packaging.version import Version

from sandbox import ToolError, plural
from sandbox.ecosystems.building import Context, Needs, SetupError
from sandbox.ecosystems.errors import Conflict, OutOfResources, OutOfTime
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.python import archives, ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.python.setup import backends, from_conda, setup_py
from sandbox.ecosystems.python.setup.locks import Pin
from sandbox.ecosystems.python.setup.places import Places
from sandbox.ecosystems.updates import IndexView
from sandbox.ecosystems.upstream import in_parallel
from sandbox.wording import listed

# A source archive may need another one to build, and so on.
_MAX_BUILD_DEPTH = 3
_OTHER_INDEX = (
    "To use another index, run `agent-vault repo add` with `--source python=URL`"
)


def _build_requirements(archive: Path) -> list[str]:
    system = {}
    with suppress(tomllib.TOMLDecodeError, KeyError):
        system = tomllib.loads(archives.top_file(archive, "pyproject.toml"))[
            "build-system"
        ]
    given = [setup_py.setup_arguments(archives.top_file(archive, "setup.py"))]
    with suppress(ValueError):
        given.append(
            setup_py.setup_cfg_arguments(archives.top_file(archive, "setup.cfg"))
        )
    lines = archives.build_requirements(archive)
    lines = lines + [
        x
        for each in given
        for x in setup_py.requirement_lines(each.get("setup_requires"))
    ]
    backend = str(system.get("build-backend", "")) if isinstance(system, dict) else ""
    return [
        str(x) for x in map(parse_plain, backends.for_editable(lines, backend)) if x
    ]


class _Fetcher:
    def __init__(self, needs: Needs, context: Context, mirror: Mirror) -> None:
        self._options, self._context, self._mirror = needs.options, context, mirror
        self._places = Places(context.store)
        self._index = SimpleIndex.of(mirror)
        self._index.python = self._python = from_conda.python_version(context.toolchain)
        assert self._index.upstream
        self._index.upstream.advice = _OTHER_INDEX
        self._pins: dict[str, list[Pin]] = defaultdict(list)
        for pin in (Pin(*row) for row in self._options["pins"]):
            self._pins[pin.name].append(pin)
        self._compilers: set[str] = set()

    def run(self) -> None:
        versions = self._resolve_project()
        self._save(versions, self._places.downloads, self._pins)
        self._places.requirements.write_text(_pinned(versions))
        for build in sorted({tuple(each["build"]) for each in self._options["local"]}):
            self._save_tools(build, depth=0)
        if self._compilers:
            self._context.add_toolchains(sorted(self._compilers))

    def _locked(self, name: str) -> Version:
        """The newest that is for this Python."""

        def rank(pin: Pin) -> tuple[bool, Version]:
            marker = Marker(pin.marker) if pin.marker else None
            return ranges.applies(marker, self._python), Version(pin.version)

        return Version(rank(max(self._pins[name], key=rank))[1].public)

    def _resolve_project(self) -> dict[str, Version]:
        options = self._options
        locked = {name: self._locked(name) for name in self._pins}
        # Without it, `pip` would be the image's, for another Python.
        seeds = ["pip"] if self._index.files("pip") else []
        context = self._context
        if provided := from_conda.names(context.toolchain, context.chosen_packages):
            self._context.log(f"The setting `packages` provides {listed(provided)}.")

        def resolve(wanted: Iterable[str]) -> dict[str, Version]:
            return uv.resolve(
                [*wanted, *seeds],
                IndexView(),
                self._mirror,
                options["constraints"],
                locked,
                self._python,
                options["overrides"],
                [*options["own_names"], *provided],
            ).versions

        try:
            versions = resolve([*options["required"], *options["optional"]])
        except Conflict as conflict:
            if not options["optional"]:
                raise
            self._context.log(f"Only what the tests need is installed. {conflict}")
            versions = resolve(options["required"])
        # As in `uv sync`, a lock file yields only to a requirement that has changed.
        for name, version in versions.items():
            known = {
                Version(Version(x.version).public) for x in self._pins.get(name, [])
            }
            if known and version not in known:
                if locked[name] not in self._index.files(name):
                    raise SetupError(
                        f"The index does not have {name} {locked[name]}, which is locked. "
                        f"{_OTHER_INDEX}."
                    )
                self._context.log(
                    f"The requirements move {name} from {locked[name]} to {version}."
                )
        self._context.log(
            f"Downloading {plural(len(versions), 'package')} for Python {self._python}"
        )
        return versions

    def _save(
        self,
        versions: Mapping[str, Version],
        folder: Path,
        pins: Mapping[str, list[Pin]],
        depth: int = 0,
    ) -> None:
        def download(item: tuple[str, Version]) -> Path:
            own = (x for x in pins.get(item[0], []) if Version(x.version) == item[1])
            hashes = {digest for pin in own for digest in pin.hashes}
            path = self._index.download(*item, hashes)
            with path.open("rb") as file:
                if (
                    hashes
                    and hashlib.file_digest(file, "sha256").hexdigest() not in hashes
                ):
                    raise SetupError(
                        f"{path.name} does not have the hash that is locked. {_OTHER_INDEX}."
                    )
            return path

        folder.mkdir(exist_ok=True)
        for path in in_parallel(download, versions.items()):
            if (folder / path.name).exists():
                continue
            shutil.copyfile(path, folder / path.name)
            if path.suffix != ".whl" and depth < _MAX_BUILD_DEPTH:
                self._context.log(
                    f"{path.name} has no wheel, and will be built offline"
                )
                self._save_tools(_build_requirements(path), depth + 1)
                self._compilers.update(backends.compilers(archives.names(path)))

    def _save_tools(self, wanted: Iterable[str], depth: int) -> None:
        found = uv.resolve(wanted, IndexView(), self._mirror, python=self._python)
        self._save(found.versions, self._places.build_wheels, {}, depth)


def _pinned(versions: Mapping[str, Version]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in versions.items())


def fetch(needs: Needs, context: Context) -> None:
    if not shutil.which("uv"):
        raise SetupError(
            "The sandbox's image has no uv, which installs Python's packages. Add it, or "
            "give the policy's profile `build` the standard image."
        )
    Places(context.store).build_wheels.mkdir()
    settings = {SimpleIndex.setting: context.source_url}
    with Mirror(settings, lambda *_: False, Deadline(), online=True) as mirror:
        try:
            _Fetcher(needs, context, mirror).run()
        except SetupError:
            raise
        except ToolError as error:
            hint = ""
            if isinstance(error, Conflict):
                hint = (
                    " The setting `packages` can choose another Python, as in "
                    f'`packages = ["python=3.11"]`. {_OTHER_INDEX}.'
                )
            elif isinstance(error, OutOfTime | OutOfResources):
                hint = " The profile `build` in policy.toml sets that limit."
            cause = re.sub(r"\.?\s*$", ".", str(error), count=1)
            raise SetupError(
                f"The Python packages cannot be fetched: {cause}{hint}"
            ) from None
