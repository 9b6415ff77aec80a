"""The recipe of an environment, and the variables that follow from it."""

import hashlib
import importlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sandbox.ecosystems.building import Builder, Needs
from sandbox.tools.setup import layout

CONDA = "conda"


def builder_of(ecosystem: str) -> Builder:
    module = importlib.import_module(f"sandbox.ecosystems.{ecosystem}.builder")
    builder: Builder = module.BUILDER
    return builder


def builders() -> dict[str, Builder]:
    """By the name of the ecosystem's folder."""
    from sandbox import ecosystems

    files = (x for path in ecosystems.__path__ for x in Path(path).glob("*/builder.py"))
    return {name: builder_of(name) for name in sorted(x.parent.name for x in files)}


@dataclass(frozen=True)
class Part:
    """One project of the repository."""

    ecosystem: str
    needs: Needs

    @property
    def title(self) -> str:
        folder = self.needs.folder
        place = "at the root" if folder == "." else f"in {folder}"
        return f"the {self.ecosystem} project {place}"

    @property
    def store(self) -> Path:
        # A folder's own name could hold anything, and would end up in PATH.
        digest = hashlib.sha256(os.fsencode(self.needs.folder)).hexdigest()[:8]
        suffix = "" if self.needs.folder == "." else f"-{digest}"
        return layout.ENV / f"{self.ecosystem}{suffix}"

    def variables(self) -> dict[str, str]:
        builder = builder_of(self.ecosystem)
        return builder.variables(self.needs, layout.TOOLCHAIN, self.store)


@dataclass(frozen=True)
class Recipe:
    # Conda packages.
    toolchains: list[str] = field(default_factory=list)
    # The main project comes first.
    parts: list[Part] = field(default_factory=list)
    # URLs by kind.
    sources: dict[str, str] = field(default_factory=dict)
    # The names of those conda packages that the setting `packages` chose.
    chosen: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        data = json.loads(path.read_bytes())
        parts = [Part(x["ecosystem"], Needs(**x["needs"])) for x in data["parts"]]
        return cls(data["toolchains"], parts, data["sources"], data["chosen"])

    def text(self) -> str:
        """Canonical, since it is hashed."""
        return json.dumps(asdict(self), sort_keys=True, separators=(",", ":"))

    def kinds(self) -> list[str]:
        """The kinds of source that its fetch reads."""
        kinds = [CONDA] * bool(self.toolchains) + [x.needs.source for x in self.parts]
        return list(dict.fromkeys(filter(None, kinds)))

    def variables(self, first: Part | None = None) -> dict[str, str]:
        """Where projects disagree, `first` wins, and then the earlier one."""
        own = {
            "CONDA_PREFIX": str(layout.TOOLCHAIN),
            "PATH": str(layout.TOOLCHAIN / "bin"),
            "BASH_ENV": str(layout.ACTIVATION_SCRIPT),
        }
        image = {"PATH": os.environ["PATH"]}
        parts = [first, *self.parts] if first else self.parts
        layers = [part.variables() for part in parts]
        return _merged([*layers, own if self.toolchains else {}, image])


def _merged(layers: Iterable[Mapping[str, str]]) -> dict[str, str]:
    merged: dict[str, str] = {}
    folders: list[str] = []
    for layer in layers:
        merged = {**layer, **merged}
        folders += layer.get("PATH", "").split(":")
    return merged | {"PATH": ":".join(dict.fromkeys(filter(None, folders)))}
