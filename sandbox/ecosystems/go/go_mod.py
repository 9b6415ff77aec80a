"""Reads go.mod and go.work."""

import re
from collections.abc import Iterator

from sandbox.ecosystems.dependencies import FROM_PATH, Listing
from sandbox.incomplete import Gap, Reason

_TOKEN = re.compile(r'//.*|"[^"]*"|`[^`]*`|=>|[()]|(?:(?!//|=>)[^\s()])+')
_IGNORED = ("module", "retract", "tool", "godebug", "ignore")
_TOOLCHAIN = re.compile(r"go(\d+\.\d+)(\.\d+)?(?:(rc|beta)(\d+))?")


def directives(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yields each one's line, verb and arguments, whether or not it is in a block."""
    block = ""
    for number, line in enumerate(text.split("\n"), 1):
        words = [x.strip('"`') for x in _TOKEN.findall(line) if not x.startswith("//")]
        if not words or words[1:] == ["(", ")"]:
            continue
        if block and words == [")"]:
            block = ""
        elif block:
            yield number, block, words
        elif words[1:] == ["("]:
            block = words[0].lower()
        else:
            yield number, words[0].lower(), words[1:]
    if block:
        raise ValueError(f"its {block} block is not closed")


def _add_toolchain(name: str, line: int, listing: Listing) -> None:
    if found := _TOOLCHAIN.match(name):
        prerelease = f"-{found[3]}.{found[4]}" if found[3] else ""
        for part in ("stdlib", "toolchain"):
            listing.add(part, f"v{found[1]}{found[2] or '.0'}{prerelease}", line)


def add_standard_library(text: str, listing: Listing) -> None:
    """With no toolchain, the oldest Go that may build the module is all that is known."""
    for line, verb, words in directives(text):
        found = _TOOLCHAIN.match("".join([verb, *words])) if verb == "go" else None
        if found and "stdlib" not in listing.packages:
            patch = f".0-{found[3]}.{found[4]}" if found[3] else found[2] or ".x"
            listing.add("stdlib", f"v{found[1]}{patch}", line)
            listing.doubts["stdlib"] = (
                "This is the oldest Go that the `go` line allows; a build may use a later one."
            )


def read(text: str, listing: Listing) -> None:
    required: list[tuple[str, str, int]] = []
    # By the module, with or without a version.
    replacements: dict[tuple[str, ...], tuple[list[str], int]] = {}
    excluded = set()
    lists_indirect = False
    for line, verb, words in directives(text):
        match verb, words:
            case "go", [version]:
                lists_indirect = not re.match(r"1\.(\d|1[0-6])(\D|$)", version)
            case "toolchain", [name]:
                _add_toolchain(name, line, listing)
            case "require", [name, version]:
                required.append((name, version, line))
            case "exclude", [name, version]:
                excluded.add((name, version))
            case "replace", [_, "=>", _, *_] | [_, _, "=>", _, *_]:
                arrow = words.index("=>")
                replacements[tuple(words[:arrow])] = (words[arrow + 1 :], line)
            case _ if verb not in _IGNORED:
                raise ValueError(f"line {line} is not a directive")
    if required and not lists_indirect:
        why = "it is for Go before 1.17, so it may leave out indirect dependencies"
        listing.gaps.append(Gap(Reason.UNSUPPORTED, why))
    for name, version, line in required:
        used, line = replacements.get(
            (name, version), replacements.get((name,), ([name, version], line))
        )
        if (name, version) in excluded:
            listing.skip(name, "required at an excluded version")
        elif len(used) == 1:
            listing.skip(name, FROM_PATH)
        else:
            listing.add(used[0], used[1], line)
            if used[0] != name:
                listing.skip(name, "replaced by a fork, which was checked instead")


def read_workspace(text: str, listing: Listing) -> None:
    """Its replacements and its toolchain outrank those of every module."""
    for line, verb, words in directives(text):
        match verb, words:
            case "toolchain", [name]:
                _add_toolchain(name, line, listing)
            case "replace", [*_, "=>", name, version]:
                listing.add(name, version, line)
            case "replace", [name, *_]:
                listing.skip(name, FROM_PATH)
