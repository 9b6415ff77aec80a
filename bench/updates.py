"""How often an ordinary update raises an alarm about what it does."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from checks import GIT, throw_away
from common import PROGRAMS, Vault, heading, row, run

UPDATES = Path(__file__).with_suffix(".txt")
SCRIPT_HEADING = "New code that runs when a package is installed"


def pinning(place: Path, pin: str) -> Path:
    place.mkdir()
    (place / "requirements.txt").write_text(f"{pin}\n")
    (place / "app.py").write_text("# With no code, it would be no project.\n")
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "one"]):
        run(*GIT, "-C", place, *command)
    return place


def python_source(home: Path) -> Any:
    """Where this host's package managers point, as `repo add` finds it."""
    home.mkdir()
    with throw_away(Vault(home, "bubblewrap")) as vault:
        added = vault.add_repo(pinning(home / "repo", "idna"), "--test", "true")
    return next(each for each in added["sources"] if each["kind"] == "python")


def allow(vault: Vault, source: Any) -> None:
    """A grant, since adding each repository would build two environments for it."""
    policy = 'chore_profiles.bump = "large"\n'
    for url in map(urlsplit, [source["url"], *source["file_urls"]]):
        policy += (
            f'[[egress]]\nprofile = "index"\nhost = "{url.hostname}"\npaths = ["/*"]\n'
            f"addresses = {json.dumps(source['addresses'])}\n"
            f"plain_http = {json.dumps(url.scheme == 'http')}\n"
        ) + f"port = {url.port}\n" * bool(url.port)
    chores = vault.json("chores")["chores"]
    (digest,) = (each["hash"] for each in chores if each["name"] == "bump")
    policy += f'[[grants]]\nchore = "bump"\nhash = "{digest}"\n'
    policy += 'steps = [{ title = "fetch", profiles = ["index"] }]\n'
    (vault.home / "policy.toml").write_text(policy)


def bump(vault: Vault, index: str, name: str, old: str, new: str) -> Any:
    (vault.home / "gateway.toml").write_text(
        f'[defaults]\npython_index = "{index}"\n'
        f'bump = {{ ignore = ["{name}>{new}"], majors = "together" }}\n'
    )
    repo = str(pinning(vault.home / name, f"{name}=={old}"))
    submit = ["--json", "submit", "bump", "--chore", "bump", "--repo", repo, "--wait"]
    # A held proposal exits with 1.
    done = subprocess.run(
        [PROGRAMS / "agent-vault", *submit], env=vault.env, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="These packages")
    only = parser.parse_args().only
    cases = [x.split() for x in UPDATES.read_text().splitlines() if x[0] != "#"]
    compared, alarms = 0, 0
    heading("Ordinary updates")
    with tempfile.TemporaryDirectory() as home:
        source = python_source(Path(home, "sources"))
        allow(vault := Vault(Path(home), "bubblewrap"), source)
        with vault.up():
            for name, old, new in (x for x in cases if not only or x[0] in only):
                task = bump(vault, source["url"], name, old, new)
                proposal, title = task["proposal"] or {}, f"{name} {old} to {new}"
                if not any("warden" in x for x in proposal.get("examined", ())):
                    why = proposal.get("skipped") or proposal.get("summary")
                    row(title, f"not compared: {why or task['error']!r}")
                    continue
                concerns = task["audit"]["concerns"]
                found = [x["message"] for x in concerns if x["rule"] == "behaviour"]
                found += [SCRIPT_HEADING] * (SCRIPT_HEADING in proposal["summary"])
                compared, alarms = compared + 1, alarms + bool(found)
                if found:
                    row(title, "; ".join(found))
    figure = f"{alarms} of {compared}"
    row("With an alarm of any kind", figure, "2 of 50", alarms <= 2 and compared >= 50)


if __name__ == "__main__":
    main()
