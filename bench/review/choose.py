"""Writes cases.tsv. No rule here looks at what the chore finds.

The OpenSSF's cases come with labelled lines. For the others, a flaw's lines are those
that its fix changed, so only small fixes are taken.
"""

import io
import json
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from review.cases import EMPTY, Case, digest, save
from review.clones import Clone

OPENSSF = "ossf-cve-benchmark/ossf-cve-benchmark", "91c59fd54b2b", "CVEs"
ADVISORIES = {
    ("pypa", "python"): ("pypa/advisory-database", "3ccb612573e2", "vulns"),
    ("vulndb", "go"): ("golang/vulndb", "a752ea54fd1b", "data/osv"),
}
# C has no such database, so its fixes are the commits that name a CVE.
C_PROJECTS = [
    "FreeRDP/FreeRDP",
    "GNOME/libxml2",
    "LibVNC/libvncserver",
    "OpenSC/OpenSC",
    "curl/curl",
    "jasper-software/jasper",
    "libarchive/libarchive",
    "libexpat/libexpat",
    "libgd/libgd",
    "libsndfile/libsndfile",
    "the-tcpdump-group/tcpdump",
    "uclouvain/openjpeg",
]
SUFFIXES = {
    "js": (".js", ".jsx", ".ts", ".tsx", ".mjs"),
    "python": (".py",),
    "go": (".go",),
    "c": (".c",),
}
MIN_ADVISORIES = 2
FLAWS_PER_REPOSITORY = 6
MAX_FIX_FILES, MAX_FIX_LINES = 3, 60
# JavaScript has many more repositories.
ORDINARY_PER_REPOSITORY = {"js": 2, "python": 6, "go": 6, "c": 8}
RECENT_COMMITS = 300
MAX_ORDINARY_FILES = 20
_TEST = re.compile(r"(?i)(?:^|[/_.])(?:test|spec)(?:s|ing|data)?[/_.]")
_SECURITY = re.compile(r"(?i)CVE-|GHSA-|secur|vulnerab")
_COMMIT_URL = re.compile(r"github\.com/([\w.-]+/[\w.-]+)/commit/([0-9a-f]{40})")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?", re.MULTILINE)

Lines = dict[str, list[int]]


def _files(repository: str, commit: str, folder: str) -> Iterator[tuple[str, str]]:
    archive = io.BytesIO(Clone(repository).run("archive", commit, folder))
    with tarfile.open(fileobj=archive) as tar:
        for member in tar:
            if file := tar.extractfile(member):
                yield member.name.rpartition("/")[2].split(".")[0], file.read().decode()


def _places(lines: Lines) -> str:
    return ";".join(f"{path}:{','.join(map(str, lines[path]))}" for path in lines)


def _blamed(clone: Clone, commit: str, lines: Lines) -> tuple[str, Lines]:
    """The commit that last wrote most of the lines, and where they were in it."""
    found: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    counts: Counter[str] = Counter()
    for path, numbers in lines.items():
        ranges = [f"-L{number},{number}" for number in numbers]
        blame = clone.text(
            "blame", "-w", "--line-porcelain", *ranges, commit, "--", path
        )
        entry = r"(?ms)^([0-9a-f]{40}) (\d+) .*?^filename ([^\n]*)"
        for author, line, name in re.findall(entry, blame):
            found[author][name].append(int(line))
            counts[author] += 1
    best = counts.most_common(1)[0][0]
    return best, found[best]


def _ways(
    clone: Clone, kind: tuple[str, str], name: str, old: str, fix: str, lines: Lines
) -> list[Case]:
    old, fix = (clone.text("rev-parse", f"{c}^{{commit}}")[:12] for c in (old, fix))
    about = *kind, clone.name, name
    author, written = _blamed(clone, old, lines)
    parents = clone.text("log", "-1", "--format=%P", author)
    return [
        Case("new", *about, EMPTY, old, _places(lines)),
        Case(
            "blamed",
            *about,
            parents[:12].strip() or EMPTY,
            author[:12],
            _places(written),
        ),
        Case("reversed", *about, fix, old, _places(lines)),
        Case("fix", *about, old, fix),
    ]


