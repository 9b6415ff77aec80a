"""A real Kubernetes of one node, inside one container with no way out.

The node runs this machine's programs, so it needs no image from a registry."""

import io
import json
import os
import re
import secrets
import shutil
import subprocess
import tarfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml
from harness import docker, eventually, has_docker, need

PROGRAMS = (
    *("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    *("kubelet", "kube-proxy", "kubectl", "coredns"),
)
# What a container runtime needs. --privileged asks for all, which not every host has.
CAPABILITIES = ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH", "SYSLOG")
FILE_SERVER = "http://203.0.113.1"
PATIENCE = 600


def run(*command, check=True, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def search_path():
    """With the server's own kubectl first, since another may be of any version."""
    server = shutil.which("kube-apiserver")
    need(server, "Kubernetes")
    return f"{Path(server).parent}:{os.environ['PATH']}"


def import_bare_image(tag):
    """The node's root, and also every pod's pause container."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.add("/usr/bin/catatonit", "init")
        for name in ("passwd", "group", "protocols"):
            tar.add(f"/etc/{name}")
        for name in ("bin", "sbin", "lib", "lib64"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
            tar.addfile(link)
    subprocess.run(
        ["docker", "import", "--change", 'CMD ["/init", "-P"]', "-", tag],
        input=content.getvalue(),
        capture_output=True,
        check=True,
    )


class Node:
    def __init__(self, directory):
        self.directory = directory
        self.name = f"agent-vault-node-{uuid.uuid4().hex[:12]}"
        self.www = directory / "www"
        self.env = {
            "PATH": search_path(),
            "HOME": str(directory),
            "KUBECONFIG": str(directory / "kubeconfig"),
        }

    def __enter__(self):
        need(has_docker(), "Docker")
        need(all(map(shutil.which, PROGRAMS)), "Kubernetes, etcd and CoreDNS")
        need(
            all(map(shutil.which, ("containerd", "catatonit", "ip", "iptables")))
            and Path("/usr/lib/cni/ptp").exists(),
            "containerd, catatonit, iproute2, iptables and containernetworking-plugins",
        )
        with ExitStack() as undo:
            import_bare_image(self.name)
            undo.callback(docker, "rmi", self.name)
            docker("network", "create", "--internal", self.name)
            undo.callback(docker, "network", "rm", self.name)
            undo.callback(docker, "rm", "-fv", self.name, check=False)
            self.start()
            self.undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self.undo.close()

    def start(self):
        token = secrets.token_hex()
        self.www.mkdir()
        (self.directory / "logs").mkdir()
        (self.directory / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
        run("openssl", "genrsa", "-out", self.directory / "accounts.pem", "2048")
        shared = {
            "/usr": "/usr",
            "/etc/alternatives": "/etc/alternatives",
            Path(__file__).with_name("kube_node_files"): "/node",
        }
        for name in PROGRAMS:
            shared[shutil.which(name, path=search_path())] = f"/programs/{name}"
        walls = ("seccomp", "apparmor", "systempaths")
        run(
            *("docker", "run", "--detach", "--name", self.name, "--network", self.name),
            *("--cgroupns=private", "--hostname=node"),
            *(f"--cap-add={name}" for name in CAPABILITIES),
            *(f"--security-opt={wall}=unconfined" for wall in walls),
            *("--device-cgroup-rule=a *:* rwm", "--device=/dev/kmsg:/dev/kmsg:r"),
            "--env=PATH=/programs:/usr/sbin:/usr/bin",
            "--env=KUBECONFIG=/state/kubeconfig",
            *("--tmpfs", "/run:exec", "--tmpfs", "/tmp", "--volume", "/var"),
            f"--volume={self.directory}:/state",
            *(f"--volume={source}:{target}:ro" for source, target in shared.items()),
            *(self.name, "/init", "--", "/node/start"),
        )
        self.write_kubeconfig(self.on_node("hostname", "-i").strip(), token)
        self.until(
            lambda: self.kubectl("get", "node/localhost", check=False).returncode == 0,
            "the node",
        )
        self.load_images({"pause:test": f"{self.name}:latest"})

    def write_kubeconfig(self, address, token):
        server = {
            "server": f"https://{address}:6443",
            "certificate-authority": "apiserver.crt",
        }
        config = {
            "current-context": "test",
            "contexts": [
                {"name": "test", "context": {"cluster": "test", "user": "test"}}
            ],
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
        }
        partial = self.directory / "kubeconfig.partial"
        partial.write_text(json.dumps(config))
        partial.rename(self.directory / "kubeconfig")

    def on_node(self, *command):
        return run("docker", "exec", self.name, *command).stdout

    def load_images(self, tags):
        """Copies images of this machine's Docker to the node: {name there: tag here}."""
        images = "ctr -n k8s.io images"
        # In one go, so that the layers which they share are copied once.
        script = f'docker save "$@" | docker exec -i "$0" {images} import -'
        run("sh", "-c", script, self.name, *tags.values())
        for name, tag in tags.items():
            library = "docker.io/library/"
            self.on_node(*images.split(), "tag", library + tag, library + name)

    def kubectl(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.env, **options)

    def apply(self, documents, *flags, **options):
        return self.kubectl(
            "apply", *flags, "-f", "-", input=yaml.safe_dump_all(documents), **options
        )

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments).stdout)

    def wait(self, *arguments):
        self.kubectl("wait", f"--timeout={PATIENCE}s", *arguments)

    def add_volume(self, name, access):
        path = f"/var/volumes/{name}"
        self.on_node("mkdir", "-p", path)
        here = {
            "matchExpressions": [
                {"key": "kubernetes.io/hostname", "operator": "Exists"}
            ]
        }
        spec = {
            "accessModes": [access],
            "capacity": {"storage": "1Ti"},
            "local": {"path": path},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "spec": spec}
        self.apply([volume | {"metadata": {"name": name}}])

    def until(self, probe, what):
        """Waits, and on giving up shows what the cluster was doing."""
        try:
            return eventually(lambda: probe() or time.sleep(1), what, PATIENCE)
        except AssertionError:
            for kind in ("pods", "events"):
                print(self.kubectl("get", kind, "-A", check=False).stdout)
            raise

    @contextmanager
    def forward(self, namespace, target, port):
        """Gives the loopback address of a `kubectl port-forward`."""
        command = ["kubectl", "-n", namespace, "port-forward", "--address=127.0.0.1"]
        # To a file, since it prints a line for each connection.
        log = self.directory / f"logs/forward-{uuid.uuid4().hex}.log"
        with log.open("w") as out:
            child = subprocess.Popen(
                [*command, target, f":{port}"], env=self.env, stdout=out, stderr=out
            )
        try:
            yield self.until(
                lambda: re.search(r"from (\S+) ->", log.read_text()), f"{target}'s port"
            )[1]
        finally:
            child.kill()
            child.wait()
