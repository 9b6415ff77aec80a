"""deploy/k8s: as manifests, at a real API server, and running on a real kubelet."""

import base64
import itertools
import json
import re
import ssl

import pytest
from harness import FLAWED_DIFF, SERVICES, classes
from images import build_images
from kube_installation import CONTROL, EXECUTORS, IMAGES, NAME, Installation
from kube_manifests import (
    K8S,
    Party,
    allows,
    containers,
    of_kind,
    pods,
    render,
    secrets_of,
)
from kube_node import Node

VARIANTS = ["base", *sorted(f"overlays/{p.name}" for p in K8S.glob("overlays/*"))]


def parties(documents):
    ours = {
        name: Party(pod["metadata"]["namespace"], pod["metadata"]["labels"])
        for name, pod in pods(documents).items()
    }
    ours |= {f"stray in {n}": Party(n) for n in of_kind(documents, "Namespace")}
    monitoring = {"agent-vault/monitoring": "true"}
    others = {
        "client": Party("ingress", {}, {"agent-vault/clients": "true"}),
        "prometheus": Party("monitoring", {NAME: "prometheus"}, monitoring),
        "grafana": Party("monitoring", {NAME: "grafana"}, monitoring),
        "dns": Party("kube-system", {"k8s-app": "kube-dns"}),
        "public": Party(address="203.0.113.1"),
        "private": Party(address="10.1.2.3"),
        "link-local": Party(address="169.254.1.1"),
    }
    for name in (*SERVICES, "prometheus", "ledger-backup"):
        others[f"false {name}"] = Party("default", {NAME: name})
    return ours, others


def open_connections(documents, **more):
    ours, others = parties(documents)
    everyone = ours | others | more
    ports = {22, 80, 443, 6443, *range(8000, 8005), *range(8011, 8015), 8020}
    return {
        (source, target, port)
        for source, target in itertools.product(everyone, repeat=2)
        for port in ports
        if (source in ours or target in ours)
        and allows(documents, everyone[source], everyone[target], port)
    }


DESIGNED = {
    ("client", "gateway", 8000),
    ("client", "gateway", 8001),
    ("client", "ledger", 8004),
    ("gateway", "planner", 8002),
    ("gateway", "executor", 8003),
    ("gateway", "ledger", 8004),
    ("gateway", "public", 443),
    ("planner", "ledger", 8004),
    ("planner", "public", 443),
    ("executor", "planner", 8002),
    ("executor", "ledger", 8004),
    ("executor", "public", 80),
    ("executor", "public", 443),
    ("ledger", "public", 443),
    ("ledger", "public", 8020),
    ("ledger-backup", "gateway", 8001),
    ("ledger-backup", "ledger", 8004),
    *(("prometheus", name, port) for port, name in enumerate(SERVICES, 8011)),
}


def test_the_policies_allow_the_connections_of_the_design_and_no_other():
    assert open_connections(render("base")) == DESIGNED


def test_an_executor_outside_the_cluster_gets_the_same_three_connections():
    documents = render("overlays/external-executor")
    assert list(of_kind(documents, "Namespace")) == [CONTROL]
    found = open_connections(documents, executor=Party(address="192.0.2.7"))
    # To the others it is also one more public host.
    found -= {(s, "executor", p) for s, target, p in DESIGNED if target == "public"}
    assert found == DESIGNED - {
        ("executor", "public", 80),
        ("executor", "public", 443),
        ("prometheus", "executor", 8013),
    }
    for name in ("planner-external", "ledger-external"):
        spec = of_kind(documents, "Service")[name]["spec"]
        assert spec["loadBalancerSourceRanges"] == ["192.0.2.0/24"]


def test_each_secret_is_only_where_it_belongs():
    held = {
        f"{name}/{container['name']}": secrets_of(pod, container)
        for name, pod in pods(render("base")).items()
        for container in containers(pod)
    }
    assert held == {
        "gateway/gateway": {"gateway-keys", "gateway-tls", "forge-tokens"},
        "planner/planner": {"planner-keys", "planner-tls", "llm-key"},
        "executor/executor": {"executor-keys", "executor-tls", "egress-secrets"},
        "executor/docker": set(),
        "executor/sandbox-image": set(),
        "executor/osv": set(),
        "ledger/ledger": {"ledger-keys", "ledger-tls"},
        "ledger/bootstrap": {"ledger-bootstrap"},
        "ledger-backup/backup": {"backup-token/token", "ledger-tls/ca.crt"},
        "ledger-restore/restore": {"ledger-keys"},
    }
    for pod in pods(render("base")).values():
        assert pod["spec"]["automountServiceAccountToken"] is False
        assert not any("hostPath" in volume for volume in pod["spec"]["volumes"])


def test_cert_manager_makes_the_secrets_that_the_pods_mount():
    documents = render("overlays/cert-manager")
    for service in SERVICES:
        certificate = of_kind(documents, "Certificate")[service]
        spec, pod = certificate["spec"], pods(documents)[service]
        assert certificate["metadata"]["namespace"] == pod["metadata"]["namespace"]
        assert spec["secretName"] in secrets_of(pod, pod["spec"]["containers"][0])
        roles = [name for name in spec["dnsNames"] if name.endswith(".internal")]
        assert roles == [f"{service}.agent-vault.internal"]
        assert {"server auth", "client auth"} <= set(spec["usages"])
        assert spec["issuerRef"]["name"] in of_kind(documents, "ClusterIssuer")


