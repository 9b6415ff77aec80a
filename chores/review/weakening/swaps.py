"""Finds a safe call, option or regex that a change turns into an unsafe one."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chores.review.weakening import vocabulary, wording
from chores.review.weakening.edits import Edit
from chores.review.weakening.guard import Kind, Loss
from chores.review.weakening.scopes import REGEX, Scope, is_literal, names
from sandbox import yaml_text

_MAX_TOKEN = 100
_COMPILES = re.compile(
    r"(?:compile|MustCompile|Compile|RegExp|match|search|sub|MatchString) \( $"
)
_EXEMPTION = re.compile(
    r" @ [\w .]*(?:(?:csrf|xframe_options|auth)(?:_| \. )exempt|login_not_required"
    r"|allow_unauthenticated) "
)
_COUNTED = re.compile(r"(?<!\\)\{\d*,\d+\}")


@functools.cache
def _pairs() -> list[dict[str, Any]]:
    listed = yaml_text.load(Path(__file__).with_name("swaps.yaml").read_text())
    return [
        pair
        | {
            side: re.compile(pair[side], re.I * pair.get("any_case", 0))
            for side in ("safe", "unsafe")
            if side in pair
        }
        for pair in listed["swaps"]
    ]


def _rows(scope: Scope, changed: set[int]) -> dict[int, str]:
    """The tokens of each changed line, with a space around each."""
    return {
        line: f" {' '.join(token[:_MAX_TOKEN] for token in tokens)} "
        for line, tokens in scope.by_line.items()
        if line in changed
    }


def _count(regex: re.Pattern[str], rows: dict[int, str]) -> int:
    return sum(len(regex.findall(row)) for row in rows.values())


def _swapped(edit: Edit, old: dict[int, str], new: dict[int, str]) -> Iterator[Loss]:
    assert edit.old and edit.new
    for pair in _pairs():
        edit.old.file.check_time()
        safe, unsafe = pair["safe"], pair.get("unsafe")
        if edit.old.language not in pair.get("languages", [edit.old.language]):
            continue
        if _count(safe, old) <= _count(safe, new):
            continue
        others = {line: row for line, row in old.items() if not safe.search(row)}
        if unsafe and _count(unsafe, new) <= _count(unsafe, others):
            continue
        kind = Kind[pair["kind"].upper()]
        for line in (line for line, row in old.items() if safe.search(row)):
            edit.old.file.check_time()
            before = wording.line(edit.old, line)
            near = [each for each in edit.replacement(line) if each in new]
            if not unsafe:
                # Its default is unsafe, and the call or the object that had it is left.
                neighbours = {line - 1, line + 1} - edit.change.old.changed
                if edit.successor(line) or len(neighbours) == 2:
                    yield Loss(
                        kind,
                        edit.place(line),
                        f"drops the safe setting in {before}, which was",
                    )
                continue
            for each in near:
                shared = names(edit.old.by_line[line]) & names(edit.new.by_line[each])
                if (
                    unsafe.search(new[each])
                    and not safe.search(new[each])
                    and (shared or len(near) <= 3)
                ):
                    after = wording.line(edit.new, each)
                    yield Loss(
                        kind, each, f"replaces {before} with {after}, which loses"
                    )


def _exempted(edit: Edit, old: dict[int, str], new: dict[int, str]) -> Iterator[Loss]:
    """A function that was there before is taken out of a check that covers them all."""
    assert edit.new
    if edit.new.name and _count(_EXEMPTION, new) > _count(_EXEMPTION, old):
        for line in (line for line, row in new.items() if _EXEMPTION.search(row)):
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


def _loosened(edit: Edit, old: dict[int, str]) -> Iterator[Loss]:
    assert edit.old and edit.new
    for line in old:
        for before in _regexes(edit.old, line):
            edit.old.file.check_time()
            said = vocabulary.words(edit.old.by_line[line])
            near = [r for n in edit.replacement(line) for r in _regexes(edit.new, n)]
            for after in near if before not in near else ():
                if kind := _how_looser(before, after, said):
                    was, now = (
                        wording.code(f"/{text}/{flags}")
                        for text, flags in (before, after)
                    )
                    yield Loss(
                        kind, edit.place(line), f"turns {was} into {now}, which loosens"
                    )


def losses(edit: Edit) -> Iterator[Loss]:
    if edit.old and edit.new:
        old = _rows(edit.old, edit.change.old.changed)
        old = {line: old[line] for line in old if not edit.old.is_minified(line)}
        new = _rows(edit.new, edit.change.new.changed)
        yield from _swapped(edit, old, new)
        yield from _exempted(edit, old, new)
        yield from _loosened(edit, old)
