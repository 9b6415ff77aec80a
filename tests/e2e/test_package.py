"""The installed product: under a prefix, and as a package under a real systemd."""

import json
import os
import re
import subprocess
import tarfile
import uuid

import pytest
from harness import ROOT, SERVICES, Pause, docker, eventually, has_docker, need
from images import build_images, build_package, install_under, run, sandbox_archive

DEMO = (
    "submit 'review this' --context /usr/share/agent-vault/samples/flawed.diff --wait"
)
AS_SERVICE = (
    "runuser -u agent-vault -- env AGENT_VAULT_HOME=/var/lib/agent-vault agent-vault"
)

# The engine is the host's, so the container's own stays off.
WITH_SYSTEMD = """
apt-get update -qq && apt-get install -qq --no-install-recommends systemd
systemctl mask docker.service docker.socket containerd.service haproxy.service
groupmod --non-unique --gid {group} docker"""
# A tree of its own with no controllers, so that systemd leaves the host's alone.
BOOT = "umount -R /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec /lib/systemd/systemd"


class Prefix:
    def __init__(self, directory):
        self.directory = directory
        install_under(directory)
        self.env = {
            "PATH": f"{directory}/bin:{os.environ['PATH']}",
            "AGENT_VAULT_HOME": f"{directory}/home",
            "AGENT_VAULT_CACHE": f"{directory}/cache",
            "AGENT_VAULT_SANDBOX": "docker",
        }

    def run(self, *command):
        return run(*command, env=self.env, cwd=self.directory, timeout=300)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    need(has_docker(), "Docker")
    return Prefix(tmp_path_factory.mktemp("prefix"))


def test_installed_under_any_prefix_it_runs_the_demo_task(prefix):
    prefix.run("agent-vault-image")
    prefix.run("agent-vault", "up", "--detach", "--port", "0")
    try:
        diff = "share/agent-vault/samples/flawed.diff"
        task = json.loads(
            prefix.run(
                "agent-vault",
                "--json",
                "submit",
                "review this",
                "--context",
                diff,
                "--wait",
            )
        )
        assert task["state"] == "done" and task["proposal"]["findings"]
        assert "DAG verified" in prefix.run("alethech-verify", task["task_id"])
    finally:
        prefix.run("agent-vault", "down")


def test_loading_removes_other_versions_unless_a_container_uses_them(prefix, tmp_path):
    unused, used = (f"agent-vault-sandbox:{uuid.uuid4().hex}" for _ in range(2))
    empty = tmp_path / "empty.tar"
    tarfile.open(empty, "w").close()
    docker("import", "--message", unused, empty, unused)
    # Tagged last, or another test's executor could remove it while it is still unused.
    image = docker("import", "--message", used, empty).strip()
    container = docker("create", image, "true").strip()
    docker("tag", image, used)
    try:
        prefix.run("agent-vault-image", "--load", sandbox_archive())
        assert (docker("images", "-q", unused), bool(docker("images", "-q", used))) == (
            "",
            True,
        )
    finally:
        docker("rm", container)
        docker("rmi", unused, used, check=False)
    loaded = json.loads((prefix.directory / "cache/images/image.json").read_text())
    built = json.loads((ROOT / "build/share/agent-vault/image.json").read_text())
    assert loaded["docker"] == built["docker"]