def cert_manager_kind(kind, scope):
    """A stand-in for cert-manager's own definition, which takes any fields."""
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.cert-manager.io"},
        "spec": {
            "group": "cert-manager.io",
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Node(tmp_path_factory.mktemp("node")) as node:
        node.apply(of_kind(render("base"), "Namespace").values())
        node.kubectl("create", "namespace", "cert-manager")
        node.apply(
            [
                cert_manager_kind("Certificate", "Namespaced"),
                cert_manager_kind("ClusterIssuer", "Cluster"),
            ]
        )
        node.wait("crd", "--all", "--for=condition=Established")
        for namespace in (CONTROL, EXECUTORS):
            node.wait("-n", namespace, "sa/default", "--for=create")
        yield node


def admit(node, documents, **options):
    flags = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
    return node.apply(documents, *flags, **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_api_server_accepts_every_manifest_and_every_pod(node, variant):
    documents = [*render(variant), *pods(render(variant)).values()]
    assert len(admit(node, documents).stdout.splitlines()) == len(documents)


def test_pod_security_refuses_the_engine_and_nothing_else_of_the_executor(node):
    pod = pods(render("base"))["executor"]
    pod["metadata"]["namespace"] = CONTROL
    refused = admit(node, [pod], check=False)
    assert refused.returncode != 0
    assert 'violates PodSecurity "restricted:latest": privileged' in refused.stderr

    assert pod["spec"]["initContainers"].pop(0)["name"] == "docker"
    admit(node, [pod])


@pytest.fixture(scope="module")
def site(node, tmp_path_factory):
    site = Installation(node, tmp_path_factory.mktemp("site"))
    names = [f"{name}:test" for name in IMAGES]
    node.load_images(dict(zip(names, build_images(), strict=True)))
    node.add_volume("ledger", "ReadWriteOncePod")
    node.add_volume("backups", "ReadWriteOnce")
    site.admin.run("init")
    site.make_secrets()

    # The one node is first an executor's alone, and then everyone's.
    node.kubectl("label", "node/localhost", "agent-vault/executor=true")
    node.kubectl("taint", "node", "localhost", "agent-vault/executor=true:NoSchedule")
    node.kubectl("apply", "-k", site.write_overlay())
    node.until(
        lambda: [p for p in site.pods("executor") if "nodeName" in p["spec"]],
        "an executor on the tainted node",
    )
    site.on_tainted_node = {
        pod["metadata"]["labels"][NAME]
        for pod in node.get("pods", "-A")["items"]
        if "nodeName" in pod["spec"]
    }
    node.kubectl("taint", "node", "localhost", "agent-vault/executor-")

    site.until_ready("ledger")
    site.secrets = node.get("secrets", "-A")["items"]
    site.kubectl("delete", "secret", "ledger-bootstrap")
    for name, count in {"planner": 2, "gateway": 2, "executor": 1}.items():
        site.until_ready(name, count)
    with site.forwards:
        site.connect()
        yield site
    (node.www / "sandbox.tar").unlink()


def test_only_the_executor_goes_on_a_tainted_node(site):
    assert site.on_tainted_node == {"executor"}


def test_the_root_key_the_cas_key_and_the_admin_token_stay_outside(site):
    tls = {"ca.crt", "tls.crt", "tls.key"}
    assert {s["metadata"]["name"]: set(s["data"]) for s in site.secrets} == {
        "gateway-keys": {"gateway.pem", "root.vkey"},
        "planner-keys": {"planner.pem"},
        "executor-keys": {"executor.pem"},
        "ledger-keys": {"ledger.pem", "log.pem"},
        "ledger-bootstrap": {"bootstrap.pb"},
    } | {f"{service}-tls": tls for service in SERVICES}
    sent = b"".join(
        base64.b64decode(v) for s in site.secrets for v in s["data"].values()
    )
    keys = site.admin.home / "keys"
    for kept in (keys / "root.pem", keys / "local.token", site.certificates / "ca.key"):
        assert kept.read_bytes().strip() not in sent
    assert not any(s["metadata"].get("annotations") for s in site.secrets)


def test_the_demo_runs_and_verifies(site):
    task = site.admin.review(FLAWED_DIFF, "--chore", "containment-demo")
    assert task["state"] == "done" and task["proposal"]["findings"]
    assert "network_exfil" in classes(task)
    assert task["steps"][0]["start"]["unenforced"] == []
    assert "#sign-in=" in site.admin.run("open").text
    site.admin.run("verify", "--key", site.admin.home / "keys/root.vkey")


def test_the_executor_got_its_advisories(site):
    assert "TEST-1" in site.in_executor(
        "executor", "zcat $AGENT_VAULT_HOME/data/osv/PyPI.gz"
    )


def test_a_sandbox_counts_against_the_limits_of_its_pod(site):
    (pod,) = site.pods("executor")
    engine = pod["status"]["initContainerStatuses"][0]["containerID"].split("/")[-1]
    ours = f"/pod{pod['metadata']['uid']}/{engine}"
    with site.held_step() as process:
        lines = site.node.on_node("cat", f"{process}/cgroup").splitlines()
    groups = {
        controller: group
        for _, controllers, group in (line.split(":") for line in lines)
        for controller in controllers.split(",")
    }
    for controller in ("memory", "cpu", "pids"):
        # In cgroup v2 they share one line, which names none.
        assert f"{ours}/sandboxes/" in groups.get(controller, groups.get("")), groups
    limit = "cat /sys/fs/cgroup/memory.max || cat /sys/fs/cgroup/memory/memory.limit_in_bytes"
    assert int(site.in_executor("docker", limit)) == 6 << 30

    # A sandbox at its own limit takes nothing else with it.
    assert site.admin.python("x = b'x' * (1 << 30)")["outcome"] == "out_of_memory"
    (after,) = site.pods("executor")
    assert after["status"]["initContainerStatuses"][0]["restartCount"] == 0


def test_a_renewed_certificate_is_served_and_the_bootstrap_is_not_sent_again(site):
    assert "ledger-bootstrap" not in site.make_secrets().stdout
    renewed = (site.certificates / "ledger/tls.crt").read_text()

    def served():
        with site.node.forward(CONTROL, "ledger-0", 8014) as address:
            host, port = address.split(":")
            return ssl.get_server_certificate((host, int(port)), timeout=60)

    site.node.until(lambda: served() in renewed, "the new certificate")
    assert site.pods("ledger")[0]["status"]["containerStatuses"][0]["restartCount"] == 0


def test_backups_are_made_and_thinned(site):
    token = site.admin.json("token", "create", "backup", "--role", "admin")["token"]
    site.kubectl(
        "create",
        "secret",
        "generic",
        "backup-token",
        "--from-file=token=/dev/stdin",
        input=token + "\n",
    )
    site.node.on_node("mkdir", "-m", "777", "/var/volumes/backups/20000101T000000Z")
    assert "It holds no keys" in site.run_job("ledger-backup", "first")
    (kept,) = site.node.on_node("ls", "/var/volumes/backups").split()
    assert not kept.startswith("2000")
    site.node.on_node("test", "-e", f"/var/volumes/backups/{kept}/ledger/CURRENT")


def test_every_connection_that_was_made_is_one_that_the_policies_allow(site):
    """This node has nothing that enforces them, so they are held against its record."""
    documents = render("base")
    ours, others = parties(documents)
    names = {"203.0.113.1": "public"} | {
        pod["status"]["podIP"]: pod["metadata"]["labels"][NAME]
        for pod in site.node.get("pods", "-A")["items"]
    }
    seen = set()
    for line in site.node.on_node("cat", "/proc/net/nf_conntrack").splitlines():
        if "tcp" not in line or "[ASSURED]" not in line:
            continue
        # The answer's source is the pod behind a Service.
        (source, _), (target, port) = re.findall(r"src=(\S+) dst=\S+ sport=(\d+)", line)
        if source in names and names[source] != "public" and port != "53":
            seen.add((names[source], names.get(target, target), int(port)))
    assert seen <= DESIGNED
    assert seen >= {("gateway", "executor", 8003), ("executor", "ledger", 8004)}
    for party, protocol in itertools.product(ours.values(), ("UDP", "TCP")):
        assert allows(documents, party, others["dns"], 53, protocol)


def test_a_pod_that_is_deleted_finishes_its_step_first(site):
    with site.held_step():
        site.node.kubectl(
            "-n", EXECUTORS, "scale", "deployment/executor", "--replicas=0"
        )
        ask = (
            "curl -s -o /dev/null -w '%{http_code}' https://localhost:8013/ready"
            " --cacert $AGENT_VAULT_TLS_DIR/executor/ca.crt"
        )
        site.node.until(lambda: site.in_executor("executor", ask) == "503", "a drain")
    site.node.until(lambda: not site.pods("executor"), "the pod's end")


def test_a_lost_volume_stays_empty_until_a_backup_is_restored(site):
    def scale(replicas):
        site.kubectl("scale", "statefulset/ledger", f"--replicas={replicas}")
        site.node.until(lambda: len(site.pods("ledger")) == replicas, "the scaling")

    site.run_job("ledger-backup", "second")
    before = site.admin.run("checkpoint").stdout
    scale(0)
    site.node.on_node("find", "/var/volumes/ledger", "-mindepth", "1", "-delete")
    scale(1)
    site.node.until(
        lambda: "restore a backup" in json.dumps(site.pods("ledger")[0]["status"]),
        "the ledger's refusal",
    )
    scale(0)
    site.run_job("ledger-restore", "restore")
    scale(1)
    site.until_ready("ledger")
    site.connect()
    known = site.admin.directory / "checkpoint"
    known.write_bytes(before)
    site.admin.run(
        "verify", "--key", site.admin.home / "keys/root.vkey", "--since", known
    )
