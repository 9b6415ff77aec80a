"""Finds the requirements in a Cargo.toml, and edits them in place."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sandbox.ecosystems.cargo.workspace import SECTIONS, Table
from sandbox.ecosystems.editable import Edit, EditableFile
from sandbox.ecosystems.errors import Unsupported


@dataclass(frozen=True)
class Declaration:
    """A requirement on a crate of the registry."""

    folder: str
    # The keys that lead to the requirement.
    keys: tuple[str, ...]
    # What the code calls the crate, and what the registry does.
    alias: str
    name: str
    requirement: str

    @property
    def is_shared(self) -> bool:
        return self.keys[0] == "workspace"


def declarations(folder: str, manifest: Table) -> Iterator[Declaration]:
    holders: dict[tuple[str, ...], Table] = {
        (): manifest,
        ("workspace",): manifest.get("workspace", {}),
        **{("target", name): x for name, x in manifest.get("target", {}).items()},
    }
    for start, holder in holders.items():
        for section in SECTIONS:
            for alias, wanted in holder.get(section, {}).items():
                keys = *start, section, alias
                if isinstance(wanted, str):
                    yield Declaration(folder, keys, alias, alias, wanted)
                elif "version" in wanted and not {"path", "git"} & wanted.keys():
                    name, text = wanted.get("package", alias), wanted["version"]
                    yield Declaration(folder, (*keys, "version"), alias, name, text)


def _place(file: EditableFile, wanted: Declaration) -> tuple[int, int] | None:
    """Asks the parser which of the strings with this text is the requirement."""
    content, marker = file.content, "agent-vault-marker"
    pattern = rf"(?<=[\"']){re.escape(wanted.requirement)}(?=[\"'])"
    for found in re.finditer(pattern, content):
        with suppress(tomllib.TOMLDecodeError, KeyError):
            value: Any
            value = tomllib.loads(
                content[: found.start()] + marker + content[found.end() :]
            )
            for key in wanted.keys:
                value = value[key]
            if value == marker:
                return found.span()
    return None


def edited(path: str, data: bytes, new: Mapping[Declaration, str]) -> bytes:
    file = EditableFile(path, data)
    edits: list[Edit] = []
    for wanted, requirement in new.items():
        if not (place := _place(file, wanted)):
            raise Unsupported(
                f"{path} spells the version of {wanted.alias} with escapes"
            )
        edits.append((*place, requirement))
    return file.edited(edits)
