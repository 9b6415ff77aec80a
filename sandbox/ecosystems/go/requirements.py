"""What an update must know of one go.mod or go.work."""

import re

from sandbox.ecosystems.go.go_mod import directives
from sandbox.ecosystems.versions import SemVer

_INDIRECT = re.compile(r"//\s*indirect\s*(;|$)")
_GO = re.compile(r"(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})|(beta|rc)(\d{1,4}))?")
_PSEUDO = re.compile(r".*[-.](\d{14})-[0-9a-f]{12}(\+incompatible)?")


def go_order(text: str) -> tuple[int, ...]:
    """Since Go 1.21, the order is 1.21, 1.21rc1, 1.21.0."""
    if not (found := _GO.match(text)):
        return ()
    series = int(found[1]), int(found[2])
    if series < (1, 21):
        return series
    if found[4]:
        return *series, -1, found[4] == "rc", int(found[5])
    return (*series, int(found[3])) if found[3] else series


def commit_time(version: SemVer) -> str:
    """Of a pseudo-version, as YYYYMMDDhhmmss."""
    found = _PSEUDO.fullmatch(str(version))
    return found[1] if found else ""


class Requirements:
    def __init__(self, text: str) -> None:
        self.go = ""
        self.versions: dict[str, SemVer] = {}
        self.direct: set[str] = set()
        # Those of which a `replace` line decides, for all versions or the required one.
        self.replaced: set[str] = set()
        lines, only_at = text.split("\n"), []
        for line, verb, words in directives(text):
            match verb, words:
                case "go", [version]:
                    self.go = version
                case "require", [name, version]:
                    self.versions[name] = max(
                        parsed := SemVer(version), self.versions.get(name, parsed)
                    )
                    if not _INDIRECT.search(lines[line - 1]):
                        self.direct.add(name)
                case "replace", [name, "=>", *_]:
                    self.replaced.add(name)
                case "replace", [name, version, "=>", *_]:
                    only_at.append((name, version))
        self.replaced |= {
            name for name, at in only_at if str(self.versions.get(name, at)) == at
        }
