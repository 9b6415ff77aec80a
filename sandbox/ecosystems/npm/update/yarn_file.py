"""Rewrites a yarn.lock with what Yarn changed, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property

from sandbox import ToolError
from sandbox.ecosystems.merge import merge
from sandbox.ecosystems.npm.locations import NAME, from_registry, split_name
from sandbox.ecosystems.npm.package_json import Declaration
from sandbox.ecosystems.npm.update import outline
from sandbox.ecosystems.npm.update.locks import (
    Edge,
    Lock,
    Locked,
    registry_of,
    runs_here,
)
from sandbox.ecosystems.npm.update.outline import Block, children, value

_LOCAL = ("workspace:", "patch:", "link:", "portal:", "file:", ".")
_SECTIONS = ("dependencies", "optionalDependencies")
_MAX_PLAIN_KEY = 1024


@dataclass(frozen=True, eq=False)
class Entry:
    # Each is "name@range".
    descriptors: tuple[str, ...]
    block: Block

    @cached_property
    def identity(self) -> tuple[str, str]:
        """Its name, and its version or else where it is from."""
        if resolution := value(self.block, "resolution"):
            name, source = split_name(resolution)
            is_release = source.startswith("npm:")
            return name, source[4:].partition("::")[0] if is_release else source
        key, spec = split_name(self.descriptors[0])
        if not from_registry(spec):
            return key, spec
        return Declaration("", key, spec).name, value(self.block, "version")

    @property
    def is_release(self) -> bool:
        return bool(re.fullmatch(r"\d+\.\d+\.\d[\w.+-]*", self.identity[1]))

    @property
    def is_foreign(self) -> bool:
        return not self.is_release and not self.identity[1].startswith(_LOCAL)

    def needs(self) -> Iterator[tuple[str, str]]:
        for section in _SECTIONS:
            yield from ((key, value(x)) for key, x in children(self.block, section))


def _locked(entry: Entry) -> Locked:
    conditions = value(entry.block, "conditions")
    systems, processors = (
        ["".join(x) for x in re.findall(rf"(!?){key}=(\w+)", conditions)]
        for key in ("os", "cpu")
    )
    return Locked(
        *entry.identity,
        value(entry.block, "integrity"),
        value(entry.block, "resolved"),
        "checksum" in entry.block or runs_here(systems, processors),
    )


class YarnLock(Lock):
    """Yarn 1's, or a later one's, which has `__metadata`."""

    def __init__(self, path: str, text: str) -> None:
        self.text, self.tree = text, outline.parse(text)
        self.is_berry = "__metadata" in self.tree
        self.entries = [
            Entry(tuple(outline.unquoted(x.strip()) for x in key.split(", ")), block)
            for key, block in children(self.tree)
            if key != "__metadata"
        ]
        if broken := [x for x in self.entries if not value(x.block, "version")]:
            shown = broken[0].descriptors[0][:80]
            raise ToolError(f"{path} will not parse: {shown!r} has no version")
        self._by_descriptor = {
            x: each for each in self.entries for x in each.descriptors
        }
        self.packages = [_locked(each) for each in self.entries if each.is_release]
        self.foreign = [each.identity[0] for each in self.entries if each.is_foreign]

    def descriptor(self, key: str, spec: str) -> str:
        return f"{key}@{'npm:' * (self.is_berry and ':' not in spec)}{spec}"

    def version_of(self, folder: str, wanted: Declaration) -> str:
        entry = self._by_descriptor.get(self.descriptor(wanted.key, wanted.spec))
        return entry.identity[1] if entry and entry.is_release else ""

    def dependents(self, name: str, version: str) -> Iterator[Edge]:
        for parent in self.entries:
            # A patched package has the dependencies of its release.
            for key, spec in (
                () if parent.identity[1][:6] == "patch:" else parent.needs()
            ):
                entry = self._by_descriptor.get(self.descriptor(key, spec))
                if entry and entry.identity == (name, version):
                    if not re.match(rf"npm:{NAME}@", spec):
                        spec = spec.removeprefix("npm:")
                    yield Edge(*parent.identity, key, spec or "*")

    def patches(self) -> Iterator[tuple[str, str, str]]:
        """The name, the version and the resolution of each patched package."""
        for each in self.entries:
            name, source = each.identity
            if source.startswith("patch:"):
                yield name, value(each.block, "version"), source

    def _heading(self, descriptors: list[str]) -> str:
        if not self.is_berry:
            plain = r'(?!true|false)[A-Za-z][^:\s\\",\[\]]*'
            each = (x if re.fullmatch(plain, x) else f'"{x}"' for x in descriptors)
            return f"\n{', '.join(each)}:\n"
        key = f'"{", ".join(descriptors)}"'
        return f"\n? {key}\n:\n" if len(key) > _MAX_PLAIN_KEY else f"\n{key}:\n"

    def _written(self, chosen: Mapping[str, Entry]) -> str:
        """An entry stays in its place while its first descriptor does."""
        groups: dict[Entry, list[str]] = defaultdict(list)
        for descriptor, entry in chosen.items():
            groups[entry].append(descriptor)
        blocks: dict[str, Block] = {}
        for entry, own in groups.items():
            is_same = set(own) == set(entry.descriptors)
            own = list(entry.descriptors) if is_same else sorted(own)
            heading = entry.block[""] if is_same else self._heading(own)
            blocks[own[0]] = entry.block | {"": heading}
        firsts = (each.descriptors[0] for each in self.entries)
        tree = {first: blocks.pop(first) for first in firsts if first in blocks}
        for first, block in blocks.items():
            outline.insert(tree, first, block)
        start: str = self.tree[""] + outline.dump(self.tree.get("__metadata", {}))
        return start + outline.dump(tree) + outline.dump(self.tree.get("\n", {}))

    def without(self, descriptors: Set[str]) -> str:
        """Yarn then resolves those anew."""
        kept = self._by_descriptor.items()
        return self._written({x: entry for x, entry in kept if x not in descriptors})

    def without_foreign(self, text: str) -> str:
        """That text, with no mention of this file's, which Yarn 1 would download.
        `updated` puts them back."""
        if self.is_berry or not self.foreign:
            return text
        foreign = {
            x for each in self.entries if each.is_foreign for x in each.descriptors
        }
        tree = outline.parse(YarnLock("", text).without(foreign))
        for _, block in children(tree):
            for section in _SECTIONS:
                for key, each in list(children(block, section)):
                    if self.descriptor(key, value(each)) in foreign:
                        del block[section][key]
                if len(block.get(section, ())) == 1:
                    del block[section]
        return outline.dump(tree)

    def _adopted(self, new: Entry, base: "YarnLock") -> Entry:
        """This file's entry for the same package, or else that one with its address."""
        same = [each for each in self.entries if each.identity == new.identity]
        if same and not new.identity[1].startswith("workspace:"):
            # Releases of Yarn 1 disagree on whether an alias has an entry of its own.
            key = split_name(new.descriptors[0])[0]
            named = [
                x for x in same if key in (split_name(y)[0] for y in x.descriptors)
            ]
            if named or self.is_berry:
                return (named or same)[0]
        elif same and (old := base._by_descriptor.get("@".join(new.identity))):
            block = merge(same[0].block, old.block, new.block, lambda *_: True)
            return Entry(new.descriptors, block | {"": new.block[""]})
        if not (served := _locked(new).registry):
            return new
        registry = registry_of(new.identity[0], self.packages)
        line = new.block["resolved"][""].replace(served, registry or served)
        return Entry(new.descriptors, new.block | {"resolved": {"": line}})

    def updated(self, base: "YarnLock", bumped: "YarnLock") -> str:
        """This file, with what Yarn changed from `base` to `bumped`."""
        chosen = dict(self._by_descriptor)
        for descriptor in base._by_descriptor.keys() - bumped._by_descriptor.keys():
            chosen.pop(descriptor, None)
        for entry in bumped.entries:
            is_own = entry.identity[1].startswith("workspace:")
            changed = [
                each
                for each in entry.descriptors
                if not (old := base._by_descriptor.get(each))
                or old.identity != entry.identity
                or is_own
            ]
            if changed:
                chosen |= dict.fromkeys(changed, self._adopted(entry, base))
        # What only this file has, such as a dependency from Git, keeps what it needs.
        waiting = list(set(chosen.values()))
        for entry in waiting:
            for descriptor in (self.descriptor(*each) for each in entry.needs()):
                if descriptor not in chosen and descriptor in self._by_descriptor:
                    chosen[descriptor] = self._by_descriptor[descriptor]
                    waiting.append(chosen[descriptor])
        return self._written(chosen)
