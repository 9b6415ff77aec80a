"""curl through the proxy, beside the same curl straight to the same server."""

import ssl
import statistics
import tempfile
import threading
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import Vault, heading, medians, mib, row, run

MEGABYTES = 200
SECRET = "a-made-up-token-for-the-benchmark"
TIMED = ("curl", "-s", "-o", "/dev/null", "-w", "%{time_total}\\n")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    megabyte = ssl.RAND_bytes(1_000_000)

    def do_GET(self) -> None:
        count = MEGABYTES if self.path == "/large" else 0
        self.send_response(200)
        self.send_header("Content-Length", str(count * len(self.megabyte)))
        self.end_headers()
        for _ in range(count):
            self.wfile.write(self.megabyte)

    def log_message(self, *_: object) -> None:
        pass


def serve(directory: Path) -> int:
    """Returns the port. The certificate is in `directory`."""
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    run(
        "sh",
        "-c",
        f'cd "$0" && {make} -keyout key -out certificate 2>/dev/null',
        directory,
    )
    (directory / "certificate").chmod(0o644)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "certificate", directory / "key")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def open_doors(home: Path, port: int) -> None:
    """With a secret, so that every byte is searched for it."""
    (home / "token").write_text(SECRET)
    scope = f'profile = "p", host = "localhost", port = {port}, paths = ["/*"]'
    (home / "policy.toml").write_text(
        f'egress = [{{ {scope}, addresses = ["127.0.0.1"], ca_file = "{home}/certificate" }}]\n'
        f'secrets = [{{ {scope}, name = "TOKEN", file = "{home}/token" }}]\n'
        'grants = [{ chore = "exec", any_step = ["p"] }]\n'
    )


def median_of(times: str) -> float:
    return statistics.median(map(float, times.split()))


def direct(home: Path, *arguments: str) -> float:
    limits = (
        "--rm",
        "--network=host",
        "--cpus=0.5",
        "--memory=512m",
        f"--volume={home}/certificate:/ca:ro",
    )
    return median_of(
        run(
            "docker",
            "run",
            *limits,
            "agent-vault-sandbox",
            *TIMED,
            "--cacert",
            "/ca",
            *arguments,
        )
    )


def proxied(vault: Vault, *arguments: str) -> float:
    return median_of(vault.json("exec", "--", *TIMED, *arguments)["stdout"])


def evidence_delay(vault: Vault, meanwhile: str) -> float:
    script = f"{meanwhile} & sleep 0.3; date -uIns; echo x > /etc/x; wait"
    task = vault.json("exec", "--", "sh", "-c", script)
    tried = datetime.fromisoformat(task["stdout"].strip())
    return (datetime.fromisoformat(task["blocks"][0]["time"]) - tried).total_seconds()


def measure(sandbox: str, home: Path) -> None:
    port = serve(home)
    open_doors(home, port)
    large, small = (
        f"https://localhost:{port}/large",
        f"https://localhost:{port}/[1-200]",
    )
    credential = ("-H", "Authorization: agent-vault-TOKEN-placeholder")
    with Vault(home, sandbox).up() as vault:
        status = vault.process("executor") / "status"
        proxied(vault, small)
        before = mib(status.read_text(), "VmHWM")
        times = medians(
            7,
            {
                "large": partial(direct, home, large),
                "large, proxied": partial(proxied, vault, large),
                "small": partial(direct, home, small),
                "small, proxied": partial(proxied, vault, small),
                "small, signed": partial(proxied, vault, *credential, small),
                "quiet": partial(evidence_delay, vault, "true"),
                "busy": partial(
                    evidence_delay, vault, f"curl -s {large} {large} >/dev/null"
                ),
            },
        )
        after = mib(status.read_text(), "VmHWM")

    heading(f"The proxy, {sandbox}")
    ratio = times["large, proxied"] / times["large"]
    row(
        f"{MEGABYTES} MB over TLS",
        f"{times['large']:.2f} to {times['large, proxied']:.2f} s, {ratio:.1f}×",
        "3×",
        ratio <= 3,
    )
    row(
        "The executor's peak memory, before and after",
        f"{before:.0f} and {after:.0f} MiB",
    )
    row(
        "Signing a block, without and during a download",
        f"{times['quiet'] * 1000:.0f} and {times['busy'] * 1000:.0f} ms",
    )
    gain = (times["small, proxied"] - times["small"]) * 1000
    row("A small request on an open connection", f"{gain:+.2f} ms", "under 2", gain < 2)
    row(
        "The same with a secret, and its ledger write",
        f"{(times['small, signed'] - times['small']) * 1000:+.2f} ms",
    )


def main() -> None:
    for sandbox in ("docker", "bubblewrap"):
        with tempfile.TemporaryDirectory() as home:
            measure(sandbox, Path(home))


if __name__ == "__main__":
    main()
