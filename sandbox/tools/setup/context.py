"""Runs the programs of a set-up, and explains their failures."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from sandbox.ecosystems import process
from sandbox.ecosystems.building import LimitError, SetupError
from sandbox.ecosystems.errors import OutOfTime
from sandbox.tools.setup import layout
from sandbox.tools.setup.recipe import CONDA, Part, Recipe

# Of each stream of one command, in bytes.
_MAX_LOGGED = 1 << 18
_MAX_RETURNED = 64 << 20
_MAX_QUOTED = 1500
_LIMITS = "The profile `build` in policy.toml sets that limit."

deadline = cache(process.Deadline)


class _Stream:
    """A file and not a pipe, which a server that the command starts would hold open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor, self._logged = file.fileno(), 0

    def log_news(self) -> None:
        news = os.pread(self._descriptor, _MAX_LOGGED - self._logged, self._logged)
        self._logged += len(news)
        print(news.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    def last(self, limit: int) -> str:
        size = os.fstat(self._descriptor).st_size
        data = os.pread(self._descriptor, min(size, limit), max(0, size - limit))
        return data.decode(errors="replace")


class Runner:
    def __init__(self, whose: str, folder: Path, variables: Mapping[str, str]) -> None:
        self._whose, self.folder, self.variables = whose, folder, variables

    def log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def run(
        self,
        *command: str | Path,
        cwd: Path | None = None,
        variables: Mapping[str, str] | None = None,
        hint: str = "",
        inherit: bool = True,
    ) -> str:
        failed = f"For {self._whose}, {Path(command[0]).name}"
        before = process.counters()
        with (
            tempfile.TemporaryFile(dir=Path.home()) as out,
            tempfile.TemporaryFile(dir=Path.home()) as err,
        ):
            try:
                child = subprocess.Popen(
                    command,
                    cwd=cwd or self.folder,
                    env={**(self.variables if inherit else {}), **(variables or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except OSError as error:
                raise SetupError(
                    f"{failed} cannot be started ({error}). "
                    + (hint or "The setting `packages` can add conda packages.")
                ) from None
            streams = _Stream(out), _Stream(err)
            try:
                code = _wait(child, streams)
            except OutOfTime as error:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
                raise LimitError(f"{failed} was stopped: {error}. {_LIMITS}") from None
            if code == 0:
                return streams[0].last(_MAX_RETURNED)
            ends = (_whole_lines(stream.last(_MAX_QUOTED)) for stream in streams)
            end = process.TERMINAL_CODE.sub("", "\n".join(filter(None, ends)))
        if lacking := process.exhausted(code, end, before):
            raise LimitError(f"{failed} ran out of {lacking}. {_LIMITS}")
        raise SetupError(
            f"{failed} failed with exit code {code}:\n{end}\n{hint}".strip()
        )


def _whole_lines(end: str) -> str:
    is_cut = len(end.encode()) >= _MAX_QUOTED
    return (end.split("\n", 1)[-1] if is_cut else end).strip() or end.strip()


def _wait(child: "subprocess.Popen[bytes]", streams: tuple[_Stream, _Stream]) -> int:
    while True:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.25)
        for stream in streams:
            stream.log_news()
        if child.returncode is not None:
            return child.returncode
        deadline().left()


class ProjectContext(Runner):
    """The `Context` of building.py."""

    def __init__(
        self, recipe: Recipe, part: Part, activated: Mapping[str, str]
    ) -> None:
        variables = {**os.environ, **activated, **recipe.variables(part)}
        super().__init__(part.title, layout.REPO / part.needs.folder, variables)
        self._recipe, self.toolchain, self.store = recipe, layout.TOOLCHAIN, part.store
        self.chosen_packages: Sequence[str] = recipe.chosen
        self.source_url = recipe.sources.get(part.needs.source, "")

    def add_toolchains(self, specs: Sequence[str]) -> None:
        from sandbox.tools.setup import conda

        toolchains = self._recipe.toolchains
        if missing := [spec for spec in specs if spec not in toolchains]:
            toolchains += missing
            conda.fetch(toolchains, self._recipe.sources[CONDA])
