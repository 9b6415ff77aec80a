"""Tells new flaws from those that the code had before the change.

A flaw is old if the same expression, fed by the same assignments (`data_flow`), was in
the same function under the same conditions (`control_flow`).
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable

from chores.review import languages, production
from chores.review.baseline import data_flow
from chores.review.baseline.control_flow import Context, ControlFlow, Scope
from chores.review.findings import Match
from chores.review.syntax.outline import unformatted
from chores.review.syntax.source import Source
from chores.review.syntax.tokens import Tokens

# Past this many old contexts for one fingerprint, a match must equal one exactly.
_MAX_COMPARED = 50

_Renames = set[tuple[str, str]]


class _Version:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._control_flow = ControlFlow(source.outline)
        self._data_flow = data_flow.DataFlow(self._control_flow)

    def fingerprint(self, match: Match) -> tuple[Tokens, Context]:
        source, outline = self._source, self._source.outline
        start, stop = outline.offset(*match.start), outline.offset(*match.stop)
        # In a page, a pattern also matches outside the scripts.
        if source.language == languages.HTML and match.rule == match.flaw:
            text = source.lines[match.start[0] - 1][match.start[1] : match.stop[1]]
        elif outline.language in data_flow.LANGUAGES:
            description, context = self._data_flow.describe(start, stop)
            return (match.rule, *description), context
        else:
            text = outline.text[start:stop]
        return (match.rule, unformatted(text)), self._control_flow.at(start)

    def missing_scopes(self, contexts: Iterable[Context]) -> set[Scope]:
        """Returns those of the other version's scopes whose names this one lacks."""
        scopes = {scope for context in contexts for scope in context.scopes}
        return {s for s in scopes if s.name not in self._control_flow.scope_names}


def _is_edit_of(before: Scope, after: Scope) -> bool:
    """It has the same decorators and parameters, and half of the lines or more."""
    shared = len(before.lines & after.lines)
    longer = max(len(before.lines), len(after.lines))
    return before.header == after.header and 2 * shared >= longer


def _renames(removed: set[Scope], added: set[Scope]) -> _Renames:
    """The old and new names of the functions that were only renamed."""
    by_body = {scope.body: scope for scope in removed}
    pairs = [(by_body[scope.body], scope) for scope in added if scope.body in by_body]
    if len(removed) <= _MAX_COMPARED:
        pairs += [p for p in itertools.product(removed, added) if _is_edit_of(*p)]
    names = {(before.name, after.name) for before, after in pairs}
    return {pair for pair in names if not production.is_entered(*pair)}


def _is_as_guarded(old: Context, new: Context, renames: _Renames) -> bool:
    """Whatever kept the code from running at `old` still does at `new`."""
    if len(old.scopes) != len(new.scopes) or not old.conditions <= new.conditions:
        return False
    return all(
        (before.is_used or not after.is_used)
        and (before.name == after.name or (before.name, after.name) in renames)
        for before, after in zip(old.scopes, new.scopes, strict=True)
    )


class Baseline:
    def __init__(self, old: Source, new: Source) -> None:
        self._old, self._new = _Version(old), _Version(new)

    def subtract(self, old: list[Match], new: list[Match]) -> list[Match]:
        """Each old match cancels the first new one that is the same flaw."""
        before: dict[Tokens, Counter[Context]] = defaultdict(Counter)
        for key, context in map(self._old.fingerprint, old):
            before[key][context] += 1
        after = list(map(self._new.fingerprint, new))
        renames = _renames(
            self._new.missing_scopes(itertools.chain(*before.values())),
            self._old.missing_scopes(context for _, context in after),
        )
        remaining = []
        for match, (key, context) in zip(new, after, strict=True):
            unused = before[key]
            is_exact = unused[context] or len(unused) > _MAX_COMPARED
            for candidate in [context] if is_exact else unused:
                if unused[candidate] and _is_as_guarded(candidate, context, renames):
                    unused[candidate] -= 1
                    break
            else:
                remaining.append(match)
        return remaining
