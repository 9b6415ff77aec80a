"""Compares a guard with one that came in its place."""

import re
from collections.abc import Sequence

from chores.review.weakening import terms, vocabulary
from chores.review.weakening.guard import Form, Guard, Kind, Term
from chores.review.weakening.scopes import is_literal, names

_LOGS = re.compile(
    r"\b(?:pass|log\w*|warn\w*|info|debug|f?print\w*|console|stderr|fmt)\b"
)
_CONSTANTS = {(each,) for each in ("0", "1", "true", "false", "True", "False")}
_RANKS = [
    re.compile(rf"\b(?:{words})\b")
    for words in (
        "login|authenticated|logged in|signed in|read|reader|view",
        "write|writer|edit|staff|mod|moderator",
        "admin|superuser|owner",
    )
]


def _rank(guard: Guard) -> int | None:
    said = " , ".join(map(vocabulary.spaced, guard.key))
    return max(
        (at for at, each in enumerate(_RANKS) if each.search(said)), default=None
    )


def _asks_less(old: Guard, new: Guard) -> bool:
    """As `login_required` does in the place of `admin_required`."""
    if old.form is not new.form or len(old.key) != len(new.key):
        return False
    before, after = _rank(old), _rank(new)
    return before is not None and after is not None and after < before


def _only_reports(old: Guard, new: Guard) -> bool:
    """The same test is made, but the code now goes on when it fails."""
    if not old.exits or new.exits or not new.body:
        return False
    (test, body), (new_test, new_body) = (
        [each.scope.tokens[span.start : span.stop] for span in (each.span, each.body)]
        for each in (old, new)
    )
    following = {new.scope.at(new.body.stop + n) for n in (0, 1)}
    if test != new_test or following & {"else", "elif", ""} or "return" in new_body:
        return False
    added = " , ".join(map(vocabulary.spaced, names(new_body) - names(body)))
    return not _LOGS.sub("", added).strip(", ")


def _is_wider(old: Term, new: Term, language: str) -> bool:
    before, after = terms.bound(old), terms.bound(new)
    if not before or not after:
        return False
    if before.operands != after.operands:
        # As when `start + count <= size` becomes `start <= size`.
        dropped = [factor for _, factor in before.operands - after.operands]
        return (
            after.operands < before.operands
            and len(after.operands) > 1
            and min(dropped) > 0
        )
    # A higher limit is a choice, but a lower minimum length is an overread.
    is_minimum = language in ("c", "go") and before.most < 0
    return after.most == before.most + 1 or (is_minimum and after.most > before.most)


def _passes_more(old: Guard, new: Guard, lost: Sequence[Guard]) -> bool:
    refuse = old.exits and new.exits
    gone, come = old.terms - new.terms, new.terms - old.terms
    if come and not gone:
        # Two tests were each needed, and now one is enough.
        is_merged = any(each.kind and each.terms == come for each in lost)
        is_exemption = refuse and (is_merged or old.kind is Kind.PERMISSION)
        return is_exemption or any(each.code in _CONSTANTS for each in come)
    if not len(gone) == len(come) == 1:
        return False
    (before,), (after,) = gone, come
    if old.kind is Kind.BOUNDS:
        return old.exits == new.exits and _is_wider(before, after, old.scope.language)
    if not (refuse and before.holds and not after.holds):
        return False
    if before.code == after.code:
        return old.kind is Kind.PERMISSION
    # An allow-list became a deny-list.
    return (
        "in" in before.code
        and "in" in after.code
        and vocabulary.names_a_list(before.code)
    )


def is_weaker(old: Guard, new: Guard, lost: Sequence[Guard] = ()) -> bool:
    """The new guard is the old one, except that it lets more through."""
    if old.form is new.form is Form.TEST and (
        _only_reports(old, new) or _passes_more(old, new, lost)
    ):
        return True
    return old.kind is Kind.PERMISSION and _asks_less(old, new)


def _replaced_characters(call: Guard) -> set[str]:
    pattern = next(filter(is_literal, call.key), "")
    return set(vocabulary.SPECIAL.findall(pattern[1:]))


def is_same(old: Guard, new: Guard) -> bool:
    """They differ in little more than their variables' names, or the order of branches."""
    if old.name and old.name == new.name:
        is_replace = old.name in vocabulary.REPLACES
        return not is_replace or _replaced_characters(old) <= _replaced_characters(new)
    if old.form is new.form is Form.TEST:
        ours, theirs = ({term.code for term in each.terms} for each in (old, new))
        if ours & theirs or (old.names, old.literals) == (new.names, new.literals):
            return True
    return old.shape == new.shape
