"""deploy/prometheus and deploy/grafana, with a real Prometheus."""

import json
import math
import re
import shutil
import signal
import subprocess
import time
import urllib.parse
import urllib.request
from collections import Counter
from contextlib import contextmanager

import pytest
import yaml
from harness import FLAWED_DIFF, ROOT, eventually, need
from ports import free_ports
from scripted_model import FINISH, PLAN, run

CONFIG = ROOT / "deploy/prometheus"
PANELS = json.loads((ROOT / "deploy/grafana/agent-vault.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
RULES = [
    rule
    for name in ("recording-rules.yml", "alert-rules.yml")
    for group in yaml.safe_load((CONFIG / name).read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = [rule["alert"] for rule in RULES if "alert" in rule]
MANUAL = ROOT / "docs/monitoring.md"


@pytest.fixture(autouse=True)
def programs():
    need(shutil.which("prometheus") and shutil.which("promtool"), "prometheus")


def promtool(*arguments):
    done = subprocess.run(
        ["promtool", *arguments], cwd=CONFIG, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_pass_their_tests_and_each_alert_has_one():
    promtool("test", "rules", "rules.test.yml")
    for alert in ALERTS:
        assert f'"{alert}"' in (CONFIG / "rules.test.yml").read_text()
        assert f"`{alert.removeprefix('AgentVault')}`" in MANUAL.read_text()


def test_both_scrape_configurations_have_the_same_jobs():
    def read(name, discovery):
        config = yaml.safe_load((CONFIG / name).read_text())
        for job in config["scrape_configs"]:
            for key in discovery:
                del job[key]
        return config

    assert read("prometheus.yml", ["static_configs"]) == read(
        "kubernetes.yml", ["kubernetes_sd_configs", "relabel_configs"]
    )


class Prometheus:
    def __init__(self, address):
        self.address = address

    def query(self, expression):
        """Pairs of labels and a value, and none while it starts."""
        query = urllib.parse.urlencode({"query": expression})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(
                f"http://{self.address}/api/v1/query?{query}", timeout=60
            ) as answer:
                rows = json.load(answer)["data"]["result"]
        except OSError as error:
            assert getattr(error, "code", 503) == 503, f"{expression}: {error.read()}"
            return []
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def until(self, expression, holds=bool):
        def probe():
            return holds(self.query(expression)) or time.sleep(0.25)

        eventually(probe, f"the right answer to {expression}", 180)


@contextmanager
def prometheus_of(cluster, nodes):
    """With the shipped configuration, but for its ports and its pace."""
    directory = shutil.copytree(CONFIG, cluster.directory / "prometheus")
    shutil.copy(cluster.tls / "ca.crt", directory)
    config = yaml.safe_load((directory / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    for job in config["scrape_configs"]:
        role = job["job_name"].removeprefix("agent-vault-")
        job["static_configs"] = [
            {"targets": [n.metrics for n in nodes if n.role == role]}
        ]
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with subprocess.Popen(
        [
            "prometheus",
            f"--config.file={directory}/prometheus.yml",
            f"--storage.tsdb.path={directory}/data",
            f"--web.listen-address={address}",
            "--log.level=warn",
        ]
    ) as process:
        try:
            yield Prometheus(address)
        finally:
            process.kill()


@contextmanager
def witness_of(cluster, host):
    """Gives the ledger's setting for it."""
    (host.directory / "logs").write_bytes(cluster.run("key", "public", "--log").stdout)
    with host.spawn("witness", "--log", "logs", "--listen", "127.0.0.1:0") as witness:
        try:
            witness.stdout.readline()
            yield witness.stdout.readline().strip().split("=", 1)[1]
        finally:
            witness.kill()


def crash(node):
    node.signal(signal.SIGKILL)
    node.process.wait()


def tonight(*tasks):
    """A check that the first panel shows those tasks' blocks, and zeros besides."""
    expected = Counter(("00", b["class"]) for task in tasks for b in task["blocks"])

    def holds(rows):
        shown = Counter({(row["nights_ago"], row["class"]): n for row, n in rows})
        return len(rows) == 14 * 8 and shown == expected

    return holds


def test_the_dashboard_after_the_demo_and_after_a_crash(cluster, new_vault, model):
    assert PANELS[0]["title"] == "Blocks per night"
    first_panel = QUERIES[0]
    ledger, planner, _ = (cluster.launch(r) for r in ("ledger", "planner", "executor"))
    gateways = [cluster.add("gateway", number) for number in (2, 3)]
    # So that no night ends during the test.
    start = f"{(time.gmtime().tm_hour + 12) % 24:02}:00"
    night = f'[night]\nzone = "UTC"\nstart = "{start}"\nend = "{start}"\n'
    for gateway in gateways:
        (gateway.home / "gateway.toml").write_text(night)
        gateway.start().ready()
    cluster.call(gateways[0])
    cluster.env["AGENT_VAULT_LEDGER_ADDRESS"] = ledger.grpc

    with (
        witness_of(cluster, new_vault()) as witness,
        prometheus_of(cluster, cluster.nodes) as prometheus,
    ):
        ledger.stop()
        ledger.settings["witnesses"] = witness
        ledger.start().ready()
        prometheus.until("count(up == 1) == 5")
        prometheus.until(first_panel, tonight())
        prometheus.until("count(agent_vault_blocks_total == 0) == 8")

        tasks = [
            cluster.review(),
            cluster.review(FLAWED_DIFF, "--chore", "containment-demo"),
        ]
        assert tasks[1]["blocks"]
        prometheus.until(first_panel, tonight(*tasks))
        for query in QUERIES:
            prometheus.until(query)

        for node in (ledger, *gateways):
            crash(node)
        prometheus.until("count(up == 1) == 2")
        prometheus.until(first_panel, lambda rows: rows == [])
        for node in (ledger, *gateways):
            node.start().ready()
        prometheus.until("count(up == 1) == 5")
        prometheus.until(first_panel, tonight(*tasks))

        # With a model, the panels that mock mode leaves at zero get numbers too.
        planner.stop()
        planner.settings |= model.settings | {
            "llm_input_price": 2,
            "llm_output_price": 8,
        }
        planner.start().ready()
        prometheus.until(f"timestamp(agent_vault_model_seconds_count) >= {time.time()}")
        model.script = [PLAN, run("echo x > /etc/x"), FINISH]
        tasks.append(cluster.json("submit", "tidy up", "--wait"))
        assert tasks[2]["blocks"]
        prometheus.until(first_panel, tonight(*tasks))
        total = sum(len(task["blocks"]) for task in tasks)
        prometheus.until(f"sum(agent_vault_blocks_total) == {total}")
        for query in QUERIES:
            prometheus.until(
                query, lambda rows: rows and all(math.isfinite(n) for _, n in rows)
            )
        for query in filter(lambda query: "_model_" in query, QUERIES):
            prometheus.until(f"{query} > 0")

        # An alert on a misspelt metric would never fire.
        for name in set(
            re.findall(r"[\w:]*agent_vault_[\w:]+", " ".join(r["expr"] for r in RULES))
        ):
            prometheus.until(name)
        prometheus.until("ALERTS{severity='critical'}", lambda rows: rows == [])

    for node in cluster.nodes:
        text = node.get("/metrics")[1]
        for name in re.findall(r"^# TYPE agent_vault_(\w+)", text, re.M):
            assert f"`{name}`" in MANUAL.read_text()