def _openssf() -> Iterator[Case]:
    for name, text in _files(*OPENSSF):
        record = json.loads(text)
        with suppress(LookupError):
            clone = Clone(record["repository"].split(".com/")[1].removesuffix(".git"))
            lines = defaultdict(list)
            for each in record["prePatch"]["weaknesses"]:
                lines[each["location"]["file"]].append(each["location"]["line"])
            old, fix = record["prePatch"]["commit"], record["postPatch"]["commit"]
            yield from _ways(clone, ("openssf", "js"), name, old, fix, lines)


def _sources(clone: Clone, language: str, *revisions: str) -> list[str]:
    paths = clone.diff("--name-only", *revisions).decode().splitlines()
    return [p for p in paths if p.endswith(SUFFIXES[language]) and not _TEST.search(p)]


def _fixed_lines(clone: Clone, language: str, fix: str) -> Lines:
    """The old lines that a small fix changed, or added after. Imports are not flaws."""
    paths = _sources(clone, language, "--diff-filter=M", f"{fix}^", fix)
    lines: Lines = defaultdict(list)
    size = 0
    for path in paths if len(paths) <= MAX_FIX_FILES else []:
        imports = r'-I^\s*(import |from \S+ import |#include|(\w+ )?"[^ ]*"$)'
        diff = clone.diff(
            "-U0", "--ignore-blank-lines", imports, f"{fix}^", fix, "--", path
        )
        for first, removed, added in _HUNK.findall(diff.decode(errors="replace")):
            start, count = max(1, int(first)), int(removed or 1)
            lines[path] += range(start, start + max(1, count))
            size += count + int(added or 1)
    return lines if size <= MAX_FIX_LINES else {}


def _small_fixes(
    repository: str, kind: tuple[str, str], fixes: dict[str, str]
) -> Iterator[list[Case]]:
    """`fixes` has the advisory of each commit. One commit stands for an advisory."""
    clone, taken = Clone(repository), set()
    for fix in sorted(fixes, key=digest):
        with suppress(LookupError):
            if fixes[fix] not in taken and (lines := _fixed_lines(clone, kind[1], fix)):
                taken.add(fixes[fix])
                yield _ways(clone, kind, fixes[fix], f"{fix}^", fix, lines)


def _advisories() -> Iterator[tuple[str, tuple[str, str], dict[str, str]]]:
    for kind, database in ADVISORIES.items():
        fixes: dict[str, dict[str, str]] = defaultdict(dict)
        for name, text in _files(*database):
            for repository, commit in _COMMIT_URL.findall(text):
                fixes[repository][commit] = name
        for repository, commits in sorted(fixes.items()):
            if len(set(commits.values())) >= MIN_ADVISORIES:
                yield repository, kind, commits
    for repository in C_PROJECTS:
        log = Clone(repository).text("log", "--no-merges", "--grep=CVE-", "-z")
        named = (
            re.match(r"(?s)commit (\w+).*?(CVE-\d+-\d+)", c) for c in log.split("\0")
        )
        yield repository, ("history", "c"), {each[1]: each[2] for each in named if each}


def _ordinary(flaw: Case, known: set[str]) -> Iterator[Case]:
    """Recent commits that change the project's own code, and do not speak of security."""
    clone = Clone(flaw.repository)
    log = clone.text(
        "log",
        "--no-merges",
        "--min-parents=1",
        f"-{RECENT_COMMITS}",
        "-z",
        "--format=%H %P %B",
    )
    for entry in sorted(filter(None, log.split("\0")), key=digest):
        head, base = entry[:12], entry[41:53]
        if head in known or _SECURITY.search(entry):
            continue
        with suppress(LookupError):
            count = clone.diff("--name-only", base, head).count(b"\n")
            if count <= MAX_ORDINARY_FILES and _sources(
                clone, flaw.language, base, head
            ):
                about = flaw.data_set, flaw.language, flaw.repository
                yield Case("ordinary", *about, head, base, head)


def choose() -> None:
    cases = list(_openssf())
    for repository, kind, fixes in _advisories():
        with suppress(LookupError):
            for ways in islice(
                _small_fixes(repository, kind, fixes), FLAWS_PER_REPOSITORY
            ):
                cases += ways
    known = {case.head for case in cases if case.way in ("blamed", "fix")}
    for flaw in {case.repository: case for case in cases}.values():
        cases += islice(_ordinary(flaw, known), ORDINARY_PER_REPOSITORY[flaw.language])
    save(cases)
