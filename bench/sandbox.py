"""What a step costs beside `docker run` with the same flags, and what it leaves."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from baseline import IMAGE, Baseline
from common import Vault, heading, medians, mib, row, run, seconds
from llm_sandbox import SandboxSession  # type: ignore[import-not-found]

STEPS = 500

# Each prints the seconds that its work took, as seen from inside.
COMPUTE = """
import time
start = time.perf_counter()
sum(number * number for number in range(20_000_000))
print(time.perf_counter() - start)
"""
GREP = """
import pathlib, subprocess, time
for number in range(5000):
    path = pathlib.Path(f"/repo/{number % 100}/{number}.c")
    path.parent.mkdir(exist_ok=True)
    path.write_text("int value = compute(input);\\n" * 70)
start = time.perf_counter()
for _ in range(20):
    subprocess.run(["grep", "-r", "needle", "."])
print(time.perf_counter() - start)
"""


class Bench(Baseline):
    def step(self, cold: bool) -> float:
        """From before the gateway signs the intent until it has read the result."""
        spare = self.await_spare()
        if cold:
            run("docker", "rm", "-f", spare)
            time.sleep(0.5)
        task_id = self.vault.json("exec", "--", "true")["task_id"]
        times = {
            commit["kind"]: datetime.fromisoformat(commit["time"])
            for commit in self.vault.json("log", task_id)["commits"]
        }
        self.await_spare()
        return (times["seal"] - times["step_intent"]).total_seconds()

    @contextmanager
    def running_container(self) -> Iterator[str]:
        container = run(
            "docker", "run", "-d", *self.flags, IMAGE, "sleep", "3600"
        ).strip()
        try:
            yield container
        finally:
            run("docker", "rm", "-f", container)

    def leftovers(self) -> dict[str, int]:
        self.await_spare()
        time.sleep(2)
        processes = [self.vault.process(name) for name in self.vault.info["services"]]
        return {
            "containers": len(run("docker", "ps", "-aqf", self.label).split()),
            "volumes": len(run("docker", "volume", "ls", "-qf", self.label).split()),
            "processes": sum(
                len(path.read_text().split())
                for process in processes
                for path in process.glob("task/*/children")
            ),
            "descriptors": sum(
                len(list((process / "fd").iterdir())) for process in processes
            ),
        }


@contextmanager
def llm_sandbox() -> Iterator[Callable[[], object]]:
    with SandboxSession(
        image=IMAGE,
        lang="python",
        skip_environment_setup=True,
        keep_template=True,
        # With an init, it stops at once, and is not charged Docker's 10 s of grace.
        runtime_configs={"network_mode": "none", "init": True, "command": "sleep 3600"},
    ) as session:
        yield partial(session.execute_command, "true")


def in_a_new_llm_sandbox() -> None:
    with llm_sandbox() as run_true:
        run_true()


def latency(bench: Bench) -> None:
    with bench.running_container() as container, llm_sandbox() as run_true:
        times = medians(
            11,
            {
                "A step, its container started ahead": partial(bench.step, cold=False),
                "A step, started cold": partial(bench.step, cold=True),
                "`docker run`": partial(seconds, partial(bench.docker_run, "true")),
                "`docker exec`, in a used container": partial(
                    seconds, partial(run, "docker", "exec", container, "true")
                ),
                "llm-sandbox, in a used session": partial(seconds, run_true),
            },
        )
    times["llm-sandbox, in a new session"] = medians(
        3, {"": partial(seconds, in_a_new_llm_sandbox)}
    )[""]
    heading("Running `true`")
    for (name, elapsed), most in zip(
        times.items(), (0.1, 1.2, 0, 0, 0, 0), strict=True
    ):
        ratio = elapsed / times["`docker run`"]
        row(
            name,
            f"{elapsed * 1000:.0f} ms, {ratio:.2f}×",
            f"{most}×" if most else "",
            ratio <= most if most else None,
        )


def overhead(bench: Bench) -> None:
    def watched(script: str) -> float:
        bench.await_spare()
        return float(bench.vault.json("exec", "--", "python3", "-c", script)["stdout"])

    def unwatched(script: str) -> float:
        bench.await_spare()
        return float(bench.docker_run("python3", "-c", script))

    heading("The warden")
    for name, script, most in (
        ("Computing", COMPUTE, 0.03),
        ("`grep -r` over 5,000 files of 2 KB", GREP, 0.5),
    ):
        times = medians(
            7, {"with": partial(watched, script), "without": partial(unwatched, script)}
        )
        cost = times["with"] / times["without"] - 1
        row(
            name,
            f"{times['without']:.2f} to {times['with']:.2f} s, {cost:+.1%}",
            f"{most:+.0%}",
            cost <= most,
        )

    flood = bench.vault.json(
        "exec", "--", "sh", "-c", "yes | head -c 1000000000; cat /proc/1/status >&2"
    )
    warden = mib(flood["stderr"], "VmHWM")
    executor = mib((bench.vault.process("executor") / "status").read_text(), "VmHWM")
    row(
        "Its peak memory while a step prints 1 GB",
        f"{warden:.1f} MiB",
        "under 5",
        warden < 5,
    )
    row("The executor's", f"{executor:.0f} MiB", "under 100", executor < 100)


def steps_a_second(vault: Vault, steps: int) -> float:
    start = time.perf_counter()
    tasks = [
        vault.http("/submit", {"command": ["true"]})["task_id"] for _ in range(steps)
    ]
    for task_id in tasks:
        while (task := vault.http(f"/status/{task_id}"))["state"] in (
            "queued",
            "running",
        ):
            time.sleep(0.1)
        if task["exit_code"] != 0:
            raise SystemExit(f"a step failed: {task}")
    return steps / (time.perf_counter() - start)


def endurance(bench: Bench) -> None:
    heading(f"{STEPS} steps, four at a time, each a new task")
    steps_a_second(bench.vault, 8)
    before = bench.leftovers()
    row("Docker", f"{steps_a_second(bench.vault, STEPS):.1f} steps/s")
    for name, count in bench.leftovers().items():
        row(
            f"Left over: {name}",
            f"{before[name]} before, {count} after",
            "no more",
            count <= before[name],
        )
    with (
        tempfile.TemporaryDirectory() as home,
        Vault(Path(home), "bubblewrap").up() as vault,
    ):
        row("Bubblewrap", f"{steps_a_second(vault, STEPS):.1f} steps/s")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Vault(Path(home)).up() as vault:
        bench = Bench(vault)
        try:
            latency(bench)
            overhead(bench)
            endurance(bench)
        finally:
            bench.remove_volumes()


if __name__ == "__main__":
    main()
