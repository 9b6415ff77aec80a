"""Gives each service a home of its own, with only what it needs."""

import json
import shutil

from night.cluster import Cluster
from night.packages import serve_index, write_advisories

FILES = {
    "gateway": ("keys/gateway.pem", "keys/root.vkey"),
    "planner": ("keys/planner.pem",),
    "executor": ("keys/executor.pem",),
    "ledger": ("keys/ledger.pem", "keys/log.pem", "ledger/bootstrap.pb"),
}

POLICY = """\
# Room for semgrep on a slow machine.
[profiles.default]
cpu_millis = 2000
timeout_seconds = 300

[[egress]]
profile = "lookout"
host = "night.localhost"
port = {lookout}
paths = ["/ran/*"]
plain_http = true
addresses = ["127.0.0.1"]

[[egress]]
profile = "index"
host = "index.localhost"
port = {index}
paths = ["/simple/*", "/files/*"]
plain_http = true
addresses = ["127.0.0.1"]

[[grants]]
chore = "exec"
any_step = ["lookout"]

[[grants]]
chore = "general"
hash = "{general}"
any_step = ["lookout"]
accept_trifecta = "The lookout belongs to the benchmark."

[[grants]]
chore = "bump"
hash = "{bump}"
steps = [{{ title = "fetch", profiles = ["index"] }}]
"""

BUMPED = """\
[[repos]]
url = "{repo}"
settings = {{ python_index = "http://index.localhost:{index}/simple", test = "python -c 'import cups'" }}
"""


def furnish(cluster: Cluster, lookout_port: int) -> None:
    cluster.cli("init").check_returncode()
    for service, names in FILES.items():
        for name in names:
            copy = cluster.homes[service] / name
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(cluster.admin_home / name, copy)

    index = serve_index()
    chores = json.loads(cluster.cli("--json", "chores").stdout)["chores"]
    hashes = {chore["name"]: chore["hash"] for chore in chores}
    (cluster.homes["executor"] / "policy.toml").write_text(
        POLICY.format(lookout=lookout_port, index=index, **hashes)
    )
    (cluster.homes["gateway"] / "gateway.toml").write_text(
        "".join(
            BUMPED.format(repo=cluster.repos / promise.script.name, index=index)
            for promise in cluster.record.promises
            if promise.script.chore == "bump"
        )
    )
    archive = cluster.directory / "advisories.zip"
    write_advisories(archive)
    cluster.cli(
        "osv", "load", archive, home=cluster.homes["executor"]
    ).check_returncode()
