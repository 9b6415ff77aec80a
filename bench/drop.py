"""What picking up one new note costs, with 100 notes in the drop and with 10,000."""

import base64
import hashlib
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from common import Vault, heading, medians, row, run, seconds
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY = Ed25519PrivateKey.generate()
AUTHOR = "ed25519:" + base64.b64encode(KEY.public_key().public_bytes_raw()).decode()


class Drop:
    """A workflow repository of real notes, one to a commit, with a worker and a gatekeeper."""

    def __init__(self, work: Path) -> None:
        self.remote, self.vault, self.count = (
            work / "workflow.git",
            Vault(work / "home", "bubblewrap"),
            0,
        )
        run("git", "init", "-q", "--bare", self.remote)
        root = self.vault.json("init")["root_key"]
        self.origin = root.partition("/root+")[0]
        self.vault.json("drop", "init", "--remote", self.remote, "--ledger", root)
        (work / "home/gateway.toml").write_text(
            f'[drop]\nrepo = "{self.remote}"\npoll_seconds = 1\nsenders = [{{ name = "a", key = "{AUTHOR}" }}]'
        )

    def add(self, notes: int) -> None:
        script = ""
        for number in range(notes):
            self.count += 1
            note = {
                "author": AUTHOR,
                "clock": self.count,
                "comment": {"text": "hello"},
                "ledger": self.origin,
                "version": 1,
            }
            text = json.dumps(note, separators=(",", ":"))
            signed = f"agent-vault note v1\n{text}".encode()
            name = hashlib.sha256(signed).hexdigest()
            file = f'{{"note":{text},"signature":"{base64.b64encode(KEY.sign(signed)).decode()}"}}\n'
            parent = (
                "from refs/heads/drop^0\n" if number == 0 and self.count > 1 else ""
            )
            script += f"commit refs/heads/drop\ncommitter a <a@b.invalid> now\ndata 0\n{parent}"
            script += f"M 100644 inline notes/{name[:2]}/{name[2:]}.json\ndata {len(file)}\n{file}\n"
        command = [
            "git",
            "-C",
            str(self.remote),
            "fast-import",
            "--quiet",
            "--date-format=now",
        ]
        subprocess.run(command, input=script, text=True, check=True)

    def polls(self) -> tuple[float, float]:
        """How many of the worker's polls found something new, and the seconds that they took."""
        metrics = self.vault.metrics("gateway")
        return metrics.get("drop_poll_seconds_count", 0), metrics.get(
            "drop_poll_seconds_sum", 0
        )

    def worker(self, notes: int = 1) -> float:
        count, total = self.polls()
        self.add(notes)
        while self.polls()[0] == count:
            time.sleep(0.2)
        return self.polls()[1] - total

    def gatekeeper(self) -> float:
        return seconds(lambda: self.vault.json("drop", "sync"))


def main() -> None:
    contenders: dict[str, Callable[[], float]] = {}
    with tempfile.TemporaryDirectory() as directory, ExitStack() as running:
        for notes in (100, 10_000):
            drop = Drop(Path(directory, str(notes)))
            running.enter_context(drop.vault.up())
            drop.worker(notes)
            drop.gatekeeper()
            contenders |= {
                f"worker {notes}": drop.worker,
                f"gatekeeper {notes}": drop.gatekeeper,
            }
        found = medians(11, contenders)
    heading("Picking up one note, among 100 and 10,000")
    for side in ("worker", "gatekeeper"):
        few, many = found[f"{side} 100"], found[f"{side} 10000"]
        row(
            f"The {side}",
            f"{few * 1000:.0f} and {many * 1000:.0f} ms, {many / few:.2f} times",
            "2",
            many <= 2 * few,
        )


if __name__ == "__main__":
    main()
