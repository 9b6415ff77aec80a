"""What is sent to an index, and what is taken from one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandbox.ecosystems.errors import Unavailable
from sandbox.ecosystems.process import Deadline
from sandbox.ecosystems.upstream import Upstream


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, location = self.path.partition("?")
        body = self.headers.get("Authorization", "none").encode()
        self.send_response(302 if location else 200)
        self.send_header("Location", location)
        self.send_header("Content-Length", len(body) + (path == "/short"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hosts(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield [f"http://127.0.0.1:{server.server_port}" for server in servers]
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_secret_follows_a_redirect_only_on_its_own_host(hosts):
    own, other = hosts
    index = Upstream("npm_registry", own.replace("//", "//:word@"), Deadline())
    assert index.page(f"{own}/a?/b", "*/*")[0] == b"Bearer word"
    assert index.page(f"{own}/a?{other}/b", "*/*")[0] == b"none"


def test_a_link_to_a_local_file_is_not_followed(hosts):
    with pytest.raises(Unavailable, match="unknown url type: file"):
        Upstream("python_index", hosts[0], Deadline()).page(
            f"{hosts[0]}/a?file://{__file__}", "*/*"
        )


def test_a_download_that_is_cut_short_is_not_kept(hosts, tmp_path):
    with pytest.raises(Unavailable, match="IncompleteRead"):
        Upstream("python_index", hosts[0], Deadline()).save(
            f"{hosts[0]}/short", tmp_path / "a"
        )
    assert not (tmp_path / "a").exists()


def test_a_step_with_no_grant_is_told_how_to_get_one(monkeypatch):
    monkeypatch.delenv("https_proxy", raising=False)
    with pytest.raises(Unavailable, match="Grant it an egress profile in policy.toml"):
        Upstream("python_index", "https://index.invalid", Deadline()).check()
