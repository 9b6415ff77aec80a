"""A project's manifests, and every place in them that constrains a package."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.npm import json_text, semver, yaml_leaves
from sandbox.ecosystems.npm.locations import NAME, from_registry
from sandbox.ecosystems.npm.package_json import BUMPED, Declaration, PackageJson
from sandbox.ecosystems.npm.setup.packages import (
    Package,
    at,
    linked,
    read_yaml,
    table,
    workspaces,
)
from sandbox.tools.setup.tree import FileTree

PNPM_SETTINGS = "pnpm-workspace.yaml"
# The end of an override's key: the package, and the versions of it that are replaced.
_TARGET = re.compile(rf"(?:^|(?<=[^ |@])>|/)({NAME})(@(?:[^>/]|(?<=[ |@:])>)*)?$")


@dataclass(frozen=True)
class Constraint:
    # From the repository's root, and then the keys that lead to it.
    path: str
    keys: tuple[str, ...]
    wanted: Declaration
    # False for an override that applies only below one package.
    is_general: bool = True


Specs = dict[Constraint, str]


def _overrides(path: str, keys: tuple[str, ...], rules: Any) -> Iterator[Constraint]:
    """In the syntax of npm, pnpm or Yarn."""

    def walk(above: tuple[str, ...], rules: Any) -> Iterator[Constraint]:
        for key, spec in table(rules).items():
            own = (*above, str(key))
            names = [each.removeprefix("**/") for each in own if each != "."]
            if not isinstance(spec, str):
                yield from walk(own, spec)
            elif names and (found := _TARGET.search(names[-1])):
                wanted = Declaration("overrides", found[1], spec)
                # One for some versions, as in "a@<1.2", is a floor that need not move.
                if not found[2]:
                    yield Constraint(path, keys + own, wanted, names == [found[1]])

    return walk((), rules)


class Workspace:
    def __init__(
        self, directory: str, files: Mapping[str, bytes], is_pnpm: bool
    ) -> None:
        tree = FileTree.of(files)
        root = Package.read(tree, directory)
        own = [root, *workspaces(tree, root, is_pnpm)]
        # These are by folder, from the project's own.
        self.manifests = {
            posixpath.relpath(x.folder, directory): PackageJson(x.path, files[x.path])
            for x in own + linked(tree, own)
        }
        self.members = list(self.manifests)[: len(own)]
        self.root = self.manifests["."]
        self.local_names = {each.name for each in own[1:]}
        self.originals = {x.path: files[x.path] for x in self.manifests.values()}

        path, data = self.root.path, self.root.data
        pnpm = table(data.get("pnpm"))
        self.overrides = [
            *_overrides(path, ("overrides",), data.get("overrides")),
            *_overrides(path, ("resolutions",), data.get("resolutions")),
            *_overrides(path, ("pnpm", "overrides"), pnpm.get("overrides")),
        ]
        self._settings_path = path = at(directory, PNPM_SETTINGS)
        self.settings = pnpm
        if is_pnpm and path in files:
            self.originals[path] = files[path]
            self.settings = pnpm | (more := read_yaml(tree, path))
            self.overrides += _overrides(path, ("overrides",), more.get("overrides"))

    def _declared(self, folder: str, wanted: Declaration) -> Constraint:
        """Where its range is written, which may be in one of pnpm's catalogs."""
        if wanted.spec.startswith("catalog:"):
            name = wanted.spec.removeprefix("catalog:").strip() or "default"
            keys: tuple[str, ...] = "catalogs", name
            catalog = table(self.settings.get("catalogs")).get(name)
            if name == "default" and not catalog:
                keys, catalog = ("catalog",), self.settings.get("catalog")
            if (spec := table(catalog).get(wanted.key)) is not None:
                listed = Declaration(wanted.section, wanted.key, str(spec))
                return Constraint(self._settings_path, (*keys, wanted.key), listed)
        path = self.manifests[folder].path
        return Constraint(path, (wanted.section, wanted.key), wanted)

    def declarations(self, *sections: str) -> Iterator[tuple[str, Constraint]]:
        """Those that ask the registry, each with the folder of its workspace."""
        for folder in self.members:
            for wanted in self.manifests[folder].wanted:
                if wanted.section in (sections or BUMPED):
                    found = self._declared(folder, wanted)
                    if from_registry(found.wanted.spec):
                        yield folder, found

    def override_of(self, key: str) -> Constraint | None:
        """The one that replaces every range of it."""
        found = (x for x in self.overrides if x.is_general and x.wanted.key == key)
        return next(found, None)

    def moved(
        self, name: str, old: Version, new: Version, uses: list[tuple[str, Constraint]]
    ) -> Specs:
        """The new text of `uses`, and of all that must stay in step with them.

        Raises Conflict if something that cannot be rewritten rules the version out.
        """
        specs = {each: each.wanted.moved_to(new) for _, each in uses}
        for each in specs:
            if not each.wanted.is_simple and not _admits(each, new):
                raise Conflict(f"outside {each.wanted.range}")
        starts = {semver.lowest(each.wanted.range) for each in specs}
        for each in self.overrides:
            wanted = each.wanted
            if wanted.name != name or not semver.is_range(wanted.range):
                continue
            # One that starts elsewhere than the dependency holds it back on purpose.
            is_twin = semver.lowest(wanted.range) in starts
            if wanted.is_simple and (is_twin or not uses) and _admits(each, old):
                specs[each] = wanted.moved_to(new)
            elif each.is_general and not _admits(each, new):
                file = posixpath.basename(each.path)
                raise Conflict(f"fixed by an override in {file}")
        return self._moved_peers(name, old, new, uses) | specs

    def _moved_peers(
        self, name: str, old: Version, new: Version, uses: list[tuple[str, Constraint]]
    ) -> Specs:
        """A peer range is a promise to users, so it only grows, unless it is a pin."""
        specs, moved = {}, {each.keys for _, each in uses}
        for folder, each in self.declarations("peerDependencies"):
            wanted = each.wanted
            if not uses or wanted.name != name or each.keys in moved:
                continue
            own = self.manifests[folder].wanted
            has_other = folder not in dict(uses) and any(
                x.key == wanted.key and x.section in BUMPED for x in own
            )
            if has_other or not _admits(each, old) or _admits(each, new):
                continue
            if not (spec := wanted.widened_to(new)):
                raise Conflict(f"outside the peer range {wanted.range}")
            specs[each] = spec
        return specs

    def edited(self, specs: Specs) -> dict[str, bytes]:
        """The files that these change."""
        values: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
        for each, spec in specs.items():
            if spec != each.wanted.spec:
                values[each.path][each.keys] = spec
        files = {}
        for path, own in values.items():
            file = EditableFile(path, self.originals[path])
            syntax = json_text if path.endswith(".json") else yaml_leaves
            files[path] = file.edited(syntax.string_edits(file.content, own))
        return files


def _admits(constraint: Constraint, version: Version) -> bool:
    return semver.satisfies(str(version), constraint.wanted.range)
