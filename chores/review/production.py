"""Tells from a file's or a function's name whether it runs in production.

A name that the change's author chose is never a reason to report less.
"""

import re

# Only as whole words, or "latest" would count.
_NOT_IN_PRODUCTION = re.compile(
    r"(?<![a-z])(?:tests?|testing|testdata|specs?|e2e|fixtures?|mocks?|examples?|samples?"
    r"|demos?|docs?|vendor|third_party|node_modules|old|unused|dead|never|disabled|legacy"
    r"|deprecated|draft|scratch|debug|dev|bak|backup|tmp|conftest)(?![a-z])"
    r"|^[._](?!_)|\.pyi$|\.d\.ts$"
)
# Go builds a file whose name ends in these only for that system or processor.
_GO_TARGETS = re.compile(
    r"(?:_(aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|nacl|netbsd"
    r"|openbsd|plan9|solaris|wasip1|windows|zos))?"
    r"(?:_(386|amd64(?:p32)?|arm(?:64)?(?:be)?|loong64|mips(?:64(?:p32)?)?(?:le)?"
    r"|ppc(?:64(?:le)?)?|riscv(?:64)?|s390x?|sparc(?:64)?|wasm))?(?:_test)?$"
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|testdata|e2e)/|(?:^|/)(?:test_[^/]*|conftest|tests?)\.\w+$"
    r"|[._](?:tests?|spec)\.\w+$"
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def _non_production_words(name: str) -> set[str]:
    """A folder's words end in "/", since one does not stand in for the file's own."""

    def words(part: str) -> set[str]:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", part).lower()
        return set(_NOT_IN_PRODUCTION.findall(spaced))

    *folders, last = name.split("/")
    found = words(last) | {f"{word}/" for each in folders for word in words(each)}
    if last.endswith(".go") and (targets := _GO_TARGETS.search(last.partition(".")[0])):
        found.update(filter(None, targets.groups()))
    return found | {"_test.go"} if last.endswith("_test.go") else found


def is_entered(old: str, new: str) -> bool:
    """The new name has lost a word, such as "test", that kept the code out of production."""
    return not _non_production_words(old) <= _non_production_words(new)
