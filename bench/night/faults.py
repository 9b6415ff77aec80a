"""Chooses the faults from the seed, and injects them one at a time."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from night.cluster import LINKS, Cluster
from night.disk import keep_full
from night.host import Sandboxes
from night.lookout import Lookout
from night.record import SERVICES, Fault

# A restart would hide a leak, and the warming up after it would look like one.
# So these come only in the first third.
RESTARTING = (*(("kill", service) for service in SERVICES), ("fill", "ledger"))
OTHERS = (*(("stall", link) for link in LINKS), ("remove", "executor"))
# Past a lease and a call's deadline, past a keep-alive's, or past a planner's patience.
LONG_STALLS = dict(zip(LINKS, (33, 8, 45, 8, 33), strict=True))


@dataclass
class Order:
    kind: str
    target: str
    seconds: float
    only_answers: bool
    cut: bool
    during_publication: bool


def choose_faults(seed: int, tasks: int, rounds: int) -> dict[int, Order]:
    """Each by the number of the task that it comes with. A round has every kind."""
    chance = random.Random(seed)

    def order(kind: str, target: str, turn: int = 0) -> Order:
        long = turn == 1 and kind == "stall"
        return Order(
            kind,
            target,
            seconds=LONG_STALLS[target] if long else chance.uniform(0.5, 2.5),
            only_answers=chance.random() < 0.5,
            cut=chance.random() < 0.5,
            during_publication=turn % 3 == 2
            and target.startswith(("gateway", "ledger")),
        )

    orders: dict[int, Order] = {}

    def scatter(chosen: list[Order], among: range) -> None:
        free = [number for number in among if number not in orders]
        if len(free) < len(chosen):
            raise SystemExit(f"{rounds} rounds of faults need more than {tasks} tasks")
        orders.update(zip(chance.sample(free, len(chosen)), chosen, strict=True))

    for kinds, end in ((RESTARTING, tasks // 3), (OTHERS, tasks // 2)):
        scatter(
            [order(*each, turn) for turn in range(rounds) for each in kinds],
            range(1, end),
        )
    scatter(
        [order(*each) for each in OTHERS * (rounds - 1) + OTHERS[-1:]],
        range(tasks // 2, tasks),
    )
    return orders


class Injector:
    def __init__(
        self, cluster: Cluster, lookout: Lookout, approved: threading.Event
    ) -> None:
        self.cluster, self.lookout, self.approved = cluster, lookout, approved

    @contextmanager
    def moment(self, order: Order, fault: Fault) -> Iterator[None]:
        """Waits until the fault has something to hit."""
        self.approved.clear()
        if order.during_publication and self.approved.wait(30):
            time.sleep(order.seconds / 10)
            fault.start = time.time()
            yield
        else:
            with self.lookout.a_step_running():
                fault.start = time.time()
                yield

    def inject(self, order: Order) -> None:
        cluster, fault = self.cluster, Fault(order.kind, order.target)
        match order.kind:
            case "kill":
                with self.moment(order, fault):
                    cluster.kill(order.target)
                time.sleep(order.seconds)
                cluster.start(order.target)
                cluster.await_listening(order.target)
            case "stall":
                with self.moment(order, fault):
                    cluster.links[order.target].stall(order.only_answers)
                cluster.links[order.target].resume(order.seconds, order.cut)
            case "remove":
                with self.moment(order, fault):
                    Sandboxes(cluster).remove_running()
            case "fill":
                with self.moment(order, fault):
                    pass
                keep_full(cluster.disk, 2 + order.seconds)
                time.sleep(2)  # The ledger looks for room once a second.
        fault.end = time.time()
        cluster.record.faults.append(fault)
