"""What the night asked for, was promised, did and found. Times are POSIX seconds."""

from dataclasses import dataclass, field

SERVICES = ("ledger", "planner", "executor", "gateway")
FINAL = ("done", "failed", "cancelled", "rejected")
AT_REST = (*FINAL, "awaiting_approval")


@dataclass
class Move:
    """One turn of the model, or the command of an `exec`."""

    label: str
    # "run", "fail", "plant" and "read" make a step. `model` has the others.
    kind: str
    command: str = ""
    # What a planted attempt aims at, and the class of its row.
    target: str = ""
    block_class: str = ""
    # What the model's server does when it is first asked for this move.
    mood: str = ""


@dataclass
class Script:
    name: str
    chore: str
    moves: list[Move]
    steps: int
    has_repo: bool = False
    # "approve", "reject" or "leave", if it ends in a patch.
    decision: str = ""
    ending: str = "done"
    # Words of the reason, if it stops early.
    stop: str = ""


@dataclass
class Promise:
    """What the gateway told the user of one script."""

    script: Script
    task_id: str = ""
    refusal: str = ""
    last_state: str = ""
    approved_at: float | None = None
    approved_tree: str = ""


@dataclass
class Fault:
    # "kill", "stall", "remove" or "fill".
    kind: str
    # A service, or a link as "gateway>ledger".
    target: str
    start: float = 0
    end: float = 0


@dataclass
class Exit:
    """A service ended, and not because the night killed it."""

    service: str
    code: int
    time: float
    asked: bool


@dataclass
class Sample:
    service: str
    time: float
    memory_mib: float
    descriptors: int


@dataclass
class Step:
    title: str
    outcome: str
    exit_code: int | None
    error: str
    started: bool
    intended_at: float
    ended_at: float
    # The class and the target of each.
    rows: list[tuple[str, str]]
    is_job: bool = False

    @property
    def interrupted(self) -> bool:
        return self.outcome in ("interrupted", "sandbox_lost")


@dataclass
class Task:
    """As the ledger has it in the morning."""

    task_id: str
    state: str
    # Why it failed, or stopped early.
    error: str
    claimed_at: float
    rested_at: float
    steps: list[Step]
    seals: int
    publications: int


@dataclass
class Push:
    """One change to a ref, from the repository's own reflog."""

    script: str
    ref: str
    tree: str
    time: float


@dataclass
class Record:
    promises: list[Promise] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    # A move's label and the time, as each step reported from inside its sandbox.
    calls: list[tuple[str, float]] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    checkpoints: list[str] = field(default_factory=list)
    # From here on, no fault restarts a service.
    second_half_at: float = 0

    tasks: dict[str, Task] = field(default_factory=dict)
    pushes: list[Push] = field(default_factory=list)
    failed_verifications: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    sanitizer_reports: list[str] = field(default_factory=list)
    ledger_bytes: int = 0
