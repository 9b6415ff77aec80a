"""Runs semgrep's engine with our rules.

The engine is given copies under names of our own, and each match is taken even
if it is marked as ignored, so nothing in a repository can turn a rule off.
"""

import functools
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chores.review.findings import Match
from sandbox import yaml_text

ENGINE = Path("/opt/semgrep/semgrep-core")
# With the engine's own code and this program, that fits in 512 MiB.
MAX_HEAP_MIB = 280
RULE_SECONDS = 5
# What one start of the engine is given, and so what is lost if time runs out.
BATCH_BYTES = 300_000
OUT_OF_TIME = "semgrep ran out of time"
OUT_OF_MEMORY = "semgrep ran out of memory"
TOO_MANY = "semgrep found too many matches to list"
UNPARSED = "semgrep could not parse it"

LANGUAGES = ("python", "js", "ts", "go", "c", "cpp", "bash")
# Of a rule's metavariables, the one that holds the flawed part of its match.
_FLAWED_PARTS = ("$COMMAND", "$CODE", "$DATA")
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
    # It stopped following data through some function that is too long.
    gave_up: bool = False

    @functools.cached_property
    def content(self) -> bytes:
        return "\n".join([*self.lines, ""]).encode(errors="replace")


@functools.cache
def rules() -> list[dict[str, Any]]:
    files = sorted(Path(__file__).with_name("rules").glob("*.yaml"))
    return [
        rule for file in files for rule in yaml_text.load(file.read_text())["rules"]
    ]


@functools.cache
def flaws_known(language: str) -> set[str]:
    ids = (rule["id"] for rule in rules() if language in rule["languages"])
    return {each.partition(".")[0] for each in ids}


@functools.cache
def flaws_raised_by_input(language: str) -> set[str]:
    """Those that are high or critical where outside input is seen to reach them."""
    return {
        rule["id"].partition(".")[0]
        for rule in rules()
        if language in rule["languages"]
        and rule.get("mode") == "taint"
        and rule["severity"] in ("HIGH", "CRITICAL")
    }


def _position(place: dict[str, int], target: Target) -> tuple[int, int]:
    """The engine counts columns from 1, in bytes."""
    line, column = place["line"], place["col"] - 1
    text = "".join(target.lines[line - 1 : line])
    if not text.isascii():
        column = len(text.encode(errors="replace")[:column].decode(errors="ignore"))
    return line + target.offset, column


def _span(place: dict[str, Any], offset: int) -> range:
    return range(place["start"]["line"] + offset, place["end"]["line"] + offset + 1)


def _lines_in(trace: Any) -> Iterator[int]:
    if isinstance(trace, dict) and "start" in trace:
        yield trace["start"]["line"]
    elif isinstance(trace, dict | list):
        for part in trace.values() if isinstance(trace, dict) else trace:
            yield from _lines_in(part)


def _record(output: dict[str, Any], targets: dict[str, Target]) -> None:
    for result in output["results"]:
        target, extra = targets[result["path"]], result["extra"]
        bound = extra.get("metavars", {})
        flawed = next((bound[name] for name in _FLAWED_PARTS if name in bound), result)
        trail = _lines_in(extra.get("dataflow_trace"))
        target.matches.append(
            Match(
                result["check_id"],
                extra["severity"].lower(),
                extra["message"],
                _span(result, target.offset),
                _position(flawed["start"], target),
                _position(flawed["end"], target),
                tuple(line + target.offset for line in trail),
            )
        )
    for error in output["errors"]:
        kind = error["error_type"]
        path = error.get("location", {}).get("path")
        for target in [targets[path]] if path in targets else targets.values():
            if kind[0] == "PartialParsing":
                target.unparsed += [_span(place, target.offset) for place in kind[1]]
            else:
                name = kind if isinstance(kind, str) else kind[0]
                target.failure = _FAILURES.get(name, f"semgrep failed ({name})")
    # These are not among the errors, though they lose matches.
    for error in output.get("time", {}).get("fixpoint_timeouts", []):
        if "taint" in error["message"]:
            targets[error["location"]["path"]].gave_up = True
    for name in targets.keys() - set(output["paths"]["scanned"]):
        targets[name].failure = targets[name].failure or "semgrep passed over it"


def _run(batch: list[Target], seconds: float) -> None:
    targets = {
        f"{at}.{each.suffix or each.language}": each for at, each in enumerate(batch)
    }
    languages = {target.language for target in batch}
    chosen = [rule for rule in rules() if languages.intersection(rule["languages"])]
    listed = [
        [
            "CodeTarget",
            {
                "path": {"fpath": name, "ppath": f"/{name}"},
                "analyzer": target.language,
                "products": ["sast"],
            },
        ]
        for name, target in targets.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, target in targets.items():
            Path(folder, name).write_bytes(target.content)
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
    for target in sorted(targets, key=lambda target: len(target.content)):
        # Even an empty file takes the engine about as long as this many bytes.
        weight = len(target.content) + 1000
        if batch and size + weight > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(target)
        size += weight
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
