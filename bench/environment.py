"""What a cached environment adds to a step that does nothing."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from checks import GIT, sample_repo, throw_away
from common import Vault, heading, row, run, seconds_between

# While one step waits, the next one's sandbox starts, as it does while a model thinks.
PAUSES = {"docker": 0.8, "bubblewrap": 0.1}
STEPS = 12
POLICY = 'chore_profiles.steps = "build"\n'


def write_chore(vault: Vault, pause: float) -> None:
    commands = [f"{x} # {n}" for n in range(STEPS) for x in (f"sleep {pause}", "true")]
    steps = "".join(
        f"[[steps]]\ntitle = 'run'\ntool = 'run_command'\narguments = '{json.dumps({'command': command})}'\n"
        for command in commands
    )
    (vault.home / "chores").mkdir(exist_ok=True)
    (vault.home / "chores/steps.toml").write_text(
        f"scripted = true\nneeds_repo = true\ntools = ['run_command']\nmax_steps = {len(commands) + 1}\n{steps}"
    )


def time_steps(
    vault: Vault, repo: Path, has_environment: bool
) -> tuple[list[float], float]:
    """Each `true`, from its intent to its result, and the time until the first step ran."""
    task = vault.json("submit", "run", "--chore", "steps", "--repo", repo, "--wait")
    own = [step for step in task["steps"] if not step["job"]]
    if {bool(step["start"]["environment"]) for step in own} != {has_environment}:
        raise SystemExit(f"the steps in {repo.name} had the wrong environment")
    commits = vault.json("log", task["task_id"])["commits"]
    intents, starts, results = (
        [commit for commit in commits if commit["kind"] == kind][-len(own) :]
        for kind in ("step_intent", "step_start", "step_result")
    )
    times = list(map(seconds_between, intents, results))
    return times[1::2], seconds_between(commits[0], starts[0])


def typical(times: list[float]) -> float:
    """The mean of the middle half. Commits are timed to 1 ms, too coarse for a median."""
    return statistics.mean(sorted(times)[len(times) // 4 : -(len(times) // 4)])


def measure(sandbox: str, repo: Path, twin: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        vault = Vault(Path(home), sandbox)
        (vault.home / "policy.toml").write_text(POLICY)
        with throw_away(vault):
            write_chore(vault, PAUSES[sandbox])
            vault.add_repo(repo, "--test", "true")
            tasks = [
                (time_steps(vault, repo, True), time_steps(vault, twin, False))
                for _ in range(rounds)
            ]
    sides = list(zip(*tasks, strict=True))
    with_it, without = (
        typical([t for times, _ in side for t in times]) for side in sides
    )
    ratio = with_it / without
    figure = f"{without * 1000:.1f} to {with_it * 1000:.1f} ms, {ratio:.2f}×"
    row(f"A step, on {sandbox}", figure, "1.1×", ratio <= 1.1)
    with_it, without = (statistics.median(first for _, first in side) for side in sides)
    row("Once a task, until its first step", f"{without:.2f} to {with_it:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", type=Path, help="by default, a part of NetworkX")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sandbox", choices=PAUSES, help="by default, both")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        repo = (options.repo or sample_repo(Path(name, "networkx"))).resolve()
        run(*GIT, "clone", "-q", repo, twin := Path(name, "not-added"))
        heading("Without an environment, and with one")
        for sandbox in [options.sandbox] if options.sandbox else PAUSES:
            measure(sandbox, repo, twin, options.rounds)


if __name__ == "__main__":
    main()
