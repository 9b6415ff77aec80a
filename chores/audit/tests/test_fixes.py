"""The audit's three steps with no services, on the toy ecosystem of toy_tree.py."""

import ctypes
import importlib
import json
import multiprocessing
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from audit_samples import advisory, write_databases
from harness import need
from packaging.version import Version

from chores import bump
from chores.audit.fixing.budget import Budget
from chores.audit.fixing.fetch import fetch_fixes
from chores.audit.fixing.plan import Fix, FixPlan
from chores.audit.fixing.propose import _why_untested, propose_fixes
from chores.audit.fixing.recheck import Flawed, recheck
from chores.audit.report import audit_dependencies
from chores.bump import suites
from chores.bump.bisection import Outcome, Verdict
from chores.bump.plan import Plan
from sandbox import ToolError, ecosystems, settings
from sandbox.ecosystems.process import work_folder
from sandbox.ecosystems.updates import Bump, updaters
from sandbox.incomplete import Reason
from sandbox.landlock import landlock_version
from sandbox.tests.git_helpers import commit

PR_SET_NO_NEW_PRIVS = 38
LOAD_ALL = 'for file in lib/*; do . "$file"; done'


def kept():
    return json.dumps([each.key for each in Plan.load().kept])


def run_steps(directory, environment):
    """Runs in a process of its own, since the chore ends all its process's children."""
    assert ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    os.chdir(directory / "repo")
    os.environ.pop("https_proxy", None)
    os.environ.update(environment, HOME=str(directory), AGENT_VAULT_STEP_SECONDS="3600")
    settings.FILE = directory / "settings.json"
    ecosystems.__path__.append(str(Path(bump.__file__).parent / "tests"))
    ecosystems.every.cache_clear()
    updaters.cache_clear()
    importlib.import_module("chores.audit.tests.toy_tree")
    with suppress(ToolError):
        fetch_fixes()
    for step in (audit_dependencies, propose_fixes, kept):
        (directory / step.__name__).write_text(step())


@pytest.fixture
def audit(tmp_path):
    need(landlock_version() >= 2, "Landlock")
    updaters()

    def run(lock, *flaws, environment=None, **given):
        """`lock` is like "a b=1.1", where a has 1.0. A flaw is like "a fixed=1.1"."""
        pins = [(*each.split("="), "1.0")[:2] for each in lock.split()]
        commit(tmp_path / "repo", {"toy.lock": "".join(f"{a} {b}\n" for a, b in pins)})
        records = []
        for number, flaw in enumerate(flaws, 1):
            name, _, span = flaw.partition(" ")
            span = span if "introduced" in span else f"introduced=0 {span}"
            records.append(advisory(f"A-{number}", "Toy", name, span))
        write_databases(tmp_path, records, ["Toy"], datetime.now(UTC))
        given = {"test": LOAD_ALL, "toy_index": "http://index.invalid"} | given
        given["bump"] = {"min_age_days": 0} | given.get("bump", {})
        (tmp_path / "settings.json").write_text(json.dumps(given))
        online = {"https_proxy": "http://proxy.invalid"}
        arguments = tmp_path, online if environment is None else environment
        child = multiprocessing.get_context("fork").Process(
            target=run_steps, args=arguments
        )
        child.start()
        child.join()
        assert child.exitcode == 0

        def read(name):
            return json.loads((tmp_path / name).read_text())

        first, second = read("audit_dependencies"), read("propose_fixes")
        assert "findings" not in second
        lines = (tmp_path / "repo/toy.lock").read_text().splitlines()
        return (first | second) | {
            "summary": f"{first['summary']}\n\n{second.get('summary', '')}",
            "incomplete": first["incomplete"] + second.get("incomplete", []),
            "lock": " ".join(x.replace(" 1.0", "").replace(" ", "=") for x in lines),
            "kept": read("kept"),
        }

    return run


@pytest.mark.parametrize(
    ("lock", "flaws", "patched"),
    [
        ("lib a", ["lib fixed=1.1"], "lib=1.1 a"),
        ("lib", ["lib fixed=1.1", "lib fixed=1.4"], "lib=1.4"),
        ("lib", ["lib last_affected=1.4"], "lib=1.5"),
        # 1.2 is yanked, and 1.3 has a flaw of its own.
        ("lib", ["lib fixed=1.2", "lib introduced=1.3 fixed=1.4"], "lib=1.4"),
        ("leaf", ["leaf fixed=1.1"], "leaf=1.1"),
        ("web leaf", ["leaf fixed=1.1"], "web=1.6 leaf=1.1"),
        ("web leaf", ["leaf fixed=1.1", "web introduced=1.6 fixed=1.7"], "web=1.7 leaf=1.1"),
        ("cli web leaf", ["leaf fixed=1.1"], "cli=1.3 web=1.6 leaf=1.1"),
        ("app web leaf", ["leaf fixed=1.1"], "app=1.4 web=1.6 leaf=1.1"),
        ("web leaf", ["leaf fixed=1.1", "web fixed=1.2"], "web=1.6 leaf=1.1"),
        ("web leaf", ["leaf fixed=1.1", "web fixed=1.8"], "web=1.8 leaf=1.1"),
        ("web leaf", ["leaf fixed=2.0"], "web=2.0 leaf=2.0"),
        # The resolver alone would take sub to 2.0.
        ("top sub", ["top fixed=1.1"], "top=1.1 sub=1.3"),
    ],
)  # fmt: skip
def test_the_smallest_moves_are_made(audit, lock, flaws, patched):
    result = audit(lock, *flaws)
    assert (result["lock"], result["incomplete"]) == (patched, [])
    assert "The tests pass with it." in result["summary"]
    assert "Left" not in result["summary"]


