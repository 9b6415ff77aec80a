"""Measures the review chore, with no model, on public flaws, fixes and ordinary commits."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from common import heading, row

from chores.review import semgrep
from review import cases, choose, reviews
from review.cases import WAYS, Case
from review.clones import CACHE, Clone

NEAR = 10
# The least and the greatest share that meets the target.
TARGETS = {
    "new": (0.5, 1.0),
    "blamed": (0.5, 1.0),
    "reversed": (0.5, 1.0),
    "ordinary": (0.0, 0.1),
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench review", description=__doc__)
    add = parser.add_argument
    add("--half", choices=["tuning", "held-out"], default="held-out")
    add("--way", nargs="+", choices=WAYS, default=list(WAYS))
    add("--language", nargs="+", choices=choose.SUFFIXES, default=list(choose.SUFFIXES))
    add("--only", default="", help="part of a repository's or an advisory's name")
    add("--share", type=float, default=1, help="of the cases, chosen by hash: 0 to 1")
    add("--list", action="store_true", help="show each case, and its findings")
    add(
        "--clones",
        type=Path,
        help="a folder of clones named OWNER+NAME; nothing is fetched",
    )
    add("--choose", action="store_true", help="write cases.tsv anew, and stop")
    arguments = parser.parse_args()
    if arguments.half == "held-out" and (arguments.list or arguments.only):
        parser.error("the held-out half shows only totals; give --half tuning")
    return arguments


def _counts(case: Case, finding: dict[str, Any]) -> bool:
    if case.flaw:
        return bool(finding["rule"] == case.flaw)
    lines = case.lines.get(finding["path"], [])
    return not case.places or any(abs(finding["line"] - at) <= NEAR for at in lines)


def _show(case: Case, findings: list[dict[str, Any]]) -> None:
    mark = "FOUND" if any(_counts(case, each) for each in findings) else "quiet"
    print(
        mark,
        case.way,
        case.repository,
        case.name,
        case.base[:12],
        case.head[:12],
        case.places,
        case.flaw,
    )
    for each in findings:
        print(
            f"  {'*' if _counts(case, each) else ' '} {each['path']}:{each['line']} {each['severity']} {each['rule']}"
        )


def _share(name: str, results: list[bool], way: str = "") -> None:
    share = sum(results) / len(results)
    figure = f"{sum(results)} of {len(results)} ({share:.0%})"
    if way not in TARGETS:
        return row(name, figure)
    low, high = TARGETS[way]
    target = f"at least {low:.0%}" if low else f"at most {high:.0%}"
    row(name, figure, target, low <= share <= high)


def main() -> None:
    arguments = _arguments()
    Clone.ready = arguments.clones
    if arguments.choose:
        return choose.choose()
    semgrep.ENGINE = (
        CACHE.parent / "images/agent-vault-sandbox" / semgrep.ENGINE.relative_to("/")
    )
    # A busy machine must not change the figures.
    semgrep.RULE_SECONDS = 0
    chosen = [
        case
        for case in [*cases.listed(), *cases.synthetic()]
        if case.half == arguments.half
        and case.way in arguments.way
        and int(cases.digest(case.repository + case.name), 16)
        < arguments.share * 2**256
        and case.language in arguments.language
        and arguments.only in f"{case.repository} {case.name}"
    ]
    results: dict[str, dict[str, list[bool]]] = {way: defaultdict(list) for way in WAYS}
    missing, incomplete = 0, []
    for case, report in reviews.reports(chosen):
        if report is None:
            missing += 1
            continue
        incomplete.append(bool(report.get("incomplete")))
        is_found = any(_counts(case, each) for each in report["findings"])
        group = f"{case.language} ({case.data_set})"
        results[case.way][group].append(is_found != (case.way == "fix"))
        if arguments.list:
            _show(case, report["findings"])
    heading(f"Review, {arguments.half} half")
    for way, groups in results.items():
        if groups:
            _share(
                WAYS[way], [each for group in groups.values() for each in group], way
            )
        for group in sorted(groups) if len(groups) > 1 else []:
            _share(f"- {group}", groups[group])
    if incomplete:
        _share("Reviews that were incomplete", incomplete)
    row("Cases whose commits could not be had", str(missing))


main()
