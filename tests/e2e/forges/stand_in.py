"""The server under both stand-ins: Git's smart HTTP, paging, records and faults."""

import base64
import itertools
import json
import re
import secrets
import subprocess
import sys
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from .driver import GIT_ENV
from .hosted import HostedRepo
from .markdown import effects

Request = namedtuple("Request", "method path query headers body")
Fault = namedtuple("Fault", "method pattern status after headers")
GIT_PATH = re.compile(r"/(.+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


class Refusal(Exception):
    """Carries a reply: status, body (JSON, text or bytes) and headers."""

    def __init__(self, status, body, headers=None):
        self.reply = (status, body, headers or {})


class StandIn:
    """A subclass gives `api(request)`, `fault_reply(fault)` and `webhook`."""

    def __init__(self, directory):
        self.directory = Path(directory).resolve()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.token = self.token_prefix + secrets.token_hex(18)
        self.requests = []  # (method, path with its query, headers)
        self.violations = []
        self.max_page_size = 100
        self.before_request = self.on_request = None
        self.redirect_to = None
        self.repos = {}
        self.faults = []
        self.ids = itertools.count(1001)  # Never equal to a pull request's number.
        self.lock = threading.RLock()

    def __enter__(self):
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.forge = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(
            target=self.server.serve_forever, args=(0.05,), daemon=True
        ).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def create(self, name, files):
        repo = self.repos[name] = HostedRepo(self, name)
        repo.commit("main", files)
        return repo

    def fail(self, method, path_regex, status, times=1, after=False, headers=None):
        """Fails the next requests in whose path and query the pattern is found.

        With `after`, each takes effect first. Status 0 hangs up without a reply.
        """
        headers = {name.lower(): str(value) for name, value in (headers or {}).items()}
        with self.lock:
            self.faults += [Fault(method, path_regex, status, after, headers)] * times

    def answer(self, method, target, headers, body):
        self.requests.append((method, target, headers))
        if self.redirect_to:
            return 301, "", {"Location": self.redirect_to.rstrip("/") + target}
        path, _, query = target.partition("?")
        request = Request(method, path, dict(parse_qsl(query)), headers, body)
        if self.before_request:
            self.before_request(method, target)
        with self.lock:
            fault = self.take_fault(method, target)
            if fault and not fault.after:
                return self.fault_reply(fault)
            try:
                in_git = GIT_PATH.fullmatch(path)
                reply = (
                    self.git(request, *in_git.groups()) if in_git else self.api(request)
                )
            except Refusal as refusal:
                reply = refusal.reply
        if self.on_request:
            self.on_request(method, target)
        return self.fault_reply(fault) if fault else reply

    def take_fault(self, method, target):
        for fault in self.faults:
            if fault.method == method and re.search(fault.pattern, target):
                self.faults.remove(fault)
                return fault
        return None

    def forbid(self, status, body):
        """Refuses what a client that follows the docs would never have sent."""
        self.violations.append(f"refused with {status}: {body}")
        raise Refusal(status, body)

    def record_effects(self, *texts):
        self.violations += [effect for text in texts for effect in effects(text)]

    def page(self, request, items, default_size):
        """Returns one page of the items, its headers, and the next page's number."""
        asked = [request.query.get(key, "") for key in ("page", "per_page")]
        number, size = (int(text) if text.isdecimal() else 0 for text in asked)
        number, size = number or 1, min(size or default_size, self.max_page_size)
        last = max(1, -(-len(items) // size))
        links = {"prev": number - 1, "next": number + 1, "first": 1, "last": last}
        link = ", ".join(
            f'<{self.url}{request.path}?{urlencode(request.query | {"page": to})}>; rel="{rel}"'
            for rel, to in links.items()
            if 1 <= to <= last and to != number
        )
        shown = items[(number - 1) * size : number * size]
        return (
            shown,
            {"Link": link} if link else {},
            number + 1 if number < last else "",
        )

    def git(self, request, name, service):
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        pair = base64.b64decode(encoded) if scheme.lower() == "basic" else b""
        user, _, password = pair.partition(b":")
        if not user or password != self.token.encode():
            raise Refusal(
                401, "Access denied", {"WWW-Authenticate": 'Basic realm="Git"'}
            )
        if not (repo := self.repos.get(name)):
            raise Refusal(404, "Repository not found.")
        before = repo.branches() if service == "git-receive-pack" else {}
        reply = run_http_backend(request, f"{repo.remote}/{service}")
        after = repo.branches() if before else {}
        for branch, old in before.items():
            if branch not in after:
                self.violations.append(f"deletion of {branch}")
            elif after[branch] != old:
                if not repo.is_ancestor(old, after[branch]):
                    self.violations.append(f"force-push to {branch}")
                repo.settle(branch, after[branch])
        return reply


def run_http_backend(request, path):
    variables = {
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_TRANSLATED": path,
        "REMOTE_USER": "bot",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": urlencode(request.query),
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    output = subprocess.run(
        ["git", "http-backend"],
        input=request.body,
        env=GIT_ENV | variables,
        capture_output=True,
    ).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), body, headers


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        # Tests kill clients in mid-request on purpose.
        if not isinstance(error := sys.exception(), ConnectionError):
            self.forge.violations.append(f"the stand-in failed: {error!r}")
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        status, body, headers = self.server.forge.answer(
            self.command, self.path, self.headers, self.read_body()
        )
        if not status:
            self.close_connection = True
            return
        if isinstance(body, str):
            body, headers = body.encode(), headers | {"Content-Type": "text/plain"}
        elif not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers = headers | {"Content-Type": "application/json"}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass
