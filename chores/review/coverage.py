"""Records what a review examined, what it had no need to, and what it could not."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sandbox import diff, plural
from sandbox.incomplete import Reason

UNREADABLE, UNSUPPORTED, LIMIT = Reason.UNREADABLE, Reason.UNSUPPORTED, Reason.LIMIT
# For each cause. These keep a report within the limit on a step's output.
MAX_NAMES = 1000
_MAX_NAME_LENGTH = 200
_NAMES_IN_A_ROW = 20


def printable(path: str) -> str:
    return diff.raw(path).decode(errors="replace")


def _rows(paths: dict[str, None], cause: str) -> Iterator[str]:
    limit = _MAX_NAME_LENGTH
    names = [printable(p if len(p) <= limit else "…" + p[-limit:]) for p in paths]
    if len(names) > MAX_NAMES:
        names[MAX_NAMES:] = [f"and {plural(len(names) - MAX_NAMES, 'more file')}"]
    for at in range(0, len(names), _NAMES_IN_A_ROW):
        yield f"{', '.join(names[at : at + _NAMES_IN_A_ROW])}: {cause}"


class Coverage:
    def __init__(self) -> None:
        self._gaps: dict[tuple[Reason, str], dict[str, None]] = defaultdict(dict)
        self._skipped: dict[str, dict[str, None]] = defaultdict(dict)
        self._examined: dict[str, set[str]] = defaultdict(set)
        self.paths_with_gaps: set[str] = set()

    def gap(self, path: str, reason: Reason, cause: str, where: str = "") -> None:
        """The file should have been examined and was not, so the result is incomplete."""
        self._gaps[reason, cause][f"{path} ({where})" if where else path] = None
        self.paths_with_gaps.add(path)

    def skip(self, path: str, cause: str) -> None:
        """The file has nothing more to examine."""
        self._skipped[cause][path] = None

    def examine(self, path: str, sentence: str) -> None:
        """`sentence` has "{}" in place of the number of files."""
        self._examined[sentence].add(path)

    def report_fields(self) -> dict[str, Any]:
        return {
            "examined": [
                sentence.format(plural(len(paths), "file"))
                for sentence, paths in self._examined.items()
            ],
            "incomplete": [
                {"reason": reason, "detail": row}
                for (reason, cause), paths in self._gaps.items()
                for row in _rows(paths, cause)
            ],
            "skipped": [
                row for why, paths in self._skipped.items() for row in _rows(paths, why)
            ],
        }
