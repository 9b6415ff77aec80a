"""Finds requirements files, which can have any name, and scripts that list their needs."""

import itertools
import posixpath
import re
from enum import Enum, auto

from sandbox.ecosystems import Ecosystem
from sandbox.ecosystems.python import manifests, pinned, requirements
from sandbox.ecosystems.repository import MAX_FILE_BYTES, TooLarge
from sandbox.ecosystems.scan import LFS_POINTER, Scan

# A larger file is opened only if its name suggests that it lists dependencies.
MAX_UNNAMED_BYTES = 1 << 20
_PIP_SUFFIXES = (".txt", ".in", ".pip", ".lock")

_REQUIREMENTS = re.compile(
    r"(^|/)((requirements[^/]*|[^/]*[-_.]requirements([-_.][^/]*)?"
    r"|requirements/(?!readme|license)[^/]+)\.txt|requirements\.(in|pip|lock))"
    r"(\.(j2|jinja2?|tm?pl|template|erb))?$"
)
_SUGGESTS_REQUIREMENTS = re.compile(r"requirement|constraint|(?<![a-z])reqs?(?![a-z])")
_SUGGESTS_PINS = re.compile(
    rf"{_SUGGESTS_REQUIREMENTS.pattern}|dependenc|freeze|frozen"
    r"|(?<![a-z])(deps?|pins?|pinned|pip|packages)(?![a-z])"
)
_PROSE = re.compile(
    r"(readme|licen[cs]e|change(s|log)|news|history|release[-_]?notes)\b"
    r"|.*\.(mdx?|markdown|rst|adoc)$"
)
# Source code, markup and media. Opening them all would take too long in a large repository.
_OTHER_FORMAT = re.compile(
    r".*\.([cm]?[jt]sx?|go|rs|[ch](pp|xx)?|cc|java|kt|cs|rb|php|swift|sh|pyi|json|map"
    r"|snap|html?|xml|svg|s?css|po|mo|png|jpe?g|gif|webp|ico|pdf|woff2?|ttf|zip|gz)"
)
_CONDA_LIST = re.compile(r"""(?m)^["']?dependencies["']?[ \t]*:""")
# Helm, Dart and Ansible have such a list too, but none of these.
_CONDA_SIGN = re.compile(
    r"""(?m)^channels[ \t]*:|(?:-[ \t]|[\[,{])[ \t]*+["']?"""
    r"(?:pip[ \t]*:|[A-Za-z][\w.:-]{0,100}+ ?[<>=]=? ?\d)"
)
# A line that could be a pin. Most text files have none, and need no parsing.
_PIN_LINE = re.compile(
    r"^[ \t]*+[A-Za-z0-9][\w.-]*+[\s\\]*+(\[[^\]]{0,200}\])?[\s\\(]*+"
    r"([<>!~]=?[\w .*]++,[ \t]*+)*+===?[\s\\]*+v?\d",
    re.MULTILINE,
)
# Prose indents a pin that it quotes, and code puts spaces around a comparison.
_UNINDENTED_PIN = re.compile(
    r"^[A-Za-z0-9][\w.-]*+(?:\[[^\]]{0,200}\])?(?:===?v?\d+\.| ===? \d+\.\d+\.)\d",
    re.MULTILINE,
)


class Likelihood(Enum):
    """How much a name suggests a requirements file, and so what the content must show."""

    # A pin, or only lines that pip would accept.
    LIKELY = auto()
    # An unindented pin, or what POSSIBLE asks for.
    SUGGESTED = auto()
    # A pin, and no more lines that pip would refuse than unindented pins.
    POSSIBLE = auto()
    # A pin, and only lines that pip would accept.
    REMOTE = auto()


def has_requirements_name(path: str) -> bool:
    return bool(_REQUIREMENTS.search(path.lower()))


def _likelihood(path: str) -> Likelihood | None:
    lower, name = path.lower(), posixpath.basename(path).lower()
    is_suggested = _SUGGESTS_PINS.search(name) or re.search(
        r"(^|/)(requirements|constraints|reqs|deps)/", lower
    )
    if _OTHER_FORMAT.fullmatch(name):
        return Likelihood.REMOTE if is_suggested else None
    if _PROSE.match(name) or name.endswith((".py", ".pyw")):
        return Likelihood.REMOTE
    if name.endswith(_PIP_SUFFIXES) and _SUGGESTS_REQUIREMENTS.search(lower):
        return Likelihood.LIKELY
    return Likelihood.SUGGESTED if is_suggested else Likelihood.POSSIBLE


def _pip_accepts(text: str, all_but: int = 0) -> bool:
    refused = filter(pinned.is_refused, requirements.parse(text))
    return next(itertools.islice(refused, all_but, None), None) is None


def _is_requirements(text: str, likelihood: Likelihood) -> bool:
    has_pin = "==" in text and bool(_PIN_LINE.search("\n".join(text.splitlines())))
    if likelihood is Likelihood.LIKELY:
        return has_pin or text.startswith(LFS_POINTER) or _pip_accepts(text)
    if not has_pin:
        return False
    pins = 0 if likelihood is Likelihood.REMOTE else len(_UNINDENTED_PIN.findall(text))
    if pins and likelihood is Likelihood.SUGGESTED:
        return True
    return _pip_accepts(text, all_but=pins)


def _read(path: str, likelihood: Likelihood, python: Ecosystem, scan: Scan) -> None:
    name, is_likely = posixpath.basename(path).lower(), likelihood is Likelihood.LIKELY
    is_named = name.endswith(_PIP_SUFFIXES) or likelihood is Likelihood.SUGGESTED
    is_small = scan.repository.size(path) <= MAX_UNNAMED_BYTES
    if scan.was_read(path) or not (is_named or is_small) or not scan.has_time_for(path):
        return
    try:
        # Pins between NULs make a requirements file too, which is reported as unreadable.
        text = scan.text(path).replace("\0", "").lstrip("\ufffd")
    except ValueError as error:
        if is_likely:
            pinned.read_with_includes(path, python, scan)
        elif isinstance(error, TooLarge):
            scan.skipped.append(
                f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, so it is taken "
                "to be data and not a requirements file"
            )
        return
    is_yaml = name.endswith((".yml", ".yaml"))
    may_be_script = name.endswith((".py", ".pyw")) or not (
        "." in name or _PROSE.match(name)
    )
    if is_yaml and _CONDA_LIST.search(text) and _CONDA_SIGN.search(text):
        scan.unsupported.append(path)
    elif may_be_script and manifests.SCRIPT_BLOCK.search(text):
        scan.read_manifest(path, python, manifests.read_script)
    elif text.strip() and _is_requirements(text, likelihood):
        pinned.read_with_includes(path, python, scan)
        if isinstance(file := scan.listings.get(path), pinned.RequirementsListing):
            file.is_guessed = not is_likely


def read_by_content(python: Ecosystem, scan: Scan) -> None:
    """Reads the files whose names leave it open, the likeliest first."""
    paths = (path for path in scan.other_paths if not has_requirements_name(path))
    found = [(path, likelihood) for path in paths if (likelihood := _likelihood(path))]
    for path, likelihood in sorted(found, key=lambda row: row[1].value):
        _read(path, likelihood, python, scan)
