"""Checks that the review's search for credentials takes linear time on repetitive text.

Eight times the text should take about 8 times as long. A quadratic regex takes 64.
"""

import itertools
import runpy
import sys
import time
import timeit
from pathlib import Path

# By its path, since bench/sandbox.py hides a package that its own package imports.
MODULE = runpy.run_path(str(Path(__file__).parents[1] / "chores/review/credentials.py"))
MAX_RATIO = 24
STARTS = ["", "token=", "token='", "://a:", "-----BEGIN PRIV" + "ATE KEY-----"]
PIECES = ["a", "1", "a1", "aB", " ", "\\", "eyJ-", "token=", "pass:'", "://a:", "curl "]
PIECES += ["{a", "token=" + "a1b2c3d4 "]


def seconds(start: str, piece: str, size: int) -> float:
    text = start + piece * (size // len(piece))

    def search() -> object:
        return [*MODULE["find_keys"](text), *MODULE["find"](text)]

    return min(timeit.repeat(search, timer=time.process_time, repeat=2, number=1))


def main() -> int:
    ratio, start, piece = max(
        (seconds(*case, 32000) / seconds(*case, 4000), *case)
        for case in itertools.product(STARTS, PIECES)
    )
    print(f"The worst ratio is {ratio:.1f}, for {start!r} and then {piece!r} repeated.")
    return ratio > MAX_RATIO


if __name__ == "__main__":
    sys.exit(main())
