"""Names every package that a patch brings, removes or moves, from the files that it changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.updates import Project, Resolved
from sandbox.ecosystems.versions import parse_version
from sandbox.wording import one_line

# Of each kind. The rest are counted.
MAX_NAMED = 500


@dataclass(frozen=True, order=True)
class Change:
    name: str
    # The versions that are gone from a file, and those that are new in it.
    old: tuple[str, ...]
    new: tuple[str, ...]
    # Whether the file has the package before, and afterwards.
    was_there: bool
    stays: bool
    ecosystem: Ecosystem
    spelling: str

    def is_only(self, name: str, new: object) -> bool:
        """Whether it says no more than that the package moved to that version."""
        is_same = len(self.new) == 1 and (
            self.new[0].removeprefix("v") == str(new).removeprefix("v")
            or (parse_version(self.new[0]) or "") == parse_version(new)
        )
        return (
            self.name == self.ecosystem.normalize(name) and self.was_there and is_same
        )

    def __str__(self) -> str:
        old, new = " and ".join(self.old), " and ".join(self.new)
        if old and new:
            versions = f"{old} → {new}"
        elif self.was_there and self.stays:
            versions = f"also at {new}" if new else f"no longer at {old}"
        else:
            versions = old or new
        name, versions = (
            one_line(x, 130).replace("`", "'") for x in (self.spelling, versions)
        )
        return f"`{name}` {versions}".strip()


def pinned(project: Project, resolved: Resolved) -> set[tuple[str, str]]:
    """Every name and version in the project's lock files and pins."""
    files = project.originals | resolved.files
    return {pin for path, data in files.items() for pin in project.pins_in(path, data)}


def _by_name(pins: Set[tuple[str, str]]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for name, version in pins:
        found[name].add(version)
    return found


def changes(project: Project, resolved: Resolved) -> set[Change]:
    found = set()
    for path, data in resolved.files.items():
        original = project.originals.get(path)
        before = _by_name(project.pins_in(path, original) if original else set())
        after = _by_name(project.pins_in(path, data))
        spellings = project.spellings_in(path, data)
        spellings |= project.spellings_in(path, original) if original else {}
        for name in {*before, *after}:
            old, new = before[name], after[name]
            if old != new:
                gone, come = tuple(sorted(old - new)), tuple(sorted(new - old))
                spelling = spellings.get(name, name)
                about = bool(old), bool(new), project.ecosystem, spelling
                found.add(Change(name, gone, come, *about))
    return found


def unpinned_newcomers(project: Project, resolved: Resolved) -> set[str]:
    """What an install now brings, though none of the project's files lists it."""
    normalize = project.ecosystem.normalize
    known = project.base.packages | pinned(project, resolved)
    names = {normalize(name) for name, _ in known}
    return {name for name, _ in resolved.packages if normalize(name) not in names}


def describe(
    every: Iterable[Change], known: Iterable[tuple[str, object]] = ()
) -> Iterator[str]:
    """Paragraphs. `known` has the names and new versions that the reader has been told."""
    told = list(known)
    kinds: dict[str, set[str]] = {
        "New packages": set(),
        "Removed": set(),
        "Also moved": set(),
    }
    for change in every:
        if not change.was_there:
            kinds["New packages"].add(str(change))
        elif not change.stays:
            kinds["Removed"].add(str(change))
        elif not any(change.is_only(*each) for each in told):
            kinds["Also moved"].add(str(change))
    for heading, rows in kinds.items():
        more = f" and {len(rows) - MAX_NAMED} more" * (len(rows) > MAX_NAMED)
        if rows:
            yield f"{heading}: {', '.join(sorted(rows)[:MAX_NAMED])}{more}."
