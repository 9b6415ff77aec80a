"""Mutual TLS, and the mistakes that must stop a start."""

import contextlib
import shutil
import socket
import ssl
import subprocess

import pytest
from harness import SERVICES, eventually, need


def launch_all(cluster):
    return {role: cluster.launch(role) for role in reversed(SERVICES)}


def reissue(
    cluster, role, names, days=1, usage="serverAuth,clientAuth", ca=None, to=None
):
    """As another issuer would: an RSA key, and no subject."""
    ca, to = ca or cluster.tls, to or cluster.tls / role
    work = cluster.directory / "issuing"
    work.mkdir(exist_ok=True)
    (work / "extensions").write_text(
        f"subjectAltName=critical,{','.join(f'DNS:{name}.agent-vault.internal' for name in names)},IP:127.0.0.1\n"
        f"extendedKeyUsage={usage}\n"
    )
    for command in (
        "req -new -newkey rsa:2048 -nodes -subj / -keyout tls.key -out request",
        f"x509 -req -in request -CA {ca}/ca.crt -CAkey {ca}/ca.key -days {days} -extfile extensions -out tls.crt",
    ):
        subprocess.run(
            ["openssl", *command.split()], cwd=work, capture_output=True, check=True
        )
    to.mkdir(exist_ok=True)
    for name in ("tls.key", "tls.crt"):
        (work / name).replace(to / name)
    return to


def other_ca(cluster):
    cluster.run("certs", cluster.directory / "other")
    return cluster.directory / "other"


def shown_at(address):
    host, port = address.split(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2", "http/1.1"])
    # Between the new key and the new certificate, a handshake fails.
    with (
        contextlib.suppress(OSError),
        context.wrap_socket(socket.create_connection((host, int(port)))) as connection,
    ):
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))


def test_a_task_runs_and_people_need_only_the_ca_and_a_token(cluster):
    reissue(cluster, "planner", ["planner"])
    nodes = launch_all(cluster)
    task = cluster.exec("sh", "-c", "echo x > /etc/x")
    assert "1 evidence" in cluster.run("verify", task["task_id"]).text
    assert cluster.run("open").text.startswith("https://")
    over_grpc = {"AGENT_VAULT_URL": f"grpcs://{nodes['gateway'].grpc}"}
    assert len(cluster.json("list", env=over_grpc)["tasks"]) == 1
    assert (
        "set AGENT_VAULT_CA_FILE"
        in cluster.run("list", env={"AGENT_VAULT_CA_FILE": ""}, code=2).text
    )
    stranger = over_grpc | {"AGENT_VAULT_CA_FILE": str(other_ca(cluster) / "ca.crt")}
    assert "TLS failed" in cluster.run("list", env=stranger, code=3).text
    plain = {
        "AGENT_VAULT_URL": f"grpc://{nodes['gateway'].grpc}",
        "AGENT_VAULT_CA_FILE": "",
    }
    cluster.run("list", env=plain, code=3)

    need(shutil.which("grpcurl"), "grpcurl")
    call = [
        "grpcurl",
        "-cacert",
        cluster.tls / "ca.crt",
        "-H",
        f"authorization: Bearer {cluster.info['token']}",
    ]
    listed = subprocess.check_output(
        [*call, nodes["gateway"].grpc, "agentvault.v1.Gateway/List"], text=True
    )
    assert task["task_id"] in listed


def test_up_serves_tls_too(new_vault):
    vault = new_vault(sandbox="bubblewrap", tls_dir="tls")
    vault.run("certs", "tls")
    assert vault.up().info["page"].startswith("https://127.0.0.1:")
    del vault.env["AGENT_VAULT_TLS_DIR"]
    assert vault.exec("echo", "hi")["stdout"] == "hi\n"


def test_renewed_certificates_are_used_without_a_restart(cluster):
    nodes = launch_all(cluster)
    ports = [
        (role, port)
        for role, node in nodes.items()
        for port in (node.grpc, node.metrics)
    ]
    ports.append(("gateway", nodes["gateway"].settings["http_address"]))
    before = (cluster.tls / "gateway/tls.crt").read_text()
    assert "127.0.0.3" in cluster.json("certs", cluster.tls)["hosts"]["gateway"]
    assert (cluster.tls / "gateway/tls.crt").read_text() != before
    reissue(cluster, "ledger", ["ledger"])
    eventually(
        lambda: all(
            shown_at(port) == (cluster.tls / role / "tls.crt").read_text()
            for role, port in ports
        ),
        "the new certificates",
    )
    assert cluster.exec("true")["exit_code"] == 0
    assert (
        "agent_vault_certificate_expiry_time_seconds 1"
        in nodes["ledger"].get("/metrics")[1]
    )


