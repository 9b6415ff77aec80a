"""Finds the credentials that a change adds. No finding quotes one."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .. import credentials
from ..credentials import Credential
from .coverage import LIMIT, Coverage
from .findings import Finding
from .outline import essence
from .subjects import Subject

_ADVICE = {
    "private-key": (
        "critical",
        "A private key is committed",
        "Remove it, and replace the key.",
    ),
    "access-token": (
        "high",
        "An access token is committed",
        "Revoke it, and read the new one from the environment or a secret store.",
    ),
    "hardcoded-secret": (
        "high",
        "A credential is written into the source",
        "Read it from the environment or a secret store, and replace this one.",
    ),
}
# A long line is searched in pieces that overlap, so that no regex can take long.
_PIECE, _OVERLAP = 8000, 4000
# What a gatekeeper leaves of a credential in a diff that it sends through a dead drop.
_MASK = Credential(
    "hardcoded-secret", "masked before it was sent", "[masked credential]"
)


def _find(
    lines: Iterable[tuple[int, str]], deadline: float
) -> Iterator[tuple[int, Credential]]:
    for number, line in lines:
        if _MASK.secret in line:
            yield number, _MASK
        for at in range(0, max(1, len(line) - _OVERLAP), _PIECE - _OVERLAP):
            if time.monotonic() > deadline:
                raise TimeoutError
            piece = line[at : at + _PIECE]
            for each in credentials.find(piece):
                # The rule matches only a key's heading, which is like any other's.
                is_key = each.finding == "private-key"
                yield number, replace(each, secret=essence(piece)) if is_key else each


def scan(subject: Subject, deadline: float, coverage: Coverage) -> Iterator[Finding]:
    known: set[Credential] | None = None
    try:
        for number, credential in _find(subject.added, deadline):
            if known is None:
                known = {each for _, each in _find(subject.removed, deadline)}
            # Two masks need not hide the same credential.
            if credential in known and credential != _MASK:
                continue
            severity, what, advice = _ADVICE[credential.finding]
            message = f"{what} ({credential.name}). {advice}"
            span = range(number, number + 1)
            yield Finding(
                subject.path, number, severity, message, credential.finding, span
            )
    except TimeoutError:
        coverage.gap(subject.path, LIMIT, "time ran out in the search for credentials")
    else:
        if subject.added:
            coverage.examine(
                subject.path, "Searched the added lines of {} for credentials."
            )
