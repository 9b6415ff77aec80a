"""Ports that no other test takes, not even while their service is down."""

import functools
import itertools
import socket

# Above the kernel's own range, so that no outgoing connection takes one.
FIRST, PER_PROCESS, PER_CALL = 61000, 256, 16
_calls = itertools.count()


@functools.cache
def reserve_range():
    """This process's first port, and the socket whose name tells other processes so."""
    claim = socket.socket(socket.AF_UNIX)
    for first in range(FIRST, 65536 - PER_PROCESS, PER_PROCESS):
        try:
            claim.bind(f"\0agent-vault-test-ports-{first}")
        except OSError:
            continue
        return first, claim
    raise AssertionError("too many test processes are running")


def is_free(port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("0.0.0.0", port))
        except OSError:
            return False
    return True


def free_ports(count):
    """The first ports of a run of 16 free ones, which is enough for `up --port`."""
    assert count <= PER_CALL
    for _ in range(PER_PROCESS // PER_CALL):
        first = reserve_range()[0] + next(_calls) * PER_CALL % PER_PROCESS
        ports = list(range(first, first + PER_CALL))
        if all(map(is_free, ports)):
            return ports[:count]
    raise AssertionError("no free ports")
