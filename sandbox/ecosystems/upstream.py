"""Downloads from the operator's index. Nothing else in an update uses the proxy."""

import base64
import gzip
import http.client
import os
import ssl
import time
import urllib.error
import urllib.request
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

from sandbox.ecosystems.errors import NotFound, PageTooLarge, Unavailable
from sandbox.ecosystems.process import Deadline
from sandbox.wording import one_line

MAX_PAGE = 64 << 20
_MAX_FILE = 1 << 30
_ATTEMPTS = 3
_MAX_REDIRECTS = 5
_PARALLEL = 6

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(
    work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> list[_Result]:
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return list(pool.map(work, items))


def split_credentials(url: str) -> tuple[str, str]:
    """The URL without them, and the Authorization header that they stand for, if any."""
    parts = urlsplit(url)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    return bare, f"Basic {basic}" if user else password and f"Bearer {password}"


class Upstream:
    def __init__(self, setting: str, url: str, deadline: Deadline) -> None:
        self.setting, self._deadline = setting, deadline
        # What to do when it does not answer as it should.
        self.advice = f"Check {setting} in gateway.toml, and the egress rules and secrets in policy.toml"
        bare, self._authorization = split_credentials(os.path.expandvars(url))
        self.host, self.url = urlsplit(bare).netloc, bare.rstrip("/") + "/"
        # With these handlers alone, a link to file: or ftp: leads nowhere.
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=ssl.create_default_context()),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def check(self) -> None:
        """Fails before any attempt that is sure to be refused."""
        if not self.url.startswith(("https://", "http://")):
            raise Unavailable(
                f"{self.setting} is not set to a URL. Set it in gateway.toml, "
                "or run `agent-vault repo add`, as docs/chores/bump.md shows"
            )
        is_local = urlsplit(self.url).hostname == "127.0.0.1"
        if not is_local and "https_proxy" not in os.environ:
            raise Unavailable(
                f"{self.host} cannot be reached, since the fetch step has no network. "
                "Grant it an egress profile in policy.toml, or run `agent-vault repo add`, "
                "as docs/chores/bump.md shows"
            )

    def page(self, url: str, accept: str) -> tuple[bytes, str]:
        """Its content, and its address after redirects."""

        def read(response: http.client.HTTPResponse) -> tuple[bytes, str]:
            zipped = response.headers.get("Content-Encoding") == "gzip"
            source = gzip.GzipFile(fileobj=response) if zipped else response
            content = source.read(MAX_PAGE + 1)
            if len(content) > MAX_PAGE:
                raise PageTooLarge(f"{url} is larger than {MAX_PAGE >> 20} MiB")
            return content, response.url

        return self._get(url, {"Accept": accept, "Accept-Encoding": "gzip"}, read)

    def save(self, url: str, path: Path, limit: int = _MAX_FILE) -> None:
        """The file appears whole or not at all."""

        def write(response: http.client.HTTPResponse) -> None:
            with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as part:
                self._copy(response, part.file, path.name, limit)
            os.replace(part.name, path)

        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._get(url, {}, write)

    def _copy(
        self,
        source: http.client.HTTPResponse,
        to: IO[bytes],
        name: str,
        limit: int = _MAX_FILE,
    ) -> None:
        while piece := source.read(1 << 18):
            self._deadline.left()
            if to.write(piece) and to.tell() > limit:
                raise Unavailable(f"{name} is larger than {limit >> 20} MiB")
        if source.length:
            raise http.client.IncompleteRead(b"", source.length)

    def _open(self, url: str, headers: dict[str, str]) -> http.client.HTTPResponse:
        for _ in range(_MAX_REDIRECTS):
            request = urllib.request.Request(url, headers=headers)
            if self._authorization and urlsplit(url)[:2] == urlsplit(self.url)[:2]:
                request.add_header("Authorization", self._authorization)
            response: http.client.HTTPResponse = self._opener.open(
                request, timeout=min(30, self._deadline.left())
            )
            if response.status not in (301, 302, 303, 307, 308):
                break
            response.close()
            url = urljoin(url, response.headers.get("Location", ""))
        return response

    def _get(
        self,
        url: str,
        headers: dict[str, str],
        use: Callable[[http.client.HTTPResponse], _Result],
    ) -> _Result:
        self.check()
        for attempt in range(_ATTEMPTS):
            time.sleep(min(attempt / 2, self._deadline.left()))
            try:
                with self._open(url, headers) as response:
                    if response.status == 200:
                        return use(response)
                    if response.status in (404, 410):
                        raise NotFound(f"the index does not have {urlsplit(url).path}")
                    problem = f"HTTP {response.status}"
                    if response.status < 500 and response.status != 429:
                        break
            except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
                problem = str(getattr(error, "reason", error))
                if "Tunnel connection failed: 403" in problem:
                    break
        self._deadline.left()
        parts = urlsplit(url)
        raise Unavailable(
            f"{parts.netloc}{parts.path} cannot be reached ({one_line(problem)}). "
            + self.advice
        )
