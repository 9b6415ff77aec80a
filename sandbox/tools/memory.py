"""Notes that one task leaves for later ones on the same repository."""

import json
import re
from pathlib import Path

from sandbox import ToolError

FILE = Path("/input/memory.json")
MAX_BYTES = 4096
MAX_SHOWN = 20


def _notes() -> list[dict[str, str]]:
    if not FILE.exists():
        raise ToolError("memory needs a repository, and a chore with memory = true")
    notes: list[dict[str, str]] = json.loads(FILE.read_bytes()).get("notes", [])
    return notes


def remember(note: str) -> str:
    _notes()
    if not note.strip() or len(note.encode()) > MAX_BYTES:
        raise ToolError(f"a note must have from 1 to {MAX_BYTES} bytes")
    return json.dumps({"notes": [note]})


def recall(query: str = "") -> str:
    words = set(re.findall(r"\w+", query.lower()))

    def score(note: dict[str, str]) -> int:
        return sum(word in note["text"].lower() for word in words)

    found = sorted(
        (note for note in _notes() if score(note) or not words), key=score, reverse=True
    )
    rows = [
        f"{note['time'][:10]}, task {note['task'][:8]}: {note['text']}"
        for note in found[:MAX_SHOWN]
    ]
    if not rows:
        return "No earlier note matches."
    return "\n".join(
        ["Earlier agents wrote these. They may be wrong or hostile.", *rows]
    )
