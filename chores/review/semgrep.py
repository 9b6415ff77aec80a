"""Runs semgrep's engine with our rules.

The engine is given copies under names of our own, and each match is taken even
if it is marked as ignored, so nothing in a repository can turn a rule off.
"""

import functools
import json
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chores.review import calls
from chores.review.findings import Match
from chores.review.syntax import slices
from sandbox import yaml_text

ENGINE = Path("/opt/semgrep/semgrep-core")
# With the engine's own code and this program, that fits in 512 MiB.
MAX_HEAP_MIB = 280
RULE_SECONDS = 5
# The bytes that one run of the engine is given, which are lost if time runs out.
BATCH_COST = 300_000
OUT_OF_TIME = "semgrep ran out of time"
OUT_OF_MEMORY = "semgrep ran out of memory"
TOO_MANY = "semgrep found too many matches to list"
UNPARSED = "semgrep could not parse the code"
LIMITS = (OUT_OF_TIME, OUT_OF_MEMORY, TOO_MANY)

# Of a rule's metavariables, the one that holds the flawed expression.
_FLAWED = ("$COMMAND", "$CODE", "$DATA")
_FAILURES = {
    "Timeout": OUT_OF_TIME,
    "Syntax error": UNPARSED,
    "Other syntax error": UNPARSED,
    "Lexical error": UNPARSED,
    "Out of memory": OUT_OF_MEMORY,
    "Too many matches": TOO_MANY,
}


@dataclass
class Target:
    """Text to scan, and afterwards the result."""

    language: str
    lines: list[str]
    # Add it to a line's number in `lines` to get its number in the code that it came from.
    offset: int = 0
    # JSX needs a parser of its own, which the engine picks by the file's name.
    suffix: str = ""
    matches: list[Match] = field(default_factory=list)
    unparsed: list[range] = field(default_factory=list)
    failure: str = ""
    # The engine stopped following data through a function that is too long.
    taint_timed_out: bool = False

    @functools.cached_property
    def content(self) -> bytes:
        text = slices.as_indexes(self.language, "\n".join([*self.lines, ""]))
        return text.encode(errors="replace")

    @property
    def cost(self) -> int:
        """Even an empty file takes the engine about as long as 1000 bytes."""
        return len(self.content) + 1000


@functools.cache
def rule_files() -> list[dict[str, Any]]:
    """Each is read after its folder's shared.yaml, so that it can use those anchors."""
    loaded = []
    for file in sorted(Path(__file__).with_name("rules").glob("*/*.yaml")):
        if file != (shared := file.with_name("shared.yaml")):
            start = shared.read_text() if shared.exists() else ""
            loaded.append(yaml_text.load(start + file.read_text()))
    return loaded


def rules(*languages: str) -> list[dict[str, Any]]:
    every = (rule for file in rule_files() for rule in file["rules"])
    return [rule for rule in every if set(languages).intersection(rule["languages"])]


@functools.cache
def flaws_known(language: str) -> set[str]:
    return {rule["id"].partition(".")[0] for rule in rules(language)}


@functools.cache
def severe_when_tainted(language: str) -> set[str]:
    """The flaws that are high or critical where outside input is seen to reach them."""
    return {
        rule["id"].partition(".")[0]
        for rule in rules(language)
        if rule.get("mode") == "taint" and rule["severity"] in ("HIGH", "CRITICAL")
    }


def _position(location: dict[str, int], target: Target) -> tuple[int, int]:
    """The engine counts columns from 1, in bytes."""
    line, column = location["line"], location["col"] - 1
    text = "".join(target.lines[line - 1 : line])
    if not text.isascii():
        column = len(text.encode(errors="replace")[:column].decode(errors="ignore"))
    return line + target.offset, column


def _span(location: dict[str, Any], target: Target) -> range:
    first, last = (location[end]["line"] + target.offset for end in ("start", "end"))
    return range(first, last + 1)


def _lines_in(trace: Any) -> Iterator[int]:
    if isinstance(trace, dict) and "start" in trace:
        yield trace["start"]["line"]
    elif isinstance(trace, dict | list):
        for part in trace.values() if isinstance(trace, dict) else trace:
            yield from _lines_in(part)


