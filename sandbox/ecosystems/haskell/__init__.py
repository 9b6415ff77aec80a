"""Haskell's packages: cabal.project.freeze and stack.yaml.lock."""

import re
from collections.abc import Iterable

from sandbox.ecosystems import LockFormat
from sandbox.ecosystems.dependencies import NOT_FROM_REGISTRY, Entry, Listing
from sandbox.ecosystems.npm.yaml_leaves import leaves
from sandbox.ecosystems.scanned import ScannedEcosystem
from sandbox.ecosystems.versions import Key
from sandbox.incomplete import Gap, Reason

# A constraint on a version. Those on flags have no operator.
_CONSTRAINT = re.compile(
    r"(?<![\w.-])(?:any\.)?([A-Za-z0-9][\w-]*+)[ \t]*(==|[<>^]|installed)"
)


def outline_freeze(text: str, listing: Listing) -> None:
    if not re.search(r"(?m)^constraints:", text):
        why = "it has no constraints, so it gives no versions"
        listing.gaps.append(Gap(Reason.UNSUPPORTED, why))
    for number, line in enumerate(text.split("\n"), 1):
        for name, operator in _CONSTRAINT.findall(line.partition("--")[0]):
            skip = "" if operator == "==" else "not pinned"
            listing.entries.append(Entry(name, number, skip=skip))


def outline_stack(text: str, listing: Listing) -> None:
    sections = set()
    for keys, lines, value in leaves(text):
        sections.update(keys[:1])
        if keys == ["packages", "-", "completed", "hackage"]:
            name = value.partition("@")[0].rpartition("-")[0]
            listing.entries.append(Entry(name, lines[-1]))
        elif keys == ["packages", "-", "completed", "name"]:
            listing.entries.append(Entry(value, lines[-1], skip=NOT_FROM_REGISTRY))
    if "snapshots" in sections:
        why = "it does not list the packages that come from its snapshot"
        listing.gaps.append(Gap(Reason.UNSUPPORTED, why))
    elif not listing.entries:
        raise ValueError("it has no packages and no snapshot")


class Haskell(ScannedEcosystem):
    title = "Haskell"
    lock_files = {
        "cabal.project.freeze": LockFormat(outline_freeze, "cabal freeze"),
        "stack.yaml.lock": LockFormat(outline_stack),
    }
    has_rare_advisories = True

    def normalize(self, name: str) -> str:
        return name

    def learn_versions(self, versions: Iterable[str], seconds: float) -> None:
        """osv-scanner has no order for Hackage, whose versions are lists of numbers."""

    def version_key(self, version: str) -> Key:
        is_valid = re.fullmatch(r"\d{1,30}(\.\d{1,30})*", version, re.ASCII)
        return tuple(map(int, version.split("."))) if is_valid else None


ECOSYSTEM = Haskell()
