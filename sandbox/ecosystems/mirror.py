"""A copy of the indexes on loopback, which is all that the package managers can reach.

In the fetch step it fills itself from the operator's indexes. Afterwards it serves what it
holds, so the real package managers can resolve and install any subset of the bumps offline.
"""

import hashlib
import os
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from tempfile import TemporaryDirectory
from typing import Any, Self, cast
from urllib.parse import quote, unquote, urlsplit

from sandbox import ToolError, image_path
from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.errors import NotFound, Unsupported
from sandbox.ecosystems.process import (
    NO_OWN_CREDENTIALS,
    Deadline,
    Finished,
    run_tool,
    work_folder,
)
from sandbox.ecosystems.updates import IndexView, Release, updaters
from sandbox.ecosystems.upstream import Upstream
from sandbox.tools.setup import conda


def program(name: str) -> str:
    """The image's, since packages have run in the environment that PATH starts with."""
    found = shutil.which(name, path=image_path())
    if not found:
        raise Unsupported(f"the sandbox's image has no {name}")
    return found


class Index(ABC):
    """One ecosystem's part of the mirror. It keeps all that it holds in `folder`."""

    # The repository's setting that has the address of the operator's index. With none,
    # the address is that of the ecosystem's confirmed source.
    setting = ""
    # The first segment of its paths. One index may have "", and gets all other paths,
    # so a prefix starts with a dot, as no package's name does.
    prefix: str

    def __init__(
        self,
        folder: Path,
        upstream: Upstream | None,
        hides: Callable[[str, Release, IndexView], bool],
    ) -> None:
        """`upstream` is None offline. `hides` tells which releases a resolver may not see."""
        self.folder, self.upstream, self._hides = folder, upstream, hides
        (folder / "allowed").mkdir(parents=True, exist_ok=True)

    @classmethod
    def of(cls, mirror: "Mirror") -> Self:
        return cast(Self, mirror.indexes[cls.prefix])

    def _marker(self, name: str, version: object) -> Path:
        return self.folder / "allowed" / quote(f"{name}@{version}", safe="")

    def allow_offline(self, packages: Iterable[tuple[str, object]]) -> None:
        """Lets offline resolutions choose these, even those for another platform."""
        for name, version in packages if self.upstream else ():
            self._marker(name, version).touch()

    def shows(
        self, name: str, version: object, release: Release, view: IndexView
    ) -> bool:
        if self.upstream:
            return not self._hides(name, release, view)
        return self._marker(name, version).exists()

    @abstractmethod
    def serve(self, path: str, mirror: "Server") -> tuple[bytes | Path, str]:
        """The body and the media type for a path after the prefix. May raise NotFound."""


class Server(ThreadingTCPServer):
    """Serves `indexes` on loopback. Not an HTTPServer, which would look its name up."""

    daemon_threads = True
    # uv opens many connections at once.
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.indexes: dict[str, Index] = {}
        self.view = IndexView()
        self.failure: ToolError | None = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may hang up at any time."""


class Mirror(Server):
    def __init__(
        self,
        settings: Mapping[str, Any],
        hides: Callable[[Ecosystem, str, Release, IndexView], bool],
        deadline: Deadline,
        online: bool,
    ) -> None:
        super().__init__()
        self.deadline, self.online = deadline, online
        self._sources = {x["kind"]: x["url"] for x in settings.get("sources", ())}
        for updater in updaters():
            kind, ecosystem = updater.index, updater.ecosystem
            name = ecosystem.__module__.rpartition(".")[2]
            url = settings.get(kind.setting) or self._sources.get(name, "")
            subject = kind.setting or f"the {name} source"
            self.indexes[kind.prefix] = kind(
                work_folder() / name,
                Upstream(subject, url, deadline) if online else None,
                partial(hides, ecosystem),
            )

    def toolchain(self, specs: Sequence[str]) -> Path:
        """A prefix with these conda packages, which only the fetch step can install.

        The environment's own prefix will not do: packages have run in it, and could have
        changed a program that would now get a network.
        """
        name = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:12]
        prefix = work_folder() / "toolchains" / name
        if not (done := prefix / ".complete").exists():
            if not self.online or "conda" not in self._sources:
                raise Unsupported(
                    f"it needs {' and '.join(specs)} from conda-forge, so run "
                    "`agent-vault repo add` first"
                )
            prefix.parent.mkdir(parents=True, exist_ok=True)
            conda.fetch(specs, os.path.expandvars(self._sources["conda"]), prefix)
            done.touch()
        return prefix

    @contextmanager
    def scratch(self, files: Mapping[str, str]) -> Iterator[Path]:
        """A folder with only these files, so that no tool finds settings in or above it."""
        # Offline, tests may have left anything in /tmp.
        with TemporaryDirectory(dir=None if self.online else work_folder()) as name:
            for path, content in files.items():
                Path(name, path).parent.mkdir(parents=True, exist_ok=True)
                Path(name, path).write_text(content, errors="replace")
            yield Path(name)

    def run(
        self,
        command: Sequence[str | Path],
        directory: Path,
        env: dict[str, str],
        view: IndexView,
        untrusted: bool = False,
    ) -> Finished:
        """Runs a package manager with no Git, no secret and no way to another host."""
        self.view, self.failure = view, None
        tools = work_folder() / "tools"
        tools.mkdir(parents=True, exist_ok=True)
        for name in (updater.runtime for updater in updaters()):
            found = shutil.which(name, path=image_path())
            if found and not (tools / name).exists():
                (tools / name).symlink_to(found)
        confined = {
            "PATH": str(tools) if self.online else os.environ["PATH"],
            "HOME": str(tools),
            "TMPDIR": "/tmp" if self.online or untrusted else str(tools),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "no_proxy": "127.0.0.1",
            **dict.fromkeys(("http_proxy", "https_proxy"), self.url),
            **NO_OWN_CREDENTIALS,
        }
        done = run_tool(command, directory, confined | env, self.deadline, untrusted)
        # A resolver may ignore a failed download, and give a wrong answer.
        if self.failure:
            raise self.failure
        return done


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self, mirror: Server) -> tuple[bytes | Path, str]:
        root, _, path = unquote(urlsplit(self.path).path)[1:].partition("/")
        if not self.path.startswith("/"):
            raise NotFound("this is no proxy")
        if root and root in mirror.indexes:
            return mirror.indexes[root].serve(path, mirror)
        return mirror.indexes[""].serve(f"{root}/{path}".strip("/"), mirror)

    def do_GET(self) -> None:
        mirror = cast(Server, self.server)
        status, kind = 200, "text/plain"
        body: bytes | Path = b""
        try:
            body, kind = self._answer(mirror)
        except NotFound:
            status = 404
        except Exception as error:
            status = 400
            mirror.failure = error if isinstance(error, ToolError) else ToolError(error)
        size = body.stat().st_size if isinstance(body, Path) else len(body)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(size))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command == "HEAD":
            return
        if isinstance(body, Path):
            with body.open("rb") as source:
                shutil.copyfileobj(source, self.wfile)
        else:
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
