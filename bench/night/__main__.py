"""Compresses a night of tasks and faults, and checks what is there in the morning."""

import argparse
import json
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from pathlib import Path
from threading import Semaphore, Thread

from chat import serve_model
from common import PROGRAMS

from night import morning
from night.api import Api
from night.cluster import Cluster
from night.disk import small_disk
from night.faults import Injector, Order, choose_faults
from night.homes import furnish
from night.host import Sandboxes, adopt_orphans, stray_processes
from night.lookout import Lookout
from night.model import Model
from night.record import SERVICES, Promise, Record
from night.report import print_figures, print_verdicts
from night.repositories import read_pushes
from night.scripts import write_scripts
from night.user import User
from night.watch import keep_checkpoint, watching

# Twice the gateway's workers, so that there is always a queue.
USERS = 8


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench night", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="chooses the scripts and the faults (1)")
    add(
        "--tasks", type=int, default=1000, help="each has five steps, on average (1000)"
    )
    add(
        "--rounds",
        type=int,
        default=3,
        help="of every kind of fault; the second has long stalls (3)",
    )
    add("--sandbox", choices=("docker", "bubblewrap"), default="docker")
    add("--programs", type=Path, default=PROGRAMS, help="their directory (build/bin)")
    add(
        "--keep",
        type=Path,
        metavar="DIRECTORY",
        help="work there, and leave it even if all is well",
    )
    return parser.parse_args()


def in_background(action: Callable[[], None]) -> Future[None]:
    """Unlike a pool's, its thread does not hold up an exit."""
    future: Future[None] = Future()

    def work() -> None:
        try:
            action()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return future


def work_through(cluster: Cluster, lookout: Lookout, orders: dict[int, Order]) -> None:
    """Faults keep pace with the tasks, so a machine of any speed meets them all."""
    record, user = cluster.record, User(Api(cluster), cluster.repos)
    injector = Injector(cluster, lookout, user.approved)
    seats, users = Semaphore(USERS), []
    fault = in_background(lambda: None)
    for number, promise in enumerate(record.promises):
        if number == len(record.promises) // 2:
            fault.result()
            record.second_half_at = time.time()
        seats.acquire()
        users.append(in_background(partial(user.see_through, promise)))
        users[-1].add_done_callback(lambda _: seats.release())
        if number in orders:
            fault.result()
            keep_checkpoint(cluster)
            fault = in_background(partial(injector.inject, orders[number]))
        if number % 100 == 99:
            print(f"{number + 1} tasks, {len(record.faults)} faults", file=sys.stderr)
    for future in (fault, *users):
        future.result()


def take_stock(cluster: Cluster) -> None:
    record = cluster.record
    record.tasks = morning.read_tasks(Api(cluster))
    record.pushes = read_pushes(cluster.repos)
    record.leftovers += morning.once_settled(
        partial(morning.sandbox_leftovers, cluster, 1)
    )
    record.leftovers += morning.once_settled(partial(morning.clone_leftovers, cluster))
    keep_checkpoint(cluster)
    cluster.stop()
    record.leftovers += morning.sandbox_leftovers(cluster, 0)
    # What is verified and measured is then what the disk holds.
    cluster.start("ledger")
    cluster.await_listening("ledger")
    record.failed_verifications = morning.failed_verifications(cluster)
    cluster.stop()
    record.ledger_bytes = morning.ledger_bytes(cluster)
    record.sanitizer_reports = morning.sanitizer_reports(cluster)


def run_night(flags: argparse.Namespace, directory: Path, record: Record) -> None:
    orders = choose_faults(flags.seed, flags.tasks, flags.rounds)
    lookout = Lookout(record)
    scripts = write_scripts(flags.seed, flags.tasks, lookout.url)
    record.promises = [Promise(script) for script in scripts]
    settings = serve_model(Model(scripts).answer) | {
        "AGENT_VAULT_SANDBOX": flags.sandbox,
        # The model finds its place in a script from the whole history.
        "AGENT_VAULT_LLM_CONTEXT_TOKENS": "200000",
    }
    adopt_orphans()
    with small_disk(directory / "disk") as disk:
        cluster = Cluster(flags.programs.resolve(), directory, disk, settings, record)
        try:
            furnish(cluster, lookout.port)
            for service in SERVICES:
                cluster.start(service)
                cluster.await_listening(service)
            with watching(cluster):
                work_through(cluster, lookout, orders)
            take_stock(cluster)
        finally:
            cluster.stop()
            Sandboxes(cluster).clear_away()
            if cluster.homes["ledger"].exists():
                shutil.copytree(cluster.homes["ledger"], directory / "ledger")
    record.leftovers += morning.once_settled(stray_processes)


def main() -> None:
    flags = parse_flags()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = (flags.keep or Path(tempfile.mkdtemp(prefix="night-"))).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    if any(directory.iterdir()):
        sys.exit(f"{directory} is not empty")
    record, start, held = Record(), time.monotonic(), False
    try:
        run_night(flags, directory, record)
        minutes = (time.monotonic() - start) / 60
        print_figures(
            record,
            f"A night on {flags.sandbox}, seed {flags.seed}, in {minutes:.1f} minutes",
        )
        held = print_verdicts(record)
    finally:
        if held and not flags.keep:
            shutil.rmtree(directory)
        else:
            (directory / "record.json").write_text(json.dumps(asdict(record), indent=1))
            print(f"The homes, the logs and record.json are in {directory}")
    sys.exit(0 if held else 1)


if __name__ == "__main__":
    main()
