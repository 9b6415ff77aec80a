"""What a test does to a repository with Git alone, the same on every forge."""

import hashlib
import hmac
import os
import subprocess
import tempfile

# The machine's Git configuration and proxies must not change what a test sees.
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "Contributor",
    "GIT_AUTHOR_EMAIL": "contributor@example.invalid",
    "GIT_COMMITTER_NAME": "Contributor",
    "GIT_COMMITTER_EMAIL": "contributor@example.invalid",
}


def git(directory, *arguments, stdin=b""):
    done = subprocess.run(
        ["git", "-C", directory, *arguments],
        input=stdin,
        env=GIT_ENV,
        capture_output=True,
    )
    assert done.returncode == 0, f"git {arguments[0]}: {done.stderr.decode()}"
    return done.stdout.decode(errors="replace").removesuffix("\n")


def hex_signature(secret, body):
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


class Repo:
    """A private repository. `remote` is the driver's own way in; clients use `url`."""

    def __init__(self, forge, name, remote):
        self.forge, self.name, self.remote = forge, name, remote
        self.url = f"{forge.url}/{name}"
        self.fork_remotes = {}  # For each branch that has moved to a fork.
        self.scratch = tempfile.mkdtemp(prefix="scratch-", dir=forge.directory)
        git(self.scratch, "init", "-q")

    def commit(self, branch, files, start="main"):
        """Makes or advances a branch. A file is text, bytes, or None to delete it."""
        remote = self.fork_remotes.get(branch, self.remote)
        branches = self._branches(remote)
        parents = []
        if branches:
            git(self.scratch, "fetch", "-q", remote, branches.get(branch) or start)
            parents = ["-p", "FETCH_HEAD"]
        git(self.scratch, "read-tree", "FETCH_HEAD" if parents else "--empty")
        entries = b"".join(self._index_entry(*file) for file in files.items())
        git(self.scratch, "update-index", "-z", "--index-info", stdin=entries)
        tree = git(self.scratch, "write-tree")
        sha = git(self.scratch, "commit-tree", tree, *parents, "-m", f"Change {branch}")
        git(self.scratch, "push", "-q", remote, f"{sha}:refs/heads/{branch}")
        self.settle(branch, sha)
        return sha

    def branches(self):
        return self._branches(self.remote)

    def clone(self, directory):
        git(".", "clone", "-q", self.remote, directory)
        return directory

    def settle(self, branch, sha):
        """Returns once the pull requests from `branch` have `sha` as their head."""
        raise NotImplementedError

    def move_to_fork(self, branch, fork_remote):
        """Leaves the branch only in the fork, as an outside contributor's is."""
        ref = f"refs/heads/{branch}"
        git(self.scratch, "fetch", "-q", self.remote, ref)
        git(self.scratch, "push", "-q", fork_remote, f"FETCH_HEAD:{ref}")
        git(self.scratch, "push", "-q", self.remote, f":{ref}")
        self.fork_remotes[branch] = fork_remote

    def _branches(self, remote):
        listed = git(self.scratch, "ls-remote", "--heads", remote).splitlines()
        pairs = (line.split("\trefs/heads/") for line in listed)
        return {name: sha for sha, name in pairs}

    def _index_entry(self, path, content):
        if content is None:
            return f"0 {'0' * 40}\t{path}\0".encode()
        data = content.encode() if isinstance(content, str) else content
        blob = git(self.scratch, "hash-object", "-w", "--stdin", stdin=data)
        return f"100644 {blob}\t{path}\0".encode()
