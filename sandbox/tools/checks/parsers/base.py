"""What every reader of a test runner's output does."""

from ..report import Result

MAX_RESULTS = 1_000_000


class Parser:
    """A test that is named when it fails must be named when it passes too, or it would
    seem to have been removed. `report.group` names other failures."""

    runner: str
    # Matches the start of each line that it must see when no parser holds the output.
    start: str

    def __init__(self) -> None:
        self.results: list[Result] = []

    def feed(self, line: str) -> bool:
        """True if its runner is in the middle of a run. It then gets the next line too,
        and no other parser does, since tests can print anything."""
        raise NotImplementedError

    def end(self) -> None:
        """The output has ended."""

    def add(self, name: str, state: str) -> None:
        if len(self.results) < MAX_RESULTS:
            self.results.append(Result(self.runner, name, state))

    def add_all(self, tests: dict[str, str], prefix: str = "") -> None:
        """Empties `tests`."""
        for name, state in tests.items():
            self.add(prefix + name, state)
        tests.clear()
