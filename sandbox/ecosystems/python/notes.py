"""Finds a release's notes in its archives."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email import message_from_string
from email.message import Message

from packaging.version import Version

from sandbox.ecosystems.errors import Unavailable
from sandbox.ecosystems.python import archives
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.updates import Notes

MAX_SOURCE_BYTES = 8 << 20
# The labels of a project's links: of its repository, and of all, the most useful first.
_SOURCE = r"source|repo|code|git"
_LABELS = (
    r"change|release.?notes|what.?s.?new|history|news",
    r"release",
    _SOURCE,
    r"home",
)
_CHANGELOG = (
    r"(?i)[^/]+/{}(change(s|[-_]?log)|history|news|release[-_]?notes|releases)"
    r"(/index)?(\.(md|rst|txt))?"
)
_FOLDERS = ("", r"(docs?|src)/([^/]+/){0,2}")


def _links(about: Message, labels: Iterable[str]) -> Iterator[str]:
    links = [str(each).partition(",")[::2] for each in about.get_all("Project-URL", [])]
    links += [("home", str(each)) for each in about.get_all("Home-page", [])]
    for pattern in labels:
        yield from (
            url.strip() for x, url in links if re.search(pattern, x, re.IGNORECASE)
        )


def repository(name: str, version: Version, index: SimpleIndex) -> str:
    return next(_links(message_from_string(index.about(name, version)), [_SOURCE]), "")


def release_notes(name: str, version: Version, index: SimpleIndex) -> Notes:
    about = message_from_string(index.about(name, version))
    urls = _links(about, _LABELS)
    texts = []
    # The link is of use without it.
    with suppress(Unavailable):
        if source := index.source_archive(name, version, MAX_SOURCE_BYTES):
            texts = [archives.member(source, _CHANGELOG.format(x)) for x in _FOLDERS]
    # Some projects end their description with the changelog.
    texts.append(str(about.get_payload()))
    return Notes(next(urls, ""), next((x for x in texts if str(version) in x), ""))
