"""Makes the repositories and diffs that the chores' tests use."""

import os
import subprocess
from dataclasses import dataclass

_ENVIRONMENT = os.environ | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "n",
    "GIT_AUTHOR_EMAIL": "n@example.org",
    "GIT_COMMITTER_NAME": "n",
    "GIT_COMMITTER_EMAIL": "n@example.org",
}


@dataclass
class Link:
    target: str


@dataclass
class Executable:
    content: str


def run(folder, *command, stdin=b""):
    return subprocess.check_output(command, cwd=folder, env=_ENVIRONMENT, input=stdin)


def git(repo, *arguments, stdin=b""):
    return run(repo, "git", *arguments, stdin=stdin)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Link):
        file.symlink_to(content.target)
    elif isinstance(content, Executable):
        file.write_text(content.content)
        file.chmod(0o755)
    else:
        file.write_bytes(content if isinstance(content, bytes) else content.encode())


def write_all(folder, files):
    for name, content in files.items():
        write(folder / name, content)


def commit(repo, files, message="Edit", force=False):
    """Commits `files` with whatever else has changed. Makes the repository if need be."""
    write_all(repo, files)
    if not (repo / ".git").exists():
        git(repo, "init", "-q", "-b", "main")
    git(repo, "add", "-Af" if force else "-A")
    git(repo, "commit", "-qm", message, "--allow-empty")
    return repo


def new_file_diff(path, lines):
    header = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
    return header + "".join(f"+{line}\n" for line in lines)


def insertion_diff(path, *lines, start=1):
    header = f"--- a/{path}\n+++ b/{path}\n@@ -{start},0 +{start},{len(lines)} @@\n"
    return header + "".join(f"+{line}\n" for line in lines)
