"""`docker run`, with the flags of an executor's own containers."""

import json
import re
import time

from common import Vault, run

IMAGE = "agent-vault-sandbox"
VOLUMES = {"agent-vault-bench-repo": "/repo", "agent-vault-bench-home": "/home/agent"}


class Baseline:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        log = (vault.home / "logs/executor.log").read_text()
        self.label = (
            "label=agent-vault.executor=" + re.findall(r'"instance":"(\w+)"', log)[0]
        )
        self.flags = self.flags_of(self.await_spare())

    def await_spare(self) -> str:
        while True:
            time.sleep(1)
            if len(containers := run("docker", "ps", "-aqf", self.label).split()) == 1:
                return containers[0]

    def flags_of(self, container: str) -> list[str]:
        walls = json.loads(run("docker", "inspect", container))[0]["HostConfig"]
        profile = self.vault.home / "seccomp.json"
        profile.write_text(walls["SecurityOpt"][1].removeprefix("seccomp="))
        return [
            "--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--user=agent", "--log-driver=none", "--workdir=/repo",
            "--security-opt=no-new-privileges", f"--security-opt=seccomp={profile}",
            f"--memory={walls['Memory']}", f"--memory-swap={walls['MemorySwap']}",
            f"--cpus={walls['NanoCpus'] / 1e9}", f"--pids-limit={walls['PidsLimit']}",
            *(f"--tmpfs={path}:{options}" for path, options in walls["Tmpfs"].items()),
            *(f"--volume={name}:{path}" for name, path in VOLUMES.items()),
        ]  # fmt: skip

    def docker_run(self, *command: str) -> str:
        return run("docker", "run", *self.flags, IMAGE, *command)

    def remove_volumes(self) -> None:
        run("docker", "volume", "rm", "-f", *VOLUMES)
