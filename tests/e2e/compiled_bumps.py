"""Runs `bump` with no services, with a toolchain of this host and a source of our own."""

import ctypes
import json
import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from bumping import results
from harness import need

from chores.bump.discover import discover
from chores.bump.fetch import fetch_updates
from chores.bump.propose import propose_updates
from chores.bump.rules import Rules
from sandbox import settings
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import Deadline
from sandbox.landlock import landlock_version

PR_SET_NO_NEW_PRIVS = 38


@contextmanager
def serving(files):
    """Yields the URL below which these paths are."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.get(unquote(self.path[1:]))
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def read(folder):
    files = (x for x in folder.rglob("*") if x.is_file())
    return {str(x.relative_to(folder)): x.read_bytes().decode() for x in files}


def _in_step(home, toolchain, work):
    # Landlock asks for this, which the warden has set in a sandbox.
    assert ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    os.chdir(home / "repo")
    os.environ.update(
        HOME=str(home), AGENT_VAULT_STEP_SECONDS="3600", no_proxy="127.0.0.1"
    )
    settings.FILE = home / "settings.json"
    Mirror.toolchain = lambda *_: toolchain
    return work()


def run(home, toolchain, kind, url, files, work):
    """Calls `work` in a process of its own, since the chore ends all its children."""
    need(landlock_version() >= 2, "Landlock")
    write(home / "repo", files)
    given = {"sources": [{"kind": kind, "url": url}]}
    (home / "settings.json").write_text(json.dumps(given))
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_in_step, home, toolchain, work).result()


def both_steps():
    """The report, with `results` from its tables and the `changed` files."""
    before = read(Path.cwd())
    fetch_updates()
    report = json.loads(propose_updates())
    changed = {k: v for k, v in read(Path.cwd()).items() if before.get(k) != v}
    return report | {"results": results({"proposal": report}), "changed": changed}


def open_mirror(online):
    given = settings.read()
    return Mirror(given, Rules(given).hides, Deadline(), online)


@contextmanager
def only_project():
    """In the fetch step, with its base resolved."""
    found = discover(Path.cwd())
    assert found.gaps == []
    (project,) = found.projects
    with open_mirror(online=True) as mirror:
        project.resolved([], mirror)
        yield project, mirror
