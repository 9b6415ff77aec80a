"""Finds a safe call, option or regex that a change turns into an unsafe one."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from chores.review.weakening import vocabulary, wording
from chores.review.weakening.edits import Edit
from chores.review.weakening.guard import Kind, Loss
from chores.review.weakening.scopes import REGEX, Scope, is_literal, names
from sandbox import yaml_text

_MAX_TOKEN = 300
_COMPILES = re.compile(
    r"(?:compile|MustCompile|Compile|RegExp|match|search|sub|MatchString) \( $"
)
_EXEMPTION = re.compile(
    r" @ [\w .]{0,80}(?:(?:csrf|xframe_options|auth)(?:_| \. )exempt|login_not_required"
    r'|allow_unauthenticated) | "verify_(?:signature|exp) : False | ignoreExpiration : true '
)
_COUNTED = re.compile(r"(?<!\\)\{\d*,\d+\}")
# Each line's tokens, with a space around each and none inside.
Rows = dict[int, str]


@dataclass(frozen=True)
class _Pair:
    kind: Kind
    safe: re.Pattern[str]
    unsafe: re.Pattern[str] | None


@functools.cache
def _pairs(language: str) -> list[_Pair]:
    found = []
    listed = yaml_text.load(Path(__file__).with_name("swaps.yaml").read_text())
    for each in listed["swaps"]:
        flags = re.IGNORECASE if each.get("any_case") else 0
        if language in each.get("languages", [language]):
            unsafe = re.compile(each["unsafe"], flags) if "unsafe" in each else None
            found.append(
                _Pair(
                    Kind[each["kind"].upper()], re.compile(each["safe"], flags), unsafe
                )
            )
    return found


def _rows(scope: Scope, lines: Iterable[int]) -> Rows:
    return {
        line: "".join(f" {'_'.join(token[:_MAX_TOKEN].split())}" for token in row) + " "
        for line in lines
        if (row := scope.by_line.get(line))
    }


def _count(regex: re.Pattern[str], rows: Iterable[str]) -> int:
    return sum(len(regex.findall(row)) for row in rows)


def made_safe(edit: Edit, line: int) -> bool:
    """An old line's unsafe call became its safe sibling, which needs no guard."""
    assert edit.old and edit.new
    old = _rows(edit.old, [line]).values()
    new = _rows(edit.new, edit.replacement(line)).values()
    return any(
        pair.unsafe
        and _count(pair.unsafe, old)
        and _count(pair.safe, new) > _count(pair.safe, old)
        for pair in _pairs(edit.old.language)
    )


def _swap(edit: Edit, pair: _Pair, line: int, new: Rows) -> Iterator[Loss]:
    assert edit.old and edit.new
    edit.old.file.check_time()
    before = wording.line(edit.old, line)
    if not pair.unsafe:
        # The call or the object that had the option must be left.
        if edit.successor(line) or edit.change.old.changed.isdisjoint(
            {line - 1, line + 1}
        ):
            action = f"drops the safe setting in {before}, which was"
            yield Loss(pair.kind, edit.place(line), action)
        return
    near = [each for each in edit.replacement(line) if each in new]
    for each in near:
        shared = names(edit.old.by_line[line]) & names(edit.new.by_line[each])
        is_unsafe = pair.unsafe.search(new[each]) and not pair.safe.search(new[each])
        if is_unsafe and (shared or len(near) <= 3):
            action = (
                f"replaces {before} with {wording.line(edit.new, each)}, which loses"
            )
            yield Loss(pair.kind, each, action)


def _swapped(edit: Edit, old: Rows, new: Rows) -> Iterator[Loss]:
    assert edit.old
    for pair in _pairs(edit.old.language):
        edit.old.file.check_time()
        if _count(pair.safe, old.values()) <= _count(pair.safe, new.values()):
            continue
        safe = [line for line, row in old.items() if pair.safe.search(row)]
        others = (old[line] for line in old.keys() - safe)
        if not pair.unsafe or _count(pair.unsafe, new.values()) > _count(
            pair.unsafe, others
        ):
            for line in safe:
                yield from _swap(edit, pair, line, new)


