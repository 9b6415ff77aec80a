"""Matches the dependencies that were found against the databases."""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path

from chores.audit import database, matching
from sandbox import plural
from sandbox.ecosystems import Ecosystem, osv_scanner
from sandbox.ecosystems.dependencies import Dependency, Listing
from sandbox.ecosystems.scan import Scan
from sandbox.incomplete import Gap, Reason
from sandbox.wording import first_few


@dataclass
class Outcome:
    affected: list[matching.Verdict] = field(default_factory=list)
    # How many versions of packages were checked, and in which files, by ecosystem.
    counts: Counter[str] = field(default_factory=Counter)
    files: dict[str, set[str]] = field(default_factory=dict)
    # The date of the newest record, by ecosystem.
    dates: dict[str, str] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def checked(self) -> int:
        return self.counts.total()


def _listing_gaps(listing: Listing) -> list[Gap]:
    gaps = list(listing.gaps)
    for why, names in listing.unchecked.items():
        if names:
            detail = f"{plural(len(set(names)), 'package')} {why}: {first_few(names)}"
            gaps.append(Gap(Reason.UNSUPPORTED, detail))
    return [Gap(gap.reason, f"{listing.path}: {gap.detail}") for gap in gaps]


def _check_package(
    versions: dict[str, list[Dependency]], data: database.Database, outcome: Outcome
) -> None:
    first = next(iter(versions.values()))[0]
    key = first.ecosystem.version_key
    groups = matching.merge_aliases(data.records.get(first.package, []))
    for version, places in versions.items():
        verdict = matching.Verdict(places, groups)
        if verdict.advisories:
            outcome.affected.append(verdict)
        paths = [place.path for place in places]
        where = f"{first_few(paths, 3)}: {first.name} {version}"
        if key(version) is None:
            why = f"{where} is not a version that can be ordered"
            outcome.gaps.append(Gap(Reason.UNSUPPORTED, why))
        elif verdict.undecided:
            why = (
                f"{where} could not be compared with {first_few(verdict.undecided)}, which "
                "names only Git commits, or versions that cannot be ordered"
            )
            outcome.gaps.append(Gap(Reason.NO_DATA, why))
        if first.package in data.malformed:
            why = f"{where} has a malformed record in the database"
            outcome.gaps.append(Gap(Reason.NO_DATA, why))
        if key(version) is not None or verdict.advisories:
            outcome.counts[first.ecosystem.osv_name] += 1
            outcome.files.setdefault(first.ecosystem.osv_name, set()).update(paths)


def check(scan: Scan, directory: Path, now: datetime, seconds: float = 60) -> Outcome:
    deadline = time.monotonic() + seconds
    # By ecosystem, package and version.
    wanted: dict[Ecosystem, dict[str, dict[str, list[Dependency]]]] = {}
    for listing in scan.listings.values():
        for (package, version), place in listing.pinned.items():
            versions = wanted.setdefault(listing.ecosystem, {}).setdefault(package, {})
            versions.setdefault(version, []).append(place)

    outcome = Outcome()
    no_data = []
    for ecosystem, packages in wanted.items():
        own = (x for x in scan.listings.values() if x.ecosystem == ecosystem)
        paths = first_few((listing.path for listing in own if listing.pinned), 5)
        try:
            data = database.load(directory, ecosystem, set(packages))
            bounds = (x.bounds for rows in data.records.values() for x in rows)
            texts = chain.from_iterable(chain(packages.values(), bounds))
            ecosystem.learn_versions(texts, deadline - time.monotonic())
        except database.Unusable as error:
            hint = database.LOAD_HINT
            if ecosystem.osv_lacks_zip:
                hint += " with a source of your own, as OSV publishes none"
            no_data.append(Gap(Reason.NO_DATA, f"{paths}: {error}; {hint}"))
            continue
        except osv_scanner.Failed as error:
            no_data.append(Gap(Reason.STEP_FAILED, f"{paths}: osv-scanner {error}"))
            continue
        name = ecosystem.osv_name
        outcome.dates[name] = f"{data.newest:%Y-%m-%d}" if data.newest else "undated"
        if why := data.shortcoming(now):
            no_data.append(Gap(Reason.NO_DATA, f"The {name} database {why}"))
        for versions in packages.values():
            _check_package(versions, data, outcome)

    partial = [gap for row in scan.listings.values() for gap in _listing_gaps(row)]
    # The widest gaps come first.
    outcome.gaps = no_data + scan.gaps + partial + outcome.gaps
    return outcome