BAD = {
    "expired": (lambda cluster: dict(names=["ledger"], days=-1), "expired"),
    "another role": (
        lambda cluster: dict(names=["planner"]),
        "lacks the DNS name ledger.agent-vault.internal",
    ),
    "another CA": (
        lambda cluster: dict(names=["ledger"], ca=other_ca(cluster)),
        "is not a valid server",
    ),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_certificate_is_refused_by_callers_and_stops_a_start(cluster, kind):
    terms, reason = BAD[kind]
    ledger, gateway = cluster.launch("ledger"), cluster.launch("gateway")
    cluster.run("checkpoint")
    bad = (reissue(cluster, "ledger", **terms(cluster)) / "tls.crt").read_text()
    eventually(lambda: shown_at(ledger.grpc) == bad, "the bad certificate")
    assert "TLS failed" in cluster.run("checkpoint", code=3).text
    gateway.stop()
    assert gateway.start().ready() and cluster.http("GET", "/tasks").status == 503
    ledger.stop()
    assert reason in ledger.refusal()


@pytest.mark.parametrize("kind", BAD)
def test_a_service_that_shows_a_bad_certificate_is_refused(cluster, kind):
    ledger, gateway = cluster.launch("ledger"), cluster.launch("gateway")
    assert cluster.http("GET", "/tasks").status == 200
    terms = BAD[kind][0](cluster)
    terms["names"] = ["planner" if kind == "another role" else "gateway"]
    good = {path: path.read_text() for path in (cluster.tls / "gateway").iterdir()}
    bad = (reissue(cluster, "gateway", **terms) / "tls.crt").read_text()
    eventually(lambda: shown_at(gateway.grpc) == bad, "the bad certificate")
    cluster.checks_certificates = False

    def reconnects_in_vain():
        ledger.stop()
        refusals = len(
            ledger.said("call refused") + ledger.said("gRPC reported an error")
        )
        ledger.start().ready()
        eventually(
            lambda: (
                cluster.http("GET", "/tasks").status == 200
                or len(
                    ledger.said("call refused") + ledger.said("gRPC reported an error")
                )
                > refusals
            ),
            "a call",
        )
        return cluster.http("GET", "/tasks").status == 503

    eventually(reconnects_in_vain, "a refusal")
    if kind == "another role":
        assert (
            "must present a certificate for gateway."
            in cluster.http("GET", "/tasks").json["error"]
        )
    for path, text in good.items():
        path.write_text(text)
    ledger.stop()
    eventually(
        lambda: shown_at(gateway.grpc) == good[cluster.tls / "gateway/tls.crt"],
        "the good certificate",
    )
    ledger.start().ready()
    eventually(
        lambda: cluster.http("GET", "/tasks").status == 200, "a call that is let in"
    )


def test_mistakes_stop_a_start_with_their_cause_and_cure(cluster):
    node = cluster.add("gateway")
    usual = dict(node.settings)

    def refusal(**settings):
        node.settings = usual | settings
        return node.refusal()

    assert "did you mean AGENT_VAULT_TLS_DIR?" in refusal(tls_dri="x")
    assert "agent-vault certs" in refusal(tls_dir=cluster.directory)
    assert "agent-vault init" in refusal(home=cluster.directory)
    for port, setting in (
        ("grpc", "gateway_address"),
        ("metrics", "gateway_metrics_address"),
        ("http", "http_address"),
    ):
        said = refusal(tls_dir="", **{setting: "0.0.0.0:1"})
        assert said.endswith(f"AGENT_VAULT_INSECURE_PLAINTEXT={port}")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            said = refusal(**{setting: f"127.0.0.1:{taken.getsockname()[1]}"})
        assert said.endswith(f"or change AGENT_VAULT_{setting.upper()}")
    reissue(cluster, "gateway", ["gateway"], usage="serverAuth")
    assert "is not a valid client" in refusal()


def test_only_the_named_port_is_in_plain_text(cluster):
    gateway = cluster.launch("gateway", insecure_plaintext="http")
    cluster.info["http"] = cluster.info["http"].replace("https", "http")
    assert cluster.http("GET", "/health").status == 200
    own = (cluster.tls / "gateway/tls.crt").read_text()
    assert shown_at(gateway.grpc) == shown_at(gateway.metrics) == own


@pytest.mark.parametrize(
    "host",
    ["gateway", "page=a", "gateway=a,DNS:b", "gateway=ledger.agent-vault.internal"],
)
def test_certs_refuses_a_bad_host(new_vault, host):
    vault = new_vault()
    vault.run("certs", "tls", "--host", host, code=2)
    assert not (vault.directory / "tls/gateway").exists()