def _exempted(edit: Edit, old: Rows, new: Rows) -> Iterator[Loss]:
    """Code that was there before is taken out of a check that is on by default."""
    assert edit.old and edit.new
    if _count(_EXEMPTION, new.values()) <= _count(_EXEMPTION, old.values()):
        return
    for line, row in new.items():
        if _EXEMPTION.search(row) and (old or row.startswith(" @")):
            action = f"adds {wording.line(edit.new, line)}, which skips"
            yield Loss(Kind.PERMISSION, line, action)


def _regexes(scope: Scope, line: int) -> list[tuple[str, str]]:
    """Each regex on a line, with its flags."""
    row = scope.by_line.get(line, ())
    found = []
    for at, token in enumerate(row):
        if token.startswith(REGEX):
            flags = "".join(row[at + 1 : at + 2])
            found.append((token[1:], flags if flags.isalpha() else ""))
        elif is_literal(token) and _COMPILES.search(
            " ".join(row[max(0, at - 2) : at]) + " "
        ):
            found.append((token[1:], ""))
    return found


def _how_looser(old: tuple[str, str], new: tuple[str, str], said: str) -> Kind | None:
    (before, old_flags), (after, new_flags) = old, new
    replaces = re.search(r"\b(?:replace|sub)\b", said)
    if replaces and vocabulary.SPECIAL.search(before):
        if before == after and "g" in old_flags and "g" not in new_flags:
            return Kind.ESCAPE
        special = [set(vocabulary.SPECIAL.findall(each)) for each in (before, after)]
        if special[1] < special[0] and set(after) <= set(before) and "[^" not in before:
            return Kind.ESCAPE
    if replaces or before == after:
        return None
    unanchored = {
        re.sub(anchor, "", before)
        for anchor in (r"^(?:\^|\\A)", r"(?:\$|\\[Zz])$", r"^(?:\^|\\A)|(?:\$|\\[Zz])$")
    }
    if (after in unanchored and len(after) > 5) or after == re.sub(
        r"\\Z$", "$", before
    ):
        return Kind.VALIDATION
    if after == before.replace("\\.", "."):
        return Kind.VALIDATION
    if len(_COUNTED.findall(after)) < len(_COUNTED.findall(before)):
        bare = [re.sub(r"\{\d*,\d*\}|[*+]", "*", each) for each in (before, after)]
        return Kind.BOUNDS if bare[0] == bare[1] else None
    return None


def _loosened(edit: Edit, old: Rows) -> Iterator[Loss]:
    assert edit.old and edit.new
    before_text, after_text = (
        each.file.outline.masked for each in (edit.old, edit.new)
    )
    # Python's `fullmatch` needs no anchor, and its `match` none at the start.
    is_full = after_text.count("fullmatch") > before_text.count("fullmatch")
    for line in old:
        for before in _regexes(edit.old, line):
            edit.old.file.check_time()
            said = vocabulary.words(edit.old.by_line[line])
            near = [r for n in edit.replacement(line) for r in _regexes(edit.new, n)]
            for after in near if before not in near else ():
                is_implied = is_full or (
                    edit.old.language == "python"
                    and before[0] == f"^{after[0]}"
                    and "search" not in said
                )
                if not is_implied and (kind := _how_looser(before, after, said)):
                    was, now = (
                        wording.code(f"/{text}/{flags}")
                        for text, flags in (before, after)
                    )
                    yield Loss(
                        kind, edit.place(line), f"turns {was} into {now}, which loosens"
                    )


def losses(edit: Edit) -> Iterator[Loss]:
    assert edit.old and edit.new
    removed, added = edit.change.old.changed, edit.change.new.changed
    lines = (line for line in edit.old.by_line if line in removed)
    old = _rows(edit.old, itertools.filterfalse(edit.old.is_minified, lines))
    new = _rows(edit.new, (line for line in edit.new.by_line if line in added))
    yield from _swapped(edit, old, new)
    yield from _exempted(edit, old, new)
    yield from _loosened(edit, old)
