"""Reads and edits a pyproject.toml."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from sandbox import ToolError, only
from sandbox.ecosystems.editable import Edit, EditableFile, unix_lines
from sandbox.ecosystems.errors import Unsupported
from sandbox.ecosystems.python import ranges
from sandbox.ecosystems.python.manifests import (
    MAIN,
    listed_requirements,
    poetry_requirements,
    requirement_lists,
)
from sandbox.ecosystems.python.ranges import Declared
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.updates import Moves
from sandbox.wording import one_line

# The fields of [project] that decide what is locked.
RESOLVED_FIELDS = ("requires-python", "dependencies", "optional-dependencies")
# Stands for the lists of the build system and of tools such as Hatch.
_OTHER = "other"


def parse_toml(path: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ToolError(f"{path} will not parse: {error}") from None


def _stated_ranges(data: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The list, the name and the range, as it is written, of each that an update may move."""
    tools = {k: v for k, v in data.get("tool", {}).items() if k not in ("uv", "poetry")}
    others = list(listed_requirements({"": data.get("build-system"), **tools}))
    for label, texts in (*requirement_lists(data), (_OTHER, others)):
        for text in texts:
            if isinstance(text, str) and (found := ranges.REQUIREMENT.search(text)):
                name: str = canonicalize_name(found[1])
                # A tool's range may be old on purpose. The very same pin is meant to match.
                if label != _OTHER or Declared(name, found[2]).pin:
                    yield label, name, found[2]
    for label, name, table in poetry_requirements(data):
        if "version" in table:
            yield label, canonicalize_name(name), table["version"]


def poetry_marker(spec: Mapping[str, Any]) -> Marker | None:
    parts = [f"({spec['markers']})"] if "markers" in spec else []
    if "platform" in spec:
        parts.append(f"sys_platform == '{spec['platform']}'")
    if "python" in spec:
        minors = (each.rpartition(".")[0] for each in ranges.pythons(spec["python"]))
        choices = [f"python_version == '{minor}'" for minor in (*minors, "2.7")]
        parts.append(f"({' or '.join(choices)})")
    return Marker(" and ".join(parts)) if parts else None


class Pyproject:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.content, self.text = path, data, EditableFile(path, data)
        self.data = parse_toml(path, self.text.plain)
        # By "dependencies", "extra NAME" or "group NAME".
        self.lists: dict[str, list[Declared]] = {}
        # The dependencies that come from Git, a URL or a path.
        self.external: list[str] = []
        try:
            self.project: dict[str, Any] = self.data.get("project", {})
            self.uv: dict[str, Any] = self.data.get("tool", {}).get("uv", {})
            self.poetry: dict[str, Any] = self.data.get("tool", {}).get("poetry", {})
            self.name = canonicalize_name((self.project or self.poetry).get("name", ""))
            self.python = str(
                self.project.get("requires-python")
                or self.poetry.get("dependencies", {}).get("python", "")
            )
            self.build = list(
                map(str, self.data.get("build-system", {}).get("requires", []))
            )
            about = self.poetry | self.project
            # Poetry gives an application a build system too, but no classifiers.
            self._is_library = bool(
                self.build and about.get("classifiers")
            ) and not any(each.startswith("Private") for each in about["classifiers"])
            self._read_lists()
            self._read_poetry()
        except (AttributeError, TypeError, InvalidMarker) as error:
            raise ToolError(
                f"{path} will not parse: a value has the wrong form ({error})"
            ) from None

    def _read_lists(self) -> None:
        for label, texts in requirement_lists(self.data):
            if not isinstance(texts, list):
                raise TypeError(f"{label} is not a list")
            for text in (each for each in texts if not isinstance(each, dict)):
                if requirement := parse_plain(text):
                    self.lists.setdefault(label, []).append(Declared.of(requirement))
                elif "@" in text:
                    self.external.append(text.partition("@")[0].strip())
                else:
                    raise ToolError(
                        f"{self.path} will not parse: {one_line(text, 80)!r}"
                    )

    def _read_poetry(self) -> None:
        for label, name, spec in poetry_requirements(self.data):
            if {"git", "url", "path", "file"} & set(spec) or not parse_plain(name):
                self.external.append(name)
                continue
            extras = re.findall(r"[\w.-]+", " ".join(spec.get("extras", [])))
            declared = Declared(
                canonicalize_name(name),
                spec.get("version", "").strip(),
                poetry_marker(spec),
                tuple(extras),
            )
            self.lists.setdefault(label, []).append(declared)

    @property
    def declared(self) -> list[Declared]:
        return [each for every in self.lists.values() for each in every]

    @property
    def limits(self) -> list[Declared]:
        """Bounds that are there to hold a package back."""
        keys = ("constraint-dependencies", "override-dependencies")
        found = (
            parse_plain(str(text)) for key in keys for text in self.uv.get(key, [])
        )
        return [Declared.of(each) for each in found if each]

    def _edit(self, stated: list[tuple[str, str, str]], index: int, new: str) -> Edit:
        """Tries each place that has the old range's text, and asks tomllib what changed.

        tomlkit cannot do this edit: even 0.15 moves a table that stands between two
        entries of an array of tables.
        """
        label, name, old = stated[index]
        wanted = [*stated[:index], (label, name, new), *stated[index + 1 :]]
        content = self.text.content
        for found in re.finditer(re.escape(old), content):
            edited = content[: found.start()] + new + content[found.end() :]
            with suppress(tomllib.TOMLDecodeError):
                if list(_stated_ranges(tomllib.loads(unix_lines(edited)))) == wanted:
                    return found.start(), found.end(), new
        raise Unsupported(f"{self.path} spells the range of {name} with escapes")

    def edited(self, moves: Moves) -> "Pyproject":
        stated, edits = list(_stated_ranges(self.data)), []
        for index, (label, name, old) in enumerate(stated):
            is_public = self._is_library and label.startswith((MAIN, "extra "))
            if (new := ranges.after_moves(name, old, moves, is_public)) != old:
                edits.append(self._edit(stated, index, new))
        return Pyproject(self.path, self.text.edited(edits))

    def for_resolver(self, others: Iterable[str] = ()) -> dict[str, Any]:
        """The standard tables that decide a lock file, with no dynamic fields.

        `others` are further requirements that the resolver will get.
        """
        if self.external or not all(map(parse_plain, others)):
            raise Unsupported(f"{self.path} has a dependency from Git, a URL or a path")
        keys = ("name", "version", *RESOLVED_FIELDS)
        data = only(self.data, "dependency-groups")
        if self.project:
            data["project"] = {"version": "0"} | only(self.project, *keys)
        return data
