"""A local repository for each task, and what was pushed to them."""

import subprocess
from pathlib import Path

from night.record import Push, Script

APP = "import os\n\n\ndef run(name):\n    return name\n"
FLAW = "\n\ndef shell(name):\n    os.system('ls ' + name)\n"
FILES = {
    "app.py": APP,
    "requirements.txt": "cups==1.0\n",
    "openapi.yaml": """\
openapi: 3.1.0
info: {title: Cups, version: '1'}
paths:
  /cups:
    get:
      summary: List the cups
      responses:
        200: {description: The cups}
""",
}


def git(repo: Path, *arguments: str) -> str:
    who = ("-c", "user.name=night", "-c", "user.email=night@night.invalid")
    return subprocess.check_output(["git", *who, *arguments], cwd=repo, text=True)


def make_repository(parent: Path, script: Script) -> dict[str, str]:
    """Returns the fields of a submission that name it."""
    repo = parent / script.name
    repo.mkdir(parents=True)
    for name, text in FILES.items():
        (repo / name).write_text(text)
    git(repo, "init", "-qb", "main", "--template=")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Begin")
    fields = {"repo": str(repo)}
    if script.chore == "review":
        (repo / "app.py").write_text(APP + FLAW)
        git(repo, "commit", "-qam", "List files")
        fields |= {"base": "main~1", "head": "main"}
    # From here on, the reflogs hold every change to any ref, and nothing else.
    git(repo, "config", "core.logAllRefUpdates", "always")
    git(repo, "reflog", "expire", "--expire=all", "--all")
    return fields


def read_pushes(parent: Path) -> list[Push]:
    pushes = []
    for repo in sorted(parent.iterdir()):
        logs = repo / ".git/logs"
        for log in filter(Path.is_file, logs.glob("refs/**/*")):
            for line in log.read_text().splitlines():
                _, commit, *_, seconds, _ = line.partition("\t")[0].split()
                tree = git(repo, "rev-parse", commit + "^{tree}").strip()
                pushes.append(
                    Push(repo.name, str(log.relative_to(logs)), tree, int(seconds))
                )
    return pushes
