"""A gatekeeper that shares nothing with the worker but a Git remote."""

import json
import subprocess

from harness import CLI, ROOT, eventually
from host_view import host_view
from repos import git


class Gatekeeper:
    """It runs in a network namespace of its own, and sees no other test file."""

    def __init__(self, directory, remote, vault):
        self.directory, self.remote = directory, remote
        directory.mkdir()
        ledger = vault.run("key", "public").text.strip()
        self.key = self.json("init", "--remote", remote, "--ledger", ledger)["key"]

    def command(self, *arguments, offline=False):
        shared = [self.directory] if offline else [self.directory, self.remote]
        return [
            *["bwrap", "--unshare-net", "--dev", "/dev", "--tmpfs", "/tmp"],
            *host_view("--ro-bind", besides=("cache", "dev", "tmp")),
            *["--ro-bind", ROOT, ROOT],
            *(part for path in shared for part in ("--bind", path, path)),
            *["--setenv", "AGENT_VAULT_HOME", self.directory, CLI, *arguments],
        ]

    def run(self, *arguments, code=0, offline=False, input=""):
        done = subprocess.run(
            self.command("drop", *arguments, offline=offline),
            capture_output=True,
            text=True,
            input=input,
            timeout=60,
        )
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def send(self, *arguments, **options):
        return self.json("send", *arguments, "--yes", **options)["id"]

    def notes(self):
        return self.json("list")["notes"]

    def result(self, note_id, state=None):
        def probe():
            self.run("sync", code=None)
            note = self.json("show", note_id)
            return (
                note["kind"] == "result" and state in (None, note.get("state")) and note
            )

        return eventually(probe, f"a result of {note_id}")


def new_remote(directory):
    git(directory, "init", "-q", "--bare", "workflow.git")
    return directory / "workflow.git"


def watch(vault, gatekeepers, folder):
    """Only the first may approve."""
    senders = ", ".join(
        f'{{ name = "g{number}", key = "{gatekeeper.key}", may_approve = {str(number == 0).lower()} }}'
        for number, gatekeeper in enumerate(gatekeepers)
    )
    vault.write(
        "gateway.toml",
        f'local_folders = ["{folder}"]\n[drop]\nrepo = "{gatekeepers[0].remote}"\npoll_seconds = 1\nsenders = [{senders}]',
    )