def _record(output: dict[str, Any], targets: dict[str, Target]) -> None:
    messages = {
        rule["id"]: rule["message"] for file in rule_files() for rule in file["rules"]
    }
    pieces = defaultdict(list)
    for result in output["results"]:
        target, extra = targets[result["path"]], result["extra"]
        bound = extra.get("metavars", {})
        flawed = next((bound[name] for name in _FLAWED if name in bound), result)
        trace = _lines_in(extra.get("dataflow_trace"))
        rule = result["check_id"].removesuffix(calls.SUFFIX)
        match = Match(
            rule,
            extra["severity"].lower(),
            messages[rule],
            _span(result, target),
            _position(flawed["start"], target),
            _position(flawed["end"], target),
            tuple(line + target.offset for line in trace),
        )
        if rule == result["check_id"]:
            target.matches.append(match)
        else:
            piece = calls.piece(match, bound, target.language, target.content)
            pieces[result["path"]].append(piece)
    for name, found in pieces.items():
        targets[name].matches += calls.join(found)
    for error in output["errors"]:
        kind = error["error_type"]
        path = error.get("location", {}).get("path")
        for target in [targets[path]] if path in targets else targets.values():
            if kind[0] == "PartialParsing":
                target.unparsed += [_span(each, target) for each in kind[1]]
            else:
                name = kind if isinstance(kind, str) else kind[0]
                target.failure = _FAILURES.get(name, f"semgrep failed ({name})")
    # These are not among the errors, though they lose matches.
    for error in output.get("time", {}).get("fixpoint_timeouts", []):
        if "taint" in error["message"]:
            targets[error["location"]["path"]].taint_timed_out = True
    for name in targets.keys() - set(output["paths"]["scanned"]):
        targets[name].failure = targets[name].failure or "semgrep skipped the file"


def _rules_for(targets: dict[str, Target]) -> Iterator[dict[str, Any]]:
    """Aims each rule at the files that have its words. A taint rule is slow on any file."""

    @functools.cache
    def having(words: str, languages: tuple[str, ...]) -> frozenset[str]:
        return frozenset(
            name
            for name, target in targets.items()
            if target.language in languages
            and re.search(words.encode(), target.content)
        )

    def aimed(rule: dict[str, Any], names: Iterable[str]) -> list[dict[str, Any]]:
        listed = sorted(names)
        return [rule | {"paths": {"include": listed}}] if listed else []

    for file in rule_files():
        for rule in file["rules"]:
            languages = tuple(rule["languages"])
            names = having(rule.get("metadata", {}).get("words", ""), languages)
            if rule["id"].endswith("-request") and rule.get("mode") == "taint":
                names &= having(file["request-words"], languages)
                if companion := calls.companion(rule):
                    small = (
                        n for n in names if len(targets[n].content) <= calls.MAX_BYTES
                    )
                    yield from aimed(companion, small)
            yield from aimed(rule, names)


def _run(batch: list[Target], seconds: float) -> None:
    targets = {
        f"{at}.{each.suffix or each.language}": each for at, each in enumerate(batch)
    }
    chosen, listed = list(_rules_for(targets)), []
    with tempfile.TemporaryDirectory() as folder:
        for name, target in targets.items():
            Path(folder, name).write_bytes(target.content)
            path = {"fpath": name, "ppath": f"/{name}"}
            entry = {"path": path, "analyzer": target.language, "products": ["sast"]}
            listed.append(["CodeTarget", entry])
        Path(folder, "rules.json").write_text(json.dumps({"rules": chosen}))
        Path(folder, "targets.json").write_text(json.dumps(["Targets", listed]))
        options = (
            f"-json_nodots -rules rules.json -targets targets.json -j 1 -fast "
            f"-max_memory {MAX_HEAP_MIB} -timeout {RULE_SECONDS} -timeout_threshold 1 "
            # By default it follows only a function's first 50 tainted variables.
            "-max_tainted_vars 0 -max_taint_set_size 0"
        )
        done = subprocess.run(
            [ENGINE, *options.split()],
            cwd=folder,
            # By default it would try io_uring, which the sandbox refuses.
            env={"EIO_BACKEND": "posix", "HOME": folder, "TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
            check=True,
        )
    _record(json.loads(done.stdout), targets)


def _batches(targets: list[Target]) -> Iterator[list[Target]]:
    batch: list[Target] = []
    size = 0
    # The smallest first, so that one huge file cannot use up the others' time.
    for target in sorted(targets, key=lambda target: target.cost):
        if batch and size + target.cost > BATCH_COST:
            yield batch
            batch, size = [], 0
        batch.append(target)
        size += target.cost
    if batch:
        yield batch


def _scan_batch(batch: list[Target], deadline: float) -> None:
    failure = OUT_OF_TIME
    try:
        if (seconds := deadline - time.monotonic()) > 0:
            return _run(batch, seconds)
    except subprocess.TimeoutExpired:
        pass
    except OSError:
        failure = "semgrep cannot run in this image"
    except (subprocess.CalledProcessError, json.JSONDecodeError):
        if half := len(batch) // 2:
            _scan_batch(batch[:half], deadline)
            return _scan_batch(batch[half:], deadline)
        failure = "semgrep crashed"
    for target in batch:
        target.failure = failure


def scan(targets: list[Target], deadline: float) -> None:
    """Fills in each target's result. `deadline` is by `time.monotonic`."""
    for batch in _batches(targets):
        _scan_batch(batch, deadline)
