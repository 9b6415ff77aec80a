"""Drives a Node project's real manager in this process, with no services."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from harness import need
from packaging.version import Version
from registries import PUBLIC

from sandbox.ecosystems.errors import NotFound, PageTooLarge
from sandbox.ecosystems.mirror import Mirror, Server
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.fetching import confinement
from sandbox.ecosystems.npm.setup.managers import MANAGERS
from sandbox.ecosystems.npm.updater import UPDATER
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.updates import Discovery, Move, Moves
from sandbox.tests.git_helpers import write_all


class Source:
    """In the place of the mirror's client, it reads from a `Registries`."""

    url, host, advice = "https://source.invalid/", "source.invalid", ""

    def __init__(self, registry, too_large):
        self.registry, self.too_large = registry, too_large

    def page(self, url, _):
        path, _, version = url.removeprefix(self.url).partition("/")
        document = self.registry.packuments.get(unquote(path))
        if version:
            document = document["versions"].get(version)
        elif unquote(path) in self.too_large:
            raise PageTooLarge(url)
        if not document:
            raise NotFound(url)
        return json.dumps(document).encode(), url

    def save(self, url, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.registry.files[url.removeprefix(self.url)])


def toolchain(manager):
    need("NODE_TOOLCHAINS" in os.environ, "pnpm and Yarn")
    # npm comes with every Node.js.
    name = "yarn" if manager == "npm" else manager
    return Path(os.environ["NODE_TOOLCHAINS"], f"node-{name}")


def with_lock(name, registry, files, newest):
    """Adds what that manager itself locks when `newest` has each package's last release."""
    manager = MANAGERS[name]

    def hides(package, release, _):
        return release.version > Version(newest.get(package, "1.0.0"))

    with TemporaryDirectory() as home, Server() as server:
        server.indexes[""] = Registry(Path(home, "mirror"), Source(registry, ()), hides)
        write_all(repo := Path(home, "repo"), files)
        subprocess.run(
            [manager.program, *(x.format(url=server.url) for x in manager.unfrozen)],
            cwd=repo,
            env=confinement(manager, toolchain(name), Path(home), server),
            check=True,
        )
        lock = (repo / manager.lock_files[-1]).read_text()
        return files | {manager.lock_files[-1]: lock.replace(server.url, PUBLIC)}


class Updates(Mirror):
    def __init__(self, registry, files, too_large=(), manager=""):
        self._manager = manager
        super().__init__({}, lambda *_: False, Deadline(600), online=True)
        Registry.of(self).upstream = Source(registry, too_large)
        self.files = {
            k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()
        }
        UPDATER.find_projects(self.files, found := Discovery())
        assert found.projects, found.gaps
        self.project = found.projects[0]
        self.project.resolutions[Moves()] = self.project.resolve(Moves(), self)

    def toolchain(self, specs):
        return toolchain(self._manager) if self._manager else super().toolchain(specs)

    def server_close(self):
        UPDATER.stop()
        super().server_close()

    def move(self, *moves):
        """Each is "name old new"."""
        parts = (each.split() for each in moves)
        wanted = Moves(Move(x, Version(old), Version(new)) for x, old, new in parts)
        return self.project.resolve(wanted, self)
