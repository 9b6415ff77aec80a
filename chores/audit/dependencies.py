"""What a lock file or a requirements file is read into."""

import re
from dataclasses import dataclass, field

from sandbox.incomplete import Gap

# As OSV spells them.
PYPI, NPM, CRATES, GO = "PyPI", "npm", "crates.io", "Go"

NOT_FROM_REGISTRY = "from Git or a URL"
FROM_PATH = "from a local path"
NO_VERSION = "with no version"

_TEST_DATA = re.compile(
    r"(^|/)(test[-_]?data|(__)?(test[-_]?)?fixtures?(__|[-_]\w+)?)/", re.IGNORECASE
)


def normalise(ecosystem: str, name: str) -> str:
    """The spelling by which two names of one package compare equal."""
    if ecosystem == PYPI:
        return re.sub(r"[-_.]+", "-", name).lower()
    if ecosystem == CRATES:
        return name.replace("_", "-").lower()
    # On npm, JSONStream and jsonstream are different packages.
    return name if ecosystem == NPM else name.lower()


def is_test_data(path: str) -> bool:
    return bool(_TEST_DATA.search(path))


@dataclass(frozen=True)
class Dependency:
    ecosystem: str
    name: str
    version: str
    path: str
    line: int
    development_only: bool = False

    @property
    def package(self) -> str:
        return normalise(self.ecosystem, self.name)


@dataclass
class Listing:
    """The dependencies in one file."""

    path: str
    ecosystem: str
    # One for each package and version, at the first line that has it.
    pinned: dict[tuple[str, str], Dependency] = field(default_factory=dict)
    # The names that cannot be checked, by a phrase that says what they are.
    unchecked: dict[str, list[str]] = field(default_factory=dict)
    # Other gaps, which do not name the file.
    gaps: list[Gap] = field(default_factory=list)
    # Every package that the file accounts for, normalised.
    packages: set[str] = field(default_factory=set)
    # It has only the pins of a manifest, which no lock file agrees with.
    is_manifest: bool = False

    def add(
        self, name: str, version: object, line: int, development_only: bool = False
    ) -> None:
        if not isinstance(version, str) or not version:
            self.skip(name, NO_VERSION)
            return
        new = Dependency(
            self.ecosystem, name, version, self.path, line, development_only
        )
        self.packages.add(new.package)
        old = self.pinned.get((new.package, version))
        if old is None or (old.development_only and not development_only):
            self.pinned[new.package, version] = new

    def skip(self, name: str, why: str) -> None:
        self.packages.add(normalise(self.ecosystem, name))
        self.unchecked.setdefault(why, []).append(name)
