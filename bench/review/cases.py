"""The cases: a change to review, and where its flaw is."""

import csv
import hashlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from review.clones import Clone

LIST = Path(__file__).with_name("cases.tsv")
OWASP = "OWASP-Benchmark/BenchmarkPython", "7cf0674b9a33788ac3105e4c4a75a7fdce4c44bd"
# Git knows this tree without storing it.
EMPTY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
WAYS = {
    "new": "Flaws found in their file, given as new code",
    "blamed": "Flaws found in the commit that last wrote their line",
    "reversed": "Flaws found in their fix, reversed",
    "fix": "Security fixes with no finding",
    "ordinary": "Ordinary commits with a finding",
    "flawed": "Synthetic flaws found, of the right kind",
    "sound": "Synthetic sound cases with a finding of their kind",
}
# Their histories were read while the rules were written, so they cannot be held out.
_READ = {
    "gogs/gogs",
    "jupyter-server/jupyter_server",
    "libexpat/libexpat",
    "labstack/echo",
    "caddyserver/caddy",
    "tornadoweb/tornado",
    "markedjs/marked",
    "pallets/werkzeug",
    "fastify/fastify",
    "the-tcpdump-group/tcpdump",
}
# Our name for each of OWASP's categories.
_OWASP_FLAWS = {
    "cmdi": "command-injection",
    "codeinj": "code-injection",
    "deserialization": "unsafe-deserialization",
    "hash": "weak-hash",
    "ldapi": "ldap-injection",
    "pathtraver": "path-traversal",
    "redirect": "open-redirect",
    "securecookie": "insecure-cookie",
    "sqli": "sql-injection",
    "trustbound": "trust-boundary",
    "weakrand": "weak-random",
    "xpathi": "xpath-injection",
    "xss": "cross-site-scripting",
    "xxe": "xml-external-entity",
}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Case:
    way: str
    data_set: str
    language: str
    repository: str
    name: str
    base: str
    head: str
    # PATH:LINE,LINE;PATH:LINE in the head. Only these files of the change are reviewed.
    places: str = ""
    # If this is set, a finding counts by its rule and not by its line.
    flaw: str = ""

    @property
    def lines(self) -> dict[str, list[int]]:
        places = (place.rpartition(":") for place in self.places.split(";") if place)
        return {path: list(map(int, lines.split(","))) for path, _, lines in places}

    @property
    def half(self) -> str:
        key = self.name if self.data_set == "owasp" else self.repository.lower()
        return "tuning" if key in _READ or digest(key) < "8" else "held-out"


def save(cases: list[Case]) -> None:
    rows = [[each.name for each in fields(Case)], *map(astuple, cases)]
    LIST.write_text("".join("\t".join(row).rstrip() + "\n" for row in rows))


def listed() -> list[Case]:
    return [Case(*row.split("\t")) for row in LIST.read_text().splitlines()[1:]]


def synthetic() -> Iterator[Case]:
    repository, commit = OWASP
    labels = Clone(repository).text("show", f"{commit}:expectedresults-0.1.csv")
    for name, category, is_real, _ in csv.reader(labels.splitlines()[1:]):
        way = "flawed" if is_real == "true" else "sound"
        place, flaw = f"testcode/{name}.py:1", _OWASP_FLAWS[category]
        yield Case(way, "owasp", "python", repository, name, EMPTY, commit, place, flaw)
