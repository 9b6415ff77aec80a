"""Installs deploy/k8s on the test's node, and works it as an operator does."""

import hashlib
import json
import os
import shutil
import zipfile
from contextlib import ExitStack, contextmanager

import yaml
from harness import Vault
from images import sandbox_archive
from kube_manifests import K8S
from kube_node import FILE_SERVER, run

CONTROL, EXECUTORS = "agent-vault", "agent-vault-executor"
NAME = "app.kubernetes.io/name"
IMAGES = ("agent-vault", "agent-vault-executor")


class Installation:
    """Follows docs/kubernetes.md."""

    def __init__(self, node, directory):
        self.node = node
        self.admin = Vault(directory)
        self.certificates = directory / "certificates"
        self.forwards = ExitStack()

    def kubectl(self, *arguments, **options):
        return self.node.kubectl("-n", CONTROL, *arguments, **options)

    def make_secrets(self):
        self.admin.run("certs", self.certificates)
        script = K8S / "make-secrets"
        return run(script, self.admin.home, self.certificates, env=self.node.env)

    def serve_sources(self):
        """Returns the settings that point an executor at them."""
        archive = self.node.www / "sandbox.tar"
        shutil.copy(sandbox_archive(), archive)
        with archive.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        package = {"ecosystem": "PyPI", "name": "made-up"}
        with zipfile.ZipFile(self.node.www / "osv.zip", "w") as osv:
            record = {"id": "TEST-1", "affected": [{"package": package}]}
            osv.writestr("TEST-1.json", json.dumps(record))
        return [
            f"SANDBOX_ARCHIVE_URL={FILE_SERVER}/sandbox.tar",
            f"SANDBOX_ARCHIVE_SHA256={digest}",
            f"OSV_SOURCES={FILE_SERVER}/osv.zip",
        ]

    def write_overlay(self):
        """The base, but for its sources, and with one executor and requests that fit a small node."""

        def replace(kind, name, path, value):
            patch = [{"op": "replace", "path": path, "value": value}]
            target = {"kind": kind, "name": name}
            return {"target": target, "patch": json.dumps(patch)}

        directory = self.admin.directory / "overlay"
        directory.mkdir()
        requests = "/spec/template/spec/{}/0/resources/requests".format
        # This node does not measure its disk, and so has none to promise.
        small = {"cpu": "100m", "memory": "256Mi", "ephemeral-storage": "0"}
        sources = {"name": "executor-sources", "behavior": "merge"}
        overlay = {
            "resources": [os.path.relpath(K8S / "base", directory)],
            "images": [{"name": name, "newTag": "test"} for name in IMAGES],
            "configMapGenerator": [
                sources | {"literals": self.serve_sources()},
                {
                    "name": "backup-settings",
                    "behavior": "merge",
                    "literals": ["BACKUPS_KEPT=1"],
                },
            ],
            "patches": [
                replace("HorizontalPodAutoscaler", "executor", "/spec/minReplicas", 1),
                replace("Deployment", "executor", requests("initContainers"), small),
                replace("Deployment", "gateway", requests("containers"), small),
            ],
        }
        (directory / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        return directory

    def pods(self, name):
        return self.node.get("pods", "-A", "-l", f"{NAME}={name}")["items"]

    def until_ready(self, name, count=1):
        def ready(pod):
            conditions = pod["status"].get("conditions", [])
            return any(
                c["type"] == "Ready" and c["status"] == "True" for c in conditions
            )

        self.node.until(
            lambda: sum(map(ready, self.pods(name))) == count, f"{count} of {name}"
        )

    def connect(self):
        self.forwards.close()

        def forward(service, port):
            return self.forwards.enter_context(
                self.node.forward(CONTROL, f"service/{service}", port)
            )

        self.admin.env |= {
            "AGENT_VAULT_URL": f"https://{forward('gateway', 8000)}",
            "AGENT_VAULT_GATEWAY_ADDRESS": forward("gateway", 8001),
            "AGENT_VAULT_LEDGER_ADDRESS": forward("ledger", 8004),
            "AGENT_VAULT_CA_FILE": str(self.certificates / "ca.crt"),
            "AGENT_VAULT_TOKEN": (self.admin.home / "keys/local.token")
            .read_text()
            .strip(),
        }

    def in_executor(self, container, script):
        (pod,) = self.pods("executor")
        command = ("exec", pod["metadata"]["name"], "-c", container, "--", "sh", "-c")
        return self.node.kubectl("-n", EXECUTORS, *command, script).stdout

    def run_job(self, template, name):
        self.kubectl("create", "job", f"--from=cronjob/{template}", name)

        def ending():
            status = self.node.get("-n", CONTROL, "job", name)["status"]
            conditions = {c["type"] for c in status.get("conditions", [])}
            return conditions & {"Complete", "Failed"}

        ended = self.node.until(ending, f"the end of {name}")
        log = self.kubectl("logs", f"job/{name}").stdout
        assert ended == {"Complete"}, log
        return log

    @contextmanager
    def held_step(self):
        """A step that runs until the block ends, and then must end well."""
        marker = "/tmp/go-on"
        script = f"until [ -e {marker} ]; do sleep 0.1; done; echo ended"
        client = self.admin.spawn(
            "--json", "exec", "--timeout", "20m", "--", "sh", "-c", script
        )
        try:
            find = "for p in /proc/[0-9]*; do grep -qs 'g[o]-on' $p/cmdline && echo $p; done; true"
            process = self.node.until(
                lambda: self.node.on_node("sh", "-c", find).split(), "the step"
            )[0]
            yield process
            self.node.on_node("sh", "-c", f": >{process}/root{marker}")
            task = json.loads(client.communicate(timeout=600)[0])
            assert (task["state"], task["stdout"]) == ("done", "ended\n"), task
            assert len(task["steps"]) == 1
        finally:
            client.kill()
            client.wait()
