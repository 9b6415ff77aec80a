"""What a review examined, what it rightly passed over, and what it lacks."""

from collections import defaultdict
from collections.abc import Iterator

from sandbox import diff, plural

# The reasons of a `Gap` in chore.proto.
UNREADABLE, UNSUPPORTED, LIMIT, STEP_FAILED = (
    "unreadable",
    "unsupported",
    "limit",
    "step_failed",
)
# For each cause. With these, a report stays within a step's output.
MAX_NAMES = 1000
_MAX_NAME = 200
_NAMES_IN_A_ROW = 20


def shown(path: str) -> str:
    return diff.raw(path).decode(errors="replace")


def _rows(paths: dict[str, None], cause: str) -> Iterator[str]:
    names = [shown(p if len(p) <= _MAX_NAME else "…" + p[-_MAX_NAME:]) for p in paths]
    if len(names) > MAX_NAMES:
        names[MAX_NAMES:] = [f"and {plural(len(names) - MAX_NAMES, 'more file')}"]
    for at in range(0, len(names), _NAMES_IN_A_ROW):
        yield f"{', '.join(names[at : at + _NAMES_IN_A_ROW])}: {cause}"


class Coverage:
    def __init__(self) -> None:
        self._gaps: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._skipped: dict[str, dict[str, None]] = defaultdict(dict)
        self._examined: dict[str, set[str]] = defaultdict(set)
        # The files that have a gap.
        self.lacking: set[str] = set()

    def gap(self, path: str, reason: str, cause: str, where: str = "") -> None:
        """It should have been examined, so the result is incomplete."""
        self._gaps[reason, cause][f"{path} ({where})" if where else path] = None
        self.lacking.add(path)

    def skip(self, path: str, cause: str) -> None:
        """There was nothing more in it to examine."""
        self._skipped[cause][path] = None

    def examine(self, path: str, sentence: str) -> None:
        """`sentence` has "{}" in place of the number of files."""
        self._examined[sentence].add(path)

    def incomplete(self) -> list[dict[str, str]]:
        return [
            {"reason": reason, "detail": row}
            for (reason, cause), paths in self._gaps.items()
            for row in _rows(paths, cause)
        ]

    def skipped(self) -> list[str]:
        return [
            row for cause, paths in self._skipped.items() for row in _rows(paths, cause)
        ]

    def examined(self) -> list[str]:
        return [
            sentence.format(plural(len(paths), "file"))
            for sentence, paths in self._examined.items()
        ]
