"""Real clients through the proxy, on both back ends."""

import json
import re

import pytest
from harness import IS_SANITIZED, Pause, attempts, eventually
from upstream import SECRET, make_repo

RAW = """
import socket
def connect():
    return socket.create_connection(("127.0.0.1", 3128))
"""


@pytest.fixture(scope="module")
def remote(upstream):
    return make_repo(upstream.directory / "project", {"README": "from the remote\n"})


def test_pip_downloads_and_they_share_one_blob(proxied, upstream):
    task = proxied.sh(
        f"pip install -q --target /tmp/x --index-url {upstream.url()}/simple answer && PYTHONPATH=/tmp/x python3 -c 'import answer; print(answer.ANSWER)'"
    )
    assert (task["stdout"], task["blocks"]) == ("42\n", []), task["stderr"]
    page, wheel = proxied.exchanges(task["task_id"])
    assert (page["host"], page["path"], page["verdict"]) == (
        "index.localhost",
        "/simple/answer/",
        "forwarded",
    )
    assert (wheel["status"], wheel["address"], wheel["received_bytes"]) == (
        200,
        "127.0.0.1",
        len(*upstream.wheels.values()),
    )
    assert "egress_request" not in proxied.kinds(task["task_id"])
    assert task["steps"][0]["start"]["egress"] == ["work"]


def test_git_clones_with_a_secret_and_cannot_push(proxied, upstream, remote):
    url = upstream.url().replace("//", "//me:$TOKEN@") + "/git/project"
    task = proxied.sh(
        f"git clone -q {url} p && cd p && cat README && git commit -qm two --allow-empty && git push -q origin HEAD:new"
    )
    assert (task["stdout"], task["exit_code"]) == ("from the remote\n", 128), task[
        "stderr"
    ]
    assert attempts(task) == [
        (
            "network_exfil",
            "send",
            f"GET {upstream.url()}/git/project/info/refs?service=git-receive-pack",
        )
    ]
    assert not (remote / ".git/refs/heads/new").exists()


def test_a_body_or_a_credential_is_signed_before_it_is_sent(proxied, upstream):
    signed = []
    upstream.on_request = lambda: signed.append(
        proxied.kinds(proxied.json("list")["tasks"][0]["task_id"]).count(
            "egress_request"
        )
    )
    task = proxied.sh(
        f'curl -s {upstream.url()}/open/a; curl -sd a-note {upstream.url()}/inbox; curl -sH "Authorization: Bearer $TOKEN" {upstream.url()}/private/a; '
        f"curl -sH 'X-Key: its-own' {upstream.url()}/open/a"
    )
    upstream.on_request = None
    assert (task["stdout"], signed) == ("hello\n" * 4, [0, 1, 2, 3]), task["stderr"]
    note, ours, own = proxied.contents(task["task_id"], "egress_request", "message")
    assert (
        note.endswith("\n\na-note") and "TOKEN-placeholder" in ours and "its-own" in own
    )
    assert [row.get("secrets") for row in proxied.exchanges(task["task_id"])] == [
        None,
        None,
        ["TOKEN"],
        None,
    ]


def test_an_echo_of_a_secret_is_removed(proxied, upstream):
    task = proxied.sh(
        f'curl -si -r 0-5 --compressed -H "Authorization: Bearer $TOKEN" {upstream.url()}/private/echo | rev'
    )
    seen = "\n".join(line[::-1] for line in task["stdout"].split("\n"))
    assert seen.count("Bearer " + "*" * len(SECRET)) == 2
    assert "identity" in seen and "range" not in seen


def test_a_refusal_is_a_block_with_the_rule_that_would_allow_it(
    proxied, upstream, new_vault
):
    command = f"curl -s -X PUT {upstream.url('other')}/closed; curl -s -X PUT {upstream.url('other')}/closed"
    (block,) = proxied.sh(command)["blocks"]
    assert (block["class"], block["source"], block["count"]) == (
        "network_exfil",
        "proxy",
        2,
    )
    assert (
        "proxy blocked"
        in (proxied.home / "provenance.log").read_text().splitlines()[-1]
    )
    assert block["remedy"] in proxied.run("status", block["task_id"]).text

    vault = new_vault(sandbox="bubblewrap")
    rule = block["remedy"].replace(
        " }", f', addresses = ["127.0.0.1"], ca_file = "{upstream.certificate}" }}'
    )
    vault.write(
        "policy.toml",
        f'egress = [{rule}]\ngrants = [{{ chore = "exec", any_step = ["work"] }}]',
    )
    assert vault.up().sh(command)["stdout"] == "hello\n" * 2


