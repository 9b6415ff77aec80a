"""Fills a ledger with bench/ledger_load.cc, and waits for it to settle."""

import json
import time
from typing import Any

from common import PROGRAMS, Vault, run


def load(command: str, vault: Vault, count: float) -> Any:
    return json.loads(
        run(PROGRAMS / "ledger_load", command, vault.home, str(int(count)))
    )


def await_scrub(vault: Vault) -> None:
    """The ledger rehashes its store after a start, which would be timed too."""
    before = ""
    while before != (
        now := " ".join((vault.process("ledger") / "stat").read_text().split()[13:15])
    ):
        before = now
        time.sleep(0.5)
