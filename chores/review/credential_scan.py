"""Finds the credentials that a change adds. No finding quotes one."""

import bisect
import itertools
import time
from collections.abc import Iterable, Iterator

from chores.review import credentials
from chores.review.changed_files import ChangedFile
from chores.review.coverage import LIMIT, Coverage
from chores.review.credentials import Credential
from chores.review.findings import Finding

_MESSAGES = {
    "private-key": "A private key is committed ({}). Remove it, and replace the key.",
    "access-token": "An access token is committed ({}). Revoke it, and read the new one "
    "from the environment or a secret store.",
    "hardcoded-secret": "A credential is written into the source ({}). Read it from the "
    "environment or a secret store, and replace this one.",
}
# A long line is searched in chunks that overlap, so that no regex can take long.
_CHUNK, _OVERLAP = 8000, 4000
# What a gatekeeper leaves of a credential in a diff that it sends through a dead drop.
_MASK = Credential(
    "hardcoded-secret", "masked before it was sent", "[masked credential]"
)

# Credentials, each with the number of its line.
_Found = Iterator[tuple[int, Credential]]


def _find(lines: Iterable[tuple[int, str]], deadline: float) -> _Found:
    for number, line in lines:
        if _MASK.secret in line:
            yield number, _MASK
        for at in range(0, max(1, len(line) - _OVERLAP), _CHUNK - _OVERLAP):
            if time.monotonic() > deadline:
                raise TimeoutError
            for each in credentials.find(line[at : at + _CHUNK]):
                yield number, each


def _new_in_lines(file: ChangedFile, deadline: float) -> _Found:
    known: set[Credential] | None = None
    for number, credential in _find(file.added, deadline):
        if known is None:
            known = {each for _, each in _find(file.removed, deadline)}
        # Two masks need not hide the same credential.
        if credential not in known or credential == _MASK:
            yield number, credential


def _new_keys(file: ChangedFile, deadline: float) -> _Found:
    """Yields the first new line of each key. One that replaces another leaves its header alone."""
    added = dict(file.added)
    shown = sorted((file.shown | added).items())
    ends = list(itertools.accumulate(len(line) + 1 for _, line in shown))
    removed = "\n".join(line for _, line in file.removed)
    for key in credentials.find_keys("\n".join(line for _, line in shown)):
        for offset, credential in key.items():
            if time.monotonic() > deadline:
                raise TimeoutError
            number, _ = shown[bisect.bisect(ends, offset)]
            if number in added and credential.secret not in removed:
                yield number, credential
                break


def scan(file: ChangedFile, deadline: float, coverage: Coverage) -> Iterator[Finding]:
    path = file.path
    found = itertools.chain(_new_keys(file, deadline), _new_in_lines(file, deadline))
    try:
        for line, credential in found:
            rule = credential.finding
            severity = "critical" if rule == "private-key" else "high"
            message = _MESSAGES[rule].format(credential.name)
            yield Finding(path, line, severity, message, rule, range(line, line + 1))
    except TimeoutError:
        coverage.gap(path, LIMIT, "time ran out in the search for credentials")
    else:
        if file.added:
            coverage.examine(path, "Searched the added lines of {} for credentials.")
