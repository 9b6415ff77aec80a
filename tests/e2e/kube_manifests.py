"""Renders deploy/k8s, and answers questions about what comes out."""

import functools
import ipaddress
from dataclasses import dataclass, field

import yaml
from harness import ROOT
from kube_node import run, search_path

K8S = ROOT / "deploy/k8s"


@functools.cache
def render(directory):
    done = run("kubectl", "kustomize", K8S / directory, env={"PATH": search_path()})
    assert done.stderr == ""
    return list(yaml.safe_load_all(done.stdout))


def of_kind(documents, kind):
    return {d["metadata"]["name"]: d for d in documents if d["kind"] == kind}


def pods(documents):
    """The Pod that each workload would make, by the workload's name."""
    found = {}
    for document in documents:
        if document["kind"] not in ("Deployment", "StatefulSet", "CronJob"):
            continue
        spec = document["spec"].get("jobTemplate", document)["spec"]
        pod = yaml.safe_load(yaml.safe_dump(spec["template"]))
        for claim in spec.get("volumeClaimTemplates", []):
            name = claim["metadata"]["name"]
            pod["spec"]["volumes"].append(
                {"name": name, "persistentVolumeClaim": {"claimName": name}}
            )
        pod["metadata"] |= {k: document["metadata"][k] for k in ("name", "namespace")}
        found[pod["metadata"]["name"]] = pod | {"apiVersion": "v1", "kind": "Pod"}
    return found


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def secrets_of(pod, container):
    """Their names, as `name/key` where the container gets only that key."""
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    found = set()
    for mount in container["volumeMounts"]:
        assert "projected" not in volumes[mount["name"]]
        if secret := volumes[mount["name"]].get("secret"):
            keys = [f"/{item['key']}" for item in secret.get("items", [])]
            found |= {secret["secretName"] + key for key in keys or [""]}
    for source in container.get("envFrom", []):
        if "secretRef" in source:
            found.add(source["secretRef"]["name"])
    for variable in container.get("env", []):
        if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
            found.add(f"{reference['name']}/{reference['key']}")
    return found


@dataclass
class Party:
    """A pod, or with no namespace, a host outside the cluster."""

    namespace: str = ""
    labels: dict = field(default_factory=dict)
    namespace_labels: dict = field(default_factory=dict)
    address: str = "10.244.0.2"


def selects(selector, labels):
    assert set(selector) <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def is_peer(peer, party, home):
    if block := peer.get("ipBlock"):
        inside, *excepted = (
            ipaddress.ip_address(party.address) in ipaddress.ip_network(network)
            for network in (block["cidr"], *block.get("except", []))
        )
        return inside and not any(excepted)
    if not party.namespace or not selects(peer.get("podSelector", {}), party.labels):
        return False
    if "namespaceSelector" not in peer:
        return party.namespace == home
    name = {"kubernetes.io/metadata.name": party.namespace}
    return selects(peer["namespaceSelector"], party.namespace_labels | name)


def allows(documents, source, target, port, protocol="TCP"):
    """Whether the NetworkPolicies let that connection be made."""

    def passes(party, other, way, side):
        policies = [
            d["spec"]
            for d in documents
            if d["kind"] == "NetworkPolicy"
            and d["metadata"]["namespace"] == party.namespace
            and way.title() in d["spec"]["policyTypes"]
            and selects(d["spec"]["podSelector"], party.labels)
        ]
        # A rule with no peers or no ports would allow all, and raises KeyError here.
        return not policies or any(
            any(is_peer(peer, other, party.namespace) for peer in rule[side])
            and (port, protocol)
            in [(p["port"], p.get("protocol", "TCP")) for p in rule["ports"]]
            for policy in policies
            for rule in policy.get(way, [])
        )

    return passes(source, target, "egress", "to") and passes(
        target, source, "ingress", "from"
    )
