"""Drives a Node project's real manager in this process, with no services."""

import json
from urllib.parse import unquote

from packaging.version import Version

from sandbox.ecosystems.errors import NotFound, PageTooLarge
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.updater import UPDATER
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.updates import Discovery, Move, Moves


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


class Updates(Mirror):
    def __init__(self, registry, files, too_large=()):
        super().__init__({}, lambda *_: False, Deadline(600), online=True)
        Registry.of(self).upstream = Source(registry, too_large)
        self.files = {
            k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()
        }
        UPDATER.find_projects(self.files, found := Discovery())
        assert not found.gaps
        self.project = found.projects[0]
        self.project.resolutions[Moves()] = self.project.resolve(Moves(), self)

    def server_close(self):
        UPDATER.stop()
        super().server_close()

    def move(self, *moves):
        """Each is "name old new"."""
        parts = (each.split() for each in moves)
        wanted = Moves(Move(x, Version(old), Version(new)) for x, old, new in parts)
        return self.project.resolve(wanted, self)
