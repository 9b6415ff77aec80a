"""Java's packages: Maven's pom.xml, and Gradle's lock files."""

import posixpath
import re
from collections.abc import Iterator

from sandbox.ecosystems import LockFormat, xml_text
from sandbox.ecosystems.dependencies import Entry, Listing, Manifest
from sandbox.ecosystems.imports import Imports, by_pattern
from sandbox.ecosystems.maven import pom
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.scanned import ScannedEcosystem
from sandbox.incomplete import Gap, Reason
from sandbox.wording import first_few

# Gradle's configurations that only tests, the build or its checkers use.
_DEVELOPMENT = re.compile(
    r"test.*|.*Test([A-Z].*)?|classpath|.*[aA]nnotationProcessor|checkstyle|pmd"
    r"|(jacoco|spotbugs|spotless|errorprone|detekt|ktlint).*"
)


def outline_gradle(text: str, listing: Listing) -> None:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if found := re.fullmatch(r"([^#:\s][^:\s]*:[^:\s]+):[^=\s]+=(\S*)", line):
            development = all(map(_DEVELOPMENT.fullmatch, found[2].split(",")))
            listing.entries.append(Entry(found[1], number, development=development))
        elif line and not line.startswith(("#", "empty=")):
            raise ValueError(f"line {number} is not a dependency")


def outline_verification(text: str, listing: Listing) -> None:
    tree = xml_text.parse(text, "verification-metadata")
    for row in xml_text.each(tree, "components/component"):
        name = f"{row.attrib['group']}:{row.attrib['name']}"
        listing.entries.append(Entry(name, row.line))


def java_packages(name: str) -> Iterator[str]:
    """By convention the group, or its parent, and the words that the artifact adds."""
    group, _, artifact = name.partition(":")
    parts = re.split(r"[.-]", group)
    words = [x for x in artifact.split("-") if not any(y.startswith(x) for y in parts)]
    yield ".".join(parts + words)
    if words and len(parts) > 3:
        yield ".".join(parts[:-1] + words)
    if group == artifact and group.startswith("commons-"):
        yield ".".join(["org", "apache", *parts])


class Maven(ScannedEcosystem):
    title = "Maven"
    lock_files = {
        "pom.xml": LockFormat(pom.check),
        **dict.fromkeys(
            ("gradle.lockfile", "buildscript-gradle.lockfile"),
            LockFormat(outline_gradle, "gradle dependencies --update-locks NAME"),
        ),
        "verification-metadata.xml": LockFormat(outline_verification),
    }
    manifests = dict.fromkeys(
        ("build.gradle", "build.gradle.kts"),
        lambda text: Manifest(has_unknown_needs=True),
    )
    unsupported_files = r".+\.lockfile|build\.sbt"
    imports = Imports(
        (".java", ".kt", ".scala", ".groovy"),
        by_pattern(r"^import +(?:static +)?([\w.]+)"),
        ".",
        java_packages,
        are_guessed=True,
    )

    def covers(self, listing: Listing, manifest: str) -> bool:
        name = posixpath.basename(listing.path).lower()
        return name == "gradle.lockfile" and super().covers(listing, manifest)

    def copy_for_scanner(self, listing: Listing, scan: Scan) -> tuple[str, str]:
        name, text = super().copy_for_scanner(listing, scan)
        if name == "verification-metadata.xml":
            # It is known only in a folder of this name.
            text = xml_text.written(xml_text.parse(text, "verification-metadata"))
            return f"gradle/{name}", text
        return name, text

    def finish_scan(self, scan: Scan) -> None:
        own = [x for x in scan.listings.values() if x.ecosystem is self]
        poms = {x: scan.text(x.path) for x in own if scan.reader(x.path) is pom.check}
        pom.read_all(poms)
        self.extract([x for x in own if x not in poms], scan)
        if paths := [x.path for x in poms if x.pinned]:
            why = "Indirect dependencies, which a pom.xml does not list"
            scan.gaps.append(Gap(Reason.UNSUPPORTED, f"{why}: {first_few(paths, 5)}"))


ECOSYSTEM = Maven()
