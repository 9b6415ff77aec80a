"""Reads public repositories, which it clones on first use."""

import os
import subprocess
from pathlib import Path

CACHE = Path(os.environ["REVIEW_BENCH_CACHE"])


class Clone:
    # A folder of clones to use instead, each as OWNER+NAME or OWNER+NAME/repo.
    ready: Path | None = None

    def __init__(self, name: str) -> None:
        """`name` is OWNER/NAME on GitHub. Raises LookupError if it cannot be had."""
        self.name = name
        self.folder = (self.ready or CACHE / "clones") / name.replace("/", "+")
        if (self.folder / "repo").is_dir():
            self.folder /= "repo"
        if not self.ready and not self.folder.exists():
            url = f"https://github.com/{name}.git"
            subprocess.run(
                ["git", "clone", "--quiet", "--bare", url, self.folder],
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                check=False,
            )
        if not self.folder.exists():
            raise LookupError(f"there is no clone of {name}")

    def run(self, *arguments: str) -> bytes:
        """Raises LookupError if Git fails, as for a commit that the clone lacks."""
        command = ["git", "-C", str(self.folder), "-c", "core.quotePath=false"]
        done = subprocess.run([*command, *arguments], capture_output=True, check=False)
        if done.returncode:
            raise LookupError(f"{self.name}: {done.stderr.decode(errors='replace')}")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace")

    def diff(self, *arguments: str) -> bytes:
        return self.run("diff", "--no-ext-diff", "--no-textconv", "-M", *arguments)
