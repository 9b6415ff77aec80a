"""Stands between a package manager and the operator's source, in a builder's fetch.

The manager gets only this loopback address, as its registry and as its proxy. So it never
holds a credential, and a request for any other host fails here without becoming a block.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.mirror import Index, Server
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.upstream import Upstream


def proxy_variables(server: Server) -> dict[str, str]:
    """The server refuses to be a proxy, so these make every download fail at once."""
    lower = {
        "http_proxy": server.url,
        "https_proxy": server.url,
        "no_proxy": "127.0.0.1",
    }
    return lower | {name.upper(): value for name, value in lower.items()}


@contextmanager
def relay(kind: type[Index], source_url: str) -> Iterator[Server]:
    """Raises SetupError if the source failed, even if the manager went on without it."""
    upstream = Upstream(kind.setting, source_url, Deadline())
    upstream.advice = (
        "To use another source, run `agent-vault repo add` with `--source`."
    )
    # Not in /tmp, which counts as memory.
    with TemporaryDirectory(dir=Path.home()) as folder, Server() as server:
        server.indexes[""] = kind(Path(folder), upstream, lambda *_: False)
        try:
            yield server
        finally:
            if server.failure:
                raise SetupError(str(server.failure))
