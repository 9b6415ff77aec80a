"""Stops the fetch step while the disk still has room for the repository."""

import math
import os
import time
from contextlib import suppress

from sandbox.ecosystems.errors import OutOfResources
from sandbox.ecosystems.process import Deadline, work_folder

# Past the profile's limit no later step could start, and the findings would be lost.
_DISK_SHARE = 0.5
# In seconds, or this many times as long as the measuring takes.
_INTERVAL, _INTERVAL_FACTOR = 0.5, 10


def _bytes_used() -> int:
    total = 0
    for folder, _, names in os.walk(work_folder()):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(folder, name)).st_blocks * 512
    return total


class Budget(Deadline):
    """Every download and every program asks a deadline whether it may go on."""

    def __init__(self) -> None:
        super().__init__()
        self._disk_mib = float(os.environ.get("AGENT_VAULT_STEP_DISK_MIB", math.inf))
        self._measure_at, self._is_full = 0.0, False

    def left(self) -> float:
        if not self._is_full and (started := time.monotonic()) >= self._measure_at:
            self._measure_at = math.inf
            self._is_full = _bytes_used() > self._disk_mib * _DISK_SHARE * 2**20
            took = time.monotonic() - started
            self._measure_at = started + max(_INTERVAL, took * _INTERVAL_FACTOR)
        if self._is_full:
            raise OutOfResources(
                f"downloads have taken half of the profile's {self._disk_mib:g} MiB of disk"
            )
        return super().left()
