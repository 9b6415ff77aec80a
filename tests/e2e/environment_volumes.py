"""The environments of a throw-away vault, as docs/operations.md says to find them."""

import json
import os
import shutil
import subprocess
from pathlib import Path


def cache() -> Path:
    own = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    default = Path("/var/cache" if os.geteuid() == 0 else own)
    return Path(os.environ.get("AGENT_VAULT_CACHE", default / "agent-vault"))


def environments_of(home: Path) -> set[str]:
    """Docker's names for them, and bubblewrap's paths."""
    index = home / "executor/environments.json"
    if not index.exists():
        return set()
    instance = json.loads(index.read_text())["instance"]
    found = set(map(str, cache().glob(f"environments/{instance}-*")))
    if shutil.which("docker"):
        command = [
            "docker",
            "volume",
            "ls",
            "-qf",
            f"label=agent-vault.environments={instance}",
        ]
        found.update(
            subprocess.run(command, capture_output=True, text=True).stdout.split()
        )
    return found


def remove_environments(home: Path) -> None:
    for name in environments_of(home):
        if name.startswith("/"):
            subprocess.run(["chmod", "-R", "u+rwX", name], check=True)
            shutil.rmtree(name)
        else:
            subprocess.run(["docker", "volume", "rm", name], capture_output=True)
