"""Reads pom.xml, with the parents and BOMs that the repository has.

Offline, osv-scanner drops a dependency whose version is a parent's property, and it
opens whatever file `relativePath` names. So it is not given these.
"""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

from sandbox.ecosystems import xml_text
from sandbox.ecosystems.dependencies import FROM_PATH, Entry, Listing
from sandbox.ecosystems.xml_text import Element, each, text_of

MAX_PARENTS = 20
_DEPENDENCIES = "dependencies/dependency"
_FROM_OUTSIDE = "with a version that is set outside the repository"


def _name(row: Element) -> str:
    group = text_of(row, "groupId") or text_of(row, "parent/groupId")
    return f"{group}:{text_of(row, 'artifactId')}"


def _table(holders: list[Element]) -> dict[str, str]:
    """Their properties. The first outranks the rest."""
    rows = (row for holder in holders[::-1] for row in each(holder, "properties/*"))
    return {row.tag: (row.text or "").strip() for row in rows}


def _expand(text: str, properties: dict[str, str]) -> str:
    """What is unknown stays. The limits stop a property that doubles itself."""
    for _ in range(8):
        if "${" in text:
            text = re.sub(r"\$\{([^}]*)\}", lambda x: properties.get(x[1], x[0]), text)
        text = text[:300]
    return text


@dataclass
class Pom:
    listing: Listing
    tree: Element
    # All of the repository's, by name.
    others: dict[str, list["Pom"]] = field(repr=False)

    def _nearest(self, name: str) -> "Pom | None":
        def shared(other: Pom) -> int:
            return len(os.path.commonprefix([self.listing.path, other.listing.path]))

        return max(self.others.get(name, ()), key=shared, default=None)

    @cached_property
    def parent(self) -> "Pom | None":
        rows = each(self.tree, "parent")
        return self._nearest(_name(rows[0])) if rows else None

    @cached_property
    def lineage(self) -> list["Pom"]:
        poms = [self]
        while (parent := poms[-1].parent) and len(poms) <= MAX_PARENTS:
            poms.append(parent)
        return poms

    @cached_property
    def properties(self) -> dict[str, str]:
        found = _table([pom.tree for pom in self.lineage])
        for key in ("groupId", "artifactId", "version"):
            inherited = text_of(self.tree, f"parent/{key}")
            found[f"project.parent.{key}"] = inherited
            found[f"project.{key}"] = text_of(self.tree, key) or inherited
        return found

    @cached_property
    def _own_rules(self) -> dict[str, tuple[str, str]]:
        return {
            _expand(_name(row), self.properties): (
                _expand(text_of(row, "version"), self.properties),
                text_of(row, "scope"),
            )
            for pom in self.lineage[::-1]
            for row in each(pom.tree, f"dependencyManagement/{_DEPENDENCIES}")
        }

    @cached_property
    def _rules(self) -> dict[str, tuple[str, str]]:
        """The version and the scope that dependencyManagement gives each name."""
        rules = self._own_rules
        for name, (_, scope) in self._own_rules.items():
            if scope == "import" and (bom := self._nearest(name)):
                rules = bom._own_rules | rules
        return rules

    def _resolve(
        self, row: Element, properties: dict[str, str]
    ) -> tuple[str, str, str]:
        name = _expand(_name(row), properties)
        version, scope = self._rules.get(name, ("", ""))
        version = _expand(text_of(row, "version"), properties) or version
        return name, version, text_of(row, "scope") or scope

    def _add(self, name: str, version: str, scope: str, line: int) -> None:
        version = re.sub(r"^\[([^,]*)\]$", r"\1", version)
        entry = Entry(name, line, is_direct=True, development=scope == "test")
        self.listing.entries.append(entry)
        own = {
            _expand("${project.version}", x.properties)
            for x in self.others.get(name, ())
        }
        if own and (version in own or not version):
            return
        if scope == "system":
            self.listing.skip(name, FROM_PATH)
        elif not version or "${" in name + version:
            self.listing.skip(name, _FROM_OUTSIDE)
        elif re.fullmatch(r"[\[(].*|LATEST|RELEASE", version):
            self.listing.skip(name, "not pinned")
        else:
            self.listing.add(name, version, line, scope == "test")

    def add_dependencies(self) -> None:
        for holder in [self.tree, *each(self.tree, "profiles/profile")]:
            properties = self.properties | _table([holder])
            for row in each(holder, _DEPENDENCIES):
                line = (each(row, "artifactId") or [row])[0].line
                self._add(*self._resolve(row, properties), line)
        # A parent reports its own, unless this file changes their versions.
        for pom in self.lineage[1:]:
            for row in each(pom.tree, _DEPENDENCIES):
                ours = self._resolve(row, self.properties)
                if ours != pom._resolve(row, pom.properties):
                    self._add(*ours, each(self.tree, "parent")[0].line)


def check(text: str, listing: Listing) -> None:
    """Its packages are added later, once its parents are known."""
    xml_text.parse(text, "project")
    listing.why_not_patched = "a pom.xml is not patched, so change the version by hand"


def read_all(texts: dict[Listing, str]) -> None:
    by_name: dict[str, list[Pom]] = {}
    poms = [Pom(x, xml_text.parse(texts[x], "project"), by_name) for x in texts]
    for pom in poms:
        by_name.setdefault(_name(pom.tree), []).append(pom)
    for pom in poms:
        pom.add_dependencies()