def test_the_summary_opens_with_what_is_fixed_and_what_is_left(audit):
    flaws = ["leaf fixed=1.1", "lib fixed=1.1", "lib fixed=2.0", "bad fixed=1.1", "a"]
    result = audit("web leaf lib bad a", *flaws)
    assert result["lock"] == "web=1.6 leaf=1.1 lib=1.1 bad a"
    _, fixed, table, left, reasons, *rest = result["summary"].split("\n\n")
    assert fixed.startswith("**The patch clears 2 advisories**")
    assert "| `leaf` | 1.0 | 1.1 | A-1 | Needs `web` 1.0 → 1.6. |" in table
    assert left == "**Left: 3 advisories.**"
    assert reasons.splitlines() == [
        "- `a` 1.0: no fix is known for A-5.",
        "- `bad` 1.0: 1.1 breaks the tests, so adapt the code to it first.",
        "- `lib` 1.0 (1 left): 2.0 is a major step, and waits for a patch of its own.",
    ]
    assert "no such luck" in "".join(rest) and len(result["findings"]) == 5
    assert result["title"] == "Update leaf and lib to fix 2 advisories"
    assert result["keys"] == ["leaf@1.1", "lib@1.1"]
    assert result["kept"] == [*result["keys"], "web@1.6"]


@pytest.mark.parametrize(
    ("given", "patched", "said"),
    [
        ({}, "zoo=2.0 zoom", "`zoom` 1.0: 2.0 is a major step, and waits"),
        ({"majors": "together"}, "zoo=2.0 zoom=2.0", "clears 2 advisories"),
        ({"majors": "never"}, "zoo zoom", "which bump.majors rules out"),
        ({"ignore": ["zoo"]}, "zoo zoom=2.0", "2.0 has the fix, but is ruled out by bump.ignore"),
    ],
)  # fmt: skip
def test_a_major_step_goes_alone_unless_the_settings_differ(
    audit, given, patched, said
):
    result = audit("zoo zoom", "zoo fixed=2.0", "zoom fixed=2.0", bump=given)
    assert result["lock"] == patched and said in result["summary"]


def test_a_fix_that_brings_in_another_flaw_is_not_made(audit):
    result = audit("top sub", "top fixed=1.1", "sub introduced=1.1")
    assert result["lock"] == "top sub" and "keys" not in result
    assert "it brings in sub 2.0, which has A-2" in result["summary"]


@pytest.mark.parametrize(
    ("declined", "together", "patched", "held"),
    [
        ("a", "", "a b=1.1 c=1.1", "a"),
        ("ab", "ab", "a b c=1.1", "ab"),
        ("abc", "bc", "a b=1.1 c", "ac"),
        ("abc", "", "a b c", "abc"),
    ],
)
def test_earlier_rejections_count(audit, declined, together, patched, held):
    result = audit(
        "a b c",
        *(f"{name} fixed=1.1" for name in "abc"),
        declined=[f"{name}@1.1" for name in declined],
        rejected_together=[f"{name}@1.1" for name in together],
    )
    assert result["lock"] == patched and len(result["findings"]) == 3
    assert "".join(sorted(row[0] for row in result["held_back"])) == held


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"environment": {}}, "After `agent-vault repo add`"),
        ({"toy_index": ""}, "has no source for Toy packages"),
    ],
)
def test_with_no_network_or_no_source_the_result_is_complete(audit, given, said):
    result = audit("a", "a fixed=1.1", **given)
    assert (result["lock"], result["incomplete"], result["kept"]) == ("a", [], [])
    assert len(result["findings"]) == 1 and said in result["summary"]


@pytest.mark.parametrize(
    ("lock", "given", "reason", "said"),
    [
        ("a down", {}, "no_data", "the index is down"),
        (
            "a",
            {"bump": {"majors": "sometimes"}},
            "step_failed",
            "The fetch step failed",
        ),
    ],
)
def test_a_failing_fetch_keeps_the_findings(audit, lock, given, reason, said):
    result = audit(lock, "a fixed=1.1", **given)
    assert (result["lock"], len(result["findings"])) == (lock, 1)
    (gap,) = result["incomplete"]
    assert gap["reason"] == reason and said in gap["detail"]