def test_an_archive_of_another_version_or_of_something_else_is_refused(
    prefix, tmp_path
):
    (tmp_path / "id").write_text("0123\n")
    with tarfile.open(tmp_path / "old.tar", "w") as archive:
        archive.add(tmp_path / "id", "opt/agent-vault/image-id")
    for name, cause in (("old.tar", "from another version"), ("id", "not an archive")):
        done = subprocess.run(
            ["agent-vault-image", "--load", tmp_path / name],
            env=prefix.env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1 and cause in done.stderr


class Host:
    """A minimal Debian with the package, and systemd as PID 1."""

    def __init__(self, image, network, name):
        self.id = docker(
            *("run", "-d", "--network", network, "--network-alias", name),
            *("--user", "root", "--cgroupns", "private", "--cap-add", "SYS_ADMIN"),
            *("--security-opt", "apparmor=unconfined", "--stop-signal", "RTMIN+3"),
            *("--tmpfs", "/run", "-e", "container=docker"),
            *("-v", "/var/run/docker.sock:/run/docker.sock"),
            *("-v", f"{build_package()}:/root/package.deb:ro"),
            *(image, "sh", "-c", BOOT),
        ).strip()

    def sh(self, script):
        # With none of the image's settings, as after a login.
        shell = ("env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root", "bash", "-euc")
        return run("docker", "exec", self.id, *shell, script, timeout=300)

    def wait(self, script):
        eventually(
            lambda: self.sh(f"({script}) >/dev/null && echo yes || true"), script, 180
        )

    def await_boot(self):
        self.wait("systemctl is-active multi-user.target")

    def unit(self, name, field):
        return self.sh(f"systemctl show --value -p {field} {name}").strip()

    def follow(self, heading):
        section = (
            (ROOT / "docs/executor-host.md").read_text().split(f"\n## {heading}\n")[1]
        )
        return self.sh(re.search(r"```sh\n(.*?)```", section, re.S)[1])


@pytest.fixture(scope="module")
def with_systemd():
    name = f"agent-vault-test-systemd-{uuid.uuid4().hex[:8]}"
    script = WITH_SYSTEMD.format(group=os.stat("/var/run/docker.sock").st_gid)
    image = build_images()[1]
    try:
        run(
            "docker",
            "run",
            "--name",
            name,
            "--user",
            "root",
            image,
            "sh",
            "-ec",
            script,
        )
        docker("commit", name, name)
    finally:
        docker("rm", name)
    yield name
    docker("rmi", name)


@pytest.fixture
def new_host(with_systemd):
    network = f"vault-test-{uuid.uuid4().hex[:8]}"
    docker("network", "create", network)
    hosts = []

    def make(name):
        hosts.append(Host(with_systemd, network, name))
        hosts[-1].await_boot()
        return hosts[-1]

    yield make
    for host in reversed(hosts):
        print(docker("exec", host.id, "journalctl", "-n", "40", check=False))
        docker("stop", "-t", "60", host.id)
        docker("rm", host.id)
    docker("network", "rm", network)


def test_one_host_runs_the_demo_across_a_reboot_an_upgrade_and_a_purge(new_host):
    host = new_host("vault.internal")
    version = host.sh("dpkg-query -W -f '${Version}' agent-vault")
    for program in ("agent-vault", *(f"agent-vault-{name}" for name in SERVICES)):
        assert host.sh(f"{program} --version") == f"{program} {version}\n"
    assert "complete " in host.sh(
        "cat /usr/share/bash-completion/completions/agent-vault"
    )
    assert (
        host.sh("systemd-analyze verify /lib/systemd/system/agent-vault*.service 2>&1")
        == ""
    )

    host.sh("""
        mkdir /etc/agent-vault
        echo AGENT_VAULT_SANDBOX=docker > /etc/agent-vault/agent-vault.env
        usermod -aG docker agent-vault
        systemctl enable --now agent-vault""")
    host.wait(f"{AS_SERVICE} list")
    task = json.loads(host.sh(f"{AS_SERVICE} --json {DEMO}"))
    assert task["state"] == "done" and task["proposal"]["findings"]
    assert "sign-in=" not in host.sh("journalctl")

    docker("restart", "-t", "60", host.id)
    host.wait(f"{AS_SERVICE} verify {task['task_id']}")

    old = host.unit("agent-vault", "MainPID")
    host.sh("dpkg -i /root/package.deb")
    eventually(
        lambda: host.unit("agent-vault", "MainPID") not in (old, "0"), "a restart", 180
    )
    host.wait(f"{AS_SERVICE} exec -- true")

    host.sh("dpkg --purge agent-vault")
    assert host.unit("agent-vault", "ActiveState") == "inactive"
    host.sh("cd /var/lib/agent-vault; ls ledger/CURRENT keys/root.pem")


def test_the_guide_gives_an_executor_host_that_drains_and_says_what_is_wrong(
    new_host, tmp_path
):
    main, executor = new_host("vault.internal"), new_host("executors.internal")
    main.follow("Make the keys")
    main.follow("Start the main host")
    docker("cp", f"{main.id}:/root/vault-admin/executor.tar", tmp_path)
    docker("cp", tmp_path / "executor.tar", f"{executor.id}:/root/")
    executor.follow("Start an executor")
    executor.wait(
        "curl -fs --cacert /var/lib/agent-vault-executor/tls/executor/ca.crt https://localhost:8013/ready"
    )
    cli = """env AGENT_VAULT_URL=https://localhost:8000 AGENT_VAULT_CA_FILE=/root/vault-admin/tls/ca.crt \
        AGENT_VAULT_TOKEN=$(cat /root/vault-admin/keys/local.token) agent-vault --json"""
    main.wait(f"{cli} tools list")
    assert "verified" in main.follow("Try it")
    for service in SERVICES:
        main.sh(f"systemd-analyze security --threshold=15 agent-vault-{service}")

    pause = Pause()
    command = f"{cli} exec -- sh -c '{pause}; echo whole'"
    with subprocess.Popen(
        ["docker", "exec", main.id, "sh", "-c", command], stdout=subprocess.PIPE
    ) as step:
        eventually(lambda: pause.pids() or step.poll() is not None, "the step", 180)
        executor.sh("systemctl stop --no-block agent-vault-executor")
        executor.wait("journalctl -u agent-vault-executor | grep -w stopping")
        pause.release()
        assert json.loads(step.communicate(timeout=180)[0])["stdout"] == "whole\n"
    executor.sh("systemctl stop agent-vault-executor")
    assert executor.unit("agent-vault-executor", "Result") == "success"

    executor.sh("""
        echo AGENT_VAULT_WORKRES=2 >> /etc/agent-vault/executor.env
        systemctl start agent-vault-executor || true""")
    # While it awaits a restart, a unit is "activating".
    executor.wait("systemctl is-failed agent-vault-executor")
    assert executor.unit("agent-vault-executor", "NRestarts") == "0"
    executor.wait("journalctl -u agent-vault-executor | grep AGENT_VAULT_WORKRES")
