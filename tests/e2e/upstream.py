"""A host beyond the proxy: a package index, a Git server, and some tricks.

It listens on loopback. libcurl resolves every NAME.localhost there by itself.
"""

import base64
import gzip
import io
import os
import ssl
import subprocess
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

# Made anew for each run, so that finding it anywhere is a leak.
SECRET = "planted-" + os.urandom(12).hex()
GIT_FETCH = 'methods = ["read", "git-fetch"]'
GIT = ("git", "-c", "user.name=a", "-c", "user.email=a@b.invalid")


def make_repo(directory, files):
    directory.mkdir()
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "one"]):
        subprocess.run([*GIT, *command], cwd=directory, check=True)
    return directory


def make_wheel(name, more=""):
    content, info = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(f"{name}.py", "ANSWER = 42\n")
        wheel.writestr(
            f"{info}/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{more}",
        )
        wheel.writestr(
            f"{info}/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        wheel.writestr(f"{info}/RECORD", "")
    return content.getvalue()


class Upstream(ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), Handler)
        self.directory, self.requests, self.on_request = directory, [], None
        self.wheels = {"answer-1.0-py3-none-any.whl": make_wheel("answer")}
        self.certificate, key = directory / "upstream.crt", directory / "upstream.key"
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=upstream",
             "-addext", "subjectAltName=DNS:index.localhost,DNS:other.localhost,DNS:unlisted.localhost",
             "-keyout", key, "-out", self.certificate],
            check=True, capture_output=True,
        )  # fmt: skip
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
        (directory / "token").write_text(SECRET + "\n")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    def url(self, host="index"):
        return f"https://{host}.localhost:{self.server_port}"

    def rule(self, host, paths, more="", listed=True):
        return f"""
[[egress]]
profile = "work"
host = "{host}.localhost"
port = {self.server_port}
paths = {list(paths)}
ca_file = "{self.certificate}"
addresses = {["127.0.0.1"] if listed else []}
{more}
"""

    def policy(self):
        """The profile `work`. Its secret is bound to some paths of one host."""
        return (
            self.rule(
                "index",
                ["/simple/*", "/files/*", "/private/*", "/git/*", "/open/*"],
                GIT_FETCH,
            )
            + self.rule("index", ["/inbox"], 'methods = ["POST"]')
            + self.rule("other", ["/open/*"])
            + self.rule("unlisted", ["/*"], listed=False)
            + self.rule("uncertified", ["/*"])
            + f"""
[[secrets]]
name = "TOKEN"
file = "{self.directory / "token"}"
profile = "work"
host = "index.localhost"
port = {self.server_port}
paths = ["/private/*", "/files/*", "/git/*"]
{GIT_FETCH}
"""
        )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def is_authorized(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            value = base64.b64decode(value).decode().partition(":")[2]
        return value == SECRET

    def serve_git(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.server.directory), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "anyone",
            "PATH_INFO": path.removeprefix("/git"), "QUERY_STRING": query, "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }  # fmt: skip
        answer = subprocess.run(
            ["git", "http-backend"],
            input=body,
            env=os.environ | env,
            capture_output=True,
        ).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        self.send(
            content, **dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        )

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, body))
        if self.server.on_request:
            self.server.on_request()
        path, _, query = self.path.partition("?")
        name, echo = path.rstrip("/").rpartition("/")[2], str(self.headers).encode()
        if path.startswith(("/private/", "/git/")) and not self.is_authorized():
            self.send(b"", 401, WWW_Authenticate="Basic realm=here")
        elif path.startswith("/git/"):
            self.serve_git(body)
        elif "/simple/" in path:
            links = "".join(
                f'<a href="/files/{file}">{file}</a>' for file in self.server.wheels
            )
            self.send(links.encode(), Content_Type="text/html")
        elif path.startswith("/files/"):
            self.send(self.server.wheels[unquote(name)])
        elif name == "echo":
            self.send(echo, X_Echo=self.headers.get("Authorization", ""))
        elif name == "gzip":
            self.send(gzip.compress(echo), Content_Encoding="gzip")
        elif name == "redirect":
            self.send(b"", 302, Location=query)
        elif name == "endless":
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(bytes(1 << 16))
        elif name == "short":
            self.send(b"half", **{"Content-Length": 100})
            self.close_connection = True
        else:
            self.send(b"hello\n")

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass
