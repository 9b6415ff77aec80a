"""Reading the names of tests from output.

The real runners printed the files in samples/, for small made-up projects. Their stack
traces and accounts of the host are cut.
"""

import json
from pathlib import Path

import pytest

from sandbox.tools.checks import hooking, report
from sandbox.tools.checks.parsers import OutputReader

SAMPLES = Path(__file__).with_name("samples")
MARKS = {"passed": "+", "failed": "-", "skipped": "?"}


def marked(results):
    found = json.loads(report.as_json(results))
    return {MARKS[state] + name for state in MARKS for name in found[state]}


def read(output, chunk=1 << 16):
    reader = OutputReader()
    for start in range(0, len(output), chunk):
        reader.feed(output[start : start + chunk])
    return marked(reader.finish())


GO = {
    *("+m/a::TestGood", "+m/a::TestTable/one_case", "+m/c::TestGood", "?m/a::TestSkip"),
    *("-m/a::TestTable", "-m/a::TestTable/two", "-m/b::* (did not build or finish)"),
}
GO = {name.replace("m/", "example.invalid/m/") for name in GO}
CARGO = {
    *("+toy src/lib.rs::same", "+toy src/lib.rs::panics", "+tests/it.rs::same"),
    *("+toy doc::src/lib.rs - f", "+toy doc::src/lib.rs - f #2"),
    *("-toy src/lib.rs::bad", "?toy src/lib.rs::skipped"),
    "-tests/quit.rs::* (did not finish)",
}
NODE = {
    *("+outer > good", "+parent > child", "?skipped", "-outer > bad"),
    *(f"-* ({file}.js failed)" for file in ("a.test", "b.test", "test/broken")),
}
EXPECTED = {
    "automake": {"+good.sh", "-bad.sh", "?skip.sh"},
    "cargo": CARGO,
    "cargo-serial": CARGO,
    "ctest": {"+good", "?off", "-bad one", "-crash", "-missing"},
    "go": GO,
    "go-json": GO,
    "googletest": {"+A.Good", "+All/P.Case/0", "?A.Skipped", "-A.Bad", "-All/P.Case/1"},
    "meson": {"+t:good", "?t:known", "?t:skipped", "-unit - t:bad one"},
    "nextest": {
        *("+toy::same", "+toy::it::same", "+toy::panics", "+toy::quit::exits"),
        "-toy::bad",
    },
    "node20": NODE,
    "node24": NODE,
    "prove": {"+t/good.t", "-t/bad.t"},
    "tape": {"+good", "-bad"},
}


@pytest.mark.parametrize("runner", EXPECTED)
def test_a_real_runners_output_is_read(runner):
    output = (SAMPLES / f"{runner}.txt").read_bytes()
    assert read(output) == EXPECTED[runner]
    assert read(output.replace(b"\n", b"\x1b[0m\r\n"), chunk=7) == EXPECTED[runner]


def test_runners_may_follow_one_another():
    runners = ("automake", "cargo", "ctest", "go", "googletest", "meson", "tape")
    output = b"".join((SAMPLES / f"{runner}.txt").read_bytes() for runner in runners)
    assert len(read(output)) == sum(len(EXPECTED[runner]) for runner in runners)


@pytest.mark.parametrize(
    "output",
    [
        "FAIL: a\nERROR: b\nPASSED: 16\nFAILED: 0",
        "not ok 1 - with no plan",
        "test a ... FAILED",
        "--- FAIL: TestA (0.00s)",
        "[  FAILED  ] A.B (0 ms)",
        "✖ a (1ms)",
        "FAILED test_a.py::test - boom",
    ],
)
def test_a_stray_line_is_no_failure(output):
    assert read(output.encode()) == set()


def test_a_test_program_that_a_test_runs_and_kills_is_no_failure():
    output = (
        "running 2 tests\nrunning 1 test\ntest a ... ok\ntest b ... ok\n"
        "test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured"
    )
    assert read(output.encode()) == {"+a", "+b"}


def test_a_test_main_that_hides_a_failure_does_not_hide_it_here():
    output = b"=== RUN   TestA\n--- FAIL: TestA (0.00s)\nFAIL\nok  \tm\t0.1s"
    assert read(output) == {"-m::TestA"}


def test_a_tap_run_that_ends_early_has_failed():
    assert read(b"1..2\nok 1 - a") == {"+a", "-* (did not finish)"}


def test_runners_with_a_line_for_each_test_or_file():
    output = "t.c:3:good:PASS\nt.c:9:bad:FAIL: Expected 1\nindex.js\n• ✘   (1 / 2)"
    assert read(output.encode()) == {
        "+t.c::good",
        "-t.c::bad",
        "-index.js::(all tests)",
    }


def test_jests_report_is_read_and_a_damaged_log_is_a_failure(tmp_path):
    test = {"ancestorTitles": ["outer"], "title": "good", "status": "passed"}
    files = [
        {"name": "/repo/a.js", "status": "passed", "assertionResults": [test]},
        {"name": "/repo/b.js", "status": "failed", "assertionResults": []},
    ]
    (tmp_path / "1.json").write_text(json.dumps({"testResults": files}))
    (tmp_path / "2").write_text("damaged\n")
    assert marked(hooking.read_logs(tmp_path)) == {
        "+a.js::outer > good",
        "-b.js::* (could not run)",
        "-* (unreadable results)",
    }
