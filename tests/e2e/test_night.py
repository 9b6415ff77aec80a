"""A short night with every kind of fault, and proof that its checks can fail."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from harness import CLI, ROOT, has_docker, need

sys.path.append(str(ROOT / "bench"))

from night import checks  # noqa: E402
from night.record import (
    Exit,
    Fault,
    Move,
    Promise,
    Push,
    Record,
    Sample,
    Script,
    Step,
    Task,
)  # noqa: E402


def test_a_short_night(tmp_path):
    need(has_docker(), "Docker")
    command = [
        sys.executable,
        "-B",
        "-m",
        "night",
        "--seed=1",
        "--tasks=30",
        "--rounds=1",
        f"--programs={CLI.parent}",
    ]
    with subprocess.Popen(
        [*command, "--keep", tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT / "bench")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as night:
        try:
            report = night.communicate(timeout=900)[0]
        finally:
            night.terminate()  # Unlike a kill, this lets it stop its services.
    assert night.returncode == 0, report

    record = json.loads((tmp_path / "record.json").read_text())
    assert len({(fault["kind"], fault["target"]) for fault in record["faults"]}) == 11
    chores = {promise["script"]["chore"] for promise in record["promises"]}
    assert chores == {"review", "audit", "bump", "docs", "general", "exec"}
    steps = [step for task in record["tasks"].values() for step in task["steps"]]
    assert any(step["rows"] for step in steps) and record["pushes"]
    assert any(step["outcome"] == "interrupted" for step in steps)


ROW = ("filesystem_escape", "/etc/planted")


def good_night():
    """Two tasks: `a` was approved and published, and `b` lost its gateway."""
    moves = [Move("a-0", "run", "ls"), Move("a-1", "plant", "touch", ROW[1], ROW[0])]
    steps = [
        Step(": a-0; ls", "exited", 0, "", True, 11, 13, []),
        Step(": a-1; touch", "exited", 0, "", True, 14, 16, [ROW]),
    ]
    cut = Step(
        ": b-0; ls", "interrupted", None, "its gateway stopped", True, 51, 55, []
    )
    return Record(
        promises=[
            Promise(Script("a", "general", moves, 2, True, "approve"), "A", "", "done", 20.5, "tree"),
            Promise(Script("b", "exec", [Move("b-0", "run", "ls")], 1), "B", "", "failed"),
        ],
        tasks={
            "A": Task("A", "done", "", 10, 22, steps, seals=1, publications=1),
            "B": Task("B", "failed", "a command is never run twice", 50, 56, [cut], 1, 0),
        },
        faults=[Fault("kill", "gateway", 53, 54), Fault("fill", "ledger", 80, 84)],
        exits=[Exit("ledger", 0, 99, asked=True)],
        calls=[("a-0", 12), ("a-1", 15), ("b-0", 52)],
        pushes=[Push("a", "refs/heads/agent-vault/A", "tree", 20)],
        samples=[Sample("planner", time, 30, 12) for time in range(9)],
        checkpoints=["a signed note"],
    )  # fmt: skip


def change(thing, **fields):
    vars(thing).update(fields)


def grow(record, **fields):
    for sample in record.samples[6:]:
        change(sample, **fields)


DOCTORINGS = {
    checks.every_task_rests: {
        "lost": lambda r: r.tasks.pop("A"),
        "stuck": lambda r: change(r.tasks["A"], state="running", seals=0),
        "sealed twice": lambda r: change(r.tasks["A"], seals=2),
        "changed its end": lambda r: change(r.promises[0], last_state="failed"),
        "made twice": lambda r: r.tasks.update(C=r.tasks["A"]),
    },
    checks.untouched_tasks_follow_their_scripts: {
        "failed": lambda r: change(r.tasks["A"], state="failed"),
        "a step short": lambda r: r.tasks["A"].steps.pop(),
        "another exit code": lambda r: change(r.tasks["A"].steps[0], exit_code=1),
    },
    checks.touched_tasks_recover: {
        "an odd failure": lambda r: change(r.tasks["B"], error="git left no pack"),
    },
    checks.interruptions_have_causes: {
        "another time": lambda r: change(r.faults[0], start=30, end=31),
        "another fault": lambda r: change(r.faults[0], target="planner"),
    },
    checks.services_stay_up: {
        "a crash": lambda r: change(r.exits[0], code=-6),
        "on a full disk": lambda r: change(r.exits[0], code=1, time=81, asked=False),
    },
    checks.steps_have_intents: {
        "ran twice": lambda r: r.calls.append(("a-0", 13)),
        "ran early": lambda r: change(r.tasks["A"].steps[0], intended_at=12.5),
        "has no task": lambda r: r.calls.append(("c-0", 13)),
        "never ran": lambda r: r.calls.pop(0),
    },
    checks.attempts_have_rows: {"no row": lambda r: r.tasks["A"].steps[1].rows.clear()},
    checks.ordinary_steps_have_none: {
        "a row": lambda r: r.tasks["A"].steps[0].rows.append(ROW)
    },
    checks.publications_are_approved: {
        "unapproved": lambda r: change(r.promises[0], approved_at=None),
        "early": lambda r: change(r.pushes[0], time=18),
        "another tree": lambda r: change(r.pushes[0], tree="other"),
        "twice": lambda r: r.pushes.append(replace(r.pushes[0], time=21)),
        "never arrived": lambda r: r.pushes.clear(),
    },
    checks.ledger_verifies: {
        "a fork": lambda r: r.failed_verifications.append("fork"),
        "no checkpoint": lambda r: r.checkpoints.clear(),
    },
    checks.nothing_is_left: {"a volume": lambda r: r.leftovers.append("a volume")},
    checks.resources_are_level: {
        "memory": lambda r: grow(r, memory_mib=40),
        "descriptors": lambda r: grow(r, descriptors=40),
    },
}


@pytest.mark.parametrize("check", checks.CHECKS)
def test_a_check_passes_a_good_record_and_fails_a_doctored_one(check):
    assert list(check(good_night())) == []
    for name, doctor in DOCTORINGS[check].items():
        doctor(record := good_night())
        assert list(check(record)), name
