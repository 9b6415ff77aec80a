"""Local repositories, forges in gateway.toml, and a chore that makes patches with no model."""

import itertools
import json
import subprocess

from upstream import GIT, make_repo

FILES = {"app.py": "import os\n\n\ndef run(name):\n    return name\n"}
FLAWED = FILES["app.py"] + "\n\ndef shell(name):\n    os.system('ls ' + name)\n"
_numbers = itertools.count()


def git(directory, *arguments, **options):
    done = subprocess.run(
        [*GIT, *arguments], cwd=directory, capture_output=True, check=True, **options
    )
    return done.stdout.decode().strip()


def commit(directory, files, message="more"):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    git(directory, "add", "-A")
    git(directory, "commit", "-qm", message, "--allow-empty")
    return git(directory, "rev-parse", "HEAD")


def new_repo(directory, files=FILES):
    return make_repo(directory / "repo", files)


def configure(vault, forge, more="", repos='["acme/*"]'):
    token = vault.write(f"{forge.kind}.token", forge.token + "\n")
    vault.write(
        "gateway.toml",
        f'[[hosts]]\nurl = "{forge.url}"\nforge = "{forge.kind}"\n'
        f'repos = {repos}\ntoken_file = "{token}"\n{more}',
    )


def open_flawed(vault, forge, **options):
    configure(vault, forge)
    repo = forge.create(f"acme/flawed{next(_numbers)}", FILES)
    repo.commit("topic", {"app.py": FLAWED})
    return repo, repo.open_pull("topic", **options)


def add_chore(vault, command="echo new > new.txt"):
    """The chore `change`, which runs one command in the repository."""
    vault.write(
        "chores/change.toml",
        'scripted = true\nproposes_patch = true\nneeds_repo = true\ntools = ["run_command"]\nmax_steps = 2\n'
        '[[steps]]\ntitle = "change"\ntool = "run_command"\n'
        f"arguments = {json.dumps(json.dumps({'command': command}))}\n",
    )


def propose(vault, repo, command="echo new > new.txt", *options, **more):
    add_chore(vault, command)
    return vault.json(
        "submit",
        "change it",
        "--chore",
        "change",
        "--repo",
        repo,
        "--wait",
        *options,
        **more,
    )


def review(vault, repo, *options, code=0):
    return vault.json(
        "submit", "review this", "--repo", repo, "--wait", *options, code=code
    )


def findings(task):
    return [(row["path"], row["line"]) for row in task["proposal"]["findings"]]
