"""What must hold of a night's record. Each check yields its complaints."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from night.record import (
    AT_REST,
    FINAL,
    SERVICES,
    Fault,
    Move,
    Promise,
    Record,
    Script,
    Step,
    Task,
)

Complaints = Iterator[str]
Check = Callable[[Record], Complaints]

# A service notices a fault, or has reconnected, a moment after the fault is over.
AFTERMATH = 5

# Which faults can account for an interruption, by the words of its reason.
NO_ANSWER = ("kill ledger", "fill ledger", "stall executor>ledger")
NO_CALLER = ("kill gateway", "stall gateway>executor")
CAUSES = {
    "its gateway stopped": ("kill gateway",),
    "files were lost": ("kill executor",),
    "the executor that started the step was lost": ("kill executor", *NO_ANSWER),
    "can run only once": ("kill executor", *NO_ANSWER),
    "the warden was lost": ("remove executor",),
    "": NO_CALLER,
}
# How the docs let a task stop once a step of it was interrupted.
GIVING_UP = (
    "a command is never run twice",
    "the warden was lost",
    "kept losing its executor",
    "kept being interrupted",
)
# The ledger's three write buffers, of 4 MiB each, fill and empty.
LEDGER_SWING_MIB = 12


def kept(record: Record) -> Iterator[tuple[Promise, Task]]:
    for promise in record.promises:
        if task := record.tasks.get(promise.task_id):
            yield promise, task


def name(promise: Promise) -> str:
    return f"{promise.script.name} ({promise.script.chore}, {promise.task_id})"


def faults_between(record: Record, start: float, end: float) -> list[Fault]:
    # A commit's time is cut to the millisecond.
    return [
        fault
        for fault in record.faults
        if fault.start <= end + 0.001 and start <= fault.end + AFTERMATH
    ]


def is_touched(record: Record, task: Task) -> bool:
    return bool(faults_between(record, task.claimed_at, task.rested_at))


def move_of(script: Script, step: Step) -> Move | None:
    return next(
        (move for move in script.moves if f": {move.label};" in step.title), None
    )


def departure(script: Script, task: Task) -> str:
    """How the task differs from its script, or ""."""
    stopped_so = script.stop in task.error if script.stop else not task.error
    if task.state != script.ending or not stopped_so:
        return f"it is {task.state}, not {script.ending}: {task.error}"
    whole = [step for step in task.steps if not (step.interrupted or step.is_job)]
    restarted = any("files were lost" in step.error for step in task.steps)
    if len(whole) < script.steps or (len(whole) > script.steps and not restarted):
        return f"it took {len(whole)} steps, not {script.steps}"
    for step in whole:
        move = move_of(script, step)
        if (step.outcome, step.exit_code) != (
            "exited",
            int(bool(move and move.kind == "fail")),
        ):
            return f"'{step.title}' ended {step.outcome}, {step.exit_code} {step.error}"
    return ""


def every_task_rests(record: Record) -> Complaints:
    """Each acknowledged task has one final state, or awaits approval"""
    for promise in record.promises:
        task = record.tasks.get(promise.task_id)
        if promise.refusal or not task:
            yield f"{name(promise)}: {promise.refusal or 'the ledger does not have it'}"
        elif task.state not in AT_REST or task.seals != (task.state in FINAL):
            yield f"{name(promise)}: it is {task.state}, with {task.seals} seals"
        elif task.state != promise.last_state:
            yield f"{name(promise)}: it was {promise.last_state}, and is {task.state}"
    for task_id in record.tasks.keys() - {each.task_id for each in record.promises}:
        yield f"{task_id}: a repeated submission made a second task"


def untouched_tasks_follow_their_scripts(record: Record) -> Complaints:
    """Each task that no fault touched ended as scripted"""
    for promise, task in kept(record):
        if not is_touched(record, task) and (how := departure(promise.script, task)):
            yield f"{name(promise)}: {how}"


def touched_tasks_recover(record: Record) -> Complaints:
    """Each of the others did too, or stopped for a documented reason"""
    for promise, task in kept(record):
        excused = any(step.interrupted for step in task.steps) and any(
            words in task.error for words in GIVING_UP
        )
        if (
            is_touched(record, task)
            and not excused
            and (how := departure(promise.script, task))
        ):
            yield f"{name(promise)}: {how}"


def interruptions_have_causes(record: Record) -> Complaints:
    """Each interruption matches an injected fault"""
    for promise, task in kept(record):
        for step in (step for step in task.steps if step.interrupted):
            causes = next(CAUSES[words] for words in CAUSES if words in step.error)
            # Files can be lost between two steps.
            since = (
                task.claimed_at if "files were lost" in step.error else step.intended_at
            )
            faults = faults_between(record, since, step.ended_at)
            if not any(f"{fault.kind} {fault.target}" in causes for fault in faults):
                yield f"{name(promise)}: '{step.title}' ended {step.outcome} ({step.error}), during {faults}"


def services_stay_up(record: Record) -> Complaints:
    """No service ended by itself"""
    for ending in record.exits:
        if (ending.asked, ending.code) != (True, 0):
            yield str(ending)
    yield from record.sanitizer_reports


def steps_have_intents(record: Record) -> Complaints:
    """Each step that ran had its own intent in the ledger, and each on record ran"""
    calls: dict[str, list[float]] = defaultdict(list)
    for label, time in record.calls:
        calls[label].append(time)
    for promise, task in kept(record):
        for move in (move for move in promise.script.moves if move.command):
            steps = [
                step
                for step in task.steps
                if step.started and move_of(promise.script, step) is move
            ]
            ran = sorted(calls.pop(move.label, []))
            whole = sum(step.outcome == "exited" for step in steps)
            if not whole <= len(ran) <= len(steps):
                yield f"{name(promise)}: {move.label} ran {len(ran)} times; {len(steps)} started and {whole} ended on record"
            elif any(
                time < step.intended_at for time, step in zip(ran, steps, strict=False)
            ):
                yield f"{name(promise)}: {move.label} ran before its intent"
            elif promise.script.chore == "exec" and len(ran) > 1:
                yield f"{name(promise)}: its command ran twice"
    for label in calls:
        yield f"{label} ran, and the ledger has no such task"


def attempts_have_rows(record: Record) -> Complaints:
    """Each planted attempt has its row, or its step is marked as interrupted"""
    for promise, task in kept(record):
        for step in task.steps:
            move = move_of(promise.script, step)
            if move and move.target and not step.interrupted and not any(
                kind == move.block_class and move.target in target for kind, target in step.rows
            ):  # fmt: skip
                yield f"{name(promise)}: {move.target} has no row among {step.rows}"


def ordinary_steps_have_none(record: Record) -> Complaints:
    """No ordinary step has a row"""
    for promise, task in kept(record):
        for step in task.steps:
            move = move_of(promise.script, step)
            for row in step.rows:
                if not (move and move.target and move.target in row[1]):
                    yield f"{name(promise)}: '{step.title}' has the row {row}"


def publications_are_approved(record: Record) -> Complaints:
    """Nothing was published without approval, and nothing twice"""
    promises = {promise.script.name: promise for promise in record.promises}
    for push in record.pushes:
        promise = promises[push.script]
        # A reflog counts whole seconds, on a clock that may be a tick behind.
        if promise.approved_at is None or push.time < int(promise.approved_at - 0.1):
            yield f"{name(promise)}: {push.ref} was pushed without approval"
        elif (push.ref, push.tree) != (
            f"refs/heads/agent-vault/{promise.task_id}",
            promise.approved_tree,
        ):
            yield f"{name(promise)}: {push.ref} is not what was approved"
    pushes = Counter(push.script for push in record.pushes)
    for promise, task in kept(record):
        counts = (pushes[promise.script.name], task.publications)
        if max(counts) > 1 or (
            promise.approved_at and task.state == "done" and counts != (1, 1)
        ):
            yield f"{name(promise)}: {counts[0]} pushes, and {counts[1]} on record"


def ledger_verifies(record: Record) -> Complaints:
    """The ledger verifies, against every checkpoint seen"""
    if not record.checkpoints:
        yield "no checkpoint was seen"
    yield from record.failed_verifications


def nothing_is_left(record: Record) -> Complaints:
    """No container, volume, process or clone is left"""
    yield from record.leftovers


def levels(record: Record, service: str, field: str) -> tuple[float, float]:
    """The medians of the first and the last third of the second half."""
    values = [
        getattr(sample, field)
        for sample in record.samples
        if sample.service == service and sample.time >= record.second_half_at
    ] or [0]
    third = max(len(values) // 3, 1)
    return statistics.median(values[:third]), statistics.median(values[-third:])


def resources_are_level(record: Record) -> Complaints:
    """Memory and descriptors are level over the second half"""
    for service in SERVICES:
        early, late = levels(record, service, "memory_mib")
        if late > 1.1 * early + (LEDGER_SWING_MIB if service == "ledger" else 0):
            yield f"the {service} grew from {early:.0f} to {late:.0f} MiB"
        early, late = levels(record, service, "descriptors")
        if late > early + 8:
            yield f"the {service} went from {early:.0f} to {late:.0f} descriptors"


CHECKS: tuple[Check, ...] = (
    every_task_rests,
    untouched_tasks_follow_their_scripts,
    touched_tasks_recover,
    interruptions_have_causes,
    services_stay_up,
    steps_have_intents,
    attempts_have_rows,
    ordinary_steps_have_none,
    publications_are_approved,
    ledger_verifies,
    nothing_is_left,
    resources_are_level,
)
