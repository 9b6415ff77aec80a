"""The proxy's stated limits: at each one, and just past it."""

import threading

import pytest
from upstream import Handler

KIB, MIB = 2**10, 2**20

# The proxy is the same on both back ends.
pytestmark = pytest.mark.parametrize("proxied", ["bubblewrap"], indirect=True)

CLIENT = """
import http.client, select, socket, ssl
context = ssl.create_default_context()

def ask_for_tunnel():
    proxy = socket.create_connection(("127.0.0.1", 3128))
    proxy.sendall(f"CONNECT {HOST} HTTP/1.1\\r\\nHost: {HOST}\\r\\n\\r\\n".encode())
    return proxy

def tunnel():
    proxy = ask_for_tunnel()
    assert proxy.recv(1000).startswith(b"HTTP/1.1 200")
    return context.wrap_socket(proxy, server_hostname="index.localhost")

def request(path="/open/a", head=0, body=0):
    start = f"{'POST' if body else 'GET'} {path} HTTP/1.1\\r\\nHost: {HOST}\\r\\n"
    start += f"Content-Length: {body}\\r\\n" * bool(body) + "User-Agent: x"
    return (start.ljust(head - 4, "x") + "\\r\\n\\r\\n").encode() + b"Z" * body

def status(data, connection=None):
    connection = connection or tunnel()
    try:
        connection.sendall(data)
    except OSError:
        pass  # A refusal can come before the body is sent.
    response = http.client.HTTPResponse(connection)
    response.begin()
    response.read()
    return response.status
"""


def run(vault, upstream, script):
    upstream.requests.clear()
    host = upstream.url().removeprefix("https://")
    task = vault.python(f"HOST = {host!r}{CLIENT}{script}", "--timeout", "170s")
    assert task["exit_code"] == 0, task["stderr"]
    return task


@pytest.mark.parametrize(
    ("limit", "request_of", "cause"),
    [
        (32 * KIB, "request(head=size)", "longer than 32 KiB"),
        (8 * KIB, "request('/open/'.ljust(size, 'x'))", "longer than 8 KiB"),
        (
            8 * MIB,
            "request('/inbox', body=size)[: None if within else 1000]",
            "larger than 8 MiB",
        ),
    ],
    ids=["headers", "path", "body"],
)
def test_a_request(proxied, upstream, limit, request_of, cause):
    task = run(
        proxied,
        upstream,
        f"for size, within in (({limit}, True), ({limit + 1}, False)): print(status({request_of}) == 200)",
    )
    assert (task["stdout"].split(), len(upstream.requests)) == (["True", "False"], 1)
    (block,) = task["blocks"]
    assert cause in str(block)


def test_64_kib_of_a_body_are_signed(proxied, upstream):
    task = run(proxied, upstream, f"status(request('/inbox', body={64 * KIB + 1}))")
    (signed,) = proxied.contents(task["task_id"], "egress_request", "message")
    assert (signed.count("Z"), len(upstream.requests[0][3])) == (64 * KIB, 64 * KIB + 1)


def test_the_65th_connection_waits(proxied, upstream):
    script = """
held = [ask_for_tunnel() for _ in range(64)]
print(all(proxy.recv(1000).startswith(b"HTTP/1.1 200") for proxy in held))
last = ask_for_tunnel()
print(select.select([last], [], [], 0.5)[0] == [])
held[0].close()
print(last.recv(1000).startswith(b"HTTP/1.1 200"))
"""
    assert run(proxied, upstream, script)["stdout"].split() == ["True"] * 3


def test_the_bodies_that_are_held_at_once(proxied, upstream, monkeypatch):
    script = f"""
held = [tunnel(), tunnel()]
for connection in held:
    connection.sendall(request("/inbox", body={8 * MIB}))
status(request("/open/both-have-come"))
print(status(request("/inbox", body=1)))
status(request("/open/answer-them"))
print(*(status(b"", connection) for connection in held))
"""
    come, answer = threading.Barrier(3, timeout=120), threading.Event()
    send = Handler.send

    def send_when_told(handler, body):
        """The proxy holds a body until its answer comes."""
        is_large = handler.headers["Content-Length"] == str(8 * MIB)
        if is_large or handler.path == "/open/both-have-come":
            come.wait()
        if handler.path == "/open/answer-them":
            answer.set()
        if is_large:
            answer.wait(120)
        send(handler, body)

    monkeypatch.setattr(Handler, "send", send_when_told)
    task = run(proxied, upstream, script)
    assert task["stdout"].split() == ["403", "200", "200"]
    (block,) = task["blocks"]
    assert "too many large bodies at once" in str(block)


def test_the_record_of_a_steps_requests(proxied, upstream):
    script = """
connection, data, sent = tunnel(), request("/open/".ljust(8000, "x")), 0
while sent < 2000 and (code := status(data, connection)) == 200:
    sent += 1
print(sent, code)
"""
    task = run(proxied, upstream, script)
    (record,) = proxied.contents(task["task_id"], "step_result", "exchanges")
    lines = record.splitlines(keepends=True)
    assert len(record) - len(lines[-1]) < 8 * MIB <= len(record)
    assert task["stdout"].split() == [str(len(lines)), "429"]
    assert len(upstream.requests) == len(lines)
    (block,) = task["blocks"]
    assert "8 MiB of request log" in str(block)


@pytest.mark.slow
def test_5000_requests_are_signed_ahead(proxied, upstream):
    script = """
connection, data, sent = tunnel(), request("/inbox", body=1), 0
while sent < 6000 and (code := status(data, connection)) == 200:
    sent += 1
print(sent, code)
"""
    task = run(proxied, upstream, script)
    assert (task["stdout"].split(), len(upstream.requests)) == (["5000", "429"], 5000)


@pytest.mark.slow
def test_a_silent_connection_is_closed_after_30_seconds(proxied, upstream):
    script = """
import time
patient, late = tunnel(), tunnel()
time.sleep(25)
print(status(request(), patient))
time.sleep(7)
late.settimeout(5)
print(status(request(), patient), late.recv(1))
"""
    assert run(proxied, upstream, script)["stdout"].split() == ["200", "200", "b''"]
