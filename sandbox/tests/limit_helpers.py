"""For tests that try a limit at its value, and just past it."""

from types import SimpleNamespace

import pytest

at_and_past = pytest.mark.parametrize("past", [0, 1], ids=["at", "past"])


def names(cause, rows):
    return any(cause in row for row in rows)


def stop_clock(monkeypatch, module, seconds):
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: seconds))