@pytest.mark.parametrize(
    ("name", "test", "said"),
    [
        ("lost", LOAD_ALL, "the file is gone"),
        ("a", "false", "the base fails the tests"),
    ],
)
def test_a_fix_that_the_tests_could_not_judge_is_incomplete(audit, name, test, said):
    result = audit(name, f"{name} fixed=1.1", test=test)
    (gap,) = result["incomplete"]
    assert result["lock"] == f"{name}=1.1" and said in gap["detail"]


@pytest.mark.parametrize(
    ("outcome", "reason", "patched"),
    [(Outcome.OUT_OF_TIME, "limit", "a=1.1"), (Outcome.UNKNOWN, "unsupported", "a")],
)
def test_a_trial_with_no_verdict_is_incomplete(
    audit, monkeypatch, outcome, reason, patched
):
    verdict = Verdict(outcome, "no verdict", gap=Reason(reason))
    monkeypatch.setattr(suites.Tester, "trial", lambda *_: verdict)
    result = audit("a", "a fixed=1.1")
    assert result["lock"] == patched
    assert [gap["reason"] for gap in result["incomplete"]] == [reason]


def test_one_projects_tests_do_not_speak_for_a_fix_in_another():
    ecosystem, old, new = ecosystems.every()[0], Version("1.0"), Version("1.1")
    targets = [Bump(ecosystem, "a", new, False, ((x, old),)) for x in ("web", "admin")]
    plan = FixPlan(fixes={x: Fix((), x, (x,), ()) for x in targets})
    tester = SimpleNamespace(
        why_untested=lambda bump, _: "" if "web" in dict(bump.uses) else "no tests"
    )
    assert [_why_untested(plan, x, targets, tester) for x in targets] == [
        "",
        "no tests",
    ]


def test_a_fetch_stops_while_the_disk_has_room_for_the_audit(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AGENT_VAULT_STEP_DISK_MIB", "2")
    work_folder().mkdir()
    (work_folder() / "a").write_bytes(os.urandom(700_000))
    assert Budget().left() > 0
    (work_folder() / "b").write_bytes(os.urandom(700_000))
    with pytest.raises(ToolError, match="half of the profile's 2 MiB"):
        Budget().left()


@pytest.mark.parametrize(
    ("patched", "left", "brought"),
    [
        ("a==1.1", set(), []),
        ("a==1.0.5", {"A"}, []),
        ("a==1.1\nb==1.0", set(), ["b"]),
        ("<<<<<<< HEAD\n", {"A"}, []),
    ],
)
def test_only_what_a_second_audit_finds_gone_is_cleared(
    tmp_path, patched, left, brought
):
    records = [
        advisory(x.upper(), "PyPI", x, "introduced=0 fixed=1.1") for x in ("a", "b")
    ]
    write_databases(tmp_path, records)
    files = {"requirements.txt": {"1.0"}}
    row = Flawed("PyPI", "a", "a", "1.0", {"A": {"A"}}, set(), files)
    new = recheck([row], {"requirements.txt": patched.encode()}, tmp_path)
    assert (row.remaining, [each.name for each in new]) == (left, brought)


@pytest.mark.parametrize(
    ("old", "before", "after", "successors", "left"),
    [
        ("7.3.8", "7.5.2", "7.5.2", {"7.5.2"}, set()),
        ("7.3.8", "7.4.0", "7.4.0", {"7.4.0"}, {"A"}),
        ("7.3.8", "7.4.0", "7.4.0 7.10.0", {"7.10.0"}, set()),
        ("7.3.8", "5.7.1", "5.7.2 7.5.2", {"7.5.2"}, set()),
        ("5.7.1", "7.3.8", "5.7.2 7.5.2", {"5.7.2"}, set()),
        ("5.7.1", "5.7.2 7.3.8", "5.7.2 7.5.2", {"5.7.2"}, set()),
        ("7.3.8", "5.7.1", "5.7.2", set(), set()),
    ],
)
def test_a_version_has_one_successor(tmp_path, old, before, after, successors, left):
    spans = "introduced=5.0.0 fixed=5.7.2 introduced=7.0.0 fixed=7.5.2"
    write_databases(tmp_path, [advisory("A", "npm", "a", spans)])
    lock = "".join(f'a@{x}:\n  version "{x}"\n\n' for x in after.split())
    files = {"yarn.lock": {old, *before.split()}}
    row = Flawed("npm", "a", "a", old, {"A": {"A"}}, set(), files)
    recheck([row], {"yarn.lock": lock.encode()}, tmp_path)
    assert (row.successors, row.remaining) == (successors, left)
