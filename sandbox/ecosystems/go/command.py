"""Runs the go command against the mirror, on a copy of a project's files."""

import re
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

from sandbox.ecosystems.building import Needs
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.go.builder import BUILDER
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import IndexView
from sandbox.ecosystems.versions import SemVer
from sandbox.wording import one_line

# A name and a version.
Module = tuple[str, str]
_PROGRESS = re.compile(
    r"(?m)^go: (downloading|finding|found|upgraded|added|warning:) .*"
)


def variables(toolchains: list[str], store: Path, mirror: Mirror) -> dict[str, str]:
    """The builder's, but with the mirror as the proxy and all caches in `store`."""
    prefix = mirror.toolchain(toolchains)
    return BUILDER.variables(Needs(".", "go", toolchains), prefix, store) | {
        "GOROOT": str(prefix / "go"),
        "GOPROXY": f"{mirror.url}/{Proxy.prefix}",
        "GOCACHE": str(store / "build"),
        "GOFLAGS": "-buildvcs=false -modcacherw",
    }


def error_message(output: str, mirror: Mirror) -> str:
    text = _PROGRESS.sub("", output).replace(f"{mirror.url}/{Proxy.prefix}/", "")
    return one_line(text, 400)


class Go:
    """None of the commands that it is given compiles or runs anything."""

    def __init__(self, toolchains: list[str], root: Path, mirror: Mirror) -> None:
        self.root, self._mirror = root, mirror
        store = Proxy.of(mirror).folder
        self._variables = variables(toolchains, store, mirror)
        # No variable turns it off, and even its local mode leaves a process running.
        (telemetry := store / "go/telemetry").mkdir(parents=True, exist_ok=True)
        (telemetry / "mode").write_text("off")
        self._variables |= {"XDG_CONFIG_HOME": str(store), "CGO_ENABLED": "0"}

    def run(self, folder: str, *arguments: str, workspace: bool = False) -> str:
        command = [f"{self._variables['GOROOT']}/bin/go", *arguments]
        env = self._variables | ({} if workspace else {"GOWORK": "off"})
        done = self._mirror.run(command, self.root / folder, env, IndexView())
        if done.code != 0:
            output = done.output.replace(f"{self.root}/", "")
            raise Conflict(error_message(output, self._mirror))
        return done.output


class Graph:
    """What `go mod graph` prints."""

    def __init__(self, output: str) -> None:
        self._needs: dict[str, set[str]] = defaultdict(set)
        self.selected: dict[str, SemVer] = {}
        for user, name, text in re.findall(r"(?m)^(\S+) (\S+)@(v\S+)$", output):
            if version := SemVer.parse(text):
                self._needs[user].add(name)
                self.selected[name] = max(version, self.selected.get(name, version))

    def reached_since(self, base: "Graph", known: Set[str]) -> set[str]:
        """The modules from which those that changed may import a package. Those in `known`
        are followed only if they changed themselves."""
        found = {x for x in self.selected if self.selected[x] != base.selected.get(x)}
        waiting = list(found)
        for name in waiting:
            new = self._needs[f"{name}@{self.selected[name]}"] - found
            found |= new
            waiting += new - known
        return found
