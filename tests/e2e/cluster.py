"""The services as an operator runs them: apart, each with only its own keys, under TLS."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import urllib.error
import urllib.request

from harness import CLI, SERVICES, Vault, eventually
from host_view import host_view
from ports import free_ports

KEYS = {
    "gateway": ["gateway.pem", "root.vkey"],
    "planner": ["planner.pem"],
    "executor": ["executor.pem"],
    "ledger": ["ledger.pem", "log.pem"],
}


class Node:
    """One service, at an address of its own on loopback."""

    def __init__(self, cluster, role, number, settings):
        self.cluster, self.role, self.host = cluster, role, f"127.0.0.{number}"
        self.home = cluster.directory / f"{role}-{number}"
        self.log = self.home / "log"
        (self.home / "keys").mkdir(parents=True)
        for name in KEYS[role]:
            shutil.copy(cluster.home / "keys" / name, self.home / "keys")
        if role == "ledger":
            shutil.move(cluster.home / "ledger", self.home)
        ports = cluster.ports
        self.grpc = f"{self.host}:{ports[role]}"
        self.metrics = f"{self.host}:{ports[role + '_metrics']}"
        self.settings = {
            "home": self.home,
            "sandbox": "bubblewrap",
            "tls_dir": cluster.tls,
            "http_address": f"{self.host}:{ports['http']}",
            **{f"{name}_address": f"{name}.invalid:{ports[name]}" for name in SERVICES},
            "ledger_address": f"127.0.0.1:{ports['ledger']}",
            f"{role}_address": self.grpc,
            f"{role}_metrics_address": self.metrics,
            **settings,
        }
        self.process = None

    def start(self):
        # The cluster's own file stands for /etc/hosts, and there is no other source of names.
        names = []
        for name in ("hosts", "host.conf", "nsswitch.conf"):
            names += ["--ro-bind", self.cluster.directory / name, f"/etc/{name}"]
        wrapper = ["bwrap", *host_view(), *names] if self.role == "gateway" else []
        env = {
            name: value
            for name, value in self.cluster.env.items()
            if name in Vault.KEPT
        }
        env |= {
            f"AGENT_VAULT_{name.upper()}": str(value)
            for name, value in self.settings.items()
        }
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*wrapper, f"{CLI}-{self.role}"],
                env=env,
                stderr=log,
                start_new_session=True,
            )
        return self

    def ready(self):
        def probe():
            assert self.process.poll() is None, self.log.read_text()
            return self.get("/ready")[0] == 200

        eventually(probe, f"a ready {self.role}")
        return self

    def refusal(self):
        """Why it will not start."""
        assert self.start().process.wait(60) == 2
        return json.loads(self.log.read_text().splitlines()[-1])["message"]

    def signal(self, how):
        os.killpg(self.process.pid, how)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGCONT)
            self.signal(signal.SIGINT)
            self.process.wait(60)

    def get(self, path):
        try:
            response = self.cluster.opener().open(
                f"https://{self.metrics}{path}", timeout=30
            )
        except urllib.error.HTTPError as error:
            response = error
        except OSError:
            return 0, ""
        return response.status, response.read().decode()

    def said(self, message):
        """The tasks that it logged this about."""
        lines = map(json.loads, self.log.read_text().splitlines())
        return [line.get("task_id") for line in lines if line["message"] == message]


class Cluster(Vault):
    """As a Vault, it is an admin's machine that calls one of the gateways."""

    def __init__(self, directory):
        super().__init__(directory)
        self.tls, self.nodes = directory / "tls", []
        self.checks_certificates = True
        names = [*SERVICES, *(f"{name}_metrics" for name in SERVICES), "http"]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        (directory / "hosts").touch()
        (directory / "host.conf").write_text("multi on\n")
        (directory / "nsswitch.conf").write_text("hosts: files\n")
        self.run("init")
        hosts = [
            f"--host={name}=127.0.0.{number}" for name in SERVICES for number in (2, 3)
        ]
        self.run("certs", self.tls, *hosts)

    def add(self, role, number=1, **settings):
        self.nodes.append(Node(self, role, number, settings))
        with (self.directory / "hosts").open("a") as hosts:
            hosts.write(f"127.0.0.{number} {role}.invalid\n")
        return self.nodes[-1]

    def launch(self, role, number=1, **settings):
        node = self.add(role, number, **settings).start().ready()
        if role == "gateway":
            self.call(node)
        return node

    def call(self, gateway):
        self.info = {
            "http": f"https://{gateway.settings['http_address']}",
            "token": (self.home / "keys/local.token").read_text().strip(),
        }
        self.env |= {
            "AGENT_VAULT_URL": self.info["http"],
            "AGENT_VAULT_TOKEN": self.info["token"],
            "AGENT_VAULT_CA_FILE": str(self.tls / "ca.crt"),
            "AGENT_VAULT_LEDGER_ADDRESS": f"127.0.0.1:{self.ports['ledger']}",
            "AGENT_VAULT_EXECUTOR_ADDRESS": f"127.0.0.1:{self.ports['executor']}",
        }

    def opener(self):
        context = ssl.create_default_context(cafile=self.tls / "ca.crt")
        if not self.checks_certificates:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=context),
        )

    def down(self):
        for node in reversed(self.nodes):
            node.stop()
