"""The audit step's part in a patch. It makes one itself, or leaves that to the next step."""

from pathlib import Path
from typing import Any

from chores.audit import summary
from chores.audit.check import Outcome
from chores.audit.fixing.plan import FixPlan, Handover
from chores.audit.fixing.recheck import Flawed
from chores.audit.fixing.wording import describe
from chores.audit.matching import Verdict
from chores.audit.patch import raise_pins
from sandbox.decisions import Decisions
from sandbox.ecosystems.scan import Scan
from sandbox.ecosystems.updates import updaters

_ADVICE = (
    "After `agent-vault repo add`, the audit also fixes lock files and indirect "
    "dependencies with their package manager, and tests its patch."
)


def _could_be_managed(found: list[Verdict]) -> bool:
    paths = {place.path for row in found if row.target for place in row.places}
    return any(updater.updates(path) for path in paths for updater in updaters())


def conclude(
    plan: FixPlan, scan: Scan, outcome: Outcome, decisions: Decisions, databases: Path
) -> tuple[list[str], dict[str, Any]]:
    """The summary's paragraphs after the first, and the report's fields about the patch."""
    found, details = outcome.affected, summary.details(outcome, scan)
    rows = {verdict: Flawed.of(verdict, scan) for verdict in found}
    unmanaged = {x: row for x, row in rows.items() if not plan.is_managed(x.places)}
    flawed, patch = list(rows.values()), raise_pins(scan, unmanaged, decisions)
    if plan.fixes:
        plan.handover = Handover(flawed, patch, details)
        plan.save()
        return [], {}
    for row in flawed:
        row.reasons[:0] = plan.why_left(row)
    patch.held_back += plan.held_back
    if any(row.advisories for row in flawed):
        outcome.gaps += plan.gaps
    opening, fields = describe(flawed, patch, databases)
    patch.write(scan.repository.root)
    if not plan.has_network and _could_be_managed(found):
        opening.append(_ADVICE)
    return opening + details, fields