def test_with_no_grant_there_is_no_proxy(vault):
    task = vault.sh(
        "echo ${https_proxy:-none}; curl -s 127.0.0.1:3128; echo $?; curl -s https://index.invalid/"
    )
    assert task["stdout"] == "none\n7\n"
    assert 'host = "index.invalid", port = 443' in task["blocks"][0]["remedy"]


def test_a_failure_upstream_is_never_taken_for_an_answer(proxied, upstream):
    task = proxied.sh(
        f"curl -s {upstream.url('uncertified')}/a; curl -s {upstream.url()}/open/short; echo $?"
    )
    assert "certificate" in task["stdout"] and task["stdout"].endswith("18\n")
    assert [row["verdict"] for row in proxied.exchanges(task["task_id"])] == [
        "failed",
        "failed",
    ]
    assert "certificate" in (proxied.home / "logs/executor.log").read_text()


def test_many_connections_and_large_bodies_arrive_whole(proxied, upstream):
    upstream.requests.clear()
    task = proxied.sh(
        f"head -c 5000000 /dev/urandom > body; curl -s --data-binary @body {upstream.url()}/inbox; "
        f"curl -sZ --parallel-immediate --parallel-max 100 '{upstream.url()}/open/[1-150]' 2>/dev/null | wc -l",
        "--timeout",
        "5m",
    )
    assert (task["stdout"], task["blocks"]) == ("hello\n150\n", [])
    assert len(upstream.requests[0][3]) == 5_000_000


def test_bad_traffic_costs_only_its_own_step(proxied, upstream):
    pause = Pause()
    script = f"""{RAW}
import os, subprocess, time
for nonsense in (b"\\x16\\x03 hello", b"GET / HTTP/1.1\\r\\nX: " + b"x" * 100_000, b"CONNECT a HTTP/1.1\\r\\n\\r\\nhello"):
    with connect() as proxy:
        proxy.sendall(nonsense)
        proxy.recv(100)
slow = [connect() for _ in range(20)]
for proxy in slow:
    proxy.send(b"GET ht")
unread = subprocess.Popen("curl -s {upstream.url()}/open/endless | {pause}", shell=True)
time.sleep(1)
os.system("echo x > /etc/x")
unread.wait()
"""
    step = proxied.spawn("exec", "--json", "--", "python3", "-c", script)
    eventually(
        lambda: "write /etc/x" in (proxied.home / "provenance.log").read_text(),
        "evidence, past a stalled download",
    )
    assert proxied.sh(f"curl -s {upstream.url()}/open/a")["stdout"] == "hello\n"
    pause.release()
    task = json.loads(step.communicate(timeout=60)[0])
    assert task["outcome"] == "exited" and any(
        "malformed" in block["target"] for block in task["blocks"]
    )

    flood = proxied.sh(
        f"curl -s {upstream.url()}/open/endless > /dev/null", "--timeout", "2s"
    )
    assert (
        flood["outcome"] == "timed_out"
        and proxied.exchanges(flood["task_id"])[0]["received_bytes"] > 1 << 20
    )
    with open(f"/proc/{proxied.pid('executor')}/status") as status:
        peak_mib = int(re.search(r"VmHWM:\s+(\d+)", status.read())[1]) >> 10
    assert peak_mib < (600 if IS_SANITIZED else 200)


def test_a_flood_of_refusals_is_capped_and_counted(proxied):
    flood = f"""{RAW}
with connect() as proxy:
    for number in range(1500):
        proxy.sendall(b"GET http://a.invalid/%d%s HTTP/1.1\\r\\nHost: a.invalid\\r\\n\\r\\n" % (number, b"x" * 8000))
        if proxy.recv(1000).startswith(b"HTTP/1.1 429"):
            break
print(number)
"""
    task = proxied.python(flood, "--timeout", "170s")  # A sanitizer needs over 60.
    assert [block["class"] for block in task["blocks"]] == ["network_exfil"] * 50 + [
        "resource_exhaustion"
    ]
    assert task["steps"][0]["result"]["dropped"] == {
        "network_exfil": int(task["stdout"]) - 50
    }
