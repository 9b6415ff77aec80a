"""Runs the `bump` chore through the real services."""

import json

from harness import Vault

from sandbox.tests.git_helpers import commit, git

NOT_EXERCISED = "not tested: nothing exercised it, as the tests load none of its files"


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(value[key])}" for key in value) + "}"
    return json.dumps(value)


class Bumper:
    def __init__(
        self,
        directory,
        registries,
        profile="timeout_seconds = 300",
        sandbox="bubblewrap",
    ):
        self.vault, self.registries = Vault(directory, sandbox=sandbox), registries
        self.count = 0
        self.vault.write(
            "policy.toml",
            f"[profiles.default]\ncpu_millis = 2000\n{profile}\n"
            + registries.policy()
            + self.vault.grant(
                "bump", 'steps = [{ title = "fetch", profiles = ["work"] }]'
            ),
        )

    def __enter__(self):
        self.vault.up()
        return self

    def __exit__(self, *_):
        self.vault.down()

    def submit(self, code=0):
        """On the repository of the last `run`."""
        arguments = "bump the dependencies", "--repo", self.repo, "--wait"
        return self.vault.json("submit", *arguments, code=code)

    def run(self, files, code=0, **settings):
        """Returns the task, with `after`: the files once Git has applied the patch."""
        self.count += 1
        repo = self.repo = commit(self.vault.directory / f"repo{self.count}", files)
        given = {k: v for k, v in (self.registries.settings() | settings).items() if v}
        self.vault.write(
            "gateway.toml", f'[[repos]]\nurl = "{repo}"\nsettings = {toml(given)}\n'
        )
        task = self.submit(code)
        task["after"] = {}
        if patch := (task.get("proposal") or {}).get("patch"):
            git(repo, "apply", stdin=patch.encode())
            status = git(repo, "status", "--porcelain").decode()
            paths = [line[3:] for line in status.splitlines()]
            task["after"] = {path: (repo / path).read_bytes() for path in paths}
        return task


def results(task):
    """The result in each row of the summary's tables, by "name version"."""
    lines = task["proposal"]["summary"].splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("| `")]
    return {f"{row[0].split('`')[1]} {row[2]}": row[3] for row in rows}
