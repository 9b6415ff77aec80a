"""What the updates of uv.lock and poetry.lock have in common.

They are merged as blocks of text, so that the patch has no line that did not change.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.merge import merge
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import ranges
from sandbox.ecosystems.python.index import METADATA_WHEEL, SimpleIndex
from sandbox.ecosystems.python.pyproject import Pyproject, parse_toml
from sandbox.ecosystems.updates import IndexView, Move, Moves
from sandbox.ecosystems.versions import parse_version
from sandbox.wording import listed

# The text of a lock file: by package, then by key or table.
Blocks = dict[str, dict[str, str]]
# The manifests that a lock file covers, by folder.
Members = Mapping[str, Pyproject]

# The kinds of source that uv gives the repository's own packages.
LOCAL = {"editable", "virtual", "directory"}
_BLOCK = re.compile(r"(?m)^(?=\[\[package\]\]$|\[metadata\]$)")
_FIELD = re.compile(r"(?m)^(?=[^\s\]}])")


def split(text: str) -> Blocks:
    blocks: Blocks = {}
    for block in filter(None, _BLOCK.split(text)):
        fields, table = {}, ""
        for field in filter(None, _FIELD.split(block)):
            head = field.split("\n")[0]
            table = head if head.startswith("[") else table
            key = "#" if head.startswith("#") else f"{table}{head.partition(' = ')[0]}"
            while key in fields:
                key += "+"
            fields[key] = field.rstrip("\n")
        key = " ".join(re.findall(r'(?m)^(?:name|version) = "(.*)"', block)[:2])
        # The repository's own packages may have no version in the original.
        is_local = re.search(r"(?m)^source = \{ (editable|virtual|directory)", block)
        key = key.split(" ")[0] if is_local else key
        key = key if block.startswith("[[package]]") else block[:10] * (block[0] == "[")
        while key in blocks:
            key += "+"
        blocks[key.lower()] = fields
    return blocks


def join(blocks: Blocks) -> str:
    fields = (field for block in blocks.values() for field in block.values())
    return "".join(
        "\n" * field.startswith("[") + field + "\n" for field in fields
    ).lstrip("\n")


def holders_of(move: Move, lock: Mapping[str, Any]) -> Iterator[str]:
    """The packages that may rule the move out. Only poetry.lock has their ranges."""
    for package in lock.get("package", []):
        needs = package.get("dependencies", [])
        if isinstance(needs, list):
            needs = {each["name"]: {} for each in needs}
        for name, given in needs.items():
            texts = [
                each.get("version") if isinstance(each, dict) else each
                for each in (given if isinstance(given, list) else [given])
            ]
            if canonicalize_name(name) == move.name and not all(
                text and ranges.admits(text, move.new) for text in texts
            ):
                yield canonicalize_name(package["name"])


class LockFile(ABC):
    # How a maintainer brings it up to date.
    command: str

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.text = path, EditableFile(path, data)
        self.data = parse_toml(path, self.text.plain)
        self.packages: list[dict[str, Any]] = self.data.get("package", [])
        try:
            self.versions = self.versions_in(self.data)
        except (AttributeError, TypeError, KeyError):
            raise ToolError(f"{path} will not parse: it is not a lock file") from None
        # The project sets these: the labels of the lists that the tests need, and their Python.
        self.test_lists: Set[str] = set()
        self.test_python = ""
        self._base: Blocks = {}
        # Packages that only our own locking of the base has.
        self._surplus: set[str] = set()
        # Those that it has at other versions, as when an older tool made the file.
        self._drifted: dict[str, set[Version]] = {}

    def versions_in(self, data: Mapping[str, Any]) -> dict[str, set[Version]]:
        """Of the packages from the index. Each Python or platform may have its own."""
        found: dict[str, set[Version]] = defaultdict(set)
        for package in data.get("package", []):
            is_local = LOCAL & set(package.get("source", ()))
            if not is_local and (version := parse_version(package["version"])):
                found[canonicalize_name(package["name"])].add(version)
        return dict(found)

    @abstractmethod
    def relock(
        self, members: Members, moves: Moves, view: IndexView, mirror: Mirror
    ) -> tuple[str, list[str]]:
        """The new file as the tool writes it, and the pins of `test_lists`."""

    @abstractmethod
    def restore(self, text: str, members: Members, mirror: Mirror) -> str:
        """Puts the lock file's own index back in place of the mirror."""

    def _require_fresh(self, stale: Set[str]) -> None:
        if stale:
            raise Conflict(
                f"{self.path} disagrees with pyproject.toml or the index about "
                f"{listed(stale)}. Run `{self.command}`, and commit it"
            )

    def update(
        self, members: Members, moves: Moves, view: IndexView, mirror: Mirror
    ) -> tuple[bytes, dict[str, set[Version]], list[str]]:
        """The new content, its versions, and the pins to test with. The base comes first."""
        own = frozenset(m for m in moves if m.old in self.versions.get(m.name, ()))
        text, pins = self.relock(members, own, view, mirror)
        versions = self.versions_in(data := parse_toml(self.path, text))
        SimpleIndex.of(mirror).allow_offline(
            (name, each) for name in versions for each in versions[name]
        )
        if held := sorted(x for x in own if x.new not in versions.get(x.name, ())):
            holders = listed(x for move in held for x in holders_of(move, data))
            raise Conflict(
                f"the requirements of {holders or 'the project'} in {self.path} hold "
                f"{listed(move.name for move in held)} back"
            )
        # The mirror's port differs from step to step.
        text = text.replace(f"{mirror.url}/{SimpleIndex.prefix}", "mirror:")
        text = re.sub(rf"(?m)^.*{re.escape(METADATA_WHEEL)}.*\n", "", text)
        blocks = split(text.replace("wheels = [\n]\n", ""))
        if not moves:
            self._base = blocks
            # A source archive's metadata may name more than its build would.
            self._surplus = set(versions) - set(self.versions)
            direct = {x.name for member in members.values() for x in member.declared}
            self._drifted = {
                name: versions[name]
                for name, locked in self.versions.items()
                if versions.get(name, set()) - locked
            }
            self._require_fresh((self._surplus | set(self._drifted)) & direct)
            return self.text.edited([]), self.versions, pins
        # The merge leaves these as they were, which is sound only if no update touches them.
        drifted = self._drifted
        self._require_fresh({x for x in drifted if versions.get(x) != drifted[x]})
        versions |= {name: self.versions[name] for name in drifted}
        merged = merge(split(self.text.plain), self._base, blocks, lambda *_: True)
        text = self.restore(join(merged), members, mirror)
        if re.search(r"mirror:/(files|simple)", text):
            raise ToolError(f"{self.path} would name the sandbox's own index")
        for name in self._surplus:
            mention = re.compile(rf'(?im)name = "{name}"|^"?{name}"? = ')
            if len(mention.findall(text)) > len(mention.findall(self.text.plain)):
                raise ToolError(
                    f"{self.path} would need {name}, which could not be added"
                )
        return self.text.rewritten(text), versions, pins
