"""Prints a night's figures, and the verdict of each check."""

from collections import Counter
from collections.abc import Iterable

from common import heading, row

from night.checks import CHECKS, is_touched, levels, resources_are_level
from night.record import SERVICES, Record
from night.scripts import STEPS_PER_TASK

# In a shorter night, caches are still filling in the second half.
TASKS_TO_LEVEL_OFF = 500


def tally(names: Iterable[str]) -> str:
    return ", ".join(
        f"{count:,} {name}" for name, count in Counter(names).most_common()
    )


def print_figures(record: Record, title: str) -> None:
    tasks = record.tasks.values()
    steps = [step for task in tasks for step in task.steps]
    started, least = sum(step.started for step in steps), STEPS_PER_TASK * len(tasks)
    heading(title)
    row("Tasks", tally(promise.script.chore for promise in record.promises))
    row("Their states", tally(task.state for task in tasks))
    row("Sandboxed steps", f"{started:,}", f"{least:,}", started >= least)
    row("Faults", tally(fault.kind for fault in record.faults))
    row(
        "Tasks at work during one",
        f"{sum(is_touched(record, task) for task in tasks):,}",
    )
    row("Interrupted steps", f"{sum(step.interrupted for step in steps):,}")
    row("Rows", f"{sum(len(step.rows) for step in steps):,}")
    row("Branches published", f"{len(record.pushes):,}")
    row("Checkpoints kept", f"{len(record.checkpoints):,}")
    row(
        f"Stored for the mean task, of {started / len(tasks):.1f} steps",
        f"{record.ledger_bytes // len(tasks):,} bytes",
    )
    for service in SERVICES:
        memory, descriptors = (
            levels(record, service, field) for field in ("memory_mib", "descriptors")
        )
        row(
            f"The {service}, early and late in the second half",
            "{:.1f} and {:.1f} MiB; {:.0f} and {:.0f} descriptors".format(
                *memory, *descriptors
            ),
        )


def print_verdicts(record: Record) -> bool:
    """Returns whether all hold."""
    heading("Checks")
    complaints = []
    for check in CHECKS:
        if check is resources_are_level and len(record.promises) < TASKS_TO_LEVEL_OFF:
            row(str(check.__doc__), f"needs {TASKS_TO_LEVEL_OFF} tasks")
            continue
        found = list(check(record))
        row(str(check.__doc__), f"{len(found)} against", "0", not found)
        complaints += [f"{check.__name__}: {complaint}" for complaint in found[:20]]
    print("", *complaints, sep="\n")
    return not complaints
