"""What a large repository costs: in the sandbox, and in the gateway."""

import os
import shutil
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from common import Vault, heading, medians, mib, row, run, seconds

GIT = ("git", "-c", "user.name=a", "-c", "user.email=a@b.invalid")
CHORE = """
scripted = true
proposes_patch = true
tools = ["run_command"]
max_steps = 3
steps = [
  { title = "first", tool = "run_command", arguments = '{"command": "true"}' },
  { title = "think", tool = "run_command", arguments = '{"command": "sleep 1"}' },
  { title = "change", tool = "run_command", arguments = '{"command": "date +%N >> d0/f0"}' },
]
"""


def make_repo(path: Path, files: int, size: int) -> Path:
    for number in range(files):
        file = path / f"d{number // 100}" / f"f{number}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(os.urandom(size // 2).hex("\n", 30))
    for command in (
        ["init", "-q"],
        ["add", "-A"],
        ["commit", "-qm", "a"],
        ["repack", "-adq"],
    ):
        run(*GIT, "-c", "gc.auto=0", "-C", path, *command)
    return path


def times(vault: Vault, task: Any, kind: str) -> list[float]:
    commits = vault.json("log", task["task_id"])["commits"]
    return [
        datetime.fromisoformat(commit["time"]).timestamp()
        for commit in commits
        if commit["kind"] == kind
    ]


def measure(work: Path, sandbox: str, large: Path, small: Path) -> None:
    def clone() -> float:
        took = seconds(lambda: run("git", "clone", "-q", large, work / "clone"))
        shutil.rmtree(work / "clone")
        return took

    def ready() -> float:
        time.sleep(2)  # For the last task's files to be removed.
        task = vault.json("exec", "--repo", large, "--", "true")
        return (
            times(vault, task, "step_start")[0] - times(vault, task, "step_intent")[0]
        )

    def step(repo: Path, index: int) -> float:
        task = vault.json("submit", "a", "--chore", "change", "--repo", repo, "--wait")
        return (
            times(vault, task, "step_result")[index]
            - times(vault, task, "step_intent")[index]
        )

    (work / sandbox / "chores").mkdir(parents=True)
    (work / sandbox / "chores/change.toml").write_text(CHORE)
    with Vault(work / sandbox, sandbox).up() as vault:
        found = medians(
            3,
            {
                "clone": clone,
                "ready": ready,
                "fetch": lambda: seconds(
                    lambda: vault.http(
                        "/submit", {"task": "a haiku", "repo": str(large)}
                    )
                ),
                "later": lambda: step(large, 2) - step(small, 2),
                "patch": lambda: step(large, 3),
            },
        )
    heading(f"10,000 files of 4 KB, {sandbox}")
    ratio = found["ready"] / found["clone"]
    row("A local `git clone`", f"{found['clone']:.2f} s")
    row(
        "Getting /repo ready",
        f"{found['ready']:.2f} s, {ratio:.1f} times",
        "2",
        ratio <= 2,
    )
    row("The gateway's own fetch, at submit", f"{found['fetch']:.2f} s")
    row(
        "A later step that changes a file adds",
        f"{found['later'] * 1000:.0f} ms",
        "under 200",
        found["later"] < 0.2,
    )
    row("Making the patch, once a task", f"{found['patch']:.2f} s")


def measure_memory(work: Path, small: Path) -> None:
    huge = make_repo(work / "huge", 400, 1 << 20)
    heading("The gateway's peak memory")
    with Vault(work / "memory", "bubblewrap").up() as vault:
        for name, repo in (("1 file", small), ("400 MB", huge)):
            vault.json("exec", "--repo", repo, "--", "true")
            row(
                f"After a repository of {name}",
                f"{mib((vault.process('gateway') / 'status').read_text(), 'VmHWM'):.0f} MiB",
            )


def main() -> None:
    # Not /tmp, which may be in memory while the sandboxes' files are not.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        work = Path(directory)
        large, small = (
            make_repo(work / "large", 10_000, 4096),
            make_repo(work / "small", 1, 4096),
        )
        for sandbox in ("docker", "bubblewrap"):
            measure(work, sandbox, large, small)
        measure_memory(work, small)


if __name__ == "__main__":
    main()
